"""Movies. Three stand for the experiments of "Differential Structure in non-Linear Image Embedding Functions"."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from napari_supple._compute.core.arrays import Floats, Pixels


@dataclass(frozen=True, eq=False)
class Movie:
    """A noisy `stack`, the `clean` frames behind it, and the two things that vary in them, each from 0 to 1."""

    stack: Pixels
    clean: Pixels
    contraction: Floats
    uptake: Floats


@dataclass(frozen=True, eq=False)
class Cycles:
    """A `stack` that repeats, each frame's `phase` from 0 to 2 pi, and a `drift` from 0 to 1 beside the cycle."""

    stack: Pixels
    phase: Floats
    drift: Floats


@dataclass(frozen=True, eq=False)
class BreathHold:
    """A noisy `stack`, the `clean` frames behind it, the organs' `position` in pixels, and `uptake` from 0 to 1."""

    stack: Pixels
    clean: Pixels
    position: Floats
    uptake: Floats


def heart(seed: int = 0, *, n_frames: int = 240, size: int = 128) -> Movie:
    """A chamber that beats about every 17 frames while the tissue around it slowly takes up contrast. uint16."""
    rng = np.random.default_rng(seed)
    contraction = (1 - np.cos(np.cumsum(rng.normal(0.37, 0.03, n_frames)))) / 2
    uptake = np.linspace(0, 1, n_frames)
    y, x = np.meshgrid(*[np.linspace(-1, 1, size)] * 2, indexing="ij")
    body = expit((0.92 - np.hypot(y, x)) * 60)
    liver = expit((0.3 - np.hypot((y - 0.62) * 1.5, x * 0.7)) * 50)
    radius, angle = np.hypot(y + 0.15, x), np.arctan2(y + 0.15, x)
    clean = np.empty((n_frames, size, size), np.float32)
    for frame, (squeeze, contrast) in enumerate(zip(contraction, uptake, strict=True)):
        blood = expit((0.36 - 0.12 * squeeze + 0.02 * np.cos(7 * angle) - radius) * 90)
        wall = expit((0.47 - 0.05 * squeeze - radius) * 90)
        clean[frame] = 500 + 400 * body + (150 + 1100 * contrast) * liver + 300 * wall + 800 * blood
    stack = np.rint(np.maximum(clean + rng.normal(0, 110, clean.shape), 0)).astype(np.uint16)
    return Movie(stack, clean, contraction, uptake)


def gait(seed: int = 0, *, n_frames: int = 270, size: int = 96) -> Cycles:
    """A figure that runs on a treadmill, a stride to about 27 frames, and wanders to and fro on it. uint8."""
    rng = np.random.default_rng(seed)
    phase = np.cumsum(rng.normal(0.2361, 0.003, n_frames)) % (2 * np.pi)
    drift = (1 + np.sin(np.arange(n_frames) / 24 + rng.uniform(0, 2 * np.pi))) / 2
    pixels = np.linspace(-1, 1, size) + 1j * np.linspace(-1, 1, size)[:, None]  # x + iy, with y down.
    room = 60 + 15 * pixels.real + 50 * (np.abs(pixels.imag - 0.87) < 0.05)
    stack = np.empty((n_frames, size, size), np.uint8)
    for frame, (angle, shift) in enumerate(zip(phase, drift, strict=True)):
        hip = 0.04 * (shift - 0.5) + 0.02j * np.cos(2 * angle)
        neck = hip + 0.06 - 0.5j
        limbs = [(hip, neck, 0.11, 170), (neck + 0.03 - 0.2j, neck + 0.03 - 0.18j, 0.1, 200)]
        for side, brightness in ((angle + np.pi, 95), (angle, 230)):
            swing, bend = 0.15 + 0.6 * np.sin(side), 0.95 + 0.85 * np.cos(side + 0.3)
            knee, elbow = hip + 0.42j * np.exp(-1j * swing), neck + 0.28j * np.exp(0.8j * np.sin(side))
            foot, hand = knee + 0.4j * np.exp(-1j * (swing - bend)), elbow + 0.25 * np.exp(0.8j * np.sin(side))
            bones = (hip, knee, 0.1), (knee, foot, 0.08), (neck, elbow, 0.05), (elbow, hand, 0.045)
            limbs += [(*bone, brightness) for bone in bones]
        image = room.copy()
        for start, end, width, brightness in limbs:
            image += (brightness - image) * expit((width - _from_segment(pixels, start, end)) * 70)
        stack[frame] = np.clip(np.rint(image + rng.normal(0, 4, image.shape)), 0, 255)
    return Cycles(stack, phase, drift)


def bird(seed: int = 0, *, n_frames: int = 180, size: int = 192) -> Cycles:
    """A dark bird on a bright sky. It flaps about every 13 frames, banks, and more than doubles in size. uint8."""
    rng = np.random.default_rng(seed)
    phase = np.cumsum(rng.normal(0.4696, 0.005, n_frames)) % (2 * np.pi)
    drift = np.linspace(0, 1, n_frames)
    pixels = np.linspace(-1, 1, size) + 1j * np.linspace(-1, 1, size)[:, None]
    stack, heading = np.empty((n_frames, size, size), np.uint8), rng.uniform(0, 2 * np.pi)
    for frame, (angle, nearness) in enumerate(zip(phase, drift, strict=True)):
        centre = 0.3 * (1 - nearness) * np.exp(1j * (heading + 2 * nearness))
        scale = 0.85 / (2.4 - 1.4 * nearness) * np.exp(0.3j * np.sin(heading + 5 * nearness))
        own = (pixels - centre) / scale
        # The wing tips lag behind the shoulders, so the downstroke is not the upstroke in reverse.
        inner, outer = 0.65 * np.sin(angle), 0.2 + 0.9 * np.sin(angle - 1.2)
        wrist = 0.1 + 0.42 * np.exp(1j * inner)
        folded = np.abs(own.real) + 1j * own.imag
        depth = np.maximum.reduce(
            [
                0.075 - _from_segment(folded, 0.1, wrist),
                0.05 - _from_segment(folded, wrist, wrist + 0.48 * np.exp(1j * outer)),
                0.12 - _from_segment(own, -0.1j, 0.03 + 0.14j),
                0.06 - _from_segment(own, -0.08 - 0.27j, 0.1 + 0.42j),
            ]
        )
        sky = 205 + 10 * pixels.imag + rng.normal(0, 3, depth.shape)
        stack[frame] = np.rint(sky - 165 * expit(depth * abs(scale) * size * 2))
    return Cycles(stack, phase, drift)


def breath_hold(seed: int = 0, *, n_frames: int = 180, size: int = 128) -> BreathHold:
    """Noisy MRI of a heart and liver, held at a new position in each frame while contrast brightens them. uint16."""
    rng = np.random.default_rng(seed)
    offsets, uptake = rng.uniform(-0.045, 0.045, n_frames), np.linspace(0, 1, n_frames)
    y, x = np.meshgrid(*[np.linspace(-1, 1, size)] * 2, indexing="ij")
    body = expit((0.92 - np.hypot(y, x)) * 60)
    clean = np.empty((n_frames, size, size), np.float32)
    for frame, (offset, contrast) in enumerate(zip(offsets, uptake, strict=True)):
        liver = expit((0.42 - np.hypot((y - offset - 0.52) * 1.7, x * 0.8)) * 60)
        radius = np.hypot(y - offset + 0.25, x - 0.05)
        wall, blood = expit((0.42 - radius) * 90), expit((0.27 - radius) * 90)
        tissue = 0.06 + 0.16 * body + 0.25 * liver + 0.14 * wall + 0.42 * blood
        # Contrast acts mostly as a gamma, but the wall of the heart takes up more than that.
        clean[frame] = 2000 * (tissue ** (1.12 - 0.24 * contrast) + 0.14 * contrast * (wall - blood))
    stack = np.rint(np.maximum(clean + rng.normal(0, 130, clean.shape), 0)).astype(np.uint16)
    return BreathHold(stack, clean, offsets * (size - 1) / 2, uptake)


def _from_segment(points: Pixels, start: complex, end: complex) -> Floats:
    along = np.clip(((points - start) / (end - start)).real, 0, 1)
    return np.asarray(np.abs(points - start - along * (end - start)))
