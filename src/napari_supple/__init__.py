"""Landmark registration with automatic smoothness, and stack embedding.

Names load on first use, so importing the package costs neither NumPy, numba, Qt nor napari.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from napari_supple import data as data
    from napari_supple import io as io
    from napari_supple._compute.core.errors import Cancelled as Cancelled
    from napari_supple._compute.core.errors import InputError as InputError
    from napari_supple._compute.core.grid import Grid as Grid
    from napari_supple._compute.manifold.averaging import average_frames as average_frames
    from napari_supple._compute.manifold.distances import image_distances as image_distances
    from napari_supple._compute.manifold.embedding import Embedding as Embedding
    from napari_supple._compute.manifold.embedding import embed_stack as embed_stack
    from napari_supple._compute.registration.linear_model import LinearModel as LinearModel
    from napari_supple._compute.registration.linear_model import (
        constant_flow_sampling as constant_flow_sampling,
    )
    from napari_supple._compute.registration.register import register_landmarks as register_landmarks
    from napari_supple._compute.registration.result import Registration as Registration
    from napari_supple._compute.registration.search import Search as Search
    from napari_supple._compute.registration.uncertainty import ErrorMap as ErrorMap
    from napari_supple._compute.resampling.warp import warp as warp
    from napari_supple._compute.transforms.transform import Transform as Transform

_HOMES = {
    "Alignment": "alignment.result",
    "align_stack": "alignment.align",
    "warp_stack": "alignment.apply",
    "warp_stack_points": "alignment.apply",
    "Noise": "denoising.noise_model",
    "estimate_noise": "denoising.estimate",
    "preview_denoising": "denoising.preview",
    "snap_point": "matching.snap",
    "denoise_stack": "denoising.denoise",
    "find_landmarks": "matching.find",
    "refine_registration": "matching.refine",
    "Cancelled": "core.errors",
    "Embedding": "manifold.embedding",
    "ErrorMap": "registration.uncertainty",
    "Grid": "core.grid",
    "InputError": "core.errors",
    "Registration": "registration.result",
    "LinearModel": "registration.linear_model",
    "Search": "registration.search",
    "Transform": "transforms.transform",
    "average_frames": "manifold.averaging",
    "constant_flow_sampling": "registration.linear_model",
    "embed_stack": "manifold.embedding",
    "image_distances": "manifold.distances",
    "register_landmarks": "registration.register",
    "warp": "resampling.warp",
}
__all__ = ["data", "io", *_HOMES]


def __getattr__(name: str) -> Any:
    if name in ("data", "io"):
        return import_module(f"{__name__}.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version("napari-supple")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}._compute.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
