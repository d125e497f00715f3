"""Constant Flow Sampling for any model that is linear in its parameters."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.checks import as_floats, check_choice, check_finite_rows, check_positive
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.progress import Progress, silent
from napari_supple._compute.registration.criteria import leave_one_out
from napari_supple._compute.registration.pairs import MOST_PAIRS
from napari_supple._compute.registration.search import WALKS, Scorer, Search, search
from napari_supple._compute.registration.smoother import Smoother


class LinearModel:
    """The problem `min |design @ x - targets|^2 + lambda * |penalty @ x|^2`, solved for every lambda.

    Parameters
    ----------
    design : (N, P) array
        The model's basis functions at the data points.
    targets : (N,) or (N, D) array
    penalty : (R, P) array
    probes : (Q, P) array, optional
        The basis functions at the points where flow is measured. The data points by default.
    """

    def __init__(
        self, design: ArrayLike, targets: ArrayLike, penalty: ArrayLike, probes: ArrayLike | None = None
    ) -> None:
        design = _as_matrix("design", design)
        penalty = _as_matrix("penalty", penalty, design.shape[1])
        probes = design if probes is None else _as_matrix("probes", probes, design.shape[1])
        targets = as_floats("targets", targets)
        if targets.ndim not in (1, 2) or len(targets) != len(design) or not targets.size:
            raise InputError(f"targets must have a row for each of design's {len(design)}; got shape {targets.shape}.")
        if max(design.shape) > MOST_PAIRS:
            raise InputError(f"design has shape {design.shape}, and the limit is {MOST_PAIRS} rows and columns.")
        self._tail = targets.shape[1:]
        targets = targets.reshape(len(targets), -1)
        check_finite_rows("targets", targets)

        _, strengths, axes = np.linalg.svd(penalty, full_matrices=len(penalty) < design.shape[1])
        rank = np.count_nonzero(strengths > max(penalty.shape) * np.finfo(float).eps * strengths[0])
        self._free_axes, eased = axes[rank:].T, axes[:rank].T / strengths[:rank]
        features = design @ eased
        self._response = eased @ features.T
        self._smoother = Smoother(features @ features.T, design @ self._free_axes, targets, np.ones(len(design)))
        self._path = self._smoother.path(probes @ self._response, probes @ self._free_axes)

    def parameters(self, regularization: float) -> Floats:
        """The best `x` at this lambda: (P,) or (P, D)."""
        if not regularization >= 0:
            raise InputError(f"regularization must be at least 0; got {regularization!r}.")
        free, forces = self._smoother.solve(regularization)
        return np.reshape(self._free_axes @ free + self._response @ forces, (-1, *self._tail))


def _as_matrix(name: str, values: ArrayLike, columns: int | None = None) -> Floats:
    matrix = as_floats(name, values.toarray() if issparse(values) else values)  # type: ignore[union-attr]
    if matrix.ndim != 2 or not matrix.size or columns not in (None, matrix.shape[1]):
        wanted = "a matrix" if columns is None else f"a matrix with design's {columns} columns"
        raise InputError(f"{name} must be {wanted}; got shape {matrix.shape}.")
    check_finite_rows(name, matrix)
    return matrix


def constant_flow_sampling(
    model: LinearModel,
    criterion: Callable[[float], float] | None = None,
    *,
    flow_step: float = 1.0,
    walk: str = "exact",
    progress: Progress | None = None,
) -> Search:
    """Find the regularization that minimises `criterion`, sampling it at even steps of the model's output.

    From "Constant Flow Sampling: A Method to Automatically Select the Regularization Parameter in Image
    Registration" by Compte, Bartoli and Pizarro.

    Parameters
    ----------
    model : LinearModel
    criterion : callable, optional
        From lambda to a score; lower is better. The mean leave-one-out error by default.
    flow_step : float
        The paper's tau: the most that the prediction may move between samples, on average over the probes.
    walk : {"exact", "first-order-mean", "first-order-min", "first-order-max"}
        Measure the flow, or estimate it as the paper does, with one of its three ways to pool the decrease.
    progress : callable, optional

    Examples
    --------
    Smooth a noisy curve, with second differences as the penalty:

    >>> truth = np.sin(np.linspace(0, 6, 80))
    >>> noisy = truth + np.random.default_rng(0).normal(0, 0.2, 80)
    >>> model = LinearModel(np.eye(80), noisy, np.diff(np.eye(80), 2, axis=0))
    >>> smooth = model.parameters(constant_flow_sampling(model, flow_step=0.01).regularization)
    >>> bool(np.std(smooth - truth) < 0.5 * np.std(noisy - truth))
    True
    """
    if not isinstance(model, LinearModel):
        raise InputError(f"model must be a LinearModel; got {type(model).__name__}.")
    check_positive("flow_step", flow_step)
    check_choice("walk", walk, WALKS)
    smoother = model._smoother
    scorer = (
        leave_one_out(smoother, smoother.weights, squared=False) if criterion is None else Scorer.one_by_one(criterion)
    )
    return search(model._path, scorer, flow_step, walk, math.inf, progress or silent)
