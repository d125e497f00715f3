import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from napari_supple import data, image_distances
from napari_supple._compute.manifold.metrics.gamma_kernels import count_levels, expand
from napari_supple._compute.manifold.remapping import match_gamma


def searched(stack):
    """The twin of `least_errors`: a scalar search for each ordered pair."""

    def least(target, source):
        return minimize_scalar(
            lambda gamma: np.sum((target - source**gamma) ** 2), bounds=(1 / 3, 3), options={"xatol": 1e-7}
        ).fun

    errors = np.array([[least(target, source) for source in stack] for target in stack])
    return np.sqrt((errors + errors.T) / 2)


@pytest.mark.parametrize("dark_share", [0, 0.5])
def test_it_equals_a_scalar_search(dark_share, rng):
    frames = data.breath_hold(n_frames=9, size=48).stack / 2600
    stack = np.rint(255 * np.minimum(frames, 1) ** rng.uniform(0.6, 1.6, (9, 1, 1))).astype(np.uint8)
    stack[:, : int(48 * dark_share)] = 0
    found = image_distances(stack, metric="gamma", smoothing=0)
    np.testing.assert_allclose(found, searched(stack / 255), rtol=1e-3, atol=1e-4)


def test_gammas_of_one_texture_are_at_no_distance_and_are_undone(rng):
    gammas = np.array([1.0, 0.5, 0.8, 1.4])
    stack = rng.uniform(0.05, 0.9, (40, 40)) ** gammas[:, None, None]
    assert image_distances(stack, metric="gamma").max() < 2e-3 * image_distances(stack).max()
    matched = match_gamma(stack, reference=2)
    np.testing.assert_allclose(matched.maps, 0.8 / gammas, rtol=1e-3)
    np.testing.assert_allclose(matched.stack, stack[[2] * 4], atol=1e-3)


def test_a_hot_pixel_does_not_flatten_a_dim_stack():
    stack = data.breath_hold(n_frames=5, size=32).stack // 8
    stack[:, 0, 0] = 65535
    np.testing.assert_allclose(image_distances(stack, metric="gamma"), searched(stack / 65535), rtol=0.01, atol=1e-5)


def test_noise_does_not_bias_gamma(rng):
    scene = data.breath_hold(n_frames=2).clean[0] / 2400 + 0.15
    stack = np.clip(scene + rng.normal(0, 0.08, (6, *scene.shape)), 0, 1)
    assert np.abs(match_gamma(stack).maps - 1).max() < 0.01 < np.abs(match_gamma(stack, smoothing=0).maps - 1).max()


def test_the_kernels_equal_numpy(rng):
    levels = rng.integers(0, 9, (3, 20), np.uint16)
    terms, centre, out = rng.random((9, 4), np.float32), rng.random(20, np.float32), np.empty((3, 4, 6), np.float32)
    expand(levels, 5, terms, centre, out)
    np.testing.assert_allclose(out, terms[levels[:, 5:11]].mT - np.eye(4)[:, :1] * centre[5:11], atol=1e-6)
    np.testing.assert_array_equal(count_levels(levels, 9), [np.bincount(row, minlength=9) for row in levels])
