import numpy as np
import pytest
from scipy.interpolate import RBFInterpolator

from napari_supple import register_landmarks
from tests.landmarks import bend, bent_pairs, distances, has_note, rotation


def bump(points):
    return points + np.exp(-np.sum((points - 250) ** 2, axis=1, keepdims=True) / (2 * 50**2)) * [20, 10]


@pytest.mark.parametrize("noise", [0, 1])
@pytest.mark.parametrize("ndim", [2, 3])
def test_swaps_are_flagged_and_do_no_harm(ndim, noise):
    reference, clean = bent_pairs(60, ndim, noise)
    moving = clean.copy()
    moving[[3, 9, 20, 41, 50, 51]] = clean[[9, 3, 41, 20, 51, 50]]
    registration = register_landmarks(reference, moving)
    assert np.flatnonzero(registration.suspects).tolist() == [3, 9, 20, 41, 50, 51]
    assert has_note(registration, "pairs 3, 9, 20, 41, 50 and 51")
    assert distances(registration.transform(reference), bend(reference)).mean() < 2
    np.testing.assert_allclose(
        registration.held_out_errors[3], distances(registration.transform(reference[3]), moving[3])
    )
    assert registration.expected_error < 3


def test_without_robustness_suspects_are_flagged_but_kept():
    reference, moving = bent_pairs()
    moving[5] += 150
    registration = register_landmarks(reference, moving, robust=False)
    assert np.flatnonzero(registration.suspects).tolist() == [5]
    assert (registration.weights == 1).all()
    assert has_note(registration, "still in the fit")


@pytest.mark.parametrize("side", [0, 1])
def test_a_wild_typing_error_on_either_side(side):
    pairs = bent_pairs()
    pairs[side][7, 0] += 50_000
    registration = register_landmarks(*pairs)
    good = np.delete(pairs[0], 7, axis=0)
    assert np.flatnonzero(registration.suspects).tolist() == [7]
    assert registration.expected_error < 1.2 * register_landmarks(*bent_pairs()).expected_error
    assert distances(registration.transform(good), bend(good)).mean() < 2


@pytest.mark.parametrize("seed", range(5))
def test_a_true_pair_far_from_the_rest_is_kept(seed):
    reference, moving = bent_pairs(20, seed=seed)
    registration = register_landmarks(np.vstack([reference, [5000, 300]]), np.vstack([moving, [5040, 270]]))
    assert not registration.suspects.any()
    assert distances(registration.transform([5000, 300]), np.array([5040, 270])) < 10


@pytest.mark.parametrize("model", ["translation", "rigid", "similarity", "affine"])
def test_global_models_are_robust_too(model, rng):
    reference = rng.uniform(0, 500, (10, 2))
    truth = reference @ (np.eye(2) if model == "translation" else rotation(2)) + 9
    moving = truth + rng.normal(0, 0.5, truth.shape)
    moving[2] += 100
    registration = register_landmarks(reference, moving, model=model)
    assert np.flatnonzero(registration.suspects).tolist() == [2]
    assert distances(registration.transform(reference), truth).max() < 2


@pytest.mark.parametrize("swapped", [[], [0, 1, 2, 3, 4, 5]])
def test_a_true_bump_is_kept_even_among_swaps(swapped):
    ratios, false_flags = [], 0
    for seed in range(8):
        rng = np.random.default_rng(seed)
        reference, points = rng.uniform(0, 500, (100, 2)), rng.uniform(150, 350, (300, 2))
        moving = bump(reference) + rng.normal(0, 0.2, reference.shape)
        ideal = RBFInterpolator(reference[len(swapped) :], moving[len(swapped) :])
        moving[swapped] = moving[swapped[::-1]]
        registration = register_landmarks(reference, moving)
        errors = [distances(fit(points), bump(points)).mean() for fit in (registration.transform, ideal)]
        ratios.append(errors[0] / errors[1])
        false_flags += registration.suspects[len(swapped) :].sum()
        assert registration.suspects[swapped].all()
    assert np.mean(ratios) < 1.4
    assert false_flags <= 4


def test_rounding_to_whole_pixels_makes_no_suspect(rng):
    reference = rng.integers(0, 2000, (40, 2))
    moving = reference + 7
    moving[:3, 0] += 1
    assert not register_landmarks(reference, moving).suspects.any()
