"""Work on a stack a block of frames at a time: on threads for NumPy, and as dask tasks for chunked arrays."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from napari_supple._compute.core.arrays import ImageLike, Indices, Pixels, check_fits_in_memory, is_lazy, memory_limit
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.core.threads import run_tasks, split, thread_count

Result = TypeVar("Result")

BLOCKS_IN_MEMORY = 12
"""A block of a chunked stack takes at most one part in this many of the memory allowed."""
_BYTES_PER_READ = 2**25
_VALUES_PER_TASK = 2**20
_VALUES_PER_SAMPLE = 2**22
_MOST_FRAMES_PER_TASK = 256


@dataclass(frozen=True, eq=False)
class Frames:
    """The frames of `stack` with these `numbers`, which ascend. Nothing is copied or read until it is needed."""

    stack: ImageLike
    numbers: Indices

    @classmethod
    def of(cls, stack: ImageLike) -> "Frames":
        if is_lazy(stack):
            chunk = math.prod(stack.chunksize) * stack.dtype.itemsize
            check_fits_in_memory(f"Reading chunks of shape {stack.chunksize}", 4 * chunk, "Store it in smaller chunks.")
        frames = cls(stack, np.arange(len(stack)))
        needed = 8 * max(frames.frame_bytes, 4 * math.prod(stack.shape[1:]))
        check_fits_in_memory(f"Comparing frames of shape {stack.shape[1:]}", needed, "Crop or bin them first.")
        return frames

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def frame_bytes(self) -> int:
        return int(math.prod(self.stack.shape[1:]) * self.stack.dtype.itemsize)

    def subset(self, which: Any) -> "Frames":
        return Frames(self.stack, self.numbers[which])

    def block(self, part: slice = slice(None)) -> ImageLike:
        """Lazy if the stack is, and a view where it can be."""
        numbers = self.numbers[part]
        run = self.stack[numbers[0] : numbers[-1] + 1]
        return run if len(run) == len(numbers) else run[numbers - numbers[0]]

    def sample(self, count: int) -> Pixels:
        """Frames from start to end: `count` of them, or fewer if they are large."""
        count = min(count, len(self), max(2, _VALUES_PER_SAMPLE // math.prod(self.stack.shape[1:])))
        return np.asarray(self.subset(np.linspace(0, len(self) - 1, count).round().astype(np.intp)).block())

    def parts(self, most_frames: int, most_bytes: float) -> list[slice]:
        return split(len(self), math.ceil(len(self) / max(1, min(most_frames, most_bytes // self.frame_bytes))))

    def for_each_block(
        self, work: Callable[[Pixels], Result], take: Callable[[slice, Result], object], progress: Progress, stage: str
    ) -> None:
        """Call `take(part, work(block))` for every block, in any order and on any thread."""
        if not is_lazy(self.stack):
            parts = self.parts(_MOST_FRAMES_PER_TASK, _VALUES_PER_TASK * self.stack.dtype.itemsize)
            run_tasks(lambda part: take(part, work(self.block(part))), parts, progress, stage)
            return
        from dask.base import compute

        for parts, tasks in self._waves(work, progress, stage):
            for part, result in zip(parts, compute(*tasks), strict=True):
                take(part, result)

    def gathered(self, work: Callable[[Pixels], Pixels], progress: Progress, stage: str) -> Pixels:
        """In memory, what `work` makes of each frame."""
        probe = work(self.sample(1))
        check_fits_in_memory(f"A result for {len(self)} frames", len(self) * probe.nbytes, "Use fewer frames.")
        out = np.empty((len(self), *probe.shape[1:]), probe.dtype)
        self.for_each_block(work, out.__setitem__, progress, stage)
        return out

    def mapped(self, work: Callable[[Pixels], Pixels] | None, progress: Progress, stage: str) -> "Frames":
        """What `work` makes of each frame. It is kept if it is small enough, and else made again at each reading."""
        if work is None:
            return self
        probe = work(self.sample(1))
        fits = len(self) * probe.nbytes < memory_limit() / 4
        if fits and not is_lazy(self.stack):
            return Frames.of(self.gathered(work, progress, stage))
        import dask.array as da
        from dask.base import persist

        pieces = []
        for parts, tasks in self.lazy()._waves(work, progress, stage):
            for part, task in zip(parts, persist(*tasks) if fits else tasks, strict=True):
                pieces.append(da.from_delayed(task, (part.stop - part.start, *probe.shape[1:]), probe.dtype))
        stack = da.concatenate(pieces)
        return Frames(stack, np.arange(len(stack)))

    def lazy(self) -> "Frames":
        if is_lazy(self.stack):
            return self
        import dask.array as da
        from dask.delayed import delayed

        # `from_array` would copy the whole stack.
        views = [self.stack[part] for part in Frames.of(self.stack).parts(_MOST_FRAMES_PER_TASK, _BYTES_PER_READ)]
        pieces = [da.from_delayed(delayed(view), view.shape, view.dtype) for view in views]
        return Frames(da.concatenate(pieces), self.numbers)

    def _waves(
        self, work: Callable[[Pixels], Any], progress: Progress, stage: str
    ) -> Iterator[tuple[list[slice], list[Any]]]:
        """Dask tasks, in groups that fit in memory together."""
        from dask.delayed import delayed

        # Work may widen each pixel to float32 a few times over.
        room = memory_limit() / BLOCKS_IN_MEMORY * min(1, self.stack.dtype.itemsize / 4)
        parts = self.parts(4 * _MOST_FRAMES_PER_TASK, min(_BYTES_PER_READ, room / 4))
        width = max(2, min(4 * thread_count(), int(room // _BYTES_PER_READ)))
        for start in range(0, len(parts), width):
            progress(start, len(parts), stage)
            wave = parts[start : start + width]
            yield wave, [delayed(work)(self.block(part)) for part in wave]
