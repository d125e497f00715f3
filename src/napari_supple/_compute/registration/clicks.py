"""Adding a few clicks to a finished fit of many matches, exactly and without a new decomposition.

The fit is read as a Gaussian process. Given the matches, the misses of the clicks have a small covariance matrix,
which also tells how rough the clicks are.
"""

from dataclasses import dataclass

import numpy as np

from napari_supple._compute.core.arrays import Flags, Floats
from napari_supple._compute.core.grid import apply_affine
from napari_supple._compute.registration.bending import Bending
from napari_supple._compute.registration.spline_model import SplineFit
from napari_supple._compute.transforms.lattice import Spline

_WEIGHTS_TRIED = np.logspace(0, -10, 61)
_SIZES_TRIED = np.linspace(-2, 8, 21)
_SIZE_SPREAD = 2.0
"""How far the log variance of the deformation may be from what the matches show of it."""


@dataclass(frozen=True, eq=False)
class Pull:
    """What the clicks do at one regularization."""

    regularization: float
    forces: Floats
    pushes: Floats
    """The change in the forces on the matches."""
    held_out: Floats
    variances: Floats
    degrees_of_freedom: float


class Clicks:
    def __init__(self, matches: SplineFit, reference: Floats, moving: Floats) -> None:
        self._matches, self._smoother = matches, matches.smoother
        smoother, lattice = matches.smoother, matches.model.bending.lattice
        self._bending = Bending(lattice, reference)
        responses = self._bending.coefficients(np.eye(len(reference)))
        self._across = lattice.field_at(responses, matches.model.affine.pairs.reference)
        # A force on a click is balanced by forces on the matches, so that no affine map feels it.
        self._balance = (matches.free_at(reference) @ smoother.solve_free).T
        left = self._across - smoother.kernel @ self._balance
        self._modes = left.T @ smoother.vectors
        self._prior = self._bending.kernel() - self._across.T @ self._balance - self._balance.T @ left
        self._leverage = self._balance.T @ self._balance
        stiffest = matches.matrix(smoother.solve(np.inf)[0])
        self._misses = moving - apply_affine(stiffest, reference)

    def likeliest_weight(self, regularization: float, chosen: Flags, least_noise: float) -> tuple[float, float]:
        """The weight, beside a match's 1, that best explains the misses of the `chosen`, and its negative log odds."""
        if not chosen.any():
            return 1.0, 0.0
        misses, covariance = self._given_matches(regularization)
        spreads, axes = np.linalg.eigh(covariance[np.ix_(chosen, chosen)])
        squares, ndim = np.sum((axes.T @ misses[chosen]) ** 2, axis=1), misses.shape[1]
        size = self._smoother.energy(regularization) / (ndim * self._smoother.weights.sum())
        sizes = max(size, least_noise**2 / regularization) * np.exp(_SIZES_TRIED)
        variances = np.maximum(spreads, 0) + regularization / _WEIGHTS_TRIED[:, None]
        costs = np.outer(np.sum(squares / variances, axis=1), 1 / sizes) + (_SIZES_TRIED / _SIZE_SPREAD) ** 2
        costs += ndim * (np.log(variances).sum(axis=1)[:, None] + len(squares) * np.log(sizes))
        return float(_WEIGHTS_TRIED[costs.min(axis=1).argmin()]), float(costs.min() / 2)

    def pull(self, regularization: float, weights: Floats) -> Pull:
        """A weight of 0 leaves a click out, and an infinite one pins it."""
        misses, covariance = self._given_matches(regularization)
        used = weights > 0
        noise = regularization / weights[used]
        among = covariance[np.ix_(used, used)] + np.diag(noise)
        scales = np.outer(*[np.abs(np.diag(among)) ** -0.5] * 2)
        inverse = np.linalg.pinv(among * scales, 1e-13, hermitian=True) * scales  # Two pins may share a spot.
        forces, variances = np.zeros_like(misses), np.diag(covariance).copy()
        forces[used], variances[used] = inverse @ misses[used], 1 / np.diag(inverse) - noise
        held_out = misses - covariance @ forces
        held_out[used] = forces[used] / np.diag(inverse)[:, None]
        gains = self._smoother.spectrum.gains(np.array([regularization]))
        pushes = -self._balance @ forces - self._smoother.vectors @ (gains.T * (self._modes.T @ forces))
        freedom = float(np.sum(1 - noise * np.diag(inverse)))
        return Pull(regularization, forces, pushes, held_out, np.maximum(variances, 0), freedom)

    def warp(self, pull: Pull) -> tuple[Floats, Spline]:
        """The affine matrix and the spline of the fit to matches and clicks."""
        smoother, bending = self._smoother, self._matches.model.bending
        free, forces = smoother.solve(pull.regularization)
        moved = smoother.kernel @ pull.pushes + (self._across - pull.regularization * self._balance) @ pull.forces
        coefficients = bending.coefficients(forces + pull.pushes) + self._bending.coefficients(pull.forces)
        return self._matches.matrix(free - smoother.solve_free @ moved), Spline(bending.lattice, coefficients)

    def _given_matches(self, regularization: float) -> tuple[Floats, Floats]:
        """How far the clicks lie from the fit to the matches, and that fit's covariance there."""
        scaled = self._modes * self._smoother.spectrum.gains(np.array([regularization]))
        covariance = self._prior + regularization * self._leverage - scaled @ self._modes.T
        return self._misses - scaled @ self._smoother.amplitudes, (covariance + covariance.T) / 2
