import numpy as np
import pytest
from napari_supple._gui.stack_widget import StackWidget
from qtpy.QtCore import QPointF, Qt

from napari_supple import average_frames, data, embed_stack
from napari_supple._gui.launch import open_demo


@pytest.fixture
def dock(viewer):
    widget = StackWidget(viewer)
    viewer.window.add_dock_widget(widget)
    return widget


def test_the_demo_gives_what_the_api_gives(viewer, press):
    widget, stack = open_demo(viewer, "heart"), data.heart().stack
    widget.along.value = 0
    assert "240 frames" in press(widget)
    embedding, points = embed_stack(stack), viewer.layers["heart embedding"]
    np.testing.assert_array_equal(viewer.layers["heart averaged"].data, average_frames(stack, embedding, along=0))
    np.testing.assert_allclose(points.features[["axis_0", "axis_1"]], embedding.coordinates)
    np.testing.assert_allclose(points.data[:, ::-1], embedding.coordinates)
    np.testing.assert_allclose(widget.residual_plot.line.getData()[1], embedding.residual_variance)
    assert 128 < points.extent.world[0, 1] < points.extent.world[1, 1] < 300
    widget.n_neighbors.value = 20
    press(widget)
    assert len(viewer.layers) == 3
    np.testing.assert_allclose(points.data[:, ::-1], embed_stack(stack, n_neighbors=20).coordinates)
    assert 128 < points.extent.world[0, 1] < points.extent.world[1, 1] < 300


def test_plot_and_slider_follow_each_other(viewer, dock, press, qtbot):
    viewer.add_image(data.heart(n_frames=30, size=32).stack, scale=(0.5, 2, 2), translate=(3, 0, 0))
    press(dock)
    qtbot.wait(100)
    coordinates = dock.result.embedding.coordinates
    spot = dock.plot.mapFromScene(dock.plot.getViewBox().mapViewToScene(QPointF(*coordinates[7])))
    qtbot.mouseClick(dock.plot.viewport(), Qt.MouseButton.LeftButton, pos=spot)
    assert viewer.dims.current_step[0] == 7
    viewer.dims.set_current_step(0, 21)
    np.testing.assert_allclose(np.ravel(dock.plot.marker.getData()), coordinates[21])


def test_another_frame_axis_with_colour_and_calibration(viewer, dock, press, rng):
    stack = rng.integers(0, 255, (2, 14, 20, 24, 3), np.uint8)
    layer = viewer.add_image(stack, rgb=True, name="s", scale=(1, 0.1, -2, 2), units=("um", "s", "mm", "um"))
    dock.frame_axis.value = 1
    assert "14 frames" in press(dock)
    averaged, frames = viewer.layers["s averaged"], np.moveaxis(stack, 1, 0)
    np.testing.assert_array_equal(np.moveaxis(averaged.data, 1, 0), average_frames(frames, embed_stack(frames)))
    np.testing.assert_allclose(averaged.scale, layer.scale)
    assert (averaged.rgb, averaged.units) == (True, layer.units)
    assert viewer.layers.extent.units is not None


def test_bad_input_is_explained_in_the_dock(viewer, dock, press):
    assert "no Image layer" in press(dock)
    viewer.add_image(np.eye(9))
    assert "single image" in press(dock)
    dock.stack.value = viewer.add_image(np.ones((12, 9, 9)))
    assert "identical" in press(dock)
    assert len(viewer.layers) == 2
