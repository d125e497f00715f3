"""A stack with its embedding, and what the explorer shows of them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.path import Path
from scipy.spatial import KDTree

from napari_supple._compute.core.arrays import Floats, ImageLike, Indices, Pixels, as_image
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.core.wording import numbered
from napari_supple._compute.manifold.averaging import embedded_frames
from napari_supple._compute.manifold.embedding import embed_stack
from napari_supple._compute.manifold.result import Embedding

_MOST_FRAMES_IN_MATRIX = 600
_VIEWS = {
    "Axes 0, 1": ("axis_0", "axis_1"),
    "Axes 0, 2": ("axis_0", "axis_2"),
    "Axes 1, 2": ("axis_1", "axis_2"),
    "Slow, fast": ("slow", "fast"),
    "Slow, beat": ("slow", "beat"),
    "Slow, phase": ("slow", "phase"),
    "Phase, radius": ("phase", "radius"),
}


@dataclass(frozen=True, eq=False)
class Exploration:
    """`stack` has the axes of its layer. `matrix` holds the distances between evenly spaced frames, if known."""

    stack: ImageLike
    embedding: Embedding
    matrix: Floats | None

    @classmethod
    def of(
        cls, stack: ImageLike, embedding: Embedding, progress: Progress, matrix: Floats | None = None
    ) -> "Exploration":
        """Does the slow parts now, off the UI thread."""
        count, comparison = len(embedded_frames(stack, embedding)), embedding.comparison
        _ = embedding.features, embedding.outliers
        if matrix is None and comparison is not None:
            most = _MOST_FRAMES_IN_MATRIX // (1 if comparison.matrix is not None else 4)
            nodes = comparison.nodes[np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)]
            distinct, places = np.unique(np.maximum(nodes, 0), return_inverse=True)
            matrix = comparison.among(distinct, progress)[np.ix_(places, places)]
            matrix[nodes < 0] = matrix[:, nodes < 0] = np.nan
        return cls(as_image("stack", stack), embedding, matrix)

    @classmethod
    def embed(cls, stack: ImageLike, progress: Progress, **options: Any) -> "Exploration":
        return cls.of(stack, embed_stack(stack, progress=progress, **options), progress)

    def refit(self, progress: Progress, **changes: Any) -> "Exploration":
        return self.of(self.stack, self.embedding.refit(progress=progress, **changes), progress, self.matrix)

    def rotated(self, degrees: float) -> "Exploration":
        return replace(self, embedding=self.embedding.rotated(degrees)) if degrees else self

    @property
    def frame_axis(self) -> int:
        return int(self.embedding.settings.frame_axis % self.stack.ndim)

    def views(self) -> dict[str, tuple[str, str]]:
        """The pairs of features that can be plotted, by name."""
        return {name: pair for name, pair in _VIEWS.items() if set(pair) <= set(self.embedding.features)}

    def best_view(self) -> str:
        """The first two axes, unless a drift leaves no room in them for the beat."""
        is_hidden = self.embedding.period and self.embedding.suggested_dimension == 1 and not self.embedding.is_loop
        return "Slow, beat" if is_hidden and "Slow, beat" in self.views() else "Axes 0, 1"

    def summary(self) -> list[str]:
        return describe(self.embedding)


def describe(embedding: Embedding) -> list[str]:
    """A headline, then details and notes."""
    n_axes, varying = embedding.coordinates.shape[1], embedding.suggested_dimension
    explained = 1 - embedding.residual_variance[n_axes - 1]
    found = [f"The residual levels off at {varying} {'axis' if varying == 1 else 'axes'}."]
    if embedding.is_loop:
        found.append("The frames form a loop.")
    if embedding.period:
        found.append(f"They repeat every {embedding.period:.1f} frames.")
    if embedding.outliers.any():
        found.append(f"Outliers: {numbered('frame', np.flatnonzero(embedding.outliers))}.")
    axes = "1 axis explains" if n_axes == 1 else f"{n_axes} axes explain"
    return [f"{embedding.used.sum()} frames; {axes} {explained:.1%}.", " ".join(found), *embedding.notes]


def inside_lasso(points: Floats, outline: Floats) -> Indices:
    """
    >>> inside_lasso(np.array([[5, 5], [1, 1], [np.nan, np.nan]]), np.array([[0, 0], [0, 3], [3, 0]])).tolist()
    [1]
    """
    return np.flatnonzero(Path(outline).contains_points(points) & ~np.isnan(points[:, 0]))


def along_line(points: Floats, line: Floats, reach: float) -> Indices:
    """The points within `reach` of a line through these corners, in its order.

    >>> along_line(np.array([[1, 0], [5, 9], [8, 1]]), np.array([[10, 0], [0, 0]]), 2).tolist()
    [2, 0]
    """
    ends = np.cumsum([0, *np.linalg.norm(np.diff(line, axis=0), axis=1)])
    steps = np.arange(0, ends[-1] + reach / 20, reach / 20)
    frames = np.flatnonzero(~np.isnan(points[:, 0]))
    gaps, places = KDTree(np.column_stack([np.interp(steps, ends, side) for side in line.T])).query(points[frames])
    return np.asarray(frames[gaps <= reach][np.argsort(places[gaps <= reach], kind="stable")])


def thumbnail(stack: ImageLike, index: tuple[int | slice, ...], limits: tuple[float, float], size: int) -> Pixels:
    """`stack[index]` as RGB bytes, with at most twice `size` pixels to a side. Axes after the first two are colour."""
    plane = stack[index]
    step = max(1, max(plane.shape[:2]) // size)
    shares = (np.asarray(plane[::step, ::step], np.float64) - limits[0]) / (limits[1] - limits[0])
    pixels = (255 * np.clip(np.nan_to_num(shares), 0, 1)).astype(np.uint8)
    return np.ascontiguousarray(pixels[..., :3] if pixels.ndim == 3 else np.dstack([pixels] * 3))
