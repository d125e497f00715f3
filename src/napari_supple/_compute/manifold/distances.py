"""The public `image_distances`."""

from collections.abc import Callable

import numpy as np

from napari_supple._compute.core.arrays import Floats, ImageLike, Pixels, check_fits_in_memory
from napari_supple._compute.core.checks import check_choice
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.progress import Progress, silent
from napari_supple._compute.manifold.euclidean import euclidean_distances
from napari_supple._compute.manifold.frames import as_rows, as_stack, load

METRICS = ("euclidean",)
Metric = str | Callable[[Pixels, Pixels], float]

_BYTES_PER_FRAME_PAIR = 20


def image_distances(
    stack: ImageLike,
    *,
    metric: Metric = "euclidean",
    mask: ImageLike | None = None,
    progress: Progress | None = None,
) -> Floats:
    """The distance between every two frames.

    Parameters
    ----------
    stack : array
        NumPy, dask or zarr, with the frames along axis 0. A frame may be 2D or 3D and have channels.
    metric : "euclidean" or callable
        A callable takes two frames and returns their distance; with a mask, it takes their masked pixels.
    mask : array, optional
        The pixels to compare. It has a frame's shape, with or without trailing channel axes.
    progress : callable, optional
        `progress(done, total, stage)`; it may raise `Cancelled`.

    Returns
    -------
    (T, T) array
        Symmetric, and exactly 0 between identical frames.

    Examples
    --------
    >>> image_distances(np.array([[[0, 0]], [[3, 4]]])).round(5).tolist()
    [[0.0, 5.0], [5.0, 0.0]]
    """
    return frame_distances(as_stack(stack), metric, mask, progress or silent)


def frame_distances(
    stack: ImageLike,
    metric: Metric,
    mask: ImageLike | None,
    progress: Progress,
    n_neighbors: int | None = None,
) -> Floats:
    if not callable(metric):
        check_choice("metric", metric, METRICS)
    check_fits_in_memory(
        f"Comparing {len(stack)} frames",
        _BYTES_PER_FRAME_PAIR * len(stack) ** 2,
        "Use fewer, such as stack[::2], and check that axis 0 is the frame.",
    )
    frames = load(stack, progress)
    if callable(metric):
        return _pair_by_pair(frames if mask is None else as_rows(frames, mask), metric, progress)
    return euclidean_distances(as_rows(frames, mask), progress, n_neighbors)


def _pair_by_pair(frames: Pixels, metric: Callable[[Pixels, Pixels], float], progress: Progress) -> Floats:
    distances = np.zeros((len(frames), len(frames)))
    for first, frame in enumerate(frames):
        progress(first**2, len(frames) ** 2, "Comparing frames")
        for second in range(first):
            value = metric(frames[second], frame)
            if np.ndim(value) != 0 or not np.isreal(value) or value is None or not 0 <= value < np.inf:
                raise InputError(
                    f"metric gave {value!r} for frames {second} and {first}, not a finite number of at least 0."
                )
            distances[first, second] = distances[second, first] = value
    return distances
