"""The public readers and writers of points and of pairs."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from napari_supple._compute.core.checks import as_floats, check_choice
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.core.wording import numbered
from napari_supple.io.atomic import PathLike, replacing
from napari_supple.io.errors import AmbiguousFile, existing, local, naming_missing_library, reading
from napari_supple.io.formats import Kind, find_format
from napari_supple.io.points import bigwarp, elastix, mitk, slicer
from napari_supple.io.points.pairing import paired
from napari_supple.io.points.sets import SPACES, Answers, Landmarks, Points, Space
from napari_supple.io.points.table_reading import parse_table
from napari_supple.io.text import DECIMALS, read_text

_SIDES = ("reference", "moving")


def read_points(
    path: PathLike,
    *,
    space: Space | None = None,
    axis_order: str | None = None,
    decimal: str | None = None,
    side: str | None = None,
    reference: str | None = None,
) -> Points:
    """Read one set of points. The content says what the format is.

    The options answer what a file leaves open. Where one is needed, `AmbiguousFile` names it and its values.

    Parameters
    ----------
    space : {"pixel", "world"}, optional
        What the numbers are, where the file does not say. `Points.in_world` needs it for a calibrated image.
    axis_order : str, optional
        The columns of a table without headings, such as "xy" or "zyx".
    decimal : {"point", "comma"}, optional
        The decimal mark, where 1.234 could be either.
    side : {"reference", "moving"}, optional
        Which points to take from a file of pairs.
    reference : str, optional
        Which of a table's two sets of columns lies in the reference image, where their headings do not say.
    """
    found = _read(path, space, Answers(axis_order, decimal, reference))
    if isinstance(found, Points):
        return found
    if side not in _SIDES:
        raise AmbiguousFile(f"{Path(path).name} holds pairs of points. Which side is meant?", "side", _SIDES)
    return found.reference_points if side == "reference" else found.moving_points


def read_landmarks(
    path: PathLike,
    second_path: PathLike | None = None,
    *,
    space: Space | None = None,
    axis_order: str | None = None,
    decimal: str | None = None,
    reference: str | None = None,
    pair_by: str | None = None,
) -> Landmarks:
    """Read pairs from one file, or reference points from `path` and moving points from `second_path`.

    Two files are paired by name where both have names, and else by row. Unequal counts raise `AmbiguousFile`;
    with `pair_by="row"` the spare points stay, in pairs that are not active. Other options are as in `read_points`.
    """
    if pair_by is not None:
        check_choice("pair_by", pair_by, ("name", "row"))
    paths = [path] if second_path is None else [path, second_path]
    found = [_read(file, space, Answers(axis_order, decimal, reference)) for file in paths]
    files = [Path(file).name for file in paths]
    match found:
        case [Landmarks() as pairs]:
            lone = np.flatnonzero(pairs.reference_points.placed != pairs.moving_points.placed)
            listed = numbered("pair", [pairs.names[row] or row for row in lone]) if lone.size else ""
            return replace(pairs, notes=pairs.notes + (f"Only one point is placed in {listed}.",) * bool(listed))
        case [Points() as first, Points() as second]:
            labels = files if files[0] != files[1] else list(map(str, paths))
            return paired(first, second, (labels[0], labels[1]), pair_by)
        case [Points()]:
            raise InputError(f"{files[0]} holds one set of points. Give the moving image's points as a second file.")
    raise InputError(f"{files[isinstance(found[0], Points)]} already holds pairs, so give it alone.")


def _read(path: PathLike, space: Space | None, answers: Answers) -> Points | Landmarks:
    for name, value, choices in (("space", space, SPACES), ("decimal", answers.decimal, DECIMALS)):
        if value is not None:
            check_choice(name, value, choices)
    path = existing(path)
    try:
        with reading(path, "points"):
            found = _parse(path, answers)
    except AmbiguousFile as error:
        raise AmbiguousFile(f"{path.name}: {error.question}", error.option, error.values) from None
    if isinstance(found, Points):
        return replace(found, space=found.space or space)
    sides = [replace(side, space=side.space or space) for side in (found.reference_points, found.moving_points)]
    return replace(found, reference_points=sides[0], moving_points=sides[1])


def _parse(path: Path, answers: Answers) -> Points | Landmarks:
    if path.suffix.lower() in (".roi", ".zip"):
        from napari_supple.io.points import imagej_roi

        return imagej_roi.read(path)
    text = read_text(path)
    if path.suffix.lower() == ".json" or text.lstrip().startswith("{"):
        if not isinstance(content := json.loads(text), dict):
            raise ValueError("it holds neither Slicer markups nor BigWarp landmarks")
        return slicer.parse_json(content) if "markups" in content else bigwarp.parse_json(content)
    if path.suffix.lower() == ".mps" or text.lstrip().startswith(("<?xml", "<point_set")):
        return mitk.parse(text)
    if path.suffix.lower() == ".fcsv" or slicer.is_fcsv(text):
        return slicer.parse_fcsv(text, answers)
    return elastix.parse(text, answers) if elastix.is_elastix(text) else parse_table(text, answers)


def write_points(
    path: PathLike,
    points: Points | ArrayLike,
    *,
    names: Sequence[str] | None = None,
    grid: Grid | None = None,
    format: str | None = None,
) -> None:
    """Save one set of points, in the format that the suffix or `format` names.

    An array holds world positions in array order. `grid` is their image's: it gives their unit, and turns them into
    pixels for the formats that hold pixels. Without it they are taken to be pixels already.
    """
    _write("points", path, format, _as_points("points", points, names, grid), grid)


def write_landmarks(
    path: PathLike,
    reference: Landmarks | Points | ArrayLike,
    moving: Points | ArrayLike | None = None,
    *,
    active: ArrayLike | None = None,
    names: Sequence[str] | None = None,
    reference_grid: Grid | None = None,
    moving_grid: Grid | None = None,
    format: str | None = None,
) -> None:
    """Save `Landmarks`, or reference and moving points as in `write_points`. A .csv is BigWarp's."""
    if isinstance(reference, Landmarks):
        active, moving = reference.active if active is None else active, reference.moving_points
        reference = reference.reference_points
    if moving is None:
        raise InputError("Give Landmarks, or both the reference and the moving points.")
    sides = _as_points("reference", reference, names, reference_grid), _as_points("moving", moving, names, moving_grid)
    pairs = Landmarks(*sides, np.ones(len(sides[0]), bool) if active is None else np.asarray(active, bool))
    _write("landmarks", path, format, pairs, (reference_grid, moving_grid))


def _as_points(name: str, points: Points | ArrayLike, names: Sequence[str] | None, grid: Grid | None) -> Points:
    if not isinstance(points, Points):
        points = Points(as_floats(name, points), space="world", unit=grid.unit if grid else None)
    if not len(points):
        raise InputError(f"{name} is empty, so there is nothing to save.")
    return points if names is None else replace(points, names=tuple(names))


def _write(kind: Kind, path: PathLike, key: str | None, *content: object) -> None:
    entry = find_format(kind, local(path), key, writing=True)
    with naming_missing_library(f"Writing {entry.name}"), replacing(local(path)) as draft:
        entry.function("write")(draft, *content)
