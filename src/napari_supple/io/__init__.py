"""Reading and writing points, transforms and images. Names load on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from napari_supple.io.embedding_file import read_embedding as read_embedding
    from napari_supple.io.embedding_file import write_embedding as write_embedding
    from napari_supple.io.errors import AmbiguousFile as AmbiguousFile
    from napari_supple.io.formats import Format as Format
    from napari_supple.io.formats import file_filters as file_filters
    from napari_supple.io.formats import formats_for as formats_for
    from napari_supple.io.formats import suffixes as suffixes
    from napari_supple.io.images.files import read_image as read_image
    from napari_supple.io.images.files import write_image as write_image
    from napari_supple.io.images.image import Image as Image
    from napari_supple.io.points.files import read_landmarks as read_landmarks
    from napari_supple.io.points.files import read_points as read_points
    from napari_supple.io.points.files import write_landmarks as write_landmarks
    from napari_supple.io.points.files import write_points as write_points
    from napari_supple.io.points.outside import Outside as Outside
    from napari_supple.io.points.outside import points_outside as points_outside
    from napari_supple.io.points.sets import Landmarks as Landmarks
    from napari_supple.io.points.sets import Points as Points
    from napari_supple.io.transforms.files import read_transform as read_transform
    from napari_supple.io.transforms.files import read_transforms as read_transforms
    from napari_supple.io.transforms.files import write_transform as write_transform

_HOMES = {
    **dict.fromkeys(("read_embedding", "write_embedding"), "embedding_file"),
    "AmbiguousFile": "errors",
    **dict.fromkeys(("Format", "file_filters", "formats_for", "suffixes"), "formats"),
    **dict.fromkeys(("read_image", "write_image"), "images.files"),
    "Image": "images.image",
    **dict.fromkeys(("read_landmarks", "read_points", "write_landmarks", "write_points"), "points.files"),
    **dict.fromkeys(("Outside", "points_outside"), "points.outside"),
    **dict.fromkeys(("Landmarks", "Points"), "points.sets"),
    **dict.fromkeys(("read_transform", "read_transforms", "write_transform"), "transforms.files"),
}
__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
