"""The public `warp`."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from napari_supple._compute.core.arrays import ImageLike, as_image, check_fits_in_memory, is_lazy
from napari_supple._compute.core.checks import check_choice
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid, check_grid
from napari_supple._compute.core.progress import Progress, silent
from napari_supple._compute.core.threads import serial_blas
from napari_supple._compute.resampling.axes import ChannelAxis, spatial_axes
from napari_supple._compute.resampling.first_warp import first_warp
from napari_supple._compute.resampling.pixel_map import PixelMap
from napari_supple._compute.transforms.transform import Transform

ORDERS = {"nearest": 0, "linear": 1, "cubic": 3}


def warp(
    moving_image: ImageLike,
    transform: Transform,
    *,
    output_shape: Sequence[int] | None = None,
    reference_grid: Grid | None = None,
    moving_grid: Grid | None = None,
    order: int = 1,
    cval: float = 0,
    channel_axis: ChannelAxis = None,
    progress: Progress | None = None,
) -> ImageLike:
    """Resample the moving image onto the reference image's pixels.

    Parameters
    ----------
    moving_image : array
        NumPy, dask or zarr, with D spatial axes and any channel and time axes.
    transform : Transform
        From reference to moving world coordinates.
    output_shape : sequence of int, optional
        The D spatial lengths of the output. It replaces the shape of the reference grid and keeps its placement.
    reference_grid, moving_grid : Grid, optional
        Where the pixels of the output and of `moving_image` lie. They default to the transform's own, and then
        to pixels, with an output as large as the input.
    order : {0, 1, 3}
        Nearest, linear or cubic B-spline. Use 0 for labels: it copies values exactly. Boolean images always use
        it. Cubic output is kept within each channel's own range.
    cval : number
        The value where the moving image has no pixel.
    channel_axis : int or sequence of int, optional
        Axes that are not space. Without it they are found from `moving_grid`, or else a last axis of length 3
        or 4 is colour and leading axes are time or channels.
    progress : callable, optional
        `progress(done, total, stage)`. Not called for lazy input.

    Returns
    -------
    array
        Of the same dtype and axis order. A lazy dask array when the input is dask or zarr.

    Examples
    --------
    >>> one_to_the_right = Transform([[1, 0, 0], [0, 1, 1], [0, 0, 1]])
    >>> warp(np.array([[1, 2, 3]], np.uint8), one_to_the_right)
    array([[2, 3, 0]], dtype=uint8)
    """
    if not isinstance(transform, Transform):
        raise InputError(
            f"transform must be a Transform, such as registration.transform; got {type(transform).__name__}."
        )
    image, ndim = as_image("moving_image", moving_image), transform.ndim
    check_choice("order", order, ORDERS.values())
    order = 0 if image.dtype == bool else int(order)
    fill = as_fill(cval, image.dtype)
    moving_grid = grid_to_use("moving_grid", moving_grid, transform.moving_grid, ndim)
    reference_grid = grid_to_use("reference_grid", reference_grid, transform.reference_grid, ndim)
    axes = spatial_axes(image.shape, ndim, channel_axis, moving_grid)
    moving_grid = moving_grid or Grid([image.shape[axis] for axis in axes])
    if (
        reference_grid is None
        and output_shape is None
        and moving_grid != Grid(moving_grid.shape, unit=moving_grid.unit)
    ):
        raise InputError("The moving image is calibrated, so give the reference_grid that the output should take.")
    reference_grid = reference_grid or Grid(moving_grid.shape)
    if output_shape is not None:
        lengths = _spatial_lengths(output_shape, image.shape, axes)
        reference_grid = Grid(lengths, affine=reference_grid.affine, unit=reference_grid.unit)

    with serial_blas():
        pixel_map = PixelMap.of(transform, reference_grid, moving_grid)
        if is_lazy(image):
            from napari_supple._compute.resampling.lazy import resample_lazily

            return resample_lazily(image, axes, pixel_map, order, fill)
        check_fits_in_memory(
            f"An output of {reference_grid.shape} pixels",
            image.nbytes / math.prod(moving_grid.shape) * math.prod(reference_grid.shape),
            "Pass a dask or zarr array to warp it block by block.",
        )
        if (warped := first_warp(image, axes, pixel_map, order, fill)) is not None:
            (progress or silent)(1, 1, "Warping")
            return warped
        from napari_supple._compute.resampling.resample import resample

        return resample(image, axes, pixel_map, order, fill, progress=progress or silent)


def grid_to_use(name: str, given: Grid | None, fitted: Grid | None, ndim: int) -> Grid | None:
    check_grid(name, given, ndim)
    if given and fitted and given.unit and fitted.unit and given.unit != fitted.unit:
        raise InputError(f"{name} is in {given.unit}, but the transform was fitted in {fitted.unit}. Convert the grid.")
    return given or fitted


def _spatial_lengths(output_shape: Sequence[int], image_shape: tuple[int, ...], axes: tuple[int, ...]) -> Sequence[int]:
    if np.shape(output_shape) == (len(axes),):
        return output_shape
    others = [axis for axis in range(len(image_shape)) if axis not in axes]
    if np.shape(output_shape) == (len(image_shape),) and all(output_shape[a] == image_shape[a] for a in others):
        return [output_shape[axis] for axis in axes]
    raise InputError(f"output_shape must give the {len(axes)} spatial lengths; got {output_shape!r}.")


def as_fill(cval: object, dtype: np.dtype[Any]) -> Any:
    if isinstance(cval, Real | np.bool_):
        with np.errstate(invalid="ignore", over="ignore"):
            fill = np.asarray(cval).astype(dtype)[()]
        if dtype.kind == "f" or fill.item() == cval:
            return fill
    raise InputError(f"cval must be a number that {dtype.name} can hold; got {cval!r}.")
