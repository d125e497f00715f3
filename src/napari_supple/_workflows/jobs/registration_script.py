"""`supple register` as Python."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from napari_supple._compute.core.errors import InputError
from napari_supple._compute.registration.settings import PHOTOMETRIC_CRITERIA
from napari_supple._workflows.jobs.fitting import SMOOTHNESS, options_of, pairs_of
from napari_supple._workflows.jobs.outcome import Outcome
from napari_supple._workflows.jobs.pairs import Side, Start, open_start
from napari_supple._workflows.jobs.python_code import call, changed, grid_code, literal, mask_code, reading
from napari_supple._workflows.jobs.register import order_of, output_kinds
from napari_supple._workflows.jobs.settings import Register
from napari_supple._workflows.workbench.pair import Pair

_NAMES = "reference", "moving"


def registration_lines(job: Register, unsaved: Sequence[Path]) -> list[str]:
    """The pairs and grids are written out, so the program does not depend on how a session is stored."""
    sessions = tuple(path for path in job.inputs if path.name.endswith(".supple.json"))
    if unsaved and not sessions:
        raise InputError("Save the images, or the session, first: the program needs to know where the images lie.")
    start = open_start(job.model_copy(update={"inputs": sessions}) if unsaved else job, Outcome())
    kinds, pairs = output_kinds(job, start), [pair for pair in pairs_of(job, start) if pair.active and pair.complete]
    compares = job.refine or not pairs or options_of(job, start).criterion in PHOTOMETRIC_CRITERIA
    lines = []
    for number, name in enumerate(_NAMES):
        points: Any = [list(pair.points[number] or ()) for pair in pairs]
        if start.sides:
            side = start.sides[number]
            points = side.geometry.to_world(points).tolist()
            lines.append(f"{name}_grid = {grid_code(side.geometry.grid)}")
            if compares or (name == "moving" and "image" in kinds.values()):
                path = side.path or Path(f"unsaved-{name}.tif")
                lines.append(f"{name} = {reading(path, job)}{'.transposed()' * side.transposed}.data")
        lines += [f"{name}_points = {points}"] * bool(pairs)
    lines += _fitting(job, start, pairs)
    for path, kind in kinds.items():
        if kind == "transform":
            lines.append(call("io.write_transform", literal(path), "registration.transform"))
        elif kind == "landmarks":
            lines.append(call("io.write_landmarks", literal(path), *(f"registration.{n}_points" for n in _NAMES)))
        elif kind == "image" and start.sides:
            lines.append(f"warped = {_warping(job, start.sides[1], order_of(job, start))}")
            lines.append(call("io.write_image", literal(path), "warped", grid="reference_grid"))
    return lines


def _fitting(job: Register, start: Start, pairs: Sequence[Pair]) -> list[str]:
    options = options_of(job, start)
    images = [_one_frame(name, side) for name, side in zip(_NAMES, start.sides or (), strict=False)]
    grids = {f"{name}_grid": f"{name}_grid" for name in _NAMES if start.sides}
    chosen: dict[str, str | None] = {**changed(options, *type(options).model_fields)}
    if options.criterion in PHOTOMETRIC_CRITERIA:
        chosen |= {"reference_image": images[0], "moving_image": images[1], "mask": mask_code(job.mask)}
    if not pairs:
        calls = [call("find_landmarks", *images, **grids)]
    else:
        flags = {name: _rows([getattr(pair, name) for pair in pairs]) for name in ("pinned", "automatic")}
        calls = [call("register_landmarks", "reference_points", "moving_points", **chosen, **flags, **grids)]
        calls += [call("refine_registration", "registration", *images)] * job.refine
    # Finding landmarks takes no options, and refining chooses the smoothness anew.
    if (not pairs and chosen) or (job.refine and job.model_fields_set & SMOOTHNESS):
        again = {"pinned": "registration.settings.pinned", "automatic": "registration.automatic"}
        calls.append(
            call("register_landmarks", *(f"registration.{n}_points" for n in _NAMES), **chosen, **again, **grids)
        )
    return [f"registration = {code}" for code in calls]


def _rows(flags: Sequence[bool]) -> str | None:
    rows = [row for row, flag in enumerate(flags) if flag]
    if len(rows) > 3 and len(rows) == len(flags) - rows[0]:
        return f"range({rows[0]}, {len(flags)})"
    return repr(rows) if rows else None


def _warping(job: Register, moving: Side, order: int) -> str:
    image = moving.image
    fill = job.cval if job.cval is not None else image.background() if image else 0
    return call(
        "warp",
        "moving",
        "registration.transform",
        order=None if order == 1 else str(order),
        cval=literal(fill) if fill else None,
        channel_axis=repr(image.channel_axes) if image and image.channel_axes else None,
    )


def _one_frame(name: str, side: Side) -> str:
    roles = side.geometry.roles
    return (
        name if set(roles) == {"space"} else f"{name}[{', '.join(':' if role == 'space' else '0' for role in roles)}]"
    )
