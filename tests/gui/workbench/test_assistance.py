import numpy as np
import pytest

from napari_supple import data
from napari_supple._workflows.workbench.pair import MOVING, REFERENCE
from tests.landmarks import distances
from tests.mouse import settle


def true_error(user, pair):
    points = pair.reference_points
    return distances(user.bench.solution.registration.transform(points), pair.truth(points)).mean()


@pytest.mark.parametrize("sample", ["sections", "volumes"])
def test_refine_adds_ordinary_pairs_in_one_undo_step(viewer, start, sample):
    user, pair = start(sample), getattr(data, sample)()
    user.bench.delete(range(8, 50))
    settle(user.dock)
    clicked, rough = user.bench.pairs, true_error(user, pair)
    assert "automatic pairs" in user.press(user.dock.assistance.refine)
    assert true_error(user, pair) < 0.5 * rough
    assert user.bench.pairs[:8] == clicked
    assert len(viewer.layers["moving points"].data) == user.dock.table.pairs.rowCount() > 50
    user.click_cell("m3", 1)
    assert "m3" not in user.bench.solution.names
    user.press(user.dock.assistance.unmatch)
    assert user.bench.pairs == clicked
    for _ in range(3):
        user.press(user.dock.controls.undo)
    assert user.bench.pairs == clicked
    np.testing.assert_array_equal(viewer.layers["moving points"].data, pair.moving_points[:8])


def test_find_needs_no_clicks_and_snap_corrects_one(start):
    user, pair = start("sections"), data.sections()
    user.bench.delete(range(40))
    user.press(user.dock.assistance.find_all)
    assert true_error(user, pair) < 2.5
    user.dock.assistance.snap.setChecked(True)
    user.press(user.dock.controls.pick)
    user.click(REFERENCE, pair.reference_grid.to_index(pair.reference_points[4]))
    truth = pair.moving_grid.to_index(pair.truth(pair.reference_grid.to_world(user.points(REFERENCE)["0"])))
    user.click(MOVING, truth + 4)
    assert distances(np.array(user.points(MOVING)["0"]), truth) < 1
    user.press(user.dock.controls.undo)
    assert distances(np.array(user.points(MOVING)["0"]), truth) > 3


def test_noise_leaves_the_warp_alone_and_says_so(adopted, rng):
    points = rng.uniform(20, 180, (8, 2))
    user = adopted(rng.random((200, 200)), rng.random((200, 200)), points, points + 2)
    assert "Kept the warp" in user.press(user.dock.assistance.refine)
    assert "cannot be done" in user.press(user.dock.assistance.find_all)
    assert len(user.bench.pairs) == 8
