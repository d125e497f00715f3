import numpy as np
import pytest
from scipy import ndimage

from napari_supple import Grid
from napari_supple._compute.alignment.frames import bordered
from napari_supple._compute.alignment.kernels import add_frames, read_patches
from napari_supple._compute.alignment.motion import MotionSpace
from napari_supple._compute.alignment.sampling import Sampler
from napari_supple._compute.alignment.shrinking import shrink, stands_out


def centred(shape, spacing=1.0):
    return Grid(shape, spacing, -np.multiply(spacing, np.subtract(shape, 1)) / 2)


def test_add_frames_against_numpy(rng):
    frames, (offsets, gains) = rng.random((4, 2, 50), np.float32), rng.random((2, 4, 2), np.float32)
    frames[frames < 0.2] = np.nan
    sums, counts = np.zeros((2, 2, 50), np.float32)
    add_frames(frames, offsets, gains, sums, counts)
    np.testing.assert_allclose(sums, np.nansum((frames - offsets[..., None]) * gains[..., None], axis=0), atol=1e-6)
    np.testing.assert_array_equal(counts, np.isfinite(frames).sum(axis=0))


def test_read_patches_against_numpy(rng):
    basis = np.linalg.qr(np.column_stack([np.ones(30), rng.standard_normal((30, 3))]))[0].T
    basis *= np.sign(basis[0, 0])
    frames, offsets = rng.random((3, 1, 70), np.float32), 2 * np.arange(30)
    frames[1, 0, :16], frames[2, 0, :40] = np.nan, np.nan
    out = np.empty((3, 1, 1, 6), np.float32)
    read_patches(frames, np.array([5]), offsets, np.ascontiguousarray(basis[None, None], np.float32), out)
    for values, result in zip(frames[:2, 0, 5 + offsets], out[:2, 0, 0], strict=True):
        known = np.isfinite(values)
        filled = np.where(known, values, np.linalg.lstsq(basis[:2, known].T, values[known])[0] @ basis[:2])
        amounts = basis @ filled
        misfit = (filled @ filled - amounts @ amounts) / (known.sum() - 4)
        np.testing.assert_allclose(result, [*amounts, misfit, known.mean()], atol=1e-3)
    assert not out[2].any()


@pytest.mark.parametrize(
    ("grid", "cubic"), [(centred((30, 41)), False), (centred((30, 41)), True), (centred((9, 20, 24), (2, 1, 1)), False)]
)
def test_sampling_follows_the_transforms(grid, cubic, rng):
    space = MotionSpace(grid, "ffd")
    rows, frames = rng.normal(0, 0.5, (2, space.width)), rng.random((2, 2, *grid.shape), np.float32)
    pulled = Sampler(space, grid, cubic=cubic)(bordered(frames), rows)
    for frame, result, transform in zip(frames, pulled, space.transforms(rows, grid), strict=True):
        indices = np.moveaxis(grid.to_index(transform(grid.points())), -1, 0)
        expected = ndimage.map_coordinates(frame[1], indices, order=3 if cubic else 1, prefilter=False)
        known = np.isfinite(result[1])
        assert known.mean() > 0.5
        np.testing.assert_allclose(result[1][known], expected[known], atol=1e-5)


@pytest.mark.parametrize("grid", [centred((30, 41)), centred((9, 20, 24), (2, 1, 1)), centred((2, 20, 24))])
def test_the_design_is_the_derivative_of_the_transform(grid, rng):
    space, points = MotionSpace(grid, "ffd"), rng.uniform(-0.9, 0.9, (20, grid.ndim)) * grid.origin
    row = rng.normal(0, 1e-5, (1, space.width))
    moves = space.transforms(row, grid)[0](points) - points
    np.testing.assert_allclose(moves[:, space.axes], space.design(points, space.width) @ row[0], atol=1e-9)
    rigid = 4e5 * row * (np.arange(space.width) < space.sizes["rigid"])
    np.testing.assert_allclose(space.rigid_rows(space.matrices(rigid)), rigid, atol=1e-9)


def test_noise_does_not_stand_out_but_a_faint_drift_or_one_jump_does(rng):
    noise, precision = rng.standard_normal((50, 200, 2)), np.ones(200)
    assert not any(stands_out(each, precision, 1) for each in noise)
    assert stands_out(noise[0] + np.linspace(-1, 1, 200)[:, None], precision, 1)
    assert stands_out(noise[0] + 10 * (np.arange(200) == 70)[:, None], precision, 1)


def test_shrinking_gains_on_smooth_motion_and_costs_nothing_on_jerky(rng):
    ease, noise = 1 / np.arange(1, 61) ** 3, rng.standard_normal((100, 66))
    pattern = 30 * rng.standard_normal(66) * np.sqrt(np.append(np.ones(6), ease))

    def error(truth):
        return np.sqrt(np.mean(np.square(shrink(truth + noise, np.ones(100), ease, in_time=True) - truth)))

    assert error(np.outer(np.sin(np.arange(100) / 3), pattern)) < 0.2
    assert error(100 * rng.standard_normal((100, 66))) < 1.02
