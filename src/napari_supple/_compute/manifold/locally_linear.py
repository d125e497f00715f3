"""Locally linear embedding, from distances alone."""

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import csr_array, diags_array, eye_array
from scipy.sparse.linalg import eigsh

from napari_supple._compute.core.arrays import Floats, Indices

_RIDGE = 1e-3
_MOST_FRAMES_FOR_DENSE = 400


def mixing_weights(to_neighbors: Floats, among_neighbors: Floats) -> Floats:
    """Weights, summing to 1, that best rebuild frames from their neighbours, by (N, k) and (N, k, k) distances."""
    unit = np.maximum(to_neighbors.max(axis=1, keepdims=True), np.finfo(float).tiny)
    squares = (to_neighbors / unit) ** 2
    products = (squares[:, :, None] + squares[:, None] - (among_neighbors / unit[..., None]) ** 2) / 2
    values, vectors = np.linalg.eigh(products)
    # A metric that is not Euclidean gives negative eigenvalues. They show how far the others can be trusted.
    ridge = _RIDGE * np.maximum(squares.sum(axis=1, keepdims=True), 1) - np.minimum(values[:, :1], 0)
    weights = np.einsum("nij,nj->ni", vectors, vectors.sum(axis=1) / (np.maximum(values, 0) + ridge))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def locally_linear(neighbors: Indices, weights: Floats, bridged: csr_array | None, n_axes: int) -> Floats:
    """(T, n_axes) unit vectors that the weights rebuild best. The links of `bridged` hold a split graph together."""
    count, wanted = len(neighbors), min(n_axes, len(neighbors) - 1)
    starts = np.arange(count + 1) * neighbors.shape[1]
    misfit = eye_array(count) - csr_array((weights.ravel(), neighbors.ravel(), starts), shape=(count, count))
    cost = misfit.T @ misfit
    if bridged is not None:
        links = (bridged > 0).astype(float)
        cost = cost + _RIDGE * (diags_array(links.sum(axis=1)) - links)
    if count <= max(_MOST_FRAMES_FOR_DENSE, 3 * wanted):
        axes = eigh(cost.toarray(), subset_by_index=(0, wanted))[1]
    else:
        start = np.random.default_rng(0).standard_normal(count)
        values, axes = eigsh(cost.tocsc(), wanted + 1, sigma=-1e-12, v0=start, tol=1e-10)
        axes = axes[:, np.argsort(values)]
    coordinates = np.zeros((count, n_axes))
    coordinates[:, :wanted] = axes[:, 1:] - axes[:, 1:].mean(axis=0)
    return coordinates
