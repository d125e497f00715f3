"""`supple align`."""

import numpy as np

from napari_supple import io
from napari_supple._compute.alignment.align import align_stack
from napari_supple._compute.alignment.result import Alignment
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.core.wording import counted
from napari_supple._workflows.jobs.images import note_image, open_mask
from napari_supple._workflows.jobs.kinds import output_kind
from napari_supple._workflows.jobs.outcome import Outcome
from napari_supple._workflows.jobs.outputs import rehearse, save_image
from napari_supple._workflows.jobs.settings import Align
from napari_supple._workflows.jobs.stacks import Stack
from napari_supple._workflows.jobs.tables import write_columns
from napari_supple._workflows.summaries import rounded, unit_of


def run(job: Align, outcome: Outcome, progress: Progress) -> None:
    (path,) = job.inputs
    kinds = {
        output: _kind(output.suffix.lower()) or output_kind(output, ["image"], job.format) for output in job.output
    }
    stack = Stack.open(path, job, job.frame_axis, job.spacing)
    note_image(outcome, path, stack.image)
    for output in (output for output, kind in kinds.items() if kind == "image"):
        rehearse(output, stack.image, job)
    alignment = align_stack(
        stack.frames(),
        grid=stack.grid,
        channel_axis=stack.channel_axes or None,
        mask=open_mask(job.mask) if job.mask else None,
        progress=progress,
        **job.picked("reference", "model", "template", "order"),
    )
    # The small files come first: they hold all that was measured, should the stack not fit on the disk.
    for output in sorted(kinds, key=lambda output: kinds[output] == "image"):
        if kinds[output] == "transform":
            io.write_transform(output, alignment.transforms)
        elif kinds[output] == "table":
            write_columns(output, _motion(alignment))
        else:
            save_image(output, stack.like(alignment.stack), job, progress, labels=job.order == 0)
    largest, unit = float(np.linalg.norm(alignment.shifts, axis=1).max()), unit_of(stack.grid)
    outcome.summary.append(
        f"Aligned {counted(len(alignment.shifts), 'frame')} to frame {alignment.reference} by the {alignment.model} "
        f"model. The largest shift is {rounded(largest)} {unit}."
    )
    outcome.note(alignment.notes)
    facts = ("reference", "model", "template", "shifts", "rotations", "deformations", "matched")
    outcome.facts |= {"unit": unit} | {name: getattr(alignment, name) for name in facts}


def _kind(suffix: str) -> str | None:
    return {".json": "transform", ".csv": "table", ".tsv": "table"}.get(suffix)


def _motion(alignment: Alignment) -> dict[str, list[object]]:
    axes = "zyx"[-alignment.shifts.shape[1] :]
    return {
        "frame": list(range(len(alignment.shifts))),
        **{f"shift_{axis}": shifts for axis, shifts in zip(axes, alignment.shifts.T.tolist(), strict=True)},
        "rotation": alignment.rotations.tolist(),
        "deformation": alignment.deformations.tolist(),
        "matched": alignment.matched.astype(int).tolist(),
    }
