"""Reading a table of jobs, as people and spreadsheets save it."""

import csv
import io
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from napari_supple._compute.core.errors import InputError
from napari_supple._workflows.jobs.settings import JOBS, Job, job_of
from napari_supple.io.errors import existing, reading
from napari_supple.io.text import Row, is_number, name_in, numbers, read_text

_SYNONYMS = {"command": "verb", "inputs": "input", "in": "input", "outputs": "output", "out": "output", "o": "output"}
_SYNONYMS |= {"fixed": "reference", "id": "name", "job": "name"}
_REMARKS = {"name", "note", "notes", "comment", "comments", "remark", "remarks", "description"}
_STACK = ("stack", "image", "input")
_INPUTS = {
    "register": ("session", "reference", "moving", "landmarks", "reference_points", "moving_points", "input"),
    "apply": ("transform", "moving", "image", "points", "input"),
    **dict.fromkeys(("embed", "denoise", "align", "convert"), _STACK),
}
_KNOWN = {"verb", *_REMARKS}.union(*_INPUTS.values(), *(kind.model_fields for kind in JOBS.values()))
_FRACTIONS = {"strength", "regularization", "flow_step", "smoothing", "threshold", "cval"}
_PATHS = {"output", "report", "mask", "embedding", "grid", "reference_grid", "moving_grid"}.union(*_INPUTS.values())
_TRUTHS = {
    **dict.fromkeys(("wahr", "vrai", "verdadero", "x"), True),
    **dict.fromkeys(("falsch", "faux", "falso"), False),
}
_EMPTY = {"", "-", "na", "n/a", "#n/a", "nan", "null"}


@dataclass(frozen=True)
class JobRow:
    """A row's fault is found only by `job`, so that it does not stop the other rows."""

    line: int
    cells: tuple[tuple[str, str], ...]
    delimiter: str
    default_verb: str | None

    def first(self, heading: str) -> str:
        return next((cell for name, cell in self.cells if name == heading), "")

    @property
    def verb(self) -> str:
        return self.first("verb").lower().removeprefix("supple ") or self.default_verb or ""

    def job(self) -> Job:
        if self.verb not in _INPUTS:
            raise InputError(f"The verb must be one of {', '.join(_INPUTS)}; got {self.verb!r}.")
        options: dict[str, Any] = {
            "inputs": [_path(cell) for wanted in _INPUTS[self.verb] for name, cell in self.cells if name == wanted],
            "output": [_path(cell) for name, cell in self.cells if name == "output"],
        }
        for name, cell in self.cells:
            if not name:
                raise InputError(f"{cell!r} stands in a column without a heading. Is a path with a comma not quoted?")
            if name in options and name != "output":
                raise InputError(f"Two columns are named {name}. Keep one.")
            if name not in (*_INPUTS[self.verb], *_REMARKS, "verb", "output"):
                options[name] = self._value(name, cell)
        job = job_of(self.verb, options)
        if not job.destinations:
            raise InputError("The row names no output.")
        return job

    def _value(self, name: str, cell: str) -> Any:
        field = JOBS[self.verb].model_fields.get(name)
        if field is None or name in ("series", "reference_columns", "unit"):
            return cell
        if name in _PATHS and "Path" in str(field.annotation):
            return _path(cell)
        if "bool" in str(field.annotation):
            return _TRUTHS.get(cell.casefold(), cell.lower())
        if is_number(cell) and name not in ("spacing", "output_shape", "pinned"):
            ((number,),) = numbers(
                [Row(self.line, [cell])], [0], self.delimiter, "comma" if self._has_decimal_comma(cell) else "point"
            )
            return int(number) if number.is_integer() and name not in _FRACTIONS else number
        return cell.lower()

    def _has_decimal_comma(self, cell: str) -> bool:
        if re.fullmatch(r"[+-]?[1-9]\d{0,2}" + (r"\." if self.delimiter == ";" else ",") + r"\d{3}", cell):
            raise InputError(f"The mark in {cell} could be a decimal mark or group thousands. Write it without either.")
        return cell.rfind(",") > cell.rfind(".")


def read_jobs(path: Path, verb: str | None) -> list[JobRow]:
    with reading(path := existing(path), "a table of jobs"):
        text = read_text(path)
        # Its cells are mostly paths, so the delimiter is the one that shows the most headings.
        tables = [(_rows(text, delimiter), delimiter) for delimiter in ",;\t|"]
        rows, delimiter = max(tables, key=lambda table: max(map(_known_headings, table[0][:50]), default=0))
        top = max(rows[:50], key=_known_headings, default=Row(0, []))
        if not {"output", "report", "transform"} & set(headings := list(map(_heading, top.cells))):
            raise ValueError("no line names its columns. Start with one such as verb,input,output")
        if "verb" not in headings and verb is None:
            raise ValueError("it has no column named verb. Add one, or give --verb")
        unknown = [cell for cell, name in zip(top.cells, headings, strict=True) if name and name not in _KNOWN]
        if unknown:
            raise ValueError(f"its column {unknown[0]!r} is no flag of any verb. Correct it, or name it notes")
        headings[0] = headings[0] or "note"  # pandas and R give row numbers no heading.
        body = [row for row in rows if row.line > top.line and row.cells != top.cells and not row[0].startswith("#")]
        # A line of one cell is a remark or a subtitle, unless it is a job that lacks all else.
        body = [row for row in body if sum(map(bool, row.cells)) > 1 or "".join(row.cells).lower() in _INPUTS or verb]
        if not body:
            raise ValueError("it holds no job")
    return [JobRow(row.line, _named(row, headings), delimiter, verb) for row in body]


def _named(row: Row, headings: list[str]) -> tuple[tuple[str, str], ...]:
    names = Row(0, headings)
    return tuple(
        (names[column], name_in(cell)) for column, cell in enumerate(row.cells) if cell.casefold() not in _EMPTY
    )


def _rows(text: str, delimiter: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    rows = [Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    return [row for row in rows if any(row.cells)]


def _heading(cell: str) -> str:
    """
    >>> _heading("--N-Neighbors"), _heading("Input 2"), _heading("Output file")
    ('n_neighbors', 'input', 'output')
    """
    name = "_".join(re.findall(r"[^\W\d_]+", cell.lower())).removesuffix("_file").removesuffix("_path")
    name = name if name == "image" else name.removesuffix("_image")
    return "" if name == "unnamed" else _SYNONYMS.get(name, name)


def _known_headings(row: Row) -> int:
    return len(set(map(_heading, row.cells)) & _KNOWN)


def _path(cell: str) -> Path:
    return Path(cell.replace("\\", os.sep))
