"""Searching all turns, mirrorings, scales and shifts for those that lay one picture on another."""

import math
from dataclasses import dataclass
from itertools import permutations, product

import numpy as np
from scipy.spatial.transform import Rotation

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.grid import Grid, affine_from, apply_affine
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.core.threads import run_tasks
from napari_supple._compute.matching.correlation import Correlator
from napari_supple._compute.matching.descriptors import describe
from napari_supple._compute.matching.filters import shape_at, shrink, spacing_for
from napari_supple._compute.matching.sources import Picture
from napari_supple._compute.resampling.warp import warp
from napari_supple._compute.transforms.transform import Transform

_PIXELS = {2: (2_500, 9_000), 3: (5_000, 24_000)}
"""Of the reference, for the wide search and for the climb from its best poses."""
_TURNS = {2: 48, 3: 600}
_SCALES = {2: 1.14 ** np.arange(-3, 4), 3: np.ones(1)}
_CLIMBED = {2: 12, 3: 10}
_CLIMB_STEPS = {2: (0.06, 0.03), 3: (0.2, 0.1, 0.05)}
_LOOK = {"faint": 0.3, "background": 3.0}
"""So few pixels leave little room for a background, and an outline must not drown all else."""
_SAME_POSE, _SAME_START = 0.1, {2: 0.1, 3: 0.25}
"""As a share of the moving picture's diagonal, by which two poses may differ on average."""
_STAGE = "Trying turns and scales"


@dataclass(frozen=True, eq=False)
class Pose:
    score: float
    matrix: Floats


class _Search:
    def __init__(self, reference: Picture, moving: Picture, pixels: int) -> None:
        self._spacing = spacing_for(reference.grid, pixels)
        reference = shrink(reference, shape_at(reference.grid, self._spacing))
        self._grid, self._moving, self._shrunk = reference.grid, moving, dict[int, Picture]()
        described = describe(reference.pixels, **_LOOK)
        self._correlate = Correlator(
            described / (np.linalg.norm(described) or 1), [math.ceil(1.6 * n) for n in self._grid.shape]
        )

    def best_shift(self, linear: Floats) -> Pose:
        """The moving picture is turned about its middle onto a canvas that is centred on the reference's."""
        grid, shape = self._grid, np.array(self._correlate.shape)
        moving, margin = self._moving_at(linear), (shape - grid.shape) // 2
        canvas = Grid(shape.tolist(), affine=grid.affine @ affine_from(np.eye(grid.ndim), -1.0 * margin))
        matrix = affine_from(linear, moving.grid.corners().mean(axis=0) - linear @ grid.corners().mean(axis=0))
        pixels = warp(moving.pixels, Transform(matrix), reference_grid=canvas, moving_grid=moving.grid, cval=np.nan)
        described = describe(pixels, **_LOOK)
        scores = self._correlate(described)
        peak = np.array(np.unravel_index(np.argmax(scores), scores.shape))
        shift = (peak - margin + shape // 2) % shape - shape // 2
        matrix[:-1, -1] += linear @ grid.affine[:-1, :-1] @ shift
        return Pose(float(scores.max() / (np.linalg.norm(described) or 1)), matrix)

    def climb(self, pose: Pose) -> Pose:
        ndim = self._grid.ndim
        pose = self.best_shift(pose.matrix[:-1, :-1])
        for step in _CLIMB_STEPS[ndim]:
            for nudge in [*small_turns(ndim, step), math.exp(step) * np.eye(ndim)]:
                for change in (nudge, np.linalg.inv(nudge)):
                    start = pose
                    for _ in range(3):
                        tried = self.best_shift(pose.matrix[:-1, :-1] @ change)
                        if tried.score <= pose.score:
                            break
                        pose = tried
                    if pose is not start:
                        break
        return pose

    def _moving_at(self, linear: Floats) -> Picture:
        step = round(4 * math.log2(abs(np.linalg.det(linear))) / len(linear))
        if step not in self._shrunk:
            self._shrunk[step] = shrink(self._moving, shape_at(self._moving.grid, self._spacing * 2 ** (step / 4)))
        return self._shrunk[step]


def best_poses(reference: Picture, moving: Picture, progress: Progress) -> list[Pose]:
    """Unlike poses, best first."""
    ndim = reference.grid.ndim
    wide, close = (_Search(reference, moving, pixels) for pixels in _PIXELS[ndim])
    turns = [moving.grid.frame @ turn @ reference.grid.frame.T for turn in _all_turns(ndim)]
    linears = [scale * turn for scale in _scales(reference.grid, moving.grid) for turn in turns]
    found: dict[int, Pose] = {}
    run_tasks(lambda n: found.update({n: wide.best_shift(linears[n])}), range(len(linears)), progress, _STAGE)
    starts = _unlike([found.pop(n) for n in range(len(linears))], reference.grid, _CLIMBED[ndim], _SAME_START[ndim])
    run_tasks(lambda n: found.update({n: close.climb(starts[n])}), range(len(starts)), progress, _STAGE)
    return _unlike([found[n] for n in range(len(starts))], reference.grid, len(starts))


def small_turns(ndim: int, angle: float) -> list[Floats]:
    """A turn about each axis."""
    turns = Rotation.from_rotvec(angle * np.eye(3)).as_matrix()
    return list(turns) if ndim == 3 else [turns[2, :2, :2]]


def same_place(first: Floats, second: Floats, share: float = _SAME_POSE) -> bool:
    """Whether two maps put one spread of points in about the same places."""
    return bool(np.linalg.norm(first - second, axis=1).mean() < share * np.linalg.norm(np.ptp(first, axis=0)))


def _unlike(poses: list[Pose], grid: Grid, count: int, share: float = _SAME_POSE) -> list[Pose]:
    corners, kept = grid.corners(), list[Pose]()
    for pose in sorted(poses, key=lambda pose: -pose.score):
        if not any(
            same_place(apply_affine(other.matrix, corners), apply_affine(pose.matrix, corners), share) for other in kept
        ):
            kept.append(pose)
            if len(kept) == count:
                break
    return kept


def _scales(reference: Grid, moving: Grid) -> Floats:
    """Around the scale that the grids state, and around the one at which the pictures are equally large."""
    scales = _SCALES[reference.ndim]
    filling = float(np.prod(moving.spacing * moving.shape / (reference.spacing * reference.shape))) ** (
        1 / reference.ndim
    )
    others = filling * scales
    scales = np.concatenate([scales, others[(others > 1.1 * scales[-1]) | (others < scales[0] / 1.1)]])
    return np.asarray(scales[(scales < 4 * filling) & (scales > filling / 4)])


def _all_turns(ndim: int) -> list[Floats]:
    """Evenly spread, with and without a mirror. Volumes often differ by exchanged axes, so those are exact."""
    count, mirror = _TURNS[ndim], np.diag([-1.0, 1, 1][:ndim])
    if ndim == 2:
        turns = [small_turns(2, 2 * math.pi * n / count)[0] for n in range(count)]
        return turns + [turn @ mirror for turn in turns]
    # A spiral over the unit quaternions, with two steps that never fall in time.
    steps = np.arange(count) + 0.5
    radii, angles = (
        np.sqrt([steps / count, 1 - steps / count]),
        2 * np.pi * np.outer([2**-0.5, 1 / 1.533751168755], steps),
    )
    turns = list(Rotation.from_quat(np.vstack([radii * np.sin(angles), radii * np.cos(angles)]).T).as_matrix())
    exchanges = [
        np.eye(3)[list(order)] * signs for order in permutations(range(3)) for signs in product((1, -1), repeat=3)
    ]
    return exchanges + turns + [turn @ mirror for turn in turns]
