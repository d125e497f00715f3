"""Both jobs on generated samples, checked against their truth and written as files."""

import json
from pathlib import Path
from typing import Any

import imageio.v3 as iio
import numpy as np

from napari_supple import data
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.manifold.averaging import average_frames
from napari_supple._compute.manifold.embedding import embed_stack
from napari_supple._workflows import figures
from napari_supple._workflows.exploration import describe
from napari_supple._workflows.placed_image import PlacedImage
from napari_supple._workflows.register_images import register_images
from napari_supple._workflows.summaries import describe_registration
from napari_supple._workflows.warp_images import warp_image

FILES = (
    "reference.png",
    "moving.png",
    "warped.png",
    "registration.png",
    "embedding.png",
    "averaging.png",
    "summary.json",
)


def write_demo(folder: Path, progress: Progress, *, overwrite: bool) -> dict[str, Any]:
    """Returns what it writes to summary.json."""
    if not overwrite and (existing := [name for name in FILES if (folder / name).exists()]):
        raise InputError(f"{folder} already holds {', '.join(existing)}. Choose another folder, or add --overwrite.")
    folder.mkdir(parents=True, exist_ok=True)
    summary = {
        "registration": _register_sections(folder, progress),
        "embedding": _embed_heart(folder, progress),
    }
    (folder / "summary.json").write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")
    return summary


def _register_sections(folder: Path, progress: Progress) -> dict[str, Any]:
    pair = data.sections()
    reference = PlacedImage((pair.reference_image,), pair.reference_grid, (0, 1), rgb=True)
    moving = PlacedImage((pair.moving_image,), pair.moving_grid, (0, 1), rgb=True)
    registration = register_images(reference, moving, (pair.reference_points, pair.moving_points), progress)
    warped = warp_image(moving, registration.transform, [reference.grid], progress, order=1, fill=0)
    for name, image in (("reference", reference), ("moving", moving), ("warped", warped)):
        iio.imwrite(folder / f"{name}.png", image.levels[0])
    names = [str(row) for row in range(len(pair.reference_points))]
    figure = figures.images_figure(reference, moving, registration, names, progress)
    figure.suptitle(describe_registration(registration)[0])
    figure.savefig(folder / "registration.png")
    points = pair.reference_points
    between = ((points[:, None] + points) / 2)[np.triu_indices(len(points), 1)]
    true_error = float(np.linalg.norm(registration.transform(between) - pair.truth(between), axis=1).mean())
    return {
        "summary": [
            *describe_registration(registration),
            f"True error between the landmarks: {true_error:.2f} {moving.grid.unit}.",
        ],
        "unit": moving.grid.unit,
        "expected_error": registration.expected_error,
        "true_error": true_error,
        "suspects": np.flatnonzero(registration.suspects).tolist(),
        "truly_mispaired": np.flatnonzero(pair.mispaired).tolist(),
    }


def _embed_heart(folder: Path, progress: Progress) -> dict[str, Any]:
    movie = data.heart()
    embedding = embed_stack(movie.stack, progress=progress)
    averaged = average_frames(movie.stack, embedding, progress=progress)
    figures.embedding_figure(embedding, describe(embedding)[0]).savefig(folder / "embedding.png")
    shown = [np.asarray(frames, float) for frames in (movie.stack, averaged)]
    middles = [frames[len(frames) // 2] for frames in shown], [frames[:, frames.shape[1] // 2] for frames in shown]
    figures.denoising_figure(*middles, 0).savefig(folder / "averaging.png")
    before, after = (float(np.sqrt(np.mean((frames - movie.clean) ** 2))) for frames in shown)
    return {
        "summary": [
            *describe(embedding),
            f"RMS error against the clean movie: {before:.0f} before averaging alike frames, {after:.0f} after.",
        ],
        "residual_variance": embedding.residual_variance.tolist(),
        "rms_error_before": before,
        "rms_error_after": after,
    }
