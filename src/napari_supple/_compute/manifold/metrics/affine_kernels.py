"""Compiled loops of the affine-invariant distance. A map is the tuple (yy, yx, y, xy, xx, x)."""

import numpy as np

from napari_supple._compute.core.arrays import Floats, Indices, Pixels
from napari_supple._compute.core.jit import inner_kernel, kernel
from napari_supple._compute.manifold.metrics.affine import N_POINTS, REACH, TABLE_SIZE

Map = tuple[float, float, float, float, float, float]

_CELLS_PER_UNIT = TABLE_SIZE / 2 / REACH
_ROUGH_STRIDE, _STRIDE = 16, 4
_LEAST_AREA = 0.2
"""Without a bound on the determinant, one shape could shrink onto a part of the other."""


@inner_kernel
def _inverse(m: Map) -> Map:
    scale = 1 / (m[0] * m[4] - m[1] * m[3])
    a, b, c, d = m[4] * scale, -m[1] * scale, -m[3] * scale, m[0] * scale
    return a, b, -a * m[2] - b * m[5], c, d, -c * m[2] - d * m[5]


@inner_kernel
def _match(m: Map, sources: Floats, targets: Floats, nearest: Pixels, stride: int, partners: Pixels) -> float:
    """The mean squared distance from the mapped `sources` to their nearest `targets`, which go in `partners`."""
    total = 0.0
    for point in range(np.uint64(N_POINTS // stride)):
        at = point * np.uint64(stride)
        y = m[0] * sources[at, 0] + m[1] * sources[at, 1] + m[2]
        x = m[3] * sources[at, 0] + m[4] * sources[at, 1] + m[5]
        row = min(max(np.int64(y * _CELLS_PER_UNIT + TABLE_SIZE / 2), 0), TABLE_SIZE - 1)
        column = min(max(np.int64(x * _CELLS_PER_UNIT + TABLE_SIZE / 2), 0), TABLE_SIZE - 1)
        partners[point] = partner = nearest[np.uint64(row), np.uint64(column)]  # type: ignore[index, arg-type]
        total += (y - targets[partner, 0]) ** 2 + (x - targets[partner, 1]) ** 2
    return total * stride / N_POINTS


@inner_kernel
def _least_squares(one: Floats, other: Floats, there: Pixels, back: Pixels) -> Map:
    """The map that best takes the points of `one` to their partners in `other`, for the matches of both directions."""
    y = x = v = u = yy = yx = xx = vy = vx = uy = ux = 0.0
    for point in range(len(there)):
        for source, target in ((point * _STRIDE, np.int64(there[point])), (np.int64(back[point]), point * _STRIDE)):
            sy, sx = np.float64(one[np.uint64(source), 0]), np.float64(one[np.uint64(source), 1])
            ty, tx = np.float64(other[np.uint64(target), 0]), np.float64(other[np.uint64(target), 1])
            y, x, v, u = y + sy, x + sx, v + ty, u + tx
            yy, yx, xx = yy + sy * sy, yx + sy * sx, xx + sx * sx
            vy, vx, uy, ux = vy + ty * sy, vx + ty * sx, uy + tx * sy, ux + tx * sx
    n = 2 * len(there)
    yy, yx, xx = yy - y * y / n, yx - y * x / n, xx - x * x / n
    vy, vx, uy, ux = vy - v * y / n, vx - v * x / n, uy - u * y / n, ux - u * x / n
    scale = 1 / (yy * xx - yx * yx)
    a, b = (vy * xx - vx * yx) * scale, (vx * yy - vy * yx) * scale
    c, d = (uy * xx - ux * yx) * scale, (ux * yy - uy * yx) * scale
    return a, b, (v - a * y - b * x) / n, c, d, (u - c * y - d * x) / n


@kernel
def fit_outlines(
    points: Floats,
    nearest: Pixels,
    other_points: Floats,
    other_nearest: Pixels,
    pairs: Indices,
    n_turns: int,
    n_starts: int,
    n_steps: int,
    errors: Floats,
    maps: Floats,
) -> None:
    """Score `n_turns` turns, and refine the best `n_starts` that beat the turns beside them."""
    there, back = np.empty(N_POINTS // _STRIDE, np.uint16), np.empty(N_POINTS // _STRIDE, np.uint16)
    angles = np.arange(n_turns) * (2 * np.pi / n_turns)
    cosines, sines, scores, dips = np.cos(angles), np.sin(angles), np.empty(n_turns), np.empty(n_turns)
    for pair in range(len(pairs)):
        one, to_one = points[pairs[pair, 0]], nearest[pairs[pair, 0]]
        other, to_other = other_points[pairs[pair, 1]], other_nearest[pairs[pair, 1]]
        for turn in range(n_turns):
            m = cosines[turn], -sines[turn], 0.0, sines[turn], cosines[turn], 0.0
            scores[turn] = _match(m, one, other, to_other, _ROUGH_STRIDE, there)
            scores[turn] += _match(_inverse(m), other, one, to_one, _ROUGH_STRIDE, back)
        least = np.inf if n_starts else scores.min()
        for turn in range(n_turns):
            beaten = scores[turn] > min(scores[turn - 1], scores[(turn + 1) % n_turns])
            dips[turn] = scores[turn] + 1e6 * beaten
        for _ in range(n_starts):
            turn = int(np.argmin(dips))
            dips[turn], previous = np.inf, np.inf
            m = cosines[turn], -sines[turn], 0.0, sines[turn], cosines[turn], 0.0
            for step in range(n_steps + 1):
                error = _match(m, one, other, to_other, _STRIDE, there)
                error += _match(_inverse(m), other, one, to_one, _STRIDE, back)
                if error < least:
                    least = error
                    for entry in range(6):
                        maps[pair, entry // 3, entry % 3] = m[entry]
                # Steps gain less and less, so give up a start that could not catch up even at this pace.
                if step == n_steps or error - 2 * (n_steps - step) * abs(previous - error) > least:
                    break
                m, previous = _least_squares(one, other, there, back), error
                if not _LEAST_AREA <= m[0] * m[4] - m[1] * m[3] <= 1 / _LEAST_AREA:
                    break
        errors[pair] = least / 2
