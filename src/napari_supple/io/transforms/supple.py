"""Supple's own transform file: one transform, or one a frame, each with both its grids."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, PositiveInt

from napari_supple._compute.core.grid import as_affine, check_grid
from napari_supple._compute.transforms.lattice import Lattice, Spline
from napari_supple._compute.transforms.transform import Transform
from napari_supple.io.stored import GridRecord, Record, Stored
from napari_supple.io.text import read_text


class SplineRecord(Record):
    cells: tuple[PositiveInt, ...]
    from_world: list[list[float]]
    coefficients: list[float]
    """Of shape (*(cells + 3), D), flattened."""

    @classmethod
    def of(cls, spline: Spline) -> Self:
        lattice, flat = spline.lattice, spline.coefficients.ravel().tolist()
        return cls(cells=lattice.cells, from_world=lattice.from_world.tolist(), coefficients=flat)

    def spline(self, ndim: int) -> Spline:
        if len(self.cells) != ndim:
            raise ValueError(f"its spline is {len(self.cells)}D and its matrix is {ndim}D")
        lattice = Lattice(self.cells, as_affine("from_world", self.from_world, ndim))
        return Spline(lattice, np.reshape(self.coefficients, (*lattice.shape, ndim)))


class Grids(Record):
    reference_grid: GridRecord | None
    moving_grid: GridRecord | None

    def given_to(self, transform: Transform) -> Transform:
        reference, moving = (record.grid() if record else None for record in (self.reference_grid, self.moving_grid))
        check_grid("reference_grid", reference, transform.ndim)
        check_grid("moving_grid", moving, transform.ndim)
        return replace(transform, reference_grid=reference, moving_grid=moving)


class TransformRecord(Grids):
    matrix: list[list[float]]
    spline: SplineRecord | None


class TransformFile(Stored):
    KIND: ClassVar[str] = "transform"
    VERSION: ClassVar[int] = 1

    transforms: Annotated[list[TransformRecord], Field(min_length=1)]


class GridsNote(Stored, Grids):
    """A comment in other tools' transform files, which have no place for the two grids."""

    KIND: ClassVar[str] = "grids"
    VERSION: ClassVar[int] = 1


def _grids(transform: Transform) -> dict[str, GridRecord | None]:
    grids = {"reference_grid": transform.reference_grid, "moving_grid": transform.moving_grid}
    return {name: GridRecord.of(grid) if grid else None for name, grid in grids.items()}


def grids_note(transform: Transform) -> str:
    return GridsNote(**_grids(transform)).to_json().strip()


def with_noted_grids(transform: Transform, text: str) -> Transform:
    if (start := text.find('{"format": "supple-grids"')) < 0:
        return transform
    line = text[start:].splitlines()[0]
    return GridsNote.parse(line[: line.rfind("}") + 1].encode(), "Its note of the grids").given_to(transform)


def read(path: Path) -> list[Transform]:
    transforms = []
    for record in TransformFile.parse(read_text(path, large=True).encode(), path.name).transforms:
        linear = Transform(np.array(record.matrix))
        spline = record.spline.spline(linear.ndim) if record.spline else None
        transforms.append(record.given_to(replace(linear, spline=spline)))
    return transforms


def write(path: Path, transforms: Sequence[Transform]) -> None:
    records = [
        TransformRecord(matrix=t.matrix.tolist(), spline=SplineRecord.of(t.spline) if t.spline else None, **_grids(t))
        for t in transforms
    ]
    path.write_text(TransformFile(transforms=records).to_json(), encoding="utf-8")
