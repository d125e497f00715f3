"""Quality on public data, with other random splits than the benchmark's."""

import numpy as np
import pytest
from scipy.spatial import procrustes
from sklearn.manifold import Isomap

from benchmarks import real_data
from benchmarks.accuracy import against_thin_plate, search_precision
from napari_supple import embed_stack

pytestmark = pytest.mark.skipif(real_data.ROOT is None, reason="SUPPLE_DATA is not set")


def test_the_search_on_all_histology_pairings():
    results = np.array([search_precision(*case) for case in real_data.histology_landmarks()])
    assert len(results) == 108
    assert (results <= [1, 0.5]).all()


@pytest.mark.parametrize(("cases", "most"), [(real_data.histology_landmarks, 0.88), (real_data.lung_landmarks, 0.97)])
def test_held_out_error_against_a_thin_plate_spline(cases, most):
    result = against_thin_plate(cases(), seed=1)
    assert result["ratio"] <= most
    assert result["stated"] == pytest.approx(result["ours"], rel=0.1)
    assert result["false"] <= 0.01


def test_swapped_histology_pairs():
    result = against_thin_plate(real_data.histology_landmarks(), swapped_share=0.1, seed=1)
    assert result["ratio"] <= 0.10
    assert result["caught"] >= 0.98
    assert result["false"] <= 0.01


def test_isomap_of_the_heart_equals_scikit_learn():
    stack = real_data.movie("snail-embryo-heart")
    theirs = Isomap(n_neighbors=8).fit_transform(stack.reshape(len(stack), -1).astype(float))
    assert procrustes(theirs, embed_stack(stack).coordinates)[2] < 1e-6


def test_the_echos_repeated_frames_are_found():
    first_copy = embed_stack(real_data.movie("echo-cine")).first_copy
    assert np.flatnonzero(first_copy != np.arange(120)).tolist() == [11, 28, 44, 61, 77, 94, 110]
