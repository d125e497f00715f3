"""Saved figures, drawn without a display."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.registration.result import Registration
from napari_supple._workflows.pictures import cuts, display_limits
from napari_supple._workflows.placed_image import PlacedImage
from napari_supple._workflows.summaries import ScoreCurve
from napari_supple._workflows.workbench.composite import checkerboard

if TYPE_CHECKING:
    from napari_supple._compute.denoising.noise_model import Noise
    from napari_supple._compute.manifold.result import Embedding

_WIDTH = 14
_MOST_NAMED = 20


def images_figure(
    reference: PlacedImage, moving: PlacedImage, registration: Registration, names: Sequence[str], progress: Progress
) -> Figure:
    """Both images with their landmarks, and the warped one against the reference. A volume has a row for each axis."""
    rows = list(zip(cuts(reference.grid), cuts(moving.grid), strict=True))
    figure = Figure(figsize=(_WIDTH, 3.8 * len(rows)), layout="constrained")
    for panels, (cut, moving_cut) in zip(figure.subplots(len(rows), 4, squeeze=False), rows, strict=True):
        fixed, warped = cut.picture(reference, None, progress), cut.picture(moving, registration.transform, progress)
        overlay = np.stack([_grey(fixed), _grey(warped), _grey(fixed)], axis=-1)
        pictures = fixed, moving_cut.picture(moving, None, progress), checkerboard(fixed, warped), overlay
        titles = "Reference", "Moving", "Reference and warped, chequered", "Overlay"
        for panel, picture, title in zip(panels, pictures, titles, strict=True):
            panel.imshow(picture)
            panel.set(title=title, xticks=[], yticks=[])
            panel.autoscale(False)
        _mark(panels[0], cut.positions(registration.reference_points), registration, names)
        _mark(panels[1], moving_cut.positions(registration.moving_points), registration, names)
    return figure


def fit_figure(registration: Registration, names: Sequence[str], curve: ScoreCurve | None, unit: str) -> Figure:
    """What the spline adds to the affine part, each pair's error, and the search for the smoothness."""
    figure = Figure(figsize=(_WIDTH, 4.2), layout="constrained")
    bends, errors, *search = figure.subplots(1, 3 if curve else 2)
    transform, points = registration.transform, registration.reference_points
    box = np.vstack([points, transform.reference_grid.corners()] if transform.reference_grid else [points])
    sides = [np.linspace(low, high, 61) for low, high in zip(box.min(0)[-2:], box.max(0)[-2:], strict=True)]
    mesh = np.stack(np.meshgrid(*box.mean(0)[:-2, None], *sides, indexing="ij"), axis=-1).reshape(61, 61, -1)
    bent = transform(mesh)[..., -2:]
    for lines in (bent[::4], bent[:, ::4].swapaxes(0, 1)):
        bends.plot(lines[..., 1].T, lines[..., 0].T, color="grey", linewidth=0.6)
    _mark(bends, registration.moving_points[:, -2:], registration, names)
    bends.set(
        title="The reference's grid on the moving image", xlabel=f"x ({unit})", ylabel=f"y ({unit})", aspect="equal"
    )
    bends.invert_yaxis()
    _mark(errors, np.column_stack([registration.held_out_errors, np.arange(len(points))]), registration, names)
    errors.set(title="Held-out errors", xlabel="pair", ylabel=unit, ylim=(0, None))
    errors.xaxis.set_major_locator(MaxNLocator(integer=True))
    if curve:
        search[0].plot(*curve.line.T, color="grey")
        search[0].plot(*curve.samples.T, "o", markersize=4, label="constant-flow samples")
        search[0].plot(*curve.chosen.T, "*", markersize=14, label="best")
        search[0].set(xlabel="degrees of freedom (stiff to supple)", ylabel=curve.score_name, ylim=curve.score_range)
        search[0].set_title("Smoothness")
        search[0].legend()
    return figure


def _mark(panel: Axes, positions: Floats, registration: Registration, names: Sequence[str]) -> None:
    (y, x), suspects, automatic = positions.T, registration.suspects, registration.automatic
    colours = np.where(suspects, "red", np.where(automatic, "orange", "cyan"))
    panel.scatter(
        x, y, np.where(automatic, 4, 20), colours, edgecolors="black", linewidths=(0.5 * ~automatic).tolist(), zorder=3
    )
    for row in np.flatnonzero(suspects & ~automatic & np.isfinite(x + y))[:_MOST_NAMED]:
        label = panel.annotate(names[row][:20], (x[row], y[row]), (5, 5), textcoords="offset points", parse_math=False)
        label.set(color="red", weight="bold", in_layout=False)


def _grey(picture: Floats) -> Floats:
    grey = picture.mean(axis=-1)
    low, high = display_limits(grey[grey > 0])
    return np.asarray(((grey - low) / (high - low)).clip(0, 1))


def embedding_figure(embedding: "Embedding", title: str) -> Figure:
    figure = Figure(figsize=(_WIDTH, 4.2), layout="constrained")
    figure.suptitle(title)
    scatter, series, residual = figure.subplots(1, 3)
    frames, axes = np.arange(len(embedding.coordinates)), embedding.coordinates.T
    x, y = axes[:2] if len(axes) > 1 else (axes[0], frames)
    scatter.plot(x, y, color="lightgrey", linewidth=0.6, zorder=0)
    figure.colorbar(scatter.scatter(x, y, 14, frames), label="frame")
    scatter.set(title="Embedding", xlabel="axis 0", ylabel="axis 1" if len(axes) > 1 else "frame", xticks=[], yticks=[])
    for number, values in enumerate(axes[:3]):
        series.plot(values, linewidth=1, label=f"axis {number}")
    series.set(xlabel="frame", yticks=[])
    series.legend(loc="upper right")
    curve = embedding.residual_variance
    residual.plot(np.arange(1, len(curve) + 1), curve, "o-")
    residual.set(xlabel="number of axes", ylabel="residual variance", ylim=(0, None))
    return figure


def denoising_figure(frames: Sequence[Floats], rows: Sequence[Floats], first_frame: int) -> Figure:
    """`frames` is one frame before and after, and `rows` is one of its rows through time."""
    figure = Figure(figsize=(_WIDTH, 7.2), layout="constrained")
    above, below = figure.subplots(2, 3, height_ratios=(2, 1))
    limits, removed = display_limits(frames[0]), [before - after for before, after in (frames, rows)]
    reach = display_limits(np.abs(removed[0]))[1]
    extent = 0, rows[0].shape[1], first_frame + len(rows[0]) - 0.5, first_frame - 0.5
    for column, title in enumerate(("Before", "After", "Removed")):
        low, high = limits if column < 2 else (-reach, reach)
        look = {"cmap": "gray", "vmin": low, "vmax": high, "interpolation": "nearest"}
        above[column].imshow([*frames, removed[0]][column], **look)
        above[column].set(title=title, xticks=[], yticks=[])
        below[column].imshow([*rows, removed[1]][column], aspect="auto", extent=extent, **look)
        below[column].set(ylabel="frame", xticks=[])
    return figure


def noise_figure(noise: "Noise") -> Figure:
    figure = Figure(figsize=(6, 3.2), layout="constrained")
    panel = figure.subplots()
    for number, channel in enumerate(noise.channels):
        panel.plot(channel.levels, channel.sigmas, "o-", markersize=3, label=f"channel {number}")
    panel.set(xlabel="brightness", ylabel="standard deviation", ylim=(0, None))
    if len(noise.channels) > 1:
        panel.legend()
    return figure
