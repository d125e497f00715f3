"""The public `Embedding`."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_supple._compute.core.arrays import Flags, Floats, Indices
from napari_supple._compute.core.checks import as_floats, check_integer
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.progress import Progress, silent
from napari_supple._compute.manifold import meaning
from napari_supple._compute.manifold.comparison import Comparison
from napari_supple._compute.manifold.layout import check_size, lay_out
from napari_supple._compute.manifold.rhythm import Rhythm, find_rhythm
from napari_supple._compute.manifold.scaling import suggested_dimension
from napari_supple._compute.manifold.settings import EmbeddingSettings

Along = str | int | ArrayLike
"""The name of one of `Embedding.features`, an axis, or a direction."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Embedding:
    """The frames of a stack as points, placed so that alike frames are near.

    Every array has a row for each frame of the stack. A frame that was left out has NaN there, and neighbours of -1.

    Attributes
    ----------
    coordinates : (T, n_components) array
        In the unit of the distance, but for LLE. The widest axis comes first, and each is signed to rise with time.
    residual_variance : array
        Entry k is the share of the distances' variance that k + 1 axes miss, for at least 10 axes.
    neighbors, neighbor_distances : (T, n_neighbors) arrays
        Each frame's nearest distinct frames by image distance, nearest first.
    first_copy : (T,) int array
        Each frame's own number, or for a duplicate that of the frame it repeats.
    principal_components : (T, 16) array
        A linear layout of the same distances, in which a beat is sought.
    notes : tuple of str
        Doubts, for a person to read. Frames are numbered from 0.
    settings : EmbeddingSettings
    """

    coordinates: Floats = field(repr=False)
    residual_variance: Floats = field(repr=False)
    neighbors: Indices = field(repr=False)
    neighbor_distances: Floats = field(repr=False)
    first_copy: Indices = field(repr=False)
    principal_components: Floats = field(repr=False)
    notes: tuple[str, ...]
    settings: EmbeddingSettings
    comparison: Comparison | None = field(default=None, repr=False)

    @classmethod
    def of(cls, comparison: Comparison, settings: EmbeddingSettings, progress: Progress) -> "Embedding":
        layout = lay_out(comparison, settings, progress)
        nodes, numbers = comparison.nodes, comparison.numbers

        def by_frame(rows: Any, missing: float) -> Any:
            return np.where(nodes[:, None] < 0, missing, rows[nodes])

        return cls(
            coordinates=by_frame(layout.axes[:, : settings.n_components], np.nan),
            residual_variance=layout.residual_variance,
            neighbors=by_frame(numbers[layout.neighbors], -1),
            neighbor_distances=by_frame(layout.neighbor_distances, np.nan),
            first_copy=np.where(nodes < 0, np.arange(len(nodes)), numbers[nodes]),
            principal_components=by_frame(layout.principal_components, np.nan),
            notes=tuple(layout.notes),
            settings=settings,
            comparison=comparison,
        )

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"comparison": None}  # It holds the whole stack.

    def refit(
        self,
        *,
        n_components: int | None = None,
        n_neighbors: int | None = None,
        method: str | None = None,
        progress: Progress | None = None,
    ) -> "Embedding":
        """Another layout of the same distances, which are not computed again."""
        if self.comparison is None:
            raise InputError("A reopened embedding does not hold its distances. Embed the stack again.")
        changes: dict[str, Any] = {"n_components": n_components, "n_neighbors": n_neighbors, "method": method}
        settings = replace(self.settings, **{name: value for name, value in changes.items() if value is not None})
        check_size(len(self.coordinates), settings)
        return self.of(self.comparison, settings, progress or silent)

    def rotated(self, degrees: float) -> "Embedding":
        """With the points turned from axis 0 towards axis 1."""
        angle = np.radians(as_floats("degrees", degrees))
        if self.coordinates.shape[1] < 2 or angle.ndim or not np.isfinite(angle):
            raise InputError(
                f"Turning needs 2 axes and a finite angle; got {self.coordinates.shape[1]} and {degrees!r}."
            )
        coordinates = self.coordinates.copy()
        coordinates[:, :2] = coordinates[:, :2] @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
        turned = replace(self, coordinates=coordinates)
        turned.__dict__.update({name: getattr(self, name) for name in ("_rhythm", "_isolation")})
        return turned

    @cached_property
    def used(self) -> Flags:
        """False for the frames that were left out."""
        return np.asarray(self.neighbors[:, 0] >= 0)

    @cached_property
    def distinct(self) -> Indices:
        """The frames that are neither left out nor duplicates."""
        return np.flatnonzero(self.used & (self.first_copy == np.arange(len(self.first_copy))))

    @property
    def suggested_dimension(self) -> int:
        """The elbow of `residual_variance`: how many things vary in the stack."""
        return suggested_dimension(self.residual_variance)

    @cached_property
    def outliers(self) -> Flags:
        """Frames that are unlike all others, even their neighbours."""
        return np.asarray(self._by_frame(meaning.stand_out(self._isolation[self.used])) == 1)

    @cached_property
    def directions(self) -> Floats:
        """(2, n_components): the fast direction, of motion, and the slow one, of drift or contrast."""
        return meaning.fast_and_slow(self.coordinates[self._typical])

    @property
    def is_loop(self) -> bool:
        return self._loop is not None

    @property
    def period(self) -> float | None:
        """Frames to a cycle, if the stack repeats at least three times."""
        return self._rhythm.period if self._rhythm else None

    @cached_property
    def features(self) -> dict[str, Floats]:
        """A value for each frame, by name.

        Always "frame", "axis_0" and so on, "fast", "isolation" and, with two axes, "slow". A loop has "phase", its
        angle from 0 to 2 pi, and "radius". A stack with a `period` has "beat", its swing with the drift removed, and
        unless it is a loop the "phase" of that.
        """
        found = {"frame": np.arange(len(self.coordinates), dtype=float)}
        found |= {f"axis_{axis}": values for axis, values in enumerate(self.coordinates.T)}
        found |= dict(
            zip(("fast", "slow"), self.directions[: self.coordinates.shape[1]] @ self.coordinates.T, strict=False)
        )
        if self._rhythm:
            found |= {"beat": self._rhythm.beat, "phase": self._rhythm.phase}
        if self._loop:
            angles, radii = self._loop
            found["radius"] = self._by_frame(radii)
            # A drift that comes full circle is a loop too, but its angle is not the phase of the beat.
            if not self._rhythm or np.ptp(np.unwrap(angles)) / (2 * np.pi) > len(angles) / self._rhythm.period / 4:
                found["phase"] = self._by_frame(angles)
        return found | {"isolation": self._isolation}

    def values(self, along: Along) -> Floats:
        """Each frame's value of a feature, or its position along an axis or a direction."""
        n_axes = self.coordinates.shape[1]
        if isinstance(along, str):
            if along not in self.features:
                why = ": it is no loop, and no steady beat was found" if along in ("phase", "radius", "beat") else ""
                raise InputError(f"This embedding has no {along!r}{why}. Use one of {', '.join(self.features)}.")
            return self.features[along]
        if np.ndim(along) == 0:
            check_integer(f"With {n_axes} axes, along", along, -n_axes, n_axes - 1)
            return np.asarray(self.coordinates[:, np.asarray(along)])
        direction = as_floats("along", along)
        if direction.shape != (n_axes,) or not np.isfinite(direction).all() or not direction.any():
            raise InputError(f"along must be an axis, or a direction of {n_axes} numbers; got {direction.tolist()}.")
        return self.coordinates @ direction

    def order(self, along: Along) -> Indices:
        """The frames in use, sorted by `values`."""
        order = np.argsort(self.values(along), kind="stable")
        return order[self.used[order]]

    def _by_frame(self, values: Any) -> Floats:
        full = np.full(len(self.used), np.nan)
        full[self.used] = values
        return full

    @cached_property
    def _typical(self) -> Flags:
        typical = self.used & ~self.outliers
        return typical if typical.sum() >= 2 else self.used

    @cached_property
    def _isolation(self) -> Floats:
        return meaning.isolation(self.neighbors, self.neighbor_distances)

    @cached_property
    def _loop(self) -> tuple[Floats, Floats] | None:
        return meaning.loop(self.coordinates[self.used], self._typical[self.used])

    @cached_property
    def _rhythm(self) -> Rhythm | None:
        return find_rhythm(self.principal_components, self._typical)
