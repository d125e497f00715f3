"""Denoising one block of one channel, from raw values to raw values."""

from dataclasses import dataclass

import numpy as np

from napari_supple._compute.core.arrays import Flags, Floats, Indices, Pixels, working_dtype
from napari_supple._compute.core.threads import serial_blas
from napari_supple._compute.denoising.estimators import denoise_frames
from napari_supple._compute.denoising.events import restore_events
from napari_supple._compute.denoising.held import distinct_frames, fill_in, held_pixels
from napari_supple._compute.denoising.noise_model import ChannelNoise
from napari_supple._compute.denoising.spectrum import Spectrum
from napari_supple._compute.denoising.stabilizer import Stabilizer, without_clipping_bias, without_rician_bias
from napari_supple._compute.denoising.tiling import Workers


@dataclass(frozen=True, eq=False, kw_only=True)
class BlockJob:
    """`neighbors` holds each frame's manifold neighbours, numbered within the block, or -1.

    With a `focus`, only those frames of the result are finished.
    """

    noise: ChannelNoise
    quality: str
    strength: float
    rician: bool
    neighbors: Indices
    focus: slice | None = None

    def __call__(self, block: Pixels, workers: Workers) -> Floats:
        """`block` is (frames, planes, height, width, 1). The planes of a volume are treated as further frames."""
        count, depth = block.shape[:2]
        frames = block[..., 0].swapaxes(0, 1).reshape(-1, *block.shape[2:4])
        neighbors = np.concatenate([np.where(self.neighbors < 0, -1, self.neighbors + z * count) for z in range(depth)])
        result = frames.astype(working_dtype(block.dtype))
        kept, places = distinct_frames(frames)
        if self.noise.sigma and self.strength and kept.size:
            distinct = frames if len(kept) == len(frames) else frames[kept]
            held = held_pixels(distinct)
            if not held.all():
                wanted = None if self.focus is None else places.reshape(depth, count)[:, self.focus]
                focus = None if wanted is None else np.maximum(wanted.ravel(), 0)
                with serial_blas():
                    clean = self._denoise(distinct, held, np.append(places, -1)[neighbors[kept]], focus, workers)
                for frame, place in enumerate(places):
                    if place >= 0:
                        np.copyto(result[frame], clean[place], where=~held[place])
        return result.reshape(depth, count, *frames.shape[1:], 1).swapaxes(0, 1)

    def _denoise(
        self, frames: Pixels, held: Flags, neighbors: Indices, focus: Indices | None, workers: Workers
    ) -> Floats:
        stabilizer, spectrum = Stabilizer(self.noise.levels, self.noise.sigmas), Spectrum(self.noise.correlation)
        noisy = stabilizer.forward(frames)
        if held.any():
            fill_in(noisy, held)
        # More than automatic takes the noise to be stronger. Less puts a share of it back, which looks natural.
        sigma, spread = max(self.strength, 1), stabilizer.spread(noisy)
        scale = sigma if spread is None else sigma * spread
        scaled = noisy if spread is None and sigma == 1 else noisy / scale
        if held.any():
            np.add(scaled, spectrum.sample(noisy.shape, 1), out=scaled, where=held)
        sparse = np.zeros(noisy.shape[1:], np.float32) if spread is None else np.clip(3.5 - 7 * spread, 0, 1)
        estimate = denoise_frames(scaled, spectrum, sparse, self.quality, neighbors, focus, workers.part(0, 0.95))
        estimate *= scale
        restore_events(noisy, estimate, Spectrum(self.noise.correlation * sigma**2), workers.part(0.95, 1))
        clean = stabilizer.backward(estimate, noisy, working_dtype(frames.dtype))
        clean = without_rician_bias(clean, self.noise) if self.rician else without_clipping_bias(clean, self.noise)
        # What the stabilizer had to cut off is so far above the noise that it needs no denoising.
        np.copyto(clean, frames, where=stabilizer.is_cut_off(noisy))
        measured = frames[~held] if held.any() else frames
        np.clip(clean, 0 if self.rician else measured.min(), measured.max(), out=clean)
        if self.strength < 1:
            clean += (1 - self.strength) * np.where(held, 0, frames - clean)
        return clean
