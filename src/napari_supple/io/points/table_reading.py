"""Reading any table of points or pairs: plain, ImageJ, napari, ANTs, bUnwarpJ and BigWarp."""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np

from napari_supple._compute.core.arrays import Flags
from napari_supple.io.errors import AmbiguousFile
from napari_supple.io.points.columns import (
    Group,
    column_named,
    coordinate_groups,
    name_column,
    role_of,
    with_units,
    words_of,
)
from napari_supple.io.points.sets import Answers, Landmarks, Points
from napari_supple.io.text import Row, is_number, is_unplaced, name_in, numbers, split_rows
from napari_supple.io.units import length_factor

_FLAGS = {
    **dict.fromkeys(("true", "wahr", "vrai", "verdadero", "yes", "y"), True),
    **dict.fromkeys(("false", "falsch", "faux", "falso", "no", "n"), False),
}
_MOST_ROWS_ABOVE = 200
_SUMMARY = re.compile(r"(grand )?(total|sum|mean|average):?", re.IGNORECASE)


def parse_table(text: str, answers: Answers) -> Points | Landmarks:
    rows, delimiter = split_rows(text)
    # Spreadsheets, and ImageJ's Summarize, put statistics below the points.
    last = range(max(len(rows) - 5, 2), len(rows))
    end = next((n for n in last if _SUMMARY.fullmatch(rows[n][0]) or _SUMMARY.fullmatch(rows[n][1])), len(rows))
    found = _parse_rows(rows[:end], delimiter, answers)
    notes = tuple(f"From line {row.line} on, the table is taken as a summary and left out." for row in rows[end:][:1])
    return replace(found, notes=notes)


def _parse_rows(rows: list[Row], delimiter: str, answers: Answers) -> Points | Landmarks:
    for number, row in enumerate(rows[:_MOST_ROWS_ABOVE]):
        if sum(map(is_number, row.cells)) < 2 and coordinate_groups(row.cells):
            headings, body = row.cells, [other for other in rows[number + 1 :] if other.cells != row.cells]
            if body and _holds_units(body[0], headings):
                headings, body = with_units(headings, body[0].cells), body[1:]
            return _with_headings(headings, coordinate_groups(headings), body, delimiter, answers)
    rows = _body(rows, None)
    if len(rows[0].cells) > 5 and rows[0][1].casefold() in _FLAGS:
        return _bigwarp(rows, delimiter, answers)
    return _without_headings(rows, delimiter, answers)


def _holds_units(row: Row, headings: list[str]) -> bool:
    """A row without numbers under the headings is otherwise a point that is not placed."""
    name = name_column(headings)
    if any(is_number(cell) or cell.casefold() in ("nan", "infinity") for cell in row.cells):
        return False
    return name is None or is_unplaced(row[name]) or with_units(headings, row.cells) != headings


def _body(rows: list[Row], columns: list[int] | None) -> list[Row]:
    """Without comments, and without lines of text above and below. One in between is an error later."""

    def holds_point(row: Row) -> bool:
        if columns is None:
            return sum(map(is_number, row.cells)) >= 2 or row[1].casefold() in _FLAGS
        blank = len(row.cells) > max(columns) and all(is_unplaced(row[column]) for column in columns)
        return any(is_number(row[column]) for column in columns) or blank

    rows = [row for row in rows if not (row[0].startswith("#") and sum(map(is_number, row.cells)) < 2)]
    found = [number for number, row in enumerate(rows) if holds_point(row)]
    if not found:
        raise ValueError("it holds no rows of numbers")
    if found[-1] + 1 < len(rows) and is_number((cut := rows[found[-1] + 1])[0]):
        raise ValueError(f"line {cut.line} is cut short")
    return rows[found[0] : found[-1] + 1]


def _check_width(rows: list[Row], least: int, most: int) -> None:
    for row in rows:
        if len(row.cells) < least:
            raise ValueError(f"line {row.line} has {len(row.cells)} cells where {least} are needed, so it is cut short")
        if any(row.cells[most:]):
            raise ValueError(
                f"line {row.line} has more cells than the first. Are commas both decimal mark and divider?"
            )


def _points(rows: list[Row], columns: list[int], delimiter: str, answers: Answers, ndim: int) -> list[Points]:
    """One set for each `ndim` columns."""
    values = np.array(numbers(rows, columns, delimiter, answers.decimal)).reshape(len(rows), -1, ndim)
    known = np.isfinite(values)
    for row, part in zip(rows, known.any(axis=2) & ~known.all(axis=2), strict=True):
        if part.any():
            raise ValueError(f"line {row.line} gives only some of a point's coordinates")
    return [Points(side) for side in values.transpose(1, 0, 2)]


def _names(rows: list[Row], column: int | None) -> tuple[str, ...]:
    names = () if column is None else tuple(name_in(row[column]) for row in rows)
    return names if len(set(names)) > 1 or len(names) == 1 else ()  # ImageJ's Label is the image's title.


def _flags(rows: list[Row], column: int | None) -> Flags:
    flags = [True if column is None else (_FLAGS | {"1": True, "0": False}).get(row[column].casefold()) for row in rows]
    if None in flags:
        raise ValueError(f"line {rows[flags.index(None)].line} has neither true nor false for whether it is active")
    return np.array(flags)


def _with_headings(
    headings: list[str], groups: dict[str, Group], rows: list[Row], delimiter: str, answers: Answers
) -> Points | Landmarks:
    groups = {label: group for label, group in groups.items() if role_of(label)} | groups
    is_pair = {role_of(label) for label in groups} >= {"reference", "moving"} or ("" not in groups and len(groups) > 1)
    groups = dict(list(groups.items())[:2]) if is_pair else {"": groups.get("") or next(iter(groups.values()))}
    if any(group.doubled for group in groups.values()):
        raise ValueError("it has two columns for one axis. Name them apart, as reference_x and moving_x")
    if (vertices := column_named(headings, "vertex index")) is not None:
        raise ValueError(f"its column {headings[vertices]} shows that it holds shapes")
    if len(ndims := {len(group.axes) for group in groups.values()}) > 1 or max(ndims) > 3:
        raise ValueError(f"its points have {' and '.join(map(str, ndims))} axes, and Supple takes 2 or 3")
    columns = [group.columns[axis] for group in groups.values() for axis in group.axes]
    rows = _body(rows, columns)
    if all(len(row.cells) == len(headings) + 1 for row in rows) and _count_up([row[0] for row in rows]):
        rows = [Row(row.line, row.cells[1:]) for row in rows]  # R and ImageJ give row numbers no heading.
    _check_width(rows, max(columns) + 1, len(headings))
    names, sides = _names(rows, name_column(headings)), _points(rows, columns, delimiter, answers, max(ndims))
    if not names and not words_of(headings[0]) and not all(is_number(row[0]) for row in rows):
        names = _names(rows, 0)
    sides = [_described(side, group, names) for side, group in zip(sides, groups.values(), strict=True)]
    if not is_pair:
        return _of_its_tool(sides[0], headings, rows, delimiter, answers)
    if list(groups) == ["source", "target"] and words_of(headings[0]) == ["index"]:
        sides = [replace(side, space=side.space or "pixel") for side in sides]
    first = _reference_side(list(groups), answers)
    return Landmarks(sides[first], sides[1 - first], _flags(rows, column_named(headings, "active")))


def _described(points: Points, group: Group, names: tuple[str, ...]) -> Points:
    unit = group.units.get(group.axes[-1])
    factors = [length_factor(group.units.get(axis), unit) for axis in group.axes]
    signs = [-1 if group.is_ras and axis in "xy" else 1 for axis in group.axes]
    return Points(points.coordinates * factors * signs, names, group.space, unit)


def _of_its_tool(points: Points, headings: list[str], rows: list[Row], delimiter: str, answers: Answers) -> Points:
    if points.space is None and [heading.lower() for heading in headings[:4]] == list("xyzt"):
        return replace(points, space="world")
    column = column_named(headings, "slice")
    if column is None or points.coordinates.shape[1] == 3:
        return points
    slices = np.array(numbers(rows, [column], delimiter, answers.decimal))
    return replace(points, coordinates=np.hstack([slices - 1, points.coordinates]), z_is_slice=True)


def _reference_side(labels: list[str], answers: Answers) -> int:
    roles = list(map(role_of, labels))
    if answers.reference in labels:
        return labels.index(answers.reference)
    if answers.reference is None and roles[0] != roles[1]:
        return roles.index("reference") if "reference" in roles else 1 - roles.index("moving")
    raise AmbiguousFile("The table has two sets of points. Which lies in the reference image?", "reference", labels)


def _bigwarp(rows: list[Row], delimiter: str, answers: Answers) -> Landmarks:
    width = max(len(row.cells) - next(n for n, cell in enumerate(row.cells[::-1]) if cell) for row in rows)
    if width not in (6, 8):
        raise ValueError(f"it has {width} columns, and BigWarp writes 6 or 8")
    _check_width(rows, width, width)
    sides = _points(rows, list(range(width - 1, 1, -1)), delimiter, answers, width // 2 - 1)
    names = tuple(name_in(row[0]) for row in rows)
    reference, moving = (Points(side.coordinates, names, "world") for side in sides)
    return Landmarks(reference, moving, _flags(rows, 1))


def _count_up(cells: list[str]) -> bool:
    return all(cell.isdecimal() and len(cell) < 9 for cell in cells) and (
        int(cells[0]) in (0, 1) and all(int(b) == int(a) + 1 for a, b in pairwise(cells))
    )


def _without_headings(rows: list[Row], delimiter: str, answers: Answers) -> Points | Landmarks:
    columns = [column for column, cell in enumerate(rows[0].cells) if is_number(cell)]
    texts = [column for column, cell in enumerate(rows[0].cells) if column not in columns and not is_unplaced(cell)]
    if len(columns) > 2 and len(rows) > 2 and _count_up([row[columns[0]] for row in rows]):
        columns = columns[1:]
    if len(columns) not in (2, 3, 4, 6):
        raise ValueError(f"it has {len(columns)} columns of numbers and no headings. Add a first line such as x,y")
    _check_width(rows, max(columns) + 1, len(rows[0].cells))
    ndim = len(columns) if len(columns) < 4 else len(columns) // 2
    sides, orders = _points(rows, columns, delimiter, answers, ndim), ("xyz"[:ndim], "zyx"[-ndim:])
    if sorted(answers.axis_order or "") != sorted(orders[0]):
        raise AmbiguousFile("The table has no headings that name its axes. What is their order?", "axis_order", orders)
    order = [str(answers.axis_order).index(axis) for axis in orders[1]]
    sides = [Points(side.coordinates[:, order], _names(rows, texts[0] if texts else None)) for side in sides]
    if len(sides) == 1:
        return sides[0]
    first = _reference_side(["first", "second"], answers)
    return Landmarks(sides[first], sides[1 - first], _flags(rows, None))
