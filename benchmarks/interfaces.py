"""Each feature through the API and through its widget, and the cost of starting."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import napari_supple as supple
from benchmarks.registration_speed import landmarks, texture
from benchmarks.timing import milliseconds, peak_mebibytes, row, seconds, table
from benchmarks.workbench import pump

FIRST_JOBS = {
    "Fit and warp": "p = s.data.sections(); r = s.register_landmarks(p.reference_points, p.moving_points)\n"
    "s.warp(p.moving_image, r.transform)",
    "Embed": "s.embed_stack(m)",
    "Embed by gamma": "s.embed_stack(m, metric='gamma')",
    "Denoise, fast": "s.denoise_stack(m, quality='fast')",
    "Denoise, best": "s.denoise_stack(m)",
    "Align": "s.align_stack(m)",
    "Refine": "s.refine_registration(s.register_landmarks([[32, 32]], [[33, 31]]), m[0], m[1])",
}


def _compare(feature, name, api, press, dock):
    def through_widget():
        press()
        pump(lambda: dock.idle)

    api()
    peak, direct = peak_mebibytes(api), seconds(api, 1, warm=False)
    row(feature, name, milliseconds(direct), f"{peak:,.0f} MiB", milliseconds(seconds(through_widget, 1)))


def _registration(viewer, name, shape, dtype, order):
    image, points = np.asarray(texture(shape, (), dtype), order=order), landmarks(shape, 50)
    grid = supple.Grid(shape)
    fit = partial(supple.register_landmarks, *points, reference_grid=grid, moving_grid=grid)
    moving = supple.warp(image, fit().transform.inverted())
    for pixels, clicks in zip((image, moving), points, strict=True):
        viewer.add_image(pixels)
        viewer.add_points(clicks)
    dock = viewer.window.add_plugin_dock_widget("napari-supple", "Register with landmarks")[1]
    dock.adopt()
    pump(lambda: dock.idle)
    _compare("Fit and warp", name, lambda: supple.warp(image, fit().transform), dock.run, dock)
    refine = partial(supple.refine_registration, fit(), image, moving)
    _compare("Refine", name, refine, dock.assistance.refine.click, dock)


def _stack(viewer, name, n_frames, shape, dtype, order):
    frames = supple.data.heart(n_frames=n_frames, size=max(shape)).stack[:, : shape[0], : shape[1]]
    moved = [np.roll(frame, round(3 * np.sin(number / 9)), axis=1) for number, frame in enumerate(frames)]
    stack = np.array(moved, dtype, order=order)
    viewer.add_image(stack)
    dock = viewer.window.add_plugin_dock_widget("napari-supple", "Embed and denoise stack")[1]
    dock.denoising.quality.value = "fast"
    for feature, api, job in (
        ("Embed", partial(supple.embed_stack, stack), dock.job),
        ("Denoise, fast", partial(supple.denoise_stack, stack, quality="fast"), dock.denoising.job),
        ("Align", partial(supple.align_stack, stack), dock.aligning.job),
    ):
        _compare(feature, name, api, job.run_button.native.click, dock)


def widgets():
    import napari

    os.environ["SUPPLE_AUTOSAVE"] = tempfile.mkdtemp()
    table("The API and the widgets, drawing included", "Feature", "Input", "API", "Its peak memory", "Widget")
    for measure, *case in (
        (_registration, "430 x 610 uint8", (430, 610), np.uint8, "C"),
        (_registration, "5100 x 7300 int16, Fortran order", (5100, 7300), np.int16, "F"),
        (_registration, "90 x 310 x 270 float64", (90, 310, 270), np.float64, "C"),
        (_stack, "50 x 70 x 90 int16", 50, (70, 90), np.int16, "C"),
        (_stack, "1500 x 230 x 300 float32, Fortran order", 1500, (230, 300), np.float32, "F"),
    ):
        viewer = napari.Viewer()
        measure(viewer, *case)
        viewer.close()


def _time_docking():
    import napari
    from qtpy.QtWidgets import QApplication

    viewer = napari.Viewer()
    viewer.add_image(np.zeros((9, 64, 64)))
    QApplication.processEvents()
    start = time.perf_counter()
    viewer.window.add_plugin_dock_widget("napari-supple", sys.argv[1])
    QApplication.processEvents()
    row(f'Opening "{sys.argv[1]}" in napari', milliseconds(time.perf_counter() - start), "")
    viewer.close()


def starting():
    table("Starting, in a new process", "Job", "Time", "The first time ever")
    python, run = [sys.executable, "-c"], partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
    for name, command in (
        ("`import napari_supple`", [*python, "import napari_supple"]),
        ("`import scipy.ndimage`, for scale", [*python, "import scipy.ndimage"]),
        ("`supple --help`", [Path(sys.executable).with_stem("supple"), "--help"]),
    ):
        row(name, milliseconds(seconds(partial(run, command), 3)), "")
    for name in ("Register with landmarks", "Embed and denoise stack"):
        run([*python, "from benchmarks.interfaces import _time_docking; _time_docking()", name], stdout=None)
    for name, code in FIRST_JOBS.items():
        with tempfile.TemporaryDirectory() as cache:
            script = f"import napari_supple as s; m = s.data.heart(n_frames=30, size=64).stack\n{code}"
            job = partial(run, [*python, script], env=os.environ | {"NUMBA_CACHE_DIR": cache})
            first = seconds(job, 1, warm=False)
            row(f"{name}, small input", milliseconds(seconds(job, 1, warm=False)), milliseconds(first))
