"""Coarse to fine, from a rough warp to one that follows the pictures."""

import math
from dataclasses import dataclass

import numpy as np

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.matching.evidence import evidence
from napari_supple._compute.matching.field import Anchors, Field
from napari_supple._compute.matching.filters import shape_at
from napari_supple._compute.matching.levels import Level, correlations, odds_of
from napari_supple._compute.matching.scores import cell_scores
from napari_supple._compute.matching.sources import Picture
from napari_supple._compute.transforms.transform import Transform

_FEWEST_PIXELS = {2: 6_000, 3: 12_000}
_QUICK_PIXELS = {2: 300_000, 3: 500_000}
_ALIKE = 0.6
"""Only pictures that correlate so well gain from levels beyond the quick ones. Serial sections do not."""
_LEAST_EVIDENCE = 5.0, 3.0
"""For the first level that is used, and for later ones."""
_REACH = {2: (5, 3, 2), 3: (3, 2, 2)}
"""Of the first search, the usual ones, and those of large levels, in the level's pixels."""
_STIFFNESS = {2: (120.0, 25.0, 5.0), 3: (3.0, 2.0, 0.3)}
"""Of the first level, the second, and the rest. Few large pixels are easily misled."""
_SPREADS = 3.0, 2.0, 1.4, 1.0
_CLICK_SPREAD = {2: 0.0045, 3: 0.018}
"""As a share of the picture's longest side."""
_CLICK_WEIGHT = 10.0
STAGE = "Matching the images"
LOG = []

@dataclass(frozen=True, eq=False)
class Descent:
    """The warp, the finest level that had anything to match, and the sign of its detail's correlation."""

    transform: Transform
    level: Level
    polarity: float
    evidence: list[float]
    """Of each level that was used, before it was fitted."""


def zoom_of(transform: Transform) -> float:
    return float(abs(np.linalg.det(transform.matrix)) ** (1 / transform.ndim))


def spacings(grid: Grid, finest: float) -> list[float]:
    """Of the levels, coarsest first."""
    found = [finest]
    while math.prod(shape_at(grid, 2 * found[0])) >= _FEWEST_PIXELS[grid.ndim]:
        found.insert(0, 2 * found[0])
    return found


def descend(
    start: Transform,
    pictures: tuple[Picture, Picture, Picture | None],
    finest: float,
    clicks: tuple[Floats, Floats],
    progress: Progress,
) -> Descent | None:
    """`pictures` are the reference, the moving one and the mask. None if no level has anything to match."""
    grid = pictures[0].grid
    ndim, field, result, likeness = grid.ndim, Field.over(grid, start), None, 0.0
    wanted = spacings(grid, finest)
    for done, spacing in enumerate(wanted):
        progress(done, len(wanted) + 1, STAGE)
        large = math.prod(shape_at(grid, spacing)) > _QUICK_PIXELS[ndim]
        if large and result is not None and likeness < _ALIKE:
            break
        level = Level(*pictures, spacing, zoom_of(start))
        turns = 1 if large else 2
        used = [] if result is None else result.evidence
        for turn in range(turns):
            first = not used and not turn
            box, transform = level.box(_REACH[ndim][0 if first else 1 + large]), field.transform
            moved = level.laid_over(transform)
            alike = correlations(level.described, moved)
            polarity = float(np.clip(alike[0] / max(alike[1:].mean(), 0.02), -1, 1))
            moved[0] *= polarity
            scores = cell_scores(level.described, moved, level.cell, box)
            if not turn:
                found = evidence(scores, box)
                LOG.append((round(found,1),round(alike[0],2),round(alike[1:].mean(),2)))
                if found < _LEAST_EVIDENCE[bool(used)]:
                    break
            spreads = tuple(spread for spread in _SPREADS if spread <= 0.7 * max(box.reach) or spread <= 1)
            stiffness = _STIFFNESS[ndim][min(len(used) + (spacing == finest and not first), 2)] * (turns - turn)
            anchors = _anchors(level, transform, clicks)
            field = field.improved(odds_of(level.pooled(scores)), box, level.grid, level.cells, spreads, stiffness, anchors)
            likeness = max(abs(alike[0]), alike[1:].mean())
            result = Descent(field.transform, level, polarity, [*used, found])
    return result


def _anchors(level: Level, transform: Transform, clicks: tuple[Floats, Floats]) -> Anchors:
    reference, moving = (points[level.cells.contains(clicks[0])] for points in clicks)
    cells = np.ravel_multi_index(tuple(np.rint(level.cells.to_index(reference)).astype(int).T), level.cells.shape, "clip")
    shifts = np.linalg.solve(transform.matrix[:-1, :-1] @ level.grid.affine[:-1, :-1], (moving - transform(reference)).T)
    side = max(level.grid.spacing * level.grid.shape)
    return Anchors(cells, shifts, _CLICK_SPREAD[level.grid.ndim] * side / level.spacing, _CLICK_WEIGHT)
