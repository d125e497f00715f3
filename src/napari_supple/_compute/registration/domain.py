"""Where to lay the control points, and where to measure the flow."""

import math

import numpy as np

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.grid import Grid, affine_from, apply_affine
from napari_supple._compute.registration.pairs import usual_gap
from napari_supple._compute.transforms.lattice import Lattice

_USUAL_CELLS = {2: 32, 3: 16}
_CELLS_FOR_MATCHES = {2: 32, 3: 24}
MOST_CELLS = {2: 256, 3: 32}
_PROBES_PER_AXIS = {2: 32, 3: 12}
_MARGIN_WITHOUT_IMAGE = 0.15
_FURTHEST_STRAY = 3


def lattice_for(points: Floats, grid: Grid | None, cells: int | None, *, matched: bool = False) -> Lattice:
    """Cubic cells over the image and the points, along the image's axes. `cells` counts the longest side."""
    ndim = points.shape[1]
    frame = np.eye(ndim) if grid is None else grid.frame
    turned = points @ frame
    bulk = np.quantile(turned, [0.1, 0.9], axis=0, method="nearest")
    huddle = np.ptp(bulk, axis=0).max() or np.ptp(turned, axis=0).max()
    # A mistyped point far from all others must not stretch the cells.
    low = np.maximum(turned.min(axis=0), bulk[0] - _FURTHEST_STRAY * huddle)
    high = np.minimum(turned.max(axis=0), bulk[1] + _FURTHEST_STRAY * huddle)
    if grid is None:
        margin = _MARGIN_WITHOUT_IMAGE * (high - low).max()
        low, high = low - margin, high + margin
    else:
        corners = grid.corners() @ frame
        first, last = corners.min(axis=0), corners.max(axis=0)
        low, high = np.minimum(low, first), np.maximum(high, last)
    side = (high - low).max()
    if cells is None:
        cells = (_CELLS_FOR_MATCHES if matched else _USUAL_CELLS)[ndim]
        # Points huddled on parts of a slide need cells that can tell them apart.
        gap = usual_gap(points)
        while side / cells > 2 * gap and cells < MOST_CELLS[ndim]:
            cells = min(2 * cells, MOST_CELLS[ndim])
    size = side / cells
    counts = [max(1, math.ceil(length / size - 1e-6)) for length in high - low]
    start = (low + high) / (2 * size) - np.divide(counts, 2)
    return Lattice(tuple(counts), affine_from(frame.T / size, -start))


def probe_grid(lattice: Lattice, grid: Grid | None) -> Grid:
    """Evenly spread points over the image, or with none over the lattice, along the lattice's axes."""
    corners = apply_affine(lattice.from_world, (grid or lattice.cell_grid).corners())
    size = np.ptp(corners, axis=0)
    box = np.linalg.inv(lattice.from_world) @ affine_from(np.diag(size), corners.min(axis=0) + size / 2)
    return Grid((1,) * len(size), affine=box).resized((_PROBES_PER_AXIS[len(size)],) * len(size))
