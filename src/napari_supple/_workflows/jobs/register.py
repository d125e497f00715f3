"""`supple register`."""

from pathlib import Path

import numpy as np

from napari_supple import io
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.progress import Progress
from napari_supple._workflows.jobs.fitting import Fit, fit
from napari_supple._workflows.jobs.kinds import output_kind
from napari_supple._workflows.jobs.outcome import Outcome
from napari_supple._workflows.jobs.outputs import rehearse
from napari_supple._workflows.jobs.pairs import Start, open_start
from napari_supple._workflows.jobs.settings import Register
from napari_supple._workflows.jobs.warping import save_warped, warped_file
from napari_supple._workflows.summaries import describe_registration, unit_of
from napari_supple._workflows.workbench.exchange import export_pairs

# In the order of writing: the warped image takes longest and is the likeliest to fail.
_KINDS = "transform", "landmarks", "report", "image"


def run(job: Register, outcome: Outcome, progress: Progress) -> None:
    start = open_start(job, outcome)
    kinds = output_kinds(job, start)
    for path, kind in kinds.items():
        if kind == "image" and start.sides:
            rehearse(path, start.sides[1].pixels()[0], job)
    found = fit(job, start, outcome, progress)
    transform = found.registration.transform
    _describe(found, start, outcome)
    for path in sorted(kinds, key=lambda path: _KINDS.index(kinds[path])):
        key = job.format if path in job.output else None
        if kinds[path] == "transform":
            outcome.note(io.write_transform(path, transform, format=key, progress=progress))
        elif kinds[path] == "landmarks":
            _save_pairs(path, key, found, start)
        elif kinds[path] == "report":
            from napari_supple._workflows.jobs.registration_report import write_registration_report

            write_registration_report(path, job, outcome, start, found, progress)
        elif start.sides:
            grid, order = start.sides[0].geometry.grid, order_of(job, start)
            warped = warped_file(*start.sides[1].pixels(), transform, grid, progress, order, job.cval)
            save_warped(path, warped, job, progress, order)


def order_of(job: Register, start: Start) -> int:
    return start.session.order if start.session and "order" not in job.model_fields_set else job.order


def output_kinds(job: Register, start: Start) -> dict[Path, str]:
    """With images, .nii and .zarr stand for the warped image; without, for a displacement field."""
    choices = ("image", "transform", "landmarks", "report") if start.sides else _KINDS
    kinds = {path: output_kind(path, choices, job.format) for path in job.output}
    if start.sides is None and "image" in kinds.values():
        raise InputError("A warped image needs both images: supple register REFERENCE MOVING LANDMARKS -o WARPED.")
    if job.transform:
        kinds[job.transform] = output_kind(job.transform, ["transform"])
    return kinds | ({job.report: "report"} if job.report else {})


def _describe(found: Fit, start: Start, outcome: Outcome) -> None:
    registration, names = found.registration, [pair.name for pair in found.used]
    headline, model, *notes = describe_registration(registration, names)
    known = start.sides or start.space == "pixel"
    unit = unit_of(registration.transform.moving_grid) if known else start.unit or "landmark units"
    outcome.summary += [headline.replace(" px;", f" {unit};", 1), model]
    outcome.note(note for note in notes if not note.startswith("Outside the"))  # Reading said so, with the cause.
    facts = ("model", "regularization", "degrees_of_freedom", "expected_error", "folded_fraction", "held_out_errors")
    outcome.facts |= {name: getattr(registration, name) for name in facts} | {
        "unit": unit,
        "names": names,
        "suspects": [found.used[row].name for row in np.flatnonzero(registration.suspects)],
        "automatic": np.count_nonzero(registration.automatic),
    }


def _save_pairs(path: Path, key: str | None, found: Fit, start: Start) -> None:
    if start.sides:
        export_pairs(path, key, found.pairs, [side.geometry for side in start.sides])
        return
    names = tuple(pair.name for pair in found.used)
    sides = found.registration.reference_points, found.registration.moving_points
    io.write_landmarks(path, *(io.Points(side, names, start.space, start.unit) for side in sides), format=key)
