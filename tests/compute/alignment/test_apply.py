import pickle

import dask.array as da
import numpy as np
import pytest

from benchmarks.alignment_cases import moved, texture
from napari_supple import Grid, InputError, Transform, warp
from napari_supple._compute.alignment.align import align_stack
from napari_supple._compute.alignment.apply import warp_stack, warp_stack_points

GRID = Grid((70, 80), (0.5, 0.5), (4, -3), unit="mm")


@pytest.fixture(scope="module")
def transforms():
    return align_stack(moved(texture((94, 104)), "bending", n_frames=6, pace="jerky").stack, grid=GRID).transforms


@pytest.mark.parametrize("order", [0, 1, 3])
def test_each_frame_is_warped_by_its_own_transform(transforms, order, rng):
    stack = rng.integers(0, 900, (6, 2, 70, 80), np.uint16)
    expected = [warp(frame, transform, order=order, cval=7) for frame, transform in zip(stack, transforms, strict=True)]
    np.testing.assert_array_equal(warp_stack(stack, transforms, order=order, cval=7), expected)
    lazy = warp_stack(da.from_array(stack, (4, 1, 30, 30)), list(transforms), order=order, cval=7)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(lazy)).compute(), expected)


def test_a_lazy_frame_reads_only_its_own_chunk(transforms):
    reads = []
    stack = da.ones((6, 70, 80), chunks=(1, -1, -1)).map_blocks(
        lambda b: reads.append(1) or b, meta=np.empty((0, 0, 0))
    )
    warp_stack(stack, transforms)[2].compute()
    assert len(reads) == 1


def test_another_level_of_a_pyramid_takes_its_own_grid():
    steps = [Transform([[1, 0, 0], [0, 1, shift], [0, 0, 1]], None, GRID, GRID) for shift in (0, 2)]
    stack = np.zeros((2, 35, 40), int)
    stack[:, 9, 20] = 1
    assert np.argwhere(warp_stack(stack, steps, grid=GRID.resized((35, 40)))).tolist() == [[0, 9, 20], [1, 9, 18]]


def test_points_go_where_their_pixels_go_and_come_back(transforms):
    pixels = np.array([[4, 30, 41], [0, 22, 50], [5, 45, 20], [4, 50, 60]])
    points = np.column_stack([pixels[:, 0], GRID.to_world(pixels[:, 1:])])
    aligned = warp_stack_points(points, transforms)
    np.testing.assert_allclose(warp_stack_points(aligned, transforms, to="original"), points, atol=1e-6)
    for pixel, point in zip(pixels, aligned, strict=True):
        stack = np.zeros((6, 70, 80))
        stack[pixel[0]] = np.exp(-np.square(np.indices((70, 80)).T - pixel[1:]).sum(axis=-1).T / 4)
        spot = warp_stack(stack, transforms)[int(point[0])]
        np.testing.assert_allclose(np.tensordot(spot, GRID.points(), 2) / spot.sum(), point[1:], atol=0.07)
    assert warp_stack_points(np.zeros((0, 3)), transforms).shape == (0, 3)


def test_bad_input_is_refused(transforms):
    for call, message in [
        (lambda: warp_stack(np.ones((5, 70, 80)), transforms), "one transform for each frame"),
        (lambda: warp_stack(np.ones((6, 70, 81)), transforms), "does not fit its grid"),
        (lambda: warp_stack(np.ones((6, 70, 80)), transforms[0]), "a sequence"),
        (lambda: warp_stack(np.ones((2, 9, 9)), [Transform(np.eye(3)), Transform(np.eye(4))]), "mixes"),
        (lambda: warp_stack_points([[1, 2]], transforms), r"\(N, 3\)"),
        (lambda: warp_stack_points([[0, 1, 1], [1.5, 2, 2], [6, 0, 0]], transforms), "is 1.5 in row 1"),
        (lambda: warp_stack_points([[1, 2, 2]], transforms, to="back"), "'original'"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
