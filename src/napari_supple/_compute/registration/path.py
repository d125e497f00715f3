"""How a linear model's prediction moves as its regularization changes."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.threads import split

_STEPS_PER_CHUNK = 32


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Mode k of a fit is scaled by 1 / (eigenvalues[k] + lambda). `n_free` more modes are not penalised."""

    eigenvalues: Floats
    n_free: int
    least_useful: float = 0
    """No search goes below this regularization."""

    @cached_property
    def largest(self) -> float:
        return float(self.eigenvalues.max(initial=0)) or 1.0

    def log_grid(self, per_decade: int) -> Floats:
        """Descending, over all the regularizations that change the fit. The range follows the data's units."""
        high = 1e4 * self.largest
        low = max(1e-3 * self.eigenvalues.min(initial=self.largest), 1e-10 * self.largest)
        low = max(low, min(self.least_useful, self.largest))
        steps = math.ceil(per_decade * math.log10(high / low) - 1e-6)
        return np.asarray(high * (low / high) ** (np.arange(steps + 1) / steps))

    def gains(self, regularizations: Floats) -> Floats:
        return 1 / (self.eigenvalues + np.maximum(regularizations, 1e-12 * self.largest)[:, None])

    def relative_gains(self, regularizations: Floats) -> Floats:
        """For ratios of gains, which stay finite at infinite regularization."""
        return self.gains(np.minimum(regularizations, 1e16 * self.largest))

    def degrees_of_freedom(self, regularizations: Floats) -> Floats:
        return np.asarray(self.n_free + self.gains(regularizations) @ self.eigenvalues)


@dataclass(frozen=True, eq=False)
class Path:
    """At P points, the prediction is the stiffest one plus `modes @ diag(gains) @ amplitudes`."""

    spectrum: Spectrum
    modes: Floats
    amplitudes: Floats

    def combine(self, gains: Floats) -> Floats:
        """(L, D, P) values for (L, K) gains."""
        shape = len(gains), self.amplitudes.shape[1]
        scaled = (gains[:, None] * self.amplitudes.T).reshape(math.prod(shape), gains.shape[1])
        return (scaled @ self.modes.T).reshape(*shape, len(self.modes))

    def flows(self, regularizations: Floats) -> Floats:
        """The mean distance that the points move from each regularization to the next. Exact."""
        changes = np.diff(self.spectrum.gains(regularizations), axis=0)
        chunks = split(len(changes), len(changes) // _STEPS_PER_CHUNK)
        return np.concatenate([lengths(self.combine(changes[chunk])).mean(axis=1) for chunk in chunks])

    def rates(self, regularization: float) -> Floats:
        """The distance that each point moves per unit of regularization."""
        return np.asarray(lengths(self.combine(self.spectrum.gains(np.array([regularization])) ** 2))[0])


def lengths(vectors: Floats) -> Floats:
    """(L, P) lengths of (L, D, P) vectors."""
    return np.asarray(np.sqrt(np.einsum("ldp,ldp->lp", vectors, vectors)))
