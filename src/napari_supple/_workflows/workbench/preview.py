"""The warp on the part of the reference that a canvas shows, at the detail that it shows."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_supple._compute.core.arrays import Pixels
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.resampling.pixel_map import PixelMap
from napari_supple._compute.resampling.warp import warp
from napari_supple._compute.transforms.transform import Transform
from napari_supple._workflows.placed_image import PlacedImage
from napari_supple._workflows.warp_images import source_level
from napari_supple._workflows.workbench.pair import Point

_MOST_PIXELS = 1.1 * 2**20
_SPARE = 0.1
"""So much more of the moving image is read than a preview needs, so that a drag seldom reads again."""


@dataclass(frozen=True)
class Viewport:
    """A box of reference indices, flat along all but the two axes `shown`, and the screen pixels that it covers."""

    low: Point
    high: Point
    shown: tuple[int, ...]
    screen_pixels: float
    moving_position: Point


@dataclass(frozen=True, eq=False)
class Preview:
    """`warped` is `window` of `level` of what Apply gives."""

    level: int
    window: tuple[slice, ...]
    grid: Grid
    reference: Pixels
    warped: Pixels


class Previewer:
    """Remembers the pixels that it last read, since a drag asks for nearly the same ones again."""

    def __init__(self, reference: PlacedImage, moving: PlacedImage) -> None:
        self.images = reference, moving
        self._reference: tuple[Viewport, Pixels] | None = None
        self._crop: tuple[object, list[slice], Pixels] | None = None

    def __call__(self, transform: Transform, viewport: Viewport, order: int) -> Preview | None:
        """None if the reference is out of sight."""
        reference, moving = self.images
        if (chosen := self._window(viewport)) is None:
            return None
        level, window = chosen
        if self._reference is None or self._reference[0] != viewport:
            self._reference = viewport, np.asarray(reference.read(level, window, viewport.low))
        grid = reference.level_grid(level).region(window)
        source = source_level(moving, transform, reference.level_grid(level))
        needed = PixelMap.of(transform, grid, moving.level_grid(source)).source_window(
            moving.level_grid(source).shape, order
        )
        crop, pixels = self._read_moving(source, needed, viewport.moving_position)
        warped = warp(
            pixels,
            transform,
            reference_grid=grid,
            moving_grid=moving.level_grid(source).region(crop),
            order=order,
            cval=self._fill,
            channel_axis=-1 if moving.rgb else (),
        )
        return Preview(level, window, grid, self._reference[1], warped)

    @cached_property
    def _fill(self) -> float:
        return self.images[1].background()

    def _window(self, viewport: Viewport) -> tuple[int, tuple[slice, ...]] | None:
        """The coarsest level, and the widest stride in it, that still give the screen about a pixel each."""
        reference = self.images[0]
        axes, finest = list(reference.axes), np.array(reference.grid.shape)
        shown = np.isin(axes, viewport.shown)
        low, high = (np.array(corner)[axes] + 0.5 for corner in (viewport.low, viewport.high))
        in_view = np.prod((high - low)[shown])
        if shown.sum() < 2 or (high <= 0).any() or (low >= finest).any():
            return None
        on_image = np.prod((np.minimum(high, finest) - np.maximum(low, 0))[shown])
        coarseness = math.sqrt(max(in_view / viewport.screen_pixels / 2, on_image / _MOST_PIXELS))
        shrinks = [finest / reference.level_grid(level).shape for level in range(len(reference.levels))]
        sizes = [math.sqrt(np.prod(shrink[shown])) for shrink in shrinks]
        level = next((level for level, size in enumerate(sizes) if size >= coarseness), len(sizes) - 1)
        stride, shape = math.ceil(coarseness / sizes[level]), reference.level_grid(level).shape
        starts = np.maximum(low // shrinks[level], 0).astype(int).tolist()
        stops = np.minimum(high // shrinks[level] + 1, shape).astype(int).tolist()
        return level, tuple(
            slice(start - start % stride, stop, stride) if wide else slice(start, start + 1, 1)
            for start, stop, wide in zip(starts, stops, shown, strict=True)
        )

    def _read_moving(self, level: int, needed: list[slice], position: Point) -> tuple[list[slice], Pixels]:
        moving = self.images[1]
        key = level, [round(at) for axis, at in enumerate(position) if axis not in moving.axes]
        if self._crop is not None and self._crop[0] == key:
            _, held, pixels = self._crop
            if all(old.start <= new.start and new.stop <= old.stop for old, new in zip(held, needed, strict=True)):
                return held, pixels
        spares = [math.ceil(_SPARE * (part.stop - part.start)) for part in needed]
        crop = [
            slice(max(part.start - spare, 0), part.stop + spare) for part, spare in zip(needed, spares, strict=True)
        ]
        self._crop = key, crop, np.ascontiguousarray(moving.read(level, crop, position))
        return self._crop[1:]
