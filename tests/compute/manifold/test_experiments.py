"""The paper's three experiments, on generated counterparts."""

import numpy as np
import pytest
from scipy.stats import spearmanr

from napari_supple import average_frames, data, embed_stack

pytestmark = pytest.mark.parametrize("seed", [0, 1])


def phase_errors(found, true):
    return np.degrees(np.abs(np.angle(np.exp(1j * (found - true)))))


def test_a_gait_is_a_loop_whose_angle_follows_phase(seed):
    movie = data.gait(seed)
    embedding = embed_stack(movie.stack)
    assert embedding.is_loop
    assert embedding.suggested_dimension == 2
    angle = embedding.values("phase")
    offset = np.angle(np.exp(1j * (angle - movie.phase)).mean())
    assert phase_errors(angle - offset, movie.phase).mean() < 15
    assert embedding.period == pytest.approx(26.6, abs=0.2)


def test_the_affine_distance_halves_the_phase_error_of_hausdorff(seed):
    movie = data.bird(seed, size=128)
    hausdorff, affine = (
        phase_errors(movie.phase[embed_stack(movie.stack, metric=metric).neighbors], movie.phase[:, None]).mean()
        for metric in ("hausdorff", "affine")
    )
    assert affine < hausdorff / 2


def test_breath_hold_mri_has_an_axis_of_position_and_one_of_uptake(seed):
    movie = data.breath_hold(seed)
    embedding = embed_stack(movie.stack, metric="gamma")
    assert abs(spearmanr(embedding.values("fast"), movie.position)[0]) > 0.95
    assert spearmanr(embedding.values("slow"), movie.uptake)[0] > 0.95
    assert embedding.period is None
    assert not embedding.is_loop
    averaged, clean = (average_frames(stack, embedding, along="fast") for stack in (movie.stack * 1.0, movie.clean))
    assert np.std(movie.stack - movie.clean) / np.std(averaged - clean) > 2.9

    def steepest_edge(stack):
        return np.abs(np.diff(stack[:, 70:, 64], axis=1)).max(axis=1).mean()

    assert steepest_edge(clean) > 0.97 * steepest_edge(movie.clean) > 1.5 * steepest_edge(movie.clean.mean(0)[None])
