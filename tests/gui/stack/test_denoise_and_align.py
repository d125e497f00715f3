import shlex

import dask.array as da
import numpy as np
import pytest
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QFileDialog
from scipy import ndimage
from typer.testing import CliRunner

from napari_supple import Grid, align_stack, data, denoise_stack, io
from napari_supple._cli.app import app
from napari_supple._gui import file_layers
from tests.mouse import settle

MOVIE = data.heart(n_frames=30, size=48)
SHIFTS = np.array([0, 1, 3, 2, 5, 4, 6, 3])


def press(dock, button):
    QTest.mouseClick(getattr(button, "native", button), Qt.MouseButton.LeftButton)
    settle(dock)
    return f"{dock.headline.text()} {dock.details.text()}"


def choose(dock, menu, text):
    next(entry for entry in menu.actions() if entry.text().startswith(text)).trigger()
    settle(dock)


@pytest.fixture
def drifting(rng):
    scene = ndimage.gaussian_filter(rng.random((90, 90)), 2)
    return np.array([scene[10:74, 10 - shift : 74 - shift] for shift in SHIFTS], np.float32)


def test_preview_denoise_compare_and_measure(viewer, user):
    dock, tab = user.dock, user.dock.denoising
    stack = viewer.add_image(MOVIE.stack, name="s", scale=(0.5, 2, 2), units=("s", "um", "um"), colormap="green")
    viewer.dims.set_current_step(0, 20)
    dock.tabs.setCurrentWidget(tab)
    tab.quality.value = "fast"
    assert "previews 5 frames" in press(dock, tab.preview)
    preview, expected = viewer.layers["s denoising preview"], denoise_stack(MOVIE.stack, quality="fast")
    assert preview.data_to_world((0, 0, 0)) == stack.data_to_world((18, 0, 0))
    assert np.std(preview.data - expected[18:23].astype(float)) < 10
    assert "noise" in tab.noise_text.text()
    tab.strength.setValue(-4)
    settle(dock)
    assert tab.strength_text.text() == "0.5x"
    assert np.std(preview.data - MOVIE.clean[18:23]) == pytest.approx(55, rel=0.2)

    tab.strength.setValue(0)
    settle(dock)
    assert "Denoised 30 frames" in press(dock, tab.job.run_button)
    after = viewer.layers["s denoised"]
    np.testing.assert_array_equal(after.data, expected, strict=True)
    assert (after.units, after.colormap.name, preview.visible) == (stack.units, "green", False)
    tab.showing.value = "removed"
    np.testing.assert_array_equal(viewer.layers["s removed"].data, MOVIE.stack - expected.astype(float))
    tab.showing.value = "before"
    assert [layer.name for layer in viewer.layers if layer.visible] == ["s"]

    viewer.add_shapes([[[60, 30], [80, 60]]], units=("um", "um"))
    settle(dock)
    before, denoised = (line.getData()[1] for line in tab.curves.lines)
    np.testing.assert_allclose(before, MOVIE.stack[:, 30:41, 15:31].mean(axis=(1, 2)), rtol=0.03)
    assert 0 < np.abs(before - denoised).max() < 30


def test_channels_before_frames_and_a_stack_too_large_for_memory(viewer, user, tmp_path, monkeypatch):
    stack = np.stack([MOVIE.stack, MOVIE.stack[::-1] // 2])
    viewer.add_image(da.from_array(stack, (1, 10, 48, 48)), name="s", contrast_limits=(0, 2000))
    monkeypatch.setattr(file_layers, "_MOST_BYTES_LOADED", 1000)
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "out.zarr"), ""))
    user.dock.denoising.quality.value = "fast"
    assert "Denoised 30 frames" in press(user.dock, user.dock.denoising.job.run_button)
    expected = denoise_stack(stack.swapaxes(0, 1), channel_axis=1, quality="fast").swapaxes(0, 1)
    assert isinstance(viewer.layers["s denoised"].data, da.Array)
    np.testing.assert_array_equal(viewer.layers["s denoised"].data, expected)
    assert (tmp_path / "out.zarr").is_dir()


def test_align_then_move_labels_and_points_and_go_on(viewer, user, drifting, tmp_path, monkeypatch):
    dock, tab, place = user.dock, user.dock.aligning, {"scale": (1, 2, 2), "translate": (0, 5, 7)}
    dock.choice.stack.value = viewer.add_image(drifting, name="s", **place)
    spots = np.column_stack([range(8), np.full(8, 30), 20 + SHIFTS])
    labels = np.zeros(drifting.shape, np.uint8)
    labels[tuple(spots.T)] = 9
    dock.tabs.setCurrentWidget(tab)
    tab.reference.value = 0
    assert "Aligned 8 frames to frame 0 by the translation model" in press(dock, tab.job.run_button)
    expected = align_stack(drifting, reference=0, grid=Grid((64, 64), 2, (5, 7))).stack
    np.testing.assert_allclose(viewer.layers["s aligned"].data, expected, atol=1e-6)
    np.testing.assert_allclose(tab.motion.lines[1].getData()[1], 2 * SHIFTS, atol=0.1)
    for layer in (
        viewer.add_labels(labels, name="l", **place),
        viewer.add_points(spots * [1, 2, 2] + [0, 5, 7], name="p"),
    ):
        tab.other.value = layer
        press(dock, tab.apply)
    assert viewer.layers["l aligned"].data[:, 30, 20].tolist() == [9] * 8
    np.testing.assert_allclose(viewer.layers["p aligned"].data[:, 1:], [[65, 47]] * 8, atol=0.1)

    for dialog in ("getSaveFileName", "getOpenFileName"):
        monkeypatch.setattr(QFileDialog, dialog, lambda *_: (str(tmp_path / "motion.json"), ""))
    choose(dock, tab.menu, "Save transforms")
    dock.choice.stack.value = viewer.add_image(2 * drifting, name="second", **place)
    choose(dock, tab.menu, "Open transforms")
    np.testing.assert_allclose(viewer.layers["second aligned"].data, 2 * expected, atol=1e-5)
    press(dock, tab.denoise)
    assert (dock.choice.stack.value.name, dock.tabs.currentWidget()) == ("second aligned", dock.denoising)


@pytest.mark.parametrize("verb", ["denoise", "align"])
def test_the_copied_command_and_python_repeat_the_run(viewer, user, drifting, rng, tmp_path, monkeypatch, verb):
    dock, tab = user.dock, {"denoise": user.dock.denoising, "align": user.dock.aligning}[verb]
    noisy = (drifting + rng.normal(0, 0.01, drifting.shape)).astype(np.float32)
    io.write_image(tmp_path / "my movie.tif", noisy, grid=Grid((64, 64), 0.5, unit="µm"), time_step=2)
    dock.open_button.open(tmp_path / "my movie.tif")
    settle(dock)
    dock.denoising.quality.value, dock.aligning.model.value = "fast", "rigid"
    press(dock, tab.job.run_button)
    monkeypatch.chdir(tmp_path)
    output, shown = tmp_path / f"{verb.removesuffix('e')}ed.tif", viewer.layers[-1].data
    choose(dock, tab.menu, "Copy the command")
    assert CliRunner().invoke(app, shlex.split(QApplication.clipboard().text())[1:]).exit_code == 0
    np.testing.assert_array_equal(io.read_image(output).data, shown)
    output.unlink()
    choose(dock, tab.menu, "Copy the Python")
    exec(QApplication.clipboard().text(), {})
    np.testing.assert_array_equal(io.read_image(output).data, shown)


def test_labels_are_not_denoised(viewer, user):
    viewer.add_labels(np.ones((9, 30, 30), int))
    assert "holds labels" in press(user.dock, user.dock.denoising.job.run_button)
