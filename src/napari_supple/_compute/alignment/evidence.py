"""What each patch says about a frame's motion, and how far to believe it."""

from dataclasses import dataclass

import numpy as np

from napari_supple._compute.alignment.template import Readings, Template
from napari_supple._compute.core.arrays import Floats

_SHARED_NOISE = 1.3  # Adjacent patches share noise along their borders, so sums over them vary more.
_COHERENCE = 8  # Changes of light agree between patches, so they average out far more slowly than noise.
_LEAK = 0.5
_LOCAL_GAIN_SPREAD = 0.3
_TINY = 1e-20


@dataclass(frozen=True)
class Evidence:
    """A patch that must move by d has a `force` near `weight * stiffness @ d`, with the covariance that implies.

    `forces` is (B, C, N, axes) and `weights` is (B, C, N). `likeness` (B,) is a frame's correlation with the template.
    """

    forces: Floats
    weights: Floats
    likeness: Floats


class Weigher:
    """Learns the noise of each patch, and where the light is steady, from a sample of the frames.

    Where the light is steady, all of a patch's patterns speak of motion. Elsewhere only those that light cannot mimic.
    """

    def __init__(self, template: Template, sample: Readings) -> None:
        self._template, n_frames = template, len(sample.seen)
        in_view = sample.seen > 0
        self._floor = 1e-3 * template.steepness[:, None] + 1e-9
        gains = np.abs(self._frame_gains(sample)) + 1e-6
        misfit = sample.misfit / gains**2
        level = _mean(misfit, in_view, 2)[..., None] + self._floor
        first = _mean(misfit / level, in_view, 0)
        usual = _mean(np.minimum(misfit / level, 2 * first), in_view, 0)
        # A few frames say little about one patch, so its neighbours help.
        usual += (template.patches.pooled(usual) - usual) / (1 + in_view.sum(axis=0) / 2)
        self._usual = usual + 0.05
        variances, _ = self._variances(sample)

        # Real noise is rarely white. The decoys say how much more of it reaches a smooth pattern.
        decoys = np.minimum(np.square(sample.amounts[..., -1]) / (variances * template.noise[..., -1]), 50)
        telling = in_view * np.sqrt(np.square(template.slopes[:, :, template.moving]).sum(axis=(2, 3)))
        overall = np.maximum(_mean(decoys, telling, (0, 2)), 0.9)[:, None]
        colour = ((decoys * in_view).sum(axis=0) + 30 * overall) / (in_view.sum(axis=0) + 30)
        self._noise = noise = template.noise * np.maximum(colour, 0.8 * overall)[..., None]
        self._trust = np.zeros_like(noise)
        self._trust[..., template.moving] = 1 / noise[..., template.moving]
        lighting = slice(template.n_lighting)
        for _ in range(3):
            changes = np.square(self._residuals(sample, variances)[..., lighting]) / variances[..., None]
            own = _mean(changes, in_view[..., None], 0) / noise[..., lighting]
            excess = np.maximum(np.maximum(template.patches.pooled(own), own - 2 * np.sqrt(2 / n_frames)) - 1, 0)
            self._trust[..., lighting] = 1 / noise[..., lighting] / (1 + _COHERENCE * excess)
        # Light that changes in the finest shadings changes in the slopes' patterns too.
        finest = excess[..., 2 + len(template.patches.axes) :].mean(axis=2, keepdims=True)
        self._trust[..., template.moving] /= 1 + _LEAK * finest
        self._levers = template.slopes * self._trust[..., None] / _SHARED_NOISE
        self.stiffness = (self._levers.swapaxes(2, 3) @ template.slopes).astype(np.float64)

    def __call__(self, readings: Readings) -> Evidence:
        variances, frame_gains = self._variances(readings)
        contrast, own = self._template.contrast, readings.amounts[..., 1]
        doubt = variances * self._noise[..., 1] / (np.square(_LOCAL_GAIN_SPREAD * frame_gains) + 1e-12)
        gains = (own * contrast + frame_gains * doubt) / (np.square(contrast) + doubt)
        pulls = (self._residuals(readings, variances).transpose(1, 2, 0, 3) @ self._levers).transpose(2, 0, 1, 3)
        forces = pulls * (-gains / variances * (readings.seen > 0))[..., None]
        energy = np.square(readings.amounts[..., 1:]).sum(axis=3) + readings.misfit * len(
            self._template.patches.offsets
        )
        correlations = own / np.sqrt(energy + _TINY)
        likeness = _mean(correlations, readings.seen * contrast / np.sqrt(self._usual), (1, 2))
        return Evidence(forces, np.square(gains) * readings.seen / variances, likeness)

    def _frame_gains(self, readings: Readings) -> Floats:
        contrast = self._template.contrast
        return _mean(readings.amounts[..., 1] / (contrast + 1e-6), readings.seen * contrast, 2)[..., None]

    def _variances(self, readings: Readings) -> tuple[Floats, Floats]:
        """The noise in each patch, raised steeply where something happened that the template lacks; and the gains."""
        gains, in_view = self._frame_gains(readings), readings.seen > 0
        ratios = readings.misfit / self._usual
        level = _mean(ratios, in_view, 2)[..., None]
        level = _mean(np.minimum(ratios, 3 * level), in_view, 2)[..., None]
        expected = level * self._usual + self._floor * np.square(gains) + 1e-12
        return expected * np.square(np.maximum(readings.misfit / (1.6 * expected), 1)), gains

    def _residuals(self, readings: Readings, variances: Floats) -> Floats:
        """The amounts less what a change of the whole frame's tone curve explains."""
        tones, weights = self._template.tones, (readings.seen / variances).transpose(1, 0, 2)
        n_channels, n_patches, _, n_tones = tones.shape
        trust = self._trust + np.float32(1e-3) / self._noise
        trusted = (tones * trust[..., None]).astype(np.float64)
        normal = weights @ (trusted.swapaxes(2, 3) @ tones).reshape(n_channels, n_patches, -1)
        normal = normal.reshape(n_channels, -1, n_tones, n_tones)
        normal = normal * (1 + 1e-9 * np.eye(n_tones)) + _TINY * np.eye(n_tones)
        amounts = readings.amounts.transpose(1, 0, 2, 3)
        weighted = (amounts * weights[..., None]).reshape(n_channels, len(variances), -1)
        curves = np.linalg.solve(normal, (weighted @ trusted.reshape(n_channels, -1, n_tones))[..., None])[..., 0]
        explained = curves @ tones.reshape(n_channels, -1, n_tones).swapaxes(1, 2)
        return np.asarray((amounts - explained.reshape(amounts.shape)).transpose(1, 0, 2, 3), np.float32)


def _mean(values: Floats, weights: np.ndarray, axis: int | tuple[int, ...]) -> Floats:
    return np.asarray((values * weights).sum(axis=axis) / (weights.sum(axis=axis, dtype=np.float32) + _TINY))
