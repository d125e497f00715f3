"""Between image files and layers, with axes and calibration kept."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Layer

from napari_supple import io
from napari_supple._compute.core.arrays import memory_limit
from napari_supple._compute.core.errors import InputError
from napari_supple._gui.layer_adapter import Place, read_image
from napari_supple._gui.roles import guess_roles
from napari_supple._workflows.workbench.geometry import space_axes

LayerData = tuple[Any, dict[str, Any], str]

_MOST_BYTES_LOADED = 2**30


def fits_comfortably(n_bytes: float) -> bool:
    """Whether a layer's pixels may as well be in memory, where napari shows them without waiting."""
    return n_bytes <= min(_MOST_BYTES_LOADED, memory_limit() / 8)


def image_layer(image: io.Image, path: Path) -> LayerData:
    """`image` must have any colour axis last."""
    axes = image.axes[: len(image.axes) - image.rgb]
    steps = [image.time_step if axis == "t" and image.time_step else 1 for axis in axes]
    units = ["s" if axis == "t" and image.time_step else "pixel" for axis in axes]
    whole = Place.named(
        np.diag([*steps, 1]), units, axes if image.axes_stated else [str(k) for k in range(-len(axes), 0)]
    )
    place = whole.with_space_of(Place.on(image.grid), [number for number, axis in enumerate(axes) if axis in "zyx"])
    levels = [np.asarray(level) if fits_comfortably(image.data.nbytes) else level for level in image.levels]
    name = path.name.partition(".")[0] or path.name
    arguments = {"name": name, "rgb": image.rgb, "multiscale": len(levels) > 1, "metadata": {"path": str(path)}}
    return levels if len(levels) > 1 else levels[0], arguments | place.arguments(), "image"


def layer_image(layer: Layer) -> io.Image:
    """An Image or Labels layer, ready to be written."""
    place = Place.of(layer)
    roles = guess_roles(place, layer.level_shapes[0], 3)
    placed, space = read_image(layer, space_axes(roles)), iter("zyx"[-roles.count("space") :])
    axes = "".join(next(space) if role == "space" else role[0] for role in roles) + "c" * placed.rgb
    if len(set(axes)) < len(axes):
        raise InputError(f"Layer '{layer.name}' has two axes of time or of channels, and a file holds one of each.")
    step = place.seconds(axes.index("t")) if "t" in axes else None
    return io.Image(placed.levels[:1], placed.grid, axes, placed.rgb, step)


def file_of(layer: Layer) -> str | None:
    path: str | None = layer.metadata.get("path", layer.source.path)
    return path


def image_reader(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    return _read_image if isinstance(path, str) else None


def points_reader(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    return _read_points if isinstance(path, str) else None


def _read_image(path: str) -> list[LayerData]:
    return [image_layer(io.read_image(path).transposed(), Path(path))]


def _read_points(path: str) -> list[LayerData]:
    points = io.read_points(path)
    coordinates, names = points.coordinates[points.placed], np.array(points.names, object)[points.placed]
    arguments = {"features": {"name": names}, "units": (points.unit,) * coordinates.shape[1]}
    return [(coordinates, arguments, "points")]
