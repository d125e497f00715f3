"""BigWarp: world positions, x first, the moving point first, and Infinity for an unplaced one."""

import csv
import json
from pathlib import Path
from typing import Any

import numpy as np

from napari_supple._compute.core.grid import Grid
from napari_supple.io.points.sets import Landmarks, from_xyz
from napari_supple.io.text import as_text


def parse_json(content: Any) -> Landmarks:
    """A project, or the landmarks alone. The images that a project names are not opened."""
    table = content.get("Transform", content)
    table = table.get("landmarks", table)
    if "movingPoints" not in table:
        raise ValueError("it holds neither Slicer markups nor BigWarp landmarks")
    sides = [from_xyz(table[key], table.get("names", ()), "world") for key in ("fixedPoints", "movingPoints")]
    active = [str(flag).lower() == "true" for flag in table.get("active", [True] * len(sides[0]))]
    return Landmarks(sides[0], sides[1], np.array(active))


def _table(pairs: Landmarks, grids: tuple[Grid | None, Grid | None]) -> dict[str, Any]:
    pairs = pairs.in_world(*grids)
    moving, fixed = (np.nan_to_num(side[:, ::-1], nan=np.inf).tolist() for side in (pairs.moving, pairs.reference))
    names = [name or f"Pt-{number}" for number, name in enumerate(pairs.names)]
    head = {"type": "BigWarpLandmarks", "numDimensions": pairs.reference.shape[1]}
    return head | {"movingPoints": moving, "fixedPoints": fixed, "active": pairs.active.tolist(), "names": names}


def write_csv(path: Path, pairs: Landmarks, grids: tuple[Grid | None, Grid | None]) -> None:
    table = _table(pairs, grids)
    rows = zip(table["names"], table["active"], table["movingPoints"], table["fixedPoints"], strict=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        # JSON spells true and Infinity as Java does.
        cells = ([as_text(name), *map(json.dumps, [active, *moving, *fixed])] for name, active, moving, fixed in rows)
        csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(cells)


def write_json(path: Path, pairs: Landmarks, grids: tuple[Grid | None, Grid | None]) -> None:
    project = {"Transform": {"type": "Thin Plate Spline", "landmarks": _table(pairs, grids)}}
    path.write_text(json.dumps(project, indent=2) + "\n", encoding="utf-8")
