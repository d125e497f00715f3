"""The workbench's pairs to and from other programs' landmark files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from napari_supple import io
from napari_supple._compute.core.wording import counted
from napari_supple._workflows.workbench.geometry import Geometry
from napari_supple._workflows.workbench.pair import SIDE_NAMES, SIDES, Pair


def import_pairs(paths: Sequence[Path], geometries: Sequence[Geometry], **answers: Any) -> tuple[list[Pair], list[str]]:
    """The pairs and what to say of them. Each geometry must be in its own image's unit, as the files are."""
    grids = [geometry.grid for geometry in geometries]
    found = io.read_landmarks(*paths, **answers).in_world(*grids)
    sides = found.reference_points, found.moving_points
    names = found.names if len(set(found.names) - {""}) == len(found.names) else map(str, range(len(found.names)))
    pairs = []
    for row, name in enumerate(names):
        reference, moving = (
            geometries[side].to_point(sides[side].coordinates[row]) if sides[side].placed[row] else None
            for side in SIDES
        )
        if reference or moving:
            pairs.append(
                Pair(row, name, (reference, moving), active=bool(found.active[row]) or not (reference and moving))
            )
    outside = (
        io.points_outside(
            sides[side], grids[side], other_grid=grids[1 - side], image_name=f"the {SIDE_NAMES[side]} image"
        )
        for side in SIDES
    )
    return pairs, [f"Imported {counted(len(pairs), 'pair')}.", *found.notes, *(o.message for o in outside if o)]


def export_pairs(path: Path, key: str | None, pairs: Sequence[Pair], geometries: Sequence[Geometry]) -> None:
    reference, moving = (
        geometry.to_world([pair.points[side] or (np.nan,) * len(geometry.shape) for pair in pairs])
        for side, geometry in enumerate(geometries)
    )
    io.write_landmarks(
        path,
        reference,
        moving,
        active=[pair.active for pair in pairs],
        names=[pair.name for pair in pairs],
        reference_grid=geometries[0].grid,
        moving_grid=geometries[1].grid,
        format=key,
    )
