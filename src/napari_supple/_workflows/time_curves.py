"""A region's mean brightness over time."""

import numpy as np

from napari_supple._compute.core.arrays import Flags, Floats, ImageLike
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.core.threads import split

_VALUES_PER_READ = 2**24


def time_curve(frames: ImageLike, mask: Flags, progress: Progress) -> Floats:
    """`mask` covers the first axes of a frame. Only its bounding box is read, and NaN pixels are passed over.

    >>> time_curve(np.arange(8.0).reshape(2, 2, 2), np.eye(2, dtype=bool), lambda *_: None).tolist()
    [1.5, 5.5]
    """
    if not mask.any():
        raise InputError("The region covers no pixel of the stack.")
    box = tuple(slice(hits.min(), hits.max() + 1) for hits in np.nonzero(mask))
    curve = np.empty(len(frames))
    for part in split(len(frames), len(frames) * mask[box].size // _VALUES_PER_READ):
        progress(part.start, len(frames), "Measuring the region")
        values = np.asarray(frames[(part, *box)])[:, mask[box]].reshape(part.stop - part.start, -1)
        curve[part] = np.ma.masked_invalid(values).mean(axis=1, dtype=np.float64).filled(np.nan)
    return curve
