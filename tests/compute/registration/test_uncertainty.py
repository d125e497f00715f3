import numpy as np
import pytest

from napari_supple import ErrorMap, InputError, register_landmarks
from tests.landmarks import bend, bent_pairs


@pytest.mark.parametrize("ndim", [2, 3])
def test_the_map_is_about_the_true_error_and_grows_outside(rng, ndim):
    registration = register_landmarks(*bent_pairs(60, ndim, noise=2))
    points, errors = rng.uniform(0, 500, (500, ndim)), ErrorMap(registration)
    true = np.linalg.norm(registration.transform(points) - bend(points) - rng.normal(0, 2, points.shape), axis=1)
    assert errors(points).mean() == pytest.approx(true.mean(), rel=0.25)
    assert errors([[-300] * ndim]) > 1.5 * errors([[250] * ndim])


def test_it_is_higher_where_the_clicks_are_rougher_whatever_the_unit(rng):
    reference, moving = bent_pairs(120, noise=0.5)
    moving += (reference[:, 1:] > 250) * rng.normal(0, 3, moving.shape)
    points = np.array([[250.0, 100], [250, 400]])
    calm, rough = errors = ErrorMap(register_landmarks(reference, moving, robust=False))(points)
    assert rough > 1.5 * calm
    scaled = register_landmarks(reference * 1e-6, moving * 1e3, robust=False, flow_step=1e3)
    np.testing.assert_allclose(ErrorMap(scaled)(points * 1e-6), errors * 1e3, rtol=1e-3)


def test_the_suggestion_is_in_the_gap(rng):
    reference, moving = bent_pairs(60)
    left, candidates = reference[:, 1] < 250, rng.uniform(0, 500, (300, 2))
    assert candidates[ErrorMap(register_landmarks(reference[left], moving[left])).suggest(candidates), 1] > 350


def test_landmarks_on_one_slice_ask_for_another(rng):
    reference, moving = (np.column_stack([np.zeros(12), points]) for points in bent_pairs(12))
    errors = ErrorMap(register_landmarks(reference, moving))
    assert errors.suggest([[0, 250, 250], [200, 250, 250], [0, 100, 300]]) == 1


def test_too_few_pairs_are_refused():
    with pytest.raises(InputError, match="takes 4 trusted pairs"):
        ErrorMap(register_landmarks(*bent_pairs(3)))
