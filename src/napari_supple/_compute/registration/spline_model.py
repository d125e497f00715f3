"""The free-form deformation: an affine part plus a B-spline with a bending penalty."""

import math
from dataclasses import dataclass

import numpy as np

from napari_supple._compute.core.arrays import Flags, Floats
from napari_supple._compute.core.grid import Grid, affine_from
from napari_supple._compute.registration.bending import Bending
from napari_supple._compute.registration.criteria import mean_error
from napari_supple._compute.registration.decomposition import Factored
from napari_supple._compute.registration.global_models import GlobalModel
from napari_supple._compute.registration.pairs import extent
from napari_supple._compute.registration.path import Path, lengths
from napari_supple._compute.registration.smoother import Smoother
from napari_supple._compute.transforms.lattice import Lattice
from napari_supple._compute.transforms.transform import Spline

_ROUGH_SAMPLES_PER_DECADE = 3
_PAIRS_PER_MODE = 1.3
"""With more, it is quicker to solve for the modes than for the pairs."""
_DETAIL_SHARE = 0.01
"""Much below the lattice's unresolved detail, a fit meets close points by swinging wildly where there are none."""


class SplineModel:
    """What all weightings of one set of pairs share."""

    def __init__(self, affine: GlobalModel, lattice: Lattice) -> None:
        self.affine = affine
        self.bending = Bending(lattice, affine.pairs.reference)
        few_modes = len(affine.pairs) > _PAIRS_PER_MODE * math.prod(lattice.shape)
        self._kernel = Factored(self.bending.features()) if few_modes else self.bending.kernel()
        self._last: Smoother | None = None

    def fit(self, weights: Floats, pinned: Flags | None = None) -> "SplineFit":
        # The smoother corrects the affine fit, and only along the directions that the points span.
        reference = self.affine.pairs.reference
        base = self.affine.matrix(weights)
        axes = self.affine.spanned_axes(weights).T / extent(reference)
        to_free = np.vstack([np.column_stack([axes, -axes @ reference.mean(axis=0)]), np.eye(len(base))[-1]])
        pinned = (weights > 0) & (False if pinned is None else pinned)
        last = self._last
        if last is None or not (np.array_equal(last.weights, weights) and np.array_equal(last.pinned, pinned)):
            free, targets = _lift(reference) @ to_free.T, self.affine.residuals(base)
            least_useful = _DETAIL_SHARE * self.bending.unresolved
            last = self._last = Smoother(self._kernel, free, targets, weights, least_useful, pinned)
        return SplineFit(self, last, base, to_free)

    def held_out(self, weights: Floats) -> tuple[Floats, Floats]:
        """As `GlobalModel.held_out`, at a roughly chosen smoothness. Variances need all weights above zero."""
        smoother = self.fit(weights).smoother
        tried = smoother.spectrum.log_grid(_ROUGH_SAMPLES_PER_DECADE)
        residuals = smoother.held_out(tried)
        best = np.argmin(mean_error(lengths(residuals), weights, squared=False))
        variances = smoother.held_out_variances(tried[best]) if weights.all() else np.ones(len(weights))
        return residuals[best].T, variances


@dataclass(frozen=True, eq=False)
class SplineFit:
    """The fits for one weighting, at every regularization."""

    model: SplineModel
    smoother: Smoother
    base: Floats
    to_free: Floats

    def at(self, regularization: float) -> tuple[Floats, Spline | None]:
        """The affine matrix and the spline."""
        free, forces = self.smoother.solve(regularization)
        bending = self.model.bending
        return self.matrix(free), Spline(bending.lattice, bending.coefficients(forces)) if forces.any() else None

    def matrix(self, free: Floats) -> Floats:
        correction = free.T @ self.to_free
        return affine_from(self.base[:-1, :-1] + correction[:, :-1], self.base[:-1, -1] + correction[:, -1])

    def free_at(self, points: Floats) -> Floats:
        return _lift(points) @ self.to_free.T

    def path(self, probes: Grid) -> Path:
        free_rows = self.free_at(probes.points().reshape(-1, probes.ndim))
        return self.smoother.path(self.model.bending.kernel_on(probes), free_rows)

    def without(self, group: Flags) -> Smoother:
        return self.model.fit(self.smoother.weights * ~group, self.smoother.pinned).smoother


def _lift(points: Floats) -> Floats:
    return np.column_stack([points, np.ones(len(points))])
