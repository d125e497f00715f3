import csv

import dask.array as da
import numpy as np
import pyqtgraph as pg
import pytest
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog

from napari_supple import average_frames, data, embed_stack
from napari_supple._compute.manifold import comparison
from napari_supple._compute.manifold.gating import gate_frames
from napari_supple._compute.manifold.placing import image_at

STACK = data.heart(n_frames=120, size=32).stack
EMBEDDING = embed_stack(STACK)
POINTS = EMBEDDING.coordinates


@pytest.fixture
def embedded(viewer, user):
    viewer.add_image(STACK, name="s", scale=(0.5, 2, 2), translate=(3, 0, 0))
    assert "120 frames" in user.press("Embed")
    return user


def test_plots_slider_and_thumbnails_follow_each_other(viewer, embedded, qtbot):
    user, layer = embedded, viewer.layers["s embedding"]
    np.testing.assert_allclose(layer.features[["axis_0", "axis_1"]], POINTS)
    np.testing.assert_allclose(layer.features["phase"], EMBEDDING.values("phase"))
    np.testing.assert_allclose(user.views.residual.line.getData()[1], EMBEDDING.residual_variance)
    assert 64 < layer.extent.world[0, 1] < layer.extent.world[1, 1] < 150
    np.testing.assert_allclose(viewer.layers.extent.step, [0.5, 2, 2])
    user.drag(user.spots(POINTS[[7]]))
    assert viewer.dims.current_step[0] == 7
    viewer.dims.set_current_step(0, 21)
    np.testing.assert_allclose([user.scatter.marker.x(), user.scatter.marker.y()], POINTS[21])
    user.hover(user.spots(POINTS[[50]])[0])
    qtbot.waitUntil(user.scatter.thumbnail.isVisible)
    assert user.scatter.caption.text() == "50"
    user.hover((0, 0))
    assert not user.scatter.thumbnail.isVisible()
    for name, plot in (("Time", user.views.course), ("Matrix", user.views.matrix)):
        viewer.dims.set_current_step(0, 0)
        user.views.beneath.setCurrentText(name)
        user.wait()
        middle = plot.mapFromScene(plot.getViewBox().sceneBoundingRect().center())
        qtbot.mouseClick(plot.viewport(), Qt.MouseButton.LeftButton, pos=middle)
        assert abs(viewer.dims.current_step[0] - 60) <= 2


def test_a_lasso_gives_a_mean_and_a_sub_stack(viewer, embedded):
    user, edge = embedded, np.sort(POINTS[:, 0])
    gap = 20 + np.argmax(np.diff(edge)[20:60])
    cut, far = edge[gap : gap + 2].mean(), 2 * np.abs(POINTS).max()
    inside = np.flatnonzero(POINTS[:, 0] < cut)
    assert f"{len(inside)} frames chosen" in user.drag(
        user.spots([(cut, 0), (cut, far), (-far, far), (-far, -far), (cut, -far)])
    )
    assert sorted(viewer.layers["s embedding"].selected_data) == inside.tolist()
    user.press("Mean")
    np.testing.assert_allclose(viewer.layers["s mean"].data, STACK[inside].mean(axis=0), atol=0.501)
    user.press("Sub-stack")
    np.testing.assert_array_equal(viewer.layers["s sub-stack"].data, STACK[inside])
    assert (viewer.layers["s mean"].visible, viewer.layers["s sub-stack"].visible) == (False, True)
    assert viewer.dims.nsteps[0] == len(inside)
    viewer.dims.set_current_step(0, 5)
    np.testing.assert_allclose([user.scatter.marker.x(), user.scatter.marker.y()], POINTS[inside[5]])
    user.drag(user.spots(POINTS[[110]]))
    assert not viewer.layers["s sub-stack"].visible
    assert (viewer.dims.nsteps[0], viewer.dims.current_step[0]) == (120, 110)


def test_selecting_in_the_layer_reaches_the_plot_and_the_slider(viewer, embedded):
    points = viewer.layers["s embedding"]
    points.selected_data = {7}
    assert viewer.dims.current_step[0] == 7
    points.selected_data = {3, 9, 40}
    embedded.options.degrees.value = 30
    assert embedded.views.selection.tolist() == sorted(points.selected_data) == [3, 9, 40]
    assert len(viewer.layers) == 2


def test_a_line_gives_its_frames_in_order_and_a_point_its_image(viewer, embedded):
    user = embedded
    user.press("Line")
    ends = [(POINTS[:, 0].max(), 0), (0, POINTS[:, 1].max()), (POINTS[:, 0].min(), 0)]
    user.drag(user.spots(ends), keys=Qt.KeyboardModifier.ShiftModifier)
    layer = viewer.layers["s along line"]
    frames = layer.metadata["frames"]
    np.testing.assert_array_equal(layer.data, STACK[frames])
    assert len(frames) > 4
    assert np.diff(POINTS[frames, 0]).max() < 0.005 * np.ptp(POINTS[:, 0])
    assert np.abs(POINTS[frames, 1]).max() < 0.2 * np.ptp(POINTS[:, 1])
    user.double_click(user.spots([(0, 0)])[0])
    layer = viewer.layers["s at point"]
    assert np.abs(layer.metadata["point"]).max() < 0.02 * np.ptp(POINTS)
    np.testing.assert_array_equal(layer.data, image_at(STACK, EMBEDDING, layer.metadata["point"], n_average=10))


def test_turning_and_other_settings_reuse_the_distances(viewer, embedded, monkeypatch):
    user, wanted = embedded, embed_stack(STACK, n_neighbors=20, method="lle")
    monkeypatch.setattr(comparison, "euclidean_distances", lambda *_: pytest.fail("compared again"))
    user.press("Turn")
    middle = user.scatter.getViewBox().sceneBoundingRect().center()
    user.drag(np.add([(50, 0), (40, -40), (0, -50)], [middle.x(), middle.y()]))
    assert user.options.degrees.value == pytest.approx(90, abs=2)
    turned = EMBEDDING.rotated(user.options.degrees.value).coordinates
    np.testing.assert_allclose(viewer.layers["s embedding"].features[["axis_0", "axis_1"]], turned)
    user.options.n_neighbors.value, user.options.method.value = 20, "lle"
    user.wait()
    np.testing.assert_allclose(user.dock.embedding.coordinates, wanted.coordinates, atol=1e-5)
    assert len(viewer.layers) == 2


def test_the_commands_give_what_the_api_gives(viewer, embedded):
    user = embedded
    user.press("Gate")
    np.testing.assert_array_equal(viewer.layers["s cycle"].data, gate_frames(STACK, EMBEDDING).stack)
    user.options.along.value = "fast"
    user.press("Average alike")
    np.testing.assert_array_equal(viewer.layers["s averaged"].data, average_frames(STACK, EMBEDDING, along="fast"))
    user.press("Sort")
    np.testing.assert_array_equal(viewer.layers["s sorted by fast"].data, STACK[np.argsort(EMBEDDING.values("fast"))])
    assert "gamma or the affine" in user.press("Match")
    assert "Advanced > New frames" in user.press("Place")
    user.options.other.value = viewer.add_image(STACK[9])
    assert "Placed 1 frame" in user.press("Place")
    np.testing.assert_allclose(np.ravel(user.scatter.placed.getData()), POINTS[9])
    user.choice.metric.value = "gamma"
    user.press("Embed")
    assert "Gammas run from" in user.press("Match")


def test_export_save_and_reopen(viewer, embedded, tmp_path, monkeypatch):
    user = embedded
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "a"), ""))
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(tmp_path / "a.embedding.json"), ""))
    user.press("Export")
    user.press("Save")
    assert "exists" in user.press("Save")
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    np.testing.assert_allclose([float(row["axis_1"]) for row in rows], POINTS[:, 1])
    user.choice.stack.value = viewer.add_image(STACK[:50])
    assert user.dock.embedding is None
    assert "50 frames and the embedding 120" in user.press("Open")
    user.choice.stack.value = viewer.add_image(STACK // 2, name="other")
    assert "120 frames" in user.press("Open")
    np.testing.assert_array_equal(user.dock.embedding.coordinates, POINTS)
    assert "bins of phase" in user.press("Gate")
    user.options.n_neighbors.value = 9
    assert "Press Embed" in user.wait()


def test_another_frame_axis_with_colour_calibration_a_region_and_a_bad_frame(viewer, user, rng, qtbot):
    stack = rng.integers(0, 255, (2, 14, 20, 24, 3), np.uint8)
    stack[:, 5] = 0
    layer = viewer.add_image(da.from_array(stack, 5), rgb=True, scale=(1, 0.1, -2, 2), units=("um", "s", "mm", "um"))
    assert user.choice.frame_axis.value == 1
    layer.name = "s"
    painted = np.zeros(stack.shape[:4], np.uint8)
    painted[:, 3, :9] = 1
    user.choice.stack.settle()
    user.choice.region.value = viewer.add_labels(painted, scale=layer.scale, units=layer.units)
    assert "blank: frame 5" in user.press("Embed")
    expected = embed_stack(stack[:, :, :9], frame_axis=1)
    np.testing.assert_allclose(user.dock.embedding.coordinates, expected.coordinates, atol=0.01)
    assert 5 not in viewer.layers["s embedding"].features["frame"].tolist()
    user.hover(user.spots(expected.coordinates[[2]])[0])
    qtbot.waitUntil(user.scatter.thumbnail.isVisible)
    user.press("Average alike")
    averaged = viewer.layers["s averaged"]
    np.testing.assert_array_equal(averaged.data, average_frames(stack, expected))
    np.testing.assert_allclose(averaged.scale, layer.scale)
    assert (averaged.rgb, averaged.units) == (True, layer.units)
    assert viewer.layers.extent.units is not None


def test_labels_are_silhouettes_and_shapes_a_region(viewer, user):
    shapes = data.bird(n_frames=20, size=64).stack < 125
    viewer.add_labels(shapes * np.arange(1, 21, dtype=np.uint8)[:, None, None], name="s", scale=(1, 3, 3))
    user.choice.region.value = viewer.add_shapes([[[4, -9, -9], [4, -9, 300], [4, 300, 300], [4, 300, -9]]])
    user.press("Embed")
    np.testing.assert_allclose(user.dock.embedding.coordinates, 3 * embed_stack(shapes, metric="hausdorff").coordinates)
    user.press("Average alike")
    assert viewer.layers["s averaged"].data.max() == 1
    user.press("Sort")
    assert type(viewer.layers[1]).__name__ == "Labels"


@pytest.fixture
def draws(monkeypatch):
    items, paint = [], pg.ScatterPlotItem.paint
    monkeypatch.setattr(pg.ScatterPlotItem, "paint", lambda item, *rest: (items.append(item), paint(item, *rest))[1])
    return items


def test_playback_does_not_draw_the_dots_again(draws, viewer, user, qtbot):
    viewer.add_image(data.heart(n_frames=2100, size=8).stack)
    user.press("Embed")
    qtbot.waitUntil(lambda: user.scatter.dots in draws)
    qtbot.wait(100)
    draws.clear()
    for frame in range(5):
        viewer.dims.set_current_step(0, frame)
        qtbot.wait(20)
    assert user.scatter.dots not in draws


def test_bad_input_is_explained_in_the_dock(viewer, user):
    assert "no layer is chosen" in user.press("Embed")
    viewer.add_image(np.eye(9))
    assert "single image" in user.press("Embed")
    user.choice.stack.value = viewer.add_image(np.ones((12, 9, 9)))
    assert "identical" in user.press("Embed")
    user.choice.metric.value, user.choice.threshold.value = "chamfer", "high"
    assert "must be a number" in user.press("Embed")
    assert len(viewer.layers) == 2
