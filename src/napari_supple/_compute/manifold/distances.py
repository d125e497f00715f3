"""The public `image_distances`."""

import numpy as np

from napari_supple._compute.core.arrays import Floats, ImageLike, check_fits_in_memory
from napari_supple._compute.core.progress import Progress, silent
from napari_supple._compute.manifold.comparison import BYTES_PER_FRAME_PAIR, Comparison
from napari_supple._compute.manifold.frames import as_stack
from napari_supple._compute.manifold.settings import DistanceSettings, Metric


def image_distances(
    stack: ImageLike,
    *,
    metric: Metric = "euclidean",
    mask: ImageLike | None = None,
    frame_axis: int = 0,
    channel_axis: int | None = None,
    smoothing: float | None = None,
    threshold: float | None = None,
    spacing: tuple[float, ...] | None = None,
    progress: Progress | None = None,
) -> Floats:
    """The distance between every two frames.

    Parameters
    ----------
    stack : array
        NumPy, dask or zarr. A frame may be 2D or 3D and have channels. A chunked stack need not fit in memory.
    metric : str or callable
        - "euclidean": the root of the summed squared differences.
        - "noise-robust": the same, of the principal components that stand above the noise.
        - "gamma": the same, after the best gamma from 1/3 to 3, with white as 1.
        - "local-contrast": the same, of edges and texture, whatever their brightness.
        - "hausdorff", "chamfer": the largest or the mean distance from either silhouette to the other.
          Add "-outline" to compare outlines in place of filled shapes.
        - "affine": the RMS distance between 2D outlines after the best affine map, in standard deviations of a shape.
        - "precomputed": `stack` is the (T, T) matrix.
        - A callable takes two frames and returns their distance; with a mask, it takes their masked pixels.
    mask : array, optional
        The pixels to compare. It has a frame's shape, or that of its first or last axes.
    frame_axis : int
        The axis that counts the frames.
    channel_axis : int, optional
        An axis that is not space. By default the last, if it has length 3 or 4 and a frame has two more.
    smoothing : float, optional
        Pixels of Gaussian blur before "gamma", "local-contrast" or a threshold. By default 1.5 for "local-contrast",
        and for the others 1.5 if the stack is noisy.
    threshold : float, optional
        Where silhouettes end; 0 for labels. By default a boolean stack is used as it is, and others get Otsu's
        threshold. Unless it is 0, the silhouette is the side that is rarer at the frames' border.
    spacing : tuple of float, optional
        The size of a pixel along each spatial axis, for Hausdorff and chamfer distances.
    progress : callable, optional
        `progress(done, total, stage)`; it may raise `Cancelled`.

    Returns
    -------
    (T, T) array
        Symmetric, and exactly 0 between identical frames. The row and column of a frame with NaN, infinity or an
        empty silhouette are NaN.

    Examples
    --------
    >>> image_distances(np.array([[[0, 0]], [[3, 4]]])).round(5).tolist()
    [[0.0, 5.0], [5.0, 0.0]]
    """
    settings = DistanceSettings(
        metric=metric,
        mask=mask,
        frame_axis=frame_axis,
        channel_axis=channel_axis,
        smoothing=smoothing,
        threshold=threshold,
        spacing=spacing,
    )
    stack, progress = as_stack(stack, frame_axis), progress or silent
    check_fits_in_memory(
        f"Comparing {len(stack)} frames",
        BYTES_PER_FRAME_PAIR * len(stack) ** 2,
        "Use fewer, such as stack[::2], and check the frame axis. embed_stack needs no such matrix.",
    )
    comparison = Comparison(stack, settings, progress, keep_blank=True)
    return np.asarray(comparison.by_frame(comparison.compare_all(progress)))
