"""`supple info`."""

from pathlib import Path
from typing import Any

import numpy as np

from napari_supple import io
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.core.wording import counted
from napari_supple._workflows.jobs.images import note_image, open_image
from napari_supple._workflows.jobs.kinds import kind_or_field
from napari_supple._workflows.jobs.outcome import Outcome
from napari_supple._workflows.jobs.placement import grid_for
from napari_supple._workflows.jobs.points import note_outside, open_points_or_pairs
from napari_supple._workflows.jobs.settings import Info
from napari_supple.io.embedding_file import read_embedding
from napari_supple.io.session_file import Session

Facts = dict[str, Any]


def run(job: Info, outcome: Outcome, progress: Progress) -> None:
    (path,) = job.inputs
    kind = kind_or_field(path)
    outcome.facts = {"kind": kind} | _DESCRIBERS[kind](path, job, outcome)
    shown = {name: value for name, value in outcome.facts.items() if name not in ("affine", "coordinates")}
    outcome.summary = [f"{name.replace('_', ' ')}: {_spelled(value)}" for name, value in shown.items()]


def _spelled(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {_spelled(part)}" for name, part in value.items() if name != "affine")
    if isinstance(value, np.ndarray | list | tuple):
        return f"({', '.join(map(_spelled, value))})"
    return "not stated" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


def _grid(grid: Grid) -> Facts:
    facts = {"shape": grid.shape, "spacing": grid.spacing, "origin": grid.origin, "unit": grid.unit}
    turned = not np.allclose(grid.direction, np.eye(grid.ndim))
    return facts | ({"direction": grid.direction} if turned else {}) | {"affine": grid.affine}


def _image(path: Path, job: Info, outcome: Outcome) -> Facts:
    image = open_image(path, job)
    note_image(outcome, path, image)
    facts = {"shape": image.data.shape, "axes": image.axes, "dtype": image.data.dtype.name, "rgb": image.rgb}
    extra = {"time_step": image.time_step} if "t" in image.axes else {}
    return facts | _grid(image.grid) | facts | extra | {"levels": len(image.levels), "bytes": int(image.data.nbytes)}


def _side(points: io.Points) -> Facts:
    placed = points.coordinates[points.placed]
    ends = {"lowest": placed.min(axis=0), "highest": placed.max(axis=0)} if len(placed) else {}
    return {"placed": len(placed), "space": points.space, "unit": points.unit} | ends


def _points(path: Path, job: Info, outcome: Outcome) -> Facts:
    found = open_points_or_pairs(path, job)
    outcome.note(found.notes)
    if isinstance(found, io.Landmarks):
        sides = {"reference": _side(found.reference_points), "moving": _side(found.moving_points)}
        counts = {"count": len(found.active), "active": int(found.active.sum())}
        return {"kind": "landmarks", "ndim": found.reference.shape[1]} | counts | sides
    note_outside(outcome, found, grid_for(job.grid, found), None, "their image")
    facts = {"ndim": found.coordinates.shape[1], "count": len(found), "named": any(found.names)}
    return facts | _side(found) | {"coordinates": found.coordinates}


def _transform(path: Path, job: Info, outcome: Outcome) -> Facts:
    transforms = io.read_transforms(path)
    first = transforms[0]
    grids = {"reference_grid": first.reference_grid, "moving_grid": first.moving_grid}
    return {
        "ndim": first.ndim,
        "count": len(transforms),
        "model": "ffd" if any(transform.spline for transform in transforms) else "affine",
        **({"matrix": first.matrix} if len(transforms) == 1 else {}),
        "mirrors": first.mirrors,
        **{name: grid and _grid(grid) for name, grid in grids.items()},
    }


def _session(path: Path, job: Info, outcome: Outcome) -> Facts:
    session = Session.read(path)
    images = {
        side: {"name": image.name, "shape": image.shape, "file": image.find(path.parent)}
        for side, image in zip(("reference", "moving"), session.images, strict=True)
    }
    active = sum(pair.active and None not in (pair.reference, pair.moving) for pair in session.pairs)
    if lone := sum(None in (pair.reference, pair.moving) for pair in session.pairs):
        outcome.note([f"Only one point is placed in {counted(lone, 'pair')}."])
    return {
        "count": len(session.pairs),
        "active": active,
        **images,
        "options": session.options.model_dump(exclude_none=True),
    }


def _embedding(path: Path, job: Info, outcome: Outcome) -> Facts:
    from napari_supple._workflows.jobs.embed import facts_of

    embedding = read_embedding(path)
    outcome.note(embedding.notes)
    settings = {"metric": embedding.settings.metric, "method": embedding.settings.method}
    return {"shape": embedding.coordinates.shape, **settings, **facts_of(embedding)}


_DESCRIBERS = {
    "image": _image,
    "points": _points,
    "transform": _transform,
    "session": _session,
    "embedding": _embedding,
}
