"""Warping a layer of any kind. The layer is read at once; the work that is returned may run on any thread."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer, Points, Shapes

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.transforms.transform import Transform
from napari_supple._gui.layer_adapter import Place, read_image
from napari_supple._gui.result_layers import look_of
from napari_supple._workflows.warp_images import warp_image
from napari_supple._workflows.warp_shapes import bendable

WARPABLE = Image, Labels, Points, Shapes
Warped = tuple[Any, dict[str, Any]]
"""A layer's data and its other arguments."""

_PIECES_ACROSS = 150


@dataclass(frozen=True, eq=False)
class Route:
    """From the space of one image to the levels of the other, finest first."""

    source: Place
    unit: str | None
    destination: Place
    grids: Sequence[Grid]
    to_reference: bool


def layer_warp(layer: Layer, axes: Sequence[int], route: Route, order: int) -> Callable[[Transform, Progress], Warped]:
    if len(axes) != route.source.ndim:
        raise InputError(f"The warp is {route.source.ndim}D, but {len(axes)} axes of '{layer.name}' are set to space.")
    if not len(layer.data):
        raise InputError(f"Layer '{layer.name}' is empty.")
    place = Place.of(layer)
    arguments = look_of(layer)
    arguments |= place.with_space_of(route.destination, axes).arguments() | {"name": f"{layer.name} warped"}

    if isinstance(layer, Image | Labels):
        image, is_labels = read_image(layer, axes, route.unit, route.source), isinstance(layer, Labels)

        def warp_pixels(transform: Transform, progress: Progress) -> Warped:
            pull = transform if route.to_reference else transform.inverted()
            options = {"order": 0, "fill": 0} if is_labels else {"order": order, "fill": image.background()}
            levels = warp_image(image, pull, route.grids, progress, **options).levels
            return list(levels) if len(levels) > 1 else levels[0], arguments | {"multiscale": len(levels) > 1}

        return warp_pixels

    own, target, columns = place.grid([1] * layer.ndim, axes, route.unit, route.source), route.grids[0], list(axes)
    kinds = list(layer.shape_type) if isinstance(layer, Shapes) else None
    parts = [np.array(part, float) for part in (layer.data if kinds else [layer.data])]

    def warp_vertices(transform: Transform, _: Progress) -> Warped:
        scale = abs(np.linalg.det(transform.matrix)) ** ((-1 if route.to_reference else 1) / transform.ndim)
        growth = own.spacing[-1] * scale / target.spacing[-1]
        outlines, new_kinds = parts, kinds
        if kinds and (transform.spline or transform.ndim == 3):
            longest = max(target.shape) / growth / _PIECES_ACROSS
            bent = [bendable(part, kind, axes, longest) for part, kind in zip(parts, kinds, strict=True)]
            outlines, new_kinds = [outline for outline, _ in bent], [kind for _, kind in bent]
        vertices: Floats = np.vstack(outlines)
        world = own.to_world(vertices[:, columns])
        vertices[:, columns] = target.to_index(transform.inverse(world) if route.to_reference else transform(world))
        if kinds is None:
            return vertices, arguments | {"size": arguments["size"] * growth}
        shapes = np.split(vertices, np.cumsum([len(outline) for outline in outlines])[:-1])
        return shapes, arguments | {
            "shape_type": new_kinds,
            "edge_width": [w * growth for w in arguments["edge_width"]],
        }

    return warp_vertices
