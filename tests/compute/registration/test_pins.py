import numpy as np
import pytest

from napari_supple import InputError, register_landmarks
from napari_supple._compute.registration.smoother import Smoother
from tests.landmarks import bent_pairs, distances, has_note


def misses(result):
    return distances(result.transform(result.reference_points), result.moving_points)


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize("n_pinned", [1, 2, 3, 4, 9, 29, 30])
@pytest.mark.parametrize("regularization", ["auto", np.inf])
def test_pins_are_met_and_the_rest_is_smoothed(ndim, n_pinned, regularization):
    result = register_landmarks(*bent_pairs(30, ndim, noise=4), pinned=range(n_pinned), regularization=regularization)
    assert misses(result)[:n_pinned].max() < 1e-7
    assert (misses(result)[n_pinned:] > 1e-3).all()
    assert np.isfinite(result.held_out_errors).all()


@pytest.mark.parametrize("n_pinned", [1, 3, 6])
def test_the_pinned_fit_is_the_constrained_optimum_and_so_are_its_held_out_errors(rng, n_pinned):
    features, free, targets = rng.normal(size=(14, 40)), rng.normal(size=(14, 3)), rng.normal(size=(14, 2))
    kernel, weights, pinned = features @ features.T, rng.uniform(0.2, 1, 14), np.arange(14) < n_pinned

    def direct(used):
        noise = np.diag(7 * ~pinned / weights)
        system = np.block([[(kernel + noise)[np.ix_(used, used)], free[used]], [free[used].T, np.zeros((3, 3))]])
        return np.hstack([kernel[:, used], free]) @ np.linalg.solve(
            system, np.vstack([targets[used], np.zeros((3, 2))])
        )

    smoother = Smoother(kernel, free, targets, weights * (np.arange(14) < 13), pinned=pinned)
    coefficients, forces = smoother.solve(7)
    np.testing.assert_allclose(free @ coefficients + kernel @ forces, direct(np.arange(13)), atol=1e-9)
    expected = [(targets - direct(np.setdiff1d(range(13), row)))[row] for row in range(14)]
    np.testing.assert_allclose(smoother.held_out(np.array([7.0]))[0].T, expected, atol=1e-9)


@pytest.mark.parametrize(
    ("model", "n_pinned"), [("translation", 1), ("rigid", 1), ("similarity", 2), ("affine", 2), ("affine", 3)]
)
def test_global_models_meet_the_pins_they_can_and_name_the_rest(model, n_pinned):
    pairs = bent_pairs(20)
    result = register_landmarks(*pairs, model=model, pinned=range(n_pinned))
    assert misses(result)[:n_pinned].max() < 1e-3
    assert misses(result).mean() < 40
    assert not has_note(result, "Pinned")
    assert has_note(register_landmarks(*pairs, model=model, pinned=range(5)), "Pinned but not met")


def test_four_pins_bend_the_warp():
    assert misses(register_landmarks(*bent_pairs(4), pinned=[True] * 4)).max() < 1e-7


def test_a_pinned_suspect_is_flagged_and_still_met():
    reference, moving = bent_pairs()
    moving[5] += 60
    result = register_landmarks(reference, moving, pinned=[5])
    assert result.suspects[5]
    assert misses(result)[5] < 1e-7
    assert has_note(result, "still in the fit: pair 5")


def test_contradicting_and_unknown_pins():
    reference, moving = bent_pairs()
    reference[1] = reference[0]
    assert has_note(register_landmarks(reference, moving, pinned=[0, 1]), "pairs 0 and 1")
    with pytest.raises(InputError, match="pinned must be row numbers"):
        register_landmarks(reference, moving, pinned=[40])


def test_given_weights_replace_the_search_for_suspects():
    reference, moving = bent_pairs()
    moving[5] += 60
    robust = register_landmarks(reference, moving)
    again = register_landmarks(reference, moving, weights=robust.weights)
    np.testing.assert_allclose(again.transform(reference), robust.transform(reference), atol=1e-9)
    assert misses(register_landmarks(reference, moving, weights=np.ones(40)))[5] < misses(robust)[5] - 3
    for weights in (np.ones(39), np.full(40, np.nan), np.eye(40)[0]):
        with pytest.raises(InputError, match="weights"):
            register_landmarks(reference, moving, weights=weights)
