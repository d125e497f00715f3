"""Displacement fields: NIfTI as ITK and ANTs hold them, and OME-Zarr 0.6."""

from dataclasses import replace
from functools import partial, reduce
from pathlib import Path
from typing import Any

import numpy as np

from napari_supple._compute.core.arrays import Floats, Pixels, check_fits_in_memory
from napari_supple._compute.core.grid import Grid, affine_from
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.transforms.transform import Transform
from napari_supple.io.errors import check_relative
from napari_supple.io.images.image import Image
from napari_supple.io.images.lazy import Region, lazy_array
from napari_supple.io.images.output import Output
from napari_supple.io.transforms.field_nodes import in_frame
from napari_supple.io.transforms.splines import chained, through
from napari_supple.io.transforms.supple import grids_note, with_noted_grids

_BLOCK = {2: (1024, 1024), 3: (64, 128, 128)}
_LARGEST_SINGLE = 1000
"""Displacements of more pixels than this lose a ten-thousandth of one in float32."""
_RAS_VECTORS = 1006


def _field(path: Path, transform: Transform, grid: Grid, x_first: bool) -> Image:
    shifts = transform.displacement_field(grid.resized([min(length, 9) for length in grid.shape]))
    pixel = transform.moving_grid.spacing.min() if transform.moving_grid else 1
    dtype = np.float32 if np.abs(shifts).max() < _LARGEST_SINGLE * pixel else np.float64
    block = partial(_block, transform, grid, x_first)
    data = lazy_array(path, block, (grid.ndim, *grid.shape), dtype, (grid.ndim, *_BLOCK[grid.ndim]))
    return Image((data,), grid, "c" + "zyx"[-grid.ndim :])


def _block(transform: Transform, grid: Grid, x_first: bool, box: Region) -> Pixels:
    values = np.moveaxis(transform.displacement_field(grid.region(box[1:])), -1, 0)
    return (values[::-1] if x_first else values)[box[0]]


def _vectors(image: Image) -> Floats:
    if image.length("c") != image.grid.ndim or image.length("t") > 1:
        raise ValueError(f"it is an image with axes {image.axes} and shape {image.data.shape}, and not a vector field")
    check_fits_in_memory("This field", 50 * image.data.size, "Sample it more coarsely.")
    return np.asarray(image.transposed("tzyxc").data, np.float64).reshape(*image.grid.shape, -1)


def write_nifti(draft: Path, path: Path, transform: Transform, grid: Grid, progress: Progress) -> None:
    from napari_supple.io.images import nifti

    # Told of another unit, ITK would rescale the grid and not the vectors.
    grid = Grid(grid.shape, affine=grid.affine, unit="mm" if grid.unit == "mm" else None)
    nifti.write(Output(_field(path, transform, grid, True), path, draft, False, False, progress), grids_note(transform))


def read_nifti(path: Path) -> list[Transform]:
    from napari_supple.io.images import nifti

    image, header = nifti.read(path, None), nifti.read_header(path)
    if "c" not in image.axes and image.length("t") == image.grid.ndim:
        raise ValueError("its vectors lie along the fourth axis, as in FSL, whose conventions Supple does not read")
    signs = [1, -1, -1][-image.grid.ndim :] if header["intent_code"] == _RAS_VECTORS else 1
    transform = replace(through(image.grid, _vectors(image)[..., ::-1] * signs), reference_grid=image.grid)
    return [with_noted_grids(transform, "\n".join(nifti.comments(header)))]


def write_zarr(draft: Path, path: Path, transform: Transform, grid: Grid, progress: Progress) -> None:
    import zarr

    from napari_supple.io.images import ome_zarr
    from napari_supple.io.images.zarr_levels import store_levels

    ome_zarr.check_replaceable(path)
    # A field's own grid cannot be turned, so points are turned into its frame and back.
    frame = affine_from(grid.direction, np.zeros(grid.ndim))
    upright = Grid(grid.shape, grid.spacing, np.linalg.solve(grid.direction, grid.origin), unit=grid.unit)
    image = _field(path, in_frame(transform, frame), upright, False)
    store_levels([draft / "0"], image.data, image.axes, [], False, progress)
    move: dict[str, Any] = {"type": "displacements", "path": "0", "interpolation": "linear"}
    if not np.allclose(frame, np.eye(grid.ndim + 1), rtol=0, atol=1e-12):
        there, back = ({"type": "affine", "affine": matrix[:-1].tolist()} for matrix in (np.linalg.inv(frame), frame))
        move = {"type": "sequence", "transformations": [there, move, back]}
    _, *space = ome_zarr.described_axes(image)
    systems = {"field": [{"name": "c", "type": "displacement", "discrete": True}, *space], "physical": space}
    placed = {"type": "sequence", "transformations": ome_zarr.placement(image, np.ones(grid.ndim + 1))}
    multiscale = {
        "coordinateSystems": [{"name": name, "axes": axes} for name, axes in systems.items()],
        "datasets": [
            {"path": "0", "coordinateTransformations": [placed | {"input": {"path": "0"}, "output": {"name": "field"}}]}
        ],
        "coordinateTransformations": [move | {"input": {"name": "physical"}, "output": {"name": "physical"}}],
    }
    attributes = {"ome": {"version": "0.6", "multiscales": [multiscale]}, "supple-grids": grids_note(transform)}
    zarr.create_group(zarr.storage.LocalStore(draft), attributes=attributes)


def read_zarr(path: Path) -> list[Transform]:
    from napari_supple.io.images import ome_zarr

    node = ome_zarr.open_node(path)
    multiscale = ome_zarr.multiscale_of(node) or {}
    axes = [axis for system in multiscale.get("coordinateSystems", []) for axis in system["axes"]]
    if not any(axis.get("type") == "displacement" for axis in axes):
        raise ValueError("it has no axis of type 'displacement', so it is not a displacement field")
    image, parts = ome_zarr.read(path, None), []
    (whole, *_) = multiscale.get("coordinateTransformations") or [{"type": "displacements", "path": ""}]
    for move in whole.get("transformations", [whole]):
        if move["type"] == "displacements":
            check_relative(move["path"])
            parts.append(through(image.grid, _vectors(image)))
        elif move["type"] == "affine":
            parts.append(Transform(np.vstack([move["affine"], np.eye(image.grid.ndim + 1)[-1]])))
        else:
            raise ValueError(f"it holds a transformation of type {move['type']!r}, which Supple does not read")
    transform = replace(reduce(chained, parts), reference_grid=image.grid if len(parts) == 1 else None)
    return [with_noted_grids(transform, str(node.attrs.get("supple-grids", "")))]
