"""Where an image lies for a transform that was fitted earlier, perhaps for another image."""

from pathlib import Path

import numpy as np

from napari_supple import io
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.transforms.transform import Transform
from napari_supple._workflows.jobs.images import as_volume, in_unit, is_calibrated, placed
from napari_supple._workflows.summaries import describe_spacing

_SAME_PLACE_PIXELS = 0.01


def place(own: Grid, fitted: Grid | None, answer: str | None, name: str, *, maybe_pixels: bool = False) -> Grid:
    """`own` is the file's grid, and `fitted` that of the image which the transform was fitted for.

    `maybe_pixels` says that a transform without that grid might be in pixels.
    """
    own = in_unit(own, fitted.unit if fitted else None)
    if answer == "fitted":
        return Grid(own.shape) if fitted is None else fitted if fitted.shape == own.shape else fitted.resized(own.shape)
    if answer == "file":
        return own
    if fitted is None:
        if not (maybe_pixels and is_calibrated(own)):
            return own
        question = (
            f"{name} is calibrated, and the transform was fitted without images. "
            "Were its landmarks world positions (file) or pixels (fitted)?"
        )
    else:
        both, alike = is_calibrated(own) and is_calibrated(fitted), own.shape == fitted.shape
        if alike and (not both or _coincide(own, fitted)):
            return fitted
        if both and not alike:
            return own
        question = (
            f"{name} ({_described(own)}) is not the image that the transform was fitted for ({_described(fitted)}). "
            "Does it lie where its own calibration says (file), or cover the same field as that image (fitted)?"
        )
    raise io.AmbiguousFile(question, "placement", ("file", "fitted"))


def likely_placement(transform: Transform, own: Grid, *, moving: bool) -> str | None:
    """For a transform without grids: its spline spans the landmarks, which only one reading may put on the image."""
    if transform.spline is None or transform.reference_grid or transform.moving_grid:
        return None
    span = transform.spline.lattice.cell_grid.resized([8] * transform.ndim).points()
    span = transform(span) if moving else span
    as_world, as_pixels = (np.mean(grid.contains(span)) for grid in (own, Grid(own.shape)))
    if max(as_world, as_pixels) < 0.5 or min(as_world, as_pixels) > 0.05:
        return None
    return "file" if as_world > as_pixels else "fitted"


def grid_in(path: Path, ndim: int, fitted: Grid | None = None) -> Grid:
    """Of the image in a file, with `ndim` axes."""
    image = io.read_image(path)
    return placed(as_volume(image, fitted) if ndim == 3 else image, ndim, path.name).grid


def _coincide(first: Grid, second: Grid) -> bool:
    apart = second.to_index(first.corners()) - second.to_index(second.corners())
    return bool(np.abs(apart).max() < _SAME_PLACE_PIXELS)


def _described(grid: Grid) -> str:
    origin = f", from {grid.origin.round(2).tolist()}" if grid.origin.any() else ""
    return f"{' x '.join(map(str, grid.shape))} pixels, {describe_spacing(grid)}{origin}"


def grid_for(path: Path | None, points: io.Points) -> Grid | None:
    """Of the image that `points` lie on. Points with a z may still lie on a plane."""
    if path is None:
        return None
    return grid_in(path, min(points.coordinates.shape[1], as_volume(io.read_image(path)).grid.ndim))
