"""Small pictures of images of any size, for figures."""

from dataclasses import dataclass

import numpy as np

from napari_supple._compute.core.arrays import Floats, ImageLike, is_lazy
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.transforms.transform import Transform
from napari_supple._workflows.placed_image import PlacedImage
from napari_supple._workflows.warp_images import warp_image

_SIDE = 560
_MARKER_REACH = 0.05
"""A point is drawn on a cut if it lies within this share of the volume's depth."""


@dataclass(frozen=True, eq=False)
class Cut:
    """A plane of square pixels. In a volume, `grid` is one pixel thick along `axis`."""

    grid: Grid
    axis: int | None
    reach: float = 0

    def picture(self, image: PlacedImage, transform: Transform | None, progress: Progress) -> Floats:
        """RGB from 0 to 1, of the first time point and channel. It reads only the blocks that the plane crosses."""
        levels = image.channels_first()
        source = PlacedImage(tuple(level[:3] for level in levels), image.grid, tuple(range(1, image.grid.ndim + 1)))
        transform = transform or Transform(np.eye(image.grid.ndim + 1))
        warped: ImageLike = warp_image(
            source, transform, [self.grid], progress, order=1, fill=image.background()
        ).levels[0]
        if is_lazy(warped):
            from napari_supple.io.images.blocks import computed

            warped = computed(warped, progress, "Drawing")
        plane = np.moveaxis(warped if self.axis is None else warped.take(0, self.axis + 1), 0, -1)
        low, high = (0, 255) if image.rgb and plane.dtype == np.uint8 else display_limits(plane)
        return np.broadcast_to(np.nan_to_num((plane - low) / (high - low)).clip(0, 1), (*plane.shape[:2], 3))

    def positions(self, points: Floats) -> Floats:
        """(y, x) in the picture; NaN for points far from the plane."""
        indices = self.grid.to_index(points)
        if self.axis is None:
            return indices
        return np.where(np.abs(indices[:, [self.axis]]) <= self.reach, np.delete(indices, self.axis, axis=1), np.nan)


def cuts(grid: Grid) -> list[Cut]:
    """The whole of a plane, or a volume's middle along each axis."""
    sizes = grid.spacing * grid.shape
    small = grid.resized(
        np.maximum(np.round(sizes / max(sizes.max() / _SIDE, grid.spacing.min())), 1).astype(int).tolist()
    )
    if grid.ndim == 2:
        return [Cut(small, None)]
    middles = (
        [slice(n // 2, n // 2 + 1) if k == axis else slice(None) for k, n in enumerate(small.shape)]
        for axis in range(3)
    )
    return [
        Cut(small.region(middle), axis, _MARKER_REACH * small.shape[axis] + 1) for axis, middle in enumerate(middles)
    ]


def display_limits(pixels: ImageLike) -> tuple[float, float]:
    values = np.asarray(pixels, float)
    values = values[np.isfinite(values)]
    if not values.size:
        return 0.0, 1.0
    low, high = np.percentile(values, [0.5, 99.5])
    return float(low), float(high if high > low else max(values.max(), low + 1))
