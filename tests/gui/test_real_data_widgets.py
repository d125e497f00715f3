import numpy as np
import pytest

from benchmarks import real_data
from napari_supple._gui.stack.widget import StackWidget
from napari_supple._gui.workbench.widget import RegisterWidget
from tests.mouse import User

pytestmark = pytest.mark.skipif(real_data.ROOT is None, reason="SUPPLE_DATA is not set")


def docked(viewer, kind):
    return viewer.window.add_dock_widget(kind(viewer)).inner_widget()


def correlation(first, second, where):
    return np.corrcoef(first[where].ravel(), second[where].ravel())[0, 1]


def test_histology(viewer):
    reference, moving, *points = list(real_data.histology_pairs())[1]
    for image, clicks in zip((reference, moving), points, strict=True):
        viewer.add_image(image)
        viewer.add_points(clicks)
    widget = docked(viewer, RegisterWidget)
    widget.adopt()
    User(widget).apply()
    assert "no folds" in widget.headline.text()
    warped, centre = viewer.layers[f"{widget.apply_panel.layer.value.name} warped"].data, np.s_[150:500, 150:700, 1]
    assert correlation(reference, warped, centre) > correlation(reference, moving, centre) + 0.1


def test_lung_ct(viewer):
    for volume, grid, points in real_data.lung_ct():
        viewer.add_image(volume, scale=grid.spacing, translate=grid.origin, units="mm")
        viewer.add_points(points, units="mm")
    widget = docked(viewer, RegisterWidget)
    widget.adopt()
    User(widget).apply()
    assert " mm;" in widget.headline.text()
    assert widget.bench.solution.registration.expected_error < 2.2
    warped = viewer.layers[f"{widget.apply_panel.layer.value.name} warped"].data
    assert correlation(viewer.layers[0].data, warped, np.s_[20:-20, 20:-20, 20:-20]) > 0.9


def test_heart(viewer, press, qtbot):
    stack = viewer.add_image(real_data.movie("snail-embryo-heart"), name="snail").data
    widget = docked(viewer, StackWidget)
    assert "every 12.1 frames" in press(widget)
    assert widget.explorer.views.names == ("slow", "beat")
    features = widget.embedding.features
    assert np.corrcoef(features["slow"].argsort(), features["frame"])[0, 1] > 0.99
    assert abs(np.corrcoef(features["beat"], features["slow"])[0, 1]) < 0.02
    widget.explorer.commands.buttons["Gate"].click()
    qtbot.waitUntil(lambda: not widget.job.busy)
    cycle = viewer.layers["snail cycle"]
    # The cycle keeps most of the swing of one raw beat, which has noise and drift besides.
    heart, first = np.s_[:, 70:125, 70:125], cycle.metadata["frames"][0][4]
    assert len(cycle.data) == 12
    assert cycle.data[heart].std(axis=0).mean() > 0.75 * stack[first : first + 12][heart].std(axis=0).mean()
