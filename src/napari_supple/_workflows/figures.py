"""Saved figures, drawn without a display."""

import numpy as np
from matplotlib.figure import Figure

from napari_supple._compute.core.arrays import Pixels
from napari_supple._compute.registration.result import Registration
from napari_supple._workflows.embed_and_average import EmbeddedStack
from napari_supple._workflows.placed_image import PlacedImage
from napari_supple._workflows.summaries import describe_embedding, describe_registration, score_curve
from napari_supple._workflows.workbench.composite import checkerboard


def registration_figure(
    reference: PlacedImage, moving: PlacedImage, warped: PlacedImage, registration: Registration
) -> Figure:
    """For two 2D images with the same channels."""
    figure = Figure(figsize=(15, 4.2), layout="constrained")
    figure.suptitle(describe_registration(registration)[0])
    *panels, plot = figure.subplots(1, 4)
    pictures = (
        reference.levels[0],
        moving.levels[0],
        checkerboard(reference.levels[0], warped.levels[0]),
    )
    for panel, picture, title in zip(
        panels, pictures, ("Reference", "Moving", "Reference and warped, chequered"), strict=True
    ):
        panel.imshow(picture, cmap="gray")
        panel.set(title=title, xticks=[], yticks=[])
    sides = (reference.grid, registration.reference_points), (moving.grid, registration.moving_points)
    for panel, (grid, points) in zip(panels, sides, strict=False):
        y, x = grid.to_index(points).T
        panel.scatter(x, y, 18, np.where(registration.suspects, "red", "cyan"), edgecolors="black", linewidths=0.5)
        for row in np.flatnonzero(registration.suspects):
            panel.annotate(str(row), (x[row], y[row]), (5, 5), textcoords="offset points", color="red", weight="bold")
    if curve := score_curve(registration):
        plot.plot(*curve.line.T, color="grey")
        plot.plot(*curve.samples.T, "o", markersize=4, label="constant-flow samples")
        plot.plot(*curve.chosen.T, "*", markersize=14, label="chosen")
        plot.set(xlabel="degrees of freedom (stiff to supple)", ylabel=curve.score_name, ylim=curve.score_range)
        plot.legend()
    return figure


def embedding_figure(stack: Pixels, result: EmbeddedStack, frame: int) -> Figure:
    """For a stack of 2D frames along axis 0."""
    figure = Figure(figsize=(15, 4.2), layout="constrained")
    figure.suptitle(describe_embedding(result)[0])
    scatter, residual, *panels = figure.subplots(1, 4)
    x, y = result.embedding.coordinates.T[:2]
    scatter.plot(x, y, color="lightgrey", linewidth=0.6, zorder=0)
    figure.colorbar(scatter.scatter(x, y, 14, np.arange(len(x))), label="frame")
    scatter.set(title="Embedding", xlabel="axis 0", ylabel="axis 1", xticks=[], yticks=[])
    curve = result.embedding.residual_variance
    residual.plot(np.arange(1, len(curve) + 1), curve, "o-")
    residual.set(xlabel="number of axes", ylabel="residual variance", ylim=(0, None))
    low, high = np.percentile(stack[frame], [0.5, 99.5])
    for panel, frames, title in zip(
        panels, (stack, result.averaged), (f"Frame {frame}", f"Mean of {result.n_average} alike"), strict=True
    ):
        panel.imshow(frames[frame], cmap="gray", vmin=low, vmax=high)
        panel.set(title=title, xticks=[], yticks=[])
    return figure
