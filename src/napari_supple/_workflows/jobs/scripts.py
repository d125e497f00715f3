"""A job as a short program over the public API."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.manifold.settings import SHAPE_METRICS
from napari_supple._compute.registration.settings import PHOTOMETRIC_CRITERIA
from napari_supple._workflows.jobs import embed
from napari_supple._workflows.jobs.fitting import options_of, pairs_of
from napari_supple._workflows.jobs.images import is_calibrated
from napari_supple._workflows.jobs.kinds import output_kind
from napari_supple._workflows.jobs.outcome import Outcome
from napari_supple._workflows.jobs.pairs import Side, open_start
from napari_supple._workflows.jobs.register import order_of, output_kinds
from napari_supple._workflows.jobs.settings import Align, Apply, Denoise, Embed, Job, Register, StackJob
from napari_supple._workflows.jobs.stacks import Stack

_PLAIN_ALIGN = {
    ".json": "supple.io.write_transform({}, alignment.transforms)",
    ".csv": 'np.savetxt({}, alignment.shifts, delimiter=",")',
}


def script_of(job: Job, unsaved: Sequence[Path]) -> str:
    if isinstance(job, Register):
        lines = _register(job, unsaved)
    else:
        lines = _stack(job, bool(unsaved)) if isinstance(job, StackJob) else _apply(job)
    body = "\n".join(lines)
    head = [f"# First save the image as {path}." for path in unsaved] + ["import numpy as np"] * ("np." in body)
    used = [name for name in ("read_embedding", "write_embedding") if f"{name}(" in body]
    more = [f"from napari_supple.io.embedding_file import {name}" for name in used]
    return "\n".join([*head, "import napari_supple as supple", *more, "", body, ""])


def _call(function: str, *arguments: str, **keywords: str | None) -> str:
    given = [f"{name}={text}" for name, text in keywords.items() if text is not None]
    return f"supple.{function}({', '.join([*arguments, *given])})"


def _literal(value: Any) -> str:
    return (
        f"np.{value}"
        if str(value) in ("inf", "nan") and isinstance(value, float)
        else repr(str(value) if isinstance(value, Path) else value)
    )


def _changed(settings: Any, *names: str) -> dict[str, str]:
    defaults = type(settings).model_fields
    return {name: _literal(value) for name in names if (value := getattr(settings, name)) != defaults[name].default}


def _grid(grid: Grid) -> str:
    if not is_calibrated(grid):
        return f"supple.Grid({grid.shape})"
    plain = Grid(grid.shape, grid.spacing, grid.origin, unit=grid.unit) == grid
    place = f"{grid.spacing.tolist()}, {grid.origin.tolist()}" if plain else f"affine={grid.affine.tolist()}"
    return f"supple.Grid({grid.shape}, {place}, unit={grid.unit!r})"


def _read(path: Path, job: Job) -> str:
    return _call("io.read_image", _literal(path), **_changed(job, "axes", "series"))


def _mask(path: Path | None) -> str | None:
    return f"supple.io.read_image({_literal(path)}).data" if path else None


def _stack(job: StackJob, unsaved: bool) -> list[str]:
    spacing = getattr(job, "spacing", None)
    stack = None if unsaved else Stack.open(job.inputs[0], job, job.frame_axis, spacing)
    axis = stack.frame_axis if stack else job.frame_axis if isinstance(job.frame_axis, int) else 0
    channels = stack.channel_axes if stack else () if job.channel_axis is None else (job.channel_axis,)
    channel = repr(channels[0] if len(channels) == 1 else channels) if channels else None
    renamed = f".with_axes({stack.image.axes!r})" if stack and job.channel_axis is not None else ""
    lines = [
        f"image = {_read(job.inputs[0], job)}.transposed(){renamed}",
        f"stack = np.moveaxis(image.data, {axis}, 0)" if axis else "stack = image.data",
    ]

    def save(path: Path, frames: str) -> str:
        data = f"np.moveaxis({frames}, 0, {axis})" if axis else frames
        return _call(
            "io.write_image", _literal(path), data, grid="image.grid", axes="image.axes", time_step="image.time_step"
        )

    if isinstance(job, Denoise):
        options = _changed(job, "quality", "strength", "metric", "rician")
        embedding = job.embedding and f"read_embedding({_literal(job.embedding)})"
        colourless = "False" if stack and stack.grid.ndim == 3 and stack.grid.shape[-1] in (3, 4) else None
        call = _call("denoise_stack", "stack", **options, embedding=embedding, channel_axis=channel or colourless)
        return [*lines, f"denoised = {call}", save(job.output[0], "denoised")]
    if isinstance(job, Align):
        grid = _grid(stack.grid) if stack else spacing and f"supple.Grid(image.grid.shape[-{len(spacing)}:], {spacing})"
        options = _changed(job, "reference", "model", "template", "order")
        call = _call("align_stack", "stack", **options, grid=grid or None, channel_axis=channel, mask=_mask(job.mask))
        saves = (
            form.format(_literal(path))
            if (form := _PLAIN_ALIGN.get(path.suffix.lower()))
            else save(path, "alignment.stack")
            for path in job.output
        )
        return [*lines, f"alignment = {call}", *saves]
    assert isinstance(job, Embed)
    steps = embed.spacing_for(job, stack) if stack else spacing if job.metric in SHAPE_METRICS else None
    options = _changed(job, *embed.OPTIONS) | ({"spacing": repr(steps)} if steps and set(steps) != {1} else {})
    lines.append(f"embedding = {_call('embed_stack', 'stack', **options, channel_axis=channel, mask=_mask(job.mask))}")
    for path in job.output:
        if (kind := output_kind(path, embed.KINDS)) == "image":
            lines.append(
                f"averaged = {_call('average_frames', 'stack', 'embedding', **_changed(job, 'n_average', 'along'))}"
            )
            lines.append(save(path, "averaged"))
        elif kind != "figure":
            lines.append(f"write_embedding({_literal(path)}, embedding)")
    return lines


def _apply(job: Job) -> list[str]:
    assert isinstance(job, Apply)
    options = {"order": "0"} if job.labels else _changed(job, "order", "output_shape")
    fill = "0" if job.labels else "min(float(np.nanmin(image.data)), 0)"
    call = _call("warp", "image.data", "transform", **options, cval=fill if job.cval is None else _literal(job.cval))
    return [
        f"transform = {_call('io.read_transform', _literal(job.inputs[0]), **_changed(job, 'frame'))}"
        + ".inverted()" * job.inverse,
        f"image = {_read(job.inputs[1], job)}",
        f"warped = {call}",
        _call("io.write_image", _literal(job.output[0]), "warped", grid="transform.reference_grid"),
    ]


def _register(job: Register, unsaved: Sequence[Path]) -> list[str]:
    """The pairs and grids are written out, so the program does not depend on how a session is stored."""
    saved = tuple(path for path in job.inputs if path not in unsaved)
    sessions = tuple(path for path in saved if path.name.endswith(".supple.json"))
    if unsaved and not sessions:
        raise InputError("Save the images, or the session, first: the program needs to know where the images lie.")
    start = open_start(job.model_copy(update={"inputs": sessions if unsaved else saved}), Outcome())
    options, kinds = options_of(job, start), output_kinds(job, start)
    pairs = [pair for pair in pairs_of(job, start) if pair.active and pair.complete]
    compares = options.criterion in PHOTOMETRIC_CRITERIA
    lines, keywords = [], _changed(options, *type(options).model_fields)
    for number, name in enumerate(("reference", "moving")):
        points: Any = [list(pair.points[number] or ()) for pair in pairs]
        if start.sides:
            side = start.sides[number]
            points, keywords[f"{name}_grid"] = side.geometry.to_world(points).tolist(), f"{name}_grid"
            lines.append(f"{name}_grid = {_grid(side.geometry.grid)}")
            if compares or job.refine or not pairs or (number and "image" in kinds.values()):
                lines.append(f"{name} = {_pixels(job, side, name)}")
        lines += [f"{name}_points = {points}"] * bool(pairs)
    for name in ("pinned", "automatic"):
        if rows := [row for row, pair in enumerate(pairs) if getattr(pair, name)]:
            keywords[name] = f"range({rows[0]}, {len(pairs)})" if len(rows) == len(pairs) - rows[0] else repr(rows)
    images = [_one_frame(name, side) for name, side in zip(("reference", "moving"), start.sides or (), strict=False)]
    if compares:
        keywords |= {"reference_image": images[0], "moving_image": images[1]} | (
            {"mask": str(_mask(job.mask))} if job.mask else {}
        )
    if pairs:
        lines.append(f"registration = {_call('register_landmarks', 'reference_points', 'moving_points', **keywords)}")
        lines += [f"registration = {_call('refine_registration', 'registration', *images)}"] * job.refine
    else:
        lines.append(
            f"registration = {_call('find_landmarks', *images, reference_grid='reference_grid', moving_grid='moving_grid')}"
        )
    for path, kind in kinds.items():
        if kind == "transform":
            lines.append(_call("io.write_transform", _literal(path), "registration.transform"))
        elif kind == "landmarks":
            lines.append(
                _call(
                    "io.write_landmarks", _literal(path), "registration.reference_points", "registration.moving_points"
                )
            )
        elif kind == "image" and start.sides:
            image, order = start.sides[1].image, order_of(job, start)
            fill = job.cval if job.cval is not None else image.background() if image else 0
            keywords = ({"order": str(order)} if order != 1 else {}) | ({"cval": _literal(fill)} if fill else {})
            channels = repr(image.channel_axes) if image and image.channel_axes else None
            lines.append(
                f"warped = {_call('warp', 'moving', 'registration.transform', **keywords, channel_axis=channels)}"
            )
            lines.append(_call("io.write_image", _literal(path), "warped", grid="reference_grid"))
    return lines


def _pixels(job: Register, side: Side, name: str) -> str:
    if side.path is None:
        return f"supple.io.read_image('unsaved-{name}.tif').data"
    return f"{_read(side.path, job)}{'.transposed()' * side.transposed}.data"


def _one_frame(name: str, side: Side) -> str:
    roles = side.geometry.roles
    return (
        name if set(roles) == {"space"} else f"{name}[{', '.join(':' if role == 'space' else '0' for role in roles)}]"
    )
