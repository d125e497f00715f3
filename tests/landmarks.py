"""Landmarks and transforms for tests."""

import numpy as np
from scipy.linalg import expm

from napari_supple import register_landmarks


def bend(points, size=500):
    return points + size / 50 * np.sin(points[..., ::-1] * 4 / size + 1)


def bent_pairs(count=40, ndim=2, noise=1.0, seed=0, size=500):
    rng = np.random.default_rng(seed)
    reference = rng.uniform(0, size, (count, ndim))
    return reference, bend(reference, size) + rng.normal(0, noise, reference.shape)


def rotation(ndim, seed=0):
    skew = np.random.default_rng(seed).normal(size=(ndim, ndim))
    return expm(skew - skew.T)


def bent_transform(ndim, size=30, **options):
    """The smoothness is fixed: left to choose, the fit would find these noisy pairs affine, and test no spline."""
    pairs = bent_pairs(20, ndim, size / 60, size=size)
    transform = register_landmarks(*pairs, robust=False, regularization=1e-4, **options).transform
    assert np.abs(transform.spline.coefficients).max() > size / 50
    return transform


def distances(first, second):
    return np.linalg.norm(first - second, axis=-1)


def has_note(result, text):
    return any(text in note for note in result.notes)
