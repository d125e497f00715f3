import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

import napari_supple as supple
from napari_supple import Grid, InputError, Transform, io

FIXTURES = Path(__file__).parents[1] / "fixtures"


def turned(shape, spacing, origin, angles):
    ndim, affine = len(shape), np.eye(len(shape) + 1)
    turn = Rotation.from_rotvec(angles if ndim == 3 else [angles[0], 0, 0]).as_matrix()[-ndim:, -ndim:]
    affine[:-1, :-1], affine[:-1, -1] = turn * spacing[-ndim:], origin[-ndim:]
    return Grid(shape, affine=affine, unit="mm")


@cache
def fitted(ndim, oblique=True, model="ffd"):
    shape = (20, 60, 48)[-ndim:]
    reference = turned(shape, [2.5, 0.7, 0.9], [-1200, 33, -80], np.multiply([0.5, 0.2, -0.3], oblique))
    moving = turned(shape, [2.0, -0.8, 1.1], [-1100, -20, 40], np.multiply([-0.2, 0.1, 0.4], oblique))
    at = np.random.default_rng(ndim).uniform(0, 1, (60, ndim))
    bent = at * shape + (2 if ndim == 2 else 0.05) * np.sin(4 * at[:, ::-1])
    points = reference.to_world(at * shape), moving.to_world(bent)
    options = {"cells": 8 if ndim == 2 else 4} if model == "ffd" else {}
    return supple.register_landmarks(
        *points, reference_grid=reference, moving_grid=moving, model=model, **options
    ).transform


def probes(transform, inverse=False, margin=0.0):
    """Points to move, where they must go, and the grid that measures the miss. The image's corners are among them."""
    grid = transform.reference_grid
    indices = np.random.default_rng(1).uniform(-0.5 - margin, np.add(grid.shape, margin - 0.5), (300, grid.ndim))
    points = np.vstack([grid.to_world(indices), grid.corners()])
    return (transform(points), points, grid) if inverse else (points, transform(points), transform.moving_grid)


def miss(found, expected, grid):
    return np.linalg.norm(grid.to_index(found) - grid.to_index(expected), axis=1).max()


def by_itk(theirs, points):
    return np.array([theirs.TransformPoint(point[::-1].tolist())[::-1] for point in points])


def by_transformix(path, points):
    import itk

    io.write_points(path.with_name("points.pts"), points)
    parameters = itk.ParameterObject.New()
    parameters.ReadParameterFile(str(path))
    image = itk.image_from_array(np.zeros((4,) * points.shape[1], np.float32))
    transformix = itk.TransformixFilter.New(image, transform_parameter_object=parameters, log_to_console=False)
    transformix.SetFixedPointSetFileName(str(path.with_name("points.pts")))
    transformix.SetOutputDirectory(str(path.parent))
    transformix.Update()
    return io.read_points(path.with_name("outputpoints.txt")).coordinates


def by_the_ome_zarr_specification(path, points):
    """ngff-zarr validates and parses the store, and SciPy interpolates."""
    import ngff_zarr
    from scipy.ndimage import map_coordinates

    store = ngff_zarr.from_ngff_zarr(path, validate=True)
    field, (whole,) = store.images[0], store.metadata.coordinateTransformations
    scale, shift = ([values[axis] for axis in field.dims[1:]] for values in (field.scale, field.translation))
    for move in getattr(whole, "transformations", [whole]):
        if move.type == "affine":
            points = points @ np.array(move.affine)[:, :-1].T + np.array(move.affine)[:, -1]
        else:
            at = ((points - shift) / scale).T
            points = points + np.array([map_coordinates(part, at, order=1) for part in np.asarray(field.data)]).T
    return points


def by_their_tool(path, points):
    if path.suffix == ".tfm":
        return by_itk(sitk.ReadTransform(path), points)
    if path.suffix == ".nii":
        return by_itk(sitk.DisplacementFieldTransform(sitk.ReadImage(path, sitk.sitkVectorFloat64)), points)
    return (by_transformix if path.suffix == ".txt" else by_the_ome_zarr_specification)(path, points)


@pytest.mark.parametrize("suffix", [".tfm", ".txt", ".nii", ".zarr"])
@pytest.mark.parametrize("inverse", [False, True])
@pytest.mark.parametrize("case", [(2,), (3,), (2, False), (3, True, "affine")], ids=str)
def test_other_tools_move_points_as_we_do(tmp_path, suffix, inverse, case):
    transform, path = fitted(*case), tmp_path / f"warp{suffix}"
    io.write_transform(path, transform, inverse)
    points, expected, grid = probes(transform, inverse)
    assert miss(by_their_tool(path, points), expected, grid) < 1e-3
    again = io.read_transform(path)
    # A field comes back as a cubic spline, which rounds the crease at the image's edge.
    assert miss(again(points), expected, grid) < (1e-3 if suffix in (".tfm", ".txt") else 1e-2)
    assert again.moving_grid == grid
    assert again.mirrors == transform.mirrors


@pytest.mark.parametrize(("suffix", "allowed"), [(".nii", 1e-3), (".zarr", 1e-3), (".tfm", 0.5), (".txt", 0.5)])
def test_the_margin(tmp_path, suffix, allowed):
    """A field follows the crease at the lattice's border. A cubic spline rounds it off."""
    assert io.write_transform(path := tmp_path / f"warp{suffix}", fitted(2)) == ()
    points, expected, grid = probes(fitted(2), margin=2)
    assert miss(by_their_tool(path, points), expected, grid) < allowed


def test_ngff_zarr_applies_an_upright_field(tmp_path):
    import ngff_zarr

    transform = fitted(2, False)
    io.write_transform(tmp_path / "a.zarr", transform, grid=transform.reference_grid)
    store = ngff_zarr.from_ngff_zarr(tmp_path / "a.zarr")
    (move,) = store.metadata.coordinateTransformations
    (theirs,) = ngff_zarr.ngff_displacement_field_to_itk_transform(move, store.images[0], ["y", "x"])
    np.testing.assert_allclose(theirs.parameters, transform.displacement_field()[..., ::-1].ravel(), atol=1e-4)
    np.testing.assert_allclose(theirs.fixedParameters[:6], [48, 60, -80, 33, 0.9, 0.7])


def test_simpleitk_resamples_as_warp_does(tmp_path, rng):
    transform = fitted(3)
    moving = rng.normal(size=transform.moving_grid.shape).astype(np.float32)
    io.write_image(tmp_path / "moving.nrrd", moving, grid=transform.moving_grid)
    io.write_image(tmp_path / "reference.mha", moving, grid=transform.reference_grid)
    io.write_transform(tmp_path / "a.tfm", transform)
    images = [sitk.ReadImage(tmp_path / name) for name in ("moving.nrrd", "reference.mha")]
    theirs = sitk.GetArrayFromImage(sitk.Resample(*images, sitk.ReadTransform(tmp_path / "a.tfm")))
    ours = supple.warp(moving, io.read_transform(tmp_path / "a.tfm"))
    np.testing.assert_allclose(ours[2:-2, 2:-2, 2:-2], theirs[2:-2, 2:-2, 2:-2], atol=1e-3)


@pytest.mark.parametrize("suffix", [".tfm", ".txt", ".h5"])
def test_a_chain_made_by_itk(tmp_path, rng, suffix):
    spline = sitk.BSplineTransformInitializer(sitk.Image([40, 40, 40], sitk.sitkUInt8), [3, 4, 5])
    spline.SetParameters(rng.normal(size=len(spline.GetParameters())).tolist())
    rigid = sitk.Euler3DTransform((20, 21, 19), 0.1, -0.05, 0.08, (1, 2, -1))
    theirs = sitk.CompositeTransform([sitk.Similarity3DTransform(1.2, (0, 0, 1), 0.4, (5, 6, 7)), spline, rigid])
    sitk.WriteTransform(theirs, tmp_path / f"a{suffix}")
    points = rng.uniform(10, 30, (50, 3))
    np.testing.assert_allclose(io.read_transform(tmp_path / f"a{suffix}")(points), by_itk(theirs, points), atol=1e-9)


@pytest.mark.parametrize("how", ["Compose", "Add"])
@pytest.mark.parametrize(
    ("ndim", "kind", "values"),
    [
        (2, "Euler", "0.1 2 -3"),
        (2, "Similarity", "1.1 0.1 2 -3"),
        (2, "Translation", "2 -3"),
        (3, "Euler", "0.1 -0.05 0.07 1 2 -3"),
        (3, "Similarity", "0.05 -0.03 0.02 1 2 -3 1.1"),
    ],
)
def test_a_chain_of_elastix_files(tmp_path, ndim, kind, values, how):
    transform = fitted(ndim)
    io.write_transform(tmp_path / "first.txt", transform)
    ours = ("//", "(Transform", "(Grid", "(NumberOf", "(HowTo")
    lines = [line for line in (tmp_path / "first.txt").read_text().splitlines() if not line.startswith(ours)]
    lines += [f'(Transform "{kind}Transform")', f"(TransformParameters {values})", f'(HowToCombineTransforms "{how}")']
    lines += [f"(NumberOfParameters {len(values.split())})", f"(CenterOfRotationPoint {' 5' * ndim})"]
    lines += [f'(InitialTransformParameterFileName "{tmp_path / "first.txt"}")']
    (path := tmp_path / "second.txt").write_text("\n".join(lines))
    points, *_ = probes(transform)
    np.testing.assert_allclose(io.read_transform(path)(points), by_transformix(path, points), atol=1e-4)


def test_our_file_is_exact_and_holds_a_stack(tmp_path):
    transforms = [fitted(2), Transform(np.diag([2.0, 3, 1])), fitted(2, False)]
    io.write_transform(tmp_path / "a.json", transforms)
    points, *_ = probes(fitted(2), margin=50)
    for ours, again in zip(transforms, io.read_transforms(tmp_path / "a.json"), strict=True):
        np.testing.assert_array_equal(again(points), ours(points))
        assert (again.reference_grid, again.moving_grid) == (ours.reference_grid, ours.moving_grid)
    assert io.read_transform(tmp_path / "a.json", frame=1)([1, 1]).tolist() == [2, 3]
    with pytest.raises(InputError, match="each of 3 frames"):
        io.read_transform(tmp_path / "a.json")
    with pytest.raises(InputError, match=r"Use \.json"):
        io.write_transform(tmp_path / "a.tfm", transforms)


def test_version_1_stays_readable(tmp_path):
    transform = io.read_transform(FIXTURES / "transform-1.json")
    np.testing.assert_allclose(transform([[1, 1]]), [[2 + 5 + 0.5, 1 - 2 - 0.25]])
    assert transform.reference_grid == Grid((4, 6), 0.5, unit="µm")
    content = json.loads((FIXTURES / "transform-1.json").read_text("utf-8"))
    (tmp_path / "a.json").write_text(json.dumps(content | {"version": 2}))
    with pytest.raises(InputError, match="Update Supple"):
        io.read_transform(tmp_path / "a.json")


def test_units_are_kept_unless_converted(tmp_path):
    grid = Grid((60, 48), affine=fitted(2).reference_grid.affine, unit="µm")
    transform = replace(fitted(2), reference_grid=grid, moving_grid=grid)
    points, expected, _ = probes(transform)
    (note,) = io.write_transform(tmp_path / "a.nii", transform)
    assert "µm" in note
    np.testing.assert_allclose(by_their_tool(tmp_path / "a.nii", points), expected, atol=1e-3)
    assert io.write_transform(tmp_path / "a.tfm", transform, unit="mm") == ()
    np.testing.assert_allclose(by_their_tool(tmp_path / "a.tfm", points / 1000), expected / 1000, atol=1e-9)


def test_version_1_of_the_notes_in_foreign_files_stays_readable():
    transform, image = io.read_transform(FIXTURES / "grids-1.tfm"), io.read_image(FIXTURES / "calibration-1.nrrd")
    assert (transform([0, 0]).tolist(), transform.reference_grid) == ([-2, 5], Grid((4, 6), 2, unit="mm"))
    assert (image.axes, image.grid, image.time_step) == ("tyx", Grid((2, 3), (2, 0.5), unit="nm"), 0.1)
