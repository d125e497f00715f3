"""The public `denoise_stack`."""

import numpy as np

from napari_supple._compute.core.arrays import ImageLike, check_fits_in_memory, is_lazy
from napari_supple._compute.core.progress import Progress, silent
from napari_supple._compute.denoising.layout import Layout
from napari_supple._compute.denoising.noise_model import Noise
from napari_supple._compute.denoising.plan import make_plan
from napari_supple._compute.manifold.embedding import Embedding
from napari_supple._compute.manifold.settings import Metric


def denoise_stack(
    stack: ImageLike,
    *,
    quality: str = "best",
    strength: float = 1.0,
    noise: Noise | None = None,
    embedding: Embedding | None = None,
    metric: Metric = "euclidean",
    channel_axis: int | None = None,
    rician: bool = False,
    progress: Progress | None = None,
) -> ImageLike:
    """Remove the noise from a stack, with no training and nothing to tune.

    Parameters
    ----------
    stack : array
        NumPy, dask or zarr, with the frames along axis 0, in any order. A frame may be 2D or 3D and have channels.
    quality : "best" or "fast"
    strength : float
        1 is automatic. Down to 0, a share of what was removed is put back. Up to 4, the noise is taken to be that
        many times stronger than measured.
    noise : Noise, optional
        From `estimate_noise`, which is called if this is left out.
    embedding : Embedding, optional
        Of this stack. "best" looks for alike patches in each frame's neighbours in it.
    metric : str or callable
        As in `image_distances`. It finds those neighbours when there is no `embedding`.
    channel_axis : int or False, optional
        By default the last of four or more axes, if its length is at most 4. False says there are no channels.
    rician : bool
        Also remove the bias that noise gives to magnitude MRI.
    progress : callable, optional
        `progress(done, total, stage)`; it may raise `Cancelled`.

    Returns
    -------
    array
        Of the shape and dtype of `stack`. For dask or zarr it is a dask array, and only the sample that the noise is
        measured on has been read. NaN, blank frames and constant borders come back as they were.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> clean = np.sin(np.arange(40) / 5)[:, None, None] * np.outer(np.hanning(32), np.hanning(32))
    >>> denoised = denoise_stack(clean + rng.normal(0, 0.2, clean.shape), quality="fast")
    >>> bool((denoised - clean).std() < 0.03)
    True
    """
    layout, progress = Layout(stack, channel_axis), progress or silent
    plan = make_plan(layout, quality, strength, noise, embedding, metric, rician, progress)
    if is_lazy(layout.stack):
        from napari_supple._compute.denoising.lazy import denoise_lazily

        return layout.restore(denoise_lazily(layout.stack, plan))
    check_fits_in_memory("The result", layout.stack.nbytes, "Pass a dask or zarr array to get a lazy one.")
    result = np.empty(layout.source.shape, layout.source.dtype)
    plan.fill(Layout(result, channel_axis).stack, layout.stack, progress)
    return result
