"""OME-Zarr (read from 0.1 to 0.6, written as 0.5) and plain zarr."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from zarr.storage import LocalStore

from napari_supple._compute.core.arrays import Floats, ImageLike
from napari_supple._compute.core.errors import InputError
from napari_supple.io.errors import check_relative
from napari_supple.io.images.calibration import plain_placement, record_of, restored
from napari_supple.io.images.files import ZARR_MARKS
from napari_supple.io.images.image import Image, calibrated_image, looks_like_colour, unknown_axes
from napari_supple.io.images.lazy import lazy_array
from napari_supple.io.images.output import Output
from napari_supple.io.images.pyramid import halvings
from napari_supple.io.images.series import chosen
from napari_supple.io.images.zarr_levels import store_levels
from napari_supple.io.units import in_seconds, long_name

_TYPES = {"t": "time", "c": "channel"}
_LETTERS = {"time": "t", "channel": "c", "displacement": "c"}


def open_node(path: Path) -> Any:
    if not any((path / mark).is_file() for mark in ZARR_MARKS):
        raise ValueError("it is not a folder with zarr metadata in it")
    return zarr.open(LocalStore(path, read_only=True), mode="r")


def multiscale_of(node: Any) -> Any:
    attributes = dict(node.attrs)
    return next(iter(attributes.get("ome", attributes).get("multiscales", [])), None)


def read(path: Path, series: str | None) -> Image:
    node = open_node(path)
    if isinstance(node, zarr.Array):
        return _read_array(path, node)
    if multiscale := multiscale_of(node):
        return restored(_read_multiscale(path, multiscale), node.attrs.get("supple"))
    names = sorted(name for name in node if name != "OME")
    if not names:
        raise ValueError("it holds no array")
    return read(path / chosen(path, names, series), None)


def _lazy(path: Path, array: Any) -> ImageLike:
    layout = {key: value for key, value in array.metadata.to_dict().items() if key != "attributes"}
    if array.dtype.kind not in "buif" or "pickle" in json.dumps(layout, default=repr).lower():
        raise ValueError("it holds Python objects or text, which are never unpacked")
    return lazy_array(path, array.__getitem__, array.shape, array.dtype, array.chunks)


def _read_array(path: Path, array: Any) -> Image:
    names = getattr(array.metadata, "dimension_names", None) or array.attrs.get("_ARRAY_DIMENSIONS") or ()
    axes = "".join(_letter({"name": name}) for name in names)
    data, axes = _lazy(path, array), axes if "y" in axes and "x" in axes else unknown_axes(array.shape)
    (data,), axes = _space_in_order([data], axes)
    image = calibrated_image([data], axes, {}, {}, rgb=axes[-1] == "c" and looks_like_colour(data.shape))
    return restored(image, array.attrs.get("supple"), has_spacing=False)


def _letter(axis: dict[str, Any]) -> str:
    name = str(axis["name"]).lower()
    return name if name in tuple("tczyx") else _LETTERS.get(axis.get("type") or name, "?")


def _space_in_order(levels: list[ImageLike], axes: str) -> tuple[list[ImageLike], str]:
    space = iter(axis for axis in "zyx" if axis in axes)
    order = [axes.index(next(space)) if axis in "zyx" else number for number, axis in enumerate(axes)]
    return [level.transpose(order) for level in levels], "".join(axes[number] for number in order)


def _read_multiscale(path: Path, multiscale: dict[str, Any]) -> Image:
    datasets, levels = multiscale["datasets"], []
    for dataset in datasets:
        check_relative(dataset["path"])
        levels.append(_lazy(path, open_node(path / dataset["path"])))
    moves, notes = list(datasets[0].get("coordinateTransformations", [])), []
    if systems := multiscale.get("coordinateSystems"):
        output = moves[0].get("output") if moves else None
        name = output.get("name") if isinstance(output, dict) else output
        described = next((system for system in systems if system["name"] == name), systems[0])["axes"]
        if multiscale.get("coordinateTransformations"):
            notes.append("The file has further coordinate systems. The image is placed in its own.")
    else:
        described = multiscale.get("axes", list("tczyx"[-levels[0].ndim :]))
        moves += multiscale.get("coordinateTransformations") or []
    described = [{"name": axis} if isinstance(axis, str) else axis for axis in described]
    axes = "".join(map(_letter, described))
    scale, shift = _scale_and_shift(moves, np.ones(len(axes)), np.zeros(len(axes)))
    steps = {axis: (scale[number], described[number].get("unit")) for number, axis in enumerate(axes)}
    origins, time_step = dict(zip(axes, shift, strict=True)), in_seconds(*steps["t"]) if "t" in steps else None
    levels, axes = _space_in_order(levels, axes)
    rgb = axes[-1] == "c" and looks_like_colour(levels[0].shape)
    return calibrated_image(levels, axes, steps, origins, rgb=rgb, time_step=time_step, notes=notes)


def _scale_and_shift(moves: list[dict[str, Any]], scale: Floats, shift: Floats) -> tuple[Floats, Floats]:
    for move in moves:
        if move["type"] == "sequence":
            scale, shift = _scale_and_shift(move["transformations"], scale, shift)
        elif move["type"] == "scale":
            scale, shift = scale * move["scale"], shift * move["scale"]
        elif move["type"] == "translation":
            shift = shift + move["translation"]
        elif move["type"] != "identity":
            raise ValueError(f"its pixels are placed by a transformation of type {move['type']!r}")
    return scale, shift


def check_replaceable(path: Path) -> None:
    if path.is_file() or (path.is_dir() and any(path.iterdir()) and not any((path / m).exists() for m in ZARR_MARKS)):
        raise InputError(f"{path} exists and is not a zarr folder, so it is left alone. Choose another name.")


def described_axes(image: Image) -> list[dict[str, str]]:
    units = {"t": "second" if image.time_step else None, "c": None}
    described = [
        {"name": axis, "type": _TYPES.get(axis, "space"), "unit": units.get(axis, long_name(image.grid.unit))}
        for axis in image.axes
    ]
    return [{key: value for key, value in axis.items() if value} for axis in described]


def placement(image: Image, zoom: Floats, picked: bool = False) -> list[dict[str, Any]]:
    """Of a level whose pixels each stand for `zoom` pixels of `image`."""
    spacing, origin = plain_placement(image)
    scale = np.array([(spacing | {"t": image.time_step or 1}).get(axis, 1.0) for axis in image.axes])
    shift = [origin.get(axis, 0.0) for axis in image.axes] + scale * (zoom - 1) / 2 * (not picked)
    return [{"type": "scale", "scale": (scale * zoom).tolist()}, {"type": "translation", "translation": shift.tolist()}]


def write(output: Output) -> None:
    check_replaceable(output.path)
    image = replace(output.image, rgb=False).transposed()
    steps = halvings(image, output.pyramid)
    folders = [output.draft / str(number) for number in range(len(steps) + 1)]
    store_levels(folders, image.data, image.axes, steps, output.labels, output.progress)
    datasets = [
        {"path": str(number), "coordinateTransformations": placement(image, zoom, output.labels)}
        for number, zoom in enumerate(np.cumprod([(1.0,) * len(image.axes), *steps], axis=0))
    ]
    ome: dict[str, Any] = {"version": "0.5", "multiscales": [{"axes": described_axes(image), "datasets": datasets}]}
    if output.image.rgb and image.data.dtype == np.uint8 and image.length("c") == 3:
        window = {"min": 0, "max": 255, "start": 0, "end": 255}
        channels = [{"color": colour, "window": window, "active": True} for colour in ("FF0000", "00FF00", "0000FF")]
        ome["omero"] = {"channels": channels, "rdefs": {"model": "color"}}
    # Last, so that what a kill leaves in the hidden folder is no image.
    zarr.create_group(LocalStore(output.draft), attributes={"ome": ome, "supple": record_of(output.image)})


def write_plain(output: Output) -> None:
    check_replaceable(output.path)
    image = output.image
    (array,) = store_levels([output.draft], image.data, image.axes, [], output.labels, output.progress)
    array.attrs["supple"] = record_of(image)
