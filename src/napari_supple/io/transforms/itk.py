"""ITK's transform files, which Slicer, ANTs and SimpleITK read."""

from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from napari_supple._compute.core.grid import affine_from
from napari_supple._compute.transforms.transform import Transform
from napari_supple.io.axis_order import reversed_affine, spelled
from napari_supple.io.text import read_text
from napari_supple.io.transforms import splines
from napari_supple.io.transforms.supple import grids_note, with_noted_grids

_LONG_STEP = 2.0**10


def write(path: Path, transform: Transform) -> None:
    ndim, matrix = transform.ndim, reversed_affine(transform.matrix)
    parts = [("AffineTransform", f"{spelled(matrix[:-1, :-1])} {spelled(matrix[:-1, -1])}", spelled([0] * ndim))]
    if transform.spline:
        # ITK applies the last part first, and A x + s(x) = A (x + A⁻¹ s(x)).
        controls, values = splines.widened(transform.spline)
        parameters = splines.itk_parameters(values @ np.linalg.inv(transform.matrix[:-1, :-1]).T)
        parts.append(("BSplineTransform", spelled(parameters), " ".join(map(spelled, splines.itk_geometry(controls)))))
        parts.insert(0, ("CompositeTransform", "", ""))
    lines = ["#Insight Transform File V1.0", f"#{grids_note(transform)}"]
    for number, (name, free, fixed) in enumerate(parts):
        lines += [f"#Transform {number}", f"Transform: {name}_double_{ndim}_{ndim}"]
        lines += [f"Parameters: {free}", f"FixedParameters: {fixed}"] if free else []
    path.write_text("\n".join([*lines, ""]), encoding="ascii")


def read(path: Path) -> list[Transform]:
    if path.suffix.lower() in (".mat", ".h5"):
        import SimpleITK

        sitk: Any = SimpleITK
        whole = sitk.CompositeTransform(sitk.ReadTransform(str(path)))
        whole.FlattenTransform()
        parts = [whole.GetNthTransform(number).Downcast() for number in range(whole.GetNumberOfTransforms())]
        return [reduce(splines.chained, map(_converted, parts[::-1]))]
    return [parse(read_text(path, large=True))]


def parse(text: str) -> Transform:
    """ITK's own reader takes missing numbers for zeros, and allocates whatever size a file claims."""
    parts = []
    for block in text.split("Transform:")[1:]:
        name, *lines = block.strip().splitlines()
        fields = {key.strip(): value for key, _, value in (line.partition(":") for line in lines)}
        kind, _, ndim, *_ = name.strip().split("_")
        if kind != "CompositeTransform":
            numbers = (np.array(fields[key].split(), float) for key in ("Parameters", "FixedParameters"))
            parts.append(_part(kind, int(ndim), *numbers))
    if not parts or (len(parts) > 1 and "CompositeTransform" not in text):
        raise ValueError(f"it holds {len(parts)} transforms that are not joined into one")
    return with_noted_grids(reduce(splines.chained, parts[::-1]), text)


def _converted(part: Any) -> Transform:
    return _part(
        part.GetName(), part.GetDimension(), np.array(part.GetParameters()), np.array(part.GetFixedParameters())
    )


def _part(kind: str, ndim: int, free: Any, fixed: Any) -> Transform:
    if ndim not in (2, 3):
        raise ValueError(f"it is {ndim}D, and Supple takes 2D and 3D")
    if kind in ("BSplineTransform", "BSplineDeformableTransform", "DisplacementFieldTransform"):
        size, origin, spacing, direction = np.split(fixed, [ndim, 2 * ndim, 3 * ndim])
        if len(direction) != ndim**2 or len(free) != ndim * np.prod(size):
            raise ValueError(f"its {kind} lacks some of its numbers, so it is cut short or damaged")
        grid = splines.grid_of_itk(size, origin, spacing, direction.reshape(ndim, ndim))
        if kind == "DisplacementFieldTransform":
            return splines.through(grid, free.reshape(*grid.shape, ndim)[..., ::-1])
        return Transform(np.eye(ndim + 1), splines.spline_on(grid, splines.coefficients_of_itk(free, grid)))
    if kind in ("AffineTransform", "MatrixOffsetTransformBase"):
        if (len(free), len(fixed)) != (ndim * (ndim + 1), ndim):
            raise ValueError(f"its {kind} lacks some of its numbers, so it is cut short or damaged")
        return splines.about(fixed, free[:-ndim].reshape(ndim, ndim), free[-ndim:])
    return _probed(kind, ndim, free, fixed)


def _probed(kind: str, ndim: int, free: Any, fixed: Any) -> Transform:
    """Each of ITK's many rigid and similarity kinds has its own parameters, so ITK is asked where points go."""
    import SimpleITK

    if kind in ("IdentityTransform", "Transform") and not len(free):
        return Transform(np.eye(ndim + 1))
    if not kind.endswith("Transform") or not isinstance(make := getattr(SimpleITK, kind, None), type):
        raise ValueError(f"it holds a {kind}, which Supple does not know")
    part = make(ndim) if kind in ("TranslationTransform", "ScaleTransform") else make()
    if len(free) != len(part.GetParameters()) or len(fixed) < min(len(part.GetFixedParameters()), ndim):
        raise ValueError(f"its {kind} lacks some of its numbers, so it is cut short or damaged")
    part.SetFixedParameters([*fixed, 0.0][: len(part.GetFixedParameters())])
    part.SetParameters(free.tolist())
    origin, *ends = (np.array(part.TransformPoint(point.tolist())) for point in _LONG_STEP * np.eye(ndim + 1)[:, 1:])
    return Transform(reversed_affine(affine_from((np.array(ends) - origin).T / _LONG_STEP, origin)))
