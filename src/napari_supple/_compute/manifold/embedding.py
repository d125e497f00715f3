"""The public `embed_stack`."""

from contextlib import nullcontext
from dataclasses import dataclass, field

import numpy as np

from napari_supple._compute.core.arrays import Floats, ImageLike, Indices
from napari_supple._compute.core.checks import check_choice, check_integer
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.progress import Progress, silent
from napari_supple._compute.core.threads import serial_blas
from napari_supple._compute.core.wording import numbered
from napari_supple._compute.manifold.distances import Metric, frame_distances
from napari_supple._compute.manifold.frames import as_stack
from napari_supple._compute.manifold.graph import connected_graph, first_copies, geodesics, nearest
from napari_supple._compute.manifold.scaling import classical_scaling, residual_variance

METHODS = ("isomap",)
_AXES_IN_CURVE = 10
_FEWEST_FRAMES_FOR_THREADED_BLAS = 3000


@dataclass(frozen=True, kw_only=True)
class EmbeddingSettings:
    """The options of `embed_stack`, which describes them."""

    n_components: int
    n_neighbors: int
    metric: Metric
    method: str

    def __post_init__(self) -> None:
        check_integer("n_components", self.n_components, 1, 1000)
        check_integer("n_neighbors", self.n_neighbors, 1)
        check_choice("method", self.method, METHODS)


@dataclass(frozen=True, eq=False, kw_only=True)
class Embedding:
    """The frames of a stack as points, placed so that alike frames are near.

    Attributes
    ----------
    coordinates : (T, n_components) array
        In the unit of the distance. The widest axis comes first, and each is signed to rise with time.
    residual_variance : array
        Entry k is the share of the graph distances' variance that k + 1 axes miss, for at least 10 axes.
        Its elbow is the number of things that vary in the stack.
    neighbors : (T, n_neighbors) int array
        Each frame's nearest distinct frames by image distance, nearest first.
    first_copy : (T,) int array
        Each frame's own number, or for a duplicate that of the frame it repeats.
    notes : tuple of str
        Doubts, for a person to read. Frames are numbered from 0.
    settings : EmbeddingSettings
    """

    coordinates: Floats = field(repr=False)
    residual_variance: Floats = field(repr=False)
    neighbors: Indices = field(repr=False)
    first_copy: Indices = field(repr=False)
    notes: tuple[str, ...]
    settings: EmbeddingSettings


def embed_stack(
    stack: ImageLike,
    *,
    n_components: int = 2,
    n_neighbors: int = 8,
    metric: Metric = "euclidean",
    method: str = "isomap",
    mask: ImageLike | None = None,
    progress: Progress | None = None,
) -> Embedding:
    """Show what varies in a stack, as in "Differential Structure in non-Linear Image Embedding Functions" by Pless.

    Parameters
    ----------
    stack : array
        NumPy, dask or zarr, with the frames along axis 0. A frame may be 2D or 3D and have channels.
    n_components : int
        Axes of the embedding.
    n_neighbors : int
        Each frame is linked to this many nearest frames, and distances are measured along the links.
    metric, mask
        As in `image_distances`.
    method : "isomap"
    progress : callable, optional
        `progress(done, total, stage)`; it may raise `Cancelled`.

    Examples
    --------
    A spot that moves along a line needs one axis:

    >>> spots = np.exp(-((np.arange(60) - np.linspace(10, 50, 40)[:, None]) ** 2) / 20)
    >>> embedding = embed_stack(spots, n_components=1, n_neighbors=4)
    >>> bool(embedding.residual_variance[0] < 0.001), bool(np.all(np.diff(embedding.coordinates[:, 0]) > 0))
    (True, True)
    """
    settings = EmbeddingSettings(n_components=n_components, n_neighbors=n_neighbors, metric=metric, method=method)
    progress = progress or silent
    distances = frame_distances(as_stack(stack), metric, mask, progress, n_neighbors)
    notes = []

    first_copy = first_copies(distances)
    distinct, node_of_frame = np.unique(first_copy, return_inverse=True)
    if len(distinct) == 1:
        raise InputError(f"All {len(distances)} frames are identical, so there is nothing to embed.")
    if (repeats := np.flatnonzero(first_copy != np.arange(len(first_copy)))).size:
        notes.append(f"Duplicates of earlier frames, placed with them: {numbered('frame', repeats)}.")
        distances = distances[np.ix_(distinct, distinct)]
    if n_neighbors >= len(distinct):
        notes.append(f"With {len(distinct)} distinct frames, n_neighbors is {len(distinct) - 1}, not {n_neighbors}.")

    neighbors = nearest(distances, min(n_neighbors, len(distinct) - 1))
    graph, n_pieces = connected_graph(distances, neighbors)
    if n_pieces > 1:
        notes.append(
            f"The neighbour graph was split into {n_pieces} disconnected pieces, which were joined by their shortest "
            "links. Distances between pieces mean little; more neighbours may join them."
        )
    distances = geodesics(graph, progress)
    with serial_blas() if len(distinct) < _FEWEST_FRAMES_FOR_THREADED_BLAS else nullcontext():
        coordinates = classical_scaling(distances, max(n_components, _AXES_IN_CURVE), progress)
        curve = residual_variance(distances, coordinates)
    if (filled := np.count_nonzero(coordinates.any(axis=0))) < n_components:
        notes.append(f"The frames fill {filled} of the {n_components} axes; the rest are zero.")
    progress(1, 1, "Laying out the frames")
    return Embedding(
        coordinates=coordinates[node_of_frame, :n_components],
        residual_variance=curve,
        neighbors=distinct[neighbors[node_of_frame]],
        first_copy=first_copy,
        notes=tuple(notes),
        settings=settings,
    )
