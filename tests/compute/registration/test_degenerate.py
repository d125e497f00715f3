import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_supple import Grid, InputError, register_landmarks
from tests.landmarks import bend, bent_pairs, distances, has_note, rotation


@pytest.mark.parametrize("linear", [np.eye(2), [[1.2, 0.3], [-0.1, 0.8]]])
def test_exactly_affine(linear, rng):
    reference = rng.uniform(0, 500, (30, 2))
    registration = register_landmarks(reference, reference @ linear + 3)
    assert (registration.model, registration.suspects.any()) == ("affine", False)
    assert has_note(registration, "exactly")
    np.testing.assert_allclose(registration.transform([[1e4, -1e4]]), [np.array([1e4, -1e4]) @ linear + 3])


@pytest.mark.parametrize(
    ("ndim", "models"),
    [
        (2, ["translation", "similarity", "affine", "affine", "ffd"]),
        (3, ["translation", "similarity", "similarity", "affine", "affine", "ffd"]),
    ],
)
def test_few_pairs_step_down_and_say_so(ndim, models):
    reference, moving = bent_pairs(len(models), ndim, seed=3)
    for count, model in enumerate(models, 1):
        registration = register_landmarks(reference[:count], moving[:count])
        assert registration.model == model
        assert has_note(registration, "needs") == (model != "ffd")
        assert distances(registration.transform(reference[:count]), moving[:count]).max() < 15
        assert np.isnan(registration.expected_error) == (count == 1)


@pytest.mark.parametrize("wobble", [0, 0.5])
@pytest.mark.parametrize(("ndim", "spanned", "word"), [(2, 1, "collinear"), (3, 1, "collinear"), (3, 2, "coplanar")])
def test_a_line_or_plane_of_points_gives_a_similarity_across_it(ndim, spanned, word, wobble, rng):
    axes, turn = rotation(ndim, 1), np.eye(ndim) if (ndim, spanned) == (3, 1) else rotation(ndim, 2)
    reference = rng.uniform(0, 500, (25, spanned)) @ axes[:spanned] + rng.normal(0, wobble, (25, ndim))
    registration = register_landmarks(reference, 1.3 * reference @ turn + rng.normal(20, 0.5, (25, ndim)))
    beside = reference + 200 * axes[-1]
    assert distances(registration.transform(beside), 1.3 * beside @ turn + 20).max() < 2.5
    assert has_note(registration, word)
    assert registration.expected_error < 2


@pytest.mark.parametrize("grid", [None, Grid((10, 2000, 2000), (2, 1, 1))])
def test_a_thin_slab_keeps_its_own_depth_scale(grid, rng):
    reference = rng.uniform(0, (18, 2000, 2000), (40, 3))
    noise = rng.normal(0, (0.1, 0.1, 0.1) if grid is None else (0.1, 3, 3), reference.shape)
    registration = register_landmarks(reference, reference * [2, 1, 1] + noise, reference_grid=grid)
    assert registration.transform.matrix[0, 0] == pytest.approx(2, abs=0.02)
    assert not has_note(registration, "coplanar")


def test_all_collinear_but_one(rng):
    reference = np.vstack([np.linspace((0, 0), (500, 300), 15), (400, -100)])
    moving = reference * [1, 1.5] + rng.normal(0, 0.5, reference.shape)
    registration = register_landmarks(reference, moving)
    assert not registration.suspects.any()
    assert registration.held_out_errors.max() < 500
    assert distances(registration.transform(reference), moving).max() < 2
    assert has_note(registration, "Without pair 15")


@pytest.mark.parametrize("jitter", [0, 0.2])
def test_every_pair_entered_twice_equals_once(jitter, rng):
    pairs = bent_pairs(noise=3)
    once = register_landmarks(*pairs)
    twice = register_landmarks(*(np.vstack([side, side + rng.normal(0, jitter, side.shape)]) for side in pairs))
    np.testing.assert_allclose(twice.held_out_errors, np.tile(once.held_out_errors, 2), atol=1e-6 + 4 * jitter)
    assert has_note(twice, "duplicates")


def test_a_conflicting_duplicate_is_blamed_and_its_twin_is_kept():
    reference, moving = bent_pairs()
    registration = register_landmarks(np.vstack([reference, reference[4]]), np.vstack([moving, moving[4] + 80]))
    assert np.flatnonzero(registration.suspects).tolist() == [40]
    assert has_note(registration, "Pairs 4 and 40")
    assert distances(registration.transform(reference[4]), bend(reference[4])) < 3


def test_one_place_many_times_is_a_translation():
    registration = register_landmarks([[1, 1]] * 6, [[3, 4]] * 6)
    assert registration.transform([[0, 0]]).tolist() == [[2, 3]]


@settings(max_examples=400)
@given(
    st.integers(0, 10**6),
    st.integers(1, 12),
    st.sampled_from([2, 3]),
    st.sampled_from(["ffd", "ffd", "ffd", "affine", "similarity", "rigid"]),
    st.sampled_from(["leave-one-out", "v-fold", "train-test"]),
    st.sampled_from([0, 1, 60]),
)
def test_points_on_a_tiny_lattice_give_a_bounded_warp_or_an_input_error(seed, count, ndim, model, criterion, noise):
    """Such points are full of repeats, lines and planes."""
    rng = np.random.default_rng(seed)
    reference = 100.0 * rng.integers(0, 3, (count, ndim))
    moving = reference + np.round(rng.normal(0, noise, reference.shape))
    try:
        registration, refusal = register_landmarks(reference, moving, model=model, criterion=criterion), None
    except InputError as error:
        refusal = str(error)
    if refusal:
        assert noise == 60
        assert "flatten" in refusal
    else:
        assert distances(registration.transform(reference), moving).max() < 1e-4 + 20 * noise
        assert np.abs(registration.transform(np.full(ndim, 100))).max() < 3000
