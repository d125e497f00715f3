"""Reading TIFF lazily, with the calibration of ImageJ, OME and slide scanners."""

import logging
import re
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from napari_supple._compute.core.arrays import ImageLike
from napari_supple.io.errors import check_claim, check_relative
from napari_supple.io.images.calibration import restored
from napari_supple.io.images.image import Image, calibrated_image
from napari_supple.io.images.lazy import Region, lazy_array, raw_chunks, read_raw
from napari_supple.io.images.series import chosen
from napari_supple.io.units import MICROMETRE, in_seconds, length_unit

Steps = dict[str, tuple[float, object]]

_NOT_THE_IMAGE = ("thumbnail", "label", "macro", "overview", "map")
_DAMAGE = re.compile("invalid (page )?offset|corrupt|missing|failed to (read|reshape)|does not match|no pages", re.I)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    """tifffile only logs that a file is cut short, and goes on with the pages it has."""
    complaints, thread = [], threading.get_ident()

    def collect(record: logging.LogRecord) -> bool:
        if record.thread == thread and _DAMAGE.search(message := record.getMessage()) and "TiffTag" not in message:
            complaints.append(re.sub("<.*?> ?", "", message))
        return record.thread != thread

    (logger := logging.getLogger("tifffile")).addFilter(collect)
    try:
        yield
    finally:
        logger.removeFilter(collect)
        if complaints:
            raise ValueError(f"it is cut short or damaged ({complaints[0]})")


def read(path: Path, series: str | None) -> Image:
    with _refusing_damage(), tifffile.TiffFile(path) as tiff:
        ome = ElementTree.fromstring(tiff.ome_metadata) if tiff.ome_metadata else None
        for link in () if ome is None else ome.iterfind(".//*[@FileName]"):
            check_relative(link.attrib["FileName"])
        names = [str(n) for n, part in enumerate(tiff.series) if n == 0 or part.name.lower() not in _NOT_THE_IMAGE]
        if len(names) > 1 and _are_frames(tiff):
            number, parts = None, [_all_pages(tiff)]
        else:
            number = int(chosen(path, names[:1] if tiff.is_lsm else names, series))
            parts = tiff.series[number].levels
        whole = parts[0]
        rgb = "S" in whole.axes and whole.keyframe.photometric in (2, 6) and whole.keyframe.samplesperpixel in (3, 4)
        letters = whole.axes.replace("C", "?").replace("S", "C") if "S" in whole.axes else whole.axes
        axes = "".join(axis.lower() if axis in "TCZYX" else "?" for axis in letters)
        levels = [_lazy(path, tiff, part, axes, number, level) for level, part in enumerate(parts)]
        steps, origins, time_step, record = _calibration(tiff, ome, number or 0)
    if rgb and axes[-1] != "c":
        order = sorted(range(len(axes)), key=lambda axis: axes[axis] == "c")
        levels, axes = [level.transpose(order) for level in levels], axes.replace("c", "") + "c"
    if time_step and "t" not in axes and "z" not in steps:  # ImageJ calls any plain stack slices.
        axes = axes.replace("z", "t")
    image = calibrated_image(levels, axes, steps, origins, rgb=rgb, time_step=time_step)
    return restored(image, record, has_spacing=bool(steps))


def _are_frames(tiff: Any) -> bool:
    """A movie that was appended frame by frame has a series for each."""
    first = tiff.pages.first
    return not tiff.is_ome and all((part.shape, part.dtype) == (first.shape, first.dtype) for part in tiff.series)


def _all_pages(tiff: Any) -> Any:
    pages = list(tiff.pages)
    return tifffile.TiffPageSeries(pages, (len(pages), *pages[0].shape), pages[0].dtype, "I" + pages[0].axes)


def _lazy(path: Path, tiff: Any, part: Any, axes: str, number: int | None, level: int) -> ImageLike:
    if part.dataoffset is not None and not part.is_multifile:
        check_claim(part.nbytes, tiff.filehandle.size - part.dataoffset)
        raw = partial(read_raw, path, part.dataoffset, part.shape, np.dtype(tiff.byteorder + part.dtype.char))
        return lazy_array(path, raw, part.shape, part.dtype, raw_chunks(part.shape, axes))
    key = part.keyframe
    for page in part:
        if page is None or len(page.dataoffsets) < np.prod(key.chunked, dtype=object):
            raise ValueError(f"its header claims a shape of {part.shape}, and parts of that are missing")
        check_claim(max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))), page.parent.filehandle.size)
    if key.compression in (1, 8, 32946) and all(key.databytecounts):
        check_claim(key.size * key.bitspersample // 16, sum(key.databytecounts), compressed=key.compression != 1)
    if key.compression not in tifffile.TIFF.DECOMPRESSORS:
        import imagecodecs  # noqa: F401  Names the install line, if that is the cause.

        raise ValueError(f"its compression, {key.compression!r}, is not supported")
    pages = _Pages(path, number, level)
    return lazy_array(path, pages, part.shape, part.dtype, pages.array.chunks)


class _Pages:
    """Compressed or scattered pages. Each process opens the file once."""

    def __init__(self, path: Path, number: int | None, level: int) -> None:
        self.address = path, number, level

    def __reduce__(self) -> tuple[Any, ...]:
        return _Pages, self.address

    @cached_property
    def array(self) -> Any:
        import zarr

        from napari_supple.io.images.tiff_store import RangedStore

        path, number, level = self.address
        tiff = tifffile.TiffFile(path)
        weakref.finalize(self, tiff.close)
        part = _all_pages(tiff) if number is None else tiff.series[number]
        return zarr.open_array(RangedStore(part.aszarr(level=level)), mode="r")

    def __call__(self, box: Region) -> Any:
        return self.array[box]


def _calibration(tiff: Any, ome: Any, number: int) -> tuple[Steps, dict[str, float], float | None, object]:
    page, steps = tiff.pages.first, Steps()
    if ome is not None and (images := ome.findall("{*}Image")):
        return *_ome_fields(images[number].find("{*}Pixels").attrib), images[number].findtext("{*}Description")
    if (shaped := (tiff.shaped_metadata or [{}])[0]) and "Description" in shaped:
        return *_ome_fields(shaped), shaped["Description"]
    sizes = {axis: 1 / value for axis, value in zip("xy", page.resolution, strict=True) if value > 0}
    if fields := tiff.imagej_metadata:
        if "spacing" in fields and float(fields["spacing"]):
            sizes["z"] = abs(float(fields["spacing"]))
        if "unit" in fields:
            unit = fields["unit"]
            steps = {axis: (size, length_unit(fields.get(f"{axis}unit", unit))) for axis, size in sizes.items()}
        origins = {axis: -float(fields.get(f"{axis}origin", 0)) * steps.get(axis, (1.0,))[0] + 0.0 for axis in "zyx"}
        return steps, origins, in_seconds(fields.get("finterval"), fields.get("tunit", "s")), fields.get("supple")
    if tiff.is_lsm:
        sizes = {axis: tiff.lsm_metadata[f"VoxelSize{axis.upper()}"] * 1e6 for axis in "zyx"}
        steps = {axis: (size, MICROMETRE) for axis, size in sizes.items() if size > 0}
    elif found := re.search(r"\|\s*MPP = ([\d.]+)", page.description):
        steps = dict.fromkeys("yx", (float(found[1]), MICROMETRE))
    elif micrometres := {3: 1e4, 4: 1e3, 5: 1.0}.get(page.resolutionunit):  # Dots an inch are for printers.
        steps = {axis: (size * micrometres, MICROMETRE) for axis, size in sizes.items()}
    return steps, {}, None, None


def _ome_fields(fields: dict[str, Any]) -> tuple[Steps, dict[str, float], float | None]:
    steps: Steps = {
        axis.lower(): (size, fields.get(f"PhysicalSize{axis}Unit", MICROMETRE))
        for axis in "ZYX"
        if (size := float(fields.get(f"PhysicalSize{axis}", 0))) > 0
    }
    return steps, {}, in_seconds(fields.get("TimeIncrement"), fields.get("TimeIncrementUnit", "s"))
