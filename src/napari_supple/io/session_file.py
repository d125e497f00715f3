"""A workbench session: its pairs, its options, and which images they belong to."""

import os
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from napari_supple._compute.core.checks import check_choice
from napari_supple._compute.core.grid import as_affine
from napari_supple._compute.registration.settings import CRITERIA, MODELS
from napari_supple.io.stored import Record, Stored

SUFFIX = ".supple.json"

Index = tuple[Annotated[float, Field(gt=-1e30, lt=1e30)], ...]


class FitOptions(Record):
    """Options of `register_landmarks`. None is automatic."""

    model: str = "ffd"
    criterion: str = "leave-one-out"
    regularization: NonNegativeFloat | None = None
    flow_step: PositiveFloat | None = None
    cells: PositiveInt | None = None
    robust: bool = True

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_choice("model", self.model, MODELS)
        check_choice("criterion", self.criterion, CRITERIA)
        return self


class SessionImage(Record):
    """Every tuple, and `affine` from index to world, covers all axes but colour."""

    name: str
    shape: tuple[PositiveInt, ...]
    roles: tuple[Literal["space", "time", "channel"], ...]
    affine: tuple[tuple[float, ...], ...]
    units: tuple[Annotated[str, Field(pattern=r"^\w{1,40}$")], ...]
    axis_labels: tuple[str, ...]
    path: str | None = None
    relative_path: str | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if {len(self.roles), len(self.units), len(self.axis_labels)} != {len(self.shape)}:
            raise ValueError("shape, roles, units and axis_labels differ in length")
        check_choice("The number of axes of space", self.roles.count("space"), (2, 3))
        as_affine("affine", self.affine, len(self.shape))
        return self

    def seen_from(self, folder: Path) -> Self:
        """With a path that still holds when the session and its images are moved together."""
        if self.path is None or Path(self.path).anchor != folder.anchor:
            return self
        return self.model_copy(update={"relative_path": Path(os.path.relpath(self.path, folder)).as_posix()})

    def find(self, folder: Path) -> Path | None:
        paths = (folder / path for path in (self.relative_path, self.path) if path)
        return next((path.resolve() for path in paths if path.exists()), None)


class SessionPair(Record):
    """Points are indices into their images, and None where they are not placed."""

    name: str
    reference: Index | None
    moving: Index | None
    active: bool = True
    pinned: bool = False
    automatic: bool = False


class Session(Stored):
    """`region` names the layer that limits the photometric criteria."""

    KIND = "session"
    VERSION = 1

    reference: SessionImage
    moving: SessionImage
    pairs: tuple[SessionPair, ...]
    options: FitOptions = FitOptions()
    order: Literal[0, 1, 3] = 1
    region: str | None = None

    @property
    def images(self) -> tuple[SessionImage, SessionImage]:
        return self.reference, self.moving

    @model_validator(mode="after")
    def _check(self) -> Self:
        for pair in self.pairs:
            for point, image in zip((pair.reference, pair.moving), self.images, strict=True):
                if point is not None and len(point) != len(image.shape):
                    raise ValueError(f"pair {pair.name!r} does not have a coordinate for each axis of its image")
        return self
