"""The one table of formats. Readers, writers, file dialogs and help texts all take it from here."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

from napari_supple._compute.core.errors import InputError

Kind = Literal["image", "points", "landmarks", "transform"]


@dataclass(frozen=True)
class Format:
    """`key` is the value of `format=`. Where formats share a suffix, it stands for the first of them."""

    kind: Kind
    key: str
    name: str
    suffixes: tuple[str, ...]
    home: str
    writable: bool = True
    read_only_suffixes: tuple[str, ...] = ()

    def function(self, verb: str) -> Any:
        """The format's `read` or `write`, imported now. `home` is a module, then any ending of those names."""
        module, _, ending = self.home.partition(":")
        return getattr(import_module(f"napari_supple.io.{module}"), f"{verb}_{ending}" if ending else verb)


_TABLES = (".csv", ".tsv", ".txt")
_SLIDES = (".svs", ".ndpi", ".lsm", ".stk", ".qptiff", ".btf", ".tf8")
_VIDEOS = (".mp4", ".avi", ".mov", ".mkv", ".webm", ".m4v", ".mpg", ".mpeg", ".wmv", ".gif")

FORMATS = (
    Format("image", "tiff", "TIFF", (".tif", ".tiff"), "images.tiff", read_only_suffixes=_SLIDES),
    Format("image", "ome-tiff", "OME-TIFF", (".ome.tif", ".ome.tiff"), "images.tiff:ome"),
    Format("image", "ome-zarr", "OME-Zarr", (".ome.zarr", ".zarr"), "images.ome_zarr"),
    Format("image", "zarr", "Plain zarr", (".zarr",), "images.ome_zarr:plain"),
    Format("image", "nifti", "NIfTI", (".nii", ".nii.gz"), "images.nifti"),
    Format("image", "metaimage", "MetaImage", (".mha", ".mhd"), "images.itk_images:metaimage"),
    Format("image", "nrrd", "NRRD", (".nrrd", ".nhdr"), "images.itk_images:nrrd"),
    Format("image", "png", "PNG", (".png",), "images.pictures:png"),
    Format("image", "jpeg", "JPEG", (".jpg", ".jpeg"), "images.pictures:jpeg"),
    Format("image", "frames", "Folder of frames", (), "images.frames"),
    Format("image", "dicom", "DICOM", (".dcm", ".dicom", ".ima"), "images.dicom", writable=False),
    Format("image", "video", "Video", _VIDEOS, "images.video", writable=False),
    Format("points", "table", "Table", _TABLES, "points.tables"),
    Format("points", "slicer-json", "Slicer markups", (".mrk.json", ".json"), "points.slicer:json"),
    Format("points", "slicer-fcsv", "Slicer fiducials", (".fcsv",), "points.slicer:fcsv"),
    Format("points", "elastix", "elastix points", (".pts", ".txt"), "points.elastix"),
    Format("points", "elastix-index", "elastix indices", (".pts", ".txt"), "points.elastix:indices"),
    Format("points", "imagej", "ImageJ results", (".csv",), "points.tables:imagej"),
    Format("points", "imagej-roi", "ImageJ ROI", (".roi",), "points.imagej_roi", read_only_suffixes=(".zip",)),
    Format("points", "napari", "napari points", (".csv",), "points.tables:napari"),
    Format("points", "ants", "ANTs points", (".csv",), "points.tables:ants"),
    Format("points", "mitk", "MITK point set", (".mps",), "points.mitk"),
    Format("landmarks", "bigwarp", "BigWarp landmarks", (".csv",), "points.bigwarp:csv"),
    Format("landmarks", "bigwarp-json", "BigWarp project", (".json",), "points.bigwarp:json"),
    Format("landmarks", "bunwarpj", "bUnwarpJ landmarks", (".txt",), "points.tables:bunwarpj"),
    Format("landmarks", "table", "Table of pairs", (".tsv", ".csv", ".txt"), "points.tables:pairs"),
    Format("transform", "supple", "Supple transform", (".json",), "transforms.supple"),
    Format("transform", "itk", "ITK transform", (".tfm",), "transforms.itk", read_only_suffixes=(".mat", ".h5")),
    Format("transform", "elastix", "elastix parameters", (".txt",), "transforms.elastix"),
    Format("transform", "nifti", "NIfTI displacement field", (".nii", ".nii.gz"), "transforms.fields:nifti"),
    Format("transform", "ome-zarr", "OME-Zarr displacement field", (".ome.zarr", ".zarr"), "transforms.fields:zarr"),
)


def formats_for(kind: Kind, *, writing: bool = False) -> tuple[Format, ...]:
    """The formats of "image", "points", "landmarks" (pairs) or "transform" that can be read, or written."""
    return tuple(entry for entry in FORMATS if entry.kind == kind and (entry.writable or not writing))


def _suffixes(entry: Format, writing: bool) -> tuple[str, ...]:
    return entry.suffixes if writing else entry.suffixes + entry.read_only_suffixes


def suffixes(kind: Kind, *, writing: bool = False) -> tuple[str, ...]:
    """Every suffix of a kind of file, once."""
    return tuple(dict.fromkeys(s for entry in formats_for(kind, writing=writing) for s in _suffixes(entry, writing)))


def file_filters(kind: Kind, *, writing: bool = False) -> dict[str, str | None]:
    """A file dialog's filters, each with its value of `format=`. For reading, the first shows every format.

    >>> list(file_filters("transform", writing=True).items())[1]
    ('ITK transform (*.tfm)', 'itk')
    """
    rows = [(entry.name, _suffixes(entry, writing), entry.key) for entry in formats_for(kind, writing=writing)]
    everything = [] if writing else [("All supported files", suffixes(kind), None)]
    return {f"{name} (*{' *'.join(ends)})": key for name, ends, key in [*everything, *rows] if ends}


def format_by_suffix(kind: Kind, path: Path, *, writing: bool = False) -> Format | None:
    entries = formats_for(kind, writing=writing)
    found = [(len(s), entry) for entry in entries for s in _suffixes(entry, writing) if path.name.lower().endswith(s)]
    return max(found, key=lambda match: match[0])[1] if found else None


def find_format(kind: Kind, path: Path, key: str | None, *, writing: bool = False) -> Format:
    if key is not None:
        entries = {entry.key: entry for entry in formats_for(kind, writing=writing)}
        if key not in entries:
            raise InputError(f"format must be one of {', '.join(map(repr, entries))}; got {key!r}.")
        return entries[key]
    if entry := format_by_suffix(kind, path, writing=writing):
        return entry
    raise InputError(
        f"The suffix of {path.name} names no {kind} format that Supple {'writes' if writing else 'reads'}. "
        f"Use one of {', '.join(suffixes(kind, writing=writing))}."
    )
