"""Values and calls, spelled as Python over the public API."""

from pathlib import Path
from typing import Any

from napari_supple._compute.core.grid import Grid
from napari_supple._workflows.jobs.images import is_calibrated
from napari_supple._workflows.jobs.settings import Job


def call(function: str, *arguments: str, **keywords: str | None) -> str:
    given = [f"{name}={text}" for name, text in keywords.items() if text is not None]
    return f"supple.{function}({', '.join([*arguments, *given])})"


def literal(value: Any) -> str:
    return (
        f"np.{value}"
        if str(value) in ("inf", "nan") and isinstance(value, float)
        else repr(str(value) if isinstance(value, Path) else value)
    )


def changed(settings: Any, *names: str) -> dict[str, str]:
    defaults = type(settings).model_fields
    return {name: literal(value) for name in names if (value := getattr(settings, name)) != defaults[name].default}


def grid_code(grid: Grid) -> str:
    if not is_calibrated(grid):
        return f"supple.Grid({grid.shape})"
    plain = Grid(grid.shape, grid.spacing, grid.origin, unit=grid.unit) == grid
    place = f"{grid.spacing.tolist()}, {grid.origin.tolist()}" if plain else f"affine={grid.affine.tolist()}"
    return f"supple.Grid({grid.shape}, {place}, unit={grid.unit!r})"


def reading(path: Path, job: Job) -> str:
    return call("io.read_image", literal(path), **changed(job, "axes", "series"))


def mask_code(path: Path | None) -> str | None:
    return f"supple.io.read_image({literal(path)}).data" if path else None
