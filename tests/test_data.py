import numpy as np
import pytest

from napari_supple import data, register_landmarks, warp
from tests.landmarks import distances


@pytest.mark.parametrize("sample", [data.sections, data.volumes])
def test_registering_a_sample_recovers_its_truth(sample):
    pair = sample()
    grids = {"reference_grid": pair.reference_grid, "moving_grid": pair.moving_grid}
    registration = register_landmarks(pair.reference_points, pair.moving_points, **grids)
    between = (pair.reference_points[1:] + pair.reference_points[:-1]) / 2
    assert distances(registration.transform(between), pair.truth(between)).mean() < pair.moving_grid.spacing.min()
    assert registration.suspects.tolist() == pair.mispaired.tolist()
    centre = (slice(12, -12),) + (slice(pair.reference_grid.shape[-1] // 5, -pair.reference_grid.shape[-1] // 5),) * 2
    warped, reference = warp(pair.moving_image, registration.transform), pair.reference_image
    if reference.shape[-1] == 3:
        warped, reference = warped.mean(axis=-1), reference.mean(axis=-1)
        centre = centre[1:]
    assert np.corrcoef(warped[centre].ravel(), reference[centre].ravel())[0, 1] > 0.9


def test_a_seed_fixes_a_sample():
    first, again, other = (data.heart(seed, n_frames=5, size=16).stack for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
