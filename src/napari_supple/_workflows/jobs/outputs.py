"""Making sure of the outputs before any work is done, and writing images."""

import os
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_supple import io
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.progress import Progress
from napari_supple._workflows.jobs.settings import Job
from napari_supple.io.errors import local


def overlap(first: Path, second: Path) -> bool:
    """Whether writing one would change the other: they are one file by any name, or one lies in the other."""
    first, second = (Path(os.path.realpath(path.expanduser())) for path in (first, second))
    if first.is_relative_to(second) or second.is_relative_to(first):
        return True
    return first.exists() and second.exists() and first.samefile(second)


def check_outputs(outputs: Sequence[Path], inputs: Iterable[Path], *, overwrite: bool) -> None:
    inputs = [path.parent if path.name in ("zarr.json", ".zarray", ".zattrs", ".zgroup") else path for path in inputs]
    for number, path in enumerate(map(local, outputs)):
        if source := next((source for source in inputs if overlap(path, source)), None):
            raise InputError(f"Writing {path} would change the input {source}. Choose another output.")
        if any(overlap(path, other) for other in outputs[:number]):
            raise InputError(f"{path} is named for two outputs. Give each its own name.")
        if path.is_dir() and path.suffix.lower() not in ("", ".zarr"):
            raise InputError(f"{path} is a folder. Choose another name.")
        if path.exists() and not overwrite and not (path.is_dir() and not any(path.iterdir())):
            raise InputError(f"{path} exists. Choose another name, or add --overwrite.")
        if path.exists() and not ((path.is_file() or path.is_dir()) and os.access(path, os.W_OK)):
            raise InputError(f"{path} is read-only or no ordinary file. Choose another name.")
        folder = next(folder for folder in path.resolve().parents if folder.exists())
        try:
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise InputError(f"{path.name} cannot be written in {folder}: {error.strerror}.") from None


def rehearse(path: Path, image: io.Image, job: Job) -> None:
    """Write a few blank pixels like those of `image` elsewhere, to learn now if the format cannot hold them."""
    shape = [min(length, 5) for length in image.data.shape]
    grid = image.grid.region([slice(5)] * image.grid.ndim)
    with tempfile.TemporaryDirectory() as folder:
        small = replace(image, levels=(np.zeros(shape, image.data.dtype),), grid=grid)
        try:
            io.write_image(Path(folder, path.name), small, format=job.format)
        except InputError as error:
            raise InputError(str(error).replace(str(tuple(shape)), str(image.data.shape))) from None


def save_image(path: Path, image: io.Image, job: Job, progress: Progress, *, labels: bool | None = None) -> None:
    io.write_image(path, image, format=job.format, pyramid=job.pyramid, labels=labels, progress=progress)
