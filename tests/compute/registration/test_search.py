import numpy as np
import pytest
from scipy.sparse import csr_array

from benchmarks.accuracy import search_precision
from napari_supple import Grid, InputError, LinearModel, constant_flow_sampling, register_landmarks
from tests.landmarks import bent_pairs, distances, has_note


@pytest.fixture
def problem(rng):
    def design(x):
        return np.exp(-((x[:, None] - np.linspace(0, 1, 20)) ** 2) / 0.005)

    x = np.sort(rng.uniform(0, 1, 50))
    targets = 200 * np.column_stack([np.sin(7 * x), np.cos(9 * x)]) + rng.normal(0, 8, (50, 2))
    return design(x), targets, np.diff(np.eye(20), 2, axis=0), design(np.linspace(0.02, 0.98, 90))


def solve(problem, regularization):
    design, targets, penalty, _ = problem
    stacked = np.vstack([design, np.sqrt(regularization) * penalty])
    return np.linalg.lstsq(stacked, np.vstack([targets, np.zeros((len(penalty), 2))]))[0]


def test_a_linear_model_equals_least_squares(problem):
    model = LinearModel(csr_array(problem[0]), *problem[1:])
    for regularization in (1e-3, 1, 1e4):
        np.testing.assert_allclose(model.parameters(regularization), solve(problem, regularization), atol=1e-5)


def test_ridge_regression_has_no_free_part(rng):
    design, targets = rng.normal(size=(30, 5)), rng.normal(size=30)
    expected = np.linalg.solve(design.T @ design + 2 * np.eye(5), design.T @ targets)
    np.testing.assert_allclose(LinearModel(design, targets, np.eye(5)).parameters(2), expected)


@pytest.mark.parametrize("flow_step", [0.5, 10])
def test_every_step_moves_at_most_the_flow_step(problem, flow_step):
    search = constant_flow_sampling(LinearModel(*problem), flow_step=flow_step)
    curves = np.array([problem[3] @ solve(problem, value) for value in search.regularizations])
    steps = distances(curves[1:], curves[:-1]).mean(axis=1)
    assert search.complete
    assert (np.diff(search.regularizations) < 0).all()
    assert 0.4 * flow_step < np.median(steps) <= steps.max() <= flow_step


def test_a_narrow_global_minimum_is_found_among_local_ones(problem):
    model = LinearModel(*problem)
    aim = problem[3] @ model.parameters(37.0)

    def criterion(regularization):
        away = distances(problem[3] @ model.parameters(regularization), aim).mean()
        return np.sin(away) - 3 * np.exp(-(away**2))

    found = constant_flow_sampling(model, criterion).regularization
    assert distances(problem[3] @ model.parameters(found), aim).mean() < 0.25


def test_ties_go_to_the_stiffest(problem):
    search = constant_flow_sampling(LinearModel(*problem), lambda regularization: 1.0)
    assert search.regularization == search.regularizations[0]


@pytest.mark.parametrize("pool", [np.min, np.mean, np.max])
def test_the_first_order_walk_follows_the_paper(problem, pool):
    design, targets, penalty, probes = problem

    def decrease(regularization):
        inverse = np.linalg.inv(design.T @ design + regularization * penalty.T @ penalty)
        return pool(0.2 / np.linalg.norm(probes @ inverse @ penalty.T @ penalty @ inverse @ design.T @ targets, axis=1))

    search = constant_flow_sampling(LinearModel(*problem), flow_step=0.2, walk=f"first-order-{pool.__name__}")
    walk = search.regularizations
    assert search.notes == ()
    assert walk[0] / 3 < decrease(walk[0]) < walk[0] / 2
    np.testing.assert_allclose(-np.diff(walk), [decrease(value) for value in walk[:-1]], rtol=1e-4)
    assert search.regularization == walk[np.argmin(search.scores)]


def test_a_missing_upper_bound_is_reported_and_the_answer_is_still_right():
    published = register_landmarks(*bent_pairs(), walk="first-order-max")
    assert has_note(published, "no upper bound")
    assert published.regularization == register_landmarks(*bent_pairs()).regularization


@pytest.mark.parametrize("walk", ["exact", "first-order-min"])
def test_a_tiny_flow_step_terminates_and_says_so(problem, walk):
    search = constant_flow_sampling(LinearModel(*problem), flow_step=1e-3, walk=walk)
    assert not search.complete
    assert has_note(search, "stopped at its limit")


@pytest.mark.parametrize("seed", range(3))
def test_registration_keeps_the_guarantee_between_its_probes(seed):
    step, miss = search_precision(*bent_pairs(30, noise=4, seed=seed, size=2000), Grid((2000, 2000)))
    assert 0.8 < step <= 1
    assert miss < 0.05


def test_the_default_flow_step_is_one_moving_pixel():
    grid = Grid((100, 2000), (5, 0.25))
    assert register_landmarks(*bent_pairs(), moving_grid=grid).search.flow_step == 0.25


def test_bad_models(problem):
    design, targets, penalty, _ = problem
    with pytest.raises(InputError, match="20 columns"):
        LinearModel(design, targets, penalty[:, 1:])
    with pytest.raises(InputError, match="a row for each"):
        LinearModel(design, targets[1:], penalty)
    with pytest.raises(InputError, match="LinearModel"):
        constant_flow_sampling(design)
