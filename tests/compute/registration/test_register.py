import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import RBFInterpolator

from napari_supple import Cancelled, Grid, InputError, register_landmarks
from napari_supple._compute.core.grid import affine_from
from tests.landmarks import bend, bent_pairs, distances, has_note, rotation


@pytest.mark.parametrize("ndim", [2, 3])
def test_noisy_clicks_give_a_better_warp_than_interpolation(ndim, rng):
    reference, moving = bent_pairs(120, ndim, noise=3)
    points = rng.uniform(50, 450, (500, ndim))
    ours, spline = register_landmarks(reference, moving).transform, RBFInterpolator(reference, moving)
    assert distances(ours(points), bend(points)).mean() < 0.75 * distances(spline(points), bend(points)).mean()


@pytest.mark.parametrize(
    ("model", "ndim"), [("ffd", 2), ("ffd", 3), ("affine", 2), ("similarity", 3), ("rigid", 2), ("translation", 3)]
)
def test_held_out_errors_equal_refits(model, ndim):
    reference, moving = bent_pairs(14, ndim)
    options = {"model": model, "robust": False, "reference_grid": Grid((501,) * ndim)}
    registration = register_landmarks(reference, moving, **options)
    for row, error in enumerate(registration.held_out_errors):
        others = np.delete(reference, row, axis=0), np.delete(moving, row, axis=0)
        refit = register_landmarks(*others, regularization=registration.regularization, **options)
        assert distances(refit.transform(reference[row]), moving[row]) == pytest.approx(error, rel=1e-6)


def test_a_number_gives_that_exact_fit():
    reference, moving = bent_pairs()
    auto = register_landmarks(reference, moving)
    again = register_landmarks(reference, moving, regularization=auto.regularization)
    np.testing.assert_array_equal(again.transform(reference), auto.transform(reference))
    assert again.search.regularizations.size == 0

    supple, stiff = (register_landmarks(reference, moving, regularization=r, robust=False) for r in (0, np.inf))
    affine = register_landmarks(reference, moving, model="affine", robust=False)
    np.testing.assert_allclose(supple.transform(reference), moving, atol=1e-4)
    np.testing.assert_allclose(stiff.transform(reference), affine.transform(reference))
    np.testing.assert_allclose(stiff.held_out_errors, affine.held_out_errors)
    assert (supple.degrees_of_freedom, stiff.degrees_of_freedom) == pytest.approx((40, 3))


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize("model", ["translation", "rigid", "similarity", "affine"])
def test_global_models_recover_their_own_kind_and_no_more(model, ndim, rng):
    reference, turn = rng.uniform(0, 100, (12, ndim)), rotation(ndim)
    linears = {"translation": np.eye(ndim), "rigid": turn, "similarity": 1.7 * turn, "affine": turn * [1, 2, 3][:ndim]}
    for rank, (kind, linear) in enumerate(linears.items()):
        fitted = register_landmarks(reference, reference @ linear.T + 5, model=model).transform.matrix
        assert np.allclose(fitted, affine_from(linear, np.full(ndim, 5))) == (rank <= list(linears).index(model)), kind


def test_a_rigid_fit_to_mirrored_points_says_so():
    reference, moving = bent_pairs()
    registration = register_landmarks(reference, moving * [1, -1], model="rigid")
    assert not registration.transform.mirrors
    assert has_note(registration, "look mirrored")


@given(st.integers(0, 99), st.sampled_from([1e-6, 1e-3, 1e3, 1e6]), st.sampled_from([2, 3]), st.booleans())
def test_units_origin_and_pair_order_do_not_matter(seed, scale, ndim, swap):
    reference, moving = bent_pairs(20, ndim, noise=3, seed=seed)
    if swap:
        moving[[0, 1]] = moving[[1, 0]]
    order, grid = np.random.default_rng(seed).permutation(20), Grid((500,) * ndim, scale, 1e4 * scale)
    plain = register_landmarks(reference, moving, reference_grid=Grid(grid.shape))
    other = register_landmarks(
        *map(grid.to_world, (reference[order], moving[order])), reference_grid=grid, moving_grid=grid
    )
    np.testing.assert_allclose(
        grid.to_index(other.transform(grid.to_world(reference))), plain.transform(reference), atol=1e-2
    )
    np.testing.assert_allclose(other.held_out_errors / scale, plain.held_out_errors[order], atol=1e-2)
    assert other.suspects.tolist() == plain.suspects[order].tolist()


def test_axis_order_and_a_turned_grid_do_not_matter():
    reference, moving = bent_pairs(noise=2)
    plain = register_landmarks(reference, moving, reference_grid=Grid((500, 520)))
    swapped = register_landmarks(reference[:, ::-1], moving[:, ::-1], reference_grid=Grid((520, 500)))
    grid = Grid((500, 520), affine=affine_from(rotation(2), np.array([7.0, 9])))
    turned = register_landmarks(grid.to_world(reference), moving, reference_grid=grid)
    np.testing.assert_allclose(swapped.transform(reference[:, ::-1])[:, ::-1], plain.transform(reference), atol=0.02)
    np.testing.assert_allclose(turned.transform(grid.to_world(reference)), plain.transform(reference), atol=0.02)


def test_points_huddled_on_a_large_slide_get_a_finer_lattice():
    reference, moving = bent_pairs(60, noise=0.3)
    on_slide = register_landmarks(reference, moving, reference_grid=Grid((20_000, 20_000)))
    assert on_slide.expected_error < 1.3 * register_landmarks(reference, moving).expected_error


@pytest.mark.parametrize("shrink", [4, 20, 100])
@pytest.mark.parametrize("ndim", [2, 3])
def test_tight_clusters_do_not_make_the_warp_swing_between_them(ndim, shrink):
    centres = np.repeat(np.vstack([np.zeros(ndim), 2000 * np.eye(ndim)]), 15, axis=0)
    reference, moving = (side / shrink + centres for side in bent_pairs(len(centres), ndim))
    registration = register_landmarks(reference, moving)
    assert registration.folded_fraction == 0
    assert np.abs(registration.transform.displacement_field(Grid((20,) * ndim, 100))).max() < 100


def test_rows_out_of_step_are_called_out():
    reference, moving = bent_pairs()
    moving[10:] = np.roll(moving[10:], 1, axis=0)
    assert register_landmarks(reference, moving).notes[0].startswith("Do not trust")


def test_points_outside_their_image_are_noted():
    assert has_note(register_landmarks(*bent_pairs(), reference_grid=Grid((500, 250))), "Outside the reference image")


def test_the_result_keeps_its_own_copy_of_the_points():
    reference, moving = bent_pairs()
    registration = register_landmarks(reference, moving)
    reference[:] = 0
    np.testing.assert_array_equal(registration.reference_points, bent_pairs()[0])


def test_progress_can_cancel():
    stages = []

    def progress(done, total, stage):
        assert 0 <= done <= total
        stages.append(stage)
        if stage == "Choosing the smoothness":
            raise Cancelled

    with pytest.raises(Cancelled):
        register_landmarks(*bent_pairs(), progress=progress)
    assert len(set(stages)) == 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"moving_points": np.ones((39, 2))}, "40 reference points and 39 moving"),
        ({"moving_points": np.ones((40, 3))}, "2D and the moving points 3D"),
        ({"moving_points": []}, "empty"),
        ({"moving_points": np.ones((2, 40))}, r"\(2, 40\)"),
        ({"moving_points": [["a", "b"]]}, "real numbers"),
        ({"moving_points": np.where(np.eye(40, 2, -7), np.inf, 1)}, "rows 7 and 8"),
        ({"moving_points": np.zeros((5001, 2))}, "limit is 5000"),
        ({"moving_points": np.ones((40, 2))}, "flatten"),
        ({"moving_points": np.arange(80).reshape(40, 2)}, "flatten"),
        ({"moving_points": np.full((40, 2), 1e308)}, "no position"),
        ({"model": "spline"}, "'ffd'"),
        ({"regularization": -1}, "at least 0"),
        ({"regularization": np.nan}, "at least 0"),
        ({"regularization": "best"}, "auto"),
        ({"criterion": "gcv"}, "leave-one-out"),
        ({"criterion": "photometric"}, "reference_image"),
        ({"criterion": lambda transform: np.nan}, "no finite score"),
        ({"criterion": lambda transform: None}, "one number"),
        ({"criterion": "train-test", "test_pairs": [40]}, "row numbers"),
        ({"criterion": "train-test", "test_pairs": range(39)}, "for training"),
        ({"test_pairs": [1]}, "only used by"),
        ({"mask": np.ones((5, 5))}, "only used by"),
        ({"flow_step": 0}, "above 0"),
        ({"cells": 10**6}, "from 1 to 256"),
        ({"reference_grid": Grid((5, 5, 3))}, "2 spatial axes"),
        ({"model": "rigid", "reference_grid": Grid((5, 5), unit="mm"), "moving_grid": Grid((5, 5), unit="m")}, "unit"),
    ],
)
def test_bad_input_names_the_cause(change, message):
    arguments = dict(zip(("reference_points", "moving_points"), bent_pairs(), strict=True))
    with pytest.raises(InputError, match=message):
        register_landmarks(**arguments | change)
