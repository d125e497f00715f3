"""Many small warps through the kernel of `warp`, with the set-up done once for all of them."""

import math

import numpy as np

from napari_supple._compute.alignment.motion import MotionSpace
from napari_supple._compute.core.arrays import Floats, Pixels, float_limits
from napari_supple._compute.core.grid import Grid, affine_from
from napari_supple._compute.resampling import kernels
from napari_supple._compute.resampling.resample import kernel_arguments, source_of, target_of
from napari_supple._compute.transforms.lattice import DEGREE, basis, local_basis


class Sampler:
    """Pulls frames of one level, with their border of NaN, onto that level's `grid`.

    Linear interpolation makes sharp detail lag by a hundredth of a pixel. With `cubic`, the pixels are taken as the
    control values of a B-spline, which blurs every position alike.
    """

    def __init__(self, space: MotionSpace, grid: Grid, *, cubic: bool = False) -> None:
        self.space, self.grid, self._cubic = space, grid, cubic
        positions, cells = space.lattice.positions_along(grid), space.lattice.cells
        assert positions is not None
        self._to_source = affine_from(np.eye(grid.ndim), np.full(grid.ndim, 1.0 - cubic)) @ np.linalg.inv(grid.affine)
        self._along_x = basis(cells[-1], positions[-1]).T
        self._rows = local_basis(cells[-2], positions[-2])
        one_slab = np.zeros(1, np.intp), np.eye(1, DEGREE + 1)
        self._slabs = local_basis(cells[0], positions[0]) if grid.ndim == 3 else one_slab

    def __call__(self, frames: Pixels, rows: Floats) -> Pixels:
        """(B, C, *grid.shape), NaN where a frame has no pixel."""
        shape, ndim, (count, n_channels) = self.grid.shape, self.grid.ndim, frames.shape[:2]
        maps = (self._to_source @ self.space.matrices(rows) @ self.grid.affine)[:, :-1]
        affines = np.zeros((count, ndim, 3))
        affines[:, :, 3 - ndim :] = np.delete(maps, -2, axis=2)
        expanded = np.empty((count, *(1, *self.space.lattice.shape)[-3:-1], ndim, shape[-1]))
        expanded[...] = maps[:, None, None, :, -2, None] * np.arange(shape[-1])
        if (bends := self.space.coefficients(rows)) is not None:
            nodes = np.swapaxes(bends / self.grid.spacing, -1, -2).reshape(-1, len(self._along_x))
            expanded += (nodes @ self._along_x).reshape(expanded.shape)

        out = np.empty((count, n_channels, *shape), np.float32)
        limits = np.tile(float_limits(np.float32), (n_channels, 1))
        extent, order = (shape, 3) if self._cubic else (frames.shape[2:], 1)
        whole = source_of(frames, extent, limits), order, target_of(out, ndim, np.nan), kernels.RUN
        source, taps, rounds, scratch, target = kernel_arguments(*whole)
        for frame in range(count):
            own = slice(frame * n_channels, (frame + 1) * n_channels)
            kernels.sample_spline(
                source._replace(channels=source.channels[own]),
                taps,
                rounds,
                scratch,
                target._replace(channels=target.channels[own]),
                affines[frame],
                expanded[frame],
                self._slabs,
                self._rows,
                0,
                math.prod(shape[:-1]),
            )
        return out
