import pickle

import numpy as np
import pytest
from scipy import ndimage

from napari_supple import data
from napari_supple._compute.denoising.estimate import estimate_noise

CLEAN = data.heart(n_frames=60, size=64).clean


def test_white_noise(rng):
    noise = estimate_noise(CLEAN + rng.normal(0, 50, CLEAN.shape))
    assert noise.sigma == pytest.approx(50, rel=0.03)
    assert str(noise).endswith(", independent from pixel to pixel.")
    assert str(pickle.loads(pickle.dumps(noise))) == str(noise)


@pytest.mark.parametrize("blur", [(0.6, 0.6), (1, 1), (0, 0.8)])
def test_correlated_noise(rng, blur):
    added = ndimage.gaussian_filter(rng.normal(0, 200, CLEAN.shape), (0, *blur), mode="wrap")
    (found,) = estimate_noise(CLEAN + added).channels
    assert found.sigma == pytest.approx(added.std(), rel=0.06)
    for y, x in ((0, 1), (1, 0), (1, 1), (0, 2)):
        expected = np.mean(added * np.roll(added, (y, x), (1, 2))) / added.var()
        assert found.correlation[7 + y, 7 + x] == pytest.approx(expected, abs=0.05)


def test_poisson_gaussian_noise(rng):
    noise = estimate_noise(20 * rng.poisson((CLEAN - 400) / 20) + rng.normal(400, 30, CLEAN.shape))
    levels = np.array([550, 1000, 1900])
    np.testing.assert_allclose(noise.channels[0].sigma_at(levels), np.sqrt(20 * (levels - 400) + 900), rtol=0.1)
    assert "stronger where the image is bright" in str(noise)


def test_clipping_is_told_from_zero_counts(rng):
    (clipped,) = estimate_noise(np.clip(rng.normal((CLEAN - 450) / 8, 20), 0, 255).round().astype(np.uint8)).channels
    assert clipped.clipped[0] == 0
    assert clipped.sigma == pytest.approx(20, rel=0.06)
    assert estimate_noise(30 * rng.poisson((CLEAN - 450) / 100)).channels[0].clipped == (-np.inf, np.inf)


def test_repeats_padding_and_nan_do_not_count(rng):
    stack = np.pad((CLEAN + rng.normal(0, 50, CLEAN.shape)).repeat(2, axis=0), ((0, 0), (30, 0), (0, 50)))
    stack[20], stack[:, 50, 20] = np.nan, np.inf
    assert estimate_noise(stack).sigma == pytest.approx(50, rel=0.05)


def test_each_channel_has_its_own_noise(rng):
    noise = estimate_noise(CLEAN[..., None] + rng.normal(0, [20, 0, 80], (*CLEAN.shape, 3)))
    np.testing.assert_allclose([channel.sigma for channel in noise.channels], [20, 0, 80], atol=3)
    assert str(noise).startswith("Channel 0 has noise")


def test_a_still_picture_has_no_noise(rng):
    assert str(estimate_noise(np.tile(rng.random((32, 32)), (9, 1, 1)))) == "The stack has no noise."
