"""Two images in one picture, to show where they disagree."""

from dataclasses import dataclass, field

import numpy as np

from napari_supple._compute.core.arrays import Pixels

MODES = "overlay", "checkerboard", "flicker", "warped", "off"
_CHECKERS = 8


@dataclass(frozen=True, eq=False)
class Look:
    """How a layer is displayed. `colours` is a (256, 3) uint8 table, or None for an RGB image."""

    limits: tuple[float, float]
    gamma: float
    colours: Pixels | None
    _last: list[Pixels] = field(default_factory=list, init=False, repr=False)

    def levels(self, pixels: Pixels) -> Pixels:
        low, high = self.limits
        if pixels.dtype == np.uint8 and (low, high, self.gamma) == (0, 255, 1):
            return pixels
        with np.errstate(all="ignore"):
            scaled = np.subtract(pixels, low, dtype=np.result_type(pixels.dtype, np.float32))
            scaled *= 1 / ((high - low) or 1)
            scaled = np.fmin(np.fmax(scaled, 0, out=scaled), 1, out=scaled)
            return np.asarray((scaled if self.gamma == 1 else scaled**self.gamma) * 255 + 0.5).astype(np.uint8)

    def grey(self, pixels: Pixels) -> Pixels:
        levels = self.levels(pixels)
        if self.colours is not None:
            return levels
        total = np.add(levels[..., 0], levels[..., 1], dtype=np.uint16)
        total += levels[..., 2]
        # A pale stain would vanish beside a strong one. Pure black is where the warp has no pixel.
        sample = total.ravel()[:: total.size // 4000 + 1]
        low, high = np.quantile(sample[sample > 0], [0.01, 0.99]) if sample.any() else (0, 765)
        return np.interp(range(766), (low, max(high, low + 30)), (0, 255)).astype(np.uint8).take(total)

    def in_magenta(self, pixels: Pixels) -> Pixels:
        """Remembered, since the reference stays the same throughout a drag."""
        if not self._last or self._last[0] is not pixels:
            grey = self.grey(pixels)
            self._last[:] = pixels, np.stack([grey] * 3, axis=-1)
        return self._last[1]

    def coloured(self, pixels: Pixels) -> Pixels:
        levels = self.levels(pixels)
        return levels[..., :3] if self.colours is None else self.colours.take(levels, axis=0)


def pictures(mode: str, reference: Pixels, warped: Pixels, looks: tuple[Look, Look]) -> list[Pixels]:
    """RGB uint8, to be shown in turn. An overlay has the reference in magenta and the warped image in green."""
    if mode == "overlay":
        picture = looks[0].in_magenta(reference).copy()
        picture[..., 1] = looks[1].grey(warped)
        return [picture]
    moved = looks[1].coloured(warped)
    if mode == "warped":
        return [moved]
    fixed = looks[0].coloured(reference)
    return [moved, fixed] if mode == "flicker" else [checkerboard(fixed, moved)]


def checkerboard(first: Pixels, second: Pixels) -> Pixels:
    """For images with a last axis of colour."""
    mixed, side = first.copy(), -(-max(first.shape[:-1]) // _CHECKERS)
    for square in np.ndindex(*(-(-length // side) for length in first.shape[:-1])):
        if sum(square) % 2:
            part = tuple(slice(k * side, (k + 1) * side) for k in square)
            mixed[part] = second[part]
    return mixed
