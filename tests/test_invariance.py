"""Across the API, a result depends on the data alone: not on its dtype, byte order, layout, chunks or threads."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import napari_supple as supple
from tests.landmarks import bent_pairs, bent_transform

SCENE = ndimage.gaussian_filter(np.random.default_rng(0).random((130, 130)), 2)
SCENE = 100 * (SCENE - SCENE.min()) / np.ptp(SCENE)
NOISE = np.random.default_rng(1).normal(8, 2, (12, 96, 96))
STACK = np.rint([SCENE[10:106, shift : shift + 96] for shift in range(12)] + NOISE).clip(0, 127)
ROUGH = supple.register_landmarks([[30, 30], [60, 70], [70, 25]], [[30, 26], [61, 66], [70, 22]])

JOBS = {
    "warp": lambda stack: supple.warp(stack, bent_transform(2, 96)),
    "distances": supple.image_distances,
    "gamma": lambda stack: supple.image_distances(stack, metric="gamma"),
    "hausdorff": lambda stack: supple.image_distances(stack, metric="hausdorff"),
    "embed": lambda stack: supple.embed_stack(stack, n_neighbors=3).coordinates,
    "denoise": lambda stack: supple.denoise_stack(stack, quality="fast"),
    "align": lambda stack: supple.align_stack(stack, reference=0).shifts,
    "refine": lambda stack: supple.refine_registration(ROUGH, stack[0], stack[4]).transform([[48, 48]]),
}
every_job = pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)


def assert_alike(first, second, share=1e-4):
    np.testing.assert_allclose(np.asarray(first, float), np.asarray(second, float), atol=share * np.abs(second).max())


@every_job
def test_byte_order_layout_chunks_and_threads_change_nothing(job, monkeypatch):
    stack = STACK.astype(np.float32)
    expected, frozen = job(stack), stack.astype(">f4")
    frozen.flags.writeable = False
    strided = np.repeat(stack, 2, axis=2)[..., ::2]
    for variant in (frozen, np.asfortranarray(stack), strided, da.from_array(stack, (5, 40, 96))):
        assert_alike(job(variant), expected)
    for threads in "13":
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        assert_alike(job(stack), expected)


@every_job
def test_every_dtype_gives_the_same_up_to_rounding(job):
    expected = job(STACK)
    takes_255_for_white = job is JOBS["gamma"]
    for dtype in ("u1", "i1", "u2", "i2", "i4", "u8", "f2")[takes_255_for_white:]:
        assert_alike(job(STACK.astype(dtype)), expected, 0.02)


@every_job
def test_two_jobs_at_once_do_not_disturb_each_other(job):
    stacks = [STACK.astype(np.float32), STACK[::-1].astype(np.float32)] * 2
    with ThreadPoolExecutor(4) as pool:
        for together, stack in zip(list(pool.map(job, stacks)), stacks, strict=True):
            assert_alike(together, job(stack))


@pytest.mark.parametrize("name", ["distances", "embed", "denoise", "align"])
@pytest.mark.parametrize("axis", [1, 3])
def test_an_axis_of_length_one_changes_nothing(name, axis):
    assert_alike(np.squeeze(JOBS[name](np.expand_dims(STACK, axis))), JOBS[name](STACK), 0.02)


@given(st.sampled_from([2, 3]), st.integers(0, 99), st.floats(-6, 6), st.randoms(use_true_random=False))
def test_a_fit_ignores_units_and_the_order_of_axes_and_pairs_and_can_be_undone(ndim, seed, exponent, random):
    reference, moving = bent_pairs(20, ndim, seed=seed)
    rows, axes, unit = random.sample(range(20), 20), random.sample(range(ndim), ndim), 10**exponent
    plain = supple.register_landmarks(reference, moving, pinned=[3]).transform
    changed = (unit * points[np.ix_(rows, axes)] for points in (reference, moving))
    other = supple.register_landmarks(*changed, pinned=[rows.index(3)], flow_step=unit).transform
    points = np.random.default_rng(seed + 1).uniform(0, 500, (50, ndim))
    np.testing.assert_allclose(other(unit * points[:, axes]) / unit, plain(points)[:, axes], atol=0.01)
    np.testing.assert_allclose(plain.inverse(plain(points)), points, atol=1e-5)


TOO_LARGE = """
import resource, numpy as np, psutil, napari_supple as s
s.warp, s.embed_stack, s.denoise_stack, s.align_stack
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2**30, -1))
many = lambda *shape: np.broadcast_to(np.float32(1), shape)
for job in (
    lambda: s.warp(many(9, 9), s.Transform(np.eye(3)), output_shape=(30_000, 30_000)),
    lambda: s.Transform(np.eye(3)).displacement_field(s.Grid((20_000, 20_000))),
    lambda: s.register_landmarks(many(5001, 2), many(5001, 2)),
    lambda: s.image_distances(many(30_000, 4, 4)),
    lambda: s.denoise_stack(many(2000, 512, 512)),
    lambda: s.align_stack(many(2000, 512, 512)),
):
    try:
        job()
    except s.InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces a cap on the address space.")
def test_what_exceeds_a_memory_cap_is_refused_with_advice():
    run = subprocess.run([sys.executable, "-c", TOO_LARGE], capture_output=True, text=True, timeout=120)
    assert run.returncode == 0, run.stderr
    assert ["are allowed. " in line or "the limit is 5000" in line for line in run.stdout.splitlines()] == [True] * 6
