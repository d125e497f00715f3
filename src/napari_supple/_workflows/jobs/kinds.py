"""What a file holds, and what an output is meant to hold."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from napari_supple import io
from napari_supple._compute.core.errors import InputError
from napari_supple.io.errors import existing, reading
from napari_supple.io.formats import Kind, find_format, format_by_suffix, formats_for, suffixes
from napari_supple.io.text import read_text

_OWN = re.compile(rb'"format":\s*"supple-(session|transform|embedding)"')
_TEXT_TRANSFORM = re.compile(r'^\s*(\(Transform\s+"|#Insight Transform File)', re.MULTILINE)
_FORMATS: tuple[Kind, ...] = "image", "points", "landmarks", "transform"
_OTHERS = {
    "table": (".csv", ".tsv"),
    "embedding": (".json",),
    "figure": (".png", ".svg", ".pdf"),
    "report": (".html", ".htm"),
}


def kind_of(path: Path) -> str:
    """ "image", "points" (one set, or pairs), "transform", "session" or "embedding". A field counts as an image."""
    path = existing(path)
    if path.is_dir() or path.name == "zarr.json" or format_by_suffix("image", path):
        return "image"
    suffix = path.suffix.lower()
    if suffix == ".json":
        with path.open("rb") as file:
            own = _OWN.search(file.read(4096))
        return own[1].decode() if own else "session" if path.name.endswith(".supple.json") else "points"
    if suffix == ".txt":
        with reading(path, "points or a transform"):
            return "transform" if _TEXT_TRANSFORM.search(read_text(path, large=True)) else "points"
    if format_by_suffix("transform", path):
        return "transform"
    return "points" if format_by_suffix("points", path) else "image"


def kind_or_field(path: Path) -> str:
    """As `kind_of`, but a displacement field is a transform."""
    kind = kind_of(path)
    if kind == "image" and format_by_suffix("transform", path):
        with suppress(InputError):
            io.read_transforms(path)
            return "transform"
    return kind


def output_kind(path: Path, kinds: Sequence[str], key: str | None = None) -> str:
    """The first of `kinds` that has the format `key`, or else the suffix of `path`."""
    if path.name.lower().endswith(".supple.json"):
        raise InputError(f"{path.name} would be taken for a workbench session. End the name in plain .json.")
    formats = [kind for name in kinds for kind in _FORMATS if kind == name]
    if key is not None and formats:
        owners = [kind for kind in formats if key in (entry.key for entry in formats_for(kind, writing=True))]
        return find_format((owners or formats)[0], path, key, writing=True).kind
    known: dict[str, tuple[str, ...]] = _OTHERS | {kind: suffixes(kind, writing=True) for kind in formats}
    for kind in kinds:
        if path.name.lower().endswith(known[kind]) or (kind == "image" and not path.suffix):
            return kind
    choices = "; ".join(f"{kind}: {', '.join(known[kind])}" for kind in kinds)
    raise InputError(f"The suffix of {path.name} names nothing that this job writes. Use one of these. {choices}.")
