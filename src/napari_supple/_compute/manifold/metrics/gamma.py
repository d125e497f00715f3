"""The gamma-invariant distance, by matrix products.

x^gamma - x is nearly a sum of a few terms phi(x) v(gamma), so a few products give every pair's error at any gamma.
"""

import threading
from dataclasses import dataclass, replace

import numpy as np

from napari_supple._compute.core.arrays import Flags, Floats, Pixels
from napari_supple._compute.core.progress import Progress, silent
from napari_supple._compute.core.threads import run_tasks, serial_blas, split
from napari_supple._compute.manifold.blocks import Frames
from napari_supple._compute.manifold.frames import as_rows
from napari_supple._compute.manifold.metrics.filters import USUAL_SMOOTHING, noise_level, reduced, scaled

GAMMAS = np.geomspace(1 / 3, 3, 65)
_TOP_LEVEL = 4080
"""A multiple of 255, so that 8-bit values are kept exactly."""
_TERMS = 6
_MOST_NOISE_UNSMOOTHED = 0.02
_VALUES_PER_PRODUCT = 2**17


def value_range(frames: Frames, mask: Flags | None, progress: Progress) -> tuple[float, float]:
    """Black and white. Black is 0, unless the values reach far below it, as in CT."""

    if frames.stack.dtype == np.uint8:
        return 0.0, 255.0

    def extremes(block: Pixels) -> Floats:
        rows = as_rows(block, mask)
        return np.column_stack([rows.min(axis=1), rows.max(axis=1)]).astype(np.float64)

    found = frames.gathered(extremes, progress, "Reading frames")
    low, high = float(found.min()), float(found.max())
    if low < -high / 2:
        return low, high if high > low else 0.0
    return 0.0, 1.0 if 0.25 < high < 1 or not high else high


@dataclass(frozen=True, eq=False)
class GammaModel:
    """`terms` has x and then each phi(x), for every level; `weights` has each v(gamma)."""

    low: float
    high: float
    mask: Flags | None
    smoothing: float
    axes: tuple[int, ...]
    even_steps: bool
    terms: Floats
    weights: Floats
    squared_changes: Floats

    @classmethod
    def fit(
        cls, frames: Frames, mask: Flags | None, smoothing: float | None, axes: tuple[int, ...], progress: Progress
    ) -> "GammaModel":
        even_steps = frames.stack.dtype == np.uint8 and not smoothing
        x = np.linspace(0, 1, _TOP_LEVEL + 1)[:, None] ** (1 if even_steps else 2)
        changes = x**GAMMAS - x
        model = cls(*value_range(frames, mask, progress), mask, smoothing or 0, axes, even_steps, x, x, changes**2)
        sample = frames.sample(6)
        levels = model.levels(sample)
        # The terms are best where the stack has its values.
        shares = np.bincount(levels.ravel(), minlength=len(x)) / levels.size + 0.1 / len(x)
        with serial_blas():
            weights = np.linalg.eigh(changes.T * shares @ changes)[1][:, -_TERMS:]
            terms = np.hstack([x, changes @ weights]).astype(np.float32)
        model = replace(model, terms=terms, weights=np.ascontiguousarray(weights.T))
        if smoothing is None and axes and len(sample) > 1:
            # Noise biases gamma. Texture looks like noise within a frame, but it cancels between two.
            closest = model.between(levels, None, silent)[np.triu_indices(len(sample), 1)].min()
            within = noise_level(scaled(sample[:1], model.low, model.high, mask), axes[-1]) if mask is None else np.inf
            if min(within, closest / np.sqrt(2 * levels.shape[1])) > _MOST_NOISE_UNSMOOTHED:
                return cls.fit(frames, mask, USUAL_SMOOTHING, axes, progress)
        return model

    def levels(self, block: Pixels) -> Pixels:
        """Rows of whole numbers from black to white. Past 8 bits they step by square roots, to keep dim detail."""
        if self.even_steps and block.dtype == np.uint8:
            return np.multiply(as_rows(block, self.mask), _TOP_LEVEL // 255, dtype=np.uint16, order="C")
        values, mask = reduced(scaled(block, self.low, self.high, self.mask), self.mask, self.smoothing, self.axes)
        rows = as_rows(values, mask)
        np.clip(rows, 0, 1, out=rows)
        if not self.even_steps:
            np.sqrt(rows, out=rows)
        rows *= _TOP_LEVEL
        rows += 0.5
        return rows.astype(np.uint16, order="C")

    def between(self, first: Pixels, second: Pixels | None, progress: Progress) -> Floats:
        there = self.best(first, second, progress)[0]
        back = there if second is None else self.best(second, first, progress)[0]
        return np.asarray(np.sqrt((there + back.T) / 2))

    def best(self, targets: Pixels, sources: Pixels | None, progress: Progress) -> tuple[Floats, Floats]:
        """The least |target - source^gamma|², and its gamma, for every target and source."""
        from napari_supple._compute.manifold.metrics.gamma_kernels import count_levels, expand, least_errors

        remapped = np.require(targets if sources is None else sources, requirements=["C", "W"])
        n_terms, n_pixels = self.terms.shape[1], targets.shape[1]
        products, own = np.zeros((len(targets), len(remapped), n_terms)), np.zeros((len(remapped), n_terms))
        sizes, lock = np.zeros(len(targets)), threading.Lock()
        centre = self.terms[np.median(remapped[:: -(-len(remapped) // 3)], axis=0).astype(np.intp), 0]

        def add(pixels: slice) -> None:
            expanded = np.empty((len(remapped), n_terms, pixels.stop - pixels.start), np.float32)
            expand(remapped, pixels.start, self.terms, centre, expanded)
            left = expanded[:, 0] if sources is None else self.terms[targets[:, pixels], 0] - centre[pixels]
            product = (left @ expanded.reshape(-1, expanded.shape[2]).T).reshape(products.shape)
            selves = np.einsum("iim->im", product) if sources is None else np.vecdot(expanded, expanded[:, :1])
            size = selves[:, 0] if sources is None else np.vecdot(left, left)
            with lock:
                for total, part in ((products, product), (own, selves), (sizes, size)):
                    total += part

        errors, steps = np.empty((2, len(remapped), len(targets)))

        def minimise(part: slice) -> None:
            changes = count_levels(remapped[part], len(self.terms)) @ self.squared_changes
            least_errors(products, sizes, own, part.start, changes, self.weights, errors, steps)

        width = max(2048, _VALUES_PER_PRODUCT // len(remapped))
        with serial_blas():
            run_tasks(add, split(n_pixels, -(-n_pixels // width)), progress, "Comparing frames")
            run_tasks(minimise, split(len(remapped), -(-len(remapped) // 32)))
        return errors.T, GAMMAS[0] * (GAMMAS[1] / GAMMAS[0]) ** steps.T
