from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy import ndimage

from napari_supple import Cancelled, InputError, data, embed_stack
from napari_supple._compute.denoising import estimators, mixing
from napari_supple._compute.denoising.denoise import denoise_stack
from napari_supple._compute.denoising.estimate import estimate_noise
from napari_supple._compute.denoising.noise_model import Noise
from napari_supple._compute.denoising.preview import preview_denoising

CLEAN = data.heart(n_frames=60, size=48).clean
NOISY = CLEAN + np.random.default_rng(1).normal(0, 100, CLEAN.shape).astype(np.float32)
both_qualities = pytest.mark.parametrize("quality", ["fast", "best"])


def rms(values):
    return np.sqrt(np.mean(np.square(values, dtype=float)))


@cache
def denoised(quality):
    return denoise_stack(NOISY, quality=quality)


def test_white_noise_is_removed():
    assert rms(denoised("best") - CLEAN) < rms(denoised("fast") - CLEAN) < 18


def test_one_trial_of_the_mix_is_nearly_as_good_as_two(monkeypatch):
    two = rms(denoised("best") - CLEAN)
    monkeypatch.setattr(mixing, "_PIXELS_FOR_ONE_TRIAL", 0)
    assert two < rms(denoise_stack(NOISY) - CLEAN) < 1.15 * two


@both_qualities
def test_correlated_noise_is_removed(rng, quality):
    noise = ndimage.gaussian_filter(rng.normal(0, 300, CLEAN.shape), (0, 0.8, 0.8))
    assert rms(denoise_stack(CLEAN + noise, quality=quality) - CLEAN) < 0.3 * rms(noise)


@pytest.mark.parametrize("photons", [0.05, 0.5, 20])
def test_photon_counts_keep_their_mean(rng, photons):
    rate, dark = CLEAN * photons / 1000, CLEAN < 510
    counts = rng.poisson(rate).astype(float)
    result = denoise_stack(counts)
    assert rms(result - rate) < 0.25 * rms(counts - rate)
    for part in (dark, ~dark):
        assert result[part].mean() == pytest.approx(counts[part].mean(), rel=0.1 if photons < 0.1 else 0.03)


def test_clipping_leaves_no_bias(rng):
    truth = (CLEAN - 440) / 8
    stack = np.clip(rng.normal(truth, 20), 0, 255).round().astype(np.uint8)
    dark = truth < 10
    assert np.mean((stack - truth)[dark]) > 4
    assert abs(np.mean((denoise_stack(stack, quality="fast") - truth)[dark])) < 1


def test_rician_bias_is_removed_on_request(rng):
    truth = CLEAN - 500
    stack = np.hypot(rng.normal(truth, 150), rng.normal(0, 150, truth.shape))
    plain, corrected = (denoise_stack(stack, quality="fast", rician=rician) - truth for rician in (False, True))
    assert plain[truth < 5].mean() > 180
    assert corrected[truth < 5].mean() < 60
    assert abs(corrected[(truth > 350) & (truth < 450)].mean()) < 10


@both_qualities
def test_sparks_survive_and_curves_improve(quality):
    y, x = np.indices(CLEAN.shape[1:])
    sparks, places = np.zeros_like(CLEAN), (np.arange(3, 60, 3), np.arange(19) * 7 % 36 + 6, np.arange(19) * 2 + 5)
    for frame, down, across in zip(*places, strict=True):
        sparks[frame] = 400 * np.exp(-((y - down) ** 2 + (x - across) ** 2) / (2 * (1 + frame % 4 / 2) ** 2))
    assert np.mean((denoise_stack(NOISY + sparks, quality=quality) - CLEAN)[places]) > 0.85 * 400
    for region in (np.s_[:, 36:42, 20:28], np.s_[:, 10:30, 14:34]):
        before, after = (rms((stack - CLEAN)[region].mean(axis=(1, 2))) for stack in (NOISY, denoised(quality)))
        assert after < before


@both_qualities
def test_nothing_is_invented_or_harmed(rng, quality):
    assert rms(denoise_stack(rng.normal(7, 1, (40, 40, 40)), quality=quality) - 7) < 0.06
    assert rms(denoise_stack(CLEAN, quality=quality) - CLEAN) < 0.002 * np.ptp(CLEAN)


def test_frames_need_no_order(rng):
    order = rng.permutation(len(CLEAN))
    assert rms(denoise_stack(NOISY[order]) - CLEAN[order]) < 1.12 * rms(denoised("best") - CLEAN)


@both_qualities
def test_a_shaking_scene_is_followed(rng, quality):
    scene = ndimage.gaussian_filter(rng.normal(0, 4, (80, 80)), 1)
    clean = np.array([scene[y : y + 64, x : x + 64] for y, x in rng.integers(0, 10, (30, 2))])
    assert rms(denoise_stack(rng.normal(clean, 0.5), quality=quality) - clean) < 0.2


def test_neighbours_come_from_the_embedding_or_metric(monkeypatch):
    def brightness(first, second):
        return abs(first.mean() - second.mean())

    stack, seen, original = NOISY[:20, :24, :24], [], estimators.order_and_neighbors
    monkeypatch.setattr(estimators, "order_and_neighbors", lambda *given: seen.append(given[1]) or original(*given))
    embedding = embed_stack(stack, metric=brightness)
    np.testing.assert_array_equal(denoise_stack(stack, embedding=embedding), denoise_stack(stack, metric=brightness))
    np.testing.assert_array_equal(seen, [embedding.neighbors] * 2)


@both_qualities
def test_nan_borders_blanks_and_repeats_stay_and_do_not_spread(rng, quality):
    stack = NOISY.copy()
    for frame, width in zip(stack, rng.integers(0, 5, len(stack)), strict=True):
        frame[:, :width] = frame[:4] = 0
    stack[10], stack[20], stack[31] = np.nan, 0, stack[30]
    stack[40:45, 20:23, 20:23], stack[5, 30, 30] = np.nan, np.inf
    result, fixed = denoise_stack(stack, quality=quality), ~np.isfinite(stack) | (stack == 0)
    np.testing.assert_array_equal(result[fixed], stack[fixed])
    np.testing.assert_array_equal(result[31], result[30])
    fixed[31] = True
    assert rms((result - CLEAN)[~fixed]) < 1.3 * rms(denoised(quality) - CLEAN)


def test_units_memory_order_and_threads_do_not_matter(monkeypatch):
    stack = NOISY[:30, :32, :32]
    expected = denoise_stack(stack)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "3")
    foreign = np.asfortranarray(stack.astype(">f4"))
    foreign.flags.writeable = False
    np.testing.assert_array_equal(denoise_stack(foreign), expected)
    for scale, offset in ((1e-30, 0), (1e30, 0), (1, 1e12)):
        assert rms((denoise_stack(stack.astype(float) * scale + offset) - offset) / scale - expected) < 2


@pytest.mark.parametrize("dtype", ["u1", "i1", ">u2", "i4", "u8", "f2", "f8"])
def test_dtype_and_range_are_kept(dtype):
    stack = (NOISY / 25).astype(dtype)
    result = denoise_stack(stack, quality="fast")
    assert result.dtype == stack.dtype
    assert stack.min() <= result.min() <= result.max() <= stack.max()
    assert rms(result - result.mean() - (CLEAN - CLEAN.mean()) / 25) < 0.8


@pytest.mark.parametrize(
    "shape", [(1, 40, 40), (2, 24, 24), (3, 30, 25), (5, 40, 40), (50, 1, 40), (50, 40), (50, 5, 7), (9, 1, 24, 24, 1)]
)
def test_small_stacks(rng, shape):
    result = denoise_stack(rng.normal(10, 1, shape), channel_axis=-1 if len(shape) == 5 else None)
    assert result.shape == shape
    assert rms(result - 10) < 0.4


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 1, 1), (40, 1, 1), (3, 2, 2), (1, 1, 30)])
def test_tiny_stacks_stay_finite(rng, shape):
    assert np.isfinite(denoise_stack(rng.normal(10, 1, shape))).all()


@pytest.mark.parametrize("stack", [np.zeros((5, 30, 30)), np.full((5, 30, 30), np.nan), NOISY > 1000])
def test_stacks_without_noise_come_back_unchanged(stack):
    np.testing.assert_array_equal(denoise_stack(stack), stack)


def test_channels_are_denoised_apart():
    stack = np.stack([NOISY, CLEAN[::-1], 2 * NOISY], axis=-1)
    result = denoise_stack(stack, quality="fast")
    np.testing.assert_array_equal(result[..., 0], denoised("fast"))
    moved = denoise_stack(np.moveaxis(stack, -1, 1), quality="fast", channel_axis=1)
    np.testing.assert_array_equal(moved, np.moveaxis(result, -1, 1))
    assert len(estimate_noise(stack, channel_axis=False).channels) == 1


def test_a_short_series_of_volumes_also_draws_on_other_planes(rng):
    clean = CLEAN[:40].reshape(10, 4, 48, 48).swapaxes(0, 1)
    stack = rng.normal(clean, 100)
    assert rms((denoise_stack(stack) - clean)[:, 5]) < 0.7 * rms(denoise_stack(stack[:, 5]) - clean[:, 5])


def test_strength():
    none, half, double = (denoise_stack(NOISY, quality="fast", strength=strength) for strength in (0, 0.5, 2))
    np.testing.assert_array_equal(none, NOISY)
    np.testing.assert_allclose(half, (NOISY + denoised("fast")) / 2, atol=0.01)
    assert rms(double - NOISY) > 1.01 * rms(denoised("fast") - NOISY)


@both_qualities
@pytest.mark.parametrize(("frame", "region"), [(0, None), (30, np.s_[5:20, 30:]), (59, None)])
def test_the_preview_is_faithful(quality, frame, region):
    preview = preview_denoising(NOISY, frame, region=region, quality=quality)
    assert frame in range(60)[preview.box[0]]
    assert preview.denoised.shape == ((5, 15, 18) if region else (5, 48, 48))
    np.testing.assert_array_equal(preview.noisy, NOISY[preview.box])
    assert rms(preview.denoised - denoised(quality)[preview.box]) < 8


def test_the_preview_of_volumes_with_channels(rng):
    stack = rng.normal(10, 1, (6, 2, 5, 26, 26))
    preview = preview_denoising(stack, 3, n_frames=1, region=np.s_[2:3, :, :9], channel_axis=1)
    assert preview.box == np.s_[3:4, 0:2, 2:3, 0:26, 0:9]
    assert preview.denoised.shape == stack[preview.box].shape
    assert rms(preview.denoised - 10) < 0.15


def test_progress_rises_and_can_cancel():
    calls = []
    denoise_stack(NOISY[:9], noise=estimate_noise(NOISY), progress=lambda done, total, _: calls.append(done / total))
    assert calls == sorted(calls)
    assert (calls[0], calls[-1]) == (0, 1)

    def cancel(done, total, stage):
        if stage == "Denoising" and done:
            raise Cancelled

    with pytest.raises(Cancelled):
        denoise_stack(NOISY, progress=cancel)


@pytest.mark.parametrize(
    ("stack", "options", "message"),
    [
        (np.zeros(9), {}, "spatial axes"),
        (np.zeros((5,) * 5), {}, "channel_axis"),
        (NOISY, {"channel_axis": 0}, "axis 0 is the frame"),
        (NOISY, {"quality": "good"}, "quality"),
        (NOISY, {"strength": np.nan}, "strength"),
        (NOISY, {"strength": 5}, "from 0 to 4"),
        (NOISY, {"metric": "near"}, "metric"),
        (NOISY, {"noise": 100}, "estimate_noise"),
        (NOISY, {"embedding": np.zeros((60, 2))}, "embed_stack"),
        (NOISY - 1000, {"rician": True}, "negative"),
    ],
)
def test_bad_input(stack, options, message):
    with pytest.raises(InputError, match=message):
        denoise_stack(stack, **options)


def test_parts_from_another_stack_and_bad_previews_are_refused():
    with pytest.raises(InputError, match="9 frames"):
        denoise_stack(NOISY, embedding=embed_stack(NOISY[:9]))
    with pytest.raises(InputError, match="1 channel"):
        denoise_stack(np.zeros((9, 9, 9, 3)), noise=estimate_noise(NOISY))
    for options in ({"frame": 60}, {"frame": 0, "region": np.s_[:5]}, {"frame": 0, "region": np.s_[:5, 50:]}):
        with pytest.raises(InputError, match=list(options)[-1]):
            preview_denoising(NOISY, **options)


def test_values_beyond_a_limit_that_the_sample_suggested_are_kept():
    (noise,) = estimate_noise(NOISY).channels
    result = denoise_stack(NOISY, quality="fast", noise=Noise((replace(noise, clipped=(-np.inf, 1200.0)),)))
    assert abs(np.mean((result - CLEAN)[CLEAN > 1400])) < 10


@pytest.mark.parametrize("marker", [1e30, -3.4e38, 3e5])
def test_a_wild_value_stays_and_harms_nothing(marker):
    stack = NOISY.copy()
    stack[7, 20, 20] = marker
    result = denoise_stack(stack, quality="fast")
    assert result[7, 20, 20] == pytest.approx(marker, rel=1e-3)
    result[7, 20, 20] = CLEAN[7, 20, 20]
    assert rms(result - CLEAN) < 1.15 * rms(denoised("fast") - CLEAN)
