"""Reading and writing TIFF: ImageJ's kind where it can hold the image, else OME."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import tifffile

from napari_supple._compute.core.arrays import ImageLike, Pixels
from napari_supple.io.atomic import CheckedFile
from napari_supple.io.images.calibration import plain_placement, record_of
from napari_supple.io.images.image import Image
from napari_supple.io.images.output import Output, storable
from napari_supple.io.images.pyramid import halvings
from napari_supple.io.images.tiff_reading import read as read
from napari_supple.io.units import MICROMETRE, length_unit

read_ome = read

_TILE = 512
_CLASSIC_BYTES = 2**32 - 2**28


def write(output: Output) -> None:
    image, dtype = output.image, storable(output.image.data.dtype).name
    fits = (dtype, image.length("c")) == ("uint8", 3) if image.rgb else dtype in ("uint8", "uint16", "float32")
    if not fits or image.data.nbytes > _CLASSIC_BYTES or _is_tiled(output):
        return write_ome(output)
    image = image.transposed("tzyxc" if image.rgb else "tzcyx")
    (spacing, origin), unit = plain_placement(image), length_unit(image.grid.unit)
    # With all six axes given, tifffile has none to guess.
    shape = [image.length(axis) for axis in "tzcyx"] + [1]
    shape[2], shape[5] = (1, 3) if image.rgb else (shape[2], 1)
    fields: dict[str, Any] = {"axes": "TZCYXS", "supple": record_of(output.image)}
    if unit or set(spacing.values()) != {1}:
        fields["unit"] = {MICROMETRE: "um", "Å": "angstrom", "in": "inch"}.get(unit or "", unit or "pixel")
    fields |= {f"{axis}origin": -origin[axis] / spacing[axis] for axis in origin if origin[axis]}
    fields |= {key: value for key, value in (("spacing", spacing.get("z")), ("finterval", image.time_step)) if value}
    with (
        output.levels(image) as (level,),
        CheckedFile(output.draft) as file,
        tifffile.TiffWriter(file, imagej=True, byteorder="<") as tiff,
    ):
        tiff.write(
            _pieces(output, image, level, None),
            shape=shape,
            dtype=dtype,
            photometric="rgb" if image.rgb else "minisblack",
            resolution=(1 / spacing["x"], 1 / spacing["y"]),
            metadata=fields,
        )


def write_ome(output: Output) -> None:
    image = output.image
    if (not image.rgb and not image.axes.endswith("yx")) or (image.rgb and not image.axes.endswith("yxc")):
        image = image.transposed()
    dtype, steps = storable(image.data.dtype), halvings(image, output.pyramid, "yx")
    (spacing, _), unit = plain_placement(image), length_unit(image.grid.unit)
    fields: dict[str, Any] = {"axes": _tiff_axes(image), "Description": record_of(output.image)}
    for axis in spacing if unit else ():
        fields |= {f"PhysicalSize{axis.upper()}": spacing[axis], f"PhysicalSize{axis.upper()}Unit": unit}
    if image.time_step:
        fields |= {"TimeIncrement": image.time_step, "TimeIncrementUnit": "s"}
    # OME has no 64-bit integers. tifffile's own description then carries the same fields.
    is_ome, big = dtype.kind == "f" or dtype.itemsize < 8, image.data.nbytes * 1.5 > _CLASSIC_BYTES
    tile = _TILE if _is_tiled(output) else None
    with (
        output.levels(image, steps) as levels,
        CheckedFile(output.draft) as file,
        tifffile.TiffWriter(file, ome=is_ome, bigtiff=big, byteorder="<") as tiff,
    ):
        for number, level in enumerate(levels):
            tiff.write(
                _pieces(output, image, level, tile),
                shape=level.shape,
                dtype=dtype,
                photometric="rgb" if image.rgb else "minisblack",
                tile=(tile, tile) if tile else None,
                subifds=None if number else len(steps) or None,
                subfiletype=1 if number else 0,
                metadata=None if number else fields,
            )


def _is_tiled(output: Output) -> bool:
    """A large plane is never held whole, even where no pyramid is wanted."""
    return bool(halvings(output.image, output.pyramid or None, "yx"))


def _tiff_axes(image: Image) -> str:
    return image.axes.upper().replace("C", "S" if image.rgb else "C")


def _pieces(output: Output, image: Image, level: ImageLike, tile: int | None) -> Iterator[Any]:
    """Planes or tiles, in the file's order."""
    y, dtype = image.axes.index("y"), storable(level.dtype)
    for slab in output.slabs(level, image.axes, tile or level.shape[y]):
        planes: Pixels = np.asarray(slab, dtype).reshape(-1, *slab.shape[y:])
        for plane in planes:
            if tile is None:
                yield plane
                continue
            for top in range(0, plane.shape[0], tile):
                for left in range(0, plane.shape[1], tile):
                    yield plane[top : top + tile, left : left + tile]
