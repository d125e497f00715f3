import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, map_coordinates

from napari_supple import Grid, InputError, register_landmarks
from tests.landmarks import bend, bent_pairs, distances

OPTIONS = {"robust": False, "reference_grid": Grid((501, 501))}


@pytest.mark.parametrize("squared", [False, True])
def test_train_test_scores_equal_a_refit(squared):
    reference, moving = bent_pairs(noise=2)
    test = np.arange(40) % 4 == 0
    search = register_landmarks(
        reference, moving, criterion="train-test", test_pairs=test, squared=squared, **OPTIONS
    ).search
    for value, score in zip(search.regularizations[::3], search.scores[::3], strict=True):
        trained = register_landmarks(reference[~test], moving[~test], regularization=value, **OPTIONS).transform
        assert score == pytest.approx(np.mean(distances(trained(reference[test]), moving[test]) ** (1 + squared)))


@pytest.mark.parametrize("squared", [False, True])
def test_as_many_folds_as_pairs_is_leave_one_out(squared):
    pairs = bent_pairs(15, noise=2)
    single = register_landmarks(*pairs, squared=squared, **OPTIONS)
    folded = register_landmarks(*pairs, criterion="v-fold", n_folds=15, squared=squared, **OPTIONS)
    np.testing.assert_allclose(folded.search.scores, single.search.scores, rtol=1e-6)
    assert single.search.score == pytest.approx(np.mean(single.held_out_errors ** (1 + squared)))


def true_error(transform):
    points = Grid((20, 20), 20, 60).points()
    return distances(transform(points), bend(points)).mean()


def test_a_users_criterion_is_minimised():
    pairs = bent_pairs(noise=4)
    own = register_landmarks(*pairs, criterion=true_error)
    others = [true_error(register_landmarks(*pairs, regularization=r).transform) for r in np.logspace(-7, 1, 25)]
    assert own.search.score == pytest.approx(true_error(own.transform))
    assert own.search.score <= min(others)


@pytest.fixture(scope="module")
def images():
    moving = gaussian_filter(np.random.default_rng(1).normal(size=(500, 500)), 8) * 1000
    return map_coordinates(moving, np.moveaxis(bend(Grid((500, 500)).points()), -1, 0), mode="nearest"), moving


@pytest.mark.parametrize("criterion", ["v-fold", "train-test", "photometric", "photometric-correlation"])
def test_each_criterion_beats_both_the_stiffest_and_the_supplest_warp(criterion, images):
    reference, moving = images
    if criterion == "photometric-correlation":  # Another stain: inverted, and in colour.
        moving = np.stack([200 - gain * moving for gain in (1, 2, 3)], axis=-1)
    errors, options = [], {"criterion": criterion, "reference_image": reference, "moving_image": moving}
    for seed in range(6):  # One split of one set is a matter of luck.
        pairs = bent_pairs(60, noise=2.5, seed=seed)
        fits = [register_landmarks(*pairs, regularization=value, **options) for value in ("auto", 0, np.inf)]
        errors.append([true_error(fit.transform) for fit in fits])
    chosen, *ends = np.mean(errors, axis=0)
    assert chosen < 0.85 * min(ends)


def test_the_papers_photometric_score_inside_a_mask(images):
    reference, moving = images[0].copy(), images[1]
    mask = np.zeros(reference.shape, bool)
    mask[100:300, 150:400] = np.tri(200, 250)
    reference[~mask] = 1e6
    options = {"criterion": "photometric", "squared": True, "reference_image": reference, "moving_image": moving}
    registration = register_landmarks(*bent_pairs(), mask=mask, **options)
    sampled = map_coordinates(moving, registration.transform(np.argwhere(mask)).T, order=1)
    assert registration.search.score == pytest.approx(np.mean((sampled - reference[mask]) ** 2), rel=1e-4)
    for bad, message in ((mask[1:], "shape"), (mask & False, "0 pixels")):
        with pytest.raises(InputError, match=message):
            register_landmarks(*bent_pairs(), mask=bad, **options)
