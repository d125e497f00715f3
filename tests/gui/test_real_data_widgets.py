import numpy as np
import pytest

from benchmarks import real_data
from napari_supple._gui.stack_widget import StackWidget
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


def test_heart(viewer, press):
    stack = viewer.add_image(real_data.movie("snail-embryo-heart"), name="snail").data
    assert "600 frames" in press(docked(viewer, StackWidget))
    assert 0 < np.std(viewer.layers["snail averaged"].data - stack.astype(float)) < 0.3 * np.std(stack - stack.mean(0))
