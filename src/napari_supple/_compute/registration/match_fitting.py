"""From clicks and automatic pairs to a transform. The matches set the smoothness, and rough clicks give way."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from napari_supple._compute.core.arrays import Flags
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.registration.clicks import Clicks, Pull
from napari_supple._compute.registration.criteria import mean_error
from napari_supple._compute.registration.domain import lattice_for
from napari_supple._compute.registration.fitting import Fit, fit_pairs, pixel_size
from napari_supple._compute.registration.matches import Matches, fit_matches
from napari_supple._compute.registration.pairs import Pairs, extent
from napari_supple._compute.registration.path import lengths
from napari_supple._compute.registration.search import Search
from napari_supple._compute.registration.settings import RegistrationSettings
from napari_supple._compute.transforms.transform import Transform

FEWEST_MATCHES = 24
_MOST_CLICKS = 1000
_LEAST_NOISE = 0.02
"""Of a match, in pixels."""
_STIFFEST = 1e5
"""Times the largest eigenvalue: affine to the eye, and still solved to full precision."""
_ROUGH = 0.02
_WILD = 0.1
"""A click that misses by less than the first share of the extent is never a suspect, and by more than this always."""
_SUSPECT = 7.5
"""Times the median miss."""
_INDEPENDENT_MATCHES = 50
_CLEAR_GAIN = 3
"""In log odds, to which the matches add as if they were fewer, since neighbours share their errors."""
_HALVINGS = 5


def has_enough_matches(pairs: Pairs) -> bool:
    """Whether the matches can carry a warp alone. A few, or all on a line, are fitted like any other pairs."""
    matches = pairs.reference[pairs.automatic]
    if len(matches) < FEWEST_MATCHES or len(pairs) - len(matches) > _MOST_CLICKS:
        return False
    _, spreads, axes = np.linalg.svd(matches - matches.mean(axis=0), full_matrices=False)
    sizes = np.ptp(pairs.reference @ axes.T, axis=0)  # In a thin volume the clicks are as flat as the matches.
    return bool(np.all((spreads > 0.02 * spreads[0]) | (sizes < 0.1 * sizes[0])) and spreads[0] > 0)


def fit_with_matches(
    pairs: Pairs,
    model: str,
    settings: RegistrationSettings,
    grids: tuple[Grid | None, Grid | None],
    score: Callable[[Transform], float] | None,
    progress: Progress,
) -> Fit:
    """As `fit_pairs`."""
    progress(0, 1, "Fitting the matches")
    found, clicked = np.flatnonzero(pairs.automatic), ~pairs.automatic
    found = found[np.lexsort((*pairs.moving[found].T, *pairs.reference[found].T))]  # An order that no click changes.
    matches = fit_matches(
        np.stack([pairs.reference[found], pairs.moving[found]]),
        lattice_for(pairs.reference, grids[0], settings.cells, matched=True),
        grids,
        robust=settings.robust,
        squared=settings.squared,
        flow_step=settings.flow_step,
        walk=settings.walk,
    )
    smoother = matches.splines.smoother
    weights, errors, suspects = np.ones(len(pairs)), np.empty(len(pairs)), np.zeros(len(pairs), bool)
    weights[found], suspects[found] = smoother.weights, matches.strays
    fixed = None if isinstance(settings.regularization, str) else settings.regularization
    chosen = matches.search.regularization if fixed is None else fixed
    freedom = 0.0
    if clicked.any():
        clicks = Clicks(matches.splines, pairs.reference[clicked], pairs.moving[clicked])
        pinned, least_noise = pairs.pinned[clicked], _LEAST_NOISE * pixel_size(grids[1])
        suspects[clicked] = _suspects(clicks, matches, len(pinned), least_noise, extent(pairs.moving))
        used = pinned | ~(suspects[clicked] & settings.robust)
        pull, weight = _settle(clicks, matches, used, pinned, least_noise)
        weights[clicked] = np.where(pinned, 1, weight * used)
        if fixed is None:
            chosen = pull.regularization
        else:
            solvable = np.clip(fixed, *np.multiply(smoother.spectrum.largest, [1e-12, _STIFFEST]))
            pull = clicks.pull(solvable, np.where(pinned, np.inf, weight * used))
        transform = Transform(*clicks.warp(pull), *grids)
        errors[clicked], freedom = np.linalg.norm(pull.held_out, axis=1), pull.degrees_of_freedom
    else:
        transform = Transform(*matches.splines.at(chosen), *grids)
    # With no click to check the matches, more of them are held out at a time.
    blocks = matches.blocks(_HALVINGS if clicked.any() else _HALVINGS - 1)
    errors[found] = np.linalg.norm(smoother.held_out_together(chosen, blocks), axis=1)
    progress(1, 1, "Fitting the matches")

    if model != "ffd" or (settings.criterion != "leave-one-out" and fixed is None):
        fit = fit_pairs(pairs, model, replace(settings, robust=True), grids, score, progress, weights)
        errors = np.where(pairs.automatic & (model == "ffd"), np.fmax(errors, fit.held_out_errors), fit.held_out_errors)
        return replace(fit, held_out_errors=errors, suspects=suspects)
    return Fit(
        transform=transform,
        model=model,
        regularization=float(chosen),
        degrees_of_freedom=float(smoother.spectrum.degrees_of_freedom(np.array([chosen]))[0]) + freedom,
        search=replace(matches.search, regularization=chosen) if fixed is None else Search(),
        held_out_errors=errors,
        suspects=suspects,
        weights=weights,
        notes=(),
    )


def _suspects(clicks: Clicks, matches: Matches, count: int, least_noise: float, size: float) -> Flags:
    """Clicks are judged against each other, since all of them may be rough. Far from any match, more is excused."""
    regularization = matches.search.regularization
    weight, _ = clicks.likeliest_weight(regularization, np.ones(count, bool), least_noise)
    pull = clicks.pull(regularization, np.full(count, weight))
    misses = np.linalg.norm(pull.held_out, axis=1) / np.sqrt(1 + pull.variances * weight / regularization)
    return np.asarray(misses > np.clip(_SUSPECT * np.median(misses), _ROUGH * size, _WILD * size))


def _settle(clicks: Clicks, matches: Matches, used: Flags, pinned: Flags, least_noise: float) -> tuple[Pull, float]:
    """The clicks' pull and weight. The warp is made suppler than the matches ask if that clearly helps.

    It does where a pin would drag a stiff warp off the matches, and where clicks bend a part that has none.
    """
    smoother, first = matches.splines.smoother, matches.search.regularization
    spectrum = smoother.spectrum
    highest = min(first / 10, spectrum.largest)
    decades = max(0, math.ceil(math.log10(highest / spectrum.least_useful)))
    tried = np.array([first, *highest * 0.1 ** np.arange(decades)])
    weights, costs = np.array([clicks.likeliest_weight(value, used & ~pinned, least_noise) for value in tried]).T
    pulls = [
        clicks.pull(value, np.where(pinned, np.inf, weight * used))
        for value, weight in zip(tried, weights, strict=True)
    ]
    errors = lengths(smoother.held_out(tried, np.array([pull.pushes.T for pull in pulls])))
    costs += _INDEPENDENT_MATCHES * np.log(mean_error(errors, smoother.weights, squared=False) + least_noise)
    costs[0] -= _CLEAR_GAIN
    best = int(np.argmin(costs))
    return pulls[best], float(weights[best])
