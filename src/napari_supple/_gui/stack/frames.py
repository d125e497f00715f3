"""A layer as a stack with its frames along axis 0, and results put back in its place."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.layers import Layer

from napari_supple._compute.core.arrays import ImageLike, as_image
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.manifold.frames import load
from napari_supple._gui.file_layers import fits_comfortably
from napari_supple._gui.layer_adapter import Place, levels_of
from napari_supple._gui.result_layers import look_of
from napari_supple._gui.roles import guess_roles


@dataclass(frozen=True, eq=False)
class Frames:
    """The layer as it was when a job started. `axis`, `space` and `channels` count the layer's own axes."""

    layer: Layer
    name: str
    array: ImageLike
    place: Place
    look: dict[str, Any]
    axis: int
    space: tuple[int, ...]
    channels: tuple[int, ...]

    @classmethod
    def of(cls, layer: Layer, axis: int, channel_axis: int | None = None) -> "Frames":
        """Without a `channel_axis`, the labels and lengths of the other axes say which are space."""
        array, place = levels_of(layer)[0], Place.of(layer)
        others = [k for k in range(layer.ndim) if k not in (axis, channel_axis)]
        if len(others) < 2:
            raise InputError(f"A frame of layer '{layer.name}' needs two axes of space.")
        roles = guess_roles(place.only(others), [array.shape[k] for k in others])
        space = tuple(k for k, role in zip(others, roles, strict=True) if role == "space")
        channels = tuple(k for k in range(len(array.shape)) if k != axis and k not in space)
        return cls(layer, layer.name, array, place, look_of(layer), axis, space, channels)

    @property
    def grid(self) -> Grid:
        return self.place.grid(self.array.shape, self.space, None)

    @property
    def channel_axes(self) -> list[int]:
        """Of the frames."""
        return [k + (k < self.axis) for k in self.channels]

    @property
    def fits(self) -> bool:
        return isinstance(self.array, np.ndarray) or fits_comfortably(as_image("stack", self.array).nbytes)

    def unread(self) -> ImageLike:
        return np.moveaxis(as_image("stack", self.array), self.axis, 0)

    def read(self, progress: Progress) -> ImageLike:
        """In memory if it fits, and else lazy."""
        return load(self.unread(), progress) if self.fits else self.unread()

    def result(self, frames: ImageLike, suffix: str, place: Place | None = None, **arguments: Any) -> Layer:
        arguments = self.look | (place or self.place).arguments() | arguments
        return type(self.layer)(np.moveaxis(frames, 0, self.axis), name=f"{self.name} {suffix}", **arguments)
