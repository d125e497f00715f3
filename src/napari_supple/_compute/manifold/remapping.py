"""The public `match_gamma` and `match_affine`: what the invariant distances fit, and the stack without it."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy import ndimage

from napari_supple._compute.core.arrays import Floats, ImageLike, Indices, Pixels, check_fits_in_memory
from napari_supple._compute.core.checks import check_integer
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.progress import Progress, silent
from napari_supple._compute.core.threads import run_tasks
from napari_supple._compute.manifold.frames import as_stack, load, to_dtype
from napari_supple._compute.manifold.metrics.affine import affine_maps
from napari_supple._compute.manifold.metrics.choice import measure_for
from napari_supple._compute.manifold.metrics.filters import spatial_axes
from napari_supple._compute.manifold.metrics.gamma import GammaModel
from napari_supple._compute.manifold.screening import Screened, screen
from napari_supple._compute.manifold.settings import DistanceSettings


@dataclass(frozen=True, eq=False)
class Matched:
    """A stack whose frames were each made to look like one reference frame.

    Attributes
    ----------
    stack : array
        With the input's shape and dtype. Frames that were left out are unchanged.
    maps : (T,) or (T, 3, 3) array
        Each frame's gamma, or the matrix from the reference's pixel coordinates to its own. NaN if it was left out.
    notes : tuple of str
    """

    stack: Pixels = field(repr=False)
    maps: Floats = field(repr=False)
    notes: tuple[str, ...]


def match_gamma(
    stack: ImageLike,
    *,
    reference: int = 0,
    mask: ImageLike | None = None,
    frame_axis: int = 0,
    channel_axis: int | None = None,
    smoothing: float | None = None,
    progress: Progress | None = None,
) -> Matched:
    """Raise each frame to the gamma that best matches it to frame `reference`. Options are as in `image_distances`.

    Examples
    --------
    >>> ramp = np.linspace(0, 1, 50)
    >>> match_gamma(np.array([ramp, ramp**2, ramp**0.8])).maps.round(2).tolist()
    [1.0, 0.5, 1.25]
    """
    settings = DistanceSettings(
        metric="gamma", mask=mask, frame_axis=frame_axis, channel_axis=channel_axis, smoothing=smoothing
    )
    stack, progress = as_stack(stack, frame_axis), progress or silent
    screened, index = _screened(stack, settings, reference, progress)
    axes = spatial_axes(stack.ndim, settings.colour_axis(stack.shape))
    model = GammaModel.fit(screened.frames, screened.mask, smoothing, axes, progress)
    target = model.levels(screened.frames.subset([index]).sample(1))
    gammas = np.full(len(stack), np.nan)
    gammas[screened.numbers] = screened.frames.gathered(
        lambda block: model.best(target, model.levels(block), silent)[1][0], progress, "Fitting gammas"
    )
    gammas[screened.numbers[screened.first_copy == screened.first_copy[index]]] = 1
    out, span = np.array(load(stack, progress)), model.high - model.low

    def remap(frame: int) -> None:
        shares = (out[frame].astype(np.float64) - model.low) / span
        np.power(shares, gammas[frame], out=shares, where=shares > 0)
        out[frame] = to_dtype(model.low + span * shares, out.dtype)

    run_tasks(remap, np.flatnonzero(np.nan_to_num(gammas, nan=1) != 1).tolist(), progress, "Remapping frames")
    return Matched(np.moveaxis(out, 0, frame_axis), gammas, screened.notes)


def match_affine(
    stack: ImageLike,
    *,
    reference: int = 0,
    mask: ImageLike | None = None,
    frame_axis: int = 0,
    channel_axis: int | None = None,
    smoothing: float | None = None,
    threshold: float | None = None,
    progress: Progress | None = None,
) -> Matched:
    """Warp each 2D frame by the affine map that best lays its silhouette on that of frame `reference`.

    Options are as in `image_distances`. Boolean stacks, and any with `threshold=0`, are labels, and are not blended.
    """
    settings = DistanceSettings(
        metric="affine",
        mask=mask,
        frame_axis=frame_axis,
        channel_axis=channel_axis,
        smoothing=smoothing,
        threshold=threshold,
    )
    stack, progress = as_stack(stack, frame_axis), progress or silent
    screened, index = _screened(stack, settings, reference, progress)
    matrices = np.full((len(stack), 3, 3), np.nan)
    matrices[screened.numbers] = maps_from(screened, index, np.arange(len(screened.numbers)), settings, progress)
    out, colour = np.array(load(stack, progress)), settings.colour_axis(stack.shape)
    is_labels = out.dtype == bool or threshold == 0 or not (screened.silhouettes and screened.silhouettes.threshold)

    def remap(frame: int) -> None:
        out[frame] = to_dtype(warped(out[frame], matrices[frame], colour, order=0 if is_labels else 1), out.dtype)

    run_tasks(remap, [frame for frame in screened.numbers if frame != reference], progress, "Warping frames")
    return Matched(np.moveaxis(out, 0, frame_axis), matrices, screened.notes)


def maps_from(
    screened: Screened, origin: int, others: Indices, settings: DistanceSettings, progress: Progress
) -> Floats:
    """The affine maps from one of the screened frames to others, given in ascending order."""
    describe = measure_for(screened.frames, replace(settings, metric="affine"), None, progress).prepare
    assert describe is not None
    fit = partial(affine_maps, describe(screened.frames.subset([origin]).sample(1)), progress=silent)
    return screened.frames.subset(others).gathered(lambda block: fit(describe(block)), progress, "Fitting affine maps")


def warped(frame: Pixels, matrix: Floats, colour: int | None, order: int = 1) -> Floats:
    """A frame, sampled at `matrix` times each pixel's position. `colour` is an axis of the stack."""
    axes = [axis - 1 for axis in spatial_axes(frame.ndim + 1, colour)]
    plane = [axis for axis in axes if frame.shape[axis] > 1 or len(axes) == 2]
    planes = np.moveaxis(frame, plane, (-2, -1)).astype(np.float64)
    for index in np.ndindex(planes.shape[:-2]):
        planes[index] = ndimage.affine_transform(planes[index], matrix, order=order, mode="nearest")
    return np.moveaxis(planes, (-2, -1), plane)


def _screened(stack: ImageLike, settings: DistanceSettings, reference: int, progress: Progress) -> tuple[Screened, int]:
    """Also gives the reference's place among the usable frames."""
    check_integer(f"With {len(stack)} frames, reference", reference, 0, len(stack) - 1)
    check_fits_in_memory(f"Remapping a stack of shape {stack.shape}", 2 * stack.nbytes, "Crop or bin it first.")
    screened = screen(stack, settings, progress)
    if reference not in screened.numbers:
        raise InputError(f"Frame {reference} cannot be the reference. {' '.join(screened.notes)}")
    return screened, int(np.searchsorted(screened.numbers, reference))
