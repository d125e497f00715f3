import pickle

import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from napari_supple import Grid, InputError, Transform, register_landmarks
from napari_supple._compute.core.grid import affine_from
from napari_supple._compute.transforms.transform import Spline
from tests.landmarks import bent_pairs, bent_transform, distances, has_note, rotation


@pytest.fixture(params=[2, 3], scope="module")
def transform(request):
    return bent_transform(request.param)


def folded():
    reference, moving = bent_pairs(30)
    moving[[0, 1]] = moving[[1, 0]]
    return register_landmarks(reference, moving, robust=False, regularization=0)


def test_points_follow_a_cubic_b_spline_clamped_at_its_border(transform, rng):
    points = rng.uniform(-30, 60, (200, transform.ndim))
    lattice, lifted = transform.spline.lattice, np.column_stack([points, np.ones(200)])
    nodes = np.clip((lifted @ lattice.from_world.T)[:, :-1], 0, lattice.cells).T + 1
    shifts = [map_coordinates(c, nodes, prefilter=False) for c in np.moveaxis(transform.spline.coefficients, -1, 0)]
    np.testing.assert_allclose(transform(points), (lifted @ transform.matrix.T)[:, :-1] + np.transpose(shifts))


@pytest.mark.parametrize("oblique", [False, True])
def test_fields_agree_with_points(transform, oblique):
    ndim = transform.ndim
    linear = (rotation(ndim) if oblique else np.eye(ndim)) * [6.1, -5.3, 4.7][:ndim]
    grid = Grid((9, 8, 7)[:ndim], affine=affine_from(linear, np.array([-9.0, 33, 1][:ndim])))
    points = grid.points()
    np.testing.assert_allclose(transform.displacement_field(grid), transform(points) - points, atol=1e-10)
    slopes = np.stack([transform(points + step) - transform(points - step) for step in 1e-5 * np.eye(ndim)], -1) / 2e-5
    np.testing.assert_allclose(transform.jacobian(points), slopes, atol=1e-6)
    np.testing.assert_allclose(transform.jacobian_determinant(grid), np.linalg.det(slopes), atol=1e-6)


def test_inverse_undoes_forward_inside_and_outside(transform, rng):
    points = rng.uniform(-100, 130, (500, transform.ndim))
    np.testing.assert_allclose(transform.inverse(transform(points)), points, atol=1e-7)


def test_in_a_fold_every_inverse_is_true_or_reported(rng):
    registration = folded()
    assert registration.folded_fraction > 0.01
    assert has_note(registration, "folds over")
    transform, targets = registration.transform, rng.uniform(0, 500, (2000, 2))
    misses = distances(transform(transform.inverse(targets, strict=False)), targets)
    assert np.nanmax(misses) < 1e-6
    assert 0 < np.isnan(misses).mean() < 0.05
    with pytest.raises(InputError, match=f"points {np.isnan(misses).argmax()},"):
        transform.inverse(targets)


@pytest.mark.parametrize("ndim", [2, 3])
def test_a_mirror_is_no_fold(ndim):
    reference, moving = bent_pairs(ndim=ndim)
    moving[:, 0] *= -1
    registration = register_landmarks(reference, moving)
    assert registration.folded_fraction == 0
    assert registration.notes == ("The moving image is mirrored.",)
    assert (registration.transform.jacobian_determinant(Grid((5,) * ndim, 100)) < 0).all()


def test_the_slope_bound_never_hides_a_fold(transform):
    lattice, coefficients = transform.spline.lattice, transform.spline.coefficients
    grid, found = transform._sample_grid(lattice), []
    for gain in np.geomspace(0.2, 100, 30):
        scaled = Transform(transform.matrix, Spline(lattice, gain * coefficients))
        found.append(scaled.folded_fraction())
        assert found[-1] == np.mean(scaled.jacobian_determinant(grid) <= 0)
    assert found[0] == 0 < found[-1]


def test_empty_single_and_nan_points(transform):
    for method in (transform, transform.inverse):
        assert method(np.empty((0, transform.ndim))).shape == (0, transform.ndim)
        assert method(np.ones(transform.ndim)).shape == (transform.ndim,)
        assert np.isnan(method([[np.nan] * transform.ndim, [1] * transform.ndim])).any(axis=1).tolist() == [True, False]


def test_it_pickles(transform):
    points = np.ones((1, transform.ndim))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(transform))(points), transform(points))


def test_bad_requests():
    shift = Transform(np.eye(3))
    with pytest.raises(InputError, match=r"\(N, 2\)"):
        shift(np.zeros((4, 3)))
    with pytest.raises(InputError, match="give the grid"):
        shift.displacement_field()
    with pytest.raises(InputError, match="GiB"):
        shift.displacement_field(Grid((10**7, 10**7)))
