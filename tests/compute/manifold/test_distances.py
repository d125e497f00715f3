import dask.array as da
import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

from napari_supple import InputError, data, image_distances
from napari_supple._compute.manifold.settings import METRICS

BIRD = data.bird(n_frames=12, size=48).stack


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
    np.testing.assert_allclose(image_distances(da.from_array(stack, 7)), direct(stack), rtol=1e-5)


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


@pytest.mark.parametrize("metric", METRICS[:-1])
def test_no_metric_minds_chunks_axis_order_byte_order_or_a_bad_frame(metric):
    expected = image_distances(BIRD.astype(np.float32), metric=metric)
    assert (expected + np.eye(12) > 0).all()
    np.testing.assert_array_equal(expected, expected.T)
    stack = np.concatenate([BIRD, np.full((1, 48, 48), np.nan), BIRD[3:4]]).astype(">f4")
    stack.flags.writeable = False
    for other in (np.moveaxis(stack, 0, 2), da.from_array(np.moveaxis(stack, 0, 2), (20, 48, 5))):
        found = image_distances(other, metric=metric, frame_axis=-1)
        np.testing.assert_allclose(found[:12, :12], expected, rtol=2e-2 if "gamma" in metric else 1e-3)
        assert np.isnan(found[12]).all()
        np.testing.assert_array_equal(found[13], found[3])


@pytest.mark.parametrize("metric", METRICS[:-1])
def test_no_metric_sees_outside_the_mask_or_minds_where_channels_are(metric, rng):
    stack, mask = np.stack([BIRD, BIRD // 2, 255 - BIRD], axis=-1), np.pad(np.ones((44, 44), bool), 2)
    expected = image_distances(stack, metric=metric, mask=mask)
    stack[:, ~mask] = rng.integers(0, 255, stack[:, ~mask].shape)
    found = image_distances(np.moveaxis(stack, -1, 0), metric=metric, mask=mask, frame_axis=1, channel_axis=0)
    np.testing.assert_allclose(found, expected, rtol=1e-3)


def test_noise_robust_distances_are_near_the_clean_ones():
    movie = data.breath_hold(n_frames=90, size=64)
    clean = direct(movie.clean)
    plain, robust = (np.abs(image_distances(movie.stack, metric=name) - clean).mean() for name in METRICS[:2])
    assert robust < plain / 10


def test_local_contrast_ignores_uneven_light_but_not_motion():
    scene = data.breath_hold(n_frames=8, size=64).clean[0]
    stack = np.array([scene, scene * np.linspace(0.6, 1.2, 64), np.roll(scene, 1, axis=0)])
    plain, local = image_distances(stack)[0], image_distances(stack, metric="local-contrast")[0]
    assert plain[1] > plain[2]
    assert local[1] < local[2] / 2


def test_a_users_metric(rng):
    stack = rng.normal(size=(6, 4, 5))
    distances = image_distances(stack, metric=lambda first, second: np.abs(first - second).sum())
    np.testing.assert_allclose(distances, squareform(pdist(stack.reshape(6, -1), "cityblock")))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"stack": np.ones((1, 4, 4))}, "at least 2 frames"),
        ({"stack": [np.ones((2, 2)), np.ones((3, 3))]}, "one shape"),
        ({"stack": np.where(np.arange(5)[:, None] > 0, np.nan, np.eye(5))}, "frames 1, 2, 3 and 4"),
        ({"frame_axis": 3}, "frame_axis"),
        ({"channel_axis": 0, "metric": "gamma"}, "both axis 0"),
        ({"threshold": 1}, "applies to"),
        ({"metric": "gamma", "smoothing": -1}, "smoothing"),
        ({"metric": "hausdorff", "stack": np.zeros((5, 4, 4), bool)}, "empty silhouette"),
        ({"metric": "hausdorff", "stack": np.eye(5, dtype=bool), "spacing": (1, 2)}, "spacing"),
        ({"metric": "affine", "stack": np.ones((5, 6, 6, 6), bool)}, "2D shapes"),
        ({"metric": "precomputed"}, "square"),
        ({"metric": "precomputed", "stack": np.tri(4, k=-1)}, "symmetric"),
        ({"stack": np.broadcast_to(1, (10**6, 4, 4))}, "GiB"),
        ({"metric": "cosine"}, "euclidean"),
        ({"metric": lambda first, second: -1, "stack": np.eye(5)}, "got -1"),
        ({"metric": lambda first, second: "far", "stack": np.eye(5)}, "got 'far'"),
        ({"mask": np.ones((3, 3))}, "shape of a frame"),
        ({"mask": np.zeros((4, 4))}, "no pixel"),
    ],
)
def test_bad_input_names_the_cause(change, message):
    with pytest.raises(InputError, match=message):
        image_distances(**{"stack": np.ones((5, 4, 4))} | change)
