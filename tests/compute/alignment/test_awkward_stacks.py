import pickle

import dask.array as da
import numpy as np
import pytest
import zarr

from benchmarks.alignment_cases import moved, texture
from napari_supple import Cancelled, Grid, InputError, embed_stack
from napari_supple._compute.alignment import frames, level
from napari_supple._compute.alignment.align import align_stack


@pytest.fixture(scope="module")
def case():
    return moved(texture((96, 104)), "rigid", n_frames=30, size=3)


@pytest.fixture(scope="module")
def plain(case):
    return align_stack(case.stack, reference=0)


def test_bad_frames_are_named_and_the_rest_are_aligned(case, rng):
    stack = case.stack.copy()
    stack[3], stack[7], stack[12], stack[20] = 0, np.nan, rng.random(stack.shape[1:]), texture(stack.shape[1:], seed=9)
    stack[15, :30], stack[22, 5, 5], stack[23, 40, 9] = np.nan, 1e6, np.inf
    stack[25][rng.random(stack.shape[1:]) < 0.1] = np.nan
    alignment = align_stack(stack)
    assert np.flatnonzero(~alignment.matched).tolist() == [3, 7, 12, 20]
    assert "blank or NaN: frames 3 and 7" in alignment.notes[0]
    assert "match: frames 12 and 20" in alignment.notes[1]
    errors = case.errors_of(alignment)
    assert errors[alignment.matched].max() < 0.1
    assert errors.max() < 0.6


def test_a_blank_reference_gives_way_to_the_nearest_frame(case):
    stack = case.stack.copy()
    stack[0] = 0
    alignment = align_stack(stack, reference=0)
    assert alignment.reference == 1
    assert "frame 1 is the reference instead" in alignment.notes[0]
    assert case.errors_of(alignment)[1:].max() < 0.1


@pytest.mark.parametrize("kind", ["noise", "unrelated", "blank", "single"])
def test_a_stack_with_nothing_to_match_is_left_alone_with_a_note(kind, rng):
    stack = {
        "noise": rng.random((20, 64, 64)),
        "unrelated": np.array([texture((64, 64), seed) for seed in range(12)]),
        "blank": np.full((4, 32, 32), 7, np.uint8),
        "single": rng.random((1, 32, 32)),
    }[kind]
    alignment = align_stack(stack)
    np.testing.assert_array_equal(alignment.stack, stack)
    assert "left as it is" in alignment.notes[-1]


@pytest.mark.parametrize(
    "shape", [(3, 5, 5), (2, 6, 200), (4, 1, 40, 40), (4, 40, 40, 1), (3, 2, 3, 20, 24), (6, 9, 9, 9)]
)
def test_copies_of_one_frame_stay_as_they_are(shape, rng):
    stack = np.broadcast_to(rng.random(shape[1:]), shape)
    np.testing.assert_array_equal(align_stack(stack).stack, stack)


def test_stripes_are_aligned_across_and_do_not_run_away_along_themselves(rng):
    line = texture((120,))
    stack = np.array([np.tile(line[left : left + 80], (70, 1)) for left in (10, 12, 13, 9, 7, 10)])
    alignment = align_stack(stack + rng.normal(0, 0.02, stack.shape), reference=0)
    np.testing.assert_allclose(alignment.shifts[:, 1], [0, -2, -3, 1, 3, 0], atol=0.03)
    assert np.abs(alignment.shifts[:, 0]).max() < 4  # Nothing shows this direction, so noise moves it a little.


def test_a_pan_past_the_reference_is_followed_and_named():
    scene = texture((64, 200))
    alignment = align_stack([scene[:, left : left + 64] for left in range(0, 130, 6)], reference=0)
    np.testing.assert_allclose(alignment.shifts[:, 1], -np.arange(0, 130, 6), atol=1.5)


@pytest.mark.parametrize("dtype", ["u1", ">u2", "i4", "i8", "f2", "f8"])
def test_every_dtype_is_kept_and_gives_the_same_motion(case, dtype):
    stack = np.asfortranarray(((case.stack + 0.3) * 130).clip(0, 255).round().astype(dtype))
    stack.flags.writeable = False
    alignment = align_stack(stack, reference=0)
    assert (alignment.stack.dtype, alignment.stack.shape) == (stack.dtype, stack.shape)
    np.testing.assert_allclose(alignment.shifts, align_stack(stack.astype("f4"), reference=0).shifts, atol=1e-3)


def test_masks_are_aligned():
    case = moved(texture((96, 104)), "translation", "steady", 0, n_frames=8)
    alignment = align_stack(case.stack > 0.5, reference=0)
    assert alignment.stack.dtype == bool
    assert case.errors_of(alignment).mean() < 0.1


@pytest.mark.parametrize(("gain", "offset", "spacing"), [(1e-30, 0, 1e-6), (1e200, 0, 1), (1, 1e9, 250)])
def test_units_do_not_matter(case, plain, gain, offset, spacing):
    grid = Grid(case.stack.shape[1:], spacing, 40 * spacing)
    alignment = align_stack(case.stack.astype(float) * gain + offset, reference=0, grid=grid)
    np.testing.assert_allclose(alignment.shifts / spacing, plain.shifts, atol=1e-3)


def test_threads_do_not_matter(case, monkeypatch):
    monkeypatch.setattr(frames, "_VALUES_PER_BLOCK", 2**14)
    stacks = []
    for threads in "13":
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        stacks.append(align_stack(case.stack).stack)
    np.testing.assert_array_equal(*stacks)


@pytest.mark.parametrize("chunks", [(1, 72, 80), (7, 30, 50)])
def test_chunked_input_gives_the_same_stack_lazily(case, plain, chunks):
    alignment = align_stack(zarr.array(case.stack, chunks=chunks), reference=0)
    assert isinstance(alignment.stack, da.Array)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(alignment)).stack.compute(), plain.stack)


def test_a_stack_too_large_to_keep_is_read_a_few_frames_at_a_time(case, monkeypatch):
    reads, pyramid = [], frames.Frames._pyramid
    monkeypatch.setattr(frames.Frames, "_pyramid", lambda self, raw, n: reads.append(len(raw)) or pyramid(self, raw, n))
    monkeypatch.setattr(frames, "_BYTES_KEPT", 0)
    monkeypatch.setattr(frames, "_BYTES_PER_READ", 4 * case.stack[0].nbytes)
    monkeypatch.setattr(level, "_MOST_FRAMES_IN_MEAN", 10)
    alignment = align_stack(da.from_array(case.stack, (2, -1, -1)), reference=0)
    assert max(reads) <= 4
    assert case.errors_of(alignment).mean() < 0.05


def test_frames_too_large_to_measure_whole_are_binned(case, monkeypatch):
    monkeypatch.setitem(frames._MOST_PIXELS, 2, 2000)
    assert case.errors_of(align_stack(case.stack, reference=0)).mean() < 0.1


def test_progress_can_cancel(case):
    def progress(done, total, stage):
        assert 0 <= done <= total
        if stage.startswith("Aligning"):
            raise Cancelled

    with pytest.raises(Cancelled):
        align_stack(case.stack, progress=progress)


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((20, 20), {}, "2D or 3D frames"),
        ((5, 20, 4), {}, "two spatial axes of at least 5"),
        ((5, 20, 20), {"reference": 5}, "from -5 to 4"),
        ((5, 20, 20), {"reference": 1.5}, "whole number"),
        ((5, 20, 20), {"model": "elastic"}, "'ffd'"),
        ((5, 20, 20), {"template": "median"}, "'neighbors'"),
        ((5, 20, 20), {"order": 2}, "order"),
        ((5, 20, 20), {"grid": Grid((20, 21))}, "does not fit its grid"),
        ((5, 20, 20), {"grid": (1, 1)}, "must be a Grid"),
        ((5, 20, 20), {"mask": np.ones((5, 20))}, "spatial shape"),
        ((5, 20, 20), {"mask": np.zeros((20, 20))}, "no pixel"),
        ((5, 2, 20, 20), {"channel_axis": 0}, "counts the frames"),
        ((5, 20, 20), {"embedding": embed_stack(np.eye(4), n_neighbors=2)}, "these 5 frames"),
    ],
)
def test_bad_input_is_refused(shape, options, message):
    with pytest.raises(InputError, match=message):
        align_stack(np.ones(shape), **options)
