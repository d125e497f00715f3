"""How wrong a registration is likely to be at each place, and where one more pair would help most."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.checks import as_floats
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.threads import split
from napari_supple._compute.registration.pairs import usual_gap
from napari_supple._compute.registration.result import Registration

_NOISE = 0.4
"""A click's variance, where the deformation has that of the kernel at the usual gap between landmarks."""
_PAIRS_IN_PRIOR = 3
_MOST_PAIRS = 400
_POINTS_PER_CHUNK = 4096
_MOST_CANDIDATES = 2000


class ErrorMap:
    """The error to expect at any reference point, in moving world units.

    It grows away from the landmarks as a thin-plate spline's variance does, and is scaled by the held-out errors
    of the pairs nearby.

    Examples
    --------
    >>> from napari_supple import data, register_landmarks
    >>> pair = data.sections()
    >>> errors = ErrorMap(register_landmarks(pair.reference_points, pair.moving_points))
    >>> centre, corner = errors([[600, 640], [0, 0]])
    >>> bool(centre < corner)
    True
    """

    def __init__(self, registration: Registration) -> None:
        used = np.flatnonzero((registration.weights > 0) & np.isfinite(registration.held_out_errors))
        used = np.random.default_rng(0).permutation(used)[:_MOST_PAIRS]
        points = registration.reference_points[used]
        if len(np.unique(points, axis=0)) < points.shape[1] + 2:
            raise InputError(f"Judging the error takes {points.shape[1] + 2} trusted pairs; there are {len(used)}.")
        self._centre, self._gap = points.mean(axis=0), usual_gap(np.unique(points, axis=0))
        self._points = self._scaled(points)

        noise, affine = 1 / registration.weights[used], _affine_terms(self._points)
        # A slight doubt about the affine part keeps points on a line or plane solvable.
        system = np.block(
            [[_kernel(self._points, self._points) + np.diag(noise), affine], [affine.T, -1e-2 * np.eye(len(affine.T))]]
        )
        self._inverse = np.linalg.inv(system)
        held_out_variances = np.maximum(1 / self._inverse.diagonal()[: len(used)] - noise, 0) + 1
        self._surprises = registration.held_out_errors[used] / np.sqrt(held_out_variances)

    def __call__(self, points: ArrayLike) -> Floats:
        """For (..., D) reference points."""
        scaled = self._scaled(points)
        flat = scaled.reshape(-1, scaled.shape[-1])
        errors = np.empty(len(flat))
        for chunk in split(len(flat), len(flat) // _POINTS_PER_CHUNK):
            rows = self._rows(flat[chunk])
            variances = 1 + np.maximum(-np.einsum("ij,ij->i", rows @ self._inverse, rows), 0)
            errors[chunk] = np.sqrt(variances) * self._local_scale(flat[chunk])
        return errors.reshape(scaled.shape[:-1])

    def suggest(self, candidates: ArrayLike) -> int:
        """The row of (N, D) `candidates` at which a new pair would most lower the error over all of them."""
        scaled = self._scaled(candidates)
        if scaled.ndim != 2 or not 0 < len(scaled) <= _MOST_CANDIDATES:
            raise InputError(f"candidates must be 1 to {_MOST_CANDIDATES} points, one a row; got {scaled.shape}.")
        rows = self._rows(scaled)
        covariances = _kernel(scaled, scaled) - rows @ self._inverse @ rows.T
        variances = 1 + np.maximum(covariances.diagonal(), 0)
        remaining = np.maximum(variances - covariances**2 / variances[:, None], 1)
        return int(np.argmin(np.sqrt(remaining) @ self._local_scale(scaled)))

    def _scaled(self, points: ArrayLike) -> Floats:
        points = as_floats("points", points)
        if points.shape[-1:] != self._centre.shape:
            raise InputError(f"This error map takes points of shape (N, {len(self._centre)}); got {points.shape}.")
        return np.asarray((points - self._centre) / self._gap)

    def _rows(self, points: Floats) -> Floats:
        return np.hstack([_kernel(points, self._points), _affine_terms(points)])

    def _local_scale(self, points: Floats) -> Floats:
        nearness = np.exp(-cdist(points, self._points, "sqeuclidean") / 2)
        total = nearness @ self._surprises + _PAIRS_IN_PRIOR * self._surprises.mean()
        return np.asarray(total / (nearness.sum(axis=1) + _PAIRS_IN_PRIOR))


def _kernel(first: Floats, second: Floats) -> Floats:
    distances = cdist(first, second)
    bending = -distances if first.shape[1] == 3 else distances**2 * np.log(np.maximum(distances, 1e-12))
    return np.asarray(bending / _NOISE)


def _affine_terms(points: Floats) -> Floats:
    return np.column_stack([points, np.full(len(points), 1e3)])
