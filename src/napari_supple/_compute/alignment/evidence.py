"""What each patch says about a frame's motion, and how far to believe it."""

from dataclasses import dataclass

import numpy as np

from napari_supple._compute.alignment.template import Readings, Template
from napari_supple._compute.core.arrays import Floats, Pixels

_SHARED_NOISE = 1.3  # Adjacent patches share noise along their borders, so sums over them vary more.
_COHERENCE = 8  # Changes of light agree between patches, so they average out far more slowly than noise.
_LEAK = 0.5  # How much of the change in a patch's curved shadings is taken to reach its slopes.
_ALIASING = 0.15  # A pixel's value is doubtful by this share of the step to its neighbour, whatever the noise.
_FINEST_PIXELS = 0.03
_RESTLESS = 6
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

    Attributes
    ----------
    stiffness : (C, N, axes, axes) array
    unexplained : float
        The motion, in pixels, that would account for the misfit beyond the noise.
    restless : bool
        Whether some patches seem to move on their own.
    """

    def __init__(self, template: Template, sample: Readings) -> None:
        self._template, self._tones, in_view = template, template.tones, sample.seen > 0
        self._floor = 1e-3 * template.steepness.mean(axis=1, keepdims=True) + 1e-9
        self._learn_misfit(sample)
        variances, gains = self._variances(sample)
        self._noise = template.noise * self._colour(sample, variances)[..., None]
        self._trust = np.zeros_like(self._noise)
        self._learn_light(sample, self._residuals(sample, variances), variances)
        residuals = self._residuals(sample, variances)
        if self._curve_is_false(sample, residuals, variances):
            self._tones = template.tones[..., :2]
            self._learn_light(sample, self._residuals(sample, variances), variances)
            residuals = self._residuals(sample, variances)
        restlessness = np.sort(self._learn_light(sample, residuals, variances).ravel())[-2:][0]
        self.restless = bool(restlessness > _RESTLESS * (1 + 2 / len(in_view)))

        # However sharp and clean a patch is, its pixels place it only so well.
        sharpness = (np.square(template.slopes).sum(axis=3) * self._trust).sum(axis=2)
        sharpness *= _mean(np.square(gains) / variances, in_view, 0) * (_FINEST_PIXELS * template.patches.pixel) ** 2
        self._levers = template.slopes * (self._trust / (_SHARED_NOISE * (1 + sharpness[..., None])))[..., None]
        self.stiffness = (self._levers.swapaxes(2, 3) @ template.slopes).astype(np.float64)

    def __call__(self, readings: Readings) -> Evidence:
        variances, frame_gains = self._variances(readings)
        contrast, own = self._template.contrast, readings.amounts[..., 1]
        doubt = variances * self._noise[..., 1] / (np.square(_LOCAL_GAIN_SPREAD * frame_gains) + 1e-12)
        gains = (own * contrast + frame_gains * doubt) / (np.square(contrast) + doubt)
        pulls = (self._residuals(readings, variances).transpose(1, 2, 0, 3) @ self._levers).transpose(2, 0, 1, 3)
        forces = pulls * (-gains / variances * (readings.seen > 0))[..., None]
        detail, size = readings.amounts[..., 1:], len(self._template.patches.offsets)
        correlations = own / np.sqrt(np.einsum("...m,...m->...", detail, detail) + size * readings.misfit + _TINY)
        likeness = _mean(correlations, readings.seen * contrast / np.sqrt(self._usual), (1, 2))
        return Evidence(forces, np.square(gains) * readings.seen / variances, likeness)

    def _learn_misfit(self, sample: Readings) -> None:
        """How the misfit is usually spread over the patches, with a mean near 1."""
        template, in_view = self._template, sample.seen > 0
        misfit = sample.misfit / np.square(np.abs(self._frame_gains(sample)) + 1e-6)
        level = _mean(misfit, in_view, 2)[..., None] + self._floor
        first = _mean(misfit / level, in_view, 0)
        usual = _mean(np.minimum(misfit / level, 2 * first), in_view, 0)
        # A few frames say little about one patch, so its neighbours help.
        self._usual = usual + (template.patches.pooled(usual) - usual) / (1 + in_view.sum(axis=0) / 2) + 0.05
        beyond = np.median(level, axis=0)[:, 0] * (first.mean(axis=1) - np.median(first, axis=1))
        self.unexplained = float(np.sqrt(max(beyond.sum(), 0) / (template.steepness.mean(axis=1).sum() + _TINY)))

    def _colour(self, sample: Readings, variances: Floats) -> Floats:
        """Real noise is rarely white. The decoys say how much more of it reaches each patch's smooth patterns."""
        template, in_view = self._template, sample.seen > 0
        decoys = np.minimum(np.square(sample.amounts[..., -1]) / (variances * template.noise[..., -1]), 50)
        telling = in_view * np.sqrt(np.square(template.slopes[:, :, template.moving]).sum(axis=(2, 3)))
        overall = np.maximum(_mean(decoys, telling, (0, 2)), 0.9)[:, None]
        colour = ((decoys * in_view).sum(axis=0) + 30 * overall) / (in_view.sum(axis=0, dtype=np.float32) + 30)
        return np.asarray(np.maximum(colour, 0.8 * overall))

    def _learn_light(self, sample: Readings, residuals: Floats, variances: Floats) -> Floats:
        """Trust each pattern less, the more it varies beyond its noise. Returns how much each patch's slopes vary."""
        template, patches = self._template, self._template.patches
        lighting, in_view = slice(template.n_lighting), sample.seen > 0
        shares = in_view / variances / np.maximum(in_view.sum(axis=0, dtype=np.float32), 1)
        own = np.einsum("bcnm,bcn->cnm", np.square(residuals), shares) / self._noise
        own, sloping = own[..., lighting], own[..., template.moving].max(axis=2)
        excess = np.maximum(np.maximum(patches.pooled(own), own - (8 / len(shares)) ** 0.5) - 1, 0)
        self._trust[..., lighting] = 1 / self._noise[..., lighting] / (1 + _COHERENCE * excess)
        self._trust[..., template.moving] = 1 / self._noise[..., template.moving]
        if patches.finest:  # Light that changes in the curved shadings changes in the slopes' patterns too.
            curved = excess[..., 2 + len(patches.axes) :].mean(axis=2, keepdims=True)
            self._trust[..., template.moving] /= 1 + _LEAK * curved
        return np.asarray(sloping)

    def _curve_is_false(self, sample: Readings, residuals: Floats, variances: Floats) -> bool:
        """Gamma seems to shift every edge. Uptake in a few tissues can fit a tone curve too, but shifts none."""
        moving, scale = self._template.moving, ((sample.seen > 0) / np.sqrt(variances))[..., None]
        seen = sample.amounts[..., moving] * scale
        foretold = seen - residuals[..., moving] * scale
        found, expected = np.square(seen).sum(axis=0), np.square(foretold).sum(axis=0)
        votes = 1 / (found + expected + 1)
        shortfall = np.sum((expected / 2 - (seen * foretold).sum(axis=0)) * votes)
        return bool(shortfall > 4 * np.sqrt(np.sum(expected * votes * found * votes) / len(seen)))

    def _frame_gains(self, readings: Readings) -> Floats:
        contrast = self._template.contrast
        return _mean(readings.amounts[..., 1] / (contrast + 1e-6), readings.seen * contrast, 2)[..., None]

    def _variances(self, readings: Readings) -> tuple[Floats, Floats]:
        """The noise in each patch, raised steeply where something happened that the template lacks; and the gains."""
        gains, in_view = self._frame_gains(readings), readings.seen > 0
        ratios = readings.misfit / self._usual
        level = _mean(ratios, in_view, 2)[..., None]
        level = _mean(np.minimum(ratios, 3 * level), in_view, 2)[..., None]
        expected = (
            level * self._usual + (self._floor + _ALIASING**2 * self._template.steepness) * np.square(gains) + 1e-12
        )
        return expected * np.square(np.maximum(readings.misfit / (1.6 * expected), 1)), gains

    def _residuals(self, readings: Readings, variances: Floats) -> Floats:
        """The amounts less what a change of the whole frame's tone curve explains."""
        tones, weights = self._tones, (readings.seen / variances).transpose(1, 0, 2)
        n_channels, n_patches, _, n_tones = tones.shape
        trust = self._trust + np.float32(1e-3) / self._noise
        trust[..., self._template.n_lighting :] = 0
        trusted = (tones * trust[..., None]).astype(np.float64)
        normal = weights @ (trusted.swapaxes(2, 3) @ tones).reshape(n_channels, n_patches, -1)
        normal = normal.reshape(n_channels, -1, n_tones, n_tones) * (1 + 1e-6 * np.eye(n_tones))
        amounts = readings.amounts.transpose(1, 0, 2, 3)
        weighted = (amounts * weights[..., None]).reshape(n_channels, len(variances), -1)
        loads = weighted @ trusted.reshape(n_channels, -1, n_tones)
        curves = np.linalg.solve(normal + _TINY * np.eye(n_tones), loads[..., None])[..., 0].astype(np.float32)
        explained = curves @ tones.reshape(n_channels, -1, n_tones).swapaxes(1, 2)
        return np.asarray(amounts - explained.reshape(amounts.shape)).transpose(1, 0, 2, 3)


def _mean(values: Floats, weights: Pixels, axis: int | tuple[int, ...]) -> Floats:
    return np.asarray((values * weights).sum(axis=axis) / (weights.sum(axis=axis, dtype=np.float32) + _TINY))
