"""Which points miss their image, and what the likely cause is."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from napari_supple._compute.core.arrays import Floats, Indices
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.core.wording import numbered
from napari_supple.io.points.sets import Points


@dataclass(frozen=True, eq=False)
class Outside:
    """The `rows` of the points outside their image, a key for the likely `cause`, and a `message` with both."""

    rows: Indices
    cause: str
    message: str


def points_outside(
    points: Points | ArrayLike, grid: Grid, *, other_grid: Grid | None = None, image_name: str = "the image"
) -> Outside | None:
    """None if every placed point lies in the image on `grid`. An array is taken as world positions.

    `other_grid` is the other image of a pair, in case the two were mixed up. The cause is the misreading that would
    bring the points inside: "pixels", "world", "axis-order", "ras", "one-based", "other-image", "origin", "unit" or
    "scale". It is "stray" if there is none.
    """
    points = points if isinstance(points, Points) else Points(np.asarray(points), space="world")
    world = points.in_world(grid).coordinates
    rows = np.flatnonzero(points.placed & ~grid.contains(world))
    if not rows.size:
        return None
    world, cause = world[points.placed], "stray"
    advice = "They may be misplaced, or the image was cropped."
    # A misreading must account for nearly all that are outside, and leave the points spread over the image.
    best = 0.0
    for key, text, indices in _misreadings(world, grid, other_grid):
        n_left = np.count_nonzero(((indices < -0.5) | (indices > np.subtract(grid.shape, 0.5))).any(axis=1))
        spread = float(np.max(np.ptp(indices, axis=0) / grid.shape)) if len(indices) > 1 else 1.0
        explains = n_left <= len(rows) // 10 and (len(rows) > 0.1 * len(world) or key == "one-based")
        if explains and (score := min(max(spread, 1e-9), 0.1)) > best:
            best, cause, advice = score, key, text
    listed = numbered("point", [points.names[row] or row for row in rows])
    verb = "lies" if len(rows) == 1 else "lie"
    return Outside(rows, cause, f"Of {len(world)}, {listed} {verb} outside {image_name}. {advice}")


def _misreadings(world: Floats, grid: Grid, other: Grid | None) -> Iterator[tuple[str, str, Floats]]:
    """Each with the pixel indices that it would give, the commonest first."""
    indices = grid.to_index(world)
    if np.array_equal(indices.round(6), indices.round()):
        yield "one-based", "They would fit if pixels were counted from 1.", indices - 1
    if grid.unit == "mm":
        ras = world * [1, -1, -1][-grid.ndim :]
        yield "ras", "They would fit if they were RAS and not LPS, or the reverse.", grid.to_index(ras)
    yield "pixels", "They would fit as pixel indices, so they are probably not world positions.", world
    yield "world", "They would fit as world positions, so they are probably not pixels.", grid.to_index(indices)
    for swapped in (indices[:, ::-1], grid.to_index(world[:, ::-1])):
        yield "axis-order", "They would fit with their axes in reverse order.", swapped
    if other is not None and other.ndim == grid.ndim:
        on_other = (other.to_index(world) + 0.5) * np.divide(grid.shape, other.shape) - 0.5
        yield "other-image", "They would fit the other image, so reference and moving may be swapped.", on_other
    yield "origin", "They would fit if measured from the first pixel, as ImageJ and BigWarp do.", world / grid.spacing
    for factor, size in ((1e-3, "smaller"), (1e3, "larger")):
        yield "unit", f"They would fit if their unit were 1000 times {size}.", grid.to_index(world * factor)
    reaches = np.max((indices + 0.5) / grid.shape, axis=0)
    if reaches[-2:].min() > 1.2 and np.mean(grid.contains(world)) < 0.5:
        reach = float(reaches.max())
        text = f"They reach {reach:.1f} times its size, so they were probably placed on a larger copy."
        yield "scale", text, indices / reach / 1.01
