"""Embed a stack and average its frames."""

from dataclasses import dataclass

import numpy as np

from napari_supple._compute.core.arrays import ImageLike, Pixels, as_image
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.manifold.averaging import average_frames
from napari_supple._compute.manifold.embedding import Embedding, embed_stack
from napari_supple._compute.manifold.frames import as_stack, load


@dataclass(frozen=True, eq=False)
class EmbeddedStack:
    """`averaged` has the axes of the input."""

    embedding: Embedding
    averaged: Pixels
    n_average: int
    along: int | None
    frame_axis: int


def embed_and_average(
    stack: ImageLike,
    progress: Progress,
    *,
    frame_axis: int = 0,
    n_components: int = 2,
    n_neighbors: int = 8,
    n_average: int = 10,
    along: int | None = None,
) -> EmbeddedStack:
    frames = load(as_stack(np.moveaxis(as_image("stack", stack), frame_axis, 0)), progress)
    embedding = embed_stack(frames, n_components=n_components, n_neighbors=n_neighbors, progress=progress)
    averaged = average_frames(frames, embedding, n_average=n_average, along=along, progress=progress)
    return EmbeddedStack(embedding, np.moveaxis(averaged, 0, frame_axis), n_average, along, frame_axis)
