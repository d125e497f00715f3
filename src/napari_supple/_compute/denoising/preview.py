"""The public `preview_denoising`."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from napari_supple._compute.core.arrays import ImageLike, Pixels
from napari_supple._compute.core.checks import check_integer
from napari_supple._compute.core.progress import Progress, silent
from napari_supple._compute.denoising.blocks import Blocks
from napari_supple._compute.denoising.layout import Layout
from napari_supple._compute.denoising.noise_model import Noise
from napari_supple._compute.denoising.plan import make_plan
from napari_supple._compute.denoising.tiling import Box
from napari_supple._compute.manifold.embedding import Embedding
from napari_supple._compute.manifold.settings import Metric

_MOST_FRAMES = 64


@dataclass(frozen=True, eq=False)
class Preview:
    """`denoised` is what `stack[box]`, which is `noisy`, will look like. Pass `noise` on to save measuring it again."""

    denoised: Pixels = field(repr=False)
    noisy: Pixels = field(repr=False)
    box: Box
    noise: Noise


def preview_denoising(
    stack: ImageLike,
    frame: int,
    *,
    n_frames: int = 5,
    region: Sequence[slice] | None = None,
    quality: str = "best",
    strength: float = 1.0,
    noise: Noise | None = None,
    embedding: Embedding | None = None,
    metric: Metric = "euclidean",
    channel_axis: int | None = None,
    rician: bool = False,
    progress: Progress | None = None,
) -> Preview:
    """Denoise a few frames around `frame` now, drawing on as many others as `denoise_stack` does.

    Parameters
    ----------
    stack : array
    frame : int
    n_frames : int
        Up to 64.
    region : slices, optional
        One for each spatial axis. The time taken is in proportion to its size.
    quality, strength, noise, embedding, metric, channel_axis, rician, progress
        As in `denoise_stack`.
    """
    layout, progress = Layout(stack, channel_axis), progress or silent
    length = len(layout.stack)
    check_integer("frame", frame, 0, length - 1)
    check_integer("n_frames", n_frames, 1, _MOST_FRAMES)
    first = max(min(frame - n_frames // 2, length - n_frames), 0)
    shown = (slice(first, min(first + n_frames, length)), *layout.region(region), slice(0, layout.stack.shape[4]))
    plan = make_plan(layout, quality, strength, noise, embedding, metric, rician, progress)

    read = Blocks(layout.stack.shape).context(shown)
    inside = tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(shown, read, strict=True))
    noisy = np.asarray(layout.stack[read])
    denoised = plan.fill(np.empty_like(noisy), noisy, progress, first_frame=read[0].start, focus=inside[0])
    before, after = (layout.restore(values[inside]).copy() for values in (noisy, denoised))
    return Preview(after, before, layout.source_box(shown), plan.noise)
