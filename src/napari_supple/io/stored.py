"""Supple's own JSON formats. Each file names its format and version, and is checked as it is read."""

import json
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid
from napari_supple.io.atomic import PathLike, replacing


class Record(BaseModel):
    """A part of a stored file."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class GridRecord(Record):
    shape: tuple[int, ...]
    affine: list[list[float]]
    unit: str | None

    @classmethod
    def of(cls, grid: Grid) -> Self:
        return cls(shape=grid.shape, affine=grid.affine.tolist(), unit=grid.unit)

    def grid(self) -> Grid:
        return Grid(self.shape, affine=self.affine, unit=self.unit)


class Stored(Record):
    """A whole file. A released version stays readable: raise `VERSION`, and convert the old one in `parse`."""

    KIND: ClassVar[str]
    VERSION: ClassVar[int]

    def to_json(self) -> str:
        header = {"format": f"supple-{self.KIND}", "version": self.VERSION}
        return json.dumps(header | self.model_dump(mode="json"), allow_nan=False) + "\n"

    def write(self, path: PathLike) -> None:
        with replacing(path) as draft:
            draft.write_text(self.to_json(), encoding="utf-8")

    @classmethod
    def read(cls, path: PathLike) -> Self:
        return cls.parse(Path(path).read_bytes(), Path(path).name)

    @classmethod
    def parse(cls, text: bytes, name: str) -> Self:
        try:
            content: Any = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{name} is not a Supple {cls.KIND}: it is cut short or is not JSON ({error}).") from None
        if not isinstance(content, dict) or content.get("format") != f"supple-{cls.KIND}":
            raise InputError(f"{name} is not a Supple {cls.KIND}.")
        if (version := content.get("version")) not in range(1, cls.VERSION + 1):
            raise InputError(
                f"{name} has format version {version!r}, and this Supple reads up to {cls.VERSION}. Update Supple."
            )
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"{name} is damaged at {'.'.join(map(str, first['loc']))}: {first['msg']}.") from None
