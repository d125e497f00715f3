"""From two bare images to a saved session, by mouse and keyboard."""

import numpy as np
import pytest
from qtpy.QtCore import Qt

from napari_supple import data, io, register_landmarks, warp
from napari_supple._gui.layer_adapter import grid_placement
from napari_supple._workflows.workbench.pair import MOVING, REFERENCE, SIDES
from tests.mouse import User, settle

CONTROL = Qt.KeyboardModifier.ControlModifier


@pytest.mark.parametrize(
    ("sample", "layout"),
    [
        ("sections", "apart"),
        ("sections", "overlapping"),
        ("sections", "side by side"),
        ("volumes", "overlapping"),
        ("volumes", "side by side"),
    ],
)
def test_the_whole_story(viewer, start, tmp_path, sample, layout):
    pair = getattr(data, sample)()
    grids, images = (pair.reference_grid, pair.moving_grid), (pair.reference_image, pair.moving_image)
    ndim, count = grids[0].ndim, 12
    for side, (name, image, grid) in enumerate(zip(("fixed", "moving"), images, grids, strict=True)):
        io.write_image(path := tmp_path / f"{name}.tif", image, axes="yxc" if ndim == 2 else "zyx")
        layer = viewer.add_image(image, name=name, metadata={"path": str(path)}, **grid_placement(grid))
        if side == MOVING and layout != "apart":
            layer.translate = np.zeros(ndim)
    reference = np.rint(grids[0].to_index(pair.reference_points[:count]))
    truth = [reference, np.rint(grids[1].to_index(pair.truth(grids[0].to_world(reference))))]
    user = start()
    dock, bench = user.dock, user.bench
    assert dock.guide.text() == "Press Pick to start."

    def assert_paired(rows=range(count)):
        for side in SIDES:
            np.testing.assert_allclose([user.points(side)[str(row)] for row in rows], truth[side][rows], atol=2)

    user.press(dock.controls.two_views if layout == "side by side" else dock.controls.pick)
    for row in range(count):
        assert "on the reference image" in dock.guide.text()
        user.click(REFERENCE, truth[REFERENCE][row])
        assert f"pair {row} on the moving image" in dock.guide.text()
        if layout == "overlapping":
            assert (viewer.layers["fixed"].visible, viewer.layers["moving"].visible) == (False, True)
        if row >= 8:  # The partner is predicted and brought into view, but is not yet part of the fit.
            assert np.abs(bench.proposal.point - truth[MOVING][row]).max() < 15
            sight = user.view(MOVING).sight(MOVING)
            assert sight.shows(bench.proposal.point)
            assert all(abs(sight.centre[axis] - bench.proposal.point[axis]) < 0.51 for axis in sight.sliced)
            assert len(bench.solution.problem.pairs) == row
        user.click(MOVING, truth[MOVING][row])
    assert_paired()
    assert [len(link.layer.data) for view in {dock.main, *map(user.view, SIDES)} for link in view.links.values()] == [
        count
    ] * 2 * (1 + (layout == "side by side"))
    user.press(dock.controls.pick)
    assert all(viewer.layers[name].visible for name in ("fixed", "moving", "reference landmarks", "moving landmarks"))

    # A drag updates the preview on the way, and is one step to undo.
    if layout != "side by side":
        viewer.layers.selection.active = viewer.layers["moving landmarks"]
    previews, sideways = [], np.eye(ndim)[-1]
    before, preview = user.points(MOVING), user.view(REFERENCE).preview
    user.drag(
        MOVING,
        before["4"],
        *(before["4"] + step * sideways for step in (3, 6)),
        on_the_way=lambda: previews.append(preview.layer.data),
    )
    assert not np.array_equal(*previews)
    np.testing.assert_allclose(user.points(MOVING)["4"], before["4"] + 6 * sideways, atol=2)
    user.press(dock.controls.undo)
    assert user.points(MOVING) == before

    # Delete a middle point with napari's own key, and click it in again.
    user.click(MOVING, before["5"])
    assert bench.selected == (5,)
    user.key(MOVING, Qt.Key.Key_Delete)
    assert user.points(MOVING) == before | {"5": None}
    assert "pair 5 on the moving image" in dock.guide.text()
    user.press(dock.controls.pick)
    user.click(MOVING, truth[MOVING][5])
    assert_paired()
    user.press(dock.controls.pick)
    for _ in range(2):
        user.press(dock.controls.undo)
    assert user.points(MOVING) == before

    # Swap two moving points.
    link = user.view(MOVING).links[MOVING]
    rows, swapped = [link.ids.index(id_) for id_ in (2, 7)], link.layer.data.copy()
    swapped[rows] = swapped[rows[::-1]]
    link.layer.data = swapped
    settle(dock)
    assert "pairs 2 and 7 look wrong" in dock.headline.text()
    features = viewer.layers["reference landmarks"].features
    assert features["pair"][features["suspect"]].tolist() == ["2", "7"]
    assert set(features["pair"][np.argsort(features["held_out_error"].to_numpy())[-2:]]) == {"2", "7"}
    user.press(dock.controls.undo)
    assert "no suspect pairs" in dock.headline.text()

    # What Apply gives is what was previewed, and what the API gives.
    user.bring_into_view(REFERENCE, truth[REFERENCE][0])
    shown = preview.shown
    assert "moving warped" in user.apply()
    result = viewer.layers["moving warped"].data
    np.testing.assert_allclose(result[shown.window], shown.warped, atol=1)
    placed = [geometry.grid for geometry in bench.geometries]
    clicks = [placed[side].to_world(list(user.points(side).values())) for side in SIDES]
    transform = register_landmarks(*clicks, reference_grid=placed[0], moving_grid=placed[1]).transform
    np.testing.assert_allclose(result, warp(images[1], transform, cval=min(0, images[1].min())), atol=1)

    dock.sessions.save(saved := tmp_path / "work.supple.json")
    pairs, headline = [(p.name, p.points) for p in bench.pairs], dock.headline.text()
    viewer.window.remove_dock_widget(dock)
    viewer.layers.clear()
    viewer.open(saved, plugin="napari-supple")
    again = User(viewer.window.add_plugin_dock_widget("napari-supple", "Register with landmarks")[1])
    assert [(p.name, p.points) for p in again.bench.pairs] == pairs
    assert again.dock.headline.text() == headline
    again.apply()
    np.testing.assert_array_equal(viewer.layers["moving warped"].data, result)
    again.dock.shut()


def test_keys_work_in_the_canvas(viewer, shifted):
    user, dock = shifted, shifted.dock
    viewer.layers.selection.active = viewer.layers["a clicks"]
    user.key(REFERENCE, Qt.Key.Key_L)
    user.click(REFERENCE, (20, 40))
    user.key(MOVING, Qt.Key.Key_Return)
    np.testing.assert_allclose(user.points(MOVING)["8"], (22, 43), atol=0.2)
    user.key(REFERENCE, Qt.Key.Key_Z, CONTROL)
    assert user.points(MOVING)["8"] is None
    user.key(MOVING, Qt.Key.Key_Z, CONTROL | Qt.KeyboardModifier.ShiftModifier)
    assert user.bench.pairs[-1].complete
    user.key(REFERENCE, Qt.Key.Key_W)
    assert viewer.layers.selection.active.name == "b clicks"
    user.key(MOVING, Qt.Key.Key_O)
    assert dock.controls.preview_mode.value == "overlay"
    dock.shut()
    assert not viewer.layers["a clicks"].keymap


def test_a_click_goes_to_the_image_under_it(viewer, start):
    user = start("sections")
    viewer.fit_to_view()
    user.press(user.dock.controls.pick)
    user.click(MOVING, (250, 270))
    assert user.points(REFERENCE)["40"] is None
    np.testing.assert_allclose(user.points(MOVING)["40"], (250, 270), atol=2)
    assert "pair 40 on the reference" in user.dock.guide.text()


@pytest.mark.parametrize("two_views", [False, True])
def test_images_of_very_different_extent_and_unit(viewer, start, image, two_views):
    viewer.add_image(image, name="slide", scale=(200, -200), units="um")
    viewer.add_image(image.copy(), name="micrograph", scale=(5, 5), translate=(1e4, 0), units="nm")
    user = start()
    user.press(user.dock.controls.two_views if two_views else user.dock.controls.pick)
    corners = [(5, 5), (30, 8), (8, 44), (33, 40)]
    for point in corners:
        for side in SIDES:
            assert user.view(side).sight(side).is_workable()
            user.click(side, point)
    for side in SIDES:
        np.testing.assert_allclose(list(user.points(side).values()), corners, atol=0.2)


def test_linked_views_follow_through_the_warp_on_any_slice_axis(viewer, start):
    user = start("volumes")
    user.press(user.dock.controls.two_views)
    window = user.dock.canvases.window
    window.linked.setChecked(True)
    for turns in range(3):
        user.view(REFERENCE).sight(REFERENCE).look_at((20 + turns, 40, 70), 6)
        settle(user.dock)
        expected = user.bench.solution.partner(REFERENCE, (20 + turns, 40, 70))
        np.testing.assert_allclose(user.view(MOVING).sight(MOVING).centre, expected, atol=0.51)
        shown = user.view(REFERENCE).preview.shown
        assert shown.warped.shape[turns] == 1
        assert window.panes[REFERENCE].view.preview.layer.thumbnail[..., :3].any()
        for pane in window.panes:
            user.press(pane.axis_button)
    window.panes[MOVING].contrast.setValue((-900, 0))
    assert window.panes[MOVING].image.contrast_limits == [-900, 0] != viewer.layers["moving volume"].contrast_limits
    user.click_cell("17")
    for side in SIDES:
        np.testing.assert_allclose(user.view(side).sight(side).centre, user.points(side)["17"], atol=0.51)
    user.press(user.dock.controls.two_views)
    assert user.dock.canvases.window is None
