"""Which pair a new point belongs to."""

import math
from collections.abc import Sequence

import numpy as np

from napari_supple._compute.registration.pairs import usual_gap
from napari_supple._workflows.workbench.pair import MOVING, Pair, Point
from napari_supple._workflows.workbench.solution import Solution

_ERRORS_IN_REACH = 3
_GAPS_IN_REACH = 0.15


def pair_for(
    side: int, point: Point, waiting: Sequence[Pair], solution: Solution | None, *, clicked: bool
) -> Pair | None:
    """One of the pairs that lack a point on `side`, or None for a new pair. `waiting` is in the order of asking.

    A point joins the pair that it lies close to, by the fit or by where a deleted point was. Failing that, a click
    answers the first pair that never had a partner. A copy, or a click far from a deleted point, starts a new pair.
    """
    if restored := [pair for pair in waiting if pair.former is not None and np.allclose(pair.former, point)]:
        return restored[0]
    if solution is None or len(solution.problem.pairs) <= solution.registration.transform.ndim:
        return waiting[0] if waiting and clicked else None
    geometry, registration = solution.problem.geometries[side], solution.registration

    def distance(pair: Pair) -> float:
        other = pair.points[1 - side]
        places = [place for place in (other and solution.partner(1 - side, other), pair.former) if place]
        return float(np.linalg.norm(geometry.to_world(places) - geometry.to_world([point]), axis=1).min(initial=np.inf))

    gap = usual_gap(registration.moving_points)
    reach = np.clip(_ERRORS_IN_REACH * np.nan_to_num(registration.expected_error), _GAPS_IN_REACH * gap, gap / 2)
    reach /= 1 if side == MOVING else solution.scale
    distances = [distance(pair) for pair in waiting]
    if min(distances, default=math.inf) <= reach:
        return waiting[int(np.argmin(distances))]
    return next((pair for pair in waiting if pair.former is None and clicked), None)
