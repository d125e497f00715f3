"""Pixels that are not measurements: NaN, blank frames, constant borders and repeated frames."""

import numpy as np
from scipy import ndimage

from napari_supple._compute.core.arrays import Flags, Floats, Indices, Pixels

_MOST_HOLES = 0.003
_WILDEST = 1e6
"""In interquartile ranges. A value further out is a marker, such as 1e30 for "no data"."""


def distinct_frames(frames: Pixels) -> tuple[Indices, Indices]:
    """The frames that are neither blank nor repeats, and each frame's place among them, which is -1 for a blank."""
    seen: dict[bytes, list[int]] = {}
    kept: list[int] = []
    places = np.full(len(frames), -1)
    for number, frame in enumerate(frames):
        middle = frame[len(frame) // 2]
        if not middle.min() < middle.max():
            values = frame[np.isfinite(frame)]
            if not values.size or (frame.size > 16 and values.min() == values.max()):
                continue
        # A few pixels can repeat by chance.
        alike = seen.setdefault(middle.tobytes(), []) if frame.size > 16 else []
        places[number] = next((at for at in alike if frames[kept[at]].tobytes() == frame.tobytes()), len(kept))
        if places[number] == len(kept):
            alike.append(len(kept))
            kept.append(number)
    return np.array(kept, np.intp), places


def held_pixels(frames: Pixels) -> Flags:
    """Where (frames, height, width) is not finite, is a marker, or is padding, which may move between frames."""
    held = ~np.isfinite(frames)
    some = frames.flat[:: frames.size // 5000 | 1].astype(np.float64)
    if frames.dtype.itemsize > 2 and (some := some[np.isfinite(some)]).size:
        low, high = np.quantile(some, [0.25, 0.75])
        if margin := _WILDEST * (high - low):
            held |= (frames < low - margin) | (frames > high + margin)
    if len(frames) > 1 and (still := frames[0] == frames[-1]).any():
        still &= (frames == frames[0]).all(axis=0)
        held |= _solid(still) | ndimage.binary_opening(still, np.ones((8, 8), bool))
    rim = np.concatenate([frames[:, 0], frames[:, -1], frames[:, :, 0], frames[:, :, -1]], axis=1)
    values, counts = np.unique(rim, return_counts=True, equal_nan=False)
    if counts.max() > 0.05 * rim.size:
        held |= _solid(frames == values[counts.argmax()])
    return np.asarray(held)


def _solid(mask: Flags) -> Flags:
    """The runs in `mask`, unless it has holes: then it is noise that happens to repeat, such as zero counts."""
    runs, holes = np.zeros_like(mask), 0
    for along, found in ((mask, runs), (mask.swapaxes(-1, -2), runs.swapaxes(-1, -2))):
        ends = along[..., :-2] & along[..., 2:]
        holes += int(np.count_nonzero(ends & ~along[..., 1:-1]))
        triples = ends & along[..., 1:-1]
        for part in (found[..., :-2], found[..., 1:-1], found[..., 2:]):
            part |= triples
    return runs if holes <= _MOST_HOLES * np.count_nonzero(runs) else np.zeros_like(mask)


def fill_in(frames: Floats, held: Flags) -> None:
    """Give each held pixel its mean over the other frames, or else that of the nearest pixel that has one."""
    frames[held] = 0
    counts = len(frames) - held.sum(axis=0, dtype=np.float32)
    mean = frames.sum(axis=0) / np.maximum(counts, 1)
    if not counts.all():
        mean = mean[tuple(ndimage.distance_transform_edt(counts == 0, return_distances=False, return_indices=True))]
    np.copyto(frames, mean, where=held)
