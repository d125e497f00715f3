"""`supple apply` for points, which go the same way as their image: from moving to reference."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_supple import io
from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.core.wording import counted, numbered
from napari_supple._compute.transforms.transform import Transform
from napari_supple._workflows.jobs.outcome import Outcome
from napari_supple._workflows.jobs.points import note_outside, open_points, save_points
from napari_supple._workflows.jobs.settings import Apply


def apply_to_points(job: Apply, transforms: Sequence[Transform], outcome: Outcome) -> None:
    first, points = transforms[0], open_points(job.inputs[1], job)
    sides = [("moving", first.moving_grid), ("reference", first.reference_grid)]
    (start, source), (end, target) = reversed(sides) if job.inverse else sides
    outcome.note(points.notes)
    if points.space == "pixel" and source is None and job.inputs[0].suffix.lower() != ".json":
        outcome.note([f"The points are pixels, which are taken as the transform's unit. Otherwise add --{start}-grid."])
    # One more coordinate than the transform has numbers the frames or slices.
    if len(transforms) > 1 or ((points.coordinates.shape[1], first.ndim) == (3, 2) and _spread_in_z(points)):
        if points.coordinates.shape[1] != first.ndim + 1:
            raise InputError(
                f"{job.inputs[0].name} has a transform for each frame, and the points name no frame. "
                "Add --frame NUMBER, or for 2D frames give the frame as z or as ImageJ's Slice."
            )
        source, target = (_with_frames(grid, len(transforms)) for grid in (source, target))
    world = points.in_world(source)
    if len(transforms) > 1 or world.coordinates.shape[1] == first.ndim:
        note_outside(outcome, world, source, target, f"the {start} image")
    moved = _moved(world, transforms, job.inverse)
    if (lost := np.flatnonzero(world.placed & np.isnan(moved).any(axis=1))).size:
        listed = numbered("point", [points.names[row] or row for row in lost])
        outcome.note([f"The warp folds at {listed}, for which there is no answer."])
    space = "world" if target else world.space
    result = replace(world, coordinates=moved, space=space, z_is_slice=False)
    save_points(job.output[0], result, target, job, as_pixels=points.space == "pixel")
    outcome.summary.append(f"Carried {counted(len(points), 'point')} from the {start} to the {end} image.")
    outcome.facts["count"] = len(points)


def _spread_in_z(points: io.Points) -> bool:
    return len(np.unique(points.coordinates[points.placed, 0].round(6))) > 1


def _with_frames(grid: Grid | None, count: int) -> Grid | None:
    if grid is None:
        return None
    affine = np.eye(4)
    affine[1:, 1:] = grid.affine
    return Grid((count, *grid.shape), affine=affine, unit=grid.unit)


def _moved(points: io.Points, transforms: Sequence[Transform], inverse: bool) -> Floats:
    moved, rows = points.coordinates.copy(), points.placed
    if len(transforms) > 1:
        from napari_supple._compute.alignment.apply import warp_stack_points

        moved[rows] = warp_stack_points(moved[rows], transforms, to="original" if inverse else "aligned")
        return moved
    (transform,) = transforms
    if moved.shape[1] < transform.ndim:
        raise InputError(f"The points are {moved.shape[1]}D, but the transform is {transform.ndim}D.")
    spatial = moved[rows, -transform.ndim :]
    moved[rows, -transform.ndim :] = transform(spatial) if inverse else transform.inverse(spatial, strict=False)
    return moved
