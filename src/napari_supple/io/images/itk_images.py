"""MetaImage and NRRD. SimpleITK reads them. They are a text header before raw pixels, so we stream them out."""

import math
import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from napari_supple._compute.core.arrays import check_fits_in_memory
from napari_supple._compute.core.grid import Grid, affine_from
from napari_supple.io.atomic import free_name
from napari_supple.io.axis_order import reversed_affine, spelled
from napari_supple.io.errors import check_claim, check_relative
from napari_supple.io.images.calibration import record_of, restored
from napari_supple.io.images.image import Image, looks_like_colour
from napari_supple.io.images.lazy import lazy_array, raw_chunks, read_raw
from napari_supple.io.images.output import Output, storable
from napari_supple.io.units import length_unit

_MET_TYPES = {"i1": "CHAR", "i2": "SHORT", "i4": "INT", "i8": "LONG_LONG", "f4": "FLOAT", "f8": "DOUBLE"}
_MET_TYPES |= {f"u{code[1]}": f"U{name}" for code, name in _MET_TYPES.items() if code[0] == "i"}
_MET_LINE = re.compile(r"[^=]{1,200}=.{0,30000}", re.DOTALL)
_HEADER_BYTES = 2**20


def _header(path: Path) -> tuple[dict[str, str], int]:
    """The fields, named in lower case without spaces, and where they end."""
    with path.open("rb") as file:
        start = file.read(_HEADER_BYTES).decode("latin-1")
    end = re.search(r"\r?\n\r?\n|\Z" if start.startswith("NRRD") else r"ElementDataFile.*\n?", start)
    if end is None:
        raise ValueError("it has no complete header")
    fields = re.findall(r"^([^#:=\n]+)(?::=|[:=])(.*)$", start[: end.end()], re.MULTILINE)
    lines = start[: end.end()].split("\n")
    if not start.startswith("NRRD") and not all(map(_MET_LINE.fullmatch, filter(str.strip, lines))):
        raise ValueError("its header has a line that is not 'name = value'")
    for key, value in fields:
        if key.replace(" ", "").lower().endswith("datafile"):
            check_relative(value.strip())
    return {key.replace(" ", "").lower(): value.strip() for key, value in fields}, end.end()


def _data_file(path: Path, fields: dict[str, str]) -> Path:
    name = fields.get("elementdatafile", fields.get("datafile", "LOCAL"))
    if name.upper().startswith("LIST") or "%" in name:
        raise ValueError("its pixels are spread over a list of files. Save it as one file")
    return path if name.upper() == "LOCAL" else path.parent / name


def _check_counts(fields: dict[str, str], is_nrrd: bool) -> None:
    """ITK's MetaImage reader trusts these, and takes the whole process down if they are wrong."""
    sizes = fields["sizes" if is_nrrd else "dimsize"].split()
    if fields["dimension" if is_nrrd else "ndims"] != str(len(sizes)) or not 2 <= len(sizes) <= 4 + is_nrrd:
        raise ValueError(f"its header gives {len(sizes)} sizes, which is not its number of axes or not 2 to 4")
    if min(map(int, sizes)) < 1 or not 1 <= int(fields.get("elementnumberofchannels", 1)) <= 2**16:
        raise ValueError("its header claims an impossible size")


def _read(path: Path, series: str | None) -> Image:
    import SimpleITK

    sitk: Any = SimpleITK
    fields, end = _header(path)
    source, is_nrrd = _data_file(path, fields), "sizes" in fields
    _check_counts(fields, is_nrrd)
    held = source.stat().st_size - (end if source == path else 0)
    encoding = fields.get("encoding", "gzip" if fields.get("compresseddata", "").lower() == "true" else "raw")
    sizes = [int(size) for size in fields["sizes" if is_nrrd else "dimsize"].split()]
    check_claim(math.prod(sizes), held, compressed=encoding != "raw")
    check_claim(int(fields.get("compresseddatasize", 0)), held)
    reader = sitk.ImageFileReader()
    reader.SetImageIO("NrrdImageIO" if is_nrrd else "MetaImageIO")
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    ndim, n_channels = reader.GetDimension(), reader.GetNumberOfComponents()
    if not 2 <= ndim <= 4:
        raise ValueError(f"it has {ndim} axes, and Supple takes 2 to 4")
    dtype = sitk.GetArrayFromImage(sitk.Image([1, 1], reader.GetPixelID())).dtype
    axes, shape = "tzyx"[-ndim:] + "c" * (n_channels > 1), reader.GetSize()[::-1] + (n_channels,) * (n_channels > 1)
    n_bytes = math.prod(shape) * dtype.itemsize
    check_claim(n_bytes, held, compressed=encoding != "raw")
    in_order = not is_nrrd or (sizes[::-1] == list(shape) and (n_channels == 1 or _channels_first(fields)))
    if encoding == "raw" and held == n_bytes and in_order and fields.get("binarydata", "true").lower() == "true":
        orders = (fields.get(key, "").lower() for key in ("endian", "binarydatabyteordermsb", "elementbyteordermsb"))
        stored = dtype.newbyteorder(">" if {"big", "true"} & set(orders) else "<")
        raw = partial(read_raw, source, end if source == path else 0, shape, stored)
        data = lazy_array(path, raw, shape, dtype, raw_chunks(shape, axes))
    else:
        check_fits_in_memory(path.name, 2 * n_bytes, "Save it uncompressed, which is read piece by piece.")
        data = sitk.GetArrayFromImage(reader.Execute())
    space = min(ndim, 3)
    linear = (np.reshape(reader.GetDirection(), (ndim, ndim)) * reader.GetSpacing())[:space, :space]
    affine = reversed_affine(affine_from(linear, np.array(reader.GetOrigin()[:space])))
    unit = length_unit(fields.get("spaceunits", "").replace('"', " ").strip().partition(" ")[0]) or "mm"
    grid = Grid(reader.GetSize()[:space][::-1], affine=affine, unit=unit)
    rgb = n_channels > 1 and looks_like_colour(shape) and dtype == np.uint8
    image = Image((data,), grid, axes, rgb, reader.GetSpacing()[3] if ndim == 4 else None)
    return restored(image, fields.get("supple"), has_position=True)


def _channels_first(fields: dict[str, str]) -> bool:
    return fields.get("kinds", "domain").split()[0] not in ("domain", "space", "time")


read_metaimage = read_nrrd = _read


def _layout(image: Image) -> tuple[list[int], Any]:
    """Sizes and affine, x first. Time is a fourth axis, after a z that may have length 1."""
    names = "xyzt" if "t" in image.axes else "xyz"[: image.grid.ndim]
    affine, places = np.eye(len(names) + 1), [*range(image.grid.ndim), len(names)]
    affine[np.ix_(places, places)] = reversed_affine(image.grid.affine)
    if "t" in names:
        affine[3, 3] = image.time_step or 1
    return [image.length(axis) for axis in names], affine


def write_metaimage(output: Output) -> Path | None:
    (sizes, affine), dtype = _layout(output.image), storable(output.image.data.dtype)
    spacing, side = np.linalg.norm(affine[:-1, :-1], axis=0), _side_file(output, ".mhd")
    fields = {
        "ObjectType": "Image",
        "NDims": len(sizes),
        "BinaryData": True,
        "BinaryDataByteOrderMSB": False,
        "CompressedData": False,
        "TransformMatrix": spelled((affine[:-1, :-1] / spacing).T),
        "Offset": spelled(affine[:-1, -1]),
        "ElementSpacing": spelled(spacing),
        "DimSize": spelled(sizes),
        "ElementNumberOfChannels": output.image.length("c"),
        "supple": record_of(output.image),
        "ElementType": f"MET_{_MET_TYPES[dtype.str[1:]]}",
        "ElementDataFile": side or "LOCAL",
    }
    return _write(output, "".join(f"{key} = {value}\n" for key, value in fields.items()), side)


def write_nrrd(output: Output) -> Path | None:
    image, side = output.image, _side_file(output, ".nhdr")
    (sizes, affine), dtype, channels = _layout(image), storable(image.data.dtype), [image.length("c")]
    channels = channels if channels[0] > 1 else []
    *directions, origin = (f"({spelled(column).replace(' ', ',')})" for column in affine[:-1].T)
    kind = {3: "RGB-color", 4: "RGBA-color"}[channels[0]] if image.rgb else "vector"
    fields: dict[str, object] = {
        "type": {"float32": "float", "float64": "double"}.get(dtype.name, dtype.name),
        "dimension": len(channels + sizes),
        **({"space": "left-posterior-superior"} if len(sizes) == 3 else {"space dimension": len(sizes)}),
        "sizes": spelled(channels + sizes),
        "space directions": " ".join(["none"] * len(channels) + directions),
        "kinds": " ".join([kind] * len(channels) + ["domain"] * len(sizes)),
        "endian": "little",
        "encoding": "raw",
        "space origin": origin,
    }
    if (unit := length_unit(image.grid.unit)) and unit != "Å":
        fields["space units"] = " ".join(f'"{name}"' for name in [*[unit.replace("µ", "u")] * 3, "s"][: len(sizes)])
    lines = ["NRRD0004", *(f"{key}: {value}" for key, value in fields.items()), f"supple:={record_of(image)}"]
    return _write(output, "\n".join([*lines, f"data file: {side}" if side else "", ""]), side)


def _side_file(output: Output, detached_suffix: str) -> str | None:
    return free_name(output.path.with_suffix(".raw")) if output.path.suffix.lower() == detached_suffix else None


def _write(output: Output, header: str, side: str | None) -> Path | None:
    """Returns the earlier header's own data file, which is of no use once the header is replaced."""
    output.draft.write_bytes(header.encode())
    with (output.draft.with_name(side) if side else output.draft).open("ab") as file:
        output.write_raw(file, output.image.transposed("tzyxc"), storable(output.image.data.dtype))
    try:
        earlier = _data_file(output.path, _header(output.path)[0])
    except (OSError, ValueError):
        return None
    is_its_own = re.fullmatch(rf"{re.escape(output.path.stem)}(-\d+)?\.z?raw", earlier.name)
    return earlier if is_its_own and earlier.name != side else None
