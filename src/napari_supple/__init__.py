"""Landmark registration with automatic smoothness, and embedding, denoising and alignment of stacks.

Names load on first use, so importing the package costs neither NumPy, numba, Qt nor napari.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from napari_supple import data as data
    from napari_supple import io as io
    from napari_supple._compute.alignment.align import align_stack as align_stack
    from napari_supple._compute.alignment.apply import warp_stack as warp_stack
    from napari_supple._compute.alignment.apply import warp_stack_points as warp_stack_points
    from napari_supple._compute.alignment.result import Alignment as Alignment
    from napari_supple._compute.core.errors import Cancelled as Cancelled
    from napari_supple._compute.core.errors import InputError as InputError
    from napari_supple._compute.core.grid import Grid as Grid
    from napari_supple._compute.denoising.denoise import denoise_stack as denoise_stack
    from napari_supple._compute.denoising.estimate import estimate_noise as estimate_noise
    from napari_supple._compute.denoising.noise_model import Noise as Noise
    from napari_supple._compute.denoising.preview import preview_denoising as preview_denoising
    from napari_supple._compute.manifold.averaging import average_frames as average_frames
    from napari_supple._compute.manifold.distances import image_distances as image_distances
    from napari_supple._compute.manifold.embedding import embed_stack as embed_stack
    from napari_supple._compute.manifold.gating import Gated as Gated
    from napari_supple._compute.manifold.gating import gate_frames as gate_frames
    from napari_supple._compute.manifold.placing import image_at as image_at
    from napari_supple._compute.manifold.placing import place_frames as place_frames
    from napari_supple._compute.manifold.remapping import Matched as Matched
    from napari_supple._compute.manifold.remapping import match_affine as match_affine
    from napari_supple._compute.manifold.remapping import match_gamma as match_gamma
    from napari_supple._compute.manifold.result import Embedding as Embedding
    from napari_supple._compute.matching.find import find_landmarks as find_landmarks
    from napari_supple._compute.matching.refine import refine_registration as refine_registration
    from napari_supple._compute.matching.snap import snap_point as snap_point
    from napari_supple._compute.registration.linear_model import LinearModel as LinearModel
    from napari_supple._compute.registration.linear_model import constant_flow_sampling as constant_flow_sampling
    from napari_supple._compute.registration.register import register_landmarks as register_landmarks
    from napari_supple._compute.registration.result import Registration as Registration
    from napari_supple._compute.registration.search import Search as Search
    from napari_supple._compute.registration.uncertainty import ErrorMap as ErrorMap
    from napari_supple._compute.resampling.warp import warp as warp
    from napari_supple._compute.transforms.transform import Transform as Transform

_HOMES = {
    "align_stack": "alignment.align",
    "warp_stack": "alignment.apply",
    "warp_stack_points": "alignment.apply",
    "Alignment": "alignment.result",
    "Cancelled": "core.errors",
    "InputError": "core.errors",
    "Grid": "core.grid",
    "denoise_stack": "denoising.denoise",
    "estimate_noise": "denoising.estimate",
    "Noise": "denoising.noise_model",
    "preview_denoising": "denoising.preview",
    "average_frames": "manifold.averaging",
    "image_distances": "manifold.distances",
    "embed_stack": "manifold.embedding",
    "Gated": "manifold.gating",
    "gate_frames": "manifold.gating",
    "image_at": "manifold.placing",
    "place_frames": "manifold.placing",
    "Matched": "manifold.remapping",
    "match_affine": "manifold.remapping",
    "match_gamma": "manifold.remapping",
    "Embedding": "manifold.result",
    "find_landmarks": "matching.find",
    "refine_registration": "matching.refine",
    "snap_point": "matching.snap",
    "LinearModel": "registration.linear_model",
    "constant_flow_sampling": "registration.linear_model",
    "register_landmarks": "registration.register",
    "Registration": "registration.result",
    "Search": "registration.search",
    "ErrorMap": "registration.uncertainty",
    "warp": "resampling.warp",
    "Transform": "transforms.transform",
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
