"""The images that the explorer makes from an embedding."""

from dataclasses import dataclass

import numpy as np

from napari_supple._compute.core.arrays import Floats, ImageLike, Indices
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.core.wording import counted
from napari_supple._compute.manifold.averaging import average_frames, embedded_frames
from napari_supple._compute.manifold.frames import to_dtype
from napari_supple._compute.manifold.gating import gate_frames
from napari_supple._compute.manifold.mixing import mixed_frames
from napari_supple._compute.manifold.placing import image_at
from napari_supple._compute.manifold.remapping import match_affine, match_gamma
from napari_supple._workflows.exploration import Exploration

_ON_SLIDER = "Click a dot to return to the stack."


@dataclass(frozen=True, eq=False)
class Derived:
    """`image` has the stack's axes. `in_step`: its frames are the stack's. `blended`: its values are means."""

    name: str
    image: ImageLike
    summary: list[str]
    metadata: dict[str, object]
    in_step: bool = False
    blended: bool = True


def _values(found: Exploration, labels: bool) -> ImageLike:
    """A mean of labels is the share of frames in which a pixel has one."""
    return found.stack != 0 if labels else found.stack


def chosen_frames(found: Exploration, frames: Indices, name: str, progress: Progress) -> Derived:
    image = found.stack[(slice(None),) * found.frame_axis + (frames,)]
    summary = [f"{counted(len(frames), 'frame')}.", _ON_SLIDER]
    return Derived(name, image, summary, {"frames": frames}, blended=False)


def mean_of(found: Exploration, frames: Indices, progress: Progress, *, labels: bool) -> Derived:
    stack, distinct = (
        embedded_frames(_values(found, labels), found.embedding),
        np.unique(found.embedding.first_copy[frames]),
    )
    mean = mixed_frames(stack, 0 * distinct, distinct, np.full(len(distinct), 1 / len(distinct)), 1, progress)
    image = np.moveaxis(to_dtype(mean, stack.dtype), 0, found.frame_axis)
    return Derived("mean", image, [f"The mean of {counted(len(distinct), 'frame')}."], {"frames": distinct})


def at_point(found: Exploration, point: Floats, n_average: int, progress: Progress, *, labels: bool) -> Derived:
    image = image_at(_values(found, labels), found.embedding, [point], n_average=n_average, progress=progress)
    return Derived("at point", image, [f"A blend of the {n_average} frames nearest that point."], {"point": point})


def averaged(found: Exploration, n_average: int, along: str | None, progress: Progress, *, labels: bool) -> Derived:
    image = average_frames(_values(found, labels), found.embedding, n_average=n_average, along=along, progress=progress)
    where = "in the embedding" if along is None else f"along {along}"
    return Derived("averaged", image, [f"Each frame is the mean of the {n_average} nearest {where}."], {}, in_step=True)


def cycle(
    found: Exploration,
    along: str,
    n_bins: int | None,
    n_average: int,
    frames: Indices | None,
    progress: Progress,
    *,
    labels: bool,
) -> Derived:
    """Of chosen `frames` all are used."""
    gated = gate_frames(
        _values(found, labels),
        found.embedding,
        along=along,
        n_bins=n_bins,
        n_average=n_average if frames is None else None,
        frames=frames,
        progress=progress,
    )
    used = np.unique(np.concatenate(gated.members))
    summary = [
        f"{len(gated.members)} bins of {along}.",
        f"They average {counted(len(used), 'frame')} from {used[0]} to {used[-1]}.",
        _ON_SLIDER,
        *gated.notes,
    ]
    name = "cycle" if along == "phase" else f"binned by {along}"
    return Derived(name, gated.stack, summary, {"frames": gated.members, "centres": gated.centres})


def matched(found: Exploration, reference: int, progress: Progress) -> Derived:
    settings = found.embedding.settings
    options = {name: getattr(settings, name) for name in ("mask", "frame_axis", "channel_axis", "smoothing")}
    if settings.metric == "gamma":
        result = match_gamma(found.stack, reference=reference, progress=progress, **options)
        detail = f"Gammas run from {np.nanmin(result.maps):.2f} to {np.nanmax(result.maps):.2f}."
    elif settings.metric == "affine":
        result = match_affine(
            found.stack, reference=reference, threshold=settings.threshold, progress=progress, **options
        )
        detail = "Each is warped by its best affine map."
    else:
        raise InputError("Matching undoes what the gamma or the affine distance fits. Embed with one of those first.")
    summary = [f"The frames are matched to frame {reference}.", detail]
    return Derived("matched", result.stack, summary, {"maps": result.maps}, in_step=True, blended=False)
