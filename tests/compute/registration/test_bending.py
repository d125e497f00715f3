from itertools import product

import numpy as np
import pytest

from napari_supple import Grid
from napari_supple._compute.registration import bending
from napari_supple._compute.registration.domain import lattice_for, probe_grid
from napari_supple._compute.transforms.lattice import apply_per_axis, basis


@pytest.fixture(params=[2, 3])
def points(request, rng):
    return rng.uniform(0, (30, 50, 40)[: request.param], (25, request.param))


def test_the_penalty_is_close_to_the_integral_of_squared_second_derivatives(points, rng):
    ndim, lattice = points.shape[1], lattice_for(points, None, 8)
    model, forces = bending.Bending(lattice, points), rng.normal(size=(25, 1))
    side, coefficients = max(lattice.cells), model.coefficients(forces)
    integral = 0
    for pair in product(range(ndim), repeat=2):
        bases = [basis(n, (np.arange(8 * n) + 0.5) / 8, pair.count(axis)) for axis, n in enumerate(lattice.cells)]
        integral += np.sum((apply_per_axis(bases, coefficients) * side**2) ** 2) / (8 * side) ** ndim
    assert 0.5 < integral / (forces.T @ model.kernel() @ forces).item() < 3


@pytest.mark.parametrize("chunk", [2**23, 500])
def test_kernels_are_the_splines_own_values(points, chunk, monkeypatch):
    monkeypatch.setattr(bending, "_VALUES_PER_CHUNK", chunk)
    grid = Grid((30, 50, 40)[: points.shape[1]])
    lattice = lattice_for(points, grid, 6)
    model, probes = bending.Bending(lattice, points), probe_grid(lattice, grid)
    coefficients = model.coefficients(np.eye(25))
    np.testing.assert_allclose(model.kernel(), lattice.field_at(coefficients, points), atol=1e-14)
    on_probes = lattice.field_at(coefficients, probes.points()).reshape(-1, 25)
    np.testing.assert_allclose(model.kernel_on(probes), on_probes, atol=1e-14)
    np.testing.assert_allclose(probes.corners(), grid.corners(), atol=1e-9)
