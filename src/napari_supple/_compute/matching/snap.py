"""The public `snap_point`."""

import math
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from napari_supple._compute.core.arrays import Floats, ImageLike, Pixels
from napari_supple._compute.core.checks import as_floats
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid, affine_from
from napari_supple._compute.core.threads import serial_blas
from napari_supple._compute.matching.correlation import Correlator
from napari_supple._compute.matching.descent import zoom_of
from napari_supple._compute.matching.descriptors import describe
from napari_supple._compute.matching.filters import shape_at, shrink
from napari_supple._compute.matching.poses import small_turns
from napari_supple._compute.matching.sources import Picture, Source, sources_for, window_of
from napari_supple._compute.resampling.axes import ChannelAxis
from napari_supple._compute.resampling.warp import warp
from napari_supple._compute.transforms.transform import Transform

_WINDOW = {2: 10.0, 3: 3.5}
"""The spread of the compared patch, in pixels of the level."""
_REACH = {2: 10, 3: 5}
_PEAK_WIDTH = {2: 4, 3: 2.5}
_PIXELS_ACROSS = 450
"""The first search treats the image as if it had no more, since a click on a large image is further off."""
_NUDGE = 0.15
_LEAST_LIKENESS = 0.3, 0.6
"""At the click, and at the end of the reach."""
_CLEAR = 0.75
"""The most that a place away from the peak may score, as a share of it."""


def snap_point(
    transform: Transform,
    reference_point: ArrayLike,
    moving_point: ArrayLike,
    reference_image: ImageLike,
    moving_image: ImageLike,
    *,
    reference_grid: Grid | None = None,
    moving_grid: Grid | None = None,
    channel_axis: ChannelAxis = None,
) -> Floats | None:
    """The place near `moving_point` that looks like `reference_point`, or None if none does clearly.

    Only small patches are read. `transform` gives the local turn and scale, which may be some 20 degrees and 20%
    off. Points are in world coordinates, and the other arguments are as in `refine_registration`.
    """
    if not isinstance(transform, Transform):
        raise InputError(
            f"transform must be a Transform, such as registration.transform; got {type(transform).__name__}."
        )
    here, there = (
        _as_point("reference_point", reference_point, transform.ndim),
        _as_point("moving_point", moving_point, transform.ndim),
    )
    reference, moving = sources_for(
        transform, (reference_image, moving_image), (reference_grid, moving_grid), channel_axis
    )
    if not (reference.grid.contains(here) and moving.grid.contains(there)):
        return None
    linear = transform.jacobian(here)
    if not 0.2 < np.linalg.det(linear) / np.linalg.det(transform.matrix) < 5:  # The warp folds here, or nearly.
        linear = transform.matrix[:-1, :-1]
    found = None
    with serial_blas():
        for spacing in _spacings(reference, moving, zoom_of(transform)):
            patch = _Patch(reference, moving, here, there, linear, spacing)
            turned = linear if found is not None else patch.best_linear(there, linear)
            match = patch.match(there, turned)
            if found is not None and (
                match is None or np.linalg.norm(np.linalg.solve(linear, match - there)) > 4 * spacing
            ):
                break
            if match is not None:
                again = patch.match(match, turned)  # A peak is located best when it lies on a pixel.
                found, linear = match if again is None else again, turned
                there = found
    return found if found is not None and moving.grid.contains(found) else None


def _as_point(name: str, values: ArrayLike, ndim: int) -> Floats:
    point = as_floats(name, values)
    if point.shape != (ndim,) or not np.isfinite(point).all():
        raise InputError(f"{name} must be {ndim} finite coordinates; got {point.tolist()}.")
    return point


def _spacings(reference: Source, moving: Source, zoom: float) -> list[float]:
    """Coarse to fine. Without a pyramid the first is limited, so that little is read."""
    grid = reference.grid
    finest = max(grid.spacing.min(), moving.grid.spacing.min() / zoom)
    readable = 4 * min(reference.grids[-1].spacing.min(), moving.grids[-1].spacing.min() / zoom)
    first = max(min(max(grid.spacing * grid.shape) / _PIXELS_ACROSS, readable), (2 if grid.ndim == 2 else 1.5) * finest)
    return list(np.geomspace(first, finest, 1 + math.ceil(math.log(first / finest, 3))))


class _Patch:
    """The surroundings of both clicks at one resolution."""

    def __init__(
        self, reference: Source, moving: Source, here: Floats, there: Floats, linear: Floats, spacing: float
    ) -> None:
        ndim = len(here)
        self._here, self._reach = here, _REACH[ndim]
        half = round(2 * _WINDOW[ndim]) + self._reach
        steps = reference.grid.direction * np.maximum(spacing, np.minimum(reference.grid.spacing, 2 * spacing))
        self._grid = Grid([2 * half + 1] * ndim, affine=affine_from(steps, here - steps.sum(axis=1) * half))
        offsets = self._grid.corners() - here
        self._moving = _read(
            moving, there + 1.5 * offsets @ linear.T, spacing * abs(np.linalg.det(linear)) ** (1 / ndim)
        )
        described = self._described(_read(reference, here + offsets, spacing), np.eye(ndim + 1))
        bell = np.exp(-0.5 * (np.arange(-half, half + 1) / _WINDOW[ndim]) ** 2) - math.exp(-2)
        window = reduce(np.multiply.outer, [np.maximum(bell, 0).astype(np.float32)] * ndim)
        shape = list(self._grid.shape)
        self._correlate = Correlator(described * window / (np.sqrt(np.sum(described**2 * window)) or 1), shape)
        self._pool = Correlator(window[None], shape)

    def best_linear(self, there: Floats, linear: Floats) -> Floats:
        ndim, best = len(there), self._scores(there, linear).max()
        for nudge in [*small_turns(ndim, _NUDGE), math.exp(_NUDGE) * np.eye(ndim)]:
            tried = [
                linear @ np.linalg.matrix_power(nudge, n)
                for n in ((-3, -2, -1, 1, 2, 3) if ndim == 2 else (-2, -1, 1, 2))
            ]
            scores = [self._scores(there, candidate).max() for candidate in tried]
            if max(scores) > 1.05 * best:
                best, linear = max(scores), tried[np.argmax(scores)]
        return linear

    def match(self, there: Floats, linear: Floats) -> Floats | None:
        scores, ndim = self._scores(there, linear), len(there)
        peak = np.array(np.unravel_index(np.argmax(scores), scores.shape))
        away = np.linalg.norm(np.moveaxis(np.indices(scores.shape), 0, -1) - peak, axis=-1) > _PEAK_WIDTH[ndim]
        best = scores.max()
        needed = np.interp(np.linalg.norm(peak - self._reach), [0, self._reach], _LEAST_LIKENESS)
        if best < needed or scores[away].max() > _CLEAR * best or np.abs(peak - self._reach).max() == self._reach:
            return None
        before, after = (scores[tuple((peak + sign * np.eye(ndim, dtype=int)).T)] for sign in (-1, 1))
        shift = peak - self._reach + (after - before) / (2 * (2 * best - before - after) + 1e-12)
        return np.asarray(there + linear @ self._grid.affine[:-1, :-1] @ shift)

    def _scores(self, there: Floats, linear: Floats) -> Pixels:
        """The correlation at each shift within reach."""
        described = self._described(self._moving, affine_from(linear, there - linear @ self._here))
        near = np.ix_(*[np.arange(-self._reach, self._reach + 1)] * len(there))
        power = self._pool(np.sum(described**2, axis=0, keepdims=True))[near]
        return np.asarray(self._correlate(described)[near] / np.sqrt(power + 0.01 * power.max() + 1e-12))

    def _described(self, picture: Picture, matrix: Floats) -> Pixels:
        return describe(
            warp(picture.pixels, Transform(matrix), reference_grid=self._grid, moving_grid=picture.grid, cval=np.nan)
        )


def _read(source: Source, corners: Floats, spacing: float) -> Picture:
    window = window_of(source.grid, corners)
    assert window is not None  # It holds the click.
    picture = source.read(window, spacing)
    return shrink(picture, shape_at(picture.grid, spacing))
