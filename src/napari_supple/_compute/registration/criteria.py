"""The criteria that score a regularization on landmarks that were held out."""

from collections.abc import Callable, Sequence

import numpy as np

from napari_supple._compute.core.arrays import Flags, Floats
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.registration.pairs import Pairs
from napari_supple._compute.registration.path import lengths
from napari_supple._compute.registration.search import Scorer
from napari_supple._compute.registration.smoother import Smoother

_BATCH = 256
_TEST_SHARE = 0.3


def mean_error(errors: Floats, weights: Floats, *, squared: bool) -> Floats:
    """The weighted mean of each row of (L, N) distances, over those that exist."""
    counted = (weights > 0) & ~np.isnan(errors).any(axis=0)
    if not counted.any():
        return np.full(len(errors), np.nan)
    return np.asarray(errors[:, counted] ** (2 if squared else 1) @ (weights[counted] / weights[counted].sum()))


def leave_one_out(smoother: Smoother, weights: Floats, *, squared: bool) -> Scorer:
    return Scorer(lambda values: mean_error(lengths(smoother.held_out(values)), weights, squared=squared), _BATCH)


def held_out_groups(
    without: Callable[[Flags], Smoother], groups: Sequence[Flags], weights: Floats, *, squared: bool
) -> Scorer:
    """The error of each group under the fit `without` it: V-fold for a partition, train/test for one group."""
    smoothers = [without(group) for group in groups]

    def score(values: Floats) -> Floats:
        errors = np.full((len(values), len(weights)), np.nan)
        for group, smoother in zip(groups, smoothers, strict=True):
            errors[:, group] = lengths(smoother.held_out(values)[:, :, group])
        return mean_error(errors, weights, squared=squared)

    return Scorer(score, _BATCH)


def folds(usable: Flags, n_folds: int) -> list[Flags]:
    """The usable pairs dealt into groups, at random but always alike."""
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(usable))
    return [np.isin(np.arange(len(usable)), part) for part in np.array_split(shuffled, min(n_folds, len(shuffled)))]


def held_back(pairs: Pairs, usable: Flags, test_rows: tuple[int, ...] | None) -> Flags:
    """The test set of a train/test split."""
    spare = np.count_nonzero(usable) - pairs.ndim - 2
    if test_rows is None:
        count = max(1, min(round(_TEST_SHARE * np.count_nonzero(usable)), spare))
        chosen = np.random.default_rng(0).permutation(np.flatnonzero(usable))[:count]
    else:
        chosen = pairs.pair_of_row[list(test_rows)]
    test = np.isin(np.arange(len(pairs)), chosen) & usable
    if test_rows is not None and not 0 < np.count_nonzero(test) <= spare:
        raise InputError(
            f"test_pairs names {np.count_nonzero(test)} usable pairs. It needs at least 1, and must leave "
            f"{pairs.ndim + 2} of the {np.count_nonzero(usable)} for training."
        )
    return test
