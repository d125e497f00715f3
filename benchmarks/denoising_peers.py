"""The denoisers that ours is compared with. Those that take `truth` use it to choose their settings."""

from itertools import product

import numpy as np
from scipy import ndimage


def psnr(estimate, truth):
    """For a truth that spans 0 to 1."""
    return float(-10 * np.log10(np.mean((estimate - truth) ** 2, dtype=np.float64)))


def patchwise_pca(stack, side, rules):
    """One result for each rule, which maps (eigenvalues, shorter side, longer side) to gains. Patches half overlap."""
    results, cover = np.zeros((len(rules), *stack.shape), np.float32), np.zeros(stack.shape[1:], np.float32)
    window = np.outer(*[np.hanning(side + 2)[1:-1]] * 2).astype(np.float32)
    for y, x in product(*(sorted({*range(0, n - side, side // 2), n - side}) for n in stack.shape[1:])):
        patch = stack[:, y : y + side, x : x + side].reshape(len(stack), -1)
        mean = patch.mean(axis=0)
        wide = patch.shape[0] <= patch.shape[1]
        rows = patch - mean if wide else (patch - mean).T
        values, vectors = np.linalg.eigh(rows @ rows.T)
        for result, rule in zip(results, rules, strict=True):
            gains = rule(np.maximum(values, 1e-20), *rows.shape).astype(np.float32)
            kept = vectors[:, gains > 0]
            fit = (kept * gains[gains > 0]) @ (kept.T @ rows)
            result[:, y : y + side, x : x + side] += ((fit if wide else fit.T) + mean).reshape(-1, side, side) * window
        cover[y : y + side, x : x + side] += window
    return results / cover


def optimal_shrinkage(sigma):
    """Gavish and Donoho, "Optimal Shrinkage of Singular Values"."""

    def rule(values, short, long):
        ratio, scaled = short / long, values.astype(np.float64) / (long * sigma**2)
        gains = np.sqrt(np.maximum((scaled - ratio - 1) ** 2 - 4 * ratio, 0)) / scaled
        return np.where(scaled > (1 + ratio**0.5) ** 2, gains, 0)

    return rule


def marchenko_pastur(values, short, long):
    """Veraart et al., "Denoising of diffusion MRI using random matrix theory"."""
    counts = np.arange(1, short + 1)
    is_noise = (values - values[0]) / (4 * np.sqrt(counts / long)) <= np.cumsum(values) / counts
    return counts > counts[is_noise].max()


def tuned_pca(stack, sigma, score, sides=(8, 12, 16, 24, 32), factors=(0.9, 1, 1.1, 1.25, 1.5, 1.8, 2.2, 2.8)):
    """The best by `score` of MP-PCA and optimal shrinkage, over patch sizes and multiples of the true noise."""
    rules = [marchenko_pastur, *(optimal_shrinkage(sigma * factor) for factor in factors)]
    return max((result for side in sides for result in patchwise_pca(stack, side, rules)), key=score)


def registered_average(stack, score):
    """pystackreg's rigid alignment, a Gaussian along time, and back again."""
    from pystackreg import StackReg

    aligner, results = StackReg(StackReg.RIGID_BODY), []
    for reference in ("previous", "first"):
        matrices = aligner.register_stack(stack, reference=reference)
        aligned = aligner.transform_stack(stack, tmats=matrices)
        seen = aligner.transform_stack(np.ones_like(stack), tmats=matrices)
        for width in (0.5, 1, 2, 4, 8, 16):
            total, weight = (ndimage.gaussian_filter1d(part, width, axis=0) for part in (aligned, seen))
            back = [aligner.transform_stack(part, tmats=np.linalg.inv(matrices)) for part in (total, weight)]
            results.append(np.where(back[1] > 0.2, back[0] / np.maximum(back[1], 0.2), stack))
    return max(results, key=score)


def tuned_bm4d(stack, sigma, score, factors=(1, 1.15)):
    from bm4d import bm4d

    return max((bm4d(stack, sigma * factor) for factor in factors), key=score)
