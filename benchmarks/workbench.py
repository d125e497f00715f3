"""The landmark workbench: how quickly it follows a drag, whether it stalls, and what its error map is worth."""

import os
import subprocess
import sys
import tempfile
import time

import dask.array as da
import numpy as np
from scipy.spatial import KDTree
from scipy.stats import spearmanr

from benchmarks import real_data
from benchmarks.timing import milliseconds, row, table
from napari_supple import ErrorMap, register_landmarks


def _workbench(images, points, *, show):
    import napari

    os.environ["SUPPLE_AUTOSAVE"] = tempfile.mkdtemp()
    viewer = napari.Viewer(show=show)
    viewer.window.resize(1366, 745)
    for image, clicks in zip(images, points, strict=True):
        viewer.add_image(image, contrast_limits=(0, 255))
        viewer.add_points(clicks)
    return viewer, viewer.window.add_plugin_dock_widget("napari-supple", "Register with landmarks")[1]


def pump(until):
    """The longest that the UI thread was kept from its events."""
    from qtpy.QtCore import QEventLoop, QTimer
    from qtpy.QtWidgets import QApplication

    longest, last, heartbeat = 0.0, time.perf_counter(), QTimer()
    heartbeat.start(4)
    while not until():
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        longest, last = max(longest, time.perf_counter() - last), time.perf_counter()
    heartbeat.stop()
    return longest


def _drag_times(dock, steps=40):
    """From a move of a point, made as napari makes it, to new pixels in the preview layer."""
    layer, preview, times = dock.main.links[1].layer, dock.main.preview, []
    event = {"value": layer.data, "data_indices": (0,), "vertex_indices": ((),)}
    layer.events.data(action="changing", **event)
    for _ in range(steps):
        before, start = preview.shown, time.perf_counter()
        layer.data[0] += 0.5
        layer.refresh()
        pump(lambda before=before: preview.shown is not before)
        times.append(time.perf_counter() - start)
        pump(lambda: dock.idle)
    layer.events.data(action="changed", **event)
    pump(lambda: dock.idle)
    return times


def pyramid(tile, side):
    """Lazy levels that repeat one tile."""
    sides = [side >> level for level in range(7)]
    count, rest = [-(-length // len(tile)) for length in sides], (1,) * (tile.ndim - 2)
    return [
        da.tile(da.from_array(tile, -1), (n, n, *rest))[:length, :length]
        for n, length in zip(count, sides, strict=True)
    ]


def drag():
    from benchmarks.registration_speed import landmarks, texture

    table("Drag to new preview pixels, 50 pairs, without drawing", "Images", "View", "Median", "Slowest")
    rgb = texture((2048, 2048), (3,), np.uint8)
    for name, image, shape in (
        ("2048² RGB", rgb, (2048, 2048)),
        ("2048² uint16", rgb[..., 0].astype(np.uint16), (2048, 2048)),
        ("40,000² RGB pyramid", pyramid(rgb[:1024, :1024].copy(), 40_000), (40_000, 40_000)),
        ("256³ float32", texture((256,) * 3, (), np.float32), (256,) * 3),
    ):
        viewer, dock = _workbench((image, image), landmarks(shape, 50), show=False)
        viewer.canvas.size = (900, 900)
        dock.adopt()
        viewer.fit_to_view()
        for view in ("whole", "1:1"):
            viewer.scene.camera.zoom = 1 if view == "1:1" else viewer.scene.camera.zoom
            pump(lambda dock=dock: dock.idle and dock.main.preview.shown)
            _drag_times(dock, 20)
            times = _drag_times(dock)
            row(name, view, milliseconds(np.median(times)), milliseconds(max(times)))
        dock.shut()
        viewer.close()


def _stalls():
    from benchmarks.registration_speed import landmarks, texture

    image, points = texture((2048, 2048), (3,), np.uint8), landmarks((2048, 2048), 50)
    viewer, dock = _workbench((image, image), points, show=True)

    def measure(name, act, seconds=0.0):
        from qtpy.QtCore import QTimer

        begun = []
        QTimer.singleShot(0, lambda: (act(), begun.append(time.perf_counter())))
        row(name, milliseconds(pump(lambda: begun and dock.idle and time.perf_counter() > begun[0] + seconds)))

    start = time.perf_counter()
    pump(lambda: time.perf_counter() > start + 2)
    measure("For scale: napari redraws", lambda: setattr(viewer.scene.camera, "zoom", 0.3), 0.3)
    measure("For scale: napari adds a small Image layer", lambda: viewer.add_image(np.eye(9), visible=True), 0.3)
    measure("Adopt, fit and first preview, while kernels compile", dock.adopt, 8)
    measure("Move a point", lambda: dock.bench.edit(1, moved={0: tuple(points[1][0] + 5)}), 0.5)
    measure("Add a point", lambda: dock.main.links[0].layer.add((900, 900)), 0.5)
    measure("Undo", dock.controls.undo.trigger, 0.5)
    measure("First Apply", dock.run, 0.3)
    measure("Apply again", dock.run, 0.3)
    dock.shut()
    viewer.close()


def stalls():
    table("Longest stall of the UI thread, 2048² RGB, drawing included, with no kernel compiled yet", "Step", "Stall")
    with tempfile.TemporaryDirectory() as cache:
        code = "from benchmarks.workbench import _stalls; _stalls()"
        subprocess.run([sys.executable, "-c", code], env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True)


def ranking(cases, count, rng):
    """The mean rank correlation of true errors with the error map, and with the distance to the nearest landmark."""
    scores = []
    for reference, moving, grid in cases:
        given, rest = np.split(rng.permutation(len(reference)), [count])
        fitted = register_landmarks(reference[given], moving[given], reference_grid=grid)
        errors = np.linalg.norm(fitted.transform(reference[rest]) - moving[rest], axis=1)
        guesses = ErrorMap(fitted)(reference[rest]), KDTree(reference[given]).query(reference[rest])[0]
        scores.append([spearmanr(guess, errors).statistic for guess in guesses])
    return np.mean(scores, axis=0)


def gain_of_suggestions(cases, counts, rng):
    """Error after following suggestions from 6 random pairs, over that after random picks, on a third kept aside."""
    logs = []
    for reference, moving, grid in cases:
        test, pool = np.split(rng.permutation(len(reference)), [len(reference) // 3])

        def fit(rows, reference=reference, moving=moving, grid=grid):
            return register_landmarks(reference[rows], moving[rows], reference_grid=grid)

        chosen = pool[:6].tolist()
        while len(chosen) < max(counts):
            left = np.setdiff1d(pool, chosen)
            chosen.append(left[ErrorMap(fit(chosen)).suggest(reference[left])])
        errors = [
            [
                np.linalg.norm(fit(rows[:count]).transform(reference[test]) - moving[test], axis=1).mean()
                for count in counts
            ]
            for rows in (chosen, pool)
        ]
        logs.append(np.log(np.divide(*errors)))
    return np.exp(np.mean(logs, axis=0))


def error_map():
    columns = "Rank correlation: error map", "Distance to a landmark", "Error, suggested over random picks"
    table("The error map", "Landmarks", "Pairs", *columns)
    counts, rng = (10, 20, 40), np.random.default_rng(1)
    for name, cases in (
        ("108 histology pairings", real_data.histology_landmarks),
        ("17 Lung250M cases", real_data.lung_landmarks),
    ):
        for count, gain in zip(counts, gain_of_suggestions(cases(), counts, rng), strict=True):
            row(name, count, *(f"{score:.2f}" for score in ranking(cases(), count, rng)), f"{gain:.2f}")
