"""Pairs that a fit must meet exactly."""

from dataclasses import replace

import numpy as np

from napari_supple._compute.core.arrays import Flags, Floats
from napari_supple._compute.registration.global_models import GlobalModel

_PIN_WEIGHT = 1e8


class Pins:
    """Splits a smoothing problem in two: what the pinned points settle, and a smaller one that leaves them still.

    Attributes
    ----------
    solve_free : (R, N) array
        From values to the free coefficients that the pins determine.
    open_free : (R, K) array
        The mixes of free functions that vanish at every pin.
    forced : (N, M) array
        Modes of force on the pins alone, of unit energy. They are fitted in full at every regularization.
    rows : (K,) array
        The pinned points.
    reactions : (K, N) array
        The forces on the pins that hold them in place against a unit force at each point.
    """

    def __init__(self, kernel_rows: Floats, free: Floats, pinned: Flags) -> None:
        self.rows = rows = np.flatnonzero(pinned)
        left, strengths, right = np.linalg.svd(free[rows])
        rank = int(np.sum(strengths > 1e-7 * strengths[0]))
        self.solve_free: Floats = np.zeros(free.shape[::-1])
        self.solve_free[:, rows] = (right[:rank].T / strengths[:rank]) @ left[:, :rank].T
        self.open_free = right[rank:].T

        among = kernel_rows[:, rows]
        energies, modes = np.linalg.eigh(left[:, rank:].T @ among @ left[:, rank:])
        possible = energies > 1e-12 * np.trace(among)  # Two pins on one spot cannot both be met.
        self.forced: Floats = np.zeros((len(free), np.count_nonzero(possible)))
        self.forced[rows] = left[:, rank:] @ (modes[:, possible] / np.sqrt(energies[possible]))

        self.reactions = -(free @ self.solve_free[:, rows]).T
        self.reactions -= self.forced[rows] @ (self.forced[rows].T @ (kernel_rows + among @ self.reactions))
        self.n_settled = rank + self.forced.shape[1]

    def balanced(self, forces: Floats) -> Floats:
        """(N, K) forces with their reactions added."""
        forces = forces.copy()
        forces[self.rows] += self.reactions @ forces
        return forces

    def stilled(self, values: Floats) -> Floats:
        """The transpose of `balanced`: (N, K) values less what their values at the pins settle."""
        return values + self.reactions.T @ values[self.rows]


def weigh_pins(model: GlobalModel, weights: Floats, pinned: Flags) -> tuple[GlobalModel, Floats]:
    """The model and weights under which a global fit meets the pins, as far as it can."""
    if not pinned.any():
        return model, weights
    if model.spanned_axes(weights).shape[1] == model.pairs.ndim:
        model = replace(model, thin=1e-7)  # Beside two such weights, all other spread would look thin.
    return model, np.where(pinned, _PIN_WEIGHT, weights)
