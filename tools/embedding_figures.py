"""Remake the pictures of docs/embedding.md from the generated samples. Needs a display of at least 1366x768."""

from pathlib import Path

import napari
import numpy as np
from matplotlib.figure import Figure
from qtpy.QtTest import QTest

from napari_supple import average_frames, data, embed_stack, image_distances
from napari_supple._gui.stack.widget import StackWidget

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"


def panels():
    figure = Figure(figsize=(12, 3.2), layout="constrained")
    return figure, figure.subplots(1, 4)


def picture(panel, image, title, **look):
    panel.imshow(image, **{"cmap": "gray"} | look)
    panel.set(title=title, xticks=[], yticks=[])


def montage(frames):
    return np.block([[frames[0], frames[1]], [frames[2], frames[3]]])


def scatter(panel, points, colours, title, cmap="twilight_shifted"):
    panel.plot(*points.T, color="lightgrey", linewidth=0.4, zorder=0)
    panel.scatter(*points.T, 12, colours, cmap=cmap)
    panel.set(title=title, xticks=[], yticks=[])


def gait():
    movie, (figure, (frames, loop, phase, residual)) = data.gait(), panels()
    embedding = embed_stack(movie.stack)
    picture(frames, montage(movie.stack[::7]), "Every seventh frame")
    scatter(loop, embedding.coordinates, movie.phase, "Isomap, by true phase")
    phase.plot(movie.phase, embedding.values("phase"), ".")
    phase.set(title="Angle round the loop", xlabel="true phase")
    residual.plot(range(1, 11), embedding.residual_variance, "o-")
    residual.set(title="Residual variance", xlabel="axes", ylim=(0, None))
    return figure


def bird():
    movie, (figure, (frames, *plots, matrix)) = data.bird(), panels()
    picture(frames, montage(movie.stack[::59]), "Far to near")
    for panel, metric in zip(plots, ("hausdorff", "affine"), strict=True):
        points = embed_stack(movie.stack, metric=metric).coordinates
        scatter(panel, points, movie.phase, f"{metric.capitalize()}, by true phase")
    picture(matrix, image_distances(movie.stack[:60], metric="affine"), "Affine distances, 60 frames", cmap="viridis")
    return figure


def breath_hold():
    movie, (figure, (position, uptake, raw, mean)) = data.breath_hold(), panels()
    embedding = embed_stack(movie.stack, metric="gamma")
    points = np.column_stack([embedding.values("slow"), embedding.values("fast")])
    for panel, name in ((position, "position"), (uptake, "uptake")):
        scatter(panel, points, getattr(movie, name), f"By true {name}", "viridis")
        panel.set(xlabel="slow", ylabel="fast")
    picture(raw, movie.stack[90], "One frame", vmin=0, vmax=2000)
    averaged = average_frames(movie.stack, embedding, along="fast")
    picture(mean, averaged[90], "Mean of 10 along fast", vmin=0, vmax=2000)
    return figure


def explorer(sample, colour, beneath, command=None):
    viewer = napari.Viewer()
    viewer.window.resize(1366, 745)
    viewer.add_image(getattr(data, sample)().stack, name=sample)
    widget = StackWidget(viewer)
    viewer.window.add_dock_widget(widget, name="Embed and denoise stack")
    views = widget.explorer.views

    def finish(start):
        start()
        while widget.job.busy:
            QTest.qWait(50)
        QTest.qWait(300)

    finish(widget.run)
    views.colour.setCurrentText(colour)
    views.beneath.setCurrentText(beneath)
    finish(views.redraw)
    if command:
        finish(widget.explorer.commands.buttons[command].click)
    finish(viewer.fit_to_view)
    viewer.window.screenshot(str(IMAGES / f"explorer-{sample}.png"), flash=False)
    viewer.close()


for draw in (gait, bird, breath_hold):
    draw().savefig(IMAGES / f"{draw.__name__.replace('_', '-')}.png", dpi=85)
explorer("gait", "by phase", "Residual")
explorer("heart", "by time", "Time", "Gate")
