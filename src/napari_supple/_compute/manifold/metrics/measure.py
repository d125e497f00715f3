"""What every family of distances provides."""

from collections.abc import Callable
from dataclasses import dataclass

from napari_supple._compute.core.arrays import Floats, Pixels
from napari_supple._compute.core.progress import Progress


@dataclass(frozen=True, eq=False)
class Measure:
    """A metric, tuned to one stack. Its functions can be sent to dask workers.

    `prepare` turns a block of frames into what `between` compares; None leaves them as they are. `between` gives the
    distances from each frame of one block to each of another, or with None for that, of the same block.
    """

    prepare: Callable[[Pixels], Pixels] | None
    between: Callable[[Pixels, Pixels | None, Progress], Floats]
    block_frames: int = 1024
    has_own_threads: bool = True
