"""An image with its axes and calibration."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from napari_supple._compute.core.arrays import Floats, ImageLike
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid
from napari_supple.io.units import length_factor, length_unit


@dataclass(frozen=True, eq=False)
class Image:
    """An image as a file holds it.

    Attributes
    ----------
    levels : tuple of arrays
        The pyramid, finest first; often just one. Each is a dask array, or a NumPy array if the format is read whole.
    grid : Grid
        Places the axes (z,) y, x of the finest level.
    axes : str
        A letter of "tczyx" for each axis.
    rgb : bool
        The last axis is colour, ready for display, and not separate channels.
    time_step : float or None
        Seconds between frames.
    axes_stated : bool
        False if the file does not say what its leading axes are, so that `axes` is a guess.
    notes : tuple of str
    """

    levels: tuple[ImageLike, ...]
    grid: Grid
    axes: str
    rgb: bool = False
    time_step: float | None = None
    axes_stated: bool = True
    notes: tuple[str, ...] = ()

    @property
    def data(self) -> ImageLike:
        return self.levels[0]

    @property
    def channel_axes(self) -> tuple[int, ...]:
        """The axes that are not space, for `warp(channel_axis=...)`."""
        return tuple(number for number, axis in enumerate(self.axes) if axis in "tc")

    def length(self, axis: str) -> int:
        return int(self.data.shape[self.axes.index(axis)]) if axis in self.axes else 1

    def transposed(self, order: str | None = None) -> "Image":
        """With the axes in `order`. By default that is t, c, z, y, x with colour last, as napari shows them."""
        order = order or ("tzyxc" if self.rgb else "tczyx")
        axes = "".join(axis for axis in order if axis in self.axes)
        check_axes(axes, self.data.shape)
        if axes == self.axes:
            return self
        levels = tuple(level.transpose([self.axes.index(axis) for axis in axes]) for level in self.levels)
        return replace(self, levels=levels, axes=axes, rgb=self.rgb and axes[-1] == "c")

    def with_axes(self, axes: str) -> "Image":
        """The same array with its axes named anew, as when a movie was saved as slices. A new z has spacing 1."""
        check_axes(axes, self.data.shape)
        old, new = ([number for number, axis in enumerate(names) if axis in "zyx"] for names in (self.axes, axes))
        affine: Floats = np.eye(len(new) + 1)
        if old == new:
            affine = self.grid.affine
        elif np.linalg.matrix_rank(self.grid.affine[-3:, -3:]) == 3:
            affine[-3:, -3:] = self.grid.affine[-3:, -3:]
        else:
            affine[-3:-1, -3:-1] = np.diag(self.grid.spacing[-2:])
        grid = Grid(spatial_shape(self.data.shape, axes), affine=affine, unit=self.grid.unit)
        notes = tuple(note for note in self.notes if not note.startswith(UNNAMED_AXES))
        rgb, time_step = self.rgb and axes[-1] == "c", self.time_step if "t" in axes else None
        return Image(self.levels, grid, axes, rgb, time_step, True, notes)


UNNAMED_AXES = "The file does not name its axes"


def check_axes(axes: object, shape: Sequence[int]) -> None:
    if not (
        isinstance(axes, str)
        and len(axes) == len(set(axes) & set("tczyx")) == len(shape)
        and "".join(axis for axis in axes if axis in "zyx") in ("yx", "zyx")
    ):
        raise InputError(
            f"axes must name each axis of shape {tuple(shape)} by its own letter of 'tczyx', "
            f"with (z,) y, x in that order; got {axes!r}."
        )


def spatial_shape(shape: Sequence[int], axes: str) -> tuple[int, ...]:
    return tuple(length for length, axis in zip(shape, axes, strict=True) if axis in "zyx")


def looks_like_colour(shape: Sequence[int]) -> bool:
    return len(shape) > 2 and shape[-1] in (3, 4)


def named_axes(known: str) -> str:
    """Names each "?": as time, then depth, then channel.

    >>> named_axes("?yx"), named_axes("??yxc"), named_axes("???yx")
    ('tyx', 'tzyxc', 'tczyx')
    """
    free = [axis for axis in "tzc" if axis not in known][: known.count("?")]
    if len(free) < known.count("?"):
        raise InputError(f"Images have up to 5 axes (time, channel, z, y, x), and this one has {len(known)}.")
    names = iter(sorted(free, key="tcz".index))
    return "".join(next(names) if axis == "?" else axis for axis in known)


def unknown_axes(shape: Sequence[int]) -> str:
    if len(shape) < 2:
        raise InputError(f"An image needs at least two axes; got shape {tuple(shape)}.")
    return ("yxc" if looks_like_colour(shape) else "yx").rjust(len(shape), "?")


def calibrated_image(
    levels: Sequence[ImageLike],
    known_axes: str,
    steps: dict[str, tuple[float, object]],
    origins: dict[str, float],
    *,
    rgb: bool = False,
    time_step: float | None = None,
    notes: Sequence[str] = (),
) -> Image:
    """From what a file says of each axis: its (spacing, unit), and its origin in that unit."""
    axes, notes = named_axes(known_axes), list(notes)
    check_axes(axes, levels[0].shape)
    space = [axis for axis in axes if axis in "zyx"]
    unit = length_unit(steps["x"][1]) if "x" in steps else None
    factors = {axis: length_factor(length_unit(own), unit) for axis, (_, own) in steps.items()}
    spacing = [steps[axis][0] * factors[axis] if axis in steps else 1.0 for axis in space]
    origin = [origins.get(axis, 0.0) * factors.get(axis, 1.0) for axis in space]
    if "?" in known_axes:
        notes.append(f"{UNNAMED_AXES}, so they are taken as {axes}.")
    if unit and "z" in axes and "z" not in steps:
        notes.append(f"The file gives no spacing along z, so it is taken as 1 {unit}.")
    grid = Grid(spatial_shape(levels[0].shape, axes), spacing, origin, unit=unit)
    return Image(
        tuple(levels), grid, axes, rgb, time_step if "t" in axes else None, "?" not in known_axes, tuple(notes)
    )
