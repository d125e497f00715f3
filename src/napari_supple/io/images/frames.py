"""A folder with one file a frame."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from napari_supple._compute.core.arrays import Pixels
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.core.progress import silent
from napari_supple._compute.core.wording import counted
from napari_supple.io.formats import format_by_suffix
from napari_supple.io.images import tiff
from napari_supple.io.images.calibration import Calibration, restored
from napari_supple.io.images.files import read_image
from napari_supple.io.images.image import UNNAMED_AXES, Image
from napari_supple.io.images.lazy import Region, lazy_array
from napari_supple.io.images.output import Output
from napari_supple.io.images.series import chosen

_RECORD = "calibration.json"


def natural_key(path: Path) -> tuple[list[int | str], str]:
    """Sorts frame2 before frame10."""
    parts = re.split(r"([0-9]+)", path.name.casefold())
    return [int(part) if number % 2 else part for number, part in enumerate(parts)], path.name


def read(path: Path, series: str | None) -> Image:
    # Files whose names differ in more than numbers, such as a mask beside the frames, are another series.
    groups: dict[str, list[Path]] = {}
    for file in sorted(path.iterdir(), key=natural_key):
        if file.is_file() and not file.name.startswith(".") and format_by_suffix("image", file):
            groups.setdefault(re.sub("[0-9]+", "#", file.name.casefold()), []).append(file)
    if all(len(group) == 1 for group in groups.values()):
        groups = {"": [group[0] for group in groups.values()]}
    files = groups[chosen(path, list(groups), series)]
    first = read_image(files[0])
    if "t" in first.axes and (first.axes_stated or "z" in first.axes):
        raise ValueError(f"{files[0].name} is a movie and not one frame. Open the files one by one")
    first = first.with_axes(first.axes.replace("t", "z"))
    shape, dtype = first.data.shape, first.data.dtype
    data = lazy_array(path, partial(_read_frames, files, shape, dtype), (len(files), *shape), dtype, (1, *shape))
    notes = [f"{UNNAMED_AXES}, so its {counted(len(files), 'file')} are taken as time.", *_gaps(files)]
    image = Image((data,), first.grid, "t" + first.axes, first.rgb, None, False, tuple(notes))
    if (path / _RECORD).is_file():
        record = Calibration.read(path / _RECORD)
        image = image if "t" in record.axes or "z" in image.axes else image.with_axes("z" + first.axes)
        return restored(image, record.to_json(), has_spacing=False)
    return image


def _gaps(files: list[Path]) -> list[str]:
    numbers = [int(found[-1]) for file in files if (found := re.findall("[0-9]+", file.stem))]
    steps = np.diff(np.array(numbers, dtype=object)) if len(numbers) == len(files) else np.array([])
    if len(set(steps)) < 2:
        return []
    odd = int(np.argmax(steps != sorted(steps)[(len(steps) - 1) // 2]))
    return [f"The numbers jump from {files[odd].name} to {files[odd + 1].name}, so frames may be missing."]


def _read_frames(files: list[Path], shape: tuple[int, ...], dtype: np.dtype[np.generic], box: Region) -> Pixels:
    frames = []
    for file in files[box[0]]:
        data = read_image(file).data
        if (data.shape, data.dtype) != (shape, dtype):
            raise ValueError(f"{file.name} is {data.dtype} {data.shape}, but {files[0].name} is {dtype} {shape}")
        part = data[box[1:]]
        frames.append(part if isinstance(part, np.ndarray) else part.compute(scheduler="synchronous"))
    return np.stack(frames)


def write(output: Output) -> None:
    image, path = output.image.transposed(), output.path
    if image.axes[0] == "c":
        image = image.transposed("zcyx")
    if image.axes[0] not in "tz":
        raise InputError(f"{path.name} has no suffix, which means a folder of frames, but this is one plane. Add .tif.")
    ours = rf"frame_\d+\.tif|{re.escape(_RECORD)}"
    if path.is_file() or (
        path.is_dir()
        and any(path.iterdir())
        and not ((path / _RECORD).is_file() and all(re.fullmatch(ours, file.name) for file in path.iterdir()))
    ):
        raise InputError(f"{path} holds other files, so it is left alone. Choose a new or empty folder.")
    grid = image.grid
    if image.axes[0] == "z":
        grid = Grid(grid.shape[1:], grid.spacing[1:], unit=grid.unit)
    output.draft.mkdir()
    with output.levels(image) as (level,):
        for number in range(count := level.shape[0]):
            output.progress(number, count, "Saving")
            frame = Image((np.asarray(level[number]),), grid, image.axes[1:], image.rgb)
            draft = output.draft / f"frame_{number:0{max(len(str(count)), 4)}}.tif"
            tiff.write(replace(output, image=frame, draft=draft, pyramid=False, progress=silent))
    Calibration.of(output.image).write(output.draft / _RECORD)
    output.progress(count, count, "Saving")
