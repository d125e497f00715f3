"""What each verb takes. The flags, the columns of a batch table and a copied command all carry these names."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from napari_supple._compute.core.errors import InputError


def _listed(value: Any) -> Any:
    return value.replace(",", " ").replace("x", " ").split() if isinstance(value, str) else value


def _several(value: Any) -> Any:
    return [value] if isinstance(value, str | Path) else value


def _number_or_name(value: Any) -> Any:
    return int(value) if isinstance(value, str) and value.removeprefix("-").isdecimal() else value


Paths = Annotated[tuple[Path, ...], BeforeValidator(_several)]
Integers = Annotated[tuple[int, ...], BeforeValidator(_listed)]
Lengths = Annotated[tuple[float, ...], BeforeValidator(_listed)]
NumberOrName = Annotated[int | str, BeforeValidator(_number_or_name)]


class Job(BaseModel):
    """With the answers to what a file may leave open, as in `io.read_image` and `io.read_landmarks`."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)
    WRITTEN: ClassVar = ("output", "report", "transform")

    inputs: Paths
    output: Paths = ()
    overwrite: bool = False
    format: str | None = None
    pyramid: bool | None = None
    axes: str | None = None
    channel_axis: int | None = None
    series: str | None = None
    space: Literal["pixel", "world"] | None = None
    axis_order: str | None = None
    decimal: str | None = None
    reference_columns: str | None = None
    pair_by: str | None = None
    side: str | None = None

    @property
    def verb(self) -> str:
        return type(self).__name__.lower()

    @property
    def sources(self) -> list[Path]:
        return [path for name, paths in self._paths().items() if name not in self.WRITTEN for path in paths]

    @property
    def destinations(self) -> list[Path]:
        return [path for name, paths in self._paths().items() if name in self.WRITTEN for path in paths]

    def picked(self, *names: str) -> dict[str, Any]:
        """Those of the named options that are not None."""
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    def seen_from(self, folder: Path) -> Self:
        """With relative paths starting at `folder`."""
        return self._with_paths(lambda path: folder / path.expanduser())

    def by_name(self) -> Self:
        """With every path cut to its last part."""
        return self._with_paths(lambda path: Path(path.name))

    def _with_paths(self, change: Callable[[Path], Path]) -> Self:
        moved = {name: tuple(map(change, paths)) for name, paths in self._paths().items()}
        return self.model_copy(
            update={name: paths[0] if isinstance(getattr(self, name), Path) else paths for name, paths in moved.items()}
        )

    def _paths(self) -> dict[str, tuple[Path, ...]]:
        values = {name: value if isinstance(value, tuple) else (value,) for name, value in self}
        return {name: paths for name, paths in values.items() if paths and isinstance(paths[0], Path)}


class Register(Job):
    """An option that is not given keeps a session's value."""

    transform: Path | None = None
    report: Path | None = None
    refine: bool = False
    model: str = "ffd"
    regularization: float | Literal["auto"] = "auto"
    criterion: str = "leave-one-out"
    flow_step: float | None = None
    cells: int | None = None
    robust: bool = True
    squared: bool = False
    n_folds: int = 5
    walk: str = "exact"
    pinned: Integers = ()
    mask: Path | None = None
    order: int = 1
    cval: float | None = None


class Apply(Job):
    inverse: bool = False
    labels: bool | None = None
    order: int | None = None
    cval: float | None = None
    reference_grid: Path | None = None
    moving_grid: Path | None = None
    output_shape: Integers | None = None
    placement: Literal["file", "fitted"] | None = None
    frame: int | None = None
    frame_axis: NumberOrName | None = None


class StackJob(Job):
    frame_axis: NumberOrName | None = None


class Embed(StackJob):
    n_components: int = 2
    n_neighbors: int = 8
    metric: str = "euclidean"
    method: str = "isomap"
    mask: Path | None = None
    smoothing: float | None = None
    threshold: float | None = None
    spacing: Lengths | None = None
    n_average: int = 10
    along: NumberOrName | None = None


class Denoise(StackJob):
    report: Path | None = None
    quality: str = "best"
    strength: float = 1.0
    metric: str = "euclidean"
    rician: bool = False
    embedding: Path | None = None


class Align(StackJob):
    reference: int | None = None
    model: str = "auto"
    template: str = "auto"
    mask: Path | None = None
    spacing: Lengths | None = None
    order: int = 1


class Convert(Job):
    inverse: bool = False
    unit: str | None = None
    spacing: Lengths | None = None
    labels: bool | None = None
    frame: int | None = None
    grid: Path | None = None
    reference_grid: Path | None = None
    moving_grid: Path | None = None


class Info(Job):
    grid: Path | None = None


JOBS: dict[str, type[Job]] = {
    kind.__name__.lower(): kind for kind in (Register, Apply, Embed, Denoise, Align, Convert, Info)
}


def job_of(verb: str, options: Mapping[str, Any]) -> Job:
    """Values may be text, as in a table. None stands for an option that is not given."""
    if verb not in JOBS:
        raise InputError(f"The verb must be one of {', '.join(JOBS)}; got {verb!r}.")
    try:
        return JOBS[verb](**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        name = first["loc"][0]
        if first["type"] == "extra_forbidden":
            raise InputError(f"{verb} has no option {name!r}. See supple {verb} --help.") from None
        raise InputError(f"{name} cannot be {first['input']!r}. {first['msg']}.") from None
