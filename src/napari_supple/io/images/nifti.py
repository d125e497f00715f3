"""NIfTI. Its world is RAS and its arrays run x first; ours is LPS, reversed."""

import gzip
import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any, cast

import nibabel
import numpy as np
from nibabel.openers import Opener

from napari_supple._compute.core.arrays import Floats, ImageLike, Pixels, check_fits_in_memory
from napari_supple._compute.core.grid import Grid
from napari_supple.io.axis_order import reversed_affine
from napari_supple.io.errors import check_claim
from napari_supple.io.images.calibration import record_of, restored
from napari_supple.io.images.image import Image
from napari_supple.io.images.lazy import Region, lazy_array, raw_chunks, read_raw
from napari_supple.io.images.output import Output, storable
from napari_supple.io.units import MICROMETRE, in_seconds, length_factor, length_unit

_RAS_TO_LPS = np.diag([-1.0, -1, 1, 1])
_UNITS = {"mm": "mm", MICROMETRE: "micron", "m": "meter"}
_COMMENT = 6
_LONGEST_IN_VERSION_1 = 2**15 - 1


def read_header(path: Path) -> Any:
    with Opener(str(path)) as file:
        size = file.read(4)
        file.seek(0)
        for kind in (nibabel.Nifti1Header, nibabel.Nifti2Header):
            if kind.sizeof_hdr in (int.from_bytes(size, "little"), int.from_bytes(size, "big")):
                return kind.from_fileobj(file, check=False)  # type: ignore[no-untyped-call]
    raise ValueError("it has no NIfTI header")


def read(path: Path, series: str | None) -> Image:
    header = read_header(path)
    sizes = [int(size) for size in header.get_data_shape()]
    if len(sizes) < 2 or min(sizes) < 1 or math.prod(sizes[5:]) > 1:
        raise ValueError(f"its shape is {tuple(sizes)}, and Supple takes 2 to 5 axes")
    affine, notes = _affine(header)
    lengths = dict(zip("xyztc", sizes, strict=False))
    in_plane = not affine[2, [0, 1, 3]].any()
    flat = "z" not in lengths or (lengths["z"] == 1 and len(sizes) > 3 and in_plane)
    flat = flat and np.linalg.matrix_rank(affine[:2, :2]) == 2
    kept = {"x": True, "y": True, "z": not flat, "t": lengths.get("t", 1) > 1, "c": lengths.get("c", 1) > 1}
    axes = "".join(axis for axis in "ctzyx" if kept[axis])
    shape, dtype = tuple(lengths.get(axis, 1) for axis in axes), header.get_data_dtype()
    if rgb := dtype.names is not None:
        axes, shape, dtype = axes + "c", (*shape, len(dtype.names)), np.dtype(np.uint8)
    data = _pixels(path, header, shape, dtype, axes, (None, None) if rgb else header.get_slope_inter())
    space, time = header.get_xyzt_units()
    affine = reversed_affine(affine[np.ix_([0, 1, 3], [0, 1, 3])] if flat else affine)
    grid = Grid(
        [lengths.get(axis, 1) for axis in axes if axis in "zyx"], affine=affine, unit=length_unit(space) or "mm"
    )
    time_step = in_seconds(header["pixdim"][4], time) if "t" in axes else None
    image = Image((data,), grid, axes, rgb, time_step, notes=notes)
    return restored(image, next(iter(comments(header)), None), has_position=True)


def comments(header: Any) -> list[str]:
    parts = [part for part in header.extensions if part.get_code() == _COMMENT]
    return [part.content.decode(errors="replace").strip("\0") for part in parts]


def _affine(header: Any) -> tuple[Floats, tuple[str, ...]]:
    """To LPS. As in ITK and Slicer, the sform comes first, and with neither form the axes are LPS as they stand."""
    forms = [form for form, code in (header.get_sform(coded=True), header.get_qform(coded=True)) if code]
    if not forms:
        spacing = np.abs(header["pixdim"][1:4].astype(float))
        return np.diag([*np.where(spacing > 0, spacing, 1), 1]), ("The file gives no orientation and no origin.",)
    agree = np.allclose(forms[0], forms[-1], atol=1e-2 * np.abs(forms[0][:3, :3]).max())
    return _RAS_TO_LPS @ forms[0] + 0.0, () if agree else ("The file's sform and qform differ. The sform is used.",)


def _pixels(path: Path, header: Any, shape: tuple[int, ...], dtype: Any, axes: str, scaling: Any) -> ImageLike:
    offset, n_bytes = max(header.get_data_offset(), header.sizeof_hdr + 4), math.prod(shape) * dtype.itemsize
    if path.suffix.lower() != ".gz":
        check_claim(n_bytes, path.stat().st_size - offset)
        read_box = partial(_read_scaled, partial(read_raw, path, offset, shape, dtype), scaling)
        return lazy_array(path, read_box, shape, _scaled(np.zeros(1, dtype), scaling).dtype, raw_chunks(shape, axes))
    check_claim(n_bytes, path.stat().st_size, compressed=True)
    check_fits_in_memory(path.name, n_bytes, "Unpack it to .nii, which is read piece by piece.")
    data = np.empty(shape, dtype)
    with gzip.open(path) as file:
        file.seek(offset)
        flat = data.reshape(-1).view(np.uint8)
        check_claim(n_bytes, sum(file.readinto(flat[at : at + 2**24].data) for at in range(0, n_bytes, 2**24)))
        file.read(1)  # The checksum comes last.
    return _scaled(data, scaling)


def _read_scaled(read_box: Any, scaling: Any, box: Region) -> Pixels:
    return _scaled(read_box(box), scaling)


def _scaled(values: Pixels, scaling: Any) -> Pixels:
    slope, intercept = scaling
    if slope is None or (slope, intercept) == (1, 0):
        return values.astype(values.dtype.newbyteorder("="), copy=False)
    return np.asarray(values.astype(np.result_type(values.dtype, np.float32)) * slope + intercept)


def write(output: Output, *more_comments: str) -> None:
    image, grid = output.image, output.image.grid
    if length_unit(grid.unit) not in (*_UNITS, None):
        unit = MICROMETRE if length_factor(grid.unit, "mm") < 1 else "mm"
        scale = np.diag([length_factor(grid.unit, unit)] * grid.ndim + [1])
        image = replace(image, grid=Grid(grid.shape, affine=scale @ grid.affine, unit=unit))
    record, rgb = record_of(image), image.rgb and image.data.dtype == np.uint8
    image, dtype = image.transposed("tzyxc" if rgb else "ctzyx"), storable(image.data.dtype)
    used = max("xyztc".index(axis) for axis in image.axes if not (rgb and axis == "c"))
    sizes = [image.length(axis) for axis in "xyztc"[: used + 1]]
    version: Any = nibabel.Nifti1Header if max(sizes) <= _LONGEST_IN_VERSION_1 else nibabel.Nifti2Header
    header = version(endianness="<")
    header.set_data_shape(sizes)
    header.set_data_dtype("RGBA"[: image.length("c")] if rgb else dtype)
    affine, places = np.eye(4), [*range(grid.ndim), 3]
    affine[np.ix_(places, places)] = reversed_affine(image.grid.affine)
    header.set_qform(_RAS_TO_LPS @ affine, "scanner")
    header.set_sform(_RAS_TO_LPS @ affine, "scanner")
    header["pixdim"][4] = image.time_step or 1
    header.set_xyzt_units(_UNITS.get(length_unit(image.grid.unit) or ""), "sec" if image.time_step else None)
    if len(sizes) == 5:
        header.set_intent("vector")
    header.extensions.extend(
        nibabel.nifti1.Nifti1Extension(_COMMENT, text.encode()) for text in (record, *more_comments)
    )
    with output.draft.open("wb") as raw:
        zipped = output.path.suffix.lower() == ".gz"
        with cast("IO[bytes]", gzip.GzipFile("", "wb", 1, raw, mtime=0)) if zipped else raw as file:
            header.write_to(file)
            file.write(bytes(header.get_data_offset() - file.tell()))
            output.write_raw(file, image, dtype)
