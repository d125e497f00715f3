"""A stack's frames as small standardised pyramids, read a block at a time."""

import math
from collections.abc import Sequence

import numpy as np

from napari_supple._compute.core.arrays import Flags, ImageLike, Indices, Pixels, is_lazy, working_dtype
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.core.threads import run_tasks, split

SHORTEST_MOVING_AXIS = 5
_MOST_PIXELS = {2: 2**20, 3: 2**21}
_THUMBNAIL_PIXELS = {2: 80**2, 3: 32**3}
_SHORTEST_HALVED_AXIS = 16
_SHORTEST_HALVED_FRAME = 48
_RANGING_PIXELS = 2048
_OUTLYING_RANGES = 4
_VALUES_PER_BLOCK = 2**19
_BYTES_PER_READ = 2**26
_BYTES_KEPT = 2**29


class Frames:
    """Level 0 is the finest. A level is (frames, channels, *grid.shape) float32 inside a border of NaN.

    `grids` place the levels about the frame's centre, in units of the finest pixel side. NaN marks what is unknown.
    Levels that fit in a fixed budget are kept, and the others are read again when they are wanted.
    """

    def __init__(self, stack: ImageLike, axes: tuple[int, ...], grid: Grid, mask: Flags | None) -> None:
        self._stack, self._axes, self._mask = stack, axes, mask
        spacing = np.round(grid.spacing / grid.spacing.min(), 6)
        self.full_grid = Grid(grid.shape, spacing, -spacing * np.subtract(grid.shape, 1) / 2)
        self.n_channels = math.prod(stack.shape[1:]) // math.prod(grid.shape)
        grids = [self.full_grid]
        while (half := _halved(grids[-1])) is not None:
            grids.append(half)
        self.grids = grids[_first_within(grids, _MOST_PIXELS[grid.ndim]) :]
        self._skipped = grids[: len(grids) - len(self.grids)]
        self.thumbnail_level = _first_within(self.grids, _THUMBNAIL_PIXELS[grid.ndim])
        self.blank = np.zeros(len(stack), bool)
        self._kept: dict[int, Pixels] = {}

    def __len__(self) -> int:
        return len(self._stack)

    def is_sharp(self, level: int) -> bool:
        """Whether a level is left unblurred, to be sampled as a cubic B-spline. In 3D that would cost too much."""
        return level == 0 and self.full_grid.ndim == 2

    def values_per_frame(self, level: int) -> int:
        return self.n_channels * math.prod(self.grids[level].shape)

    def blocks(self, level: int, frames: Indices) -> list[Indices]:
        """`frames` in runs that suit one thread's cache."""
        parts = math.ceil(len(frames) * self.values_per_frame(level) / _VALUES_PER_BLOCK)
        return [frames[part] for part in split(len(frames), parts) if len(frames)]

    def load(self, progress: Progress) -> None:
        """Read the stack once, to find the blank frames and keep the levels that fit."""
        kept = {
            level: np.empty((len(self), self.n_channels, *np.add(grid.shape, 3)), np.float32)
            for level, grid in enumerate(self.grids)
            if 4 * len(self) * self.values_per_frame(level) <= _BYTES_KEPT
        }

        def keep(task: tuple[Indices, Pixels]) -> None:
            numbers, raw = task
            levels = self._pyramid(raw, len(self.grids))
            self.blank[numbers] = ~(np.abs(levels[0]) > 0).reshape(len(raw), -1).any(axis=1)
            for level, store in kept.items():
                store[numbers] = bordered(levels[level])

        for part in self._reads():
            progress(part.start, len(self), "Reading frames")
            raw, numbers = np.asarray(self._stack[part]), np.arange(part.start, part.stop)
            pieces = split(len(raw), math.ceil(raw.size / _VALUES_PER_BLOCK))
            run_tasks(keep, [(numbers[piece], raw[piece]) for piece in pieces])
        self._kept = kept

    def read(self, level: int, frames: Indices) -> Pixels:
        if level in self._kept:
            return self._kept[level][frames]
        pieces = split(len(frames), math.ceil(len(frames) * self._stack.nbytes / len(self) / _BYTES_PER_READ))
        levels = (self._pyramid(np.asarray(self._stack[frames[piece]]), level + 1)[level] for piece in pieces)
        return bordered(np.concatenate(list(levels)))

    def _reads(self) -> list[slice]:
        """Runs of frames of a bounded size that begin where chunks do, unless the chunks are larger."""
        step = max(1, _BYTES_PER_READ * len(self) // self._stack.nbytes)
        if is_lazy(self._stack) and step > (chunk := self._stack.chunks[0][0]):
            step -= step % chunk
        return [slice(start, min(start + step, len(self))) for start in range(0, len(self), step)]

    def _pyramid(self, raw: Pixels, n_levels: int) -> list[Pixels]:
        ndim = self.full_grid.ndim
        moved = np.moveaxis(raw, self._axes, range(-ndim, 0))
        values = moved.astype(working_dtype(raw.dtype), order="C").reshape(len(raw), -1, *self.full_grid.shape)
        if self._mask is not None:
            values[..., ~self._mask] = np.nan
        values, known = _standardised(values)
        levels: list[Pixels] = []
        for number, grid in enumerate([*self._skipped, *self.grids[:n_levels]]):
            values, known = _binned(values, grid.shape), None if known is None else _binned(known, grid.shape)
            if number < len(self._skipped):
                continue
            sharp = self.is_sharp(len(levels))
            if known is None:
                values = values if sharp else _blurred(values, ndim)
                levels.append(values)
                continue
            soft, cover = _blurred(values, ndim), _blurred(known, ndim)
            # Lone unknown pixels are bridged. Otherwise each would take its neighbours with it in every warp.
            level = np.divide(soft, cover, out=np.full_like(soft, np.nan), where=cover > 0.55)
            levels.append(np.where(known == 1, values, level) if sharp else level)
            values, known = (values, known) if sharp else (soft, cover)
        return levels


def _first_within(grids: Sequence[Grid], pixels: int) -> int:
    return next((level for level, grid in enumerate(grids) if math.prod(grid.shape) <= pixels), len(grids) - 1)


def _halved(grid: Grid) -> Grid | None:
    """The next level, in which thick slices wait for the other axes. None if the frame is small enough."""
    shape = np.array(grid.shape)
    if shape.max() < _SHORTEST_HALVED_FRAME:
        return None
    long = shape >= _SHORTEST_HALVED_AXIS
    factors = 1 + (long & (grid.spacing < 1.5 * grid.spacing[long].min()))
    return Grid((shape // factors).tolist(), grid.spacing * factors, grid.origin + grid.spacing * (factors - 1) / 2)


def _standardised(values: Pixels) -> tuple[Pixels, Pixels | None]:
    """Each channel of each frame with a range of 1 about its mean, 0 where unknown; and what is known, if not all."""
    rows = values.reshape(*values.shape[:2], -1)
    low, high, known = rows.min(axis=2, keepdims=True), rows.max(axis=2, keepdims=True), None
    if not (np.isfinite(low).all() and np.isfinite(high).all()):
        known = np.isfinite(rows)
        rows[~known] = np.nan
        low, high = (np.nan_to_num(end.reduce(rows, axis=2, keepdims=True)) for end in (np.fmin, np.fmax))
        np.copyto(rows, low, where=~known)
    # A hot pixel must not outweigh the rest of its frame.
    few = np.sort(rows[..., :: max(1, rows.shape[2] // _RANGING_PIXELS) | 1], axis=2)
    dark, bright = few[..., 2:3], few[..., -3:-2]
    reach = np.where(bright > dark, _OUTLYING_RANGES * (bright - dark), np.inf)
    if (low < dark - reach).any() or (high > bright + reach).any():
        low, high = np.maximum(low, dark - reach), np.minimum(high, bright + reach)
        np.clip(rows, low, high, out=rows)
    rows -= low
    rows /= np.where(high > low, high - low, 1)
    rows = rows.astype(np.float32, copy=False)
    if known is None:
        rows -= rows.mean(axis=2, keepdims=True)
        return rows.reshape(values.shape), None
    rows -= rows.sum(axis=2, keepdims=True) / np.maximum(known.sum(axis=2, keepdims=True), 1)
    return (rows * known).reshape(values.shape), known.astype(np.float32).reshape(values.shape)


def _binned(values: Pixels, shape: tuple[int, ...]) -> Pixels:
    for axis, length in enumerate(shape, 2):
        if length < values.shape[axis]:
            before = (slice(None),) * axis
            values = values[*before, : 2 * length : 2] + values[*before, 1 : 2 * length : 2]
            values *= 0.5
    return values


def _blurred(values: Pixels, ndim: int) -> Pixels:
    """A 1-2-1 blur. The outermost pixels stay as they are, which keeps a slope from looking shifted there."""
    for axis in range(2, 2 + ndim):
        if values.shape[axis] >= SHORTEST_MOVING_AXIS:
            lines, values = values.swapaxes(0, axis), np.empty_like(values)
            out, pairs = values.swapaxes(0, axis), lines[1:] + lines[:-1]
            np.add(pairs[1:], pairs[:-1], out=out[1:-1])
            out[0], out[-1] = 4 * lines[0], 4 * lines[-1]
            values *= 0.25
    return values


def bordered(values: Pixels) -> Pixels:
    """(B, C, *shape) values with one NaN before and two after each spatial axis, as cubic sampling wants."""
    padded = np.full((*values.shape[:2], *np.add(values.shape[2:], 3)), np.nan, np.float32)
    within_border(padded)[...] = values
    return padded


def within_border(padded: Pixels) -> Pixels:
    return padded[:, :, *[slice(1, -2)] * (padded.ndim - 2)]
