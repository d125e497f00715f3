"""Between our (z,) y, x and the x, y (, z) of most other tools."""

import numpy as np

from napari_supple._compute.core.arrays import Floats


def reversed_affine(matrix: Floats) -> Floats:
    """The same homogeneous map with the axes of both its sides reversed. Twice gives the original."""
    order = [*reversed(range(len(matrix) - 1)), len(matrix) - 1]
    return matrix[np.ix_(order, order)]


def spelled(values: object) -> str:
    """Numbers in full precision, with spaces between."""
    return " ".join(map(repr, np.ravel(np.asarray(values)).tolist()))
