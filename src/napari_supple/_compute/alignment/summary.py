"""A few numbers for each frame's motion, to plot."""

from collections.abc import Sequence

import numpy as np

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.grid import Grid, apply_affine
from napari_supple._compute.transforms.lattice import apply_per_axis, basis
from napari_supple._compute.transforms.transform import Transform

_PROBES_PER_AXIS = {2: 16, 3: 8}


def summarise(transforms: Sequence[Transform], grid: Grid) -> tuple[Floats, Floats, Floats]:
    """The shift and the turn in degrees that come closest to each transform, and the root mean square they leave.

    The splines, if there are any, share a lattice that lies along `grid`.
    """
    probes = grid.resized([_PROBES_PER_AXIS[grid.ndim]] * grid.ndim)
    points, bases = probes.points().reshape(-1, grid.ndim), None
    centred = points - points.mean(axis=0)
    shifts, products, powers = [], [], []
    for transform in transforms:
        moves = apply_affine(transform.matrix - np.eye(grid.ndim + 1), points)
        if (spline := transform.spline) is not None:
            bases = bases or list(map(basis, spline.lattice.cells, spline.lattice.positions_along(probes) or ()))
            moves += apply_per_axis(bases, spline.coefficients).reshape(moves.shape)
        shifts.append(moves.mean(axis=0))
        moves += centred - shifts[-1]
        products.append(moves.T @ centred)
        powers.append(np.vdot(moves, moves) + np.vdot(centred, centred))
    left, stretches, right = np.linalg.svd(products)
    turns = left @ right
    if grid.ndim == 2:
        angles = np.arctan2(turns[:, 1, 0], turns[:, 0, 0])
    else:
        sines = np.linalg.norm(turns - turns.swapaxes(1, 2), axis=(1, 2)) / np.sqrt(2)
        angles = np.arctan2(sines, np.trace(turns, axis1=1, axis2=2) - 1)
    misses = np.subtract(powers, 2 * stretches.sum(axis=1))
    misses[misses < 1e-13 * np.array(powers)] = 0
    return np.array(shifts), np.degrees(angles), np.sqrt(misses / len(points))
