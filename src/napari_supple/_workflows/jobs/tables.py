"""Writing a table of results."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from napari_supple.io.atomic import replacing
from napari_supple.io.text import as_text, write_rows


def write_columns(path: Path, columns: Mapping[str, Sequence[object]]) -> None:
    """No text in it is one that a spreadsheet would run."""
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    with replacing(path) as draft:
        write_rows(draft, ([as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows))
