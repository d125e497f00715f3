"""`supple apply`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from napari_supple import io
from napari_supple._compute.core.checks import check_integer
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.core.wording import counted
from napari_supple._compute.transforms.transform import Transform
from napari_supple._workflows.jobs.apply_points import apply_to_points
from napari_supple._workflows.jobs.images import as_volume, in_unit, is_calibrated, note_image, open_image, placed
from napari_supple._workflows.jobs.kinds import kind_of, output_kind
from napari_supple._workflows.jobs.labels import are_labels
from napari_supple._workflows.jobs.outcome import Outcome
from napari_supple._workflows.jobs.outputs import save_image
from napari_supple._workflows.jobs.placement import grid_in, likely_placement, place
from napari_supple._workflows.jobs.settings import Apply
from napari_supple._workflows.jobs.stacks import Stack
from napari_supple._workflows.jobs.warping import save_warped, warped_file


def run(job: Apply, outcome: Outcome, progress: Progress) -> None:
    (source, path), (output,) = job.inputs, job.output
    kind = kind_of(path)
    if kind_of(source) == "session":
        raise InputError(f"{source.name} is a session. First run: supple register {source.name} -o warp.json")
    if kind not in ("image", "points"):
        raise InputError(f"{path.name} is a {kind} file. Give the transform first, then an image or points.")
    output_kind(output, [kind], job.format)
    if job.labels and job.order:
        raise InputError(f"Labels cannot be blended, so --labels takes no --order {job.order}.")
    transforms = transforms_in(source, job.frame)
    if kind == "points":
        apply_to_points(job, [with_stated_grids(transform, job) for transform in transforms], outcome)
    elif len(transforms) > 1:
        _apply_to_frames(job, transforms, outcome, progress)
    else:
        _apply_to_image(job, transforms[0], outcome, progress)


def transforms_in(path: Path, frame: int | None) -> Sequence[Transform]:
    transforms = io.read_transforms(path)
    if frame is None:
        return transforms
    check_integer(f"With {counted(len(transforms), 'transform')} in {path.name}, frame", frame, 0, len(transforms) - 1)
    return [transforms[frame]]


def with_stated_grids(transform: Transform, job: Apply) -> Transform:
    grids = [transform.reference_grid, transform.moving_grid]
    for side, path in enumerate((job.reference_grid, job.moving_grid)):
        if path:
            own = grid_in(path, transform.ndim, grids[side])
            grids[side] = _place(own, grids[side], path, transform, job, moving=bool(side))
    return replace(transform, reference_grid=grids[0], moving_grid=grids[1])


def _place(own: Grid, fitted: Grid | None, path: Path, transform: Transform, job: Apply, *, moving: bool) -> Grid:
    """Other programs' transforms are in world units. Ours may be in pixels, unless a grid of theirs says not."""
    grids = transform.reference_grid, transform.moving_grid
    maybe_pixels = job.inputs[0].suffix.lower() == ".json" and not any(grid and is_calibrated(grid) for grid in grids)
    answer = job.placement or (likely_placement(transform, own, moving=moving) if maybe_pixels else None)
    return place(own, fitted, answer, path.name, maybe_pixels=maybe_pixels)


def _apply_to_image(job: Apply, fitted: Transform, outcome: Outcome, progress: Progress) -> None:
    path, (output,) = job.inputs[1], job.output
    transform, file = with_stated_grids(fitted, job), open_image(path, job)
    source, target = transform.moving_grid, transform.reference_grid
    if job.inverse:
        source, target = target, source
    file = as_volume(file, source) if transform.ndim == 3 else file
    note_image(outcome, path, file)
    image = placed(file, transform.ndim, path.name)
    stated = job.reference_grid if job.inverse else job.moving_grid
    if stated and source and source.shape == image.grid.shape:
        source_grid = source
    else:
        own = in_unit(image.grid, (source or target or image.grid).unit)
        source_grid = _place(own, source, path, fitted, job, moving=not job.inverse)
    if target is None:
        target = source_grid
        if not job.output_shape:
            flag = "--moving-grid" if job.inverse else "--reference-grid"
            outcome.note([f"The transform names no grid for the output, so it takes the input's. Set one with {flag}."])
    target = in_unit(target, source_grid.unit)
    if job.output_shape:
        if len(job.output_shape) != target.ndim:
            raise InputError(f"--output-shape must give the {target.ndim} spatial lengths; got {job.output_shape}.")
        target = Grid(job.output_shape, affine=target.affine, unit=target.unit)
    if job.inverse:
        # The inverse is followed over the reference image, which is the input if the transform names none.
        transform = replace(transform, reference_grid=transform.reference_grid or source_grid).inverted()
    order, cval = _interpolation(job, file, outcome)
    warped = warped_file(file, replace(image, grid=source_grid), transform, target, progress, order, cval)
    save_warped(output, warped, job, progress, order)
    size, side = " x ".join(map(str, target.shape)), "moving" if job.inverse else "reference"
    outcome.summary.append(f"Warped {path.name} onto the {side} image's {size} pixels.")
    outcome.facts |= {"shape": warped.data.shape, "axes": warped.axes, "order": order}


def _apply_to_frames(job: Apply, transforms: Sequence[Transform], outcome: Outcome, progress: Progress) -> None:
    from napari_supple._compute.alignment.apply import warp_stack

    path, (output,) = job.inputs[1], job.output
    if job.reference_grid or job.moving_grid or job.output_shape:
        raise InputError("With a transform for each frame, the output keeps the input's grid, so none can be stated.")
    if (file := open_image(path, job)).data.ndim - file.rgb < 3:
        raise InputError(f"{job.inputs[0].name} is for {len(transforms)} frames. For one picture, add --frame NUMBER.")
    stack = Stack.open(path, job, job.frame_axis)
    note_image(outcome, path, stack.image)
    order, cval = _interpolation(job, stack.image, outcome)
    warped = warp_stack(
        stack.frames(),
        [transform.inverted() for transform in transforms] if job.inverse else transforms,
        grid=place(stack.grid, transforms[0].moving_grid, job.placement, path.name),
        order=order,
        cval=cval or 0,
        channel_axis=stack.channel_axes or None,
        progress=progress,
    )
    save_image(output, stack.like(warped), job, progress, labels=order == 0)
    outcome.summary.append(f"Warped each of the {len(transforms)} frames of {path.name} by its own transform.")
    outcome.facts |= {"shape": stack.image.data.shape, "axes": stack.image.axes, "order": order}


def _interpolation(job: Apply, file: io.Image, outcome: Outcome) -> tuple[int, float | None]:
    if are_labels(job.inputs[1], file, job, outcome):
        return 0, job.cval or 0
    return 1 if job.order is None else job.order, job.cval
