"""Fitting as the workbench does, with or without images."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_supple._compute.core.arrays import Flags
from napari_supple._compute.core.checks import check_choice, check_integer, check_positive
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.registration.register import register_landmarks
from napari_supple._compute.registration.result import Registration
from napari_supple._compute.registration.settings import CRITERIA, MODELS, PHOTOMETRIC_CRITERIA
from napari_supple._compute.resampling.warp import warp
from napari_supple._compute.transforms.transform import Transform
from napari_supple._workflows.jobs.images import open_mask
from napari_supple._workflows.jobs.outcome import Outcome
from napari_supple._workflows.jobs.pairs import Side, Start
from napari_supple._workflows.jobs.settings import Register
from napari_supple._workflows.register_images import Region
from napari_supple._workflows.workbench.assistance import Assistant
from napari_supple._workflows.workbench.bench import Workbench
from napari_supple._workflows.workbench.pair import Pair
from napari_supple._workflows.workbench.solution import Problem
from napari_supple.io.session_file import FitOptions

SMOOTHNESS = {"regularization", "criterion"}
_NO_PAIRS = "No pair is both switched on and placed in both images, so there is nothing to fit."


class Options(FitOptions):
    """With the options that the workbench's form leaves out."""

    squared: bool = False
    n_folds: int = 5
    walk: str = "exact"


@dataclass(frozen=True, eq=False)
class Fit:
    """`used` are the rows of `registration`, out of all the `pairs`. `searched` has the score curve."""

    registration: Registration
    searched: Registration
    used: tuple[Pair, ...]
    pairs: tuple[Pair, ...]


def options_of(job: Register, start: Start) -> Options:
    check_choice("model", job.model, MODELS)
    check_choice("criterion", job.criterion, CRITERIA)
    if job.regularization != "auto" and not job.regularization >= 0:
        raise InputError(f"regularization must be auto or a number of at least 0; got {job.regularization}.")
    if job.flow_step is not None:
        check_positive("flow_step", job.flow_step)
    given = {name: getattr(job, name) for name in job.model_fields_set & set(Options.model_fields)}
    if given.get("regularization") == "auto":
        given["regularization"] = None
    return Options.model_construct(**(dict(start.session.options) if start.session else {}) | given)


def pairs_of(job: Register, start: Start) -> tuple[Pair, ...]:
    for row in job.pinned:
        check_integer("Each row in pinned", row, 0, len(start.pairs) - 1)
    return tuple(replace(pair, pinned=True) if row in job.pinned else pair for row, pair in enumerate(start.pairs))


def fit(job: Register, start: Start, outcome: Outcome, progress: Progress) -> Fit:
    options, pairs = options_of(job, start), pairs_of(job, start)
    photometric = options.criterion in PHOTOMETRIC_CRITERIA
    if job.mask and not photometric:
        raise InputError("--mask limits the photometric criteria. Choose one with --criterion, or leave it out.")
    if start.sides is None:
        if photometric or job.refine:
            raise InputError(f"{'--refine' if job.refine else 'This criterion'} compares the images, so name both.")
        return _fit_points(pairs, options, progress)
    bench = Workbench()
    bench.start_over(pairs)
    bench.geometries, bench.options = [side.geometry for side in start.sides], options
    if photometric:
        if start.session and start.session.region and not job.mask:
            raise InputError(f"The session compares only the layer {start.session.region!r}. Give it with --mask.")
        bench.images = [side.pixels()[1] for side in start.sides]
        bench.region = _region(job.mask, start.sides[0].geometry.grid) if job.mask else None
    if job.refine or not pairs:
        _add_matches(bench, start.sides, outcome, progress)
        # Matches put a session's smoothness back to automatic, but a flag still holds.
        bench.set_options(**{name: getattr(options, name) for name in job.model_fields_set & SMOOTHNESS})
    solution = _problem(bench).solve(progress)
    return Fit(solution.registration, solution.searched, solution.problem.pairs, bench.pairs)


def _problem(bench: Workbench) -> Problem:
    if (problem := bench.problem()) is None:
        raise InputError(_NO_PAIRS)
    return problem


def _add_matches(bench: Workbench, sides: tuple[Side, Side], outcome: Outcome, progress: Progress) -> None:
    geometries = [side.geometry for side in sides]
    assistant = Assistant([side.pixels()[1] for side in sides], geometries, [(0.0,) * len(g.shape) for g in geometries])
    found = assistant.refine(_problem(bench), progress) if bench.pairs else assistant.find(progress)
    if isinstance(found, str):
        outcome.note([found])
    else:
        assistant.add_matches(bench, found)


def _fit_points(pairs: tuple[Pair, ...], options: Options, progress: Progress) -> Fit:
    if not (used := tuple(pair for pair in pairs if pair.active and pair.complete)):
        raise InputError(_NO_PAIRS)
    reference, moving = np.array([pair.points for pair in used]).swapaxes(0, 1)
    given: dict[str, Any] = options.model_dump(exclude_none=True)
    found = register_landmarks(reference, moving, pinned=[pair.pinned for pair in used], progress=progress, **given)
    return Fit(found, found, used, pairs)


def _region(path: Path, reference: Grid) -> Region:
    mask = open_mask(path)
    if mask.shape != reference.shape:
        raise InputError(f"{path.name} must have the reference image's shape, {reference.shape}; got {mask.shape}.")

    def on(grid: Grid) -> Flags:
        still = Transform(np.eye(grid.ndim + 1))
        return np.asarray(warp(mask, still, reference_grid=grid, moving_grid=reference, order=0))

    return on
