"""The distances between the frames of one stack, computed when first asked for and then kept."""

from contextlib import AbstractContextManager, nullcontext

import numpy as np

from napari_supple._compute.core.arrays import Floats, ImageLike, Indices, check_fits_in_memory, is_lazy, memory_limit
from napari_supple._compute.core.checks import as_floats
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.core.wording import numbered
from napari_supple._compute.manifold.blocks import Frames
from napari_supple._compute.manifold.frames import as_rows
from napari_supple._compute.manifold.graph import first_copies, nearest
from napari_supple._compute.manifold.metrics.choice import euclidean, measure_for
from napari_supple._compute.manifold.metrics.euclidean import euclidean_between, euclidean_distances
from napari_supple._compute.manifold.metrics.noise_robust import signal_components
from napari_supple._compute.manifold.metrics.silhouettes import are_filled
from napari_supple._compute.manifold.scratch import ScratchRows, on_disk
from napari_supple._compute.manifold.screening import screen
from napari_supple._compute.manifold.settings import DistanceSettings
from napari_supple._compute.manifold.survey import survey
from napari_supple._compute.manifold.tiles import tiled_matrix, tiled_nearest

BYTES_PER_FRAME_PAIR = 20
_FEWEST_NEAREST_KEPT = 32
"""So that a long stack is not compared again for a few more neighbours."""


class Comparison:
    """Works on nodes: the distinct, usable frames, counted from 0.

    `numbers` gives each node's frame, and `nodes` each frame's node, or -1 if it is left out.
    """

    def __init__(
        self, stack: ImageLike, settings: DistanceSettings, progress: Progress, *, keep_blank: bool = False
    ) -> None:
        self.matrix: Floats | None = None
        self.nodes = np.full(len(stack), -1)
        self._nearest: tuple[Indices, Floats, Floats] | None = None
        if settings.metric == "precomputed":
            self.matrix, self.numbers = _checked_matrix(stack, settings)
            self.nodes[self.numbers] = np.arange(len(self.numbers))
            missing = np.flatnonzero(self.nodes < 0)
            self.notes = (f"Left out for NaN: {numbered('frame', missing)}.",) if missing.size else ()
            return
        self._screened = screened = screen(stack, settings, progress, keep_blank=keep_blank)
        distinct, self.nodes[screened.numbers] = np.unique(screened.first_copy, return_inverse=True)
        self.numbers, self.notes = screened.numbers[distinct], screened.notes  # type: ignore[assignment]
        frames = screened.frames.subset(distinct)
        self._measure = measure_for(frames, settings, screened.mask, progress)
        self._frames = frames.mapped(self._measure.prepare, progress, "Preparing frames")
        if settings.metric == "noise-robust" and len(distinct) > 1:
            self._frames = Frames.of(signal_components(self._frames, self._measure, progress))
            self._measure = euclidean()

    def __len__(self) -> int:
        return len(self.numbers)

    def compare_all(self, progress: Progress, exact_rank: int | None = None) -> Floats:
        """Fill `matrix`."""
        if self.matrix is None:
            frames = self._frames
            in_memory = not is_lazy(frames.stack) and len(frames) * frames.frame_bytes < memory_limit() / 3
            with self._on_disk(progress) as copy:
                if copy is not None or (self._measure.between is euclidean_between and in_memory):
                    rows: ImageLike = copy or as_rows(frames.block())
                    self.matrix = euclidean_distances(rows, progress, exact_rank)
                else:
                    self.matrix = tiled_matrix(self._measure, frames, None, progress)
        return self.matrix

    def merge_copies(self) -> None:
        """Make one node of those that `matrix` puts at no distance, though their pixels differ."""
        if self.matrix is not None:
            distinct, merged = np.unique(first_copies(self.matrix), return_inverse=True)
            if len(distinct) < len(self):
                self.matrix, self.numbers = self.matrix[np.ix_(distinct, distinct)], self.numbers[distinct]
                self.nodes = np.where(self.nodes < 0, -1, merged[self.nodes])

    def nearest(self, count: int, landmarks: Indices, progress: Progress) -> tuple[Indices, Floats, Floats]:
        """Each node's `count` nearest others, nearest first, their distances, and those from `landmarks` to all."""
        if self.matrix is not None:
            found = nearest(self.matrix, count)
            return found, np.take_along_axis(self.matrix, found, axis=1), self.matrix[landmarks]
        if self._nearest is None or self._nearest[0].shape[1] < count or len(self._nearest[2]) != len(landmarks):
            kept = min(max(count, _FEWEST_NEAREST_KEPT), len(self) - 1)
            with self._on_disk(progress) as copy:
                frames = self._frames if copy is None else copy.as_frames()
                self._nearest = tiled_nearest(self._measure, frames, kept, landmarks, progress)
        return self._nearest[0][:, :count], self._nearest[1][:, :count], self._nearest[2]

    def among(self, nodes: Indices, progress: Progress) -> Floats:
        """The distances between some nodes, given in ascending order."""
        if self.matrix is not None:
            return self.matrix if len(nodes) == len(self) else self.matrix[np.ix_(nodes, nodes)]
        check_fits_in_memory(f"Comparing {len(nodes)} frames", 8 * len(nodes) ** 2, "Use more neighbours.")
        return tiled_matrix(self._measure, self._frames.subset(nodes), None, progress)

    def from_new(self, new: Frames, progress: Progress) -> Floats:
        """The distances from frames outside the stack to every node. NaN for a frame that cannot be compared."""
        distances = np.full((len(new), len(self)), np.nan)
        rows = np.flatnonzero(~survey(new, self._screened.mask, progress).broken)
        new = new.subset(rows)
        if len(new) and self._screened.silhouettes:
            new = new.mapped(self._screened.silhouettes, progress, "Finding silhouettes")
            filled = new.gathered(are_filled, progress, "Finding silhouettes")
            rows, new = rows[filled], new.subset(filled)
        if len(new):
            new = new.mapped(self._measure.prepare, progress, "Preparing frames")
            distances[rows] = tiled_matrix(self._measure, new, self._frames, progress)
        return distances

    def _on_disk(self, progress: Progress) -> AbstractContextManager[ScratchRows | None]:
        return on_disk(self._frames, progress) if self._measure.between is euclidean_between else nullcontext()

    def by_frame(self, matrix: Floats) -> Floats:
        """A matrix between nodes as one between frames, with NaN for those left out."""
        if len(self) == len(self.nodes):
            return matrix
        full: Floats = matrix[np.ix_(self.nodes, self.nodes)]
        full[self.nodes < 0] = full[:, self.nodes < 0] = np.nan
        return full


def _checked_matrix(stack: ImageLike, settings: DistanceSettings) -> tuple[Floats, Indices]:
    """The distances between the frames whose rows are not all NaN, and those frames."""
    if stack.shape != (len(stack),) * 2 or settings.mask is not None:
        raise InputError(f"Precomputed distances must be a square matrix, with no mask; got shape {stack.shape}.")
    check_fits_in_memory(f"A matrix of {len(stack)} frames", BYTES_PER_FRAME_PAIR * stack.size, "Use fewer frames.")
    matrix = as_floats("stack", stack)
    numbers = np.flatnonzero(np.isnan(matrix).sum(axis=1) < max(len(matrix) - 1, 1))
    matrix = matrix[np.ix_(numbers, numbers)]
    if len(numbers) < 2 or not (np.isfinite(matrix) & (matrix >= 0)).all():
        raise InputError("Precomputed distances must be finite and at least 0, but for whole rows and columns of NaN.")
    if max(np.abs(matrix - matrix.T).max(), matrix.diagonal().max()) > 1e-3 * matrix.max():
        raise InputError("Precomputed distances must be symmetric with a diagonal of 0. Try (d + d.T) / 2.")
    np.fill_diagonal(matrix, 0)
    return (matrix + matrix.T) / 2, numbers
