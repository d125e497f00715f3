"""From the name of a metric to its `Measure`."""

from collections.abc import Callable
from functools import partial

import numpy as np

from napari_supple._compute.core.arrays import Flags, Floats, Pixels
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.manifold.blocks import Frames
from napari_supple._compute.manifold.frames import as_rows
from napari_supple._compute.manifold.metrics.affine import affine_between, whitened_outlines
from napari_supple._compute.manifold.metrics.euclidean import euclidean_between
from napari_supple._compute.manifold.metrics.filters import USUAL_SMOOTHING, local_contrast, spatial_axes
from napari_supple._compute.manifold.metrics.gamma import GammaModel
from napari_supple._compute.manifold.metrics.hausdorff import shape_distances
from napari_supple._compute.manifold.metrics.measure import Measure
from napari_supple._compute.manifold.metrics.silhouettes import outlines
from napari_supple._compute.manifold.settings import SHAPE_METRICS, DistanceSettings


def euclidean(prepare: Callable[[Pixels], Pixels] | None = None) -> Measure:
    return Measure(prepare, euclidean_between, has_own_threads=False)


def measure_for(frames: Frames, settings: DistanceSettings, mask: Flags | None, progress: Progress) -> Measure:
    """For a metric of shapes, `frames` are the silhouettes."""
    metric, shape = settings.metric, frames.stack.shape
    masked = None if mask is None else partial(as_rows, mask=mask)
    if callable(metric):
        return Measure(masked, partial(_pair_by_pair, metric=metric))
    if metric in SHAPE_METRICS:
        return _shape_measure(metric, shape[1:], settings.spacing)
    axes = spatial_axes(len(shape), settings.colour_axis(shape))
    if metric == "gamma":
        model = GammaModel.fit(frames, mask, settings.smoothing, axes, progress)
        return Measure(model.levels, model.between)
    if metric == "local-contrast":
        values = as_rows(frames.sample(16), mask)
        low, high = float(values.min()), float(values.max())
        smoothing = USUAL_SMOOTHING if settings.smoothing is None else settings.smoothing
        high = high if high > low else low + max(abs(low), 1)
        return euclidean(partial(local_contrast, low=low, high=high, mask=mask, smoothing=smoothing, axes=axes))
    return euclidean(masked)


def _shape_measure(metric: str, shape: tuple[int, ...], spacing: tuple[float, ...] | None) -> Measure:
    if not shape or len(spacing or shape) != len(shape):
        raise InputError(f"spacing must have a step for each spatial axis of a frame, {shape}; got {spacing}.")
    if metric != "affine":
        between = partial(shape_distances, spacing=spacing or (1.0,) * len(shape), chamfer=metric.startswith("chamfer"))
        return Measure(outlines if metric.endswith("outline") else None, between, block_frames=2048)
    plane = [length for length in shape if length > 1] if len(shape) > 2 else shape
    if len(plane) != 2:
        raise InputError(
            f"The affine metric compares 2D shapes; got frames of shape {shape}. Use a slice or a projection, "
            "or the Hausdorff or chamfer metric."
        )
    return Measure(lambda block: whitened_outlines(block.reshape(-1, *plane)), affine_between, block_frames=2048)


def _pair_by_pair(
    first: Pixels, second: Pixels | None, progress: Progress, metric: Callable[[Pixels, Pixels], float]
) -> Floats:
    distances = np.zeros((len(first), len(first if second is None else second)))
    for row, frame in enumerate(first):
        progress(row, len(first), "Comparing frames")
        for column in range(row + 1 if second is None else 0, distances.shape[1]):
            value = metric(frame, (first if second is None else second)[column])
            if np.ndim(value) != 0 or not np.isreal(value) or value is None or not 0 <= value < np.inf:
                raise InputError(f"metric must give a finite number of at least 0 for two frames; got {value!r}.")
            distances[row, column] = value
    return distances + distances.T if second is None else distances
