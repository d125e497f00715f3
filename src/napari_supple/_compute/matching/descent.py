"""Coarse to fine, from a rough warp to one that follows the pictures."""

import math
from dataclasses import dataclass

import numpy as np

from napari_supple._compute.core.arrays import Floats, Pixels
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.matching.evidence import evidence
from napari_supple._compute.matching.field import Anchors, Field
from napari_supple._compute.matching.filters import shape_at
from napari_supple._compute.matching.levels import Level, correlations, odds_of
from napari_supple._compute.matching.scores import Box, cell_scores
from napari_supple._compute.matching.sources import Picture
from napari_supple._compute.transforms.transform import Transform

_FEWEST_PIXELS = {2: 6_000, 3: 12_000}
_QUICK_PIXELS = {2: 300_000, 3: 500_000}
_ALIKE = 0.6
"""Only pictures that correlate so well gain from levels beyond the quick ones. Serial sections do not."""
_LEAST_EVIDENCE, _PROOF = (4.0, 3.0), (8.0, 4.5)
"""To use a level, and to keep the result: of the first level that is used, and of a later one."""
_REACH = {2: (5, 3, 2), 3: (3, 2, 2)}
"""Of the first search, the usual ones, and those of large levels, in the level's pixels."""
_STIFFNESS = {2: (120.0, 25.0, 5.0), 3: (3.0, 2.0, 0.3)}
"""Of the first level, the second, and the rest. Few large pixels are easily misled."""
_SPREADS = 3.0, 2.0, 1.4, 1.0
_CLICK_SPREAD = {2: 0.0045, 3: 0.018}
"""As a share of the picture's longest side."""
_CLICK_WEIGHT = 10.0
"""Of a click, beside a cell of the picture."""


@dataclass(frozen=True, eq=False)
class Descent:
    """The warp, the finest level that had anything to match, and the sign of its detail's correlation."""

    transform: Transform
    level: Level
    polarity: float
    likeness: float
    unfitted: Pixels
    """The moving picture at that level, described before the warp was fitted to it."""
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
    wanted, used = spacings(grid, finest), list[float]()
    for done, spacing in enumerate(wanted):
        progress(done, len(wanted), "Matching the images")
        large = math.prod(shape_at(grid, spacing)) > _QUICK_PIXELS[ndim]
        if large and used and likeness < _ALIKE:
            break
        level = Level(*pictures, spacing, zoom_of(start))
        seen = _Look.of(level, field, _REACH[ndim][1 + large if used else 0])
        if (found := evidence(seen.scores, seen.box)) < _LEAST_EVIDENCE[bool(used)]:
            continue
        unfitted, stiffness = seen.moved, _STIFFNESS[ndim][min(len(used) + (spacing == finest), 2)]
        if not large:  # A stiffer round first, after which the cells' patches are compared less distorted.
            field = seen.fit(field, 2 * stiffness, clicks)
            seen = _Look.of(level, field, _REACH[ndim][1])
        field, likeness = seen.fit(field, stiffness, clicks), seen.likeness
        used.append(found)
        result = Descent(field.transform, level, seen.polarity, likeness, unfitted, used)
    return result if used and (used[0] >= _PROOF[0] or max(used[1:], default=0) >= _PROOF[1]) else None


@dataclass(frozen=True, eq=False)
class _Look:
    """One comparison of a level's pictures under a warp."""

    level: Level
    box: Box
    moved: Pixels
    scores: Pixels
    polarity: float
    likeness: float

    @classmethod
    def of(cls, level: Level, field: Field, reach: int) -> "_Look":
        box, moved = level.box(reach), level.laid_over(field.transform)
        alike = correlations(level.described, moved)
        # The detail counts as far as it agrees, or is reversed, throughout.
        polarity = float(np.clip(alike[0] / max(alike[1:].mean(), 0.02), -1, 1))
        moved[0] *= polarity
        scores = cell_scores(level.described, moved, level.cell, box)
        return cls(level, box, moved, scores, polarity, max(abs(alike[0]), alike[1:].mean()))

    def fit(self, field: Field, stiffness: float, clicks: tuple[Floats, Floats]) -> Field:
        level, odds = self.level, odds_of(self.level.pooled(self.scores))
        spreads = tuple(spread for spread in _SPREADS if spread <= max(1, 0.7 * max(self.box.reach)))
        anchors = _anchors(level, field.transform, clicks)
        return field.improved(odds, self.box, level.grid, level.cells, spreads, stiffness, anchors)


def _anchors(level: Level, transform: Transform, clicks: tuple[Floats, Floats]) -> Anchors:
    reference, moving = (points[level.cells.contains(clicks[0])] for points in clicks)
    cells = np.ravel_multi_index(
        tuple(np.rint(level.cells.to_index(reference)).astype(int).T), level.cells.shape, "clip"
    )
    shifts = np.linalg.solve(
        transform.matrix[:-1, :-1] @ level.grid.affine[:-1, :-1], (moving - transform(reference)).T
    )
    side = max(level.grid.spacing * level.grid.shape)
    return Anchors(cells, shifts, _CLICK_SPREAD[level.grid.ndim] * side / level.spacing, _CLICK_WEIGHT)
