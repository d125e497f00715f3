"""DICOM, read only: slices ordered by position, and frames by time. Nothing about the patient is taken."""

import warnings
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.utils import pixel_array

from napari_supple._compute.core.arrays import Floats, Pixels
from napari_supple._compute.core.grid import Grid, affine_from
from napari_supple.io.axis_order import reversed_affine
from napari_supple.io.errors import check_claim, reading
from napari_supple.io.images.files import is_dicom
from napari_supple.io.images.frames import natural_key
from napari_supple.io.images.image import Image
from napari_supple.io.images.lazy import Region, lazy_array
from napari_supple.io.images.series import chosen

_SAME_PLACE = 0.01
"""Millimetres."""
_CENTIMETRES = 3


@dataclass(frozen=True, eq=False)
class _Frame:
    file: Path
    index: int
    position: Floats
    order: tuple[float, ...]
    seconds: float | None
    scaling: tuple[float, float]
    read_whole: bool


def read(path: Path, series: str | None) -> Image:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pydicom quotes odd values, which may name the patient.
        files = _series(path, series)
        first = next(iter(files.values()))
        frames = [_frame(file, tags, index) for file, tags in files.items() for index in range(_n_frames(tags))]
        orientation = _tag(first, 0, "PlaneOrientationSequence", "ImageOrientationPatient")
        spacing, unit = _spacing(first)
    across, down = np.reshape(np.array(orientation or [1, 0, 0, 0, 1, 0], float), (2, 3))
    table, step = _arranged(frames, np.cross(across, down))
    n_times, n_slices = table.shape
    plane = (int(first.Rows), int(first.Columns), *[3] * (first.get("SamplesPerPixel", 1) == 3))
    if n_slices > 1:
        linear = np.column_stack([across * spacing[1], down * spacing[0], step])
        affine = reversed_affine(affine_from(linear, table[0, 0].position))
        grid = Grid((n_slices, *plane[:2]), affine=affine, unit=unit)
    else:
        axial = np.allclose([across, down], np.eye(3)[:2])
        grid = Grid(plane[:2], spacing, table[0, 0].position[1::-1] if axial else None, unit=unit)
    stored = _decoded(frames[0]).dtype
    dtype = _dtype(stored, int(first.get("BitsStored", 8 * stored.itemsize)), {frame.scaling for frame in frames})
    shape = (n_times, n_slices, *plane)
    data = lazy_array(path, partial(_read_frames, table, dtype), shape, dtype, (1, 1, *plane))
    data = data[slice(None) if n_times > 1 else 0, slice(None) if n_slices > 1 else 0]
    axes = "t" * (n_times > 1) + "z" * (n_slices > 1) + "yxc"[: len(plane)]
    times = [frame.seconds for frame in table[:, 0]]
    time_step = float(np.median(np.diff(times))) if n_times > 1 and None not in times else 0.0
    notes = {
        "The file gives no pixel spacing.": unit is None,
        "Its lowest values are meant to show as white.": first.get("PhotometricInterpretation") == "MONOCHROME1",
        "Its values are entries of a colour palette.": first.get("PhotometricInterpretation") == "PALETTE COLOR",
    }
    said = tuple(note for note, holds in notes.items() if holds)
    return Image((data,), grid, axes, len(plane) == 3, time_step if time_step > 0 else None, notes=said)


def _series(path: Path, series: str | None) -> dict[Path, Any]:
    files = [path] if path.is_file() else sorted(filter(Path.is_file, path.rglob("*")), key=natural_key)
    groups: dict[Any, dict[Path, Any]] = {}
    for file in files:
        if file.name.startswith(".") or not (file == path or file.suffix.lower() == ".dcm" or is_dicom(file)):
            continue
        with reading(file, "DICOM"):
            if not is_dicom(file):
                raise ValueError("it does not start as a DICOM file does")
            tags = pydicom.dcmread(file, defer_size=1024)
            if "Rows" not in tags and _is_no_image(tags):
                continue
            _check_pixels(file, tags)
        facing = np.round(np.array(_tag(tags, 0, "PlaneOrientationSequence", "ImageOrientationPatient") or 0, float), 2)
        key = tags.get("SeriesInstanceUID"), tags.Rows, tags.Columns, tags.get("EchoNumbers"), (facing + 0.0).tolist()
        groups.setdefault(str(key), {})[file] = tags
    if not groups:
        raise ValueError("it holds no image files")
    named: dict[str, dict[Path, Any]] = {}
    for group in groups.values():
        number = str(next(iter(group.values())).get("SeriesNumber") or 0)
        named[f"{number}.{len(named)}" if number in named else number] = group
    return named[chosen(path, list(named), series)]


def _is_no_image(tags: Any) -> bool:
    kind = tags.file_meta.get("MediaStorageSOPClassUID")
    return bool(kind) and kind.name != kind and "Image" not in kind.name


def _check_pixels(file: Path, tags: Any) -> None:
    if "PixelData" not in tags:
        raise ValueError("it holds no pixels, so it is cut short or is no image")
    syntax, element = tags.file_meta.TransferSyntaxUID, tags.get_item("PixelData", keep_deferred=True)
    if syntax.is_compressed:
        check_claim(8 * _n_frames(tags), file.stat().st_size)
        if not get_decoder(syntax).is_available:
            raise ValueError(f"it is packed as {syntax.name}. For that, run: pip install python-gdcm")
    else:
        held = element.length if syntax.is_deflated else min(element.length, file.stat().st_size - element.value_tell)
        check_claim(_n_frames(tags) * tags.Rows * tags.Columns * tags.BitsAllocated // 8, held)


def _n_frames(tags: Any) -> int:
    return int(tags.get("NumberOfFrames") or 1)


def _tag(tags: Any, index: int, group: str, name: str) -> Any:
    """From the frame's own functional group, the shared one, or the top level."""
    for holder, at in (("PerFrameFunctionalGroupsSequence", index), ("SharedFunctionalGroupsSequence", 0)):
        if tags.get(holder) and (items := tags.get(holder)[at].get(group)) and name in items[0]:
            return items[0].get(name)
    return tags.get(name)


def _spacing(tags: Any) -> tuple[list[float], str | None]:
    if spacing := _tag(tags, 0, "PixelMeasuresSequence", "PixelSpacing") or tags.get("ImagerPixelSpacing"):
        return [float(value) for value in spacing], "mm"
    for region in tags.get("SequenceOfUltrasoundRegions", []):
        if region.get("PhysicalUnitsXDirection") == region.get("PhysicalUnitsYDirection") == _CENTIMETRES:
            return [10 * abs(region.PhysicalDeltaY), 10 * abs(region.PhysicalDeltaX)], "mm"
    return [1.0, 1.0], None


def _frame(file: Path, tags: Any, index: int) -> _Frame:
    tag = partial(_tag, tags, index)
    position = np.array(tag("PlanePositionSequence", "ImagePositionPatient") or [0, 0, 0], float)
    if offsets := tags.get("GridFrameOffsetVector"):
        normal = np.cross(*np.reshape(np.array(tags.ImageOrientationPatient, float), (2, 3)))
        position = position + normal * (float(offsets[index]) - float(offsets[0]))
    clock = str(tags.get("AcquisitionTime") or tags.get("ContentTime") or "").replace(":", "")
    seconds = int(clock[:2]) * 3600 + int(clock[2:4]) * 60 + float(clock[4:]) if len(clock) >= 6 else None
    trigger = tag("CardiacSynchronizationSequence", "NominalCardiacTriggerDelayTime")
    if (trigger := tags.get("TriggerTime") if trigger is None else trigger) is not None:
        seconds = float(trigger) / 1000
    if _n_frames(tags) > 1 and tags.get("FrameTime"):
        seconds = (seconds or 0) + index * float(tags.FrameTime) / 1000
    elif _n_frames(tags) > 1 and tags.get("FrameTimeVector"):
        seconds = (seconds or 0) + sum(map(float, tags.FrameTimeVector[: index + 1])) / 1000
    phase = tag("FrameContentSequence", "TemporalPositionIndex") or tags.get("TemporalPositionIdentifier")
    day = tags.get("AcquisitionDate") if str(tags.get("AcquisitionDate")).isdigit() else 0
    order = tuple(float(value or 0) for value in (phase, day, seconds, tags.get("InstanceNumber"), index))
    slope, intercept = (tag("PixelValueTransformationSequence", name) for name in ("RescaleSlope", "RescaleIntercept"))
    read_whole = _n_frames(tags) == 1 or tags.file_meta.TransferSyntaxUID.is_deflated
    return _Frame(file, index, position, order, seconds, (float(slope or 1), float(intercept or 0)), read_whole)


def _arranged(frames: list[_Frame], normal: Floats) -> tuple[Any, Floats]:
    """The frames as a (time, slice) table, and the step from slice to slice, which a tilted gantry skews."""
    slices: list[list[_Frame]] = []
    for frame in sorted(frames, key=lambda frame: float(frame.position @ normal)):
        if not slices or (frame.position - slices[-1][0].position) @ normal > _SAME_PLACE:
            slices.append([])
        slices[-1].append(frame)
    if len(counts := {len(times) for times in slices}) > 1:
        raise ValueError(f"its slices have from {min(counts)} to {max(counts)} frames, so files are missing or doubled")
    positions = np.array([times[0].position for times in slices])
    step = (positions[-1] - positions[0]) / max(len(slices) - 1, 1)
    drift = np.abs(positions - positions[0] - np.outer(range(len(slices)), step)).max()
    if drift > 0.1 * np.linalg.norm(step):
        gaps = np.linalg.norm(np.diff(positions, axis=0), axis=1)
        raise ValueError(f"its slices lie from {gaps.min():.3g} to {gaps.max():.3g} mm apart, so some may be missing")
    return np.array([sorted(times, key=lambda frame: frame.order) for times in slices], dtype=object).T, step


def _dtype(stored: Any, bits: int, scalings: set[tuple[float, float]]) -> Any:
    """The narrowest type that holds every rescaled value."""
    if scalings == {(1, 0)}:
        return stored
    if not all(value.is_integer() for scaling in scalings for value in scaling):
        return np.result_type(stored, np.float32)
    ends = (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if stored.kind == "i" else (0, 2**bits - 1)
    largest = max(abs(end * slope + intercept + 0.5) for end in ends for slope, intercept in scalings)
    return next((kind for kind in (np.int16, np.int32) if largest < np.iinfo(kind).max + 1), np.float64)


def _decoded(frame: _Frame) -> Pixels:
    with reading(frame.file, "DICOM"):
        # One frame can be taken straight from a long file, unless the file is deflated as a whole.
        return pixel_array(pydicom.dcmread(frame.file) if frame.read_whole else frame.file, index=frame.index)


def _read_frames(table: Any, dtype: Any, box: Region) -> Pixels:
    def pixels(frame: _Frame) -> Pixels:
        values = _decoded(frame)[box[2:]]
        return values if frame.scaling == (1, 0) else (values * frame.scaling[0] + frame.scaling[1]).astype(dtype)

    return np.array([[pixels(frame) for frame in row] for row in table[box[:2]]], dtype)
