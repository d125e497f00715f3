"""The inverse of a transform as a spline of its own, which resampling and other programs can use."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid, affine_from, apply_affine
from napari_supple._compute.transforms.lattice import DEGREE, Lattice, Spline, apply_per_axis, basis

if TYPE_CHECKING:
    from napari_supple._compute.transforms.transform import Transform

_MOST_NODES = 1_500_000
_CHECKED_POINTS = 20_000
_SAFETY = 0.6
"""Of the tolerance, since the worst point is not among those checked."""
_FOLDS = "The warp folds over, or nearly, so it has no inverse. Correct the landmarks, or choose a stiffer warp."


def inverse_spline(forward: "Transform", spline: Spline, tolerance: float) -> Spline:
    """Interpolates the exact inverse on ever finer lattices, until it is within `tolerance` reference pixels."""
    if forward.folded_fraction():
        raise InputError(_FOLDS)
    smooth, backward = replace(forward, spline=_eased(spline)), np.linalg.inv(forward.matrix)
    box = spline.lattice.cell_grid
    starts = box.to_world(np.random.default_rng(0).uniform(-0.5, np.add(box.shape, -0.5), (_CHECKED_POINTS, box.ndim)))
    ends = forward(starts)
    to_pixels = np.linalg.inv((forward.reference_grid or Grid(box.shape)).affine)[:-1, :-1]

    frame = np.eye(box.ndim) if forward.moving_grid is None else forward.moving_grid.frame
    size = abs(np.linalg.det(forward.matrix @ box.affine)) ** (1 / box.ndim)
    reached = np.vstack([ends, forward(box.corners())]) @ frame
    low, high = reached.min(axis=0) - size, reached.max(axis=0) + size
    while math.prod(cells := np.ceil((high - low) / size).astype(int).tolist()) <= _MOST_NODES:
        lattice = Lattice(tuple(cells), affine_from(frame.T / size, -low / size))
        # One more node inside each end cell makes as many nodes as control points.
        along = [np.sort([*range(count + 1), 1 / 3, count - 1 / 3]) for count in cells]
        nodes = apply_affine(np.linalg.inv(lattice.from_world), np.stack(np.meshgrid(*along, indexing="ij"), axis=-1))
        shifts = np.nan_to_num(smooth.inverse(nodes, strict=False) - apply_affine(backward, nodes))
        solvers = [np.linalg.inv(basis(count, positions)) for count, positions in zip(cells, along, strict=True)]
        coefficients = apply_per_axis(solvers, shifts)
        misses = (apply_affine(backward, ends) + lattice.field_at(coefficients, ends) - starts) @ to_pixels.T
        excess = np.linalg.norm(misses, axis=1).max() / (_SAFETY * tolerance)
        if excess <= 1:
            return Spline(lattice, coefficients)
        size /= np.clip(1.1 * excess ** (1 / 3), 1.25, 2)
    raise InputError(f"No spline that fits in memory follows the inverse to {tolerance:g} pixels. {_FOLDS}")


def _eased(spline: Spline) -> Spline:
    """The same inside the lattice, but levelling off smoothly beyond it: no spline could follow the crease there."""
    lattice, ndim = spline.lattice, len(spline.lattice.cells)
    shift = affine_from(np.eye(ndim), np.full(ndim, float(DEGREE)))
    wider = Lattice(tuple(count + 2 * DEGREE for count in lattice.cells), shift @ lattice.from_world)

    def padded(values: Floats, width: int, **how: str) -> Floats:
        return np.pad(values, [(width, width)] * ndim + [(0, 0)], **how)  # type: ignore[call-overload, no-any-return]

    return Spline(wider, padded(padded(spline.coefficients, 1, mode="reflect", reflect_type="odd"), 2, mode="edge"))
