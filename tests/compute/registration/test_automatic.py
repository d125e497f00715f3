import numpy as np
import pytest

from napari_supple import Grid, InputError, register_landmarks
from napari_supple._compute.registration import decomposition, spline_model
from napari_supple._compute.registration.domain import lattice_for
from napari_supple._compute.registration.global_models import GlobalModel
from napari_supple._compute.registration.pairs import merge_repeats
from napari_supple._compute.registration.smoother import Smoother
from napari_supple._compute.transforms.transform import Transform
from tests.landmarks import bend, bent_pairs, distances, has_note

GRID = Grid((500, 500))
PROBES = np.random.default_rng(9).uniform(20, 480, (300, 3))


def mixed(ndim=2, click_noise=4.0, count=300):
    """8 clicks, then matches."""
    clicks, matches = bent_pairs(8, ndim, click_noise, seed=1), bent_pairs(count, ndim, 0.2)
    return np.vstack([clicks[0], matches[0]]), np.vstack([clicks[1], matches[1]]), np.arange(8 + count) >= 8


def true_error(result, truth=bend):
    probes = PROBES[:, : result.transform.ndim]
    return distances(result.transform(probes), truth(probes)).mean()


@pytest.mark.parametrize("ndim", [2, 3])
def test_rough_clicks_give_way_and_are_not_called_mispaired(ndim):
    reference, moving, automatic = mixed(ndim)
    result = register_landmarks(reference, moving, automatic=automatic)
    assert np.array_equal(result.automatic, automatic)
    assert distances(result.transform(reference[:8]), bend(reference[:8])).max() < 1
    assert not result.suspects[:8].any()
    assert 0 < result.weights[:8].max() < 0.05
    assert result.notes == ()


@pytest.mark.parametrize("cells", [None, 6])
@pytest.mark.parametrize("regularization", ["auto", 1e-3, np.inf])
@pytest.mark.parametrize("n_pinned", [0, 1, 5])
def test_adding_the_clicks_gives_the_fit_to_all_pairs_at_once(n_pinned, regularization, cells):
    reference, moving, automatic = mixed()
    moving[[7, 20]] += 90
    options = {"pinned": range(n_pinned), "regularization": regularization, "cells": cells, "reference_grid": GRID}
    result = register_landmarks(reference, moving, automatic=automatic, **options)
    assert np.flatnonzero(result.suspects).tolist() == [7, 20]
    pairs = merge_repeats(reference, moving, np.arange(len(reference)) < n_pinned)
    model = spline_model.SplineModel(GlobalModel("affine", pairs), lattice_for(reference, GRID, cells))
    fits = model.fit(result.weights[np.argsort(pairs.pair_of_row)], pairs.pinned)
    direct = Transform(*fits.at(result.regularization))
    assert distances(result.transform(reference), direct(reference)).max() < (
        0.01 if regularization == np.inf else 1e-5
    )
    held_out = np.linalg.norm(fits.smoother.held_out(np.array([result.regularization]))[0], axis=0)
    np.testing.assert_allclose(result.held_out_errors[:8], held_out[pairs.pair_of_row[:8]], rtol=1e-2)
    assert distances(result.transform(reference), moving)[:n_pinned].max(initial=0) < 1e-5


def test_wrong_matches_are_left_out_in_one_short_note(rng):
    reference, moving, automatic = mixed()
    wrong = np.arange(10, 308, 7)
    moving[wrong] += rng.choice([-1, 1], (len(wrong), 2)) * rng.uniform(15, 60, (len(wrong), 2))
    result = register_landmarks(reference, moving, automatic=automatic)
    assert (result.weights[wrong] == 0).all()
    assert true_error(result) < 0.3
    (note,) = result.notes
    assert "automatic pairs" in note


def test_a_pin_bends_a_stiff_warp_only_nearby(rng):
    reference, _, automatic = mixed()
    moving = reference + rng.normal(0, 0.1, reference.shape)
    moving[0] += 6
    result = register_landmarks(reference, moving, automatic=automatic, pinned=[0])
    assert distances(result.transform(reference[0]), moving[0]) < 1e-6
    assert true_error(result, lambda points: points) < 0.3


def test_clicks_still_shape_the_part_that_has_no_matches(rng):
    def truth(points):
        return points + 25 * np.maximum(points[:, :1] / 250 - 1, 0) ** 2 * np.sin(points[:, 1:] / 120)

    reference = np.vstack([rng.uniform((250, 0), 500, (25, 2)), rng.uniform(0, (200, 500), (200, 2))])
    moving = truth(reference) + rng.normal(0, 0.3, reference.shape)
    result = register_landmarks(reference, moving, automatic=range(25, 225), reference_grid=GRID)
    assert not result.suspects[:25].any()
    assert true_error(result, truth) < 1.1 * true_error(register_landmarks(reference[:25], moving[:25]), truth)


def test_the_stated_error_sees_errors_that_neighbours_share():
    reference = GRID.resized((25, 25)).points().reshape(-1, 2)
    moving = bend(reference) + 2 * np.sin(reference / 19) * np.cos(reference[:, ::-1] / 23)
    result = register_landmarks(reference, moving, automatic=range(len(reference)))
    assert register_landmarks(reference, moving).expected_error < 0.3 * true_error(result)
    assert 0.7 < result.expected_error / true_error(result) < 2


def test_moving_a_click_needs_no_new_decomposition(monkeypatch):
    reference, moving, automatic = mixed()
    first = register_landmarks(reference, moving, automatic=automatic, reference_grid=GRID)
    monkeypatch.setattr(decomposition, "_over_points", None)
    reference[0] += 3
    second = register_landmarks(
        reference[::-1], moving[::-1], automatic=automatic[::-1], reference_grid=GRID, pinned=[307]
    )
    assert (
        distances(second.transform(reference[0]), moving[0])
        < 1e-6
        < distances(first.transform(reference[0]), moving[0])
    )


@pytest.mark.parametrize(
    "options", [{"model": "affine"}, {"model": "rigid"}, {"criterion": "v-fold"}, {"robust": False}]
)
def test_other_options_work_with_matches(options):
    reference, moving, automatic = mixed()
    result = register_landmarks(reference, moving, automatic=automatic, **options)
    assert result.model == options.get("model", "ffd")
    assert not has_note(result, "mispaired")
    assert true_error(result) < 1.1 * true_error(register_landmarks(reference[8:], moving[8:], **options))


def test_a_few_matches_are_ordinary_pairs_and_unknown_rows_are_refused():
    pairs = bent_pairs(30)
    assert true_error(register_landmarks(*pairs, automatic=[3, 4])) == true_error(register_landmarks(*pairs))
    with pytest.raises(InputError, match="automatic must be row numbers"):
        register_landmarks(*pairs, automatic=[30])


@pytest.mark.parametrize("n_pinned", [0, 2, 6])
def test_solving_over_features_equals_solving_over_points(rng, n_pinned):
    features, free, targets = rng.normal(size=(12, 40)), rng.normal(size=(40, 3)), rng.normal(size=(40, 2))
    weights, pinned, values = (
        rng.uniform(0.2, 1, 40) * (np.arange(40) < 38),
        np.arange(40) < n_pinned,
        np.array([0.1, 7]),
    )
    slow, quick = (
        Smoother(kernel, free, targets, weights, pinned=pinned)
        for kernel in (features.T @ features, decomposition.Factored(features))
    )
    np.testing.assert_allclose(quick.held_out(values), slow.held_out(values), atol=1e-8)
    np.testing.assert_allclose(quick.solve(7)[0], slow.solve(7)[0], atol=1e-9)
    np.testing.assert_allclose(features @ quick.solve(7)[1], features @ slow.solve(7)[1], atol=1e-9)
    if not n_pinned:
        group = np.arange(5)
        without = Smoother(features.T @ features, free, targets, weights * (np.arange(40) >= 5))
        for smoother in (slow, quick):
            np.testing.assert_allclose(
                smoother.held_out_together(7, [group])[group], without.held_out(values)[1].T[group], atol=1e-8
            )


def test_many_clicks_fit_alike_over_modes_and_over_pairs(monkeypatch):
    reference, moving = bent_pairs(250)
    moving[[3, 7]] = moving[[7, 3]]
    quick = register_landmarks(reference, moving, cells=8, pinned=[0])
    monkeypatch.setattr(spline_model, "_PAIRS_PER_MODE", np.inf)
    slow = register_landmarks(reference, moving, cells=8, pinned=[0])
    assert distances(quick.transform(reference), slow.transform(reference)).max() < 1e-3
    np.testing.assert_allclose(quick.held_out_errors, slow.held_out_errors, atol=1e-3)
