"""elastix's point files: "index" or "point", a count, then x first."""

import re
from pathlib import Path

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.grid import Grid
from napari_supple.io.axis_order import spelled
from napari_supple.io.points.sets import Answers, Points, check_placed, from_xyz, to_xyz
from napari_supple.io.text import numbers, split_rows

_HEADER = re.compile(r'^[ \t"]*(index|point)[ \t",;]*[\r\n][\s",;]*(\d+)[ \t",;]*(?=[\r\n]|\Z)', re.I | re.M)
_BARE_COUNT = re.compile(r"\s*()(\d+)[ \t]*(?=[\r\n])")


def _header(text: str) -> re.Match[str] | None:
    return _HEADER.search(text) or _BARE_COUNT.match(text)


def is_elastix(text: str) -> bool:
    return bool(_header(text)) or "; OutputPoint = [" in text


def parse(text: str, answers: Answers) -> Points:
    if not (header := _header(text)):  # What transformix writes.
        return from_xyz([row.split() for row in re.findall(r"; OutputPoint = \[(.*?)\]", text)], (), "world")
    rows, delimiter = split_rows("\n" * text.count("\n", 0, header.end()) + text[header.end() :])
    rows = [row for row in rows if not row[0].startswith(("#", "//"))]
    if len(rows) != int(header[2]) or not rows:
        raise ValueError(f"it announces {header[2]} points and holds {len(rows)}")
    ndim = sum(map(bool, rows[0].cells))
    for row in rows:
        if sum(map(bool, row.cells)) != ndim:
            raise ValueError(f"line {row.line} does not have {ndim} coordinates, as the first point has")
    # Without the word, elastix takes them as indices.
    space = header[1].lower() == "point"
    return from_xyz(numbers(rows, range(ndim), delimiter, answers.decimal), (), "world" if space else "pixel")


def _write(path: Path, kind: str, xyz: Floats) -> None:
    path.write_text("\n".join([kind, str(len(xyz)), *map(spelled, xyz), ""]), encoding="ascii")


def write(path: Path, points: Points, grid: Grid | None) -> None:
    check_placed(points, "An elastix file")
    _write(path, "index" if points.space == "pixel" and grid is None else "point", to_xyz(points, grid))


def write_indices(path: Path, points: Points, grid: Grid | None) -> None:
    check_placed(points, "An elastix file")
    _write(path, "index", points.in_pixels(grid).coordinates[:, ::-1])
