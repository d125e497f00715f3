"""Following the rows of a Points layer through edits that napari reports badly or not at all."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from napari_supple._compute.core.arrays import Floats


def old_rows(before: Floats, after: Floats, removed: Sequence[int] = ()) -> list[int | None]:
    """For each row of `after`, its row in `before`, or None if it is new. `removed` is what napari announced.

    With as many rows as before, points have moved. Otherwise they are known by their coordinates: features would
    mislead, since napari cuts them from the end and repeats them in new rows.

    >>> old_rows(np.array([[0, 0], [1, 1], [2, 2]]), np.array([[0, 0], [2, 2]]))
    [0, 2]
    """
    if len(before) == len(after):
        return list(range(len(after)))
    unclaimed = defaultdict(list)
    for row in np.setdiff1d(range(len(before)), removed).tolist():
        unclaimed[tuple(before[row].tolist())].append(row)
    return [rows.pop(0) if (rows := unclaimed[tuple(point)]) else None for point in after.tolist()]
