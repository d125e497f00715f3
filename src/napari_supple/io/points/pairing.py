"""Pairing the points of two files."""

import unicodedata
from collections import Counter
from dataclasses import replace

import numpy as np

from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.wording import numbered
from napari_supple.io.errors import AmbiguousFile
from napari_supple.io.points.sets import Landmarks, Points


def paired(reference: Points, moving: Points, files: tuple[str, str], pair_by: str | None) -> Landmarks:
    """By name where both have names, else by row. A point without a partner is kept, in a pair that is not active."""
    sides, notes = (reference, moving), [*dict.fromkeys(reference.notes + moving.notes)]
    if reference.coordinates.shape[1] != moving.coordinates.shape[1]:
        ndims = [side.coordinates.shape[1] for side in sides]
        raise InputError(f"{files[0]} holds {ndims[0]}D points and {files[1]} holds {ndims[1]}D points.")
    keys = [_keys(side) for side in sides]
    named = all(any(side.names) for side in sides)
    shared = named and bool((set(keys[0]) & set(keys[1])) - {""})
    if pair_by == "name" and not shared:
        raise InputError(f"{files[0]} and {files[1]} have no name in common, so they cannot be paired by name.")
    if shared and pair_by != "row" and keys[0] != keys[1]:
        for file, own in zip(files, keys, strict=True):
            name, count = Counter(own).most_common(1)[0]
            if count > 1 or "" in own:
                fault = f"{count} points named {name!r}" if count > 1 and name else "points without a name"
                raise AmbiguousFile(f"{file} has {fault}, so names cannot pair the files.", "pair_by", ["row"])
        lookups = [{key: row for row, key in enumerate(own)} for own in keys]
        rows = [[lookup.get(key, -1) for key in lookups[0] | lookups[1]] for lookup in lookups]
        for file, side, own, other in zip(files, sides, keys, lookups[::-1], strict=True):
            if alone := [name for name, key in zip(side.names, own, strict=True) if key not in other]:
                notes.append(f"Only {file} has {numbered('point', alone)}.")
    else:
        if len(reference) != len(moving):
            counts = f"{files[0]} has {len(reference)} points and {files[1]} has {len(moving)}"
            if pair_by != "row":
                raise AmbiguousFile(f"{counts}, and no names pair them. Are the spare ones last?", "pair_by", ["row"])
            notes.append(f"{counts}. The spare ones at the end have no partner.")
        if named and not shared:
            notes.append("The two files have no name in common, so they are paired row by row.")
        rows = [[row if row < len(side) else -1 for row in range(max(map(len, sides)))] for side in sides]
    return Landmarks(_taken(reference, rows[0]), _taken(moving, rows[1]), np.ones(len(rows[0]), bool), tuple(notes))


def _keys(points: Points) -> list[str]:
    """Letter case counts only where it tells points apart."""
    folded = [unicodedata.normalize("NFKC", name).strip().casefold() for name in points.names]
    return folded if len(set(folded)) == len(set(points.names)) else list(points.names)


def _taken(points: Points, rows: list[int]) -> Points:
    """Row -1 is an unplaced point."""
    coordinates = np.pad(points.coordinates, [(0, 1), (0, 0)], constant_values=np.nan)
    names = (*points.names, "")
    return replace(points, coordinates=coordinates[rows], names=tuple(names[row] for row in rows))
