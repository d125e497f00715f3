"""`supple denoise`."""

from pathlib import Path

import numpy as np

from napari_supple import io
from napari_supple._compute.core.arrays import ImageLike, is_lazy
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.core.wording import counted
from napari_supple._compute.denoising.denoise import denoise_stack
from napari_supple._compute.denoising.estimate import estimate_noise
from napari_supple._workflows.jobs.images import note_image
from napari_supple._workflows.jobs.kinds import output_kind
from napari_supple._workflows.jobs.outcome import Outcome
from napari_supple._workflows.jobs.outputs import rehearse, save_image
from napari_supple._workflows.jobs.settings import Denoise
from napari_supple._workflows.jobs.stacks import Stack
from napari_supple.io.embedding_file import read_embedding


def run(job: Denoise, outcome: Outcome, progress: Progress) -> None:
    (path,), (output,) = job.inputs, job.output
    output_kind(output, ["image"], job.format)
    stack = Stack.open(path, job, job.frame_axis)
    note_image(outcome, path, stack.image)
    rehearse(output, stack.image, job)
    embedding = read_embedding(job.embedding) if job.embedding else None
    frames, channel_axis = stack.frames(), stack.channel_axis or False
    noise = estimate_noise(frames, channel_axis=channel_axis, progress=progress)
    options = job.picked("quality", "strength", "metric", "rician")
    denoised = denoise_stack(
        frames, noise=noise, embedding=embedding, channel_axis=channel_axis, progress=progress, **options
    )
    save_image(output, stack.like(denoised), job, progress, labels=False)
    outcome.summary += [f"Denoised {counted(len(frames), 'frame')} at {job.quality} quality.", str(noise)]
    outcome.facts |= {"shape": frames.shape, "sigma": [channel.sigma for channel in noise.channels]}
    if job.report:
        from napari_supple._workflows.jobs.denoising_report import write_denoising_report

        if is_lazy(denoised):  # Reading a part back costs less than denoising it again.
            denoised = _read_back(output, stack)
        write_denoising_report(job.report, job, outcome, stack, (frames, denoised), noise)


def _read_back(path: Path, stack: Stack) -> ImageLike:
    """A format may reorder the axes, drop those of length 1, or forget their names."""
    written, axes = io.read_image(path), stack.image.axes
    data = written.transposed(axes if set(written.axes) <= set(axes) else None).data
    return np.moveaxis(data.reshape(stack.image.data.shape), stack.frame_axis, 0)
