import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from napari_supple import Cancelled, InputError
from napari_supple._gui.workbench import layer_warps
from napari_supple._gui.workbench.reader import session_layers
from napari_supple._workflows.workbench.pair import MOVING, REFERENCE
from tests.mouse import settle

FIXTURE = Path(__file__).parents[2] / "fixtures" / "session-1.supple.json"

KILLED_AT_WORK = """
import os, sys, numpy as np
from napari.components import ViewerModel
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication
from napari_supple._gui.workbench.widget import RegisterWidget
app, viewer = QApplication([]), ViewerModel()
for name in "ab":
    viewer.add_image(np.eye(40, 50), name=name)
dock = RegisterWidget(viewer)
for side, point in enumerate([(3.0, 4.0), (5.0, 6.0)]):
    dock.bench.edit(side, added=[point])
while not dock.sessions.autosave.path.exists():
    QTest.qWait(20)
os._exit(9)
"""


def test_work_is_recovered_after_a_kill(viewer, start, image):
    assert subprocess.run([sys.executable, "-c", KILLED_AT_WORK], timeout=200).returncode == 9
    viewer.add_image(image, name="a")
    user = start()
    assert "Recover" in user.dock.details.text()
    user.dock.file_menu.list_recoveries()
    (entry,) = user.dock.file_menu.recoveries.actions()
    assert "1 pair on b" in entry.text()
    entry.trigger()
    settle(user.dock)
    assert "Choose the moving image above. Your pairs are kept." in user.dock.guide.text()
    user.dock.images.choices[MOVING].value = viewer.add_image(image, name="found again", scale=(2, 2))
    settle(user.dock)
    assert [pair.points for pair in user.bench.pairs] == [((3, 4), (5, 6))]
    np.testing.assert_allclose(viewer.layers["moving landmarks"].data_to_world((5, 6)), (10, 12))


def test_an_autosave_stays_until_the_work_is_saved(shifted, tmp_path):
    sessions = shifted.dock.sessions
    sessions.keep()
    sessions.autosave.last.result()
    assert sessions.autosave.path.exists()
    sessions.save(tmp_path / "kept.supple.json")
    sessions.autosave.last.result()
    assert not sessions.autosave.path.exists()
    shifted.bench.delete([0])
    sessions.start_over()
    sessions.autosave.last.result()
    assert (len(sessions.autosave.others()), shifted.bench.pairs) == (1, ())


def test_version_1_opens_whole(viewer, start, tmp_path):
    user = start()
    user.dock.file_menu.open(Path(shutil.copy(FIXTURE, tmp_path)))
    settle(user.dock)
    described = [(p.name, p.points, p.active, p.pinned, p.automatic) for p in user.bench.pairs]
    assert described == [
        ("apex", ((1, 2), (0, 3, 4)), True, True, False),
        ("1", ((20, 5), (0, 22, 7)), False, False, False),
        ("2", ((7, 30), (0, 9, 32)), True, False, True),
        ("3", (None, (0, 1.5, 2.5)), True, False, False),
    ]
    options = user.dock.options
    assert (options.model.value, options.flow_step.value, options.cells.value, options.robust.value) == (
        "rigid",
        0.5,
        8,
        False,
    )
    assert (user.bench.options.regularization, user.dock.apply_panel.interpolation.value) == (0.01, 3)
    assert user.dock.spacing.text() == "Spacing: reference 2D, 2 x 2 µm; moving 2D, 2 x 2 µm."
    assert (
        user.dock.sessions.session().pairs
        == session_layers(FIXTURE, [])[0][1]["metadata"]["supple_session"].session.pairs
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 99', "version 99"),
        ("supple-session", "other", "not a Supple session"),
        ("[1, 2]", "[1]", "coordinate for each axis"),
        ("[1, 2]", "[1, NaN]", "damaged"),
        ('"rigid"', '"eval"', "model must be"),
        ("micrometer", "9**9**9", "damaged"),
        ("micrometer", "cubit2", "not a unit"),
        ("}", "", "cut short"),
    ],
)
def test_a_damaged_session_is_refused_with_its_cause(tmp_path, old, new, message):
    (path := tmp_path / "bad.supple.json").write_text(FIXTURE.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        session_layers(path, [])


def test_a_reopened_dock_goes_on_and_sees_edits_made_meanwhile(viewer, shifted, start):
    shifted.bench.update([2], pinned=True)
    shifted.press(shifted.dock.controls.pick)
    assert not viewer.layers["b"].visible
    viewer.window.remove_dock_widget(shifted.dock)
    assert [(layer.name, layer.visible) for layer in viewer.layers] == [
        (name, True) for name in ("a", "b", "a clicks", "b clicks")
    ]
    viewer.layers["b clicks"].remove([4])
    again = start()
    assert again.points(MOVING) == shifted.points(MOVING) | {"4": None}
    assert again.bench.pairs[2].pinned


def test_renaming_and_removing_layers_loses_nothing(viewer, shifted, image):
    before = shifted.bench.pairs
    viewer.layers["a"].name, viewer.layers["a clicks"].name = "x", "y"
    for name in ("b clicks", "b"):
        viewer.layers.remove(name)
        settle(shifted.dock)
    assert "Choose the moving image" in shifted.dock.guide.text()
    assert shifted.dock.images.choices[REFERENCE].current_choice == "x"
    shifted.dock.images.choices[MOVING].value = viewer.add_image(image, name="new")
    settle(shifted.dock)
    shifted.press(shifted.dock.controls.pick)
    assert shifted.bench.pairs == before
    np.testing.assert_array_equal(viewer.layers["moving landmarks"].data, [pair.points[MOVING] for pair in before])


def test_the_users_points_stay_where_they_are_drawn_when_an_image_moves(viewer, shifted, spots):
    shifted.bench.delete([7])
    viewer.layers["a"].translate = (5, 5)
    settle(shifted.dock)
    np.testing.assert_allclose(shifted.points(REFERENCE)["0"], spots[0] - 5)
    viewer.layers["a clicks"].translate = (5, 5)
    settle(shifted.dock)
    shifted.press(shifted.dock.controls.undo)
    np.testing.assert_allclose(list(shifted.points(REFERENCE).values()), spots)
    np.testing.assert_array_equal(viewer.layers["a clicks"].data[:7], spots[:7])


@pytest.fixture
def held(monkeypatch):
    """Makes a warp report progress until it is released, and records whether it was cancelled."""
    release, cancelled, real = threading.Event(), threading.Event(), layer_warps.warp_image

    def slow(image, transform, grids, progress, **options):
        assert threading.current_thread() is not threading.main_thread()
        try:
            while not release.wait(0.005):
                progress(1, 4, "Waiting")
        except Cancelled:
            cancelled.set()
            raise
        return real(image, transform, grids, progress, **options)

    monkeypatch.setattr(layer_warps, "warp_image", slow)
    yield release, cancelled
    release.set()


def test_progress_and_cancel(viewer, shifted, held, qtbot):
    shifted.dock.run()
    qtbot.waitUntil(lambda: shifted.dock.job.bar.value == 25)
    assert "Cancelled" in shifted.press(shifted.dock.job.cancel_button)
    assert held[1].wait(10)
    assert "b warped" not in viewer.layers


def test_closing_the_dock_stops_the_job(viewer, shifted, held, qtbot):
    shifted.dock.run()
    viewer.window.remove_dock_widget(shifted.dock)
    qtbot.waitUntil(held[1].is_set)
    viewer.layers.pop()
    viewer.theme = "light"
    assert len(viewer.layers) == 3


def test_removing_the_layers_in_mid_run_is_harmless(viewer, shifted, held, image):
    shifted.dock.run()
    viewer.layers.clear()
    held[0].set()
    settle(shifted.dock)
    np.testing.assert_array_equal(viewer.layers["b warped"].data[:-2, :-3], image[:-2, :-3])
