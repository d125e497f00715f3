import dask.array as da
import numpy as np
import pytest
from napari.layers import Shapes

from napari_supple import data, register_landmarks, warp
from napari_supple._gui.layer_adapter import read_image
from napari_supple._workflows.workbench.pair import REFERENCE
from tests.mouse import settle

SHIFT = np.array([2, 3])


@pytest.mark.parametrize("sample", ["sections", "volumes"])
def test_the_demo_gives_what_the_api_gives_in_both_directions(viewer, start, sample):
    user, pair = start(sample), getattr(data, sample)()
    grids = {"reference_grid": pair.reference_grid, "moving_grid": pair.moving_grid}
    registration = register_landmarks(pair.reference_points, pair.moving_points, **grids)
    assert f"Expected error {registration.expected_error:.3g} {pair.moving_grid.unit}" in user.dock.headline.text()
    for name, image, transform in (
        ("moving", pair.moving_image, registration.transform),
        ("reference", pair.reference_image, registration.transform.inverted()),
    ):
        user.apply(viewer.layers[f"{name} {sample[:-1]}"])
        layer = viewer.layers[f"{name} {sample[:-1]} warped"]
        np.testing.assert_allclose(layer.data, warp(image, transform, cval=min(0, image.min())), atol=1)
        np.testing.assert_allclose(read_image(layer, range(layer.ndim)).grid.affine, transform.reference_grid.affine)
    np.testing.assert_array_equal(viewer.layers["moving points"].data, pair.moving_points)
    assert viewer.layers.extent.units is not None
    assert viewer.screenshot(flash=False).std() > 5


@pytest.mark.parametrize("direction", [0, 1])
def test_labels_points_and_shapes_land_together(viewer, start, direction):
    user = start("sections")
    image = viewer.layers[("reference section", "moving section")[direction]]
    place = {"scale": image.scale, "translate": image.translate, "units": image.units}
    outlines = [[[100, 100], [100, 400], [200, 400], [200, 100]], [[260, 150], [260, 380], [420, 380], [420, 150]]]
    shapes = viewer.add_shapes(
        outlines,
        shape_type=["rectangle", "ellipse"],
        face_color=["red", "blue"],
        features={"k": [4, 5]},
        name="s",
        **place,
    )
    labels = viewer.add_labels(shapes.to_labels(image.data.shape[:2]) * 7, name="l", opacity=0.3, **place)
    points = viewer.add_points([[150, 250], [340, 265]], features={"k": [7, 14]}, face_color="green", name="p", **place)
    user.dock.apply_panel.direction.value = direction
    for layer in (shapes, labels, points):
        assert "The result is" in user.apply(layer)
    shapes, labels, points = (viewer.layers[f"{name} warped"] for name in "slp")
    assert set(np.unique(labels.data)) == {0, 7, 14}
    assert labels.data[tuple(np.rint(points.data).astype(int).T)].tolist() == points.features["k"].tolist()
    drawn = Shapes(shapes.data, shape_type=shapes.shape_type).to_labels(labels.data.shape) * 7
    assert np.count_nonzero(drawn != labels.data) < 0.02 * np.count_nonzero(drawn)
    assert (labels.opacity, shapes.features["k"].tolist(), shapes.face_color[1].tolist()) == (0.3, [4, 5], [0, 0, 1, 1])
    other = viewer.layers[("moving section", "reference section")[direction]]
    for layer in (shapes, labels, points):
        np.testing.assert_allclose(layer.data_to_world((3, 4)), other.data_to_world((3, 4)))


def test_flipped_turned_layers_in_other_units_line_up(viewer, adopted, image, spots):
    first = {"scale": (-2, 2), "rotate": 30, "translate": (5, 9), "units": "um"}
    user = adopted(image, image, spots, spots, first, {"scale": (-2000, 2000), "units": "nm"})
    user.dock.options.model.value = "rigid"
    user.apply()
    assert "µm" in user.dock.headline.text()
    np.testing.assert_array_equal(viewer.layers["b warped"].data, image)
    np.testing.assert_allclose(
        viewer.layers["b warped"].data_to_world((3, 4)), viewer.layers["a"].data_to_world((3, 4))
    )


@pytest.mark.parametrize("reference_is_a_movie", [False, True])
def test_a_movie_is_warped_frame_by_frame(viewer, adopted, rng, spots, reference_is_a_movie):
    movie, on_first = rng.integers(1, 255, (6, 40, 50), np.uint8), np.column_stack([np.zeros(8), spots])
    reference = (movie, on_first) if reference_is_a_movie else (movie[0], spots)
    adopted(reference[0], movie, reference[1], on_first + np.array([0, 2, 3])).apply()
    np.testing.assert_array_equal(viewer.layers["b warped"].data[:, :-2, :-3], movie[:, 2:, 3:])


def test_a_doubtful_axis_is_asked_about_and_points_survive_the_answer(viewer, start, rng, spots):
    movie = rng.integers(1, 255, (6, 40, 50), np.uint8)
    for name in "ab":
        viewer.add_image(movie, name=name)
    user = start()
    user.press(user.dock.controls.pick)
    for spot in spots:
        for name, point in (("reference", spot), ("moving", 1.5 * spot)):
            viewer.layers[f"{name} landmarks"].add([2, *point])
    assert "All landmarks lie on one slice" in user.apply()
    box = user.dock.images.editors[REFERENCE].boxes[0]
    box.setCurrentText("time")
    box.activated.emit(1)
    user.apply()
    np.testing.assert_array_equal(viewer.layers["b warped"].data[:, :26:2, :32:2], movie[:, :39:3, :48:3])
    viewer.dims.set_current_step(0, 4)
    settle(user.dock)
    np.testing.assert_allclose(viewer.layers["reference landmarks"].data, np.column_stack([np.full(8, 4), spots]))


def test_a_channel_axis_between_those_of_space(viewer, adopted, rng):
    volume, points = rng.integers(1, 255, (12, 2, 20, 24), np.uint8), rng.uniform(1, 9, (9, 4)) * [1, 0, 2, 2]
    place = {"scale": (3, 1, 1, 1)}
    user = adopted(volume, volume, points, points + np.array([1, 0, 2, 3]), place, place)
    assert user.dock.images.editors[REFERENCE].roles == ("space", "channel", "space", "space")
    shown = user.dock.main.preview.shown
    user.apply()
    np.testing.assert_array_equal(viewer.layers["b warped"].data[:-1, :, :-2, :-3], volume[1:, :, 2:, 3:])
    np.testing.assert_array_equal(
        viewer.layers["b warped"].data[:, viewer.dims.current_step[1]][shown.window], shown.warped
    )
    np.testing.assert_allclose(viewer.layers["b warped"].scale, (3, 1, 1, 1))


def test_pyramids_stay_lazy_pyramids(viewer, adopted, rng, spots):
    image = rng.integers(1, 255, (64, 80), np.uint8)
    levels = [da.from_array(image[::step, ::step], 16) for step in (1, 2)]
    user = adopted(levels, levels, spots, spots + 2 * SHIFT)
    user.apply()
    user.apply()
    fine, coarse = viewer.layers["b warped"].data
    assert isinstance(fine, da.Array)
    assert "b warped [1]" not in viewer.layers
    np.testing.assert_array_equal(fine[:-4, :-6], image[4:, 6:])
    np.testing.assert_array_equal(coarse[:-2, :-3], image[4::2, 6::2])


@pytest.mark.parametrize(
    ("attribute", "value"), [("name", "keep"), ("translate", (1, 1)), ("data", np.zeros((40, 50), np.uint8))]
)
def test_another_apply_replaces_only_an_untouched_result(viewer, shifted, attribute, value):
    shifted.apply()
    first, count = viewer.layers["b warped"], len(viewer.layers)
    first.opacity = 0.4
    shifted.apply()
    assert (len(viewer.layers), first.opacity) == (count, 0.4)
    setattr(first, attribute, value)
    shifted.apply()
    assert len(viewer.layers) == count + 1
    np.testing.assert_array_equal(getattr(first, attribute), value)


def test_bad_input_is_explained(viewer, start, image):
    user = start()
    assert "Choose the reference image" in user.dock.guide.text()
    assert "no layer is chosen" in user.apply()
    for name in ("moving", "other", "fixed_scan"):
        viewer.add_image(image, name=name)
    assert "no pair to fit" in user.apply()
    reference, moving = user.dock.images.choices
    assert (reference.value.name, moving.value.name) == ("fixed_scan", "moving")
    moving.value = reference.value
    settle(user.dock)
    assert "two different images" in user.dock.guide.text()
    assert not user.dock.controls.pick.isEnabled()
