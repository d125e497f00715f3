"""Where to sample a displacement field, so that the straight lines other tools draw between samples stay true."""

import math
from dataclasses import replace

import numpy as np

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid, affine_from, apply_affine
from napari_supple._compute.transforms.lattice import Lattice, Spline
from napari_supple._compute.transforms.transform import Transform

_MOST_NODES = 2**26
_CELLS_IF_AFFINE = 16
_MARGIN = 0.04


def field_nodes(transform: Transform, tolerance: float) -> tuple[Grid, float]:
    """Nodes over the lattice, the reference image and a margin, and a bound on the error in moving pixels.

    They divide the spline's cells, so the crease at its border lies on nodes and costs nothing.
    """
    ndim, image = transform.ndim, transform.reference_grid
    if transform.spline is None and image is None:
        raise InputError("This transform has no reference grid, so give the grid that the field should cover.")
    spline = transform.spline or _flat_spline(image or Grid((1,) * ndim))
    to_pixels = np.linalg.inv(transform.moving_grid.affine)[:-1, :-1] if transform.moving_grid else np.eye(ndim)
    values, cells = spline.coefficients @ to_pixels.T, np.array(spline.lattice.cells)
    # A chord misses a curve by at most an eighth of its second difference.
    bends = [np.linalg.norm(np.diff(values, 2, axis), axis=-1) / 8 for axis in range(ndim)]
    bends = [np.pad(bend, [(int(n == axis),) * 2 for n in range(ndim)], "edge") for axis, bend in enumerate(bends)]
    misses = np.sum(bends, axis=0)

    corners = apply_affine(spline.lattice.from_world, (image or spline.lattice.cell_grid).corners())
    # The whole fitted area if that is affordable, and else the image alone.
    for covered in (np.vstack([corners, 0 * cells, cells]), corners):
        margin = _MARGIN * np.ptp(covered, axis=0).max()
        low, high = covered.min(axis=0) - margin, covered.max(axis=0) + margin
        starts, stops = np.clip(np.floor(low), 0, cells).astype(int), np.clip(np.ceil(high), 0, cells).astype(int)
        worst = float(misses[tuple(map(slice, starts + 1, stops + 2))].max())
        affordable = math.floor((_MOST_NODES / np.prod(high - low)) ** (1 / ndim))
        if (parts := max(math.ceil(math.sqrt(worst / tolerance)), 1)) <= affordable:
            break
    else:  # A huge file would not meet the tolerance either, so a node a pixel will do.
        per_cell = spline.lattice.cell_grid.spacing.max() / (image.spacing.min() if image else 1)
        parts = max(min(math.ceil(per_cell), affordable), 1)
    first, last = np.floor(low * parts), np.ceil(high * parts)
    affine = np.linalg.inv(spline.lattice.from_world) @ affine_from(np.eye(ndim) / parts, first / parts)
    return _square(Grid((last - first + 1).astype(int).tolist(), affine=affine)), worst / parts**2


def _flat_spline(image: Grid) -> Spline:
    cells = image.resized([min(length, _CELLS_IF_AFFINE) for length in image.shape])
    from_world = affine_from(np.eye(image.ndim), np.full(image.ndim, 0.5)) @ np.linalg.inv(cells.affine)
    lattice = Lattice(cells.shape, from_world)
    return Spline(lattice, np.zeros((*lattice.shape, image.ndim)))


def _square(grid: Grid) -> Grid:
    """ITK takes no sheared grid, so for one of those this is the box around it."""
    if np.allclose(grid.direction, grid.frame, atol=1e-6):
        return grid
    corners = grid.corners() @ grid.frame
    shape = np.ceil(np.ptp(corners, axis=0) / grid.spacing).astype(int) + 1
    return Grid(shape.tolist(), affine=affine_from(grid.frame * grid.spacing, grid.frame @ corners.min(axis=0)))


def in_frame(transform: Transform, frame: Floats) -> Transform:
    """The same map in coordinates along the columns of the homogeneous `frame`, on both its sides."""
    back, spline = np.linalg.inv(frame), transform.spline
    if spline:
        lattice = Lattice(spline.lattice.cells, spline.lattice.from_world @ frame)
        spline = Spline(lattice, spline.coefficients @ back[:-1, :-1].T)
    return replace(transform, matrix=back @ transform.matrix @ frame, spline=spline)
