"""What counts as an image, and how computed values return to its dtype."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from numpy.typing import DTypeLike, NDArray

from napari_supple._compute.core.errors import InputError

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]
Pixels = NDArray[Any]
ImageLike = Any
"""A NumPy array, or a chunked array (dask, zarr, HDF5) that is read on demand."""

_CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"
_NEVER_REFUSED = 2**24


def is_lazy(image: ImageLike) -> bool:
    return not isinstance(image, np.ndarray)


def as_image(name: str, image: ImageLike) -> ImageLike:
    """A NumPy array, or a dask array when `image` is chunked. Nothing is read."""
    if (xarray := sys.modules.get("xarray")) and isinstance(image, xarray.DataArray):
        image = image.data
    if getattr(image, "chunks", None):
        import dask.array as da

        image = image if isinstance(image, da.Array) else da.from_array(image, image.chunks, name=False)
    else:
        try:
            image = np.asarray(image)
        except ValueError as error:
            raise InputError(f"{name} must be one array, with frames of one shape ({error})") from None
    if image.dtype.kind not in "buif" or image.dtype.itemsize > 8:
        raise InputError(f"{name} must hold booleans, integers or floats; got dtype {image.dtype}.")
    if not image.size > 0:
        raise InputError(f"{name} is empty or of unknown size: its shape is {image.shape}.")
    return image


def working_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    """The narrowest float that holds values of `dtype` without loss, as far as one exists."""
    return np.result_type(np.dtype(dtype).newbyteorder("="), np.float32)


def float_limits(dtype: DTypeLike) -> tuple[float, float]:
    """The lowest and highest floats that convert to `dtype` without wrapping round."""
    if np.dtype(dtype).kind not in "ui":
        return -np.inf, np.inf
    info = np.iinfo(np.dtype(dtype).newbyteorder("=").name)
    highest = float(info.max)
    return float(info.min), highest if highest <= info.max else float(np.nextafter(highest, 0))


def memory_limit() -> int:
    """The bytes that a job may use: the machine's, or less in a container or under `ulimit -v`."""
    limits, process = [psutil.virtual_memory().total], psutil.Process()
    if sys.platform == "linux":
        if (address_space := process.rlimit(psutil.RLIMIT_AS)[0]) >= 0:
            limits.append(address_space - process.memory_info().vms)
        for path in map(Path, _CONTAINER_LIMITS):
            if path.exists() and (text := path.read_text().strip()).isdigit():
                limits.append(int(text))
    return min(limits)


def check_fits_in_memory(what: str, n_bytes: float, advice: str) -> None:
    if n_bytes > _NEVER_REFUSED and n_bytes > (limit := memory_limit()):
        raise InputError(f"{what} needs {n_bytes / 2**30:,.1f} GiB and {limit / 2**30:.1f} GiB are allowed. {advice}")
