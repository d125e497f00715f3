"""What `register_landmarks` returns."""

import math
from dataclasses import dataclass, field

import numpy as np

from napari_supple._compute.core.arrays import Flags, Floats
from napari_supple._compute.registration.search import Search
from napari_supple._compute.registration.settings import RegistrationSettings
from napari_supple._compute.transforms.transform import Transform

_MOST_SHARED = 10
"""Times the error that matches show among themselves. On serial sections the true error is up to about this."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Registration:
    """A fitted transform, and how far to trust it. Per-pair arrays follow the rows of the input.

    Attributes
    ----------
    transform : Transform
        From reference to moving coordinates.
    model : str
        The model that was fitted, which is simpler than the one asked for if the pairs were too few.
    regularization : float
        The lambda in use. Infinite for models without a spline.
    degrees_of_freedom : float
        Per coordinate: D + 1 for an affine map, up to the number of pairs for one that meets them all.
    search : Search
        The samples and scores behind an automatic `regularization`.
    held_out_errors : (N,) array
        How far each moving point lies from where the other pairs put it, in moving world units. NaN for a lone pair.
        An automatic pair is held out together with the matches around it, which share its pixels and its errors.
    suspects : (N,) bool array
        Pairs that are probably mispaired.
    weights : (N,) array
        Each pair's weight in the fit. A robust fit gives suspects 0.
    folded_fraction : float
        The share of the reference image in which the warp folds over.
    notes : tuple of str
        Doubts, for a person to read. Pairs are numbered from 0.
    reference_points, moving_points, settings
        The input.
    """

    model: str
    regularization: float
    degrees_of_freedom: float
    folded_fraction: float
    notes: tuple[str, ...]
    transform: Transform = field(repr=False)
    search: Search = field(repr=False)
    held_out_errors: Floats = field(repr=False)
    suspects: Flags = field(repr=False)
    weights: Floats = field(repr=False)
    reference_points: Floats = field(repr=False)
    moving_points: Floats = field(repr=False)
    settings: RegistrationSettings = field(repr=False)

    @property
    def automatic(self) -> Flags:
        """The (N,) pairs that were found in the images and not clicked."""
        return np.isin(np.arange(len(self.reference_points)), self.settings.automatic)

    @property
    def expected_error(self) -> float:
        """The mean held-out error of the pairs that the fit uses: what to expect between the landmarks.

        Matches cannot show an error that they all share, so with matches it is the clicks' mean, unless that is
        below the matches' own or so far above it that the clicks must be rough.
        """
        used, automatic = (self.weights > 0) & ~np.isnan(self.held_out_errors), self.automatic
        means = [
            float(self.held_out_errors[rows].mean()) for rows in (used & automatic, used & ~automatic) if rows.any()
        ]
        return float(np.clip(means[-1], means[0], _MOST_SHARED * means[0])) if means else math.nan
