"""The fit to the automatic pairs alone. It is the slow part, and is kept while only clicks change."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.spatial import KDTree

from napari_supple._compute.core.arrays import Flags, Floats, Indices
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.core.progress import silent
from napari_supple._compute.registration.criteria import leave_one_out
from napari_supple._compute.registration.fitting import pixel_size, search_splines
from napari_supple._compute.registration.global_models import GlobalModel
from napari_supple._compute.registration.pairs import Pairs
from napari_supple._compute.registration.search import Search
from napari_supple._compute.registration.spline_model import SplineFit, SplineModel
from napari_supple._compute.transforms.lattice import Lattice

_NEIGHBOURS = {2: 10, 3: 18}
_STRAY = 6
"""Times the usual miss around it, by which a wrong match stands apart from them."""


@dataclass(frozen=True, eq=False)
class Matches:
    splines: SplineFit
    search: Search
    strays: Flags

    def blocks(self, halvings: int) -> list[Indices]:
        """Compact groups of the matches in use."""
        points, blocks = self.splines.model.affine.pairs.reference, [np.flatnonzero(self.splines.smoother.weights)]
        for _ in range(halvings):
            ordered = [
                rows[np.argsort(points[rows, points[rows].std(axis=0).argmax()], kind="stable")] for rows in blocks
            ]
            blocks = [half for rows in ordered for half in np.array_split(rows, min(2, len(rows)))]
        return blocks


@dataclass(frozen=True)
class _Job:
    points: bytes
    cells: tuple[int, ...]
    from_world: bytes
    grids: tuple[Grid | None, Grid | None]
    robust: bool
    squared: bool
    flow_step: float | None
    walk: str


def fit_matches(
    points: Floats,
    lattice: Lattice,
    grids: tuple[Grid | None, Grid | None],
    *,
    robust: bool,
    squared: bool,
    flow_step: float | None,
    walk: str,
) -> Matches:
    """`points` is (2, N, D): the reference and the moving side."""
    job = _Job(points.tobytes(), lattice.cells, lattice.from_world.tobytes(), grids, robust, squared, flow_step, walk)
    return _fit(job)


@lru_cache(maxsize=2)
def _fit(job: _Job) -> Matches:
    ndim, pixel = len(job.cells), pixel_size(job.grids[1])
    reference, moving = np.frombuffer(job.points).reshape(2, -1, ndim)
    nowhere = np.zeros(len(reference), bool)
    affine = GlobalModel.for_pairs(
        "affine", Pairs(reference, moving, np.arange(len(reference)), nowhere, ~nowhere), job.grids[0]
    )
    strays = _strays(affine, pixel)
    weights = 1.0 - (strays & job.robust)
    splines = SplineModel(affine, Lattice(job.cells, np.frombuffer(job.from_world).reshape(ndim + 1, -1))).fit(weights)
    scorer = leave_one_out(splines.smoother, weights, squared=job.squared)
    found = search_splines(splines, scorer, job.grids[0], job.flow_step or pixel, job.walk, silent)
    return Matches(splines, found, strays)


def _strays(affine: GlobalModel, pixel: float) -> Flags:
    """Matches far from a robust plane through their neighbours. Unlike a robust spline, it needs no decomposition."""
    reference = affine.pairs.reference
    gaps, near = KDTree(reference).query(reference, range(2, 2 + _NEIGHBOURS[reference.shape[1]]))
    offsets = (reference[near] - reference[:, None]) / np.maximum(gaps[:, -1:, None], 1e-9 * gaps.max() or 1)
    design = np.concatenate([np.ones((*near.shape, 1)), offsets], axis=2)
    shifts = affine.residuals(affine.matrix(np.ones(len(reference))))
    misses = np.linalg.norm(shifts - np.median(shifts[near], axis=1), axis=1)
    for _ in range(3):
        weights = 1 / (1 + (misses / max(2 * np.median(misses), 0.1 * pixel)) ** 4)[near]
        weighted = design.mT * (weights / weights.sum(axis=1, keepdims=True))[:, None]
        planes = np.linalg.solve(weighted @ design + np.diag([0, *[1e-3] * offsets.shape[2]]), weighted @ shifts[near])
        misses = np.linalg.norm(shifts - planes[:, 0], axis=1)
    usual = np.maximum(np.median(misses[near], axis=1), np.median(misses))
    return np.asarray(misses > np.maximum(_STRAY * usual, pixel))
