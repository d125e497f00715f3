"""The public `embed_stack`."""

from napari_supple._compute.core.arrays import ImageLike
from napari_supple._compute.core.progress import Progress, silent
from napari_supple._compute.manifold.comparison import Comparison
from napari_supple._compute.manifold.frames import as_stack
from napari_supple._compute.manifold.layout import check_size
from napari_supple._compute.manifold.result import Embedding as Embedding
from napari_supple._compute.manifold.settings import EmbeddingSettings, Metric


def embed_stack(
    stack: ImageLike,
    *,
    n_components: int = 2,
    n_neighbors: int = 8,
    metric: Metric = "euclidean",
    method: str = "isomap",
    mask: ImageLike | None = None,
    frame_axis: int = 0,
    channel_axis: int | None = None,
    smoothing: float | None = None,
    threshold: float | None = None,
    spacing: tuple[float, ...] | None = None,
    progress: Progress | None = None,
) -> Embedding:
    """Show what varies in a stack, as in "Differential Structure in non-Linear Image Embedding Functions" by Pless.

    Parameters
    ----------
    stack : array
        NumPy, dask or zarr. A frame may be 2D or 3D and have channels. A chunked stack need not fit in memory.
        Frames that are blank or hold NaN are left out, and named in the notes.
    n_components : int
        Axes of the embedding.
    n_neighbors : int
        Each frame is linked to this many nearest frames, and distances are measured along the links.
    metric, mask, frame_axis, channel_axis, smoothing, threshold, spacing
        As in `image_distances`.
    method : "isomap", "landmark-isomap", "pca" or "lle"
        Beyond 5000 frames, or where their matrix would not fit in memory, all methods use 256 landmark frames.
    progress : callable, optional
        `progress(done, total, stage)`; it may raise `Cancelled`.

    Examples
    --------
    A spot that moves along a line needs one axis:

    >>> import numpy as np
    >>> spots = np.exp(-((np.arange(60) - np.linspace(10, 50, 40)[:, None]) ** 2) / 20)
    >>> embedding = embed_stack(spots, n_components=1, n_neighbors=4)
    >>> bool(embedding.residual_variance[0] < 0.001), bool(np.all(np.diff(embedding.coordinates[:, 0]) > 0))
    (True, True)
    """
    settings = EmbeddingSettings(
        n_components=n_components,
        n_neighbors=n_neighbors,
        method=method,
        metric=metric,
        mask=mask,
        frame_axis=frame_axis,
        channel_axis=channel_axis,
        smoothing=smoothing,
        threshold=threshold,
        spacing=spacing,
    )
    stack, progress = as_stack(stack, frame_axis), progress or silent
    check_size(len(stack), settings)
    return Embedding.of(Comparison(stack, settings, progress), settings, progress)
