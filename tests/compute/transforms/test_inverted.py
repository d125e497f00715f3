import numpy as np
import pytest

from napari_supple import Grid, InputError, Transform, data, register_landmarks
from tests.landmarks import bent_pairs, distances


@pytest.mark.parametrize(("sample", "tolerance"), [("sections", 1e-2), ("sections", 1e-4), ("volumes", 1e-2)])
def test_the_inverse_holds_to_its_tolerance_up_to_the_corners(rng, sample, tolerance):
    pair = getattr(data, sample)()
    grid = pair.reference_grid
    forward = register_landmarks(
        pair.reference_points, pair.moving_points, reference_grid=grid, moving_grid=pair.moving_grid
    ).transform
    backward = forward.inverted(tolerance=tolerance)
    points = np.vstack([grid.to_world(rng.uniform(0, grid.shape, (5000, grid.ndim)) - 0.5), grid.corners()])
    assert distances(grid.to_index(backward(forward(points))), grid.to_index(points)).max() < tolerance
    assert (backward.reference_grid, backward.moving_grid) == (pair.moving_grid, grid)


def test_an_affine_inverse_is_exact():
    np.testing.assert_allclose(Transform([[2, 0, 4], [0, 1, 0], [0, 0, 1]]).inverted()([[6, 3]]), [[1, 3]])


def test_a_fold_has_no_inverse():
    reference, moving = bent_pairs()
    moving[[0, 1]] = moving[[1, 0]]
    folded = register_landmarks(reference, moving, regularization=0, robust=False, reference_grid=Grid((500, 500)))
    with pytest.raises(InputError, match="folds"):
        folded.transform.inverted()
