"""Choosing one of the images in a file or folder."""

from collections.abc import Sequence
from pathlib import Path

from napari_supple.io.errors import AmbiguousFile


def chosen(path: Path, names: Sequence[str], series: str | None) -> str:
    if len(names) == 1:
        return names[0]
    if series is None or series not in names:
        raise AmbiguousFile(f"{path.name} holds {len(names)} images. Which one is meant?", "series", names)
    return series
