"""Choosing the regularization: walk at constant flow, score the samples, polish the best."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import minimize_scalar

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.registration.exact_walk import exact_walk
from napari_supple._compute.registration.first_order_walk import first_order_walk
from napari_supple._compute.registration.path import Path

WALKS = ("exact", "first-order-mean", "first-order-min", "first-order-max")
MOST_STEPS = 5000
_BACKBONE_PER_DECADE = 4
_POLISHED_MINIMA = 3
_TIE = 1e-9


def _none() -> Floats:
    return np.empty(0)


@dataclass(frozen=True, eq=False)
class Search:
    """What Constant Flow Sampling tried and chose. The arrays are empty when there was nothing to choose.

    Attributes
    ----------
    regularization, score : float
        The choice and its score.
    regularizations, scores, degrees_of_freedom : (L,) arrays
        The constant-flow walk, from stiff to supple.
    backbone_regularizations, backbone_scores, backbone_degrees_of_freedom : arrays
        A logarithmic grid over the whole range, which the exact walk scores as well.
    flow_step : float
        The largest mean flow between neighbours of the exact walk.
    complete : bool
        False if the walk stopped at its limit, before the supple end.
    notes : tuple of str
    """

    regularization: float = math.inf
    score: float = math.nan
    flow_step: float = math.nan
    complete: bool = True
    notes: tuple[str, ...] = ()
    regularizations: Floats = field(default_factory=_none, repr=False)
    scores: Floats = field(default_factory=_none, repr=False)
    degrees_of_freedom: Floats = field(default_factory=_none, repr=False)
    backbone_regularizations: Floats = field(default_factory=_none, repr=False)
    backbone_scores: Floats = field(default_factory=_none, repr=False)
    backbone_degrees_of_freedom: Floats = field(default_factory=_none, repr=False)


@dataclass(frozen=True)
class Scorer:
    """Scores up to `batch` regularizations in one call. Lower is better."""

    score: Callable[[Floats], Floats]
    batch: int

    @classmethod
    def one_by_one(cls, score: Callable[[float], float]) -> "Scorer":
        return cls(lambda values: np.array([_as_score(score(float(value))) for value in values]), 1)

    def __call__(self, regularizations: Floats, progress: Progress, stage: str) -> Floats:
        scores = np.empty(len(regularizations))
        for start in range(0, len(scores), self.batch):
            progress(start, len(scores), stage)
            scores[start : start + self.batch] = self.score(regularizations[start : start + self.batch])
        progress(len(scores), len(scores), stage)
        return np.where(np.isnan(scores), np.inf, scores)


def _as_score(value: float) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        raise InputError(f"A criterion must return one number; got {value!r}.") from None


def search(path: Path, scorer: Scorer, flow_step: float, walk: str, most_flow: float, progress: Progress) -> Search:
    """`most_flow` limits how far the exact walk goes. Beyond it only the backbone is scored."""
    backbone = path.spectrum.log_grid(_BACKBONE_PER_DECADE)
    notes, walked = [], None
    if walk != "exact":
        pooling = walk.removeprefix("first-order-")
        walked = first_order_walk(path, backbone[0], backbone[-1], flow_step, pooling, MOST_STEPS)
        if walked is None:
            notes.append(
                "The first-order walk has no upper bound here: at no regularization does the warp move fast "
                "enough for its step to be under half of it. The exact walk was used instead."
            )
        else:
            backbone = _none()
    samples, complete = walked or exact_walk(path, backbone, flow_step, min(most_flow, MOST_STEPS * flow_step))
    if not complete:
        rest = "; suppler warps were sampled more coarsely" if backbone.size else ""
        notes.append(f"The constant-flow walk stopped at its limit after {len(samples)} samples{rest}.")

    tried, where = np.unique(np.concatenate([samples, backbone]), return_inverse=True)
    scores = scorer(tried, progress, "Choosing the smoothness")
    if not np.isfinite(scores).any():
        raise InputError("The criterion gave no finite score at any regularization.")
    candidates = list(zip(tried, scores, strict=True))
    if backbone.size:
        candidates += _polish(tried, scores, scorer, progress)
    lowest = min(score for _, score in candidates)
    best, score = max(entry for entry in candidates if entry[1] <= lowest + _TIE * abs(lowest))
    return Search(
        regularization=float(best),
        score=float(score),
        flow_step=flow_step,
        complete=complete,
        notes=tuple(notes),
        regularizations=samples,
        scores=scores[where[: len(samples)]],
        degrees_of_freedom=path.spectrum.degrees_of_freedom(samples),
        backbone_regularizations=backbone,
        backbone_scores=scores[where[len(samples) :]],
        backbone_degrees_of_freedom=path.spectrum.degrees_of_freedom(backbone),
    )


def _polish(tried: Floats, scores: Floats, scorer: Scorer, progress: Progress) -> list[tuple[float, float]]:
    """Brent's method between the neighbours of the best few local minima."""
    padded = np.pad(scores, 1, constant_values=np.inf)
    minima = np.flatnonzero((scores <= padded[:-2]) & (scores < padded[2:]))
    logs = np.pad(np.log(tried), 1, mode="edge")
    polished = []
    for index in minima[np.argsort(scores[minima])][:_POLISHED_MINIMA]:
        centre = logs[index + 1]
        with np.errstate(invalid="ignore"):  # A criterion may be infinite next to its minimum.
            found = minimize_scalar(
                lambda shift, centre=centre: scorer(np.exp([centre + shift]), progress, "Polishing the choice")[0],
                bounds=(logs[index] - centre, logs[index + 2] - centre),
                method="bounded",
                options={"xatol": 1e-4},
            )
        polished.append((math.exp(centre + found.x), float(found.fun)))
    return polished
