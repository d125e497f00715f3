"""The HTML report of `supple denoise`."""

from pathlib import Path

import numpy as np

from napari_supple._compute.core.arrays import ImageLike
from napari_supple._compute.denoising.noise_model import Noise
from napari_supple._workflows import figures
from napari_supple._workflows.jobs.outcome import Outcome
from napari_supple._workflows.jobs.page import Page
from napari_supple._workflows.jobs.settings import Denoise
from napari_supple._workflows.jobs.stacks import Stack

_MOST_SIDE, _MOST_FRAMES, _MOST_CHANNELS = 512, 200, 4


def write_denoising_report(
    path: Path, job: Denoise, outcome: Outcome, stack: Stack, frames: tuple[ImageLike, ImageLike], noise: Noise
) -> None:
    """Noise does not survive shrinking, so a large stack is shown by its middle, pixel for pixel."""
    page, count = Page("Denoising", outcome), len(frames[0])
    *depth, height, width = stack.grid.shape
    plane = (*(length // 2 for length in depth), _middle(height, _MOST_SIDE), _middle(width, _MOST_SIDE))
    for channel in range(min(len(noise.channels), _MOST_CHANNELS)):
        alone = [np.moveaxis(own, stack.channel_axis, 0)[channel] if stack.channel_axis else own for own in frames]
        run = _middle(count, _MOST_FRAMES)
        pictures = [np.asarray(own[count // 2, *plane], float) for own in alone]
        rows = [np.asarray(own[run, *plane[:-2], height // 2, plane[-1]], float) for own in alone]
        where = [
            f"Frame {count // 2}",
            *(f"slice {z}" for z in plane[:-2]),
            *[f"channel {channel}"] * bool(stack.channel_axis),
        ]
        where += [f"its middle {pictures[0].shape[0]} x {pictures[0].shape[1]} pixels"] * (
            max(height, width) > _MOST_SIDE
        )
        page.figure(
            figures.denoising_figure(pictures, rows, run.start),
            f"{', '.join(where)}, and below it row {height // 2} through time. "
            "What was removed should show no structure.",
        )
    page.figure(figures.noise_figure(noise), "The noise that was measured at each brightness.")
    page.write(path, job)


def _middle(length: int, most: int) -> slice:
    start = max(length - most, 0) // 2
    return slice(start, min(start + most, length))
