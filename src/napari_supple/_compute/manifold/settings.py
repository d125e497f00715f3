"""The options of `image_distances` and `embed_stack`, which describe them."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from napari_supple._compute.core.arrays import Flags, ImageLike, Pixels, as_image
from napari_supple._compute.core.checks import as_floats, check_choice, check_integer, check_positive
from napari_supple._compute.core.errors import InputError

SHAPE_METRICS = ("hausdorff", "hausdorff-outline", "chamfer", "chamfer-outline", "affine")
METRICS = ("euclidean", "noise-robust", "gamma", "local-contrast", *SHAPE_METRICS, "precomputed")
METHODS = ("isomap", "landmark-isomap", "pca", "lle")
SAVED_FUNCTION = "<function>"
"""What stands for a callable metric in an embedding that was read from a file."""
Metric = str | Callable[[Pixels, Pixels], float]


@dataclass(frozen=True, eq=False, kw_only=True)
class DistanceSettings:
    metric: Metric = "euclidean"
    mask: ImageLike | None = field(default=None, repr=False)
    frame_axis: int = 0
    channel_axis: int | None = None
    smoothing: float | None = None
    threshold: float | None = None
    spacing: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        if not callable(self.metric) and self.metric != SAVED_FUNCTION:
            check_choice("metric", self.metric, METRICS)
        if self.smoothing is not None and self.smoothing != 0:
            check_positive("Unless it is 0, smoothing", self.smoothing)
        if self.threshold is not None and (
            np.ndim(self.threshold) or not np.isfinite(as_floats("threshold", self.threshold))
        ):
            raise InputError(f"threshold must be one finite number; got {self.threshold!r}.")
        if self.spacing is not None:
            steps = as_floats("spacing", self.spacing)
            if steps.ndim != 1 or not (np.isfinite(steps) & (steps != 0)).all():
                raise InputError(
                    f"spacing must give a finite step, not 0, for each spatial axis; got {self.spacing!r}."
                )
            object.__setattr__(self, "spacing", tuple(np.abs(steps).tolist()))
        if self.mask is not None:
            object.__setattr__(self, "mask", np.asarray(as_image("mask", self.mask)) != 0)
        for name, metrics in (
            ("threshold", SHAPE_METRICS),
            ("spacing", SHAPE_METRICS),
            ("smoothing", ("gamma", "local-contrast", *SHAPE_METRICS)),
        ):
            if getattr(self, name) is not None and self.metric not in metrics:
                raise InputError(f"{name} applies to the metrics {', '.join(metrics)}; got metric {self.metric!r}.")

    def colour_axis(self, shape: tuple[int, ...]) -> int | None:
        """The axis of channels in a stack of this shape, whose frames have been moved to axis 0."""
        ndim = len(shape)
        if self.channel_axis is None:
            return ndim - 1 if ndim > 3 and shape[-1] in (3, 4) else None
        check_integer(f"With {ndim} axes, channel_axis", self.channel_axis, -ndim, ndim - 1)
        channels, frames = self.channel_axis % ndim, self.frame_axis % ndim
        if channels == frames:
            raise InputError(f"channel_axis and frame_axis are both axis {frames}.")
        return channels + (channels < frames)

    def region(self, shape: tuple[int, ...]) -> Flags | None:
        """The mask in the full shape of a frame of such a stack."""
        if self.mask is None:
            return None
        mask, colour = self.mask, self.colour_axis(shape)
        if colour is not None and mask.shape == shape[1:colour] + shape[colour + 1 :]:
            mask = np.expand_dims(mask, colour - 1)
        elif mask.ndim and mask.shape == shape[1 : 1 + mask.ndim]:
            mask = mask.reshape(mask.shape + (1,) * (len(shape) - 1 - mask.ndim))
        elif not mask.ndim or mask.shape != shape[1:][-mask.ndim :]:
            raise InputError(f"mask must have the shape of a frame, {shape[1:]}; got {mask.shape}.")
        if not mask.any():
            raise InputError("mask selects no pixel.")
        return np.broadcast_to(mask, shape[1:])


@dataclass(frozen=True, eq=False, kw_only=True)
class EmbeddingSettings(DistanceSettings):
    n_components: int = 2
    n_neighbors: int = 8
    method: str = "isomap"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer("n_components", self.n_components, 1, 1000)
        check_integer("n_neighbors", self.n_neighbors, 1)
        check_choice("method", self.method, METHODS)
