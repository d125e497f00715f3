"""Translation, rigid, similarity and affine fits, many weightings at a time."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from napari_supple._compute.core.arrays import Flags, Floats
from napari_supple._compute.core.grid import Grid, affine_from, apply_affine
from napari_supple._compute.registration.pairs import Pairs, extent
from napari_supple._compute.registration.path import lengths

_THIN = 0.02
"""Points spread less than this share of their widest spread do not tell how space maps in that direction."""


def fewest_pairs(model: str, ndim: int) -> int:
    # A spline needs two pairs more than its affine part: with one, every smoothness scores alike.
    return {"translation": 1, "rigid": 2, "similarity": 2, "affine": ndim + 1, "ffd": ndim + 3}[model]


def step_down(model: str, n_places: int, ndim: int) -> str:
    """The richest model, up to `model`, that so many distinct reference points determine."""
    simpler = {"ffd": "affine", "affine": "similarity", "similarity": "translation", "rigid": "translation"}
    while n_places < fewest_pairs(model, ndim):
        model = simpler[model]
    return model


@dataclass(frozen=True, eq=False)
class _Fits:
    """B fits at once, in centred coordinates."""

    linear: Floats
    reference_centres: Floats
    moving_centres: Floats
    totals: Floats
    axes: Floats
    precisions: Floats
    """One over the weighted sum of squares along each of `axes`, or zero where the points are too thin."""


@dataclass(frozen=True, eq=False)
class GlobalModel:
    """A model and its pairs. Across a line or plane of points, an affine fit falls back on a similarity."""

    name: str
    pairs: Pairs
    thin: float = _THIN
    _fitted: dict[bytes, _Fits] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def for_pairs(cls, name: str, pairs: Pairs, reference_grid: Grid | None) -> "GlobalModel":
        """Trusts a thin direction after all if the image is as thin, or if its spread stands clear of the noise."""
        centred = pairs.reference - pairs.reference.mean(axis=0)
        _, spreads, axes = np.linalg.svd(centred / np.sqrt(len(pairs)), full_matrices=False)
        needed = np.full(len(spreads), np.inf)
        if (spare := len(pairs) - pairs.ndim - 1) >= 2 and extent(pairs.moving) > 0:
            targets = pairs.moving - pairs.moving.mean(axis=0)
            misses = targets - centred @ np.linalg.lstsq(centred, targets)[0]
            needed[:] = 5 * np.sqrt(np.sum(misses**2) / spare) * extent(pairs.reference) / extent(pairs.moving)
        if reference_grid is not None:
            needed = np.minimum(needed, 0.1 * np.ptp(reference_grid.corners() @ axes.T, axis=0))
        rescued = spreads[(spreads > np.maximum(needed, 1e-5 * spreads[0])) & (spreads < 2 * _THIN * spreads[0])]
        return cls(name, pairs, 0.1 * rescued.min() / spreads[0] if rescued.size else _THIN)

    def matrix(self, weights: Floats) -> Floats:
        fit = self._whole(weights)
        reference_centre = fit.reference_centres[0] + self._origins[0]
        return affine_from(fit.linear[0], fit.moving_centres[0] + self._origins[1] - fit.linear[0] @ reference_centre)

    def spanned_axes(self, weights: Floats) -> Floats:
        """As columns, the directions in which the weighted points are spread well."""
        fit = self._whole(weights)
        return np.compress(fit.precisions[0] > 0, fit.axes[0], axis=1)

    def distances(self, weights: Floats) -> Floats:
        """For (B, N) weights, the (B, N) distances that each fit leaves."""
        fits = self._fit(weights @ self._terms)
        reference, moving = self._centred
        offsets = fits.moving_centres[:, :, None] - fits.linear @ fits.reference_centres[:, :, None]
        return lengths(np.tensordot(fits.linear, reference.T, axes=1) + (offsets - moving.T))

    def held_out(self, weights: Floats) -> tuple[Floats, Floats]:
        """Each pair's residual under the fit to the others, and how many times the noise's variance it has."""
        if len(self.pairs) == 1:
            return np.full((1, self.pairs.ndim), np.nan), np.ones(1)
        fits = self._without_each(weights)
        reference, moving = self._centred
        levers = reference - fits.reference_centres
        residuals = moving - fits.moving_centres - np.einsum("nij,nj->ni", fits.linear, levers)
        reach = np.sum(np.einsum("ni,nij->nj", levers, fits.axes) ** 2 * fits.precisions, axis=1)
        return residuals, 1 + 1 / fits.totals + reach * (self.name != "translation")

    def indispensable(self, weights: Floats) -> Flags:
        """Pairs that alone span a direction, so that the others can neither predict nor contradict them."""
        if self.name != "affine":
            return np.zeros(len(self.pairs), bool)
        whole = self._whole(weights)
        levers = (self._centred[0] - whole.reference_centres) @ whole.axes[0]
        decisive = weights * (1 / whole.totals + levers**2 @ whole.precisions[0]) > 0.9
        if decisive.any():
            ranks = np.count_nonzero(self._without_each(weights).precisions, axis=1)
            decisive &= ranks < np.count_nonzero(whole.precisions)
        return np.asarray(decisive)

    def residuals(self, matrix: Floats) -> Floats:
        return self.pairs.moving - apply_affine(matrix, self.pairs.reference)

    @cached_property
    def _origins(self) -> tuple[Floats, Floats]:
        return np.median(self.pairs.reference, axis=0), np.median(self.pairs.moving, axis=0)

    @cached_property
    def _centred(self) -> tuple[Floats, Floats]:
        return self.pairs.reference - self._origins[0], self.pairs.moving - self._origins[1]

    @cached_property
    def _terms(self) -> Floats:
        """Per pair, the outer product of (1, reference, moving) and (1, reference). Their sums determine a fit."""
        left = np.column_stack([np.ones(len(self.pairs)), *self._centred])
        return np.reshape(left[:, :, None] * left[:, None, : self.pairs.ndim + 1], (len(left), -1))

    def _whole(self, weights: Floats) -> _Fits:
        if (key := weights.tobytes()) not in self._fitted:
            self._fitted[key] = self._fit(weights[None] @ self._terms)
        return self._fitted[key]

    def _without_each(self, weights: Floats) -> _Fits:
        return self._fit(weights @ self._terms - weights[:, None] * self._terms)

    def _fit(self, sums: Floats) -> _Fits:
        ndim = self.pairs.ndim
        sums = sums.reshape(len(sums), 2 * ndim + 1, ndim + 1)
        totals = sums[:, 0, 0]
        centres = sums[:, 1:, 0] / totals[:, None]
        products = sums[:, 1:, 1:] - centres[:, :, None] * sums[:, None, 0, 1:]
        squares, axes = np.linalg.eigh(products[:, :ndim])
        rounding = 1e-13 * np.max(self._centred[0] ** 2)
        spanned = squares > np.maximum(self.thin**2 * squares[:, -1:], rounding)
        squares = squares * spanned
        precisions = spanned / np.where(spanned, squares, 1)
        cross = (products[:, ndim:] @ axes) * spanned[:, None]
        linear: Floats
        if self.name == "translation":
            linear = np.broadcast_to(np.eye(ndim), cross.shape)
        elif self.name == "affine" and spanned.all():
            linear = (cross * precisions[:, None]) @ axes.mT
        else:
            linear = _rotations(cross @ axes.mT)
            if self.name != "rigid":
                size = squares.sum(axis=1)
                scale = np.divide(
                    np.sum(linear @ axes * cross, axis=(1, 2)), size, out=np.ones_like(size), where=size > 0
                )
                linear = linear * scale[:, None, None]
            if self.name == "affine":
                linear = np.where(spanned[:, None], cross * precisions[:, None], linear @ axes) @ axes.mT
        return _Fits(linear, centres[:, :ndim], centres[:, ndim:], totals, axes, precisions)


def _rotations(cross: Floats) -> Floats:
    """The best rotations for cross-covariances. A trace of the identity picks the least turn where several tie."""
    size = np.linalg.norm(cross, axis=(1, 2), keepdims=True)
    left, strengths, right = np.linalg.svd(cross)
    ties = (strengths[:, -2] <= 1e-12 * strengths[:, 0])[:, None, None]
    if ties.any():
        left, _, right = np.linalg.svd(cross + ties * np.where(size > 0, 1e-9 * size, 1) * np.eye(cross.shape[1]))
    left[:, :, -1] *= np.sign(np.linalg.det(left @ right))[:, None]
    return np.asarray(left @ right)
