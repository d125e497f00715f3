"""elastix's transform parameters, which transformix applies."""

import re
from dataclasses import replace
from pathlib import Path, PureWindowsPath

import numpy as np
from scipy.spatial.transform import Rotation

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.grid import Grid, apply_affine
from napari_supple._compute.transforms.transform import Transform
from napari_supple.io.axis_order import reversed_affine, spelled
from napari_supple.io.text import read_text
from napari_supple.io.transforms import itk, splines
from napari_supple.io.transforms.supple import grids_note, with_noted_grids

Fields = dict[str, list[str]]

_LONGEST_CHAIN = 16


def _geometry(grid: Grid, prefix: str = "") -> dict[str, object]:
    size, origin, spacing, direction = splines.itk_geometry(grid)
    values = {"Size": size, "Index": [0] * grid.ndim, "Spacing": spacing, "Origin": origin, "Direction": direction.T}
    return {prefix + key: spelled(value) for key, value in values.items()}


def write(path: Path, transform: Transform) -> None:
    """One file, which can be moved freely: a spline carries the affine part too, and does so exactly."""
    ndim, matrix = transform.ndim, reversed_affine(transform.matrix)
    if transform.spline:
        controls, values = splines.widened(transform.spline)
        places = controls.points()
        parameters = splines.itk_parameters(values + apply_affine(transform.matrix, places) - places)
        own = {"Transform": '"BSplineTransform"', "BSplineTransformSplineOrder": 3, **_geometry(controls, "Grid")}
    else:
        parameters = np.concatenate([matrix[:-1, :-1].ravel(), matrix[:-1, -1]])
        own = {"Transform": '"AffineTransform"', "CenterOfRotationPoint": spelled([0] * ndim)}
    fields = {
        **own,
        "NumberOfParameters": len(parameters),
        "HowToCombineTransforms": '"Compose"',
        "FixedImageDimension": ndim,
        "MovingImageDimension": ndim,
        "FixedInternalImagePixelType": '"float"',
        "MovingInternalImagePixelType": '"float"',
        **_geometry(transform.reference_grid or Grid((1,) * ndim)),
        "UseDirectionCosines": '"true"',
        "ResampleInterpolator": '"FinalBSplineInterpolator"',
        "FinalBSplineInterpolationOrder": 1,
        "Resampler": '"DefaultResampler"',
        "DefaultPixelValue": 0,
        "ResultImageFormat": '"nii"',
        "ResultImagePixelType": '"float"',
        "TransformParameters": spelled(parameters),
    }
    lines = [f"// {grids_note(transform)}", *(f"({key} {value})" for key, value in fields.items()), ""]
    path.write_text("\n".join(lines), encoding="ascii")


def read(path: Path, depth: int = 0) -> list[Transform]:
    text = read_text(path, large=True)
    if "#Insight Transform File" in text[:200]:
        return [itk.parse(text)]
    entries = re.findall(r'^[ \t]*\([ \t]*(\w+)((?:"[^"\n]*"|[^")\n])*+)\)', text, re.MULTILINE)
    fields = {key: [word.strip('"') for word in re.findall(r'"[^"]*"|\S+', words)] for key, words in entries}
    if "Transform" not in fields or "TransformParameters" not in fields:
        raise ValueError("it has no Transform with its TransformParameters, so it is cut short or of another kind")
    transform = _own_transform(fields)
    (initial,) = fields.get("InitialTransformParameterFileName", fields.get("InitialTransformParametersFileName", [""]))
    if initial not in ("", "NoInitialTransform"):
        # elastix records the path on the machine that ran it. Only the name counts here.
        earlier = path.with_name(PureWindowsPath(initial).name)
        if not earlier.is_file() or depth > _LONGEST_CHAIN:
            raise ValueError(f"it builds on {earlier.name}, which must be another file in the same folder")
        join = splines.added if fields.get("HowToCombineTransforms") == ["Add"] else splines.chained
        transform = join(read(earlier, depth + 1)[0], transform)
    grid = _grid(fields, "") if "Size" in fields else None
    return [with_noted_grids(replace(splines.with_affine_part(transform), reference_grid=grid), text)]


def _grid(fields: Fields, prefix: str) -> Grid:
    size, origin, spacing = (np.array(fields[prefix + key], float) for key in ("Size", "Origin", "Spacing"))
    direction = np.array(fields.get(prefix + "Direction", np.eye(len(size))), float).reshape(len(size), -1).T
    first = np.array(fields.get(prefix + "Index", [0] * len(size)), float)
    return splines.grid_of_itk(size, origin + direction @ (spacing * first), spacing, direction)


def _own_transform(fields: Fields) -> Transform:
    (kind,), ndim = fields["Transform"], int(fields["FixedImageDimension"][0])
    values = np.array(fields["TransformParameters"], float)
    if ndim not in (2, 3) or len(values) != int(fields.get("NumberOfParameters", [len(values)])[0]):
        raise ValueError(f"it has {len(values)} parameters in {ndim}D, which is not what it announces or Supple takes")
    if kind in ("BSplineTransform", "RecursiveBSplineTransform"):
        if fields.get("BSplineTransformSplineOrder", ["3"]) != ["3"] or fields.get("UseCyclicTransform") == ["true"]:
            raise ValueError("its spline is not a plain cubic one. Export it as a displacement field")
        controls = _grid(fields, "Grid")
        return Transform(np.eye(ndim + 1), splines.spline_on(controls, splines.coefficients_of_itk(values, controls)))
    if kind == "TranslationTransform":
        return splines.about(np.zeros(ndim), np.eye(ndim), values)
    linear, shift = _linear(kind, ndim, values, fields.get("ComputeZYX") == ["true"])
    return splines.about(np.array(fields["CenterOfRotationPoint"], float), linear, shift)


def _linear(kind: str, ndim: int, values: Floats, zyx: bool) -> tuple[Floats, Floats]:
    match kind, ndim, len(values):
        case "AffineTransform", _, _:
            return values[:-ndim].reshape(ndim, ndim), values[-ndim:]
        case ("EulerTransform", 2, 3) | ("SimilarityTransform", 2, 4):
            return Rotation.from_euler("z", values[-3]).as_matrix()[:2, :2] * np.prod(values[:-3]), values[-2:]
        case "EulerTransform", 3, 6:
            order = "ZYX" if zyx else "ZXY"
            return Rotation.from_euler(order, [values["XYZ".index(axis)] for axis in order]).as_matrix(), values[3:]
        case "SimilarityTransform", 3, 7:
            turn = Rotation.from_quat([*values[:3], np.sqrt(max(1 - float(values[:3] @ values[:3]), 0.0))])
            return turn.as_matrix() * values[6], values[3:6]
    raise ValueError(f"it holds a {kind}, which Supple does not know. Export it as a displacement field")
