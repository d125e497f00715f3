"""Pairs of images with a known warp."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from napari_supple import Grid, register_landmarks
from tests.landmarks import distances


def texture(shape, seed=0):
    rng = np.random.default_rng(seed)
    layers = (ndimage.gaussian_filter(rng.standard_normal(shape, np.float32), sigma) for sigma in (1.2, 4))
    return sum(layer / layer.std() for layer in layers)


@dataclass
class Scene:
    reference: np.ndarray
    moving: np.ndarray
    truth: object

    @classmethod
    def bent(cls, shape=(200, 220), amplitude=4, linear=None):
        moving, middle = texture(shape), (np.array(shape) - 1) / 2
        linear = np.eye(len(shape)) if linear is None else linear

        def truth(points):
            bent = points + amplitude * np.sin(np.roll(points, 1, axis=-1) * 7 / max(shape))
            return (bent - middle) @ linear.T + middle

        at = np.moveaxis(truth(Grid(shape).points()), -1, 0)
        return cls(ndimage.map_coordinates(moving, at, order=3, mode="constant", cval=np.nan), moving, truth)

    def inner_points(self, count, seed):
        shape = self.reference.shape
        return np.random.default_rng(seed).uniform(0.15, 0.85, (count, len(shape))) * shape

    def clicked(self, count=8, noise=2.0, **options):
        points = self.inner_points(count, 1)
        partners = self.truth(points) + np.random.default_rng(2).normal(0, noise, points.shape)
        return register_landmarks(points, partners, **options)

    def error(self, registration):
        probes = self.inner_points(200, 3)
        return distances(registration.transform(probes), self.truth(probes)).mean()


class Watched:
    """A chunked array that counts what is read from it."""

    def __init__(self, array, side=128):
        self._array, self.reads = array, []
        self.shape, self.dtype, self.ndim, self.chunks = array.shape, array.dtype, array.ndim, (side,) * array.ndim

    def __getitem__(self, key):
        part = self._array[key]
        self.reads.append(part.size)
        return part
