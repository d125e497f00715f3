"""The checked options, and what is learnt from the whole stack before any block is denoised."""

from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from napari_supple._compute.core.arrays import Floats, Indices, Pixels
from napari_supple._compute.core.checks import check_choice
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.core.wording import counted
from napari_supple._compute.denoising.block import BlockJob
from napari_supple._compute.denoising.blocks import Blocks
from napari_supple._compute.denoising.estimate import measure
from napari_supple._compute.denoising.layout import Layout
from napari_supple._compute.denoising.noise_model import Noise
from napari_supple._compute.denoising.tiling import Box, Workers
from napari_supple._compute.manifold.embedding import Embedding, embed_stack
from napari_supple._compute.manifold.settings import METRICS, Metric

QUALITIES = ("best", "fast")
MOST_STRENGTH = 4
_PROGRESS_STEPS = 1000


@dataclass(frozen=True, eq=False)
class Plan:
    """`neighbors` has a row for each frame of the stack, which may be empty."""

    quality: str
    strength: float
    rician: bool
    noise: Noise
    neighbors: Indices

    def job(self, box: Box, first_frame: int = 0) -> BlockJob:
        start, stop = first_frame + box[0].start, first_frame + box[0].stop
        neighbors = self.neighbors[start:stop]
        return BlockJob(
            noise=self.noise.channels[box[4].start],
            quality=self.quality,
            strength=self.strength,
            rician=self.rician,
            neighbors=np.where((start <= neighbors) & (neighbors < stop), neighbors - start, -1),
        )

    def fill(
        self, result: Pixels, stack: Pixels, progress: Progress, *, first_frame: int = 0, focus: slice | None = None
    ) -> Pixels:
        """Denoise `stack`, which has the five axes of `Layout`, into `result`."""

        def denoised(box: Box, workers: Workers) -> Floats:
            workers.report(0)
            return replace(self.job(box, first_frame), focus=focus)(stack[box], workers)

        workers = Workers(None, lambda share: progress(round(share * _PROGRESS_STEPS), _PROGRESS_STEPS, "Denoising"))
        Blocks(stack.shape).blend(denoised, result, workers)
        workers.report(1)
        return result


def make_plan(
    layout: Layout,
    quality: str,
    strength: float,
    noise: Noise | None,
    embedding: Embedding | None,
    metric: Metric,
    rician: bool,
    progress: Progress,
) -> Plan:
    length, n_channels = layout.stack.shape[::4]
    check_choice("quality", quality, QUALITIES)
    if isinstance(strength, bool) or not isinstance(strength, Real) or not 0 <= float(strength) <= MOST_STRENGTH:
        raise InputError(
            f"strength must be a number from 0 to {MOST_STRENGTH}, where 1 is automatic; got {strength!r}."
        )
    if not callable(metric):
        check_choice("metric", metric, [name for name in METRICS if name != "precomputed"])
    if noise is not None and not isinstance(noise, Noise):
        raise InputError(f"noise must come from estimate_noise; got {noise!r}. To remove more or less, set strength.")
    if noise is not None and len(noise.channels) != n_channels:
        raise InputError(
            f"noise describes {counted(len(noise.channels), 'channel')} and the stack has {n_channels}. "
            "Estimate it with the same channel_axis."
        )
    if embedding is not None and not isinstance(embedding, Embedding):
        raise InputError(f"embedding must come from embed_stack; got a {type(embedding).__name__}.")
    if embedding is not None and len(embedding.neighbors) != length:
        raise InputError(
            f"embedding has {counted(len(embedding.neighbors), 'frame')} and the stack has {length}. Embed this stack."
        )

    noise = noise or measure(layout, progress)
    if rician and any(channel.sigma and channel.levels[0] < 0 for channel in noise.channels):
        raise InputError("rician=True is for magnitudes, but the stack has negative values. Leave it out.")
    # Euclidean neighbours are found later, block by block and on frames that are already much cleaner.
    if embedding is None and metric != "euclidean" and quality == "best" and length > 2 and noise.sigma:
        embedding = embed_stack(layout.source, metric=metric, channel_axis=layout.channel_axis, progress=progress)
    neighbors = np.empty((length, 0), np.intp) if embedding is None else embedding.neighbors
    return Plan(quality, float(strength), bool(rician), noise, neighbors)
