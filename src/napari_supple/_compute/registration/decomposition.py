"""The modes of a weighted smoothing problem, found over its points or over its features, whichever are fewer."""

from dataclasses import dataclass

import numpy as np

from napari_supple._compute.core.arrays import Floats


@dataclass(frozen=True, eq=False)
class Factored:
    """The kernel `features.T @ features`, which is never formed."""

    features: Floats

    def __matmul__(self, forces: Floats) -> Floats:
        return self.features.T @ (self.features @ forces)

    def __getitem__(self, rows: object) -> Floats:
        return np.asarray(self.features.T[rows] @ self.features)  # type: ignore[call-overload]


Kernel = Floats | Factored


@dataclass(frozen=True, eq=False)
class Modes:
    """
    Attributes
    ----------
    eigenvalues, vectors : (K,) and (N, K) arrays
        The penalised modes and their forces. A factored kernel leaves out the many that move nothing.
    span : (N, R) array
        The same for the free functions.
    solve_free : (F, N) array
        The weighted pseudo-inverse of the free functions.
    """

    eigenvalues: Floats
    vectors: Floats
    span: Floats
    solve_free: Floats


def decompose(kernel: Kernel, free: Floats, weights: Floats) -> Modes:
    used = np.flatnonzero(weights)
    roots = np.sqrt(weights[used])[:, None]
    span, strengths, right = np.linalg.svd(roots * free[used], full_matrices=False)
    rank = int(np.sum(strengths > 1e-12 * strengths.max(initial=0)))
    span = span[:, :rank]
    solve_free = np.zeros(free.shape[::-1])
    solve_free[:, used] = (right[:rank].T / strengths[:rank]) @ (roots * span).T
    if isinstance(kernel, Factored):
        eigenvalues, modes = _over_features(roots * kernel.features.T[used], span)
    else:
        eigenvalues, modes = _over_points(roots * kernel[np.ix_(used, used)] * roots.T, span)

    def forces(columns: Floats) -> Floats:
        spread = np.zeros((len(weights), columns.shape[1]))
        spread[used] = roots * columns
        return spread

    return Modes(eigenvalues, forces(modes), forces(span), solve_free)


def _over_points(weighted: Floats, span: Floats) -> tuple[Floats, Floats]:
    # Project the free functions out, and give them a negative eigenvalue so that they sort first.
    rank = span.shape[1]
    coupling = weighted @ span
    coupling -= span @ (span.T @ coupling - (np.trace(weighted) or 1) * np.eye(rank)) / 2
    weighted -= np.hstack([span, coupling]) @ np.hstack([coupling, span]).T
    eigenvalues, modes = np.linalg.eigh(weighted)
    return np.maximum(eigenvalues[rank:], 0), modes[:, rank:]


def _over_features(weighted: Floats, span: Floats) -> tuple[Floats, Floats]:
    """The first mode is empty, and stands for all those of eigenvalue 0."""
    weighted -= span @ (span.T @ weighted)
    eigenvalues, mixes = np.linalg.eigh(weighted.T @ weighted)
    kept = eigenvalues > 1e-15 * max(eigenvalues[-1], 0)
    mixes = np.pad(mixes[:, kept] / np.sqrt(eigenvalues[kept]), [(0, 0), (1, 0)])
    return np.append(0, eigenvalues[kept]), weighted @ mixes
