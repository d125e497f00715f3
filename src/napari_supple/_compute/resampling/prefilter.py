"""From pixels to the coefficients of the cubic B-spline that passes through them."""

from functools import partial

import numpy as np
from scipy import ndimage

from napari_supple._compute.core.arrays import Pixels, working_dtype
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.core.threads import run_tasks, split

_PIXELS_PER_TASK = 2**19


def cubic_coefficients(image: Pixels, ndim: int, progress: Progress, threads: int | None) -> Pixels:
    """Coefficients for the last `ndim` axes, mirrored at the border, with one more before and two more after."""
    spatial = range(image.ndim - ndim, image.ndim)
    shape = [length + 3 * (axis in spatial) for axis, length in enumerate(image.shape)]
    padded = np.empty(shape, working_dtype(image.dtype))
    inner = padded[tuple(slice(1, -2) if axis in spatial else slice(None) for axis in range(image.ndim))]
    inner[...] = image
    holes = ~np.isfinite(inner) if image.dtype.kind == "f" else np.zeros(0, bool)
    if holes.any():
        # The filter is recursive: one NaN would fill the image. Bridge it now, and put it back after.
        for channel in np.ndindex(image.shape[:-ndim]):
            nearest = ndimage.distance_transform_edt(holes[channel], return_distances=False, return_indices=True)
            inner[channel] = np.nan_to_num(inner[channel][tuple(nearest)], posinf=0, neginf=0)
    for axis in spatial:
        across = spatial[0] if axis != spatial[0] else spatial[1]
        parts = split(image.shape[across], image.size // _PIXELS_PER_TASK)
        slabs = [inner[(*[slice(None)] * across, part)] for part in parts]
        run_tasks(partial(_filter_in_place, axis=axis), slabs, progress, "Preparing cubic", threads=threads)
    if holes.any():
        inner[holes] = np.nan
    for axis in spatial:
        lines = np.moveaxis(padded, axis, 0)
        border = [0, -2, -1]
        lines[border] = lines[np.pad(np.arange(1, image.shape[axis] + 1), (1, 2), mode="reflect")[border]]
    return padded


def _filter_in_place(slab: Pixels, axis: int) -> None:
    ndimage.spline_filter1d(slab, 3, axis, output=slab, mode="mirror")
