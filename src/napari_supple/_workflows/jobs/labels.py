"""Telling labels from intensities, since labels must not be blended."""

import re
from pathlib import Path

import numpy as np

from napari_supple import io
from napari_supple._workflows.jobs.outcome import Outcome
from napari_supple._workflows.jobs.settings import Apply

_NAME = re.compile(r"label|mask|seg|atlas|annot|parcel", re.IGNORECASE)
_SAMPLE_SIDE = 512
_LEAST_FLAT = 0.75


def are_labels(path: Path, image: io.Image, job: Apply, outcome: Outcome) -> bool:
    """Flat patches alone could be a test pattern, so the name or the type must say so too, as in napari."""
    dtype = image.data.dtype
    if job.labels is not None or job.order is not None or dtype.kind == "b":
        return job.labels or dtype.kind == "b"
    suggested = bool(_NAME.search(path.name)) or (dtype.kind in "ui" and dtype.itemsize >= 4)
    if image.rgb or not _flat(image, if_empty=suggested):
        return False
    if suggested:
        outcome.note([f"{path.name} is taken as labels, so its values are not blended. If it is not, add --no-labels."])
    else:
        outcome.note([f"{path.name} consists of flat patches. If they are labels, add --labels to keep their values."])
    return suggested


def _flat(image: io.Image, *, if_empty: bool) -> bool:
    """Whether most pixels in the middle that are not 0 are whole numbers that equal their neighbour."""
    middle = [
        slice(max(length - _SAMPLE_SIDE, 0) // 2, (length + _SAMPLE_SIDE) // 2) if axis in "yx" else length // 2
        for axis, length in zip(image.axes, image.data.shape, strict=True)
    ]
    plane = np.asarray(image.data[tuple(middle)])
    first, second = plane[:, :-1], plane[:, 1:]
    if not (filled := (first != 0) & (second != 0)).any():
        return if_empty
    return bool(np.mean(first[filled] == second[filled]) > _LEAST_FLAT and np.array_equal(plane, plane.round()))
