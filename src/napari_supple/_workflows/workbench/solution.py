"""A fit to the workbench's pairs."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.registration.register import register_landmarks
from napari_supple._compute.registration.result import Registration
from napari_supple._compute.registration.settings import PHOTOMETRIC_CRITERIA
from napari_supple._workflows.placed_image import PlacedImage
from napari_supple._workflows.register_images import Region, register_images
from napari_supple._workflows.workbench.geometry import Geometry
from napari_supple._workflows.workbench.pair import MOVING, REFERENCE, Pair, Point
from napari_supple.io.session_file import FitOptions

_DRAFT_STEPS_ACROSS = 300


@dataclass(frozen=True)
class Problem:
    """All that a fit depends on. `pairs` are complete and switched on."""

    pairs: tuple[Pair, ...]
    geometries: tuple[Geometry, Geometry]
    options: FitOptions
    images: tuple[PlacedImage | None, PlacedImage | None] = (None, None)
    region: Region | None = None
    weights: tuple[float, ...] | None = None

    def drafted(self, last: "Solution | None") -> "Problem":
        """A quicker problem with nearly the same answer, for following a drag.

        The pairs keep their weights, and the dragged ones count fully, so that the warp follows them however far.
        """
        grid = self.geometries[MOVING].grid
        changes: dict[str, Any] = {"flow_step": float(np.max(grid.spacing * grid.shape)) / _DRAFT_STEPS_ACROSS}
        if self.options.criterion in PHOTOMETRIC_CRITERIA and last is not None:
            changes |= {"criterion": "leave-one-out", "regularization": last.registration.regularization}
        weights = None
        if last is not None and not any(pair.automatic for pair in self.pairs):
            kept = dict(zip(last.problem.pairs, last.registration.weights.tolist(), strict=True))
            weights = tuple(kept.get(pair, 1.0) for pair in self.pairs)
        return replace(self, options=self.options.model_copy(update=changes), weights=weights)

    def solve(self, progress: Progress) -> "Solution":
        options: dict[str, Any] = self.options.model_dump(exclude={"regularization"}) | {
            "weights": self.weights,
            "pinned": [pair.pinned for pair in self.pairs],
            "automatic": [pair.automatic for pair in self.pairs],
        }
        reference, moving = (
            geometry.to_world([pair.points[side] for pair in self.pairs])
            for side, geometry in enumerate(self.geometries)
        )
        grids: dict[str, Any] = {
            "reference_grid": self.geometries[REFERENCE].grid,
            "moving_grid": self.geometries[MOVING].grid,
        }
        if self.options.criterion not in PHOTOMETRIC_CRITERIA:
            searched = register_landmarks(reference, moving, progress=progress, **options | grids)
        elif (fixed := self.images[REFERENCE]) and (moved := self.images[MOVING]):
            searched = register_images(fixed, moved, (reference, moving), progress, region=self.region, **options)
        else:
            raise InputError(f"The {self.options.criterion} criterion compares the images, so both must be open.")
        if self.options.regularization is None:
            return Solution(self, searched, searched)
        options |= {"criterion": "leave-one-out", "regularization": self.options.regularization}
        return Solution(self, register_landmarks(reference, moving, progress=progress, **options | grids), searched)


@dataclass(frozen=True, eq=False)
class Solution:
    """`searched` is the automatic fit, which is `registration` unless the user has set the smoothness."""

    problem: Problem
    registration: Registration
    searched: Registration

    @cached_property
    def _rows(self) -> dict[int, int]:
        return {pair.id: row for row, pair in enumerate(self.problem.pairs)}

    @property
    def names(self) -> list[str]:
        return [pair.name for pair in self.problem.pairs]

    @property
    def scale(self) -> float:
        """Moving length per reference length."""
        matrix = self.registration.transform.matrix
        return float(abs(np.linalg.det(matrix)) ** (1 / (len(matrix) - 1)))

    def error(self, pair: Pair) -> float:
        row = self._rows.get(pair.id)
        return math.nan if row is None else float(self.registration.held_out_errors[row])

    def suspects(self, pair: Pair) -> bool:
        return pair.id in self._rows and bool(self.registration.suspects[self._rows[pair.id]])

    def partner(self, side: int, point: Point, like: Point | None = None) -> Point | None:
        """Where `point` of `side` lies in the other image, at the time and channel of `like`."""
        transform, world = self.registration.transform, self.problem.geometries[side].to_world([point])
        found: Floats = (transform(world) if side == REFERENCE else transform.inverse(world, strict=False))[0]
        return self.problem.geometries[1 - side].to_point(found, like) if np.isfinite(found).all() else None
