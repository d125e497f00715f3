"""Penalised least squares for every regularization at once, from one eigendecomposition."""

import numpy as np

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.registration.path import Path, Spectrum


class Smoother:
    """Minimises `sum(weights * |targets - free @ b - kernel @ a|^2) + lambda * a.T @ kernel @ a`.

    `free` holds the unpenalised functions at the N points. A point of weight zero is left out altogether.
    """

    def __init__(self, kernel: Floats, free: Floats, targets: Floats, weights: Floats, least_useful: float = 0) -> None:
        self.weights = weights
        self._kernel, self._free, self._targets = kernel, free, targets
        used = np.flatnonzero(weights)
        roots = np.sqrt(weights[used])[:, None]
        span, strengths, right = np.linalg.svd(roots * free[used], full_matrices=False)
        rank = int(np.sum(strengths > 1e-12 * strengths.max(initial=0)))
        span = span[:, :rank]
        self._solve_free = np.zeros(free.shape[::-1])
        self._solve_free[:, used] = (right[:rank].T / strengths[:rank]) @ (roots * span).T

        # Project the free functions out, and give them a negative eigenvalue so that they sort first.
        weighted = roots * kernel[np.ix_(used, used)] * roots.T
        coupling = weighted @ span
        coupling -= span @ (span.T @ coupling - (np.trace(weighted) or 1) * np.eye(rank)) / 2
        weighted -= np.hstack([span, coupling]) @ np.hstack([coupling, span]).T
        eigenvalues, vectors = np.linalg.eigh(weighted)
        self.spectrum = Spectrum(np.maximum(eigenvalues[rank:], 0), rank, least_useful)
        self._vectors = np.zeros((len(weights), len(used) - rank))
        self._vectors[used] = roots * vectors[:, rank:]
        self._unexplained = targets - free @ (self._solve_free @ targets)
        self._amplitudes = self._vectors.T @ self._unexplained

    def solve(self, regularization: float) -> tuple[Floats, Floats]:
        """The free coefficients `b` and the forces `a`."""
        forces = self._vectors @ (self.spectrum.gains(np.array([regularization])).T * self._amplitudes)
        return self._solve_free @ (self._targets - self._kernel @ forces), forces

    def path(self, kernel_rows: Floats, free_rows: Floats) -> Path:
        """How the fit varies with the regularization at other points, given their rows of `kernel` and `free`."""
        modes = (kernel_rows - free_rows @ (self._solve_free @ self._kernel)) @ self._vectors
        return Path(self.spectrum, modes, self._amplitudes)

    def held_out(self, regularizations: Floats) -> Floats:
        """The (L, D, N) residual of each point under the fit to the others. NaN where they leave it open."""
        gains = self.spectrum.relative_gains(regularizations)
        forces = Path(self.spectrum, self._vectors, self._amplitudes).combine(gains)
        squares = self._vectors**2
        checkable = squares.sum(axis=1) > 1e-9 * self.weights
        residuals = forces / np.where(checkable, gains @ squares.T, np.nan)[:, None]
        if (unused := np.flatnonzero(self.weights == 0)).size:
            path = self.path(self._kernel[unused], self._free[unused])
            residuals[:, :, unused] = self._unexplained[unused].T - path.combine(self.spectrum.gains(regularizations))
        return residuals

    def held_out_variances(self, regularization: float) -> Floats:
        """The relative variance of each held-out residual, were the point's own weight 1. No weight may be 0."""
        diagonal = self._vectors**2 @ self.spectrum.gains(np.array([regularization]))[0]
        with np.errstate(divide="ignore"):
            return np.asarray(np.maximum(1 / (diagonal * regularization) - 1 / self.weights, 0) + 1)
