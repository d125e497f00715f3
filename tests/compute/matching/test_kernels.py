import numpy as np
import pytest
from scipy import ndimage

from napari_supple._compute.matching.filters import blur
from napari_supple._compute.matching.scores import Box, cell_scores


@pytest.mark.parametrize(("shape", "ndim"), [((9, 1500), 2), ((5, 1, 30), 3), ((8, 9, 25), 2)])
def test_blur(rng, shape, ndim):
    values = rng.normal(size=shape)
    expected = ndimage.gaussian_filter(values, 2.5, mode="constant", radius=6, axes=range(ndim))
    np.testing.assert_allclose(blur(values, 2.5, ndim), expected, atol=1e-5)


@pytest.mark.parametrize(("shape", "cell", "reach"), [((13, 18), (4, 4), (2, 3)), ((6, 9, 10), (2, 4, 3), (1, 2, 1))])
def test_cell_scores(rng, shape, cell, reach):
    first, second = rng.normal(size=(2, 3, *shape)).astype(np.float32)
    box, counts = Box(reach), np.floor_divide(shape, cell)

    def twin(still, moved, sign):
        shifted = (ndimage.shift(moved, (0, *sign * shift), order=0) for shift in box.shifts)
        products = np.stack([np.sum(still * values, axis=0) for values in shifted], axis=-1)
        whole = products[tuple(map(slice, counts * cell))].reshape(*np.column_stack([counts, cell]).ravel(), -1)
        return whole.mean(axis=tuple(range(1, 2 * len(shape), 2)))

    np.testing.assert_allclose(cell_scores(first, second, cell, box, "forward"), twin(first, second, -1), atol=1e-5)
    np.testing.assert_allclose(cell_scores(first, second, cell, box, "backward"), twin(second, first, 1), atol=1e-5)
    own = cell_scores(first, first, cell, box)
    np.testing.assert_allclose(own, own[..., ::-1], atol=1e-5)


@pytest.mark.parametrize("reach", [(3, 2), (0, 2, 2), (2, 2, 2)])
def test_pulls(rng, reach):
    box = Box(reach)
    odds, centres = rng.random((1, len(box.shifts)), np.float32), rng.uniform(-0.5, 0.5, len(reach)) * reach
    bell = np.exp(-np.sum((box.shifts - centres) ** 2, axis=1) / (2 * 1.4**2))
    means = [np.average(box.shifts, axis=0, weights=weights) for weights in (bell, bell * odds[0])]
    covariances = [np.cov(box.shifts.T, aweights=weights, ddof=0) for weights in (bell, bell * odds[0])]
    shift, gain = box.pulls(odds, centres[:, None], 1.4)
    np.testing.assert_allclose(shift[:, 0], means[1] - means[0], atol=1e-5)
    np.testing.assert_allclose(gain[..., 0], covariances[0] - covariances[1], atol=1e-5)
