import numpy as np
import pytest

from napari_supple import InputError, data, embed_stack, image_distances
from napari_supple._compute.manifold.placing import image_at, place_frames

MOVIE = data.heart(size=48)
EMBEDDING = embed_stack(MOVIE.stack)


@pytest.mark.parametrize(
    ("metric", "method"),
    [
        ("euclidean", "isomap"),
        ("euclidean", "lle"),
        ("noise-robust", "pca"),
        ("gamma", "isomap"),
        ("chamfer", "isomap"),
    ],
)
def test_a_frame_with_other_noise_is_placed_beside_its_twin(metric, method, rng):
    stack = data.gait(n_frames=90, size=48).stack
    embedding = embed_stack(stack, metric=metric, method=method)
    new = np.clip(stack[::9] + rng.normal(0, 2, stack[::9].shape), 0, 255)
    new[-1, 0, 0] = np.nan
    placed = place_frames(stack, embedding, new)
    assert np.abs(placed - embedding.coordinates[::9])[:-1].max() < 0.05 * np.ptp(embedding.coordinates)
    assert np.isnan(placed[-1]).all()
    np.testing.assert_allclose(place_frames(stack, embedding, stack[5]), embedding.coordinates[5], rtol=0.01)


def test_frames_between_others_are_placed_between_them():
    spots = np.exp(-((np.arange(80) - np.linspace(15, 65, 61)[:, None]) ** 2) / 40)
    distances = image_distances(spots)
    for stack, new, metric in (
        (spots[::2], spots[1::2], "euclidean"),
        (distances[::2, ::2], distances[1::2, ::2], "precomputed"),
    ):
        embedding = embed_stack(stack, n_components=1, n_neighbors=4, metric=metric)
        known = embedding.coordinates[:, 0]
        shares = (place_frames(stack, embedding, new)[:, 0] - known[:-1]) / np.diff(known)
        np.testing.assert_allclose(shares, 0.5, atol=0.1)


def test_the_image_at_a_frames_point_is_that_frame_with_less_noise():
    images = image_at(MOVIE.stack, EMBEDDING, EMBEDDING.coordinates[::10])
    assert images.dtype == np.uint16
    assert np.std(images - MOVIE.clean[::10]) < 0.5 * np.std(MOVIE.stack - MOVIE.clean)
    np.testing.assert_array_equal(
        image_at(MOVIE.stack, EMBEDDING, EMBEDDING.coordinates[3], n_average=1), MOVIE.stack[3]
    )


def test_affine_maps_move_a_shape_where_a_mean_would_double_it():
    shape = data.bird(n_frames=4, size=96).stack[-1] < 125
    stack = np.array([np.pad(shape, ((shift, 40 - shift), (0, 0))) for shift in (0, 40)])
    stack[1, 85:90, 45:50] ^= True
    embedding = embed_stack(stack, metric="affine", n_components=1)
    halfway = image_at(stack, embedding, [0], n_average=2)
    assert np.abs(halfway - np.pad(shape, ((20, 20), (0, 0)))).sum() < 0.15 * shape.sum()


def test_bad_input_names_the_cause():
    with pytest.raises(InputError, match=r"frame of shape \(48, 48\)"):
        place_frames(MOVIE.stack, EMBEDDING, np.ones((5, 5)))
    with pytest.raises(InputError, match=r"shape \(2,\)"):
        image_at(MOVIE.stack, EMBEDDING, [1, 2, 3])
    with pytest.raises(InputError, match="NaN"):
        image_at(MOVIE.stack, EMBEDDING, [1, np.nan])
