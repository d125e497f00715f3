"""The piecewise map of `Stabilizer`."""

import numpy as np

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.jit import kernel


@kernel
def bend(values: Floats, pieces: Floats, back: bool, bias: Floats, low: float, high: float) -> None:
    """In place. The rows of `pieces` are each knot, its image, the standard deviation there and the variance's slope.

    On the way `back`, add `bias`, a table that spans `low` to `high`.
    """
    edges, per_step = pieces[1 if back else 0], np.float32((len(bias) - 1) / (high - low))
    for at in range(len(values)):
        value, piece = values[at], 0
        for knot in range(1, len(edges)):
            piece += value > edges[knot]
        past, root = value - edges[piece], pieces[2, piece]
        rise = pieces[3, piece] * max(past, np.float32(0))
        if back:
            entry = int(min(max((value - low) * per_step + 0.5, 0), len(bias) - 1))
            values[at] = pieces[0, piece] + past * (root + rise / np.float32(4)) + bias[entry]
        else:
            values[at] = pieces[1, piece] + (past + past) / (root + np.sqrt(max(root * root + rise, np.float32(0))))
