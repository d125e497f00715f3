"""The stages of finding a stack's motion, in order."""

from dataclasses import dataclass

import numpy as np

from napari_supple._compute.alignment.frames import Frames
from napari_supple._compute.alignment.motion import MotionSpace
from napari_supple._compute.alignment.pairs import Thumbnails
from napari_supple._compute.alignment.refining import Fit, fit_to_mean
from napari_supple._compute.alignment.result import AlignmentSettings
from napari_supple._compute.alignment.sections import fit_to_neighbours
from napari_supple._compute.alignment.tracking import chain, far_likeness, link_frames, recentre
from napari_supple._compute.core.arrays import Flags, Floats, Indices, Pixels
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.core.wording import numbered
from napari_supple._compute.manifold.embedding import Embedding, embed_stack

_MOST_FRAMES_EMBEDDED = 1000
_LEAST_LINK = 0.4
_OFF_CENTRE = 0.1
_LIKENESS_TO_DOUBT, _LIKENESS_TO_PROVE = 0.35, 0.6


@dataclass(frozen=True)
class Estimate:
    space: MotionSpace
    fit: Fit
    reference: int
    template: str
    notes: list[str]


def estimate(
    frames: Frames, reference: int | None, settings: AlignmentSettings, embedding: Embedding | None, progress: Progress
) -> Estimate:
    most = "ffd" if settings.model == "auto" else settings.model
    space, usable, notes = MotionSpace(frames.full_grid, most), np.flatnonzero(~frames.blank), []
    if len(usable) < 2:
        still = Fit(np.zeros((len(frames), space.width)), ~frames.blank, None)
        notes.append("Fewer than two frames hold any detail, so the stack is left as it is.")
        return Estimate(space, still, int(still.matched.argmax()) if reference is None else reference, "mean", notes)

    thumbnails = Thumbnails(frames, space)
    coordinates, neighbors = _manifold(thumbnails.images, usable, embedding, progress)
    links = link_frames(thumbnails, usable, neighbors, most != "translation", progress)
    best = links.best_scores(len(frames))
    linked = ~frames.blank & (best >= _LEAST_LINK * np.median(best[usable]))
    sure = usable[best[usable] >= 0.9 * np.median(best[usable])]
    root = _central(coordinates, sure) if reference is None else _nearest(np.flatnonzero(linked), reference)
    if reference not in (None, root):
        notes.append(f"Frame {reference} matches no other frame, so frame {root} is the reference instead.")

    def start_from(frame: int) -> tuple[Floats, Indices]:
        return chain(thumbnails, links, frame, min(space.sizes[most], space.sizes["rigid"]), progress)

    (rows, order), template = start_from(root), settings.template
    # Frames that move further than their detail is wide all look equally unlike, and the embedding cannot tell.
    places = rows[:, : space.sizes["rigid"]]
    off_centre = np.linalg.norm(np.median(places[sure], axis=0)) > _OFF_CENTRE * space.radius
    if off_centre and reference is None and embedding is None:
        rows, order = start_from(root := _central(places, sure))
    if template != "neighbors":
        doubtful = template == "auto" and far_likeness(thumbnails, rows, linked) < _LIKENESS_TO_DOUBT
        start = Fit(rows if doubtful else recentre(thumbnails, rows, order, progress), linked, None)
        fit = fit_to_mean(frames, space, start, root, most, progress)
        # Large bends also make distant frames differ, but only until they are undone.
        changes = doubtful and far_likeness(thumbnails, fit.rows, linked) < _LIKENESS_TO_PROVE
        template = "neighbors" if changes else "mean"
    if template == "neighbors":
        if reference is None:  # Errors add up from section to section, so start in the middle.
            rows, _ = start_from(root := _nearest(sure, len(frames) // 2))
        fit = fit_to_neighbours(frames, space, Fit(rows, linked, None), root, settings.model, progress)
    if not fit.measured:
        notes.append("The frames have too little in common to be aligned, so the stack is left as it is.")
        return Estimate(space, Fit(0 * rows, np.zeros(len(frames), bool), None), root, template, notes)

    followed = linked & (best > 8 * thumbnails.chance)
    followed[root] = True
    rows = _with_unmatched_placed(fit, frames.blank, followed, template, notes)
    return Estimate(space, Fit(rows, fit.matched, fit.model), root, template, notes)


def _with_unmatched_placed(fit: Fit, blank: Flags, followed: Flags, template: str, notes: list[str]) -> Floats:
    """The rows of all frames. Those that were not matched keep their place in the chain if it `followed` them."""
    placed = fit.matched | followed
    fate = "Moved like the frames before and after" if template == "mean" else "Left in place"
    for flags, text in (
        (blank, f"{fate}, being blank or NaN"),
        (~placed & ~blank, f"{fate}, for want of a match"),
        (placed & ~fit.matched, "Placed only roughly, through similar frames, having little in common with the rest"),
    ):
        if flags.any():
            notes.append(f"{text}: {numbered('frame', np.flatnonzero(flags))}.")
    return _between(fit.rows, np.flatnonzero(placed)) if template == "mean" else fit.rows * placed[:, None]


def _manifold(
    images: Pixels, usable: Indices, embedding: Embedding | None, progress: Progress
) -> tuple[Floats, Indices]:
    """Coordinates and neighbours for all frames: NaN and -1 for those that were not embedded."""
    if embedding is not None:
        return embedding.coordinates, embedding.neighbors
    chosen = usable[:: -(-len(usable) // _MOST_FRAMES_EMBEDDED)]
    coordinates = np.full((len(images), 2), np.nan)
    try:
        found = embed_stack(images[chosen], n_neighbors=6, progress=progress)
    except InputError:  # The frames are all the same.
        return coordinates, np.full((len(images), 1), -1)
    neighbors = np.full((len(images), found.neighbors.shape[1]), -1)
    coordinates[chosen], neighbors[chosen] = found.coordinates, np.append(chosen, -1)[found.neighbors]
    return coordinates, neighbors


def _central(coordinates: Floats, candidates: Indices) -> int:
    placed = candidates[np.isfinite(coordinates[candidates]).all(axis=1)]
    if not len(placed):
        return int(candidates[len(candidates) // 2])
    offsets = coordinates[placed] - np.median(coordinates[placed], axis=0)
    return int(placed[np.linalg.norm(offsets, axis=1).argmin()])


def _nearest(frames: Indices, wanted: int) -> int:
    return int(frames[np.abs(frames - wanted).argmin()])


def _between(rows: Floats, known: Indices) -> Floats:
    """`rows` with those that are not `known` interpolated."""
    places = np.interp(np.arange(len(rows)), known, np.arange(len(known)))
    before, share = np.floor(places).astype(int), places[:, None] % 1
    return np.asarray(rows[known[before]] * (1 - share) + rows[known[np.minimum(before + 1, len(known) - 1)]] * share)
