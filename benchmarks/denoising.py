"""`denoise_stack`, untouched, beside peers that are tuned with hindsight."""

import warnings
from functools import partial

import numpy as np
from scipy import ndimage

from benchmarks import real_data
from benchmarks.denoising_peers import optimal_shrinkage, patchwise_pca, psnr, registered_average, tuned_bm4d, tuned_pca
from benchmarks.denoising_stacks import calcium, phantoms, recordings, with_noise
from benchmarks.timing import peak_mebibytes, row, seconds, table
from napari_supple import data
from napari_supple._compute.denoising.denoise import denoise_stack
from napari_supple._compute.denoising.estimate import estimate_noise
from napari_supple._compute.denoising.preview import preview_denoising


def _real():
    return recordings() if real_data.ROOT else {}


def _stabilized(denoise, noisy, kind, level, score):
    """Run a peer, with the true Anscombe transform for Poisson noise."""
    if kind != "Poisson":
        return denoise(noisy, level, score)
    gain = 2 * level**2

    def back(z):
        """Mäkitalo and Foi's closed form of the unbiased inverse."""
        z = np.maximum(z, 1.5**0.5)
        return gain * (z**2 / 4 + 1.5**0.5 / (4 * z) - 11 / (8 * z**2) + 5 * 1.5**0.5 / (8 * z**3) - 1 / 8)

    return back(denoise(2 * np.sqrt(noisy / gain + 3 / 8), 1.0, lambda z: score(back(z))))


def _against_pca(title, stacks, noises, factors):
    table(title, "Stack", "Noise", "Noisy", "Tuned PCA", "fast", "best", "best - PCA")
    gains = []
    for name, clean in stacks.items():
        score = partial(psnr, truth=clean)
        for kind, level in noises:
            noisy = with_noise(clean, kind, level)
            peer = _stabilized(partial(tuned_pca, factors=factors), noisy, kind, level, score)
            scores = [
                score(result) for result in (noisy, peer, denoise_stack(noisy, quality="fast"), denoise_stack(noisy))
            ]
            gains.append(scores[3] - scores[1])
            label = f"{kind} {level}" if isinstance(kind, str) else f"{level}, blurred by {kind} px"
            row(name, label, *(f"{value:.1f}" for value in scores), f"{gains[-1]:+.1f}")
    if gains:
        row("Median (least)", *[""] * 5, f"{np.median(gains):+.1f} ({min(gains):+.1f})")


def white_noise():
    noises = ("white", 0.04), ("white", 0.15), ("Poisson", 0.08)
    _against_pca("Real stacks with white or Poisson noise, PSNR in dB", _real(), noises, (0.9, 1, 1.1, 1.25))


def correlated_noise():
    noises = (0.5, 0.1), (0.7, 0.05), (1.0, 0.1)
    _against_pca("Real stacks with correlated noise, PSNR in dB", _real(), noises, (1, 1.2, 1.45, 1.8, 2.2, 2.8))


def motion():
    table("Phantoms with white noise of 0.08, PSNR in dB", "Stack", "Tuned PCA", "pystackreg + average", "fast", "best")
    for name, clean in phantoms().items():
        noisy, score = with_noise(clean, "white", 0.08), partial(psnr, truth=clean)
        with warnings.catch_warnings(action="ignore"):
            peers = tuned_pca(noisy, 0.08, score, factors=(1, 1.1)), registered_average(noisy, score)
        results = *peers, denoise_stack(noisy, quality="fast"), denoise_stack(noisy)
        row(name, *(f"{score(result):.1f}" for result in results))


def bm4d():
    """BM4D is slow, so it gets a block of each stack, and both are scored 4 voxels inside that block."""
    table("BM4D on a 32 x 48 x 48 block, PSNR in dB", "Stack", "White noise", "Tuned BM4D", "best", "best - BM4D")
    block, inside, gains = np.s_[16:48, 6:54, 24:72], np.s_[4:-4, 4:-4, 4:-4], []
    for name, clean in _real().items():
        for level in (0.05, 0.12):
            noisy = with_noise(clean, "white", level)

            def score(result, truth=clean[block][inside]):
                return psnr(result[inside], truth)

            theirs, ours = score(tuned_bm4d(noisy[block], level, score)), score(denoise_stack(noisy)[block])
            gains.append(ours - theirs)
            row(name, level, f"{theirs:.1f}", f"{ours:.1f}", f"{gains[-1]:+.1f}")
    if gains:
        row("Median (least)", "", "", "", f"{np.median(gains):+.1f} ({min(gains):+.1f})")


def native_noise():
    """Of every four frames, the mean of the outer two is denoised and the mean of the inner two is held out.

    Both show the same instant with independent noise, so blur in space or in time counts as error. The score is the
    squared error against the held-out frames, over that of the raw ones: 1 is no help and 0.5 is about perfect.
    Whole-frame flicker, which is no noise, swamps the endoscope's score, so "detail" first subtracts a blur of 4 px.
    "Anatomy" is the correlation of what was removed with the held-out frames' mean.
    """
    table("Native noise, held-out error", "Movie", "Scored on", "Tuned PCA", "fast", "best", "Anatomy")
    for name in ("demoMovie_2p", "endoscope_1p_first500") if real_data.ROOT else ():
        movie = calcium(name)
        noisy, held_out = (movie[::4] + movie[3::4]) / 2, (movie[1::4] + movie[2::4]) / 2
        fast, best = denoise_stack(noisy, quality="fast"), denoise_stack(noisy)
        for label, part in (("everything", np.asarray), ("detail", _detail)):
            raw = np.mean(part(noisy - held_out) ** 2, dtype=float)

            def error(result, part=part, held_out=held_out, raw=raw):
                return np.mean(part(result - held_out) ** 2, dtype=float) / raw

            sigma, factors = _detail(noisy - held_out).std() / 2**0.5, (0.6, 0.8, 1, 1.15, 1.3, 1.5, 1.8)
            peer = tuned_pca(noisy, sigma, lambda result, error=error: -error(result), factors=factors)
            still = np.broadcast_to(part(held_out.mean(axis=0, keepdims=True)), noisy.shape)
            anatomy = np.corrcoef((noisy - best).ravel(), still.ravel())[0, 1]
            row(name, label, *(f"{error(result):.4f}" for result in (peer, fast, best)), f"{anatomy:.3f}")


def _detail(stack):
    return stack - ndimage.gaussian_filter(stack, (0, 4, 4))


def events():
    """Sparks last one frame and peak at 4 sigma. Curves are the means of squares of 4, 8, 16 and 32 px."""
    columns = (
        "Stack",
        "Noise",
        "Quality",
        "Spark of 1 px kept",
        "1.5 px",
        "2 px",
        "4 px",
        "Curve error over raw, by size",
    )
    table("Sparks and time curves", *columns)
    for name, clean in {
        "heart": phantoms()["heart"],
        **{name: stack for name, stack in _real().items() if name in ("echo", "snail")},
    }.items():
        rng, (y, x), widths = np.random.default_rng(0), np.indices(clean.shape[1:]), np.tile([1, 1.5, 2, 4], 12)
        places = rng.permutation(len(clean))[: len(widths)], *rng.integers(8, 88, (2, len(widths)))
        sparks = np.zeros_like(clean)
        for width, frame, down, across in zip(widths, *places, strict=True):
            sparks[frame] = 4 * 0.08 * np.exp(-((y - down) ** 2 + (x - across) ** 2) / (2 * width**2))
        for kind in ("white", 0.7):
            noisy = with_noise(clean, kind, 0.08)
            for quality in ("fast", "best"):
                # The noise is also tried with its sign flipped, so that its value under the sparks cancels.
                stacks = noisy, noisy + sparks, 2 * clean - noisy, 2 * clean - noisy + sparks
                plain, *others = (denoise_stack(stack, quality=quality) for stack in stacks)
                added = (others[0] - plain + others[2] - others[1]) / 2
                kept = (added[places] / sparks[places]).reshape(-1, 4).mean(axis=0)
                ratios = [
                    _curve_error(plain - clean, side) / _curve_error(noisy - clean, side) for side in (4, 8, 16, 32)
                ]
                label = "white" if kind == "white" else "correlated"
                row(name, label, quality, *(f"{share:.0%}" for share in kept), ", ".join(f"{r:.2f}" for r in ratios))


def _curve_error(error, side):
    return np.sqrt(np.mean(error.reshape(len(error), -1, side, error.shape[2] // side, side).mean(axis=(2, 4)) ** 2))


def denoising_speed(n_frames=180, size=256):
    table(f"Denoising {n_frames} x {size}² uint16", "Job", "Time", "Working memory")
    stack = data.heart(n_frames=n_frames, size=size).stack
    longer, noise = data.heart(n_frames=10 * n_frames, size=size).stack, estimate_noise(stack)
    jobs = {
        "estimate_noise": (partial(estimate_noise, stack), 0),
        "fast": (partial(denoise_stack, stack, quality="fast"), stack.nbytes),
        "fast, ten times the frames": (partial(denoise_stack, longer, quality="fast"), longer.nbytes),
        "best": (partial(denoise_stack, stack), stack.nbytes),
        "Preview of 5 frames, best": (partial(preview_denoising, stack, n_frames // 2, noise=noise), 0),
        "Patchwise PCA, 16 px": (partial(patchwise_pca, stack.astype(np.float32), 16, [optimal_shrinkage(110)]), 0),
    }
    denoise_stack(stack[:8])
    for name, (work, result_bytes) in jobs.items():
        row(name, f"{seconds(work, 1, warm=False):.2f} s", f"{peak_mebibytes(work) - result_bytes / 2**20:.0f} MiB")
    block = stack[:32, :48, :48].astype(np.float32)
    sampled = seconds(partial(tuned_bm4d, block, 110, np.mean, (1,)), 1, warm=False)
    row("BM4D, scaled up from 32 x 48²", f"{sampled * stack.size / block.size:.0f} s", "")


def denoising_growth(n_frames=180, size=128):
    table(f'"best" on {size}² uint16', "Frames", "Time", "Working memory")
    for length in (n_frames, 10 * n_frames):
        stack = data.heart(n_frames=length, size=size).stack
        work = partial(denoise_stack, stack)
        memory = peak_mebibytes(work) - stack.nbytes / 2**20
        row(length, f"{seconds(work, 1, warm=False):.2f} s", f"{memory:.0f} MiB")
