"""Letting the images place landmarks for the workbench."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from napari_supple._compute.core.grid import affine_from
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.registration.result import Registration
from napari_supple._compute.transforms.transform import Transform
from napari_supple._workflows.placed_image import PlacedImage
from napari_supple._workflows.workbench.bench import Workbench
from napari_supple._workflows.workbench.geometry import Geometry
from napari_supple._workflows.workbench.pair import MOVING, SIDES, Pair, Point
from napari_supple._workflows.workbench.solution import Problem, Solution


@dataclass(frozen=True, eq=False)
class Assistant:
    """Compares the two images at the time and channel of `positions`."""

    images: Sequence[PlacedImage]
    geometries: Sequence[Geometry]
    positions: Sequence[Point]

    def refine(self, problem: Problem, progress: Progress) -> Registration | str:
        """The reason, if the warp is best left as it is."""
        from napari_supple._compute.matching.refine import refine_registration

        rough = problem.solve(progress).registration
        refined = refine_registration(rough, progress=progress, **self._arguments())
        return refined.notes[0] if refined.transform is rough.transform else refined

    def find(self, progress: Progress) -> Registration:
        from napari_supple._compute.matching.find import find_landmarks

        return find_landmarks(progress=progress, **self._arguments())

    def snap(self, pair: Pair, solution: Solution | None) -> Point | None:
        """A better place for the pair's moving point."""
        from napari_supple._compute.matching.snap import snap_point

        reference, moving = (self.geometries[side].to_world([pair.points[side]])[0] for side in SIDES)
        shift = Transform(affine_from(np.eye(len(moving)), moving - reference))
        found = snap_point(
            solution.registration.transform if solution else shift, reference, moving, **self._arguments()
        )
        return None if found is None else self.geometries[MOVING].to_point(found, pair.points[MOVING])

    def add_matches(self, bench: Workbench, found: Registration) -> int:
        """In place of earlier ones, as one undo step. Returns how many there are."""
        kept = [pair for pair in bench.pairs if not pair.automatic]
        taken = {pair.name for pair in kept}
        names = (name for number in count() if (name := f"m{number}") not in taken)
        worlds = zip(found.reference_points[found.automatic], found.moving_points[found.automatic], strict=True)
        matches = [
            Pair(bench.take_id(), name, (self._point(0, reference), self._point(1, moving)), automatic=True)
            for name, (reference, moving) in zip(names, worlds, strict=False)
        ]
        bench.replace_pairs([*kept, *matches])
        bench.set_options(regularization=None, criterion="leave-one-out")  # They were chosen for the clicks alone.
        return len(matches)

    def _point(self, side: int, world: Any) -> Point:
        return self.geometries[side].to_point(world, self.positions[side])

    def _arguments(self) -> dict[str, Any]:
        reference, moving = (self.images[side].channels_first(self.positions[side]) for side in SIDES)
        grids = {"reference_grid": self.geometries[0].grid, "moving_grid": self.geometries[1].grid}
        return {"reference_image": reference, "moving_image": moving, "channel_axis": 0, **grids}
