"""The one line that says what to do next."""

import numpy as np

from napari_supple._compute.core.wording import numbered
from napari_supple._workflows.workbench.bench import Workbench
from napari_supple._workflows.workbench.pair import SIDE_NAMES, SIDES

_GOOD_START = 10


def obstacle(bench: Workbench) -> str | None:
    """Why no landmark can be placed."""
    for side in SIDES:
        if bench.images[side] is None:
            return f"Choose the {SIDE_NAMES[side]} image above.{' Your pairs are kept.' * bool(bench.pairs)}"
    reference, moving = (image.grid.ndim for image in bench.images if image)
    if reference != moving:
        return f"The reference has {reference} axes of space and the moving image {moving}. Match them under Axes."
    return None


def depth_is_doubtful(bench: Workbench) -> bool:
    """Landmarks on one and the same slice of both images suggest that the first axis is not depth."""
    problem = bench.problem()
    if problem is None or problem.geometries[0].grid.ndim == 2 or len(problem.pairs) < 2:
        return False
    slices = [pair.points[side][problem.geometries[side].axes[0]] for pair in problem.pairs for side in SIDES]  # type: ignore[index]
    return bool(np.ptp(slices) < 0.5)


FLAT_ADVICE = "All landmarks lie on one slice. Add some on others, or under Axes call that axis time or channel."


def next_step(bench: Workbench, *, can_adopt: bool = False) -> str:
    if reason := obstacle(bench):
        return reason
    where, complete = f"on the {SIDE_NAMES[bench.focus]} image", sum(pair.complete for pair in bench.pairs)
    if pair := bench.awaited:
        accept = ", or press Enter to accept the ring" * bool(bench.proposal)
        return f"{'Click' if bench.picking else 'Press Pick and click'} pair {pair.name} {where}{accept}."
    if bench.proposal:
        return f"Click a landmark near the ring {where}, or press Enter to accept it."
    if halves := [pair.name for pair in bench.pairs if not pair.complete and not bench.picking]:
        return f"Press Pick to finish {numbered('pair', halves)}, or delete the row."
    if not bench.pairs and not bench.picking:
        return (
            "Press Adopt to use your Points layers, or Pick to start afresh." if can_adopt else "Press Pick to start."
        )
    solution = bench.solution
    if solution and (wrong := [p.name for p in bench.pairs if solution.suspects(p) and not p.automatic]):
        return f"Check {numbered('pair', wrong)}: select the row, then drag the point or switch it off."
    if complete > 3 and depth_is_doubtful(bench):
        return FLAT_ADVICE
    if not bench.picking:
        return "Press Pick to add pairs." if complete < _GOOD_START else "Drag points to correct them, or press Apply."
    if complete < _GOOD_START:
        return f"Click a landmark {where}. About {_GOOD_START}, well spread, make a good start."
    return f"Click another landmark {where}, or press Pick again to see the warp."
