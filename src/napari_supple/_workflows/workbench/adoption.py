"""Making pairs of two existing sets of points."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.wording import counted
from napari_supple._workflows.workbench.pair import SIDES, Pair, Point

_NAME_FEATURES = "pair", "name", "label", "id"

Features = Mapping[str, Sequence[Any]]


@dataclass(frozen=True)
class Adoption:
    """`ids` gives the pair of each row of each side."""

    pairs: tuple[Pair, ...]
    ids: tuple[list[int], list[int]]
    message: str


def adopt(points: Sequence[Sequence[Point]], features: Sequence[Features]) -> Adoption:
    """By a feature that names the points of both sides, or else by row."""
    named = [{key: found for key in _NAME_FEATURES if (found := _names(table, key))} for table in features]
    shared = [key for key in named[0] if set(named[0][key]) & set(named[1].get(key, ()))]
    if shared:
        names, how = [side[shared[0]] for side in named], f"by the feature '{shared[0]}'"
    elif len(points[0]) != len(points[1]) and all(points):
        raise InputError(
            f"There are {len(points[0])} reference points and {len(points[1])} moving points, so rows cannot pair "
            "them. Add the missing points, or give both layers a feature 'name'."
        )
    else:
        own = next((names for side in named for names in side.values()), None)
        rows = own or [str(row) for row in range(max(map(len, points)))]
        names, how = [rows[: len(side)] for side in points], "by row"
    ids = {name: id_ for id_, name in enumerate(dict.fromkeys([*names[0], *names[1]]))}
    reference, moving = (dict(zip(names[side], points[side], strict=True)) for side in SIDES)
    pairs = tuple(Pair(id_, name, (reference.get(name), moving.get(name))) for name, id_ in ids.items())
    whole = sum(pair.complete for pair in pairs)
    rest = f"; {counted(len(pairs) - whole, 'point')} without a partner" * (whole < len(pairs))
    rows_ids = [ids[name] for name in names[0]], [ids[name] for name in names[1]]
    return Adoption(pairs, rows_ids, f"Adopted {counted(whole, 'pair')} {how}{rest}.")


def _names(features: Features, key: str) -> list[str]:
    """The values of a feature, if they tell every point apart."""
    column = next((values for name, values in features.items() if str(name).lower() == key), ())
    names = [str(int(v) if isinstance(v, float) and v.is_integer() else v).strip() for v in column]
    return names if len(set(names) - {"", "nan", "None"}) == len(names) else []
