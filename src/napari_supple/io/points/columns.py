"""What the headings of a table mean."""

import re
from dataclasses import dataclass, field
from itertools import chain, repeat

from napari_supple.io.points.sets import Space
from napari_supple.io.units import length_unit

_AXES = {"x": "x", "y": "y", "z": "z", "col": "x", "column": "x", "row": "y", "plane": "z"}
_PIXELS = {"px", "pix", "pixel", "pixels", "voxel", "voxels", "vox", "index"}
_FILLERS = {"pos", "position", "coord", "coords", "coordinate", "coordinates", "in", "axis"}
_NAMES = ("name", "label", "landmark", "landmark name", "point name", "landmark id", "point id", "id", "point")
_ROLES = {
    **dict.fromkeys(("reference", "ref", "fixed", "fix", "target"), "reference"),
    **dict.fromkeys(("moving", "mov", "source", "src"), "moving"),
}


@dataclass
class Group:
    """The columns of one set of points, by axis: "x", "y", "z", or a number in array order."""

    columns: dict[str, int] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    space: Space | None = None
    is_ras: bool = False
    doubled: bool = False

    @property
    def axes(self) -> list[str]:
        """In array order."""
        return sorted(self.columns, reverse="x" in self.columns)


def words_of(heading: str) -> list[str]:
    """
    >>> words_of("xSource"), words_of("Position X [µm]"), words_of("YTARGET")
    (['x', 'source'], ['position', 'x', 'µm'], ['y', 'target'])
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|[XYZ]\b)", " ", heading).lower()
    spaced = re.sub(r"^([xyz])(source|target)$", r"\1 \2", spaced)
    return re.findall(r"[^\W\d_]+|[0-9]+", spaced)


def coordinate_groups(headings: list[str]) -> dict[str, Group]:
    """Each set of coordinate columns, by what else its headings say: "" for x and y, "fixed" for fixed_x."""
    groups: dict[str, Group] = {}
    for column, heading in enumerate(headings):
        words = words_of(heading)
        letter = next((word for word in words if word in tuple("xyz")), None)
        named = letter or next((word for word in words if word in _AXES), None)
        numbered = len(words) == 2 and words[1] in tuple("01234") and (words[0] in ("axis", "dim", *_ROLES))
        if not (named or numbered):
            continue
        axis = _AXES[named] if named else words[1]
        words = [word for word in words if word != (named or axis) and word not in _AXES]
        unit = next((length_unit(word) for word in words if length_unit(word) and word not in _FILLERS), None)
        said = {"world", "lps", "ras", "dim", *_PIXELS, *_FILLERS}
        group = groups.setdefault(" ".join(w for w in words if w not in said and not length_unit(w)), Group())
        group.doubled |= axis in group.columns
        group.columns.setdefault(axis, column)
        group.is_ras |= "ras" in words
        if unit or {"world", "lps", "ras"} & set(words):
            group.space, group.units = "world", group.units | ({axis: unit} if unit else {})
        elif _PIXELS & set(words) or (not letter and (named or "axis" in words)):
            group.space = "pixel"
    for group in groups.values():
        if {"x", "y"} <= set(group.columns):
            group.columns = {axis: column for axis, column in group.columns.items() if axis in "xyz"}
    whole = ({"x", "y"}, {"0", "1"})
    return {label: group for label, group in groups.items() if any(axes <= set(group.columns) for axes in whole)}


def with_units(headings: list[str], units: list[str]) -> list[str]:
    """Joins a row of units to the headings above it."""
    said = [unit if any(length_unit(word) or word in _PIXELS for word in words_of(unit)) else "" for unit in units]
    return [f"{heading} {unit}".rstrip() for heading, unit in zip(headings, chain(said, repeat("")), strict=False)]


def column_named(headings: list[str], *names: str) -> int | None:
    known = [" ".join(words_of(heading)) for heading in headings]
    return next((known.index(name) for name in names if name in known), None)


def name_column(headings: list[str]) -> int | None:
    return column_named(headings, *_NAMES)


def role_of(label: str) -> str | None:
    return next((_ROLES[word] for word in label.split() if word in _ROLES), None)
