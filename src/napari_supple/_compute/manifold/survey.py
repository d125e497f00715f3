"""A first look at every frame: which cannot be used, and which repeat an earlier one."""

import hashlib
from dataclasses import dataclass
from functools import partial

import numpy as np

from napari_supple._compute.core.arrays import Flags, Indices, Pixels
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.manifold.blocks import Frames
from napari_supple._compute.manifold.frames import as_rows

_GLANCE = 64
"""So many pixels show that most frames are neither flat nor copies, and only the others are read in full."""
_LOOK = np.dtype([("broken", bool), ("flat", bool), ("glance", "V20")])


@dataclass(frozen=True, eq=False)
class Survey:
    """For each frame: has it NaN, infinity or a value beyond 1e100; is it all one value; the first one equal to it."""

    broken: Flags
    flat: Flags
    first_copy: Indices


def survey(frames: Frames, mask: Flags | None, progress: Progress) -> Survey:
    looks = frames.gathered(partial(_look, mask=mask), progress, "Reading frames")
    _, groups, sizes = np.unique(looks["glance"], return_inverse=True, return_counts=True)
    first_copy = np.arange(len(frames))
    if (alike := np.flatnonzero((sizes[groups] > 1) & ~looks["broken"])).size:
        digests = frames.subset(alike).gathered(
            lambda block: _digests(as_rows(block, mask)), progress, "Finding copies"
        )
        _, firsts, groups = np.unique(digests, return_index=True, return_inverse=True)
        first_copy[alike] = alike[firsts[groups]]
    return Survey(looks["broken"], looks["flat"], first_copy)


def _look(block: Pixels, mask: Flags | None) -> Pixels:
    rows, looks = as_rows(block, mask), np.zeros(len(block), _LOOK)
    glance = rows[:, np.random.default_rng(0).integers(rows.shape[1], size=_GLANCE)]
    looks["glance"] = _digests(glance)
    for frame in np.flatnonzero((glance == glance[:, :1]).all(axis=1)):
        looks["flat"][frame] = (rows[frame] == rows[frame, 0]).all()
    if rows.dtype.kind == "f":
        with np.errstate(all="ignore"):
            for frame in np.flatnonzero(~(np.vecdot(rows, rows).astype(float) < 1e200)):
                looks["broken"][frame] = not float(np.abs(rows[frame]).max()) < 1e100
    return looks


def _digests(rows: Pixels) -> Pixels:
    hashes = (hashlib.sha1(row.tobytes(), usedforsecurity=False).digest() for row in rows)
    return np.frombuffer(b"".join(hashes), "V20")
