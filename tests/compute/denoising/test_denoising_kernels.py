"""Each kernel beside its NumPy twin."""

import numpy as np
import pytest
from scipy import fft, ndimage

from napari_supple._compute.denoising.cosine_filter import _corners, shrink_images
from napari_supple._compute.denoising.group_kernels import filter_groups
from napari_supple._compute.denoising.spectrum import Spectrum
from napari_supple._compute.denoising.stabilizer import Stabilizer

WHITE = np.pad([[1.0]], 7)
BLURRED = ndimage.gaussian_filter(WHITE, 0.9) / ndimage.gaussian_filter(WHITE, 0.9).max()


def test_shrinking_squares(rng):
    images = (3 * rng.standard_normal((18, 14, 17))).astype(np.float32)
    variances, window = Spectrum(BLURRED).of_cosines(8, 8), np.outer(*[np.kaiser(8, 2.5)] * 2)

    def twin(guide, gain_of):
        total, weight = np.zeros((2, *images.shape))
        for y, x in _corners(images.shape[1:], 8, 3):
            box = np.s_[:, y : y + 8, x : x + 8]
            gains = gain_of(fft.dctn(guide[box], axes=(1, 2), norm="ortho") ** 2)
            share = window / (0.5 + np.sum(gains**2 * variances, axis=(1, 2), keepdims=True))
            shrunk = gains * fft.dctn(images[box], axes=(1, 2), norm="ortho")
            total[box] += share * fft.idctn(shrunk, axes=(1, 2), norm="ortho")
            weight[box] += share
        return total / weight

    pilot = twin(images, lambda power: power > 2.7**2 * variances)
    expected = twin(pilot, lambda power: power / (power + variances))
    np.testing.assert_allclose(shrink_images(images, Spectrum(BLURRED), 8, 3), expected, atol=1e-3)


@pytest.mark.parametrize(("depth", "side", "covariance"), [(1, 8, WHITE), (3, 6, WHITE), (3, 6, BLURRED)])
def test_filtering_a_group(rng, depth, side, covariance):
    noisy, pilot = rng.standard_normal((2, 4, 30, 34), np.float32)
    offsets = np.array([30 * 34, 34, 1]) @ np.indices((depth, side, side)).reshape(3, -1)
    noise, total = Spectrum(covariance).of_patch(side), np.zeros((noisy.size, 2), np.float32)
    routes = np.array([[[0, 0, 0, 0], [1, 0, 2, -1], [-1, 0, 0, 0]]])
    filter_groups(
        noisy, pilot, np.array([[0, 10, 12]]), routes, offsets, side, noise, covariance is WHITE, 64, 2.0, 0.25, total
    )

    windows = [(0, 10 - 6, 12 - 8), (1, 12 - 6, 11 - 8)]
    corners = np.array([(t * 30 + y + row) * 34 + x + col for t, y, x in windows for row, col in np.ndindex(12, 16)])
    patches = pilot.ravel()[corners[:, None] + offsets]
    nearest = np.argsort(np.sum((patches - pilot.ravel()[10 * 34 + 12 + offsets]) ** 2, axis=1))[:64]
    pixels, signal = corners[nearest, None] + offsets, np.cov(patches[nearest].T, bias=True)
    group = noisy.ravel()[pixels]
    mean = 0.75 * group.mean(axis=0) + 0.25 * patches[nearest].mean(axis=0)
    expected = mean + (group - mean) @ np.linalg.solve(signal + np.kron(np.eye(depth), noise), signal)
    np.testing.assert_array_equal(total[:, 1], np.bincount(pixels.ravel(), minlength=noisy.size))
    np.testing.assert_allclose(total[:, 0], np.bincount(pixels.ravel(), expected.ravel(), noisy.size), atol=0.02)


def test_stabilizing_is_anscombes_transform_and_can_be_undone():
    levels, counts = np.array([0.0, 3, 50]), np.linspace(0, 200, 4001)
    stabilizer = Stabilizer(levels, np.sqrt(levels))
    stable = stabilizer.forward(counts)
    np.testing.assert_allclose(stable, 2 * np.sqrt(counts + 3 / 8) - 2 * np.sqrt(3 / 8), atol=1e-4)
    np.testing.assert_allclose(stabilizer.backward(stable.copy(), stable, np.dtype(float)), counts, atol=1e-3)
