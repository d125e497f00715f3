"""A transform restated from output pixel indices to source pixel indices."""

from dataclasses import dataclass, replace

import numpy as np

from napari_supple._compute.core.arrays import Floats, Indices
from napari_supple._compute.core.grid import Grid, affine_from, apply_affine
from napari_supple._compute.transforms.lattice import DEGREE, Lattice, basis, local_basis
from napari_supple._compute.transforms.transform import Transform

SNAP = 1e-7
"""Rounding noise must not decide which pixel is nearest, or mix a neighbour into an exact hit."""
REACH = 24
"""A pixel's effect on cubic coefficients falls by 0.27 a pixel, so at this distance it is below 1e-13."""

Weights = tuple[Indices, Floats]
"""For each pixel along an axis: its first control point, and the weights of that one and the next three."""


@dataclass(frozen=True, eq=False)
class PixelMap:
    """Pixel `i` of `grid` comes from source index `affine @ i` plus the spline there."""

    grid: Grid
    affine: Floats
    lattice: Lattice
    coefficients: Floats

    @classmethod
    def of(cls, transform: Transform, reference_grid: Grid, moving_grid: Grid) -> "PixelMap":
        to_source, ndim = np.linalg.inv(moving_grid.affine), transform.ndim
        affine = to_source @ transform.matrix @ reference_grid.affine
        if transform.spline is None:
            flat = Lattice((1,) * ndim, np.linalg.inv(reference_grid.affine))
            return cls(reference_grid, affine, flat, np.zeros((*flat.shape, ndim)))
        coefficients = transform.spline.coefficients @ to_source[:-1, :-1].T
        return cls(reference_grid, affine, transform.spline.lattice, coefficients)

    def region(self, slices: list[slice]) -> "PixelMap":
        """The map for a block of the output."""
        start = np.array([part.start for part in slices], dtype=np.float64)
        affine = self.affine @ affine_from(np.eye(len(start)), start)
        return replace(self, grid=self.grid.region(slices), affine=affine)

    def into_crop(self, window: list[slice]) -> "PixelMap":
        """The map for a source that was cropped to `window`."""
        start = np.array([part.start for part in window], dtype=np.float64)
        return replace(self, affine=affine_from(np.eye(len(start)), -start) @ self.affine)

    def source_window(self, shape: tuple[int, ...], order: int) -> list[slice]:
        """All that is read of a source of `shape`: a spline stays within the range of its control points."""
        corners = self.grid.corners()
        cells = np.clip(apply_affine(self.lattice.from_world, corners), 0, self.lattice.cells).astype(int)
        near = tuple(slice(low, high + DEGREE + 1) for low, high in zip(cells.min(0), cells.max(0), strict=True))
        shifts = self.coefficients[near].reshape(-1, self.grid.ndim)
        landed = apply_affine(self.affine, self.grid.to_index(corners))
        margin = 2 + (REACH if order == 3 else 0)
        start = np.clip(np.floor(landed.min(0) + shifts.min(0)) - margin, 0, np.subtract(shape, 1))
        stop = np.clip(np.ceil(landed.max(0) + shifts.max(0)) + margin, start + 1, shape)
        return [slice(int(first), int(end)) for first, end in zip(start, stop, strict=True)]

    def separated(self) -> tuple[Floats, Floats, Weights, Weights] | None:
        """The arguments of `sample_spline`, or None where the output's axes are not the lattice's."""
        positions = self.lattice.positions_along(self.grid)
        if positions is None:
            return None
        cells, ndim = self.lattice.cells, self.grid.ndim
        nodes = np.swapaxes(self.coefficients, -1, -2)
        slopes = np.broadcast_to(self.affine[:-1, -2:-1], (*nodes.shape[:-1], 1))
        along_x = np.vstack([basis(cells[-1], positions[-1]).T, np.arange(self.grid.shape[-1])])
        expanded = np.tensordot(np.concatenate([nodes, slopes], axis=-1), along_x, axes=1)
        rows = local_basis(cells[-2], positions[-2])
        affine = np.zeros((ndim, 3))
        affine[:, 3 - ndim :] = np.delete(self.affine[:-1], -2, axis=1)
        if ndim == 2:
            return affine, expanded[None], (np.zeros(1, np.intp), np.eye(1, DEGREE + 1)), rows
        return affine, expanded, local_basis(cells[0], positions[0]), rows
