"""What an image writer is given, and how formats that are written front to back get their pixels."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate, product
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import DTypeLike

from napari_supple._compute.core.arrays import ImageLike, Pixels, is_lazy
from napari_supple._compute.core.progress import Progress
from napari_supple.io.atomic import scratch_beside
from napari_supple.io.images.image import Image
from napari_supple.io.images.pyramid import Factors, halve

_MOST_BYTES_HELD = 2**27


@dataclass(frozen=True, eq=False)
class Output:
    """`image` goes to `draft`, which then becomes `path`."""

    image: Image
    path: Path
    draft: Path
    pyramid: bool | None
    labels: bool
    progress: Progress

    @contextmanager
    def levels(self, image: Image, steps: Sequence[Factors] = ()) -> Iterator[list[ImageLike]]:
        """`image` and its pyramid, computed once: in memory if it is small, else in a folder beside the draft."""
        data = image.data
        if is_lazy(data) and data.nbytes > _MOST_BYTES_HELD:
            from napari_supple.io.images.zarr_levels import store_levels

            with scratch_beside(self.draft) as scratch:
                folders = [scratch / str(number) for number in range(len(steps) + 1)]
                yield store_levels(folders, data, image.axes, steps, self.labels, self.progress)
            return
        if is_lazy(data):
            from napari_supple.io.images.blocks import computed

            data = computed(data, self.progress, "Computing")
        yield list(accumulate(steps, lambda level, factors: halve(level, factors, self.labels), initial=data))

    def slabs(self, level: ImageLike, axes: str, rows: int = 1) -> Iterator[Pixels]:
        """`level` in order, in pieces of bounded size. A plane is cut only at multiples of `rows`."""
        shape, y = level.shape, axes.index("y")
        sizes = [math.prod(shape[axis + 1 :]) * level.dtype.itemsize for axis in range(y + 1)]
        cut = next((axis for axis in range(y) if sizes[axis] <= _MOST_BYTES_HELD // 2), y)
        unit, step = rows if cut == y else 1, max(_MOST_BYTES_HELD // 2 // sizes[cut], 1)
        step = max(2 ** int(math.log2(step)) // unit, 1) * unit
        starts = list(product(*map(range, shape[:cut]), range(0, shape[cut], step)))
        for done, (*before, start) in enumerate(starts, 1):
            self.progress(done, len(starts), "Saving")
            yield np.asarray(level[(*(slice(at, at + 1) for at in before), slice(start, start + step))])

    def write_raw(self, file: IO[bytes], image: Image, dtype: DTypeLike) -> None:
        with self.levels(image) as (level,):
            for slab in self.slabs(level, image.axes):
                file.write(np.ascontiguousarray(slab, dtype).data.cast("B"))


def storable(dtype: np.dtype[np.generic]) -> np.dtype[np.generic]:
    """Little-endian, with the two types that few formats have widened."""
    return np.dtype({"bool": "uint8", "float16": "float32"}.get(dtype.name, dtype.name)).newbyteorder("<")
