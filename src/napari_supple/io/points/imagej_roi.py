"""ImageJ's point selections: one .roi, or a ROI Manager's .zip of them. Whole numbers are pixel centres."""

import zipfile
from pathlib import Path

import numpy as np
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi

from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid
from napari_supple.io.errors import check_claim
from napari_supple.io.points.sets import Points, check_placed

_MOST_BYTES = 2**26
_MOST_POINTS = 2**16 - 1


def read(path: Path) -> Points:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if member.filename.lower().endswith(".roi")]
            if not members or sum(member.file_size for member in members) > _MOST_BYTES:
                raise ValueError("it is not a set of ImageJ selections")
            contents = list(map(archive.read, members))
    else:
        contents = [path.read_bytes()]
    rows, names = [], []
    for content in contents:
        if content.startswith(b"Iout"):  # The header says where a second one of 52 bytes or more starts.
            check_claim(max(64, int.from_bytes(content[60:64], "big") + 52), len(content))
        roi = ImagejRoi.frombytes(content)
        if roi.roitype != ROI_TYPE.POINT:
            raise ValueError(f"it holds a selection of type {roi.roitype.name.lower()}, and not points")
        xy = np.array(roi.coordinates(), float)
        slices = np.full(len(xy), roi.z_position or roi.position)
        if roi.counter_positions is not None:
            slices = np.where(roi.counter_positions > 0, roi.counter_positions, slices)
        rows.append(np.column_stack([np.maximum(slices, 1) - 1.0, xy[:, ::-1]]))
        # The ROI Manager's own names are positions, such as 0151-0385.
        names += [roi.name if len(xy) == 1 and roi.name.strip("0123456789-") else ""] * len(xy)
    points = np.vstack(rows)
    if not points[:, 0].any():
        return Points(points[:, 1:], tuple(names), "pixel")
    return Points(points, tuple(names), "pixel", notes=("Each point's position in the stack is taken as its z.",))


def write(path: Path, points: Points, grid: Grid | None) -> None:
    check_placed(points, "An ImageJ ROI")
    pixels = points.in_pixels(grid).coordinates
    if len(pixels) > _MOST_POINTS or (pixels[:, :-2] < -0.5).any():
        raise InputError(f"An ImageJ ROI holds up to {_MOST_POINTS} points, none before the first slice. Use .csv.")
    roi = ImagejRoi.frompoints(pixels[:, :-3:-1].astype(np.float32), name=path.stem)
    roi.roitype = ROI_TYPE.POINT
    roi.options |= ROI_OPTIONS.SHOW_LABELS
    if pixels.shape[1] == 3:
        roi.counters, roi.counter_positions = np.zeros(len(pixels), np.uint8), np.rint(pixels[:, 0]).astype("u4") + 1
    path.write_bytes(roi.tobytes())
