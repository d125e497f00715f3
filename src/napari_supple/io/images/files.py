"""The public `read_image` and `write_image`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from napari_supple._compute.core.arrays import ImageLike, as_image
from napari_supple._compute.core.checks import check_positive
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.core.progress import Progress, silent
from napari_supple._compute.resampling.axes import spatial_axes
from napari_supple.io.atomic import PathLike, replacing
from napari_supple.io.errors import existing, local, naming_missing_library, reading
from napari_supple.io.formats import find_format, format_by_suffix
from napari_supple.io.images.image import Image, check_axes, looks_like_colour, named_axes, spatial_shape, unknown_axes
from napari_supple.io.images.output import Output

ZARR_MARKS = ("zarr.json", ".zgroup", ".zarray")


def read_image(path: PathLike, *, axes: str | None = None, series: str | None = None) -> Image:
    """Open an image file, a zarr folder, or a folder of frames or of DICOM files.

    Parameters
    ----------
    axes : str, optional
        Names the axes anew, such as "zyx", where the file names none or the wrong ones.
    series : str, optional
        Which image to take, where there are several. Without it those raise `AmbiguousFile`, which lists them.
    """
    path = existing(path)
    path = path.parent if path.name in (*ZARR_MARKS, ".zattrs", "DICOMDIR") else path
    with reading(path, "an image"):
        entry = find_format("image", path, _format_by_content(path))
    with reading(path, entry.name):
        image: Image = entry.function("read")(path, None if series is None else str(series))
        if image.data.dtype.kind not in "buif":
            raise ValueError(f"its pixels are of type {image.data.dtype}, and Supple takes real numbers")
    return image if axes is None else image.with_axes(axes)


def is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"


def _format_by_content(path: Path) -> str | None:
    if path.is_file():
        return "dicom" if is_dicom(path) else None
    if path.suffix.lower() == ".zarr" or any((path / mark).exists() for mark in ZARR_MARKS):
        return "ome-zarr"
    files = [file for file in path.iterdir() if file.is_file() and not file.name.startswith(".")]
    entries = (format_by_suffix("image", file) for file in files)
    has_frames = any(entry and entry.key != "dicom" for entry in entries)
    return "frames" if has_frames and not any(map(is_dicom, files)) else "dicom"


def write_image(
    path: PathLike,
    data: ImageLike | Image,
    *,
    grid: Grid | None = None,
    axes: str | None = None,
    rgb: bool | None = None,
    time_step: float | None = None,
    pyramid: bool | None = None,
    labels: bool | None = None,
    format: str | None = None,
    progress: Progress | None = None,
) -> None:
    """Save an image, in the format that the suffix names. A path with no suffix is a folder of TIFF frames.

    An earlier file is replaced only once the new one is whole. Lazy data is computed once, block by block, on the
    current dask scheduler.

    Parameters
    ----------
    data : array or Image
        NumPy, dask or zarr. An `Image` brings its own grid, axes, rgb and time step.
    grid : Grid, optional
        Places the spatial axes. Pixels by default.
    axes : str, optional
        A letter of "tczyx" for each axis. By default the grid says which are space, a last axis of 3 or 4 is colour,
        and a leading axis is time.
    rgb : bool, optional
        Whether a last axis "c" is colour for display. By default it is, if its length is 3 or 4.
    time_step : float, optional
        Seconds between frames.
    pyramid : bool, optional
        Add coarser levels to TIFF or OME-Zarr. By default planes above 4096² and volumes above 512³ get them.
    labels : bool, optional
        Coarser levels pick pixels and do not average. By default for booleans and integers of 32 bits or more.
    format : str, optional
        The key of a format in `formats_for("image", writing=True)`, in place of the suffix.
    progress : callable, optional
        `progress(done, total, stage)`.
    """
    path = local(path)
    entry = find_format("image", path, format or (None if path.suffix else "frames"), writing=True)
    if isinstance(data, Image):
        data = data if axes is None else data.with_axes(axes)
        grid, axes, time_step = grid or data.grid, data.axes, data.time_step if time_step is None else time_step
        rgb, data = data.rgb if rgb is None else rgb, data.data
    image = _described(as_image("data", data), grid, axes, rgb, time_step)
    dtype = image.data.dtype
    labels = dtype.kind == "b" or (dtype.kind in "ui" and dtype.itemsize >= 4 if labels is None else labels)
    if entry.key not in ("frames", "zarr", "ome-zarr") and path.is_dir():
        raise InputError(f"{path} is a folder. Choose another name.")
    with naming_missing_library(f"Writing {entry.name}"), replacing(path) as draft:
        stale = entry.function("write")(Output(image, path.resolve(), draft, pyramid, labels, progress or silent))
    if stale:
        stale.unlink(missing_ok=True)


def _described(data: ImageLike, grid: Grid | None, axes: str | None, rgb: bool | None, step: float | None) -> Image:
    if grid is not None and not (isinstance(grid, Grid) and grid.ndim in (2, 3)):
        raise InputError(f"grid must be a Grid of the 2 or 3 spatial axes; got {grid!r}.")
    axes = _default_axes(data.shape, grid, rgb) if axes is None else axes.lower()
    check_axes(axes, data.shape)
    shape = spatial_shape(data.shape, axes)
    if grid is not None and grid.shape != shape:
        raise InputError(f"An image of shape {data.shape} with axes {axes} does not fit a grid of shape {grid.shape}.")
    if step is not None:
        check_positive("time_step", step)
    colour = axes[-1] == "c" and looks_like_colour(data.shape)
    if rgb and not colour:
        raise InputError(f"rgb needs a last axis 'c' of length 3 or 4; got shape {data.shape} with axes {axes}.")
    image = Image((data,), grid or Grid(shape), axes, colour and rgb is not False)
    return replace(image, time_step=float(step)) if step and "t" in axes else image


def _default_axes(shape: Sequence[int], grid: Grid | None, rgb: bool | None) -> str:
    if grid is None:
        return named_axes(unknown_axes(shape))
    space = spatial_axes(tuple(shape), grid.ndim, -1 if rgb else None, grid)
    known = "?" * space[0] + "zyx"[-grid.ndim :] + "c" * (len(shape) - 1 - space[-1])
    return named_axes(known if grid.ndim == 3 else known.replace("??", "tc"))
