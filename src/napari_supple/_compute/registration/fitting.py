"""From checked pairs to a transform: weigh the pairs, choose the smoothness, fit."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from napari_supple._compute.core.arrays import Flags, Floats
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.registration import criteria, doubts
from napari_supple._compute.registration.domain import lattice_for, probe_grid
from napari_supple._compute.registration.global_models import GlobalModel, fewest_pairs
from napari_supple._compute.registration.pairs import Pairs, extent
from napari_supple._compute.registration.path import lengths
from napari_supple._compute.registration.pins import weigh_pins
from napari_supple._compute.registration.robust import robust_weights
from napari_supple._compute.registration.search import Scorer, Search, search
from napari_supple._compute.registration.settings import RegistrationSettings
from napari_supple._compute.registration.spline_model import SplineFit, SplineModel
from napari_supple._compute.transforms.transform import Transform

_ROUNDING = 1e-11
_FLOW_PER_AFFINE_ERROR = 4
"""A warp that has moved this many times the affine fit's error is only oscillating."""
_STEPS_ALWAYS_ALLOWED = 500


@dataclass(frozen=True, eq=False)
class Fit:
    """The parts of a `Registration`, by distinct pair."""

    transform: Transform
    model: str
    regularization: float
    degrees_of_freedom: float
    search: Search
    held_out_errors: Floats
    suspects: Flags
    weights: Floats
    notes: tuple[str, ...]


def fit_pairs(
    pairs: Pairs,
    model: str,
    settings: RegistrationSettings,
    grids: tuple[Grid | None, Grid | None],
    score: Callable[[Transform], float] | None,
    progress: Progress,
    trust: Floats | None = None,
) -> Fit:
    """`score` replaces the criteria that hold landmarks out, and `trust` the search for mispaired ones."""
    progress(0, 1, "Preparing the fit")
    pixel = pixel_size(grids[1])
    base = GlobalModel.for_pairs("affine" if model == "ffd" else model, pairs, grids[0])
    spline = SplineModel(base, lattice_for(pairs.reference, grids[0], settings.cells)) if model == "ffd" else None
    if trust is None:
        trust = robust_weights(base, (spline or base).held_out, pixel, progress)
    weights = np.where(pairs.pinned | (not settings.robust), 1, trust)
    held, held_weights = weigh_pins(base, weights, pairs.pinned)
    matrix = held.matrix(held_weights)
    _check_not_flat(matrix)
    fit = Fit(
        transform=Transform(matrix, None, *grids),
        model=base.name,
        regularization=math.inf,
        degrees_of_freedom=_global_degrees_of_freedom(base.name, pairs.ndim),
        search=Search(),
        held_out_errors=np.linalg.norm(held.held_out(held_weights)[0], axis=1),
        suspects=trust == 0,
        weights=weights,
        notes=tuple(doubts.about_layout(base, weights)),
    )
    if spline is None:
        return fit
    if _affine_error(base, matrix, weights) <= _ROUNDING * (extent(pairs.moving) + np.abs(pairs.moving).max()):
        return replace(
            fit,
            notes=(*fit.notes, "An affine map fits the pairs exactly, so there is no smoothness to choose."),
        )
    if np.count_nonzero(weights) < fewest_pairs("ffd", pairs.ndim) and not pairs.needs_bending:
        return replace(fit, notes=(*fit.notes, "Fitted an affine map: too few trusted pairs remain for more."))

    splines, lone = spline.fit(weights, pairs.pinned), base.indispensable(weights)
    found = Search()
    if settings.regularization == "auto":
        if score is None:
            scorer = _landmark_scorer(splines, weights * ~lone, settings)
        else:
            scorer = Scorer.one_by_one(lambda value: score(Transform(*splines.at(value), *grids)))
        found = search_splines(splines, scorer, grids[0], settings.flow_step or pixel, settings.walk, progress)
    chosen = np.array([found.regularization if settings.regularization == "auto" else settings.regularization], float)
    errors = lengths(splines.smoother.held_out(chosen))[0]
    return replace(
        fit,
        transform=Transform(*splines.at(chosen[0]), *grids),
        model="ffd",
        regularization=float(chosen[0]),
        degrees_of_freedom=float(splines.smoother.spectrum.degrees_of_freedom(chosen)[0]),
        search=found,
        held_out_errors=np.where(lone | np.isnan(errors), fit.held_out_errors, errors),
    )


def pixel_size(grid: Grid | None) -> float:
    return 1.0 if grid is None else float(grid.spacing.min())


def search_splines(
    splines: SplineFit, scorer: Scorer, grid: Grid | None, flow_step: float, walk: str, progress: Progress
) -> Search:
    affine, weights = splines.model.affine, splines.smoother.weights
    held, held_weights = weigh_pins(affine, weights, splines.smoother.pinned)
    affine_error = _affine_error(affine, held.matrix(held_weights), weights)
    most_flow = max(_FLOW_PER_AFFINE_ERROR * affine_error, _STEPS_ALWAYS_ALLOWED * flow_step)
    path = splines.path(probe_grid(splines.model.bending.lattice, grid))
    return search(path, scorer, flow_step, walk, most_flow, progress)


def _affine_error(affine: GlobalModel, matrix: Floats, weights: Floats) -> float:
    return math.sqrt(np.average(np.sum(affine.residuals(matrix) ** 2, axis=1), weights=weights))


def _landmark_scorer(splines: SplineFit, weights: Floats, settings: RegistrationSettings) -> Scorer:
    if settings.criterion == "leave-one-out":
        return criteria.leave_one_out(splines.smoother, weights, squared=settings.squared)
    if settings.criterion == "v-fold":
        groups = criteria.folds(weights > 0, settings.n_folds)
    else:
        groups = [criteria.held_back(splines.model.affine.pairs, weights > 0, settings.test_pairs)]
    return criteria.held_out_groups(splines.without, groups, weights, squared=settings.squared)


def _global_degrees_of_freedom(model: str, ndim: int) -> float:
    turns = ndim * (ndim - 1) / 2
    return 1 + {"translation": 0, "rigid": turns, "similarity": turns + 1, "affine": ndim**2}[model] / ndim


def _check_not_flat(matrix: Floats) -> None:
    stretches = np.linalg.svd(matrix[:-1, :-1], compute_uv=False)
    if stretches[-1] <= 1e-7 * stretches[0]:
        raise InputError(
            "The moving points lie on one point, line or plane while the reference points do not, or are mirrored "
            "so that no turn fits. The map would flatten the image: check the points and the model."
        )
