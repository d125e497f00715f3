import gc
import threading
import weakref

import numpy as np
import pytest
from qtpy.QtCore import QCoreApplication, QEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

from napari_supple import data
from napari_supple._gui.launch import open_demo
from tests.mouse import settle


def delete_what_waits():
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.mark.parametrize("name", ["Register with landmarks", "Embed and denoise stack"])
def test_opening_and_closing_100_times_leaks_nothing(viewer, name):
    for layer_name in "ab":
        image = viewer.add_image(np.zeros((5, 9, 9)), name=layer_name)

    def census():
        delete_what_waits()
        gc.collect()
        emitters = (
            viewer.layers.events.inserted,
            viewer.dims.events.point,
            viewer.scene.camera.events.zoom,
            image.events.scale,
        )
        listeners = [len(emitter.callbacks) for emitter in emitters]
        return len(QApplication.allWidgets()), threading.active_count(), len(viewer.mouse_drag_callbacks), listeners

    docks, before = [], None
    for _ in range(100):
        widget = viewer.window.add_plugin_dock_widget("napari-supple", name)[1]
        docks.append(weakref.ref(widget))
        viewer.window.remove_dock_widget(widget)
        del widget
        delete_what_waits()
        before = before or census()
    assert census() == before
    assert not any(dock() for dock in docks)


@pytest.mark.parametrize("seed", range(3))
def test_cancelling_removing_and_closing_at_random_moments(viewer, seed):
    rng, dock = np.random.default_rng(seed), open_demo(viewer, "sections")
    controls, pair = dock.controls, data.sections()

    def remove_a_layer():
        if len(viewer.layers):
            viewer.layers.pop(int(rng.integers(len(viewer.layers))))

    def rename_a_layer():
        for layer in list(viewer.layers)[:1]:
            layer.name += "!"

    boxes = [box.toggle for box in dock.judge.boxes.values()]
    actions = [controls.pick, controls.switch, controls.suggest, controls.two_views]
    acts = [
        dock.run,
        dock.job.cancel,
        dock.job.cancel,
        remove_a_layer,
        rename_a_layer,
        *boxes,
        *(a.trigger for a in actions),
    ]
    for _ in range(30):
        acts[rng.integers(len(acts))]()
        QTest.qWait(int(rng.integers(40)))
    settle(dock)
    np.testing.assert_allclose(dock.bench.solution.registration.moving_points, pair.moving_points)
    dock.run()
    viewer.window.remove_dock_widget(dock)
    QTest.qWait(200)
    assert all(layer.visible for layer in viewer.layers if layer.name.rstrip("!").endswith(("section", "points")))
