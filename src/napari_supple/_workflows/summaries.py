"""Results in plain words and as curves, the same for every front end."""

import math
from dataclasses import dataclass

import numpy as np

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.core.wording import counted
from napari_supple._compute.registration.doubts import MODEL_NAMES
from napari_supple._compute.registration.result import Registration
from napari_supple._workflows.embed_and_average import EmbeddedStack

_SCORE_NAMES = {"photometric": "image difference", "photometric-correlation": "1 - |correlation|"}


def unit_of(grid: Grid | None) -> str:
    """Without a unit, world distances are pixels only if the spacing is 1."""
    if grid is None or (grid.unit is None and np.allclose(grid.spacing, 1)):
        return "px"
    return grid.unit or "world units"


def _rounded(value: float) -> str:
    return np.format_float_positional(value, 3, fractional=False, trim="-") if value > 1e-9 else "0"


def describe_spacing(grid: Grid) -> str:
    """
    >>> describe_spacing(Grid((4, 4), (2.5, 1.3661), unit="mm")), describe_spacing(Grid((4, 4)))
    ('2.5 x 1.37 mm', 'not calibrated')
    """
    unit = unit_of(grid)
    return "not calibrated" if unit == "px" else f"{' x '.join(map(_rounded, grid.spacing))} {unit}"


def describe_registration(registration: Registration) -> list[str]:
    """A headline, then details and notes."""
    transform, error = registration.transform, registration.expected_error
    headline = (
        "Error unknown" if math.isnan(error) else f"Expected error {_rounded(error)} {unit_of(transform.moving_grid)}"
    )
    suspects = int(registration.suspects.sum())
    blame = counted(suspects, "suspect pair") if suspects else "no suspect pairs"
    pairs = counted(len(registration.weights), "pair")
    model = f"{MODEL_NAMES[registration.model].capitalize()} in {transform.ndim}D from {pairs}"
    if registration.model == "ffd":
        model += f", with {registration.degrees_of_freedom:.1f} degrees of freedom"
    return [
        f"{headline}; {blame}; {'folds' if registration.folded_fraction else 'no folds'}.",
        f"{model}.",
        *registration.notes,
    ]


def describe_embedding(result: EmbeddedStack) -> list[str]:
    """A headline, then details and notes."""
    count, n_axes = result.embedding.coordinates.shape
    explained = 1 - result.embedding.residual_variance[n_axes - 1]
    where = "in the embedding" if result.along is None else f"along axis {result.along}"
    return [
        f"{count} frames; {n_axes} axes explain {explained:.1%} of their distances.",
        f"Each averaged frame is the mean of the {result.n_average} nearest {where}.",
        *result.embedding.notes,
    ]


@dataclass(frozen=True, eq=False)
class ScoreCurve:
    """Points are (degrees of freedom, score) rows."""

    line: Floats
    samples: Floats
    chosen: Floats
    score_name: str

    @property
    def score_range(self) -> tuple[float, float]:
        """What to show: an overfitted end can score so badly that it would flatten the minimum."""
        low = self.line[:, 1].min()
        high = min(self.line[:, 1].max(), 2 * max(self.line[0, 1], 1.5 * low))
        margin = 0.08 * (high - low) or 0.08 * abs(low) or 1
        return low - margin, high + margin


def score_curve(registration: Registration) -> ScoreCurve | None:
    """None if no smoothness was searched for."""
    search, settings = registration.search, registration.settings
    if not search.scores.size:
        return None
    samples = np.column_stack([search.degrees_of_freedom, search.scores])
    chosen = np.array([[registration.degrees_of_freedom, search.score]])
    line = np.vstack([samples, chosen, np.column_stack([search.backbone_degrees_of_freedom, search.backbone_scores])])
    line = line[np.argsort(line[:, 0])]
    error_name = f"held-out score ({unit_of(registration.transform.moving_grid)}{'²' * settings.squared})"
    name = _SCORE_NAMES.get(settings.criterion, error_name) if isinstance(settings.criterion, str) else "score"
    return ScoreCurve(line[np.isfinite(line[:, 1])], samples[np.isfinite(samples[:, 1])], chosen, name)
