"""Results in plain words and as curves, the same for every front end."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_supple._compute.alignment.result import Alignment
from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.core.wording import counted, numbered
from napari_supple._compute.registration.doubts import MODEL_NAMES
from napari_supple._compute.registration.result import Registration

_PAIR_LIST = re.compile(r"\b[Pp]airs? \d+(, \d+)*( and \d+( more)?)?")
_ROW = re.compile(r"\b\d+\b(?! more)")
_SCORE_NAMES = {"photometric": "image difference", "photometric-correlation": "1 - |correlation|"}


def unit_of(grid: Grid | None) -> str:
    """Without a unit, world distances are pixels only if the spacing is 1."""
    if grid is None or (grid.unit is None and np.allclose(grid.spacing, 1)):
        return "px"
    return grid.unit or "world units"


def rounded(value: float) -> str:
    return np.format_float_positional(value, 3, fractional=False, trim="-") if value > 1e-9 else "0"


def describe_spacing(grid: Grid) -> str:
    """
    >>> describe_spacing(Grid((4, 4), (2.5, 1.3661), unit="mm")), describe_spacing(Grid((4, 4)))
    ('2.5 x 1.37 mm', 'not calibrated')
    """
    unit = unit_of(grid)
    return "not calibrated" if unit == "px" else f"{' x '.join(map(rounded, grid.spacing))} {unit}"


def describe_registration(registration: Registration, names: Sequence[str] | None = None) -> list[str]:
    """A headline, then details and notes. Pairs are called by `names`, or else by their rows."""
    transform, error = registration.transform, registration.expected_error
    headline = (
        "Error unknown" if math.isnan(error) else f"Expected error {rounded(error)} {unit_of(transform.moving_grid)}"
    )
    suspects = np.flatnonzero(registration.suspects & ~registration.automatic)
    blame = (
        f"{numbered('pair', suspects)} look{'s' * (len(suspects) == 1)} wrong" if suspects.size else "no suspect pairs"
    )
    pairs = counted(len(registration.weights), "pair")
    if n_automatic := np.count_nonzero(registration.automatic):
        pairs += f", {n_automatic} of them automatic"
    model = f"{MODEL_NAMES[registration.model].capitalize()} in {transform.ndim}D from {pairs}"
    if registration.model == "ffd":
        model += f", with {registration.degrees_of_freedom:.1f} degrees of freedom"
    lines = [
        f"{headline}; {blame}; {'folds' if registration.folded_fraction else 'no folds'}.",
        f"{model}.",
        *registration.notes,
    ]
    if names is None:
        return lines
    return [_PAIR_LIST.sub(lambda found: _ROW.sub(lambda row: names[int(row[0])], found[0]), line) for line in lines]


def describe_alignment(alignment: Alignment) -> list[str]:
    """A headline, then notes."""
    largest, unit = np.linalg.norm(alignment.shifts, axis=1).max(), unit_of(alignment.transforms[0].moving_grid)
    return [
        f"Aligned {counted(len(alignment.shifts), 'frame')} to frame {alignment.reference} by the {alignment.model} "
        f"model. The largest shift is {rounded(largest)} {unit}.",
        *alignment.notes,
    ]


@dataclass(frozen=True, eq=False)
class ScoreCurve:
    """Points are (degrees of freedom, score) rows."""

    line: Floats
    samples: Floats
    chosen: Floats
    score_name: str
    regularizations: Floats

    def regularization_at(self, degrees_of_freedom: float) -> float:
        return math.exp(np.interp(degrees_of_freedom, self.line[:, 0], np.log(self.regularizations)))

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
    values = np.concatenate([search.regularizations, [search.regularization], search.backbone_regularizations])
    order = [row for row in np.argsort(-values) if np.isfinite(line[row, 1])]
    error_name = f"held-out score ({unit_of(registration.transform.moving_grid)}{'²' * settings.squared})"
    name = _SCORE_NAMES.get(settings.criterion, error_name) if isinstance(settings.criterion, str) else "score"
    return ScoreCurve(line[order], samples[np.isfinite(samples[:, 1])], chosen, name, values[order])
