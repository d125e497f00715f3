"""Long, wide and lazy stacks."""

import pickle
import tracemalloc

import dask.array as da
import numpy as np
import pytest
import zarr

from napari_supple import data
from napari_supple._compute.denoising.blocks import Blocks
from napari_supple._compute.denoising.denoise import denoise_stack
from napari_supple._compute.denoising.estimate import estimate_noise
from napari_supple._compute.denoising.preview import preview_denoising
from napari_supple._compute.denoising.tiling import Workers

MOVIE = data.heart(n_frames=400, size=24)


@pytest.mark.parametrize("shape", [(185, 1, 289, 3, 2), (3, 130, 2, 600, 1), (1000, 2, 1, 1, 1)])
def test_blocks_cover_everything_and_fade_into_each_other(rng, shape):
    values, blocks = rng.random(shape), Blocks(shape)
    np.testing.assert_array_equal(blocks.blend(lambda box, _: values[box].copy(), np.empty(shape), Workers()), values)

    def by_block(box, _):
        return np.full(values[box].shape, float(sum(box[axis].start > 0 for axis in (0, 2, 3))))

    steps = blocks.blend(by_block, np.empty(shape), Workers())
    assert steps.max() >= 1
    assert max(np.abs(np.diff(steps, axis=axis)).max(initial=0) for axis in (0, 2, 3)) < 0.2


def test_no_seams_in_time():
    errors = denoise_stack(MOVIE.stack, quality="fast") - MOVIE.clean
    jumps = np.sqrt(np.mean(np.diff(errors, axis=0) ** 2, axis=(1, 2)))
    for overlap in Blocks((400, 1, 24, 24, 1)).axes[0].cells[1::2]:
        assert jumps[overlap.start - 1 : overlap.stop].max() < np.quantile(jumps, 0.98)


@pytest.mark.parametrize(("shape", "chunks"), [((400, 8, 9), (7, 5, 9)), ((6, 2, 300, 290), (1, 1, 64, 290))])
def test_lazy_equals_eager_whatever_the_chunks(rng, shape, chunks):
    stack = rng.poisson(30, shape).astype(np.uint16)
    result = denoise_stack(zarr.array(stack, chunks=chunks), quality="fast")
    assert isinstance(result, da.Array)
    assert result.dtype == stack.dtype
    np.testing.assert_array_equal(result.compute(), denoise_stack(stack, quality="fast"))


def test_tasks_survive_pickling():
    stack = MOVIE.stack[:30]
    result = pickle.loads(pickle.dumps(denoise_stack(da.from_array(stack, chunks=(4, 24, 24)))))
    np.testing.assert_array_equal(result.compute(), denoise_stack(stack))


def test_only_what_is_needed_is_read():
    read = set()

    def spy(chunk, block_id):
        read.add(block_id[0])
        return chunk

    stack = da.from_array(MOVIE.stack, chunks=(1, 24, 24)).map_blocks(spy, meta=MOVIE.stack[:0])
    result = denoise_stack(stack, quality="fast")
    assert len(read) <= 120
    read.clear()
    last = result[-1].compute()
    assert 100 < len(read) <= 184
    read.clear()
    preview = preview_denoising(stack, 399, quality="fast", noise=estimate_noise(MOVIE.stack))
    assert 100 < len(read) <= 184
    np.testing.assert_array_equal(preview.denoised[-1], last)


def test_ten_times_the_frames_need_no_more_working_memory(rng):
    def working_memory(n_frames):
        stack = rng.poisson(30, (n_frames, 48, 48)).astype(np.uint8)
        noise = estimate_noise(stack)
        tracemalloc.start()
        denoise_stack(stack, quality="fast", noise=noise)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak - stack.nbytes

    working_memory(9)
    assert working_memory(1800) < 1.1 * working_memory(180)
