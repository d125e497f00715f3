"""Finding mispaired landmarks, without mistaking a true local deformation for them."""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from napari_supple._compute.core.arrays import Flags, Floats
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.registration.global_models import GlobalModel, fewest_pairs
from napari_supple._compute.registration.pairs import extent

HeldOut = Callable[[Floats], tuple[Floats, Floats]]
"""From weights to each pair's held-out residual and its relative variance."""

_SUBSETS = 200
_START_PASSES = 5
_MOST_PASSES = 6
_SETTLED = 0.05
_CAUCHY_WIDTH = 2.5
_SUSPECT_WEIGHT = 0.1
_WILD_SHARE = 0.25
_LEAST_WEIGHT = 1e-10
_STAGE = "Looking for mispaired landmarks"


def robust_weights(start: GlobalModel, held_out: HeldOut, pixel: float, progress: Progress) -> Floats:
    """A weight up to 1 for each pair, and 0 for one that is probably mispaired."""
    pairs = start.pairs
    plain = np.ones(len(pairs))
    subset_size = max(fewest_pairs(start.name, pairs.ndim), pairs.ndim * (start.name != "translation"))
    if len(pairs) < subset_size + 2:  # Too few for a majority to outvote one pair.
        return plain
    uncheckable = start.indispensable(plain)
    # Without a floor, exact input would make any rounding error a suspect.
    least_scale = min(0.3 * pixel, 5e-4 * extent(pairs.moving)) or pixel
    # The median, moved up by the pairs that a fit can match exactly.
    rank = (len(pairs) + subset_size - 1) // 2

    def reweigh(errors: Floats, rank: int) -> Floats:
        errors = np.where(uncheckable, 0, np.nan_to_num(errors))
        scale = _CAUCHY_WIDTH * max(np.partition(errors, rank)[rank], least_scale)
        return np.asarray(np.maximum(1 / (1 + (errors / scale) ** 2), _LEAST_WEIGHT))

    errors = _least_median_errors(start, subset_size, rank)
    for _ in range(_START_PASSES):
        errors = start.distances(reweigh(errors, rank)[None])[0]
    weights = reweigh(errors, rank)
    for done in range(_MOST_PASSES):
        progress(done, _MOST_PASSES + 1, _STAGE)
        residuals, variances = held_out(weights)
        # A pair far from the others is harder to predict, but that excuses only so much.
        excuse = np.where(_wild(pairs.moving, residuals, weights), 1, np.sqrt(variances / np.median(variances)))
        previous, weights = weights, reweigh(np.linalg.norm(residuals, axis=1) / excuse, len(pairs) // 2)
        if np.abs(weights - previous).max() < _SETTLED:
            break
    progress(_MOST_PASSES, _MOST_PASSES + 1, _STAGE)
    return _guarded(pairs.moving, weights, np.nan_to_num(residuals), uncheckable, held_out)


def _guarded(moving: Floats, weights: Floats, residuals: Floats, uncheckable: Flags, held_out: HeldOut) -> Floats:
    """Pairs are only set aside if that predicts all pairs, themselves included, better."""
    suspects = weights < _SUSPECT_WEIGHT
    wild = suspects & _wild(moving, residuals, weights)  # Their huge errors would drown the comparison.
    candidates = [1.0 * ~wild, weights * ~suspects]
    if (suspects & ~wild).any():
        lone = wild | (suspects & ~_move_together(moving - residuals, residuals, weights))
        if (lone != wild).any() and (lone != suspects).any():
            candidates.append(1.0 * ~lone)
    errors = np.array([np.linalg.norm(held_out(candidate)[0], axis=1) for candidate in candidates])
    judged = ~(wild | uncheckable | np.isnan(errors).any(axis=0))
    return candidates[np.argmin(errors[:, judged].sum(axis=1))]


def _wild(moving: Floats, residuals: Floats, weights: Floats) -> Flags:
    """Pairs that no deformation explains: they miss by a large share of the way across the trusted pairs."""
    trusted = moving[weights >= np.median(weights)]
    reach = np.maximum(extent(trusted), np.linalg.norm(moving - residuals - trusted.mean(axis=0), axis=1))
    return np.asarray(np.linalg.norm(residuals, axis=1) > _WILD_SHARE * reach)


def _least_median_errors(model: GlobalModel, subset_size: int, rank: int) -> Floats:
    draws = np.random.default_rng(0).random((_SUBSETS, len(model.pairs)))
    chosen = draws <= np.partition(draws, subset_size - 1, axis=1)[:, subset_size - 1, None]
    errors = model.distances(chosen.astype(np.float64))
    return np.asarray(errors[np.argmin(np.partition(errors, rank, axis=1)[:, rank])])


def _move_together(expected: Floats, residuals: Floats, weights: Floats) -> Flags:
    """Pairs that look like a bump: a neighbour errs the same way, and they do not overrun a trusted pair."""
    sizes = np.linalg.norm(residuals, axis=1)
    _, near = KDTree(expected).query(expected, range(2, min(2 * expected.shape[1] + 2, len(expected) + 1)))
    agreement = np.einsum("nd,nkd->nk", residuals, residuals[near])
    supported = (agreement > 0.7 * sizes[:, None] * sizes[near]) & (sizes[near] > 0.2 * sizes[:, None])
    room, _ = KDTree(expected[weights >= np.median(weights)]).query(expected)
    return np.asarray(supported.any(axis=1) & (sizes < room))
