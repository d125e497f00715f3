"""The generated samples as layers, for File > Open Sample."""

from typing import Any

from napari_supple import data
from napari_supple._gui.layer_adapter import grid_placement, world_placement

LayerData = tuple[Any, dict[str, Any], str]


def sections() -> list[LayerData]:
    return _pair_layers(data.sections(), "section", point_size=32)


def volumes() -> list[LayerData]:
    return _pair_layers(data.volumes(), "volume", point_size=4)


def heart() -> list[LayerData]:
    return [(data.heart().stack, {"name": "heart", "rgb": False}, "image")]


def gait() -> list[LayerData]:
    return [(data.gait().stack, {"name": "gait", "rgb": False}, "image")]


def bird() -> list[LayerData]:
    return [(data.bird().stack, {"name": "bird", "rgb": False}, "image")]


def breath_hold() -> list[LayerData]:
    return [(data.breath_hold().stack, {"name": "breath hold", "rgb": False}, "image")]


def _pair_layers(pair: data.ImagePair, noun: str, point_size: float) -> list[LayerData]:
    images: list[LayerData] = []
    landmarks: list[LayerData] = []
    for side, image, grid, points, colour in (
        ("reference", pair.reference_image, pair.reference_grid, pair.reference_points, "cyan"),
        ("moving", pair.moving_image, pair.moving_grid, pair.moving_points, "yellow"),
    ):
        images.append(
            (
                image,
                {"name": f"{side} {noun}", "rgb": image.ndim > grid.ndim, **grid_placement(grid)},
                "image",
            )
        )
        look = {"name": f"{side} points", "size": point_size, "face_color": colour, "border_color": "black"}
        landmarks.append((points, look | world_placement(grid), "points"))
    return images + landmarks
