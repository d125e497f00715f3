"""Embed a stack and average its frames."""

from dataclasses import dataclass

from napari_supple._compute.core.arrays import ImageLike, Pixels
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.manifold.averaging import average_frames
from napari_supple._compute.manifold.embedding import Embedding, embed_stack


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
    embedding = embed_stack(
        stack, n_components=n_components, n_neighbors=n_neighbors, frame_axis=frame_axis, progress=progress
    )
    averaged = average_frames(stack, embedding, n_average=n_average, along=along, progress=progress)
    return EmbeddedStack(embedding, averaged, n_average, along, frame_axis)
