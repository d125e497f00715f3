"""The public readers and writer of transforms."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_supple._compute.core.checks import check_integer
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid, apply_affine, check_grid
from napari_supple._compute.core.progress import Progress, silent
from napari_supple._compute.transforms.transform import Transform
from napari_supple.io.atomic import PathLike, replacing
from napari_supple.io.errors import existing, local, naming_missing_library, reading
from napari_supple.io.formats import find_format
from napari_supple.io.transforms.field_nodes import field_nodes, in_frame
from napari_supple.io.units import length_factor, length_unit

_TOLERANCE = 1e-3
"""Pixels. An inverse field spends half on the inverse and half on the sampling."""
_FIELDS = ("nifti", "ome-zarr")


def read_transforms(path: PathLike) -> tuple[Transform, ...]:
    """Every transform in a file: one a frame for an aligned stack, and otherwise just one."""
    path = existing(path)
    entry = find_format("transform", path, None)
    with reading(path, entry.name):
        return tuple(entry.function("read")(path))


def read_transform(path: PathLike, *, frame: int | None = None) -> Transform:
    """Read a transform from reference to moving, in the format that the suffix names.

    `frame` picks one from a file that has one a frame. A displacement field becomes the spline through its values.
    """
    transforms = read_transforms(path)
    if frame is None and len(transforms) > 1:
        raise InputError(f"{local(path).name} has a transform for each of {len(transforms)} frames. Give the frame.")
    check_integer("frame", frame or 0, 0, len(transforms) - 1)
    return transforms[frame or 0]


def write_transform(
    path: PathLike,
    transform: Transform | Sequence[Transform],
    inverse: bool = False,
    *,
    grid: Grid | None = None,
    unit: str | None = None,
    format: str | None = None,
    progress: Progress | None = None,
) -> tuple[str, ...]:
    """Save a transform, or in .json one a frame, and return notes on anything the file does not keep.

    Parameters
    ----------
    inverse : bool
        Save the map from moving to reference.
    grid : Grid, optional
        The pixels of a displacement field. By default they lie as densely as 1e-3 pixels of accuracy need.
    unit : str, optional
        Convert to this unit first. Slicer, for one, takes every transform to be in "mm".
    format : str, optional
        The key of a format in `formats_for("transform", writing=True)`, in place of the suffix.
    progress : callable, optional
        `progress(done, total, stage)`, while a field is written.
    """
    path = local(path)
    entry = find_format("transform", path, format, writing=True)
    transforms = list(transform) if isinstance(transform, Sequence) else [transform]
    if not transforms or not all(isinstance(part, Transform) for part in transforms):
        raise InputError(
            f"transform must be a Transform, such as registration.transform; got {type(transform).__name__}."
        )
    if len(transforms) > 1 and entry.key != "supple":
        raise InputError(f"{entry.name} holds one transform, and these are {len(transforms)}. Use .json.")
    if grid is not None and entry.key not in _FIELDS:
        raise InputError(f"grid is for displacement fields, and {path.name} is not one.")
    check_grid("grid", grid, transforms[0].ndim)
    notes: list[str] = []
    tolerance = _TOLERANCE / (2 if inverse and entry.key in _FIELDS else 1)
    transforms = [_in_unit(_inverted(part, tolerance, notes) if inverse else part, unit) for part in transforms]
    first = transforms[0]
    own_unit = first.reference_grid.unit if first.reference_grid else None
    if entry.key in ("itk", "elastix", "nifti") and own_unit not in (None, "mm"):
        notes.append(f"Its numbers are in {own_unit}, which this format cannot say. ITK and Slicer take them as mm.")
    with naming_missing_library(f"Writing {entry.name}"), replacing(path) as draft:
        if entry.key in _FIELDS:
            nodes, error = (grid, 0.0) if grid else field_nodes(first, 0.9 * tolerance)
            if error > tolerance:
                notes.append(f"Between its samples the field may be {error:.1g} pixels off. A .tfm file is exact.")
            nodes = Grid(nodes.shape, affine=nodes.affine, unit=own_unit)
            entry.function("write")(draft, path, first, nodes, progress or silent)
        else:
            entry.function("write")(draft, transforms if entry.key == "supple" else first)
            notes += _limits(first, entry.key)
    return tuple(dict.fromkeys(notes))


def _inverted(transform: Transform, tolerance: float, notes: list[str]) -> Transform:
    """A steep warp of a volume may need more control points than fit in memory."""
    for allowed in (tolerance, 0.01):
        try:
            return transform.inverted(tolerance=allowed)
        except InputError:
            notes[:] = [
                f"The warp is steep, so its inverse is followed only to {0.01 if allowed < 0.01 else 0.1} pixels."
            ]
    return transform.inverted(tolerance=0.1)


def _in_unit(transform: Transform, unit: str | None) -> Transform:
    if unit is None:
        return transform
    grids = transform.reference_grid, transform.moving_grid
    own = {length_unit(grid.unit) for grid in grids if grid}
    if len(own) != 1 or None in own or not length_unit(unit):
        raise InputError(f"A transform in {' and '.join(map(str, own)) or None} cannot be converted to {unit!r}.")
    scale = np.diag([length_factor(own.pop(), unit)] * transform.ndim + [1])
    reference, moving = (
        grid and Grid(grid.shape, affine=scale @ grid.affine, unit=length_unit(unit)) for grid in grids
    )
    return replace(in_frame(transform, np.linalg.inv(scale)), reference_grid=reference, moving_grid=moving)


def _limits(transform: Transform, key: str) -> list[str]:
    grid, spline = transform.reference_grid, transform.spline
    if key == "elastix" and grid is None:
        return ["It has no reference grid, so set Size, Spacing and Origin in it before transformix warps an image."]
    if key == "supple" or spline is None or grid is None:
        return []
    corners = apply_affine(spline.lattice.from_world, grid.corners())
    if corners.min() < -1e-4 or (corners - spline.lattice.cells).max() > 1e-4:
        return ["The image reaches beyond the fitted area, where this format only approximates the warp."]
    return []
