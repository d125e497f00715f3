"""From two Image and two Points layers to the input of a registration."""

from dataclasses import dataclass

import numpy as np
from napari.layers import Image, Points

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.errors import InputError
from napari_supple._gui.layer_adapter import length_unit, most_spatial_axes, read_image, read_points
from napari_supple._workflows.placed_image import PlacedImage

Side = tuple[Image, Points]


@dataclass(frozen=True, eq=False)
class LandmarkInput:
    reference: PlacedImage
    moving: PlacedImage
    points: tuple[Floats, Floats]
    notes: tuple[str, ...]

    def same_as(self, other: "LandmarkInput") -> bool:
        """In geometry. Pixels are not compared."""
        same_grids = (self.reference.grid, self.moving.grid) == (other.reference.grid, other.moving.grid)
        return same_grids and all(map(np.array_equal, self.points, other.points))


def read_landmark_input(reference: Side, moving: Side, ndim: int | None) -> LandmarkInput:
    """`ndim` is the number of spatial axes, or None to tell it from the layers."""
    if reference[1] == moving[1]:
        raise InputError("Choose two different Points layers, one for each image.")
    for _, points in (reference, moving):
        if not len(points.data):
            raise InputError(
                f"Layer '{points.name}' has no points. Click the same places in both images, in the same order."
            )
    flattest = min((*reference, *moving), key=most_spatial_axes)
    if ndim == 3 and flattest.ndim < 3:
        raise InputError(f"Layer '{flattest.name}' has 2 axes, so it cannot be registered in 3D.")
    ndim = ndim or (2 if most_spatial_axes(flattest) == 2 else _axes_in_use(reference, moving))

    unit = length_unit(reference[0], ndim)
    images = [read_image(image, ndim, unit) for image, _ in (reference, moving)]
    first, second = (
        read_points(side[1], side[0], image.grid) for side, image in zip((reference, moving), images, strict=True)
    )
    notes = [
        f"The points of '{points.name}' lie on several slices, which a {ndim}D registration ignores."
        for _, points in (reference, moving)
        if np.ptp(points.data[:, :-ndim], axis=0).any()
    ]
    if (images[0].grid.unit is None) != (images[1].grid.unit is None):
        notes.append("Only one of the images has a unit, so rigid and translation models compare unlike lengths.")
    return LandmarkInput(images[0], images[1], (first, second), tuple(notes))


def _axes_in_use(reference: Side, moving: Side) -> int:
    """A third axis may be depth, time or channels. Points on several of its slices make it depth."""
    slices = []
    for image, points in (reference, moving):
        grid = read_image(image, 3).grid
        slices.append(set(np.rint(grid.to_index(read_points(points, image, grid))[:, 0]).tolist()))
    if max(map(len, slices)) > 1:
        return 3
    if slices[0] == slices[1]:
        return 2
    raise InputError(
        f"The reference points are all on slice {slices[0].pop():.0f} and the moving points on slice "
        f"{slices[1].pop():.0f}. Set Space to 3D if that axis is depth, or to 2D if it is time or channels."
    )
