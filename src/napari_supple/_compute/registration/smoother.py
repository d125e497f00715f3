"""Penalised least squares for every regularization at once, from one eigendecomposition."""

from functools import cached_property

import numpy as np

from napari_supple._compute.core.arrays import Flags, Floats, Indices
from napari_supple._compute.registration.decomposition import Factored, Kernel, decompose
from napari_supple._compute.registration.path import Path, Spectrum
from napari_supple._compute.registration.pins import Pins


class Smoother:
    """Minimises `sum(weights * |targets - free @ b - kernel @ a|^2) + lambda * a.T @ kernel @ a`.

    `free` holds the unpenalised functions at the N points. A point of weight zero is left out altogether, and one
    that is `pinned` is met exactly.
    """

    def __init__(
        self,
        kernel: Kernel,
        free: Floats,
        targets: Floats,
        weights: Floats,
        least_useful: float = 0,
        pinned: Flags | None = None,
    ) -> None:
        self.weights, self.pinned = weights, np.zeros(len(weights), bool) if pinned is None else pinned
        self.kernel, self._free, self._targets = kernel, free, targets
        pins = Pins(kernel[self.pinned], free, self.pinned) if self.pinned.any() else None
        forced: Floats
        if pins is None:
            modes, forced = decompose(kernel, free, weights), np.zeros((len(weights), 0))
            self.vectors, self._span, self.solve_free = modes.vectors, modes.span, modes.solve_free
        else:
            modes, forced = (
                decompose(_stilled(kernel, pins), free @ pins.open_free, weights * ~self.pinned),
                pins.forced,
            )
            self.vectors, self._span = pins.balanced(modes.vectors), pins.balanced(modes.span)
            solve_open = modes.solve_free - modes.solve_free @ free @ pins.solve_free
            self.solve_free = pins.solve_free + pins.open_free @ solve_open
        self.spectrum = Spectrum(modes.eigenvalues, modes.span.shape[1] + (pins.n_settled if pins else 0), least_useful)
        self._pin_forces, self._pin_gains = forced @ (forced.T @ targets), np.sum(forced**2, axis=1)
        remaining = targets - kernel @ self._pin_forces
        self._unexplained = remaining - free @ (self.solve_free @ remaining)
        self.amplitudes = self.vectors.T @ self._unexplained
        self._squares = self.vectors**2
        self._idle_forces = self._add_idle_modes(pins) if isinstance(kernel, Factored) else None
        self._checkable = self._squares.sum(axis=1) + self._pin_gains > 1e-9 * self.weights

    def _add_idle_modes(self, pins: Pins | None) -> Floats:
        """The modes that move nothing still carry residuals. Together they are what the listed ones leave over."""
        weights = self.weights * ~self.pinned
        squares = weights.copy()
        forces: Floats = weights[:, None] * self._unexplained
        if pins is not None:
            squares[pins.rows] = pins.reactions**2 @ weights
            forces = pins.balanced(weights[:, None] * pins.stilled(self._unexplained))
        self._squares[:, 0] = np.maximum(squares - self._squares.sum(axis=1) - np.sum(self._span**2, axis=1), 0)
        return forces - self.vectors @ self.amplitudes - self._span @ (self._span.T @ self._unexplained)

    def solve(self, regularization: float) -> tuple[Floats, Floats]:
        """The free coefficients `b` and the forces `a`."""
        forces = self.vectors @ (self.spectrum.gains(np.array([regularization])).T * self.amplitudes)
        forces += self._pin_forces
        return self.solve_free @ (self._targets - self.kernel @ forces), forces

    def path(self, kernel_rows: Floats, free_rows: Floats) -> Path:
        """How the fit varies with the regularization at other points, given their rows of `kernel` and `free`."""
        modes = (kernel_rows - free_rows @ (self.kernel @ self.solve_free.T).T) @ self.vectors
        return Path(self.spectrum, modes, self.amplitudes)

    def held_out(self, regularizations: Floats, pushes: Floats | None = None) -> Floats:
        """The (L, D, N) residual of each point under the fit to the others. NaN where they leave it open.

        `pushes` are further (L, D, N) forces on the points.
        """
        gains = self.spectrum.relative_gains(regularizations)
        forces = self._forces(gains) if pushes is None else self._forces(gains) + pushes
        residuals = forces / np.where(self._checkable, gains @ self._squares.T + self._pin_gains, np.nan)[:, None]
        if (unused := np.flatnonzero(self.weights == 0)).size:
            residuals[:, :, unused] = self._unexplained[unused].T - self._unused.combine(
                self.spectrum.gains(regularizations)
            )
        return residuals

    def held_out_together(self, regularization: float, groups: list[Indices]) -> Floats:
        """Like `held_out` at one regularization, as (N, D), with each group of used points left out whole. No pins."""
        gains = self.spectrum.relative_gains(np.array([regularization]))
        forces, residuals = self._forces(gains)[0].T, self.held_out(np.array([regularization]))[0].T
        idle_gain = 0 if self._idle_forces is None else gains[0, 0]
        for rows in groups:
            vectors, span = self.vectors[rows], self._span[rows]
            among = (vectors * (gains - idle_gain)) @ vectors.T + idle_gain * (
                np.diag(self.weights[rows]) - span @ span.T
            )
            residuals[rows] = np.linalg.solve(among + 1e-12 * np.trace(among) * np.eye(len(rows)), forces[rows])
        return np.asarray(residuals)

    def held_out_variances(self, regularization: float) -> Floats:
        """The relative variance of each held-out residual, were the point's own weight 1. No weight may be 0."""
        diagonal = self._squares @ self.spectrum.gains(np.array([regularization]))[0]
        with np.errstate(divide="ignore"):
            return np.asarray(np.maximum(1 / (diagonal * regularization) - 1 / self.weights, 0) + 1)

    def energy(self, regularization: float) -> float:
        """The minimum, over lambda."""
        return float(np.sum(self._forces(self.spectrum.gains(np.array([regularization])))[0].T * self._unexplained))

    @cached_property
    def _unused(self) -> Path:
        return self.path(self.kernel[self.weights == 0], self._free[self.weights == 0])

    def _forces(self, gains: Floats) -> Floats:
        forces = Path(self.spectrum, self.vectors, self.amplitudes).combine(gains) + self._pin_forces.T
        return forces if self._idle_forces is None else forces + gains[:, :1, None] * self._idle_forces.T


def _stilled(kernel: Kernel, pins: Pins) -> Kernel:
    """The kernel of the splines that leave the pins still."""
    if isinstance(kernel, Factored):
        return Factored(pins.stilled(kernel.features.T).T)
    return pins.stilled(pins.stilled(kernel).T)
