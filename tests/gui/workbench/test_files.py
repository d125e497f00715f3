import shlex

import numpy as np
import pytest
import SimpleITK as sitk
from qtpy.QtWidgets import QApplication, QFileDialog
from typer.testing import CliRunner

from napari_supple import Grid, data, io
from napari_supple._cli.app import app
from napari_supple._gui import dialogs
from napari_supple._gui.file_layers import layer_image
from napari_supple._workflows.workbench.pair import MOVING, REFERENCE
from tests.mouse import settle


@pytest.fixture
def choose(monkeypatch):
    """Picks a File menu entry, and answers its file dialogs with these paths."""

    def choose(user, entry, *paths, file_filter=""):
        waiting = [(str(path), file_filter) for path in paths]
        for dialog in ("getOpenFileName", "getSaveFileName"):
            monkeypatch.setattr(QFileDialog, dialog, lambda *_: waiting.pop(0))
        next(action for action in user.dock.file_menu.actions() if action.text().startswith(entry)).trigger()
        settle(user.dock)
        return user.dock.details.text()

    return choose


def test_volumes_and_slicer_points_in_and_a_transform_for_itk_out(viewer, start, choose, tmp_path):
    pair, user = data.volumes(), start()
    for side, name in enumerate(("reference", "moving")):
        grid = getattr(pair, f"{name}_grid")
        io.write_image(tmp_path / f"{name}.nii.gz", getattr(pair, f"{name}_image"), grid=grid)
        io.write_points(tmp_path / f"{name}.mrk.json", getattr(pair, f"{name}_points"), grid=grid)
        user.dock.open_buttons[side].open(tmp_path / f"{name}.nii.gz")
        settle(user.dock)
    assert "reference 3D, 2.5 x 1.2 x 1.2 mm" in user.dock.spacing.text()
    assert "Imported 50 pairs." in choose(
        user, "Import two", tmp_path / "reference.mrk.json", tmp_path / "moving.mrk.json"
    )
    np.testing.assert_allclose(user.bench.solution.registration.moving_points, pair.moving_points, atol=1e-3)
    assert len(viewer.layers["moving landmarks"].data) == 50

    assert "Saved warp.tfm" in choose(user, "Export transform", tmp_path / "warp", file_filter="ITK transform (*.tfm)")
    point = pair.reference_points[0]
    theirs = sitk.ReadTransform(tmp_path / "warp.tfm").TransformPoint(point[::-1])[::-1]
    np.testing.assert_allclose(theirs, user.bench.solution.registration.transform(point), atol=1e-3)
    assert "exists" in choose(user, "Export transform", tmp_path / "warp", file_filter="ITK transform (*.tfm)")

    user.apply()
    viewer.layers.selection.active = viewer.layers["moving warped"]
    choose(user, "Save selected", tmp_path / "warped.mha")
    saved = sitk.ReadImage(tmp_path / "warped.mha")
    np.testing.assert_allclose(saved.GetSpacing(), (1.2, 1.2, 2.5), rtol=1e-6)
    np.testing.assert_array_equal(sitk.GetArrayFromImage(saved), viewer.layers["moving warped"].data)

    (volume,), (points,) = (
        viewer.open(tmp_path / f"moving.{end}", plugin="napari-supple") for end in ("nii.gz", "mrk.json")
    )
    np.testing.assert_allclose(volume.world_to_data(points.data[3]), user.bench.pairs[3].points[MOVING], atol=1e-3)


def test_an_ambiguous_table_is_asked_about_and_strays_are_pointed_out(
    viewer, start, choose, image, tmp_path, monkeypatch
):
    for name in "ab":
        viewer.add_image(image, name=name, scale=(0.1, 0.1), units="mm")
    (table := tmp_path / "clicks.csv").write_text("45;5\n10;30\n40;35\n")
    user, asked, answers = start(), [], {"axis_order": "xy", "space": "pixel"}
    monkeypatch.setattr(
        dialogs, "ask_which", lambda _, question: asked.append(question.option) or answers[question.option]
    )
    assert choose(user, "Import two", table, table) == "Imported 3 pairs."
    assert asked == ["axis_order", "space"]
    np.testing.assert_allclose(user.points(REFERENCE)["0"], (5, 45))
    answers["space"] = "world"
    assert "would fit as pixel indices" in choose(user, "Import two", table, table)


def test_pairs_go_to_bigwarp_and_back_in_each_images_own_unit(viewer, adopted, choose, image, spots, tmp_path):
    user = adopted(
        image, image, spots, spots + 1, {"scale": (2, 2), "units": "um"}, {"scale": (2000, 2000), "units": "nm"}
    )
    user.bench.update([1], active=False)
    user.bench.edit(MOVING, removed=[2])
    before = user.bench.pairs
    choose(user, "Export pairs", tmp_path / "landmarks.csv")
    first = (tmp_path / "landmarks.csv").read_text().splitlines()[0].replace('"', "").split(",")
    np.testing.assert_allclose(np.array(first[2:], float), [*(2000 * (spots[0, ::-1] + 1)), *(2 * spots[0, ::-1])])
    choose(user, "Import pairs", tmp_path / "landmarks.csv")
    assert [(p.name, p.active, p.complete) for p in user.bench.pairs] == [
        (p.name, p.active, p.complete) for p in before
    ]
    np.testing.assert_allclose(user.bench.pairs[5].points, before[5].points)


def test_time_channels_and_spacing_survive_opening_and_saving(viewer, start, tmp_path, rng):
    pixels, grid = rng.integers(0, 99, (6, 2, 20, 24), np.uint16), Grid((20, 24), 0.5, unit="µm")
    io.write_image(tmp_path / "movie.ome.tif", pixels, grid=grid, axes="tcyx", time_step=0.25)
    user = start()
    user.dock.open_buttons[REFERENCE].open(tmp_path / "movie.ome.tif")
    settle(user.dock)
    assert user.dock.images.editors[REFERENCE].roles == ("time", "channel", "space", "space")
    saved = layer_image(viewer.layers["movie"])
    assert (saved.axes, saved.time_step, saved.grid) == ("tcyx", 0.25, grid)
    user.dock.open_buttons[MOVING].open(tmp_path / "missing.tif")
    settle(user.dock)
    assert "There is no file" in user.dock.details.text()


def test_the_copied_command_and_python_give_the_widgets_image(viewer, start, choose, tmp_path, monkeypatch):
    pair, user = data.sections(), start()
    for side, name in enumerate(("reference", "moving")):
        io.write_image(tmp_path / f"{name}.tif", getattr(pair, f"{name}_image"), grid=getattr(pair, f"{name}_grid"))
        user.dock.open_buttons[side].open(tmp_path / f"{name}.tif")
        settle(user.dock)
    io.write_landmarks(
        tmp_path / "pairs.tsv",
        pair.reference_points,
        pair.moving_points,
        reference_grid=pair.reference_grid,
        moving_grid=pair.moving_grid,
    )
    choose(user, "Import pairs", tmp_path / "pairs.tsv")
    user.bench.update([3], pinned=True)
    user.dock.options.cells.value = 12
    user.apply()
    monkeypatch.chdir(tmp_path)
    choose(user, "Copy the command", tmp_path / "work.supple.json")
    assert CliRunner().invoke(app, shlex.split(QApplication.clipboard().text())[1:]).exit_code == 0
    np.testing.assert_array_equal(io.read_image("warped.ome.tif").data, viewer.layers["moving warped"].data)
    (tmp_path / "warped.ome.tif").unlink()
    choose(user, "Copy the Python")
    exec(QApplication.clipboard().text(), {})
    np.testing.assert_array_equal(io.read_image("warped.ome.tif").data, viewer.layers["moving warped"].data)
