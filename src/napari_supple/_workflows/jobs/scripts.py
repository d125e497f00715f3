"""A job as a short program over the public API."""

from collections.abc import Sequence
from pathlib import Path

from napari_supple._compute.manifold.settings import SHAPE_METRICS
from napari_supple._workflows.jobs import embed
from napari_supple._workflows.jobs.kinds import output_kind
from napari_supple._workflows.jobs.python_code import call, changed, grid_code, literal, mask_code, reading
from napari_supple._workflows.jobs.registration_script import registration_lines
from napari_supple._workflows.jobs.settings import Align, Apply, Denoise, Embed, Job, Register, StackJob
from napari_supple._workflows.jobs.stacks import Stack

_PLAIN_ALIGN = {
    ".json": "supple.io.write_transform({}, alignment.transforms)",
    ".csv": 'np.savetxt({}, alignment.shifts, delimiter=",")',
}


def script_of(job: Job, unsaved: Sequence[Path]) -> str:
    if isinstance(job, Register):
        lines = registration_lines(job, unsaved)
    else:
        lines = _stack(job, bool(unsaved)) if isinstance(job, StackJob) else _apply(job)
    body = "\n".join(lines)
    head = [f"# First save the image as {path}." for path in unsaved] + ["import numpy as np"] * ("np." in body)
    return "\n".join([*head, "import napari_supple as supple", "", body, ""])


def _stack(job: StackJob, unsaved: bool) -> list[str]:
    spacing = getattr(job, "spacing", None)
    stack = None if unsaved else Stack.open(job.inputs[0], job, job.frame_axis, spacing)
    axis = stack.frame_axis if stack else job.frame_axis if isinstance(job.frame_axis, int) else 0
    channels = stack.channel_axes if stack else () if job.channel_axis is None else (job.channel_axis,)
    channel = repr(channels[0] if len(channels) == 1 else channels) if channels else None
    renamed = f".with_axes({stack.image.axes!r})" if stack and job.channel_axis is not None else ""
    lines = [
        f"image = {reading(job.inputs[0], job)}.transposed(){renamed}",
        f"stack = np.moveaxis(image.data, {axis}, 0)" if axis else "stack = image.data",
    ]

    def save(path: Path, frames: str) -> str:
        data = f"np.moveaxis({frames}, 0, {axis})" if axis else frames
        return call(
            "io.write_image", literal(path), data, grid="image.grid", axes="image.axes", time_step="image.time_step"
        )

    if isinstance(job, Denoise):
        options = changed(job, "quality", "strength", "metric", "rician")
        embedding = f"supple.io.read_embedding({literal(job.embedding)})" if job.embedding else None
        colourless = "False" if stack and stack.grid.ndim == 3 and stack.grid.shape[-1] in (3, 4) else None
        code = call("denoise_stack", "stack", **options, embedding=embedding, channel_axis=channel or colourless)
        return [*lines, f"denoised = {code}", save(job.output[0], "denoised")]
    if isinstance(job, Align):
        grid = (
            grid_code(stack.grid)
            if stack
            else spacing and f"supple.Grid(image.grid.shape[-{len(spacing)}:], {spacing})"
        )
        options = changed(job, "reference", "model", "template", "order")
        code = call(
            "align_stack", "stack", **options, grid=grid or None, channel_axis=channel, mask=mask_code(job.mask)
        )
        saves = (
            form.format(literal(path))
            if (form := _PLAIN_ALIGN.get(path.suffix.lower()))
            else save(path, "alignment.stack")
            for path in job.output
        )
        return [*lines, f"alignment = {code}", *saves]
    assert isinstance(job, Embed)
    steps = embed.spacing_for(job, stack) if stack else spacing if job.metric in SHAPE_METRICS else None
    options = changed(job, *embed.OPTIONS) | ({"spacing": repr(steps)} if steps and set(steps) != {1} else {})
    lines.append(
        f"embedding = {call('embed_stack', 'stack', **options, channel_axis=channel, mask=mask_code(job.mask))}"
    )
    for path in job.output:
        if (kind := output_kind(path, embed.KINDS)) == "image":
            lines.append(
                f"averaged = {call('average_frames', 'stack', 'embedding', **changed(job, 'n_average', 'along'))}"
            )
            lines.append(save(path, "averaged"))
        elif kind != "figure":
            lines.append(call("io.write_embedding", literal(path), "embedding"))
    return lines


def _apply(job: Job) -> list[str]:
    assert isinstance(job, Apply)
    options = {"order": "0"} if job.labels else changed(job, "order", "output_shape")
    fill = "0" if job.labels else "min(float(np.nanmin(image.data)), 0)"
    code = call("warp", "image.data", "transform", **options, cval=fill if job.cval is None else literal(job.cval))
    return [
        f"transform = {call('io.read_transform', literal(job.inputs[0]), **changed(job, 'frame'))}"
        + ".inverted()" * job.inverse,
        f"image = {reading(job.inputs[1], job)}",
        f"warped = {code}",
        call("io.write_image", literal(job.output[0]), "warped", grid="transform.reference_grid"),
    ]
