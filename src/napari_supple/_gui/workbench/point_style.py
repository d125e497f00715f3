"""How a landmark looks: its name beside it, and its held-out error as its colour."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from napari.layers import Points

from napari_supple._workflows.workbench.bench import Workbench
from napari_supple._workflows.workbench.pair import Pair

Colour = tuple[float, ...]

_RAMP = np.array([(0.13, 0.55, 1.0), (0.2, 0.9, 0.75), (1.0, 0.85, 0.1)])
_SUSPECT, _OFF, _UNJUDGED, _PROPOSED = (1, 0.1, 0.1, 1), (0.5, 0.5, 0.5, 0.6), (1, 1, 1, 1), (1, 0.55, 0, 1)
_OUTLINE, _CLEAR = (0, 0, 0, 1), (0, 0, 0, 0)


@dataclass(frozen=True)
class Mark:
    """One row of a Points layer. `error` is None where it is unknown."""

    id: int
    name: str
    text: str
    error: float | None
    suspect: bool
    face: Colour
    border: Colour
    symbol: str
    size: float


def marks(bench: Workbench, side: int, ids: Sequence[int]) -> list[Mark]:
    pairs, solution = {pair.id: pair for pair in bench.pairs}, bench.solution
    worst = 2.5 * solution.registration.expected_error if solution else math.nan

    def mark(pair: Pair) -> Mark:
        if pair.points[side] is None:
            return Mark(pair.id, pair.name, f"{pair.name}?", None, False, _CLEAR, _PROPOSED, "disc", 2)
        error = solution.error(pair) if solution else math.nan
        suspect = bool(solution and solution.suspects(pair))
        face = _OFF if not pair.active else _SUSPECT if suspect else error_colour(error / (worst or 1))
        symbol = "square" if pair.pinned else "diamond" if pair.automatic else "disc"
        text, size = ("", 0.6) if pair.automatic else (pair.name, 1.5 if suspect else 1)
        return Mark(
            pair.id,
            pair.name,
            text,
            None if math.isnan(error) else error,
            suspect,
            face,
            _SUSPECT if suspect else _OUTLINE,
            symbol,
            size,
        )

    return [mark(pairs.get(id_) or Pair(id_, "")) for id_ in ids]


def error_colour(share: float) -> Colour:
    """Blue at 0 to yellow at 1."""
    if math.isnan(share):
        return _UNJUDGED
    place = min(share, 0.999) * (len(_RAMP) - 1)
    low, high = _RAMP[int(place) : int(place) + 2]
    return (*(low + place % 1 * (high - low)).tolist(), 1)


def paint(layer: Points, rows: Sequence[Mark], before: Sequence[Mark] | None) -> None:
    """Each assignment redraws, so only what differs from `before` is assigned. Other features stay as they are."""

    def changed(*fields: str) -> bool:
        return before is None or any([getattr(m, f) for m in rows] != [getattr(m, f) for m in before] for f in fields)

    if changed("id", "name", "error", "suspect"):
        layer.features = layer.features.assign(
            pair=np.array([mark.name for mark in rows], object),
            pair_id=np.array([mark.id for mark in rows], int),
            held_out_error=np.array([mark.error for mark in rows], float),
            suspect=np.array([mark.suspect for mark in rows], bool),
        )
    if changed("text"):
        layer.text.string = {"array": [mark.text for mark in rows], "default": ""}
    for name, field in (("face_color", "face"), ("border_color", "border"), ("symbol", "symbol")):
        if rows and changed(field):
            setattr(layer, name, [getattr(mark, field) for mark in rows])
