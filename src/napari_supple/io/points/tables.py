"""Writing tables: plain, ImageJ, napari, ANTs and bUnwarpJ."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid
from napari_supple.io.points.sets import Landmarks, Points, check_placed, to_xyz
from napari_supple.io.text import as_text, write_rows
from napari_supple.io.units import length_unit

Columns = dict[str, Sequence[object]]


def _write(path: Path, columns: Columns, delimiter: str | None = None) -> None:
    write_rows(path, [list(columns), *zip(*columns.values(), strict=True)], delimiter=delimiter)


def _names(names: Sequence[str], heading: str = "name") -> Columns:
    return {heading: list(map(as_text, names))} if any(names) else {}


def _labelled(points: Points, prefix: str = "") -> Columns:
    """Headings that say what the numbers are, so that reading them back needs no question."""
    unit = length_unit(points.unit)
    said = {"pixel": " (px)", "world": f" ({'inch' if unit == 'in' else unit or 'world'})", None: ""}[points.space]
    values = points.coordinates[:, ::-1].T.tolist()
    return {f"{prefix}{axis}{said}": column for axis, column in zip("xyz", values, strict=False)}


def write(path: Path, points: Points, grid: Grid | None) -> None:
    _write(path, _names(points.names) | _labelled(points.in_world(grid)))


def write_imagej(path: Path, points: Points, grid: Grid | None) -> None:
    """In pixels, with slices counted from 1."""
    *slices, y, x = points.in_pixels(grid).coordinates.T
    columns: Columns = {
        " ": range(1, len(points) + 1),
        **_names(points.names, "Label"),
        "X": x.tolist(),
        "Y": y.tolist(),
    }
    _write(path, columns | ({"Slice": (slices[0] + 1).tolist()} if slices else {}))


def write_napari(path: Path, points: Points, grid: Grid | None) -> None:
    axes = {f"axis-{axis}": column for axis, column in enumerate(points.in_pixels(grid).coordinates.T.tolist())}
    _write(path, {"index": range(len(points)), **axes, **_names(points.names)})


def write_ants(path: Path, points: Points, grid: Grid | None) -> None:
    """ANTs takes only numbers, so names are left out."""
    check_placed(points, "An ANTs table")
    xyz = to_xyz(points, grid)
    _write(path, dict(zip("xyzt", np.pad(xyz, [(0, 0), (0, 4 - xyz.shape[1])]).T.tolist(), strict=True)))


def write_pairs(path: Path, pairs: Landmarks, grids: tuple[Grid | None, Grid | None]) -> None:
    pairs = pairs.in_world(*grids)
    sides = _labelled(pairs.reference_points, "reference_") | _labelled(pairs.moving_points, "moving_")
    _write(path, _names(pairs.names) | {"active": [str(flag).lower() for flag in pairs.active]} | sides)


def write_bunwarpj(path: Path, pairs: Landmarks, grids: tuple[Grid | None, Grid | None]) -> None:
    """It takes whole pixels and has no switch, so only active pairs are written."""
    if pairs.reference.shape[1] != 2:
        raise InputError("bUnwarpJ takes 2D points, and these are 3D. Use .csv.")
    sides = pairs.moving_points.in_pixels(grids[1]), pairs.reference_points.in_pixels(grids[0])
    values = np.rint(np.hstack([side.coordinates[pairs.active, ::-1] for side in sides])).astype(int)
    columns = dict(zip(("xSource", "ySource", "xTarget", "yTarget"), values.T.tolist(), strict=True))
    _write(path, {"Index": range(len(values)), **columns}, "\t")
