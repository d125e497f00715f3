import dask.array as da
import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

from napari_supple import InputError, image_distances


def direct(stack):
    return squareform(pdist(stack.reshape(len(stack), -1).astype(float)))


@pytest.mark.parametrize(
    ("dtype", "offset", "scale"),
    [
        ("u1", 100, 20),
        (">u2", 30_000, 3),
        ("i8", 2**40, 5),
        ("f2", 0, 1),
        ("f4", 0, 1e-25),
        ("f4", 0, 1e25),
        ("f8", 1e9, 1e-3),
    ],
)
def test_distances_are_right_at_any_offset_and_scale(dtype, offset, scale, rng):
    stack = (offset + scale * rng.normal(size=(20, 9, 11, 3))).astype(dtype)
    np.testing.assert_allclose(image_distances(stack), direct(stack), rtol=1e-5)


@pytest.mark.parametrize("shape", [(20, 100), (80, 30_000)])
def test_close_frames_in_a_widely_varying_stack_are_exact(shape, rng):
    stack = rng.normal(0, 1000, (2, shape[1]))[np.arange(shape[0]) % 2] + rng.normal(0, 0.01, shape)
    stack[4] = stack[2]
    distances = image_distances(stack)
    np.testing.assert_allclose(distances, direct(stack), rtol=1e-5)
    np.testing.assert_array_equal(distances, distances.T)


def test_masks_booleans_and_lazy_stacks(rng):
    stack, mask = rng.normal(size=(8, 6, 7, 3)), rng.random((6, 7)) > 0.5
    stack[:, ~mask] = np.nan
    np.testing.assert_allclose(image_distances(da.from_array(stack, 3), mask=mask), direct(stack[:, mask]), rtol=1e-5)
    np.testing.assert_allclose(image_distances(stack > 0), direct(stack > 0), rtol=1e-5)


def test_a_users_metric(rng):
    stack = rng.normal(size=(6, 4, 5))
    distances = image_distances(stack, metric=lambda first, second: np.abs(first - second).sum())
    np.testing.assert_allclose(distances, squareform(pdist(stack.reshape(6, -1), "cityblock")))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"stack": np.ones((1, 4, 4))}, "at least 2 frames"),
        ({"stack": [np.ones((2, 2)), np.ones((3, 3))]}, "one shape"),
        ({"stack": np.where(np.arange(5)[:, None] == 3, np.nan, np.eye(5))}, "frame 3"),
        ({"stack": np.broadcast_to(1, (10**6, 4, 4))}, "GiB"),
        ({"metric": "cosine"}, "euclidean"),
        ({"metric": lambda first, second: -1}, "frames 0 and 1"),
        ({"metric": lambda first, second: "far"}, "frames 0 and 1"),
        ({"mask": np.ones((3, 3))}, "shape of a frame"),
        ({"mask": np.zeros((4, 4))}, "no pixel"),
    ],
)
def test_bad_input_names_the_cause(change, message):
    with pytest.raises(InputError, match=message):
        image_distances(**{"stack": np.ones((5, 4, 4))} | change)
