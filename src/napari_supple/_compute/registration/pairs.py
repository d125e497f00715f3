"""Landmark pairs: checked, with repeats merged, in an order that does not depend on the caller's."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from napari_supple._compute.core.arrays import Flags, Floats, Indices
from napari_supple._compute.core.checks import as_floats, check_finite_rows
from napari_supple._compute.core.errors import InputError

MOST_PAIRS = 5000
_SAME_POINT = 1e-9
"""As a share of the points' extent."""
_SAME_CLICK = 0.03
"""As a share of the usual gap between points."""


@dataclass(frozen=True, eq=False)
class Pairs:
    """Distinct pairs. The caller's row `i` is pair `pair_of_row[i]` here."""

    reference: Floats
    moving: Floats
    pair_of_row: Indices
    pinned: Flags
    automatic: Flags

    def __len__(self) -> int:
        return len(self.reference)

    @property
    def ndim(self) -> int:
        return int(self.reference.shape[1])

    @cached_property
    def places(self) -> Indices:
        """A label for each pair, shared by those whose reference points coincide."""
        return _group(self.reference, self.reference, *[_SAME_POINT * extent(self.reference)] * 2)

    @property
    def needs_bending(self) -> bool:
        """More pairs are pinned than an affine map can meet."""
        return len(set(self.places[self.pinned])) > self.ndim + 1

    def rows(self, chosen: Flags) -> Indices:
        return np.flatnonzero(chosen[self.pair_of_row])


def check_points(reference_points: ArrayLike, moving_points: ArrayLike) -> tuple[Floats, Floats]:
    reference, moving = (
        _check_one("reference_points", reference_points),
        _check_one("moving_points", moving_points),
    )
    if reference.shape[1] != moving.shape[1]:
        raise InputError(f"The reference points are {reference.shape[1]}D and the moving points {moving.shape[1]}D.")
    if len(reference) != len(moving):
        raise InputError(
            f"There are {len(reference)} reference points and {len(moving)} moving points. "
            "Points are paired by row, so add the missing partners or remove the spare points."
        )
    return reference, moving


def _check_one(name: str, values: ArrayLike) -> Floats:
    points = as_floats(name, values)
    if not points.size:
        raise InputError(f"{name} is empty. Give at least one pair.")
    if points.ndim != 2 or points.shape[1] not in (2, 3):
        raise InputError(f"{name} must have shape (N, 2) or (N, 3), one point a row; got {points.shape}.")
    if len(points) > MOST_PAIRS:
        raise InputError(f"{name} has {len(points)} points and the limit is {MOST_PAIRS}. Use a well-spread subset.")
    check_finite_rows(name, points)
    if (furthest := np.abs(points).max()) > 1e30:
        raise InputError(f"{name} has the coordinate {furthest:g}, which is no position. Remove unplaced points.")
    return points


def extent(points: Floats) -> float:
    return float(np.linalg.norm(np.ptp(points, axis=0)))


def merge_repeats(
    reference: Floats, moving: Floats, pinned: Flags | None = None, automatic: Flags | None = None
) -> Pairs:
    """A repeated pair predicts itself when it is held out, which would hide the error and choose no smoothing."""
    labels = _group(reference, moving, _SAME_CLICK * usual_gap(reference), _SAME_CLICK * usual_gap(moving))
    if 0 < np.mean(np.bincount(labels)[labels] > 1) < 0.25:  # A few close pairs are chance, and do no harm.
        labels = _group(reference, moving, _SAME_POINT * extent(reference), _SAME_POINT * extent(moving))
    pinned = np.zeros(len(labels), bool) if pinned is None else pinned
    has_pin = np.bincount(labels, pinned) > 0
    counted = pinned | ~has_pin[labels]  # A pinned pair is not moved by its repeats.
    counts = np.bincount(labels, counted)
    reference, moving = (
        np.stack([np.bincount(labels, column * counted) / counts for column in points.T], axis=1)
        for points in (reference, moving)
    )
    order = np.lexsort((*moving.T, *reference.T, np.linalg.norm(reference - np.median(reference, axis=0), axis=1)))
    found = np.zeros(len(counts), bool) if automatic is None else np.bincount(labels, pinned | ~automatic) == 0
    return Pairs(reference[order], moving[order], np.argsort(order)[labels], has_pin[order], found[order])


def usual_gap(points: Floats) -> float:
    """The median distance to a point's third neighbour."""
    return float(np.median(KDTree(points).query(points, [min(4, len(points))])[0]))


def _group(reference: Floats, moving: Floats, reference_reach: float, moving_reach: float) -> Indices:
    near = KDTree(reference).query_pairs(reference_reach, output_type="ndarray")
    near = near[np.linalg.norm(moving[near[:, 0]] - moving[near[:, 1]], axis=1) <= moving_reach]
    if not len(near):
        return np.arange(len(reference))
    links = coo_array((np.ones(len(near)), tuple(near.T)), shape=(len(reference),) * 2)
    return np.asarray(connected_components(links, directed=False)[1], dtype=np.intp)
