"""Penalised least squares for every regularization at once, from one eigendecomposition."""

import numpy as np

from napari_supple._compute.core.arrays import Flags, Floats
from napari_supple._compute.registration.path import Path, Spectrum
from napari_supple._compute.registration.pins import Pins


class Smoother:
    """Minimises `sum(weights * |targets - free @ b - kernel @ a|^2) + lambda * a.T @ kernel @ a`.

    `free` holds the unpenalised functions at the N points. A point of weight zero is left out altogether, and one
    that is `pinned` is met exactly.
    """

    def __init__(
        self,
        kernel: Floats,
        free: Floats,
        targets: Floats,
        weights: Floats,
        least_useful: float = 0,
        pinned: Flags | None = None,
    ) -> None:
        self.weights, self.pinned = weights, np.zeros(len(weights), bool) if pinned is None else pinned
        self._kernel, self._free, self._targets = kernel, free, targets
        if self.pinned.any():
            pins = Pins(kernel, free, self.pinned)
            rest = pins.balance.T @ kernel @ pins.balance, free @ pins.open_free, weights * ~self.pinned
            eigenvalues, vectors, solve_open, n_free = _decompose(*rest)
            self._vectors, forced, n_free = pins.balance @ vectors, pins.forced, n_free + pins.n_settled
            self._solve_free = pins.solve_free + pins.open_free @ (solve_open - solve_open @ free @ pins.solve_free)
        else:
            eigenvalues, self._vectors, self._solve_free, n_free = _decompose(kernel, free, weights)
            forced = np.zeros((len(weights), 0))
        self.spectrum = Spectrum(eigenvalues, n_free, least_useful)
        self._pin_forces, self._pin_gains = forced @ (forced.T @ targets), np.sum(forced**2, axis=1)
        remaining = targets - kernel @ self._pin_forces
        self._unexplained = remaining - free @ (self._solve_free @ remaining)
        self._amplitudes = self._vectors.T @ self._unexplained

    def solve(self, regularization: float) -> tuple[Floats, Floats]:
        """The free coefficients `b` and the forces `a`."""
        forces = self._vectors @ (self.spectrum.gains(np.array([regularization])).T * self._amplitudes)
        forces += self._pin_forces
        return self._solve_free @ (self._targets - self._kernel @ forces), forces

    def path(self, kernel_rows: Floats, free_rows: Floats) -> Path:
        """How the fit varies with the regularization at other points, given their rows of `kernel` and `free`."""
        modes = (kernel_rows - free_rows @ (self._solve_free @ self._kernel)) @ self._vectors
        return Path(self.spectrum, modes, self._amplitudes)

    def held_out(self, regularizations: Floats) -> Floats:
        """The (L, D, N) residual of each point under the fit to the others. NaN where they leave it open."""
        gains = self.spectrum.relative_gains(regularizations)
        forces = Path(self.spectrum, self._vectors, self._amplitudes).combine(gains) + self._pin_forces.T
        squares = self._vectors**2
        checkable = squares.sum(axis=1) + self._pin_gains > 1e-9 * self.weights
        residuals = forces / np.where(checkable, gains @ squares.T + self._pin_gains, np.nan)[:, None]
        if (unused := np.flatnonzero(self.weights == 0)).size:
            path = self.path(self._kernel[unused], self._free[unused])
            residuals[:, :, unused] = self._unexplained[unused].T - path.combine(self.spectrum.gains(regularizations))
        return residuals

    def held_out_variances(self, regularization: float) -> Floats:
        """The relative variance of each held-out residual, were the point's own weight 1. No weight may be 0."""
        diagonal = self._vectors**2 @ self.spectrum.gains(np.array([regularization]))[0]
        with np.errstate(divide="ignore"):
            return np.asarray(np.maximum(1 / (diagonal * regularization) - 1 / self.weights, 0) + 1)


def _decompose(kernel: Floats, free: Floats, weights: Floats) -> tuple[Floats, Floats, Floats, int]:
    """The penalised modes' eigenvalues and forces, the weighted pseudo-inverse of `free`, and its rank."""
    used = np.flatnonzero(weights)
    roots = np.sqrt(weights[used])[:, None]
    span, strengths, right = np.linalg.svd(roots * free[used], full_matrices=False)
    rank = int(np.sum(strengths > 1e-12 * strengths.max(initial=0)))
    span = span[:, :rank]
    solve_free = np.zeros(free.shape[::-1])
    solve_free[:, used] = (right[:rank].T / strengths[:rank]) @ (roots * span).T

    # Project the free functions out, and give them a negative eigenvalue so that they sort first.
    weighted = roots * kernel[np.ix_(used, used)] * roots.T
    coupling = weighted @ span
    coupling -= span @ (span.T @ coupling - (np.trace(weighted) or 1) * np.eye(rank)) / 2
    weighted -= np.hstack([span, coupling]) @ np.hstack([coupling, span]).T
    eigenvalues, modes = np.linalg.eigh(weighted)
    vectors = np.zeros((len(weights), len(used) - rank))
    vectors[used] = roots * modes[:, rank:]
    return np.maximum(eigenvalues[rank:], 0), vectors, solve_free, rank
