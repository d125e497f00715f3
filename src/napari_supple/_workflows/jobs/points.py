"""Reading and writing points for a job, and pointing out those that miss their image."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from napari_supple import io
from napari_supple._compute.core.grid import Grid
from napari_supple._workflows.jobs.outcome import Outcome
from napari_supple._workflows.jobs.settings import Job
from napari_supple.io.formats import find_format


def answers(job: Job) -> dict[str, Any]:
    """The options of `io.read_landmarks`."""
    return job.picked("space", "axis_order", "decimal", "pair_by") | (
        {"reference": job.reference_columns} if job.reference_columns else {}
    )


def open_pairs(paths: Sequence[Path], job: Job) -> io.Landmarks:
    return io.read_landmarks(*paths, **answers(job))


def open_points(path: Path, job: Job) -> io.Points:
    return io.read_points(path, reference=job.reference_columns, **job.picked("space", "axis_order", "decimal", "side"))


def open_points_or_pairs(path: Path, job: Job) -> io.Points | io.Landmarks:
    try:
        return open_points(path, job)
    except io.AmbiguousFile as error:
        if error.option != "side":
            raise
    return open_pairs([path], job)


def save_points(path: Path, points: io.Points, grid: Grid | None, job: Job, *, as_pixels: bool) -> None:
    """A plain table can hold pixels or world positions, so it holds what came in."""
    if as_pixels and find_format("points", path, job.format, writing=True).key == "table":
        points, grid = points.in_pixels(grid), None
    io.write_points(path, points, grid=grid, format=job.format)


def note_outside(outcome: Outcome, points: io.Points, grid: Grid | None, other: Grid | None, name: str) -> None:
    if outside := grid and io.points_outside(points, grid, other_grid=other, image_name=name):
        outcome.note([outside.message])
