import numpy as np
import pytest
from qtpy.QtCore import QPointF
from qtpy.QtTest import QTest

from napari_supple import ErrorMap
from napari_supple._workflows.workbench.pair import REFERENCE
from tests.mouse import LEFT, settle


@pytest.mark.parametrize("sample", ["sections", "volumes"])
def test_layers_on_request_lie_on_the_reference_and_follow_the_fit(viewer, start, sample):
    user = start(sample)
    for box in user.dock.judge.boxes.values():
        box.setChecked(True)
    settle(user.dock)
    count = len(viewer.layers)
    user.bench.delete([0, 1, 2])
    settle(user.dock)
    registration = user.bench.solution.registration
    transform, index = registration.transform, (9, 11, 13)[-registration.transform.ndim :]
    for name, truth in (
        ("expected error", ErrorMap(registration)),
        ("Jacobian", lambda at: np.linalg.det(transform.jacobian(at)) / np.linalg.det(transform.matrix)),
    ):
        layer = viewer.layers[name]
        assert layer.data[index] == pytest.approx(truth([layer.data_to_world(index)])[0], rel=1e-5)
    vectors = viewer.layers["residual vectors"]
    np.testing.assert_allclose(
        transform(vectors.data_to_world(vectors.data[8].sum(axis=0))), registration.moving_points[8]
    )
    assert 0.01 < np.mean(viewer.layers["deformation grid"].data > 0.5) < 0.6
    user.dock.judge.boxes["Jacobian"].setChecked(False)
    assert (len(viewer.layers), viewer.layers["Jacobian"].visible) == (count, False)


def test_a_click_on_the_plot_sets_the_smoothness_and_one_more_returns(start):
    user = start("sections")
    plot, automatic = user.dock.judge.plot, user.bench.solution.registration
    user.dock.tabs.setCurrentIndex(1)
    QTest.qWait(100)
    spot = plot.mapFromScene(plot.getViewBox().mapViewToScene(QPointF(8, np.mean(plot.viewRange()[1]))))
    QTest.mouseClick(plot.viewport(), LEFT, pos=spot)
    settle(user.dock)
    assert user.bench.solution.registration.degrees_of_freedom == pytest.approx(8, abs=0.4)
    assert plot.chosen.getData()[0] == pytest.approx(8, abs=0.4)
    user.press(user.dock.judge.automatic)
    assert user.bench.solution.registration.regularization == automatic.regularization
    assert not user.dock.judge.automatic.isVisible()


def test_the_suggestion_is_on_tissue_in_the_gap(start):
    user = start("sections")
    user.bench.delete([pair.id for pair in user.bench.pairs if pair.points[REFERENCE][1] > 330])
    settle(user.dock)
    user.press(user.dock.controls.suggest)
    y, x = user.bench.proposal.point
    assert x > 400
    assert np.hypot(y / 300 - 1, x / 320 - 1) < 0.95
    assert "near the ring" in user.dock.guide.text()


@pytest.mark.parametrize("kind", ["shapes", "labels"])
def test_the_photometric_criterion_compares_only_the_region(viewer, adopted, image, spots, rng, kind):
    moving = image.copy()
    moving[:, 25:] = 255 - moving[:, 25:]
    user = adopted(image, moving, spots, spots + rng.normal(0, 0.02, spots.shape))
    user.dock.options.criterion.value = "photometric"
    settle(user.dock)
    assert user.bench.solution.registration.search.score > 30
    if kind == "shapes":
        region = viewer.add_shapes([[[2, 1], [18, 10]]], scale=(2, 2))
    else:
        region = viewer.add_labels(np.ones((16, 9), int), scale=(2, 2), translate=(4, 2))
    user.dock.options.region.value = region
    settle(user.dock)
    assert user.bench.solution.registration.search.score < 5
    region.translate = (900, 900)
    settle(user.dock)
    assert "covers nothing" in user.dock.guide.text()


def test_the_preview_modes(viewer, shifted, image, qtbot):
    layer = viewer.layers["warp preview"]
    np.testing.assert_array_equal(np.ptp(layer.data, axis=-1)[:-2, :-3], 0)
    assert (layer.data[-1, :, 1] == 0).all()
    assert layer.data[-1, :, 0].any()
    viewer.layers["b"].colormap = "red"
    shifted.dock.controls.preview_mode.value = "checkerboard"
    settle(shifted.dock)
    assert (layer.data[:7, :7, 1].any(), layer.data[:7, 7:14, 1].any()) == (True, False)
    shifted.dock.controls.preview_mode.value = "flicker"
    qtbot.waitUntil(lambda: not layer.data[..., 1].any())
    qtbot.waitUntil(lambda: bool(layer.data[..., 1].any()))
    viewer.layers.remove(layer)
    settle(shifted.dock)
    assert shifted.dock.controls.preview_mode.value == "off"
