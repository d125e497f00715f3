"""The images and pairs that `register` starts from: out of separate files, or out of a workbench session."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from napari_supple import io
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid
from napari_supple._workflows.jobs.images import as_volume, in_unit, note_image, open_image, placed, with_space
from napari_supple._workflows.jobs.kinds import kind_of
from napari_supple._workflows.jobs.outcome import Outcome
from napari_supple._workflows.jobs.points import answers, note_outside, open_pairs
from napari_supple._workflows.jobs.settings import Register
from napari_supple._workflows.placed_image import PlacedImage
from napari_supple._workflows.workbench.exchange import import_pairs
from napari_supple._workflows.workbench.geometry import Geometry, space_axes
from napari_supple._workflows.workbench.pair import SIDE_NAMES, Pair
from napari_supple.io.points.sets import Space
from napari_supple.io.session_file import Session, SessionImage
from napari_supple.io.units import length_factor, length_unit


@dataclass(frozen=True, eq=False)
class Side:
    """A session knows where an image lies even when its file is gone."""

    name: str
    geometry: Geometry
    file: io.Image | None = None
    path: Path | None = None
    transposed: bool = False

    @property
    def image(self) -> PlacedImage | None:
        file, geometry = self.file, self.geometry
        if file is None:
            return None
        return PlacedImage(file.levels, geometry.grid, tuple(geometry.axes), file.data.ndim > len(geometry.shape))

    def pixels(self) -> tuple[io.Image, PlacedImage]:
        if self.file is None or (image := self.image) is None:
            raise InputError(
                f"The session's image {self.name!r} has no file, or the file is gone or has changed shape. "
                "Name both images too: supple register REFERENCE MOVING SESSION."
            )
        return self.file, image


@dataclass(frozen=True, eq=False)
class Start:
    """Without `sides`, the pairs hold their file's numbers, in its `unit` and `space` where it states them."""

    pairs: tuple[Pair, ...]
    sides: tuple[Side, Side] | None
    session: Session | None = None
    unit: str | None = None
    space: Space | None = None


def open_start(job: Register, outcome: Outcome) -> Start:
    kinds = [kind_of(path) for path in job.inputs]
    images, points, sessions = (
        [path for path, own in zip(job.inputs, kinds, strict=True) if own == kind]
        for kind in ("image", "points", "session")
    )
    counts = len(images), len(points), len(sessions)
    if sum(counts) < len(kinds) or counts[0] not in (0, 2) or counts[1] + 2 * counts[2] > 2:
        got = ", ".join(f"{path.name} ({kind})" for path, kind in zip(job.inputs, kinds, strict=True))
        raise InputError(
            "register takes the reference and the moving image, their landmarks in one or two files, or both; "
            f"or a session. Got {got}."
        )
    if sessions:
        return _from_session(sessions[0], images, job, outcome)
    landmarks = open_pairs(points, job) if points else None
    if landmarks and not images:
        outcome.note(landmarks.notes)
        return _without_images(landmarks)
    reference, moving = _sides(images, landmarks, job, outcome)
    pairs: list[Pair] = []
    if points:
        pairs, (_, *notes) = import_pairs(points, [reference.geometry, moving.geometry], **answers(job))
        outcome.note(notes)
    converted = replace(moving.geometry, grid=in_unit(moving.geometry.grid, reference.geometry.grid.unit))
    return Start(tuple(pairs), (reference, replace(moving, geometry=converted)))


def _without_images(landmarks: io.Landmarks) -> Start:
    first, second = landmarks.reference_points.unit, landmarks.moving_points.unit
    sides = [
        [None if np.isnan(point).any() else tuple(point) for point in side.tolist()]
        for side in (landmarks.reference, landmarks.moving * length_factor(second, first))
    ]
    rows = enumerate(zip(landmarks.names, *sides, landmarks.active.tolist(), strict=True))
    pairs = tuple(Pair(row, name or str(row), (a, b), active) for row, (name, a, b, active) in rows)
    return Start(pairs, None, unit=first or second, space=landmarks.moving_points.space)


def _sides(paths: list[Path], landmarks: io.Landmarks | None, job: Register, outcome: Outcome) -> tuple[Side, Side]:
    files = [open_image(path, job) for path in paths]
    ndim = landmarks.reference.shape[1] if landmarks else 3
    if ndim == 3 and all(as_volume(file).grid.ndim == 3 for file in files):
        files = [as_volume(file) for file in files]
    elif landmarks and ndim == 3 and len(set(landmarks.reference[landmarks.active, 0].round(6))) > 1:
        files = [as_volume(file) for file in files]  # Then `placed` says which is flat.
    else:
        ndim = 2
    sides: list[Side] = []
    for path, file in zip(paths, files, strict=True):
        note_image(outcome, path, file)
        image = placed(file, ndim, path.name)
        roles = tuple("space" if axis in image.axes else "channel" for axis in range(len(image.shape)))
        sides.append(Side(path.name, Geometry(image.shape, roles, image.grid), file, path))
    return sides[0], sides[1]


def _from_session(path: Path, given: list[Path], job: Register, outcome: Outcome) -> Start:
    session = Session.read(path)
    sides: list[Side] = []
    for number, stored in enumerate(session.images):
        grid = _session_grid(stored, sides[0].geometry.grid.unit if sides else None)
        source = given[number] if given else stored.find(path.parent)
        file, transposed = _session_file(stored, source, job) if source else (None, False)
        if given and file is None:
            raise InputError(f"{given[number].name} is not the session's {stored.name!r}, of shape {stored.shape}.")
        sides.append(Side(stored.name, Geometry(stored.shape, stored.roles, grid), file, source, transposed))
    pairs = tuple(
        Pair(row, pair.name, (pair.reference, pair.moving), pair.active, pair.pinned, pair.automatic)
        for row, pair in enumerate(session.pairs)
    )
    complete = [pair for pair in pairs if pair.complete]
    for number, side in enumerate(sides if complete else ()):
        world = side.geometry.to_world([pair.points[number] for pair in complete])
        points = io.Points(world, tuple(pair.name for pair in complete), "world")
        note_outside(outcome, points, side.geometry.grid, None, f"the {SIDE_NAMES[number]} image")
    return Start(pairs, (sides[0], sides[1]), session)


def _session_grid(stored: SessionImage, unit: str | None) -> Grid:
    axes = space_axes(stored.roles)
    rows, own = [*axes, len(stored.shape)], [length_unit(stored.units[axis]) for axis in axes]
    lengths = [length for length in own if length]
    unit = (unit or lengths[-1]) if lengths else None
    affine = (
        np.diag([*(length_factor(length, unit) for length in own), 1]) @ np.array(stored.affine)[np.ix_(rows, rows)]
    )
    return Grid([stored.shape[axis] for axis in axes], affine=affine, unit=unit)


def _session_file(stored: SessionImage, path: Path, job: Register) -> tuple[io.Image | None, bool]:
    """The image, if it still has its shape, and whether the session has its axes in napari's order."""
    file = open_image(path, job)
    shown = file.transposed()
    transposed = shown is not file and "".join(stored.axis_labels).lower() in (shown.axes, shown.axes[:-1])
    file = shown if transposed else file
    fits = stored.shape in (file.data.shape, file.data.shape[:-1])
    return with_space(file, space_axes(stored.roles)) if fits else None, transposed
