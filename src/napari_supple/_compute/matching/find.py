"""The public `find_landmarks`."""

from contextlib import suppress

import numpy as np
from scipy import ndimage

from napari_supple._compute.core.arrays import ImageLike
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.core.progress import Progress, silent
from napari_supple._compute.core.threads import serial_blas
from napari_supple._compute.matching.descent import Descent, descend, spacings
from napari_supple._compute.matching.filters import spacing_for
from napari_supple._compute.matching.poses import best_poses, same_place
from napari_supple._compute.matching.refine import refine_registration
from napari_supple._compute.matching.selection import select_matches
from napari_supple._compute.matching.sources import Picture, Source, as_levels
from napari_supple._compute.registration.match_fitting import FEWEST_MATCHES
from napari_supple._compute.registration.register import register_landmarks
from napari_supple._compute.registration.result import Registration
from napari_supple._compute.resampling.axes import ChannelAxis
from napari_supple._compute.transforms.transform import Transform

_PIXELS = {2: 150_000, 3: 300_000}
_TRIED = 4
_SURE = 5.0
_LEAST_LEAD, _CLEAR_LEAD = 1.05, 1.8
"""Over any other placement: in the search, and in the search and the check together."""
_LEAST_PADDING = 0.02
_ADVICE = "Click a few pairs and refine them instead."


def find_landmarks(
    reference_image: ImageLike,
    moving_image: ImageLike,
    *,
    reference_grid: Grid | None = None,
    moving_grid: Grid | None = None,
    channel_axis: ChannelAxis = None,
    progress: Progress | None = None,
) -> Registration:
    """Register two images with no clicks, at any rotation, mirrored or not.

    The images must show mostly the same part of the object. In 2D their scales may differ by up to 1.5 times from
    what the grids state, or from that at which they are equally large; in 3D by about 1.2 times.

    Parameters
    ----------
    reference_image, moving_image, reference_grid, moving_grid, channel_axis, progress
        As in `refine_registration`. Without a grid, three axes are a volume unless the last has length 3 or 4.

    Returns
    -------
    Registration
        All of its pairs are automatic.

    Raises
    ------
    InputError
        If no placement matches clearly, or several match alike.
    """
    progress, images, grids = progress or silent, (reference_image, moving_image), (reference_grid, moving_grid)
    ndim = _dimensions(images, grids, channel_axis)
    sources = [
        Source.of(side, image, grid, ndim, channel_axis)
        for side, image, grid in zip(("reference", "moving"), images, grids, strict=True)
    ]
    with serial_blas():
        reference, moving = (
            side.read(side.grid, spacing_for(side.grid, 2 * _PIXELS[ndim]), progress) for side in sources
        )
        matches = select_matches(_placed(reference, moving, progress))
    if len(matches[0]) < FEWEST_MATCHES:
        raise InputError(f"No landmarks were found: too few places match in both directions. {_ADVICE}")
    rough = register_landmarks(
        *matches, automatic=range(len(matches[0])), reference_grid=sources[0].grid, moving_grid=sources[1].grid
    )
    refined = refine_registration(rough, *images, channel_axis=channel_axis, progress=progress)
    if refined.transform is rough.transform:
        raise InputError(f"No landmarks were found: the best placement does not hold on a closer look. {_ADVICE}")
    return refined


def _placed(reference: Picture, moving: Picture, progress: Progress) -> Descent:
    """Padding, as from turning an image, has an edge that outshines the content. But it may also be a silhouette."""
    bare = _without_padding(reference), _without_padding(moving)
    if bare != (reference, moving):
        with suppress(InputError):
            return _clear_winner(*bare, progress)
    return _clear_winner(reference, moving, progress)


def _without_padding(picture: Picture) -> Picture:
    """With flat parts that reach a corner marked as missing."""
    pixels = picture.pixels
    ends = np.ix_(*[[0, -1]] * pixels.ndim)
    padding = np.zeros(pixels.shape, bool)
    for value in np.unique(pixels[ends]):
        if np.mean(same := pixels == value) > _LEAST_PADDING:
            parts = ndimage.label(same)[0]
            padding |= same & np.isin(parts, parts[ends])
    if padding.mean() < _LEAST_PADDING:
        return picture
    return Picture(np.where(ndimage.maximum_filter(padding, 5), np.float32(np.nan), pixels), picture.grid)


def _clear_winner(reference: Picture, moving: Picture, progress: Progress) -> Descent:
    """The best poses are each bent to fit, and judged on detail that was too fine for the search to see.

    Wrong poses that share an outline can look good, but they come in crowds. The right one stands alone.
    """
    ndim = reference.grid.ndim
    finest, nothing = spacing_for(reference.grid, _PIXELS[ndim]), np.empty((0, ndim))
    poses, probes = (
        best_poses(reference, moving, progress)[:_TRIED],
        reference.grid.resized([4] * ndim).points().reshape(-1, ndim),
    )
    descents: list[Descent | None] = []
    for pose in poses:
        progress(len(descents), len(poses), "Checking the best placements")
        descents.append(descend(Transform(pose.matrix), (reference, moving, None), finest, (nothing, nothing), silent))
    lone = len(spacings(reference.grid, finest)) == 1  # A small image has no finer detail, so more is asked of it.
    sureness = [0 if d is None else max(d.evidence[1:], default=lone * d.evidence[0] / 2) for d in descents]
    odds = [0 if descent is None else descent.likeness / (1.01 - descent.likeness) for descent in descents]
    first = int(np.argmax(np.multiply(odds, np.greater_equal(sureness, _SURE))))
    if (best := descents[first]) is None or sureness[first] < _SURE:
        raise InputError(f"No landmarks were found: at no rotation do the images clearly match. {_ADVICE}")
    for pose, rival, rival_odds in zip(poses, descents, odds, strict=True):
        placed = Transform(pose.matrix) if rival is None else rival.transform
        checked = odds[first] / rival_odds if rival_odds > 0 else sureness[first] / _SURE
        leads = poses[first].score / max(pose.score, 1e-9), checked
        close = leads[0] < _LEAST_LEAD or leads[0] * leads[1] < _CLEAR_LEAD
        if close and not same_place(best.transform(probes), placed(probes)):
            raise InputError(f"No landmarks were found: the images match about as well in several ways. {_ADVICE}")
    return best


def _dimensions(
    images: tuple[ImageLike, ImageLike], grids: tuple[Grid | None, Grid | None], channel_axis: ChannelAxis
) -> int:
    shapes = [
        as_levels(f"{side}_image", image)[0].shape for side, image in zip(("reference", "moving"), images, strict=True)
    ]
    if channel_axis is None:
        counts = [len(shape) - (len(shape) > 2 and shape[-1] in (3, 4)) for shape in shapes]
    else:
        counts = [max(map(len, shapes)) - np.size(channel_axis)]
    stated = [grid.ndim for grid in grids if isinstance(grid, Grid)]
    if (not stated and len(set(counts)) > 1) or (stated or counts)[0] not in (2, 3):
        raise InputError(
            f"Both images must be 2D or both 3D; got shapes {shapes[0]} and {shapes[1]}. "
            "Give their grids, or name other axes in channel_axis."
        )
    return int((stated or counts)[0])
