"""`supple convert`."""

from dataclasses import replace
from pathlib import Path

from napari_supple import io
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.core.wording import counted
from napari_supple._workflows.jobs.apply import transforms_in
from napari_supple._workflows.jobs.images import as_volume, in_unit, note_image, open_image
from napari_supple._workflows.jobs.kinds import kind_of, kind_or_field, output_kind
from napari_supple._workflows.jobs.outcome import Outcome, flag
from napari_supple._workflows.jobs.outputs import save_image
from napari_supple._workflows.jobs.placement import grid_for, grid_in
from napari_supple._workflows.jobs.points import note_outside, open_pairs, open_points_or_pairs, save_points
from napari_supple._workflows.jobs.settings import Convert, Register
from napari_supple._workflows.jobs.stacks import respaced
from napari_supple.io.embedding_file import read_embedding
from napari_supple.io.units import length_unit

_OPTIONS = {
    "image": {"unit", "spacing", "labels"},
    "points": {"grid"},
    "landmarks": {"reference_grid", "moving_grid"},
    "transform": {"inverse", "unit", "frame", "grid", "reference_grid", "moving_grid"},
}


def run(job: Convert, outcome: Outcome, progress: Progress) -> None:
    path, (output,) = job.inputs[0], job.output
    if len(job.inputs) == 2:
        if {kind_of(path) for path in job.inputs} != {"points"}:
            raise InputError("Two inputs must be the reference and the moving points. Otherwise give one.")
        return _convert_pairs(job, open_pairs(job.inputs, job), outcome)
    match kind_or_field(path):
        case "image":
            _convert_image(job, outcome, progress)
        case "transform":
            _convert_transform(job, outcome, progress)
        case "session":
            _convert_session(job, outcome)
        case "embedding":
            from napari_supple._workflows.jobs.embed import save_embedding

            save_embedding(output, _checked(job, "embedding", "table", "figure"), read_embedding(path))
        case _:
            found = open_points_or_pairs(path, job)
            if isinstance(found, io.Landmarks):
                _convert_pairs(job, found, outcome)
            else:
                _convert_points(job, found, outcome)


def _checked(job: Convert, *kinds: str) -> str:
    """The kind of the output. An option that would do nothing is refused."""
    for name in sorted(set.union(*_OPTIONS.values()) - _OPTIONS.get(kinds[0], set())):
        if getattr(job, name) is not Convert.model_fields[name].default:
            raise InputError(f"{flag(name)} does not apply to {job.inputs[0].name}, which holds {kinds[0]} data.")
    return output_kind(job.output[0], kinds, job.format)


def _convert_image(job: Convert, outcome: Outcome, progress: Progress) -> None:
    _checked(job, "image")
    image, unit = open_image(job.inputs[0], job), length_unit(job.unit)
    if job.unit and not unit:
        raise InputError(f"--unit must be a length, such as mm, um or nm; got {job.unit!r}.")
    if job.spacing:
        image = as_volume(image) if len(job.spacing) == 3 else image
        grid = respaced(in_unit(image.grid, unit), job.spacing, unit or image.grid.unit)
    elif unit and not image.grid.unit:
        grid = Grid(image.grid.shape, affine=image.grid.affine, unit=unit)
    else:
        grid = in_unit(image.grid, unit)
    note_image(outcome, job.inputs[0], image)
    save_image(job.output[0], replace(image, grid=grid), job, progress, labels=job.labels)
    outcome.summary.append(f"Converted an image of shape {image.data.shape} with axes {image.axes}.")


def _convert_transform(job: Convert, outcome: Outcome, progress: Progress) -> None:
    transforms = transforms_in(job.inputs[0], job.frame)
    _checked(job, "transform")
    field, reference, moving = _grids(transforms[0].ndim, job.grid, job.reference_grid, job.moving_grid)
    transforms = [
        replace(
            one,
            reference_grid=in_unit(reference, (one.reference_grid or reference).unit)
            if reference
            else one.reference_grid,
            moving_grid=in_unit(moving, (one.moving_grid or moving).unit) if moving else one.moving_grid,
        )
        for one in transforms
    ]
    options = job.picked("inverse", "unit", "format")
    outcome.note(io.write_transform(job.output[0], transforms, grid=field, progress=progress, **options))
    outcome.summary.append(f"{'Inverted' if job.inverse else 'Converted'} {counted(len(transforms), 'transform')}.")


def _convert_points(job: Convert, points: io.Points, outcome: Outcome) -> None:
    _checked(job, "points")
    grid = grid_for(job.grid, points)
    outcome.note(points.notes)
    note_outside(outcome, points, grid, None, "their image")
    save_points(job.output[0], points, grid, job, as_pixels=False)
    outcome.summary.append(f"Converted {counted(len(points), 'point')}.")


def _convert_pairs(job: Convert, pairs: io.Landmarks, outcome: Outcome) -> None:
    if job.format is None and job.output[0].name.lower().endswith((".mrk.json", ".fcsv", ".pts", ".mps", ".roi")):
        question = f"{job.output[0].name} can hold one set of points, and these are pairs. Which side is meant?"
        raise io.AmbiguousFile(question, "side", ("reference", "moving"))
    _checked(job, "landmarks")
    reference, moving = (
        grid_for(job.reference_grid, pairs.reference_points),
        grid_for(job.moving_grid, pairs.moving_points),
    )
    outcome.note(pairs.notes)
    note_outside(outcome, pairs.reference_points, reference, moving, "the reference image")
    note_outside(outcome, pairs.moving_points, moving, reference, "the moving image")
    io.write_landmarks(job.output[0], pairs, reference_grid=reference, moving_grid=moving, format=job.format)
    outcome.summary.append(f"Converted {counted(len(pairs.active), 'pair')}.")


def _convert_session(job: Convert, outcome: Outcome) -> None:
    from napari_supple._workflows.jobs.pairs import open_start
    from napari_supple._workflows.workbench.exchange import export_pairs

    _checked(job, "landmarks")
    start = open_start(Register(inputs=job.inputs), outcome)
    if not start.pairs:
        raise InputError(f"{job.inputs[0].name} holds no pairs.")
    export_pairs(job.output[0], job.format, start.pairs, [side.geometry for side in start.sides or ()])
    outcome.summary.append(f"Converted {counted(len(start.pairs), 'pair')}.")


def _grids(ndim: int, *paths: Path | None) -> list[Grid | None]:
    return [grid_in(path, ndim) if path else None for path in paths]
