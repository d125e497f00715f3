"""The public `align_stack`."""

import numpy as np

from napari_supple._compute.alignment.apply import frame_axes, warp_stack
from napari_supple._compute.alignment.frames import SHORTEST_MOVING_AXIS, Frames
from napari_supple._compute.alignment.result import Alignment, AlignmentSettings
from napari_supple._compute.alignment.summary import summarise
from napari_supple._compute.core.arrays import Flags, ImageLike, as_image
from napari_supple._compute.core.checks import check_integer
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.core.progress import Progress, silent
from napari_supple._compute.core.threads import serial_blas
from napari_supple._compute.core.wording import numbered
from napari_supple._compute.manifold.embedding import Embedding
from napari_supple._compute.resampling.axes import ChannelAxis


def align_stack(
    stack: ImageLike,
    *,
    reference: int | None = None,
    model: str = "auto",
    template: str = "auto",
    embedding: Embedding | None = None,
    grid: Grid | None = None,
    channel_axis: ChannelAxis = None,
    mask: ImageLike | None = None,
    order: int = 1,
    progress: Progress | None = None,
) -> Alignment:
    """Remove the motion from a time series, or bring serial sections into line.

    Parameters
    ----------
    stack : array
        NumPy, dask or zarr, with the frames along axis 0. A frame may be 2D or 3D and have channels.
    reference : int, optional
        The frame that stays as it is. By default, the one at the centre of the embedding.
    model : {"auto", "translation", "rigid", "affine", "ffd"}
        The most freedom a frame gets. Motion that does not stand out from the noise is dropped under every model.
        "auto" allows an FFD against the mean, and rigid or affine motion between neighbours.
    template : {"auto", "mean", "neighbors"}
        What a frame is matched to: the mean of the aligned frames, or the frame next to it, as serial sections need.
        "auto" takes the mean unless distant frames have little in common.
    embedding : Embedding, optional
        Of this stack. By default one is made from thumbnails with their contrast evened out.
    grid : Grid, optional
        Where a frame's pixels lie. Give it for unequal spacing, or for transforms in world units.
    channel_axis : int or sequence of int, optional
        Axes of the stack that are channels. All channels are used and move together. Without it or a grid, axes
        shorter than 5 are channels, and the last three of the others, or two, are space.
    mask : array, optional
        The pixels of every frame to measure motion on, with a frame's spatial shape.
    order : {0, 1, 3}
        Interpolation of the aligned stack, as in `warp`.
    progress : callable, optional
        `progress(done, total, stage)`; it may raise `Cancelled`.

    Examples
    --------
    >>> from scipy import ndimage
    >>> scene = ndimage.gaussian_filter(np.random.default_rng(0).random((80, 80)), 2)
    >>> alignment = align_stack([scene[8:72, left : left + 64] for left in (8, 5, 1)], reference=0)
    >>> alignment.model, alignment.shifts[:, 1].round(1).tolist()
    ('translation', [0.0, 3.0, 7.0])
    """
    settings = AlignmentSettings(reference=reference, model=model, template=template, order=order)
    stack, progress = as_image("stack", stack), progress or silent
    axes = _spatial_axes(stack.shape, channel_axis, grid)
    grid = grid or Grid([stack.shape[axis] for axis in axes])
    if reference is not None:
        check_integer(f"For {len(stack)} frames, reference", reference, -len(stack), len(stack) - 1)
        reference = int(reference) % len(stack)
    if embedding is not None and not (isinstance(embedding, Embedding) and len(embedding.coordinates) == len(stack)):
        raise InputError(f"embedding must be what embed_stack returns for these {len(stack)} frames.")
    frames = Frames(stack, axes, grid, _as_mask(mask, grid))

    from napari_supple._compute.alignment.estimating import estimate

    with serial_blas():
        frames.load(progress)
        found = estimate(frames, reference, settings, embedding, progress)
        transforms = found.space.transforms(found.fit.rows, grid)
        shifts, rotations, deformations = summarise(transforms, grid)
        if folded := [frame for frame, transform in enumerate(transforms) if transform.folded_fraction() > 0]:
            found.notes.append(f"The warp folds in {numbered('frame', folded)}. The affine model cannot fold.")
    del frames
    channels = [axis for axis in range(1, stack.ndim) if axis not in axes]
    return Alignment(
        stack=warp_stack(stack, transforms, order=order, channel_axis=channels, progress=progress),
        transforms=transforms,
        reference=found.reference,
        model=found.fit.model or "translation",
        template=found.template,
        shifts=shifts,
        rotations=rotations,
        deformations=deformations,
        matched=found.fit.matched,
        notes=tuple(found.notes),
        settings=settings,
    )


def _spatial_axes(shape: tuple[int, ...], channel_axis: ChannelAxis, grid: Grid | None) -> tuple[int, ...]:
    if len(shape) < 3:
        raise InputError(f"stack must hold 2D or 3D frames along axis 0, such as (T, Y, X); got shape {shape}.")
    if grid is not None and not (isinstance(grid, Grid) and grid.ndim in (2, 3)):
        raise InputError(f"grid must be a Grid of a frame's 2 or 3 spatial axes; got {grid!r}.")
    if channel_axis is None and grid is None and len(shape) > 3:
        channel_axis = [axis for axis in range(1, len(shape)) if shape[axis] < SHORTEST_MOVING_AXIS][: len(shape) - 3]
    spare = len(shape) - 1 - (0 if channel_axis is None else np.size(channel_axis))
    axes = frame_axes(shape, grid.ndim if grid else min(max(spare, 2), 3), channel_axis, grid)
    if sum(shape[axis] >= SHORTEST_MOVING_AXIS for axis in axes) < 2:
        raise InputError(
            f"A frame needs two spatial axes of at least {SHORTEST_MOVING_AXIS} pixels, but a stack of shape {shape} "
            f"has frames of {tuple(shape[axis] for axis in axes)}. Check that axis 0 counts the frames."
        )
    return axes


def _as_mask(mask: ImageLike | None, grid: Grid) -> Flags | None:
    if mask is None:
        return None
    chosen: Flags = np.asarray(as_image("mask", mask)) != 0
    if chosen.shape != grid.shape:
        raise InputError(f"mask must have the spatial shape of a frame, {grid.shape}; got {chosen.shape}.")
    if not chosen.any():
        raise InputError("mask selects no pixel.")
    return chosen
