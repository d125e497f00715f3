import numpy as np
import pytest

from napari_supple import InputError, average_frames, data, embed_stack

MOVIE = data.heart(size=48)
EMBEDDING = embed_stack(MOVIE.stack)


@pytest.mark.parametrize(("along", "directions"), [(None, np.eye(2)), (1, [[0], [1]]), ([1, -2], [[1], [-2]])])
def test_each_frame_becomes_the_mean_of_its_nearest(along, directions):
    averaged = average_frames(MOVIE.stack, EMBEDDING, n_average=7, along=along)
    positions = EMBEDDING.coordinates @ directions
    nearest = np.argsort(np.linalg.norm(positions[:, None] - positions, axis=-1), axis=1)[:, :7]
    assert averaged.dtype == np.uint16
    np.testing.assert_allclose(averaged, MOVIE.stack[nearest].mean(axis=1), atol=0.501)


def test_noise_falls_more_than_by_averaging_in_time():
    def error(stack):
        return np.sqrt(np.mean((stack - MOVIE.clean) ** 2))

    in_time = np.mean([np.roll(MOVIE.stack, shift, axis=0) for shift in range(-5, 5)], axis=0)
    assert error(average_frames(MOVIE.stack, EMBEDDING)) < min(0.4 * error(MOVIE.stack), 0.75 * error(in_time))


def test_a_frame_that_was_left_out_stays_and_joins_no_mean():
    stack = np.moveaxis(MOVIE.stack[:100].astype(np.float32), 0, 1).copy()
    stack[3, 20, 3] = np.nan
    averaged = average_frames(stack, embed_stack(stack, frame_axis=1), along="phase")
    np.testing.assert_allclose(averaged[:, 20], stack[:, 20], rtol=1e-6)
    assert np.isnan(averaged).sum() == 1


def test_duplicates_count_once():
    stack = np.repeat(MOVIE.stack, 3, axis=0)
    np.testing.assert_array_equal(
        average_frames(stack, embed_stack(stack))[::3], average_frames(MOVIE.stack, EMBEDDING)
    )


def test_one_frame_changes_nothing_and_booleans_give_shares():
    np.testing.assert_array_equal(average_frames(MOVIE.stack, EMBEDDING, n_average=1), MOVIE.stack)
    assert set(np.unique(average_frames(MOVIE.stack > 1500, EMBEDDING, n_average=2))) == {0, 0.5, 1}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"stack": MOVIE.stack[1:]}, "239 frames"),
        ({"embedding": EMBEDDING.coordinates}, "embed_stack"),
        ({"n_average": 241}, "from 1 to 240"),
        ({"along": 2}, "With 2 axes"),
        ({"along": [0, 0]}, "direction"),
    ],
)
def test_bad_input_names_the_cause(change, message):
    with pytest.raises(InputError, match=message):
        average_frames(**{"stack": MOVIE.stack, "embedding": EMBEDDING} | change)
