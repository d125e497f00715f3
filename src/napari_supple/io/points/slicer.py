"""3D Slicer's markups: millimetres, x first, in RAS or LPS."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_supple._compute.core.grid import Grid
from napari_supple.io.points.sets import Answers, Points, from_xyz, to_xyz
from napari_supple.io.text import as_text, is_number, name_in, numbers, split_rows, write_rows
from napari_supple.io.units import length_unit

_SIGNS = {"RAS": (-1, -1, 1), "0": (-1, -1, 1), "LPS": (1, 1, 1), "1": (1, 1, 1)}
_COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
_LEGACY_COLUMNS = "label,x,y,z,sel,vis"
_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/Schema/"
    "markups-schema-v1.0.3.json#"
)


def _signs(system: object) -> tuple[int, ...]:
    if (name := str(system).upper()) not in _SIGNS:
        raise ValueError(f"its coordinate system is {system!r}, and Supple reads RAS and LPS")
    return _SIGNS[name]


def is_fcsv(text: str) -> bool:
    return bool(re.search(r'^"?# *(Markups fiducial file|Fiducial List file|CoordinateSystem *=)', text, re.I | re.M))


def parse_fcsv(text: str, answers: Answers) -> Points:
    fields = {key.lower(): value for key, value in re.findall(r'^"?# *(\w+) *= *([^\r\n]*)', text, re.MULTILINE)}
    rows, delimiter = split_rows(text)
    rows = [row for row in rows if not row[0].startswith("#")]
    rows = rows[next((number for number, row in enumerate(rows) if is_number(row[1])), 0) :]
    layout = fields.get("columns", _LEGACY_COLUMNS if rows and len(rows[0].cells) <= 6 else _COLUMNS)
    columns = re.findall(r"\w+", layout.lower())
    if not {"x", "y", "z", "label"} <= set(columns):
        raise ValueError(f"its columns are {layout!r}, without x, y, z and label")
    xyz, label = [columns.index(axis) for axis in "xyz"], columns.index("label")
    for row in rows:
        if len(row.cells) <= max(*xyz, label):
            raise ValueError(f"line {row.line} is cut short")
    if (stated := re.match(r"\d+", fields.get("numpoints", ""))) and int(stated[0]) > len(rows):
        raise ValueError(f"it announces {stated[0]} points and holds {len(rows)}")
    values = np.reshape(numbers(rows, xyz, delimiter, answers.decimal), (-1, 3))
    # Slicer 5 adds two columns that it does not list. The first is 0 for an unplaced point.
    values[[len(row.cells) == 16 and row[14] in ("0", "3") for row in rows]] = np.nan
    system = re.match(r"\w*", fields.get("coordinatesystem", "RAS"))
    return from_xyz(values * _signs(system and system[0]), [name_in(row[label]) for row in rows], "world", "mm")


def _is_defined(point: Any) -> bool:
    if (status := point.get("positionStatus", "defined")) not in ("defined", "undefined", "preview", "missing"):
        raise ValueError(f"a point's positionStatus is {status!r}, which Slicer does not write")
    return bool(status == "defined")


def parse_json(content: Any) -> Points:
    sets, names = [], []
    for markup in content["markups"]:
        points, unit = markup.get("controlPoints", []), markup.get("coordinateUnits", "mm")
        placed = [_is_defined(point) and point.get("position") for point in points]
        values = np.array([position or [np.nan] * 3 for position in placed], float).reshape(len(points), 3)
        unit = length_unit(unit[0] if isinstance(unit, list) else unit)
        names += [point.get("label", "") for point in points]
        sets.append((values * _signs(markup.get("coordinateSystem", "LPS")), unit))
    if len({unit for _, unit in sets}) != 1:
        raise ValueError("it holds no markups, or markups in different units")
    joined = from_xyz(np.vstack([values for values, _ in sets]), names, "world", sets[0][1])
    return replace(joined, notes=(f"The file's {len(sets)} markups are read as one list.",) * (len(sets) > 1))


def write_fcsv(path: Path, points: Points, grid: Grid | None) -> None:
    above = f"# Markups fiducial file version = 5.0\n# CoordinateSystem = LPS\n# columns = {_COLUMNS}\n"
    rows = zip(np.nan_to_num(to_xyz(points, grid, medical=True)).tolist(), points.names, points.placed, strict=True)
    cells = (
        [number, *xyz, 0, 0, 0, 1, 1, 1, 0, as_text(" ".join(name.splitlines())), "", "", 2 * placed, 0]
        for number, (xyz, name, placed) in enumerate(rows, 1)
    )
    write_rows(path, cells, above=above, delimiter=",")


def write_json(path: Path, points: Points, grid: Grid | None) -> None:
    rows = zip(np.nan_to_num(to_xyz(points, grid, medical=True)).tolist(), points.names, points.placed, strict=True)
    listed = [
        {"id": str(number), "label": name, "position": xyz, "positionStatus": "defined" if placed else "undefined"}
        for number, (xyz, name, placed) in enumerate(rows, 1)
    ]
    markup = {"type": "Fiducial", "coordinateSystem": "LPS", "coordinateUnits": "mm", "controlPoints": listed}
    path.write_text(json.dumps({"@schema": _SCHEMA, "markups": [markup]}, indent=2) + "\n", encoding="utf-8")
