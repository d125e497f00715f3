"""The affine-invariant distance between 2D shapes.

Each shape is whitened, which leaves only a turn to search for. Closest-point steps then fit a full affine map.
"""

import numpy as np
from scipy import ndimage

from napari_supple._compute.core.arrays import Flags, Floats, Pixels
from napari_supple._compute.core.grid import affine_from
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.core.threads import run_tasks, split
from napari_supple._compute.manifold.metrics.silhouettes import bounding_box

N_POINTS, TABLE_SIZE, REACH = 512, 128, 3.6
"""The outline's points, and a table of the nearest one over a square of `REACH` standard deviations each way."""
N_TURNS, N_STARTS, N_STEPS = 24, 3, 15
_OUTLINE = np.dtype(
    [
        ("points", np.float32, (N_POINTS, 2)),
        ("nearest", np.uint16, (TABLE_SIZE,) * 2),
        ("whitening", np.float64, (3, 3)),
    ]
)
_MOST_PAIRS_ALL_REFINED = 300**2
_SHORTLIST = 32


def whitened_outlines(shapes: Flags) -> Pixels:
    from skimage.measure import find_contours

    described = np.zeros(len(shapes), _OUTLINE)
    for shape, outline in zip(shapes, described, strict=True):
        box = bounding_box(shape)
        corner, pixels = np.array([part.start for part in box]), np.argwhere(shape[box])
        centre = pixels.mean(axis=0)
        variances, axes = np.linalg.eigh((pixels - centre).T @ (pixels - centre) / len(pixels) + np.eye(2) / 12)
        linear = axes / np.sqrt(variances) @ axes.T
        contours = [(line - 1 - centre) @ linear for line in find_contours(np.pad(shape[box], 1), 0.5)]
        points = _evenly_along(contours)
        cells = np.clip((points + REACH) * (TABLE_SIZE / 2 / REACH), 0, TABLE_SIZE - 1).astype(np.intp)
        owners = np.full((TABLE_SIZE,) * 2, -1)
        owners[tuple(cells.T)] = np.arange(N_POINTS)
        nearest = ndimage.distance_transform_edt(owners < 0, return_distances=False, return_indices=True)
        outline["points"], outline["nearest"] = points, owners[tuple(nearest)]
        outline["whitening"] = affine_from(linear, -linear @ (centre + corner))
    return described


def _evenly_along(contours: list[Floats]) -> Floats:
    starts = np.concatenate([line[:-1] for line in contours])
    steps = np.concatenate([np.diff(line, axis=0) for line in contours])
    ends = np.cumsum(np.append(0, np.hypot(*steps.T)))
    segments, shares = np.divmod(
        np.interp((np.arange(N_POINTS) + 0.5) * ends[-1] / N_POINTS, ends, np.arange(len(ends))), 1
    )
    return np.asarray(starts[segments.astype(np.intp)] + shares[:, None] * steps[segments.astype(np.intp)])


def affine_between(first: Pixels, second: Pixels | None, progress: Progress) -> Floats:
    """In large blocks, only the pairs that look closest after the turn alone are refined."""
    other = first if second is None else second
    wanted = np.ones((len(first), len(other)), bool)
    if second is None:
        wanted = np.triu(wanted, 1)

    def fitted(pairs: Flags, n_starts: int) -> Floats:
        errors = np.zeros(pairs.shape)
        errors[pairs] = fit_pairs(first, other, np.argwhere(pairs), progress, n_starts=n_starts)[0]
        return errors + errors.T if second is None else errors

    if wanted.size <= _MOST_PAIRS_ALL_REFINED or min(wanted.shape) <= _SHORTLIST:
        return np.sqrt(fitted(wanted, N_STARTS))
    rough = fitted(wanted, 0)
    close = rough <= np.partition(rough, _SHORTLIST, axis=1)[:, _SHORTLIST, None]
    close |= rough <= np.partition(rough, _SHORTLIST, axis=0)[_SHORTLIST]
    return np.asarray(np.sqrt(np.where(close, fitted(close & wanted, N_STARTS), rough)))


def fit_pairs(
    first: Pixels,
    second: Pixels,
    pairs: Pixels,
    progress: Progress,
    *,
    n_turns: int = N_TURNS,
    n_starts: int = N_STARTS,
    n_steps: int = N_STEPS,
) -> tuple[Floats, Floats]:
    """The mean squared error of each pair, and its (2, 3) map from the first whitened shape to the second."""
    from napari_supple._compute.manifold.metrics.affine_kernels import fit_outlines

    shapes = [np.array(side[name], order="C") for side in (first, second) for name in ("points", "nearest")]
    pairs = np.ascontiguousarray(pairs)
    errors, maps = np.empty(len(pairs)), np.empty((len(pairs), 2, 3), np.float32)

    def fit(part: slice) -> None:
        fit_outlines(
            shapes[0],
            shapes[1],
            shapes[2],
            shapes[3],
            pairs[part],
            n_turns,
            n_starts,
            n_steps,
            errors[part],
            maps[part],
        )

    run_tasks(fit, split(len(pairs), len(pairs) // 500), progress, "Comparing frames")
    return errors, maps


def affine_maps(reference: Pixels, outlines: Pixels, progress: Progress) -> Floats:
    """(N, 3, 3): from the pixels of the one `reference` outline to those of each of `outlines`."""
    pairs = np.column_stack([np.zeros(len(outlines), np.intp), np.arange(len(outlines))])
    maps = np.tile(np.eye(3), (len(outlines), 1, 1))
    maps[:, :2] = fit_pairs(reference, outlines, pairs, progress, n_steps=4 * N_STEPS)[1]
    maps[(outlines["points"] == reference["points"]).all(axis=(1, 2))] = np.eye(3)
    return np.asarray(np.linalg.inv(outlines["whitening"]) @ maps @ reference["whitening"])
