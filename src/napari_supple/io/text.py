"""Text files as people and spreadsheets save them: cells and numbers."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer

from napari_supple.io.errors import AmbiguousFile

_FORMULA = re.compile(r"'*\s*[=+\-@\t\r]")
_UNPLACED = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-", "inf", "+inf", "-inf", "infinity", "-infinity"}
_SPACERS = "' \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?\d)(\d*|[1-9]\d?\d?([{other}{_SPACERS}]\d{{3}})+)([{mark}]\d*)?([eE][+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
DECIMALS = {"point": ".", "comma": ","}


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]

    def __getitem__(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def read_text(path: Path, *, large: bool = False) -> str:
    if path.stat().st_size > (limit := 2**30 if large else 2**27):
        raise ValueError(f"it is larger than {limit // 2**20} MiB")
    # Left open, the guess for a file that is nearly all digits falls on far-fetched code pages.
    encodings = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252"]
    readings = charset_normalizer.from_bytes(path.read_bytes(), cp_isolation=encodings, threshold=1)
    text = max(readings, key=lambda reading: "utf_8" in reading.could_be_from_charset, default=None)
    if text is None or "\0" in str(text):
        raise ValueError("it is not text. Save a workbook as CSV first")
    return str(text).lstrip("\N{BYTE ORDER MARK}").rstrip("\x1a")


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(_plain(cell)) for pattern in _NUMBER.values())


def is_unplaced(cell: str) -> bool:
    return cell.casefold() in _UNPLACED


def _plain(cell: str) -> str:
    return cell.replace("\N{MINUS SIGN}", "-")


def split_rows(text: str) -> tuple[list[Row], str]:
    """The rows that hold anything, and the delimiter: the one that yields the most rows with two numbers."""
    sample = text[:50_000].rpartition("\n")[0] if len(text) > 50_000 else text

    def score(delimiter: str) -> int:
        # A cell that holds another delimiter was split in the wrong place.
        rows = [row for row in _rows(sample, delimiter) if sum(map(is_number, row.cells)) >= 2]
        widths = Counter(len(row.cells) for row in rows)
        if delimiter == ",":
            return sum(not any(re.fullmatch(r"\d+\s+-?\d+", cell) for cell in row.cells) for row in rows)
        return len(rows) if delimiter != " " else max(widths.values(), default=0) - (", " in sample) * len(rows)

    delimiter = max("\t;|, ", key=score)
    return _rows(text, delimiter), delimiter


def _rows(text: str, delimiter: str) -> list[Row]:
    if delimiter == " ":
        text = re.sub(r"[^\S\r\n]+", " ", text)
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    rows = [Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    return [row for row in rows if any(row.cells)]


def numbers(rows: Sequence[Row], columns: Sequence[int], delimiter: str, decimal: str | None) -> list[list[float]]:
    """One decimal mark holds for the whole table. An empty cell, NaN or Infinity is NaN."""
    cells = [(row.line, _plain(row[column])) for row in rows for column in columns if not is_unplaced(row[column])]
    marks = [DECIMALS[decimal]] if decimal else list(_NUMBER)
    for line, cell in cells:
        if not (marks := [mark for mark in marks if _NUMBER[mark].fullmatch(cell)]):
            mixed = " with the same decimal mark as the others" if is_number(cell) else ""
            raise ValueError(f"line {line} has {cell[:40]!r} where a number{mixed} should be")
    marked = [(line, cell) for line, cell in cells if "." in cell or "," in cell]
    if len(marks) == 2 and marked:
        # Every mark is followed by three digits, so it could group thousands.
        line, cell = marked[0]
        marks = ["." if "." in cell else ","]
        usual = delimiter in ", " if marks == ["."] else delimiter == ";"
        if not usual and len(marked) < len(cells):
            raise AmbiguousFile(f"Line {line} has {cell}. Which is the decimal mark?", "decimal", list(DECIMALS))
    plain = str.maketrans({**dict.fromkeys(".," + _SPACERS), marks[0]: ".", "\N{MINUS SIGN}": "-"})
    return [[math.nan if is_unplaced(row[c]) else float(row[c].translate(plain)) for c in columns] for row in rows]


def as_text(name: str) -> str:
    """A spreadsheet would run a name that starts like a formula. `name_in` undoes this."""
    return f"'{name}" if _FORMULA.match(name) else name


def name_in(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_rows(path: Path, rows: Iterable[Sequence[object]], *, above: str = "", delimiter: str | None = None) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(above)
        delimiter = delimiter or ("," if path.suffix.lower() in (".csv", ".fcsv") else "\t")
        csv.writer(file, delimiter=delimiter, lineterminator="\n").writerows(rows)
