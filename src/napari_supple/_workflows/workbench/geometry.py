"""What the workbench knows of an image when its pixels are not at hand."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.grid import Grid, affine_from
from napari_supple._workflows.workbench.pair import Point

ROLES = "space", "time", "channel"


def space_axes(roles: Sequence[str]) -> tuple[int, ...]:
    return tuple(axis for axis, role in enumerate(roles) if role == "space")


@dataclass(frozen=True)
class Geometry:
    """`shape` and `roles` cover every axis but colour; `grid` covers those that are space."""

    shape: tuple[int, ...]
    roles: tuple[str, ...]
    grid: Grid

    @property
    def axes(self) -> list[int]:
        return list(space_axes(self.roles))

    def to_world(self, points: Sequence[Point | None]) -> Floats:
        return self.grid.to_world(np.reshape(np.array(points, float), (-1, len(self.shape)))[:, self.axes])

    def to_point(self, world: Floats, like: Point | None = None) -> Point:
        """Time and channel are those of `like`."""
        point = np.array(like or (0,) * len(self.shape), float)
        point[self.axes] = self.grid.to_index(world)
        return tuple(point.tolist())

    def holds(self, point: Point) -> bool:
        return bool(self.grid.contains(self.to_world([point]))[0])

    def spread(self, grid: Grid, thin: Sequence[int] = ()) -> Floats:
        """From a layer on `grid` to this image's indices. Time, channels and `thin` axes are one pixel for all."""
        matrix = affine_from(np.diag(self.shape), (np.array(self.shape) - 1) / 2)
        kept = [k for k, axis in enumerate(self.axes) if axis not in thin]
        rows = [self.axes[k] for k in kept]
        on_image = np.linalg.solve(self.grid.affine, grid.affine)
        matrix[rows, rows], matrix[rows, -1] = on_image[kept, kept], on_image[kept, -1]
        return matrix

    def with_all_axes(self, pixels: Floats) -> Floats:
        return np.expand_dims(pixels, [axis for axis, role in enumerate(self.roles) if role != "space"])
