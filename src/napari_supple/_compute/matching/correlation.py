"""Correlating one described picture with others at every shift, by Fourier transform."""

import numpy as np
from scipy import fft

from napari_supple._compute.core.arrays import Pixels


class Correlator:
    """Entry `s` of a result is the sum of `first[x] * second[x + s]`, with indices wrapping round `shape`."""

    def __init__(self, first: Pixels, shape: list[int]) -> None:
        self.shape = [fft.next_fast_len(length, real=True) for length in shape]
        self._first = fft.rfftn(first, self.shape).conj()

    def __call__(self, second: Pixels) -> Pixels:
        """The detail counts with either sign, since one image may be the other's negative."""
        products = fft.rfftn(second, self.shape)
        products *= self._first
        detail, edges = (fft.irfftn(part, self.shape) for part in (products[0], products[1:].sum(axis=0)))
        return np.asarray(np.abs(detail) + edges)
