"""A Shapes or Labels layer as a region of an image."""

import math
from collections.abc import Sequence

import numpy as np
from napari.layers import Layer, Shapes

from napari_supple._compute.core.arrays import Flags
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid, apply_affine
from napari_supple._compute.resampling.warp import warp
from napari_supple._compute.transforms.transform import Transform
from napari_supple._gui.layer_adapter import Place, read_image
from napari_supple._workflows.register_images import Region


def read_region(layer: Layer, space: Place, unit: str | None) -> Region:
    """`space` places the image. A 2D layer over a volume holds for every slice."""
    ndim = min(layer.ndim, space.ndim)
    axes, on = range(layer.ndim - ndim, layer.ndim), space.only(range(space.ndim - ndim, space.ndim))
    if isinstance(layer, Shapes):
        own, kinds = Place.of(layer).grid([1] * layer.ndim, axes, unit, on), list(layer.shape_type)
        outlines = [own.to_world(vertices[:, -ndim:]) for vertices in layer.data]
    else:
        labels = read_image(layer, axes, unit, on)

    def region(whole: Grid) -> Flags:
        grid = Grid(whole.shape[-ndim:], affine=whole.affine[-ndim - 1 :, -ndim - 1 :], unit=whole.unit)
        if isinstance(layer, Shapes):
            mask = _filled([apply_affine(np.linalg.inv(grid.affine), outline) for outline in outlines], kinds, grid)
        else:
            level = labels.finest_level_within(4 * math.prod(grid.shape))
            grids = {"reference_grid": grid, "moving_grid": labels.level_grid(level)}
            painted = np.asarray(labels.channels_first()[level][0] != 0)
            mask = warp(painted, Transform(np.eye(ndim + 1)), **grids)  # type: ignore[arg-type]
        if not mask.any():
            raise InputError("The region covers nothing of the reference image. Draw on it, or choose no region.")
        return np.broadcast_to(mask, whole.shape)

    return region


def _filled(outlines: Sequence[object], kinds: Sequence[str], grid: Grid) -> Flags:
    if not outlines:
        return np.zeros(grid.shape, bool)
    return np.asarray(Shapes(outlines, shape_type=kinds).to_labels(grid.shape) != 0)
