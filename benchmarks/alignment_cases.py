"""Stacks with known motion, made from real images.

A recording has motion of its own, which an aligner may rightly remove and which no one knows. So the truth is exact
only where the scene is one real frame, repeated. The two calcium movies are used frame by frame, flashes and noise
included. They are nearly still, and what motion they do have counts as error, for every method alike.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

MARGIN = 10


@dataclass(frozen=True)
class Case:
    """`sources[t]` is the (D, *shape) position in the scene that each pixel of frame t shows."""

    stack: np.ndarray
    sources: np.ndarray

    def probes(self):
        """(N, D) pixels away from the border, on a regular grid."""
        shape = self.stack.shape[1:]
        lines = [np.linspace(min(MARGIN, n // 4), n - 1 - min(MARGIN, n // 4), 12).round() for n in shape]
        return np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1).reshape(-1, len(shape))

    def errors(self, mapped, frames=None, reference=0):
        """Mean pixels between what each probe shows in the reference and at `mapped[k]` in frame `frames[k]`."""
        frames = range(len(self.stack)) if frames is None else frames
        probes, last = self.probes(), np.subtract(self.stack.shape[1:], 1)
        wanted = self.sources[reference][:, *probes.T.astype(int)]
        errors = []
        for frame, points in zip(frames, mapped, strict=True):
            inside = np.clip(points, 0, last)
            shown = [ndimage.map_coordinates(part, inside.T, order=1) for part in self.sources[frame]]
            misses = np.linalg.norm(shown + (points - inside).T - wanted, axis=0)
            in_view = (inside == points).all(axis=1)
            errors.append(misses[in_view].mean() if in_view.any() else misses.mean())
        return np.array(errors)

    def errors_of(self, alignment):
        probes = self.probes()
        return self.errors([transform(probes) for transform in alignment.transforms], reference=alignment.reference)


def texture(shape, seed=0):
    """A generated scene from 0 to 1, with detail at two scales."""
    noise = np.random.default_rng(seed).standard_normal((2, *shape))
    scene = sum(
        (layer := ndimage.gaussian_filter(n, width)) / layer.std() for n, width in zip(noise, (1.5, 5), strict=True)
    )
    return (scene - scene.min()) / np.ptp(scene)


def moved(scenes, motion, light="global", noise=0.05, *, n_frames=40, size=4.0, pace="smooth", margin=12, seed=0):
    """A case from one scene or a list of them, scaled to [0, 1] and cropped by `margin` after moving.

    `motion` is "still", "translation", "rigid", "affine" or "bending", and moves pixels by about `size`. `pace` is
    "smooth", or "jerky" for frames that are placed independently. `light` is "steady", "global" for gain and gamma,
    or "local" for those and an uptake in two regions.
    """
    rng = np.random.default_rng(seed)
    scenes = np.asarray(scenes, float) if isinstance(scenes, list) else np.asarray([scenes], float)
    low, high = np.quantile(scenes, [0.001, 0.999])
    scenes, n_frames = np.clip((scenes - low) / (high - low), 0, None), n_frames if len(scenes) == 1 else len(scenes)
    shape, ndim = np.subtract(scenes.shape[1:], 2 * margin), scenes.ndim - 1
    pixels, time = np.indices(shape, float), np.linspace(0, 1, n_frames)
    centred = (pixels - (shape - 1).reshape(-1, *[1] * ndim) / 2) / (shape.max() / 2)

    def course():
        if pace == "jerky":
            return rng.uniform(-1, 1, n_frames)
        cycles, phases = rng.uniform([0.3, 1.5], [1.5, 3.5]), rng.uniform(0, 2 * np.pi, 2)
        return np.sin(2 * np.pi * np.outer(time, cycles) + phases) @ [0.65, 0.35]

    def blob(width):
        centre = rng.uniform(-0.5, 0.5, ndim) * shape / shape.max()
        return np.exp(-np.square(np.moveaxis(centred, 0, -1) - centre).sum(axis=-1) / (2 * width**2))

    sources = np.repeat(pixels[None] + margin, n_frames, axis=0)
    if motion != "still":
        for axis in range(ndim):
            sources[:, axis] += np.multiply.outer(size * course(), np.ones(shape))
    if motion in ("rigid", "affine"):
        angles, (y, x) = course() * size / (shape.max() / 2), centred[-2:] * shape.max() / 2
        sources[:, -2] += np.multiply.outer(np.cos(angles) - 1, y) - np.multiply.outer(np.sin(angles), x)
        sources[:, -1] += np.multiply.outer(np.cos(angles) - 1, x) + np.multiply.outer(np.sin(angles), y)
    if motion == "affine":
        for axis, along in np.ndindex(ndim, ndim):
            sources[:, axis] += np.multiply.outer(size / 3 * course(), centred[along])
    if motion == "bending":
        for _ in range(3):
            waves, phases = rng.normal(0, 2.2, (ndim, ndim)), rng.uniform(0, 2 * np.pi, ndim)
            field = np.sin(np.tensordot(waves, centred, axes=1) + phases.reshape(-1, *[1] * ndim))
            sources += np.multiply.outer(size / 3 * course(), field)

    gain_region, added_region, stack = blob(0.3), blob(0.15), np.empty((n_frames, *shape), np.float32)
    for frame, moment in enumerate(time):
        scene = scenes[frame % len(scenes)]
        if light == "local":
            gain, added = (np.pad(region, margin, mode="edge") for region in (gain_region, added_region))
            scene = scene * (1 + 0.8 * moment * gain) + 0.4 * np.sin(np.pi * moment) ** 2 * added
        if light != "steady":
            scene = (0.8 + 0.5 * moment) * scene ** (1.25 - 0.5 * moment)
        stack[frame] = ndimage.map_coordinates(scene, sources[frame], order=3, mode="reflect")
    stack += rng.normal(0, noise, stack.shape)
    return Case(stack, sources.astype(np.float32))
