import numpy as np
import pytest
from scipy.stats import spearmanr

from napari_supple import InputError, data, embed_stack
from napari_supple._compute.manifold.gating import gate_frames

MOVIE = data.heart(size=48)
EMBEDDING = embed_stack(MOVIE.stack)


def drifting_beat(rng, period, n_frames=400):
    """A spot that swings a little, in a scene that drifts a lot."""
    times, x = np.arange(n_frames)[:, None], np.arange(200)
    phase = 2 * np.pi * times / period
    scene = 8 * np.sin(x / 9 + times / (5 * period)) + np.exp(-((x - 100 - 5 * np.cos(phase)) ** 2) / 50)
    return scene + rng.normal(0, 0.05, scene.shape), phase.ravel()


@pytest.mark.parametrize("degrees", [0, 50, 120])
def test_fast_and_slow_do_not_depend_on_the_axes(degrees):
    embedding = EMBEDDING.rotated(degrees)
    assert abs(spearmanr(embedding.values("fast"), MOVIE.contraction)[0]) > 0.95
    assert spearmanr(embedding.values("slow"), MOVIE.uptake)[0] > 0.95
    turn = np.exp(1j * np.radians(degrees))
    np.testing.assert_allclose(embedding.coordinates @ [1, 1j], EMBEDDING.coordinates @ [1, 1j] * turn)
    assert not embedding.is_loop
    assert embedding.suggested_dimension == 2


@pytest.mark.parametrize("period", [5.5, 12.3, 40])
def test_a_beat_is_found_under_a_larger_drift(period, rng):
    stack, phase = drifting_beat(rng, period)
    embedding = embed_stack(stack)
    assert embedding.period == pytest.approx(period, rel=0.02)
    assert abs(np.exp(1j * (embedding.values("phase") - phase)).mean()) > 0.98


def test_no_beat_and_no_loop_are_found_where_there_is_none(rng):
    for length in [20, 60, 200] * 4:
        for stack in (rng.normal(size=(length, 2)), np.cumsum(rng.normal(size=(length, 30)), axis=0)):
            assert "phase" not in embed_stack(stack).features
    with pytest.raises(InputError, match="no steady beat"):
        embed_stack(np.arange(90.0)[:, None]).values("phase")


def test_a_shuffled_loop_still_has_its_phase(rng):
    movie, order = data.gait(size=48), rng.permutation(270)
    turns = np.exp(1j * embed_stack(movie.stack[order]).values("phase"))
    assert max(abs(np.mean(turns * np.exp(sign * movie.phase[order]))) for sign in (1j, -1j)) > 0.95


@pytest.mark.parametrize("frames", [MOVIE.stack, MOVIE.clean])
def test_outliers_are_flagged(frames):
    stack = frames.copy()
    assert not embed_stack(stack).outliers.any()
    stack[[30, 150]] = np.roll(stack[[30, 150]], 3, axis=2)
    stack[77, 10:16, 20:26] += 1500
    assert np.flatnonzero(embed_stack(stack).outliers).tolist() == [30, 77, 150]


def test_gating_makes_one_clean_cycle():
    gated = gate_frames(MOVIE.stack, EMBEDDING, n_average=None)
    assert (gated.stack.shape, gated.stack.dtype) == ((17, 48, 48), np.uint16)
    np.testing.assert_allclose(gated.stack, [MOVIE.stack[frames].mean(axis=0) for frames in gated.members], atol=0.501)
    assert sorted(np.concatenate(gated.members)) == list(range(240))
    squeeze = np.array([MOVIE.contraction[frames].mean() for frames in gated.members])
    assert np.ptp(squeeze) > 0.95
    assert max(MOVIE.contraction[frames].std() for frames in gated.members) < 0.08
    assert np.count_nonzero(np.diff(np.sign(squeeze - np.roll(squeeze, 1)))) <= 2


def test_gating_near_a_frame_among_some_frames_and_along_an_axis():
    assert np.abs(np.concatenate(gate_frames(MOVIE.stack, EMBEDDING, n_average=2, near=200).members) - 200).max() < 60
    few = gate_frames(MOVIE.stack, EMBEDDING, frames=range(8))
    assert max(map(max, few.members)) == 7
    assert "Use fewer bins" in few.notes[0]
    slow = gate_frames(MOVIE.stack, EMBEDDING, along="slow", n_bins=4, n_average=None)
    assert (np.diff([MOVIE.uptake[frames].mean() for frames in slow.members]) > 0.15).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"along": "radius"}, "no loop"),
        ({"n_bins": 0}, "n_bins"),
        ({"frames": [240]}, "0 to 239"),
        ({"near": -1}, "near"),
    ],
)
def test_bad_input_names_the_cause(change, message):
    with pytest.raises(InputError, match=message):
        gate_frames(MOVIE.stack, EMBEDDING, **change)
