"""The public `register_landmarks`."""

from contextlib import nullcontext

import numpy as np
from numpy.typing import ArrayLike

from napari_supple._compute.core.arrays import Floats, ImageLike
from napari_supple._compute.core.checks import as_floats, check_integer
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid, check_grid
from napari_supple._compute.core.progress import Progress, silent
from napari_supple._compute.core.threads import serial_blas
from napari_supple._compute.registration import doubts
from napari_supple._compute.registration.domain import MOST_CELLS
from napari_supple._compute.registration.fitting import fit_pairs
from napari_supple._compute.registration.global_models import step_down
from napari_supple._compute.registration.match_fitting import fit_with_matches, has_enough_matches
from napari_supple._compute.registration.pairs import Pairs, check_points, merge_repeats
from napari_supple._compute.registration.photometric import image_grid, photometric_score
from napari_supple._compute.registration.result import Registration
from napari_supple._compute.registration.settings import PHOTOMETRIC_CRITERIA, Criterion, RegistrationSettings
from napari_supple._compute.resampling.axes import ChannelAxis

_FEWEST_PAIRS_FOR_THREADED_BLAS = 600
_FEWEST_MATCHES_FOR_THREADED_BLAS = 1200


def register_landmarks(
    reference_points: ArrayLike,
    moving_points: ArrayLike,
    *,
    model: str = "ffd",
    regularization: float | str = "auto",
    criterion: Criterion = "leave-one-out",
    squared: bool = False,
    n_folds: int = 5,
    test_pairs: ArrayLike | None = None,
    flow_step: float | None = None,
    walk: str = "exact",
    robust: bool = True,
    weights: ArrayLike | None = None,
    pinned: ArrayLike | None = None,
    automatic: ArrayLike | None = None,
    cells: int | None = None,
    reference_grid: Grid | None = None,
    moving_grid: Grid | None = None,
    reference_image: ImageLike | None = None,
    moving_image: ImageLike | None = None,
    mask: ImageLike | None = None,
    channel_axis: ChannelAxis = None,
    progress: Progress | None = None,
) -> Registration:
    """Fit a map from reference to moving coordinates, as smooth as the landmarks ask for.

    The smoothness is chosen as in "Constant Flow Sampling: A Method to Automatically Select the Regularization
    Parameter in Image Registration" by Compte, Bartoli and Pizarro.

    Parameters
    ----------
    reference_points, moving_points : (N, D) arrays
        World coordinates in array order, (z,) y, x, paired by row. At most 5000 pairs.
    model : {"ffd", "affine", "similarity", "rigid", "translation"}
        "ffd" is an affine map plus a cubic B-spline. With too few pairs a simpler model is used, with a note.
    regularization : "auto" or float
        The weight lambda of the bending energy, which has no unit. 0 meets every pair; infinity is affine.
    criterion : str or callable
        What "auto" minimises: "leave-one-out", "v-fold", "train-test", "photometric", "photometric-correlation"
        (for unlike stains), or a function from a `Transform` to a score.
    squared : bool
        Score squared errors, as the paper does, and not plain ones.
    n_folds : int
        The V of "v-fold".
    test_pairs : row numbers or (N,) booleans, optional
        The test set of "train-test"; 30% of the pairs by default. The final fit uses them too.
    flow_step : float, optional
        The paper's tau, in moving world units: the most that the warp moves, on average, between two sampled
        regularizations. One pixel of `moving_grid` by default.
    walk : {"exact", "first-order-mean", "first-order-min", "first-order-max"}
        Measure the flow, or estimate it as the paper does.
    robust : bool
        Leave suspect pairs out and down-weight doubtful ones. Suspects are flagged either way.
    weights : (N,) array, optional
        From 0 to 1, such as those of an earlier fit. They replace the search for suspects, which are those at 0.
    pinned : row numbers or (N,) booleans, optional
        Pairs that the warp meets exactly, even if they are suspects. A note says if the model cannot.
    automatic : row numbers or (N,) booleans, optional
        Pairs that were found in the images, as by `refine_registration`. Clicks give way to them as far as they are
        rougher. A refit with the same automatic pairs reuses most of the work.
    cells : int, optional
        Spline cells along the longest side. By default 32 in 2D and 16 in 3D, and more if the points are huddled.
    reference_grid, moving_grid : Grid, optional
        Where the images lie. The spline covers the reference image, and `warp` uses both.
    reference_image, moving_image : arrays, optional
        Needed by the photometric criteria. They stand in for a grid that is not given.
    mask : array, optional
        The reference pixels that the photometric criteria compare.
    channel_axis : int or sequence of int, optional
        Axes of the two images that are not space, as in `warp`.
    progress : callable, optional
        `progress(done, total, stage)`; it may raise `Cancelled`.

    Examples
    --------
    >>> reference = np.random.default_rng(0).uniform(0, 500, (40, 2))
    >>> moving = reference + 10 * np.sin(reference[:, ::-1] / 150)
    >>> moving[[3, 7]] = moving[[7, 3]]
    >>> registration = register_landmarks(reference, moving)
    >>> np.flatnonzero(registration.suspects).tolist(), registration.expected_error < 1
    ([3, 7], True)
    """
    reference, moving = check_points(reference_points, moving_points)
    ndim = reference.shape[1]
    settings = RegistrationSettings(
        model=model,
        regularization=regularization,
        criterion=criterion,
        squared=squared,
        n_folds=n_folds,
        test_pairs=None if test_pairs is None else _as_rows("test_pairs", test_pairs, len(reference)),
        flow_step=flow_step,
        walk=walk,
        robust=robust,
        pinned=() if pinned is None else _as_rows("pinned", pinned, len(reference)),
        automatic=() if automatic is None else _as_rows("automatic", automatic, len(reference)),
        cells=cells,
    )
    if cells is not None:
        check_integer(f"In {ndim}D, cells", cells, 1, MOST_CELLS[ndim])
    check_grid("reference_grid", reference_grid, ndim)
    check_grid("moving_grid", moving_grid, ndim)
    if reference_image is not None:
        reference_grid = image_grid("reference_image", reference_image, reference_grid, ndim, channel_axis)
    if moving_image is not None:
        moving_grid = image_grid("moving_image", moving_image, moving_grid, ndim, channel_axis)

    score = criterion if callable(criterion) else None
    if criterion in PHOTOMETRIC_CRITERIA:
        if reference_image is None or moving_image is None or reference_grid is None or moving_grid is None:
            raise InputError(f"criterion={criterion!r} compares the images: give reference_image and moving_image.")
        images, correlation = (reference_image, moving_image), criterion == "photometric-correlation"
        score = photometric_score(
            images,
            (reference_grid, moving_grid),
            mask,
            channel_axis,
            correlation=correlation,
            squared=squared,
        )
    elif mask is not None:
        raise InputError(f"mask is only used by the photometric criteria, and criterion is {criterion!r}.")

    grids = reference_grid, moving_grid
    marks = (np.isin(np.arange(len(reference)), rows) for rows in (settings.pinned, settings.automatic))
    pairs = merge_repeats(reference, moving, *marks)
    possible = model if pairs.needs_bending else step_down(model, int(pairs.places.max()) + 1, ndim)
    _check_units(possible, grids)
    trust = None if weights is None else _as_trust(weights, pairs)
    matched = has_enough_matches(pairs)
    threaded = len(pairs) >= (_FEWEST_MATCHES_FOR_THREADED_BLAS if matched else _FEWEST_PAIRS_FOR_THREADED_BLAS)
    with nullcontext() if threaded else serial_blas():
        job = pairs, possible, settings, grids, score, progress or silent
        fit = fit_with_matches(*job) if matched else fit_pairs(*job, trust)
        folded = fit.transform.folded_fraction()
    notes = (
        *doubts.about_agreement(pairs, fit.held_out_errors, fit.weights),
        *doubts.about_result(pairs, fit.suspects, fit.weights, fit.transform, folded),
        *doubts.about_pins(pairs, fit.model, fit.transform),
        *doubts.about_input(pairs, model, possible, grids),
        *fit.notes,
        *fit.search.notes,
    )
    return Registration(
        transform=fit.transform,
        model=fit.model,
        regularization=fit.regularization,
        degrees_of_freedom=fit.degrees_of_freedom,
        search=fit.search,
        held_out_errors=fit.held_out_errors[pairs.pair_of_row],
        suspects=fit.suspects[pairs.pair_of_row],
        weights=fit.weights[pairs.pair_of_row],
        folded_fraction=folded,
        notes=notes,
        reference_points=reference,
        moving_points=moving,
        settings=settings,
    )


def _as_rows(name: str, chosen: ArrayLike, n_pairs: int) -> tuple[int, ...]:
    try:
        return tuple(np.arange(n_pairs)[np.ravel(chosen)].tolist()) if np.size(chosen) else ()
    except IndexError as error:
        raise InputError(f"{name} must be row numbers, or one boolean a pair ({error}).") from None


def _as_trust(weights: ArrayLike, pairs: Pairs) -> Floats:
    weights = as_floats("weights", weights)
    if weights.shape != pairs.pair_of_row.shape or not ((weights >= 0) & (weights <= 1)).all():
        raise InputError(f"weights must be one number from 0 to 1 for each of the {len(pairs.pair_of_row)} pairs.")
    if pairs.automatic.any():
        raise InputError("Automatic pairs are weighted by their agreement, so give weights or automatic, not both.")
    trust = np.zeros(len(pairs))
    np.maximum.at(trust, pairs.pair_of_row, weights)
    if np.count_nonzero(trust) < min(len(pairs), pairs.ndim + 1):
        raise InputError(f"weights leaves {np.count_nonzero(trust)} pairs in the fit. Remove the others instead.")
    return trust


def _check_units(model: str, grids: tuple[Grid | None, Grid | None]) -> None:
    units = [grid.unit for grid in grids if grid is not None and grid.unit is not None]
    if model in ("rigid", "translation") and len(set(units)) > 1:
        raise InputError(
            f"{doubts.MODEL_NAMES[model].capitalize()} keeps lengths, so both grids need one unit; got {units}."
        )
