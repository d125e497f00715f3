"""Video, read only."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial, reduce
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import av
import numpy as np

from napari_supple._compute.core.arrays import Pixels
from napari_supple.io.images.image import Image, calibrated_image
from napari_supple.io.images.lazy import Region, lazy_array

# Playlists are left out: they name other files and addresses.
_ONLY_CONTAINERS = {"format_whitelist": "mov,avi,matroska,mpeg,mpegts,asf,gif", "protocol_whitelist": "file"}
_MOST_BYTES_HELD = 2**29
_BLOCK_BYTES = 2**26
_GREY_TINT = 0.03


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
    with av.open(str(path), container_options=_ONLY_CONTAINERS) as container:
        if not container.streams.video:
            raise ValueError("it holds no video")
        yield container, container.streams.video[0]


def read(path: Path, series: str | None) -> Image:
    """Decodes it all once, to count the frames and see whether any has colour. A long one is then decoded on demand."""
    held: list[Pixels] = []
    stamps: list[Any] = []
    n_packets, coloured, first = 0, False, None
    with _opened(path) as (container, stream):
        for packet in container.demux(stream):
            n_packets += packet.dts is not None or packet.size > 0
            if packet.is_corrupt:
                raise ValueError(f"it is cut short or damaged after frame {len(stamps)}")
            for frame in packet.decode():
                pixels = _pixels(frame)
                first = pixels if first is None else first
                coloured = coloured or _has_colour(pixels, frame.format.is_rgb)
                stamps.append(frame.pts)
                held.append(pixels)
                if len(stamps) * pixels.nbytes > _MOST_BYTES_HELD:
                    held.clear()
        rate, promised = float(stream.average_rate or stream.guessed_rate or 0), stream.frames
        if not promised and container.duration and len(container.streams) == 1:
            last = max((stamp for stamp in stamps if stamp is not None), default=0) * stream.time_base
            promised = n_packets + int((container.duration / av.time_base - last) * rate) - 3
    reached = max(n_packets, (stamps[-1] or 0) + 1 if stamps and path.suffix.lower() == ".avi" else 0)
    if first is None or reached < promised:
        raise ValueError(f"it is cut short: {len(stamps)} frames could be read, of about {promised}")
    shape = (len(stamps), *first.shape[: 2 + coloured])
    if held:
        data = np.stack([pixels if coloured else pixels[..., pixels.shape[-1] // 2] for pixels in held])
    else:
        chunks = (max(_BLOCK_BYTES // first.nbytes, 1), *shape[1:])
        data = lazy_array(path, partial(_read_frames, path, stamps, first.shape[-1] // 2), shape, first.dtype, chunks)
    axes = "tyxc"[: len(shape)]
    return calibrated_image([data], axes, {}, {}, rgb=coloured, time_step=1 / rate if rate else None)


def _has_colour(pixels: Pixels, exact: bool) -> bool:
    """Lossy codecs tint grey by a few levels."""
    channels = list(np.moveaxis(pixels, -1, 0))
    tint = (reduce(np.maximum, channels) - reduce(np.minimum, channels)).max()
    return bool(tint > (0 if exact else _GREY_TINT * np.iinfo(pixels.dtype).max))


def _pixels(frame: Any) -> Pixels:
    deep = frame.format.components[0].bits > 8
    if frame.format.name.startswith("gray"):
        return np.asarray(frame.to_ndarray(format="gray16le" if deep else "gray")[..., None])
    return np.asarray(frame.to_ndarray(format="rgb48le" if deep else "rgb24"))


def _read_frames(path: Path, stamps: list[Any], grey: int, box: Region) -> Pixels:
    wanted = stamps[box[0]]
    within: Any = (*box[1:], grey)[:3]
    if None not in stamps and all(before < after for before, after in pairwise(stamps)):
        with _opened(path) as (container, stream):
            container.seek(wanted[0], stream=stream)
            frames = islice((frame for frame in container.decode(stream) if frame.pts >= wanted[0]), len(wanted))
            found = {frame.pts: _pixels(frame)[within] for frame in frames}
        if list(found) == wanted:
            return np.stack(list(found.values()))
    # Not every container can be entered in the middle.
    with _opened(path) as (container, stream):
        return np.stack([_pixels(f)[within] for f in islice(container.decode(stream), box[0].start, box[0].stop)])
