import threading

import dask.array as da
import numpy as np
import pytest
from qtpy.QtCore import Qt

from napari_supple import Cancelled, data, register_landmarks, warp
from napari_supple._gui import register_widget
from napari_supple._gui.launch import open_demo
from napari_supple._gui.layer_adapter import read_image
from napari_supple._gui.register_widget import RegisterWidget


@pytest.fixture
def dock(viewer):
    widget = RegisterWidget(viewer)
    viewer.window.add_dock_widget(widget)
    return widget


def add_pair(viewer, reference, moving, reference_points, moving_points, first=None, second=None):
    for name, image, points, place in (("a", reference, reference_points, first), ("b", moving, moving_points, second)):
        viewer.add_image(image, name=name, **place or {})
        viewer.add_points(points, name=f"{name} clicks", **place or {})


@pytest.fixture
def shifted(viewer, rng):
    image, points = rng.integers(1, 255, (40, 50), np.uint8), rng.uniform(5, 30, (8, 2))
    add_pair(viewer, image, np.roll(image, (2, 3), (0, 1)), points, points + np.array([2, 3]))
    return image


@pytest.mark.parametrize("sample", ["sections", "volumes"])
def test_the_demo_gives_what_the_api_gives(viewer, press, sample):
    widget, pair = open_demo(viewer, sample), getattr(data, sample)()
    before = [layer.data.copy() for layer in viewer.layers]
    inputs = list(viewer.layers)
    text = press(widget)

    grids = {"reference_grid": pair.reference_grid, "moving_grid": pair.moving_grid}
    registration = register_landmarks(pair.reference_points, pair.moving_points, **grids)
    layer = viewer.layers[f"moving {sample[:-1]} warped"]
    expected = warp(pair.moving_image, registration.transform, cval=min(0, pair.moving_image.min()))
    np.testing.assert_allclose(layer.data, expected, atol=1)
    np.testing.assert_allclose(read_image(layer, pair.reference_grid.ndim).grid.affine, pair.reference_grid.affine)
    assert f"Expected error {registration.expected_error:.3g} {pair.moving_grid.unit}" in text
    assert widget.plot.isVisible()
    np.testing.assert_allclose(widget.plot.samples.getData()[1], registration.search.scores, rtol=1e-6)
    assert viewer.layers.extent.units is not None
    assert all(np.array_equal(layer.data, old) for layer, old in zip(inputs, before, strict=True))
    assert viewer.screenshot(flash=False).std() > 5
    if pair.mispaired.any():
        rings = viewer.layers["moving section suspects"]
        assert rings.features["pair"].tolist() == [11, 26]
        np.testing.assert_allclose(rings.data_to_world(rings.data[0]), pair.reference_points[11])


def test_the_photometric_criterion_and_other_options_reach_the_fit(viewer, press):
    widget = open_demo(viewer, "sections")
    widget.criterion.value, widget.robust.value = "photometric-correlation", False
    assert "still in the fit" in press(widget)
    assert 0 < widget.result.registration.search.score < 1


def test_flipped_turned_layers_in_other_units_line_up(viewer, dock, press, rng):
    image, points = rng.integers(1, 255, (40, 50), np.uint8), rng.uniform(5, 30, (8, 2))
    first = {"scale": (-2, 2), "rotate": 30, "translate": (5, 9), "units": "um"}
    add_pair(viewer, image, image, points, points, first, {"scale": (-2000, 2000), "units": "nm"})
    dock.model.value = "rigid"
    assert "µm" in press(dock)
    np.testing.assert_array_equal(viewer.layers["b warped"].data, image)
    np.testing.assert_allclose(
        viewer.layers["b warped"].data_to_world((3, 4)), viewer.layers["a"].data_to_world((3, 4))
    )


def test_a_movie_is_warped_frame_by_frame(viewer, dock, press, rng):
    movie, points = rng.integers(1, 255, (6, 40, 50), np.uint8), rng.uniform(5, 30, (8, 2))
    add_pair(viewer, movie[0], movie, points, np.column_stack([np.zeros(8), points + np.array([2, 3])]))
    press(dock)
    np.testing.assert_array_equal(viewer.layers["b warped"].data[:, :-2, :-3], movie[:, 2:, 3:])


def test_pyramids_stay_lazy_pyramids(viewer, dock, press, rng):
    image, points = rng.integers(1, 255, (64, 80), np.uint8), rng.uniform(5, 30, (8, 2))
    levels = [da.from_array(image[::step, ::step], 16) for step in (1, 2)]
    add_pair(viewer, levels, levels, points, points + np.array([4, 6]))
    dock.model.value = "rigid"
    press(dock)
    dock.model.value = "ffd"
    press(dock)
    assert len(viewer.layers) == 5
    fine, coarse = viewer.layers["b warped"].data
    assert isinstance(fine, da.Array)
    np.testing.assert_array_equal(fine[:-4, :-6], image[4:, 6:])
    np.testing.assert_array_equal(coarse[:-2, :-3], image[4::2, 6::2])


def test_a_new_run_replaces_only_an_untouched_result(viewer, dock, press, shifted):
    press(dock)
    viewer.layers["b warped"].opacity = 0.4
    press(dock)
    assert [layer.name for layer in viewer.layers] == ["a", "a clicks", "b", "b warped", "b clicks"]
    assert viewer.layers["b warped"].opacity == 0.4
    viewer.layers["b warped"].name = "keep"
    press(dock)
    viewer.layers["b warped"].data = shifted
    press(dock)
    assert len(viewer.layers) == 7
    assert dock.moving_image.value.name == "b"


def test_results_follow_corrected_pairs_and_a_moved_reference(viewer, press):
    widget = open_demo(viewer, "sections")
    press(widget)
    points, rings = viewer.layers["moving points"], viewer.layers["moving section suspects"]
    for swapped, expected in (([11, 26], []), ([2, 3, 30], [2, 3, 30])):
        order = np.arange(40)
        order[swapped] = np.roll(swapped, 1)
        points.data = points.data[order]
        for name in ("reference section", "reference points"):
            viewer.layers[name].translate += 50
        press(widget)
        assert rings.features["pair"].tolist() == expected
    assert rings.text.values.tolist() == ["2", "3", "30"]
    np.testing.assert_allclose(rings.data_to_world(rings.data[2]), viewer.layers["reference points"].data[30] + 100)
    np.testing.assert_allclose(viewer.layers["moving section warped"].translate, (100, 100))
    np.testing.assert_array_equal(viewer.layers["moving section warped"].data, widget.result.warped.levels[0])
    assert len(viewer.layers) == 6


def test_a_result_is_called_stale_once_the_points_change(viewer, dock, press, shifted):
    assert "Expected error" in press(dock)
    viewer.layers["a clicks"].add([1, 1])
    assert "changed" in dock.headline.text()
    viewer.layers["a clicks"].data = viewer.layers["a clicks"].data[:-1]
    assert "Expected error" in dock.headline.text()
    viewer.layers["b"].translate = (5, 5)
    assert "changed" in dock.headline.text()


def test_bad_input_is_explained_in_the_dock(viewer, dock, press):
    assert "no Image layer" in press(dock)
    viewer.add_image(np.eye(9))
    viewer.add_points([[1, 1], [2, 5]])
    assert "two different Points layers" in press(dock)
    empty = viewer.add_points(name="<h1>empty</h1>")
    assert "'<h1>empty</h1>' has no points" in press(dock)
    assert dock.details.textFormat() == Qt.TextFormat.PlainText
    empty.add([1, 1])
    assert "2 reference points and 1 moving" in press(dock)
    assert len(viewer.layers) == 3


def test_names_guide_the_first_choice(viewer, dock):
    for name in ("moving", "other", "fixed_scan"):
        viewer.add_image(np.eye(9), name=name)
    assert (dock.reference_image.value.name, dock.moving_image.value.name) == ("fixed_scan", "moving")
    dock.moving_image.value = viewer.layers["other"]
    viewer.layers["other"].name = "renamed"
    viewer.add_image(np.eye(9), name="source")
    assert dock.moving_image.current_choice == "renamed"


@pytest.fixture
def held(monkeypatch):
    """Makes the job report progress until it is released, and records whether it was cancelled."""
    release, cancelled, real = threading.Event(), threading.Event(), register_widget.register_images

    def slow(reference, moving, points, progress, **options):
        assert threading.current_thread() is not threading.main_thread()
        try:
            while not release.wait(0.005):
                progress(1, 4, "Waiting")
        except Cancelled:
            cancelled.set()
            raise
        return real(reference, moving, points, progress, **options)

    monkeypatch.setattr(register_widget, "register_images", slow)
    yield release, cancelled
    release.set()


def test_progress_and_cancel(viewer, dock, press, shifted, held, qtbot):
    press(dock, wait=False)
    qtbot.waitUntil(lambda: dock.job.bar.value == 25)
    qtbot.mouseClick(dock.job.cancel_button.native, Qt.MouseButton.LeftButton)
    assert held[1].wait(10)
    assert "Cancelled" in dock.headline.text()
    assert len(viewer.layers) == 4
    held[0].set()
    assert "Expected error" in press(dock)


def test_closing_the_dock_stops_the_job(viewer, dock, press, shifted, held, qtbot):
    press(dock, wait=False)
    viewer.window.remove_dock_widget(dock)
    qtbot.waitUntil(held[1].is_set)
    viewer.layers.pop()
    viewer.theme = "light"
    assert len(viewer.layers) == 3


def test_removing_the_layers_in_mid_run_is_harmless(viewer, dock, press, shifted, held, qtbot):
    press(dock, wait=False)
    viewer.layers.clear()
    held[0].set()
    qtbot.waitUntil(lambda: not dock.job.busy, timeout=60_000)
    np.testing.assert_array_equal(viewer.layers["b warped"].data[:-2, :-3], shifted[:-2, :-3])
