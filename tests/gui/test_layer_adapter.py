import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from napari.components import ViewerModel
from napari.layers import Image, Points

from napari_supple import InputError
from napari_supple._compute.core.grid import affine_from, apply_affine
from napari_supple._gui import layer_adapter as adapter
from napari_supple._gui.roles import guess_roles
from tests.landmarks import rotation

IN_MICRONS = {"nm": 1e-3, "um": 1, "mm": 1e3}
pytestmark = pytest.mark.filterwarnings("ignore:Non-orthogonal slicing")


@st.composite
def placements(draw, ndim):
    """Layer arguments, and the matrix from index to micrometres that they stand for."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    scale = rng.uniform(0.2, 5, ndim) * rng.choice([-1, 1], ndim)
    translate = rng.uniform(-1000, 1000, ndim)
    rotate = rotation(ndim, rng.integers(99)) if draw(st.booleans()) else np.eye(ndim)
    affine = np.eye(ndim + 1)
    if draw(st.booleans()):
        affine[:-1] += rng.uniform(-0.3, 0.3, (ndim, ndim + 1))
    units = draw(st.tuples(*[st.sampled_from(list(IN_MICRONS))] * ndim))
    matrix = np.diag([*map(IN_MICRONS.get, units), 1]) @ affine @ affine_from(rotate * scale, translate)
    return {"scale": scale, "translate": translate, "rotate": rotate, "affine": affine, "units": units}, matrix


@given(st.data(), st.sampled_from([2, 3]), st.booleans(), st.booleans())
def test_layers_are_read_and_written_in_their_true_place(data, ndim, rgb, multiscale):
    (arguments, matrix), (point_arguments, point_matrix) = data.draw(placements(ndim)), data.draw(placements(ndim))
    shape = (8, 12, 16)[-ndim:]
    levels = [np.zeros((*[length // step for length in shape], *[3] * rgb), np.uint8) for step in (1, 2)]
    layer = Image(levels if multiscale else levels[0], rgb=rgb, multiscale=multiscale, **arguments)

    image = adapter.read_image(layer, range(ndim), "µm")
    assert (image.grid.shape, image.grid.unit, image.channel_axes) == (shape, "µm", (ndim,) * rgb)
    assert len(image.levels) == 1 + multiscale
    np.testing.assert_allclose(image.grid.affine, matrix, rtol=1e-9, atol=1e-9)

    clicks = np.random.default_rng(0).uniform(0, 8, (5, ndim))
    to_image = adapter.Place.of(Points(clicks, **point_arguments)).into(adapter.Place.of(layer))
    points = image.grid.to_world(apply_affine(to_image, clicks))
    expected = apply_affine(point_matrix, clicks)
    # The way there and back through a shear between nm and mm mixes the axes' sizes.
    np.testing.assert_allclose(points, expected, rtol=1e-9, atol=1e-9 * np.abs(expected).max())

    for placement in (adapter.Place.of(layer).arguments(), adapter.grid_placement(image.grid)):
        written = Image(levels[0], rgb=rgb, **placement)
        np.testing.assert_allclose(
            adapter.read_image(written, range(ndim), "µm").grid.affine, matrix, rtol=1e-7, atol=1e-7
        )


def test_a_unitless_points_layer_takes_its_images_unit():
    layer = Image(np.zeros((9, 9)), scale=(100, 100), units="nm")
    place, points = adapter.Place.of(layer), adapter.Place.of(Points([[300, 400]]))
    np.testing.assert_allclose(apply_affine(points.into(place), np.array([300, 400])), [3, 4])
    np.testing.assert_allclose(points.grid((1, 1), (0, 1), "µm", place).to_world([300, 400]), [0.3, 0.4])


def test_a_result_takes_time_from_the_moving_layer_and_space_from_the_reference():
    moving = Image(
        np.zeros((5, 9, 9)), scale=(0.1, 2, 2), translate=(7, 0, 0), units=("s", "nm", "nm"), axis_labels=tuple("tvu")
    )
    reference = Image(np.zeros((9, 9)), scale=(3, -4), translate=(1, 2), units="um", axis_labels=tuple("yx"))
    result = Image(
        np.zeros((5, 9, 9)), **adapter.Place.of(moving).with_space_of(adapter.Place.of(reference), (1, 2)).arguments()
    )
    np.testing.assert_allclose([result.scale, result.translate], [[0.1, 3, -4], [7, 1, 2]])
    assert (result.units, result.axis_labels) == ((moving.units[0], *reference.units), tuple("tyx"))


def test_frames_follow_the_slider_in_mixed_units():
    viewer = ViewerModel()
    layer = viewer.add_image(np.zeros((20, 9, 9)), scale=(2, 1, 1), translate=(6, 0, 0), units=("s", "um", "um"))
    viewer.add_image(np.zeros((20, 9, 9)), scale=(3000, 1, 1), units=("ms", "um", "um"))
    layer.data[13] = 1
    viewer.dims.set_point(0, adapter.position_of_frame(layer, viewer.layers.extent.units, 0, 13))
    layer.refresh()
    assert layer.thumbnail[..., :3].any()
    assert adapter.frame_at(layer, viewer.dims.point, viewer.layers.extent.units, 0) == 13


def test_points_are_placed_beside_a_volume_whose_axes_are_permuted():
    layer, points = Image(np.zeros((10, 20, 30)), affine=np.eye(4)[[2, 0, 1, 3]]), np.array([[0.0, 0], [500, 500]])
    place, _ = adapter.Place.of(layer).beside(layer.data.shape, points)
    (top, left), (bottom, _) = Points(points, **place.arguments()).extent.world
    assert -0.5 < top < bottom < 9.5
    assert 19.5 < left < 22


@pytest.mark.parametrize(
    ("shape", "arguments", "expected"),
    [
        ((9, 9, 9), {}, "sss"),
        ((3, 9, 9), {}, "css"),
        ((9, 9, 2), {}, "ssc"),
        ((1, 9), {}, "ss"),
        ((9, 9, 9), {"units": ("s", "um", "um")}, "tss"),
        ((9, 9, 9), {"axis_labels": tuple("cyx")}, "css"),
        ((9, 9, 9, 9), {}, "tsss"),
        ((9, 2, 9, 9), {}, "scss"),
        ((9, 9, 9, 9), {"axis_labels": tuple("ztyx")}, "stss"),
    ],
)
def test_the_axes_are_guessed_from_labels_units_and_lengths(shape, arguments, expected):
    roles = guess_roles(adapter.Place.of(Image(np.zeros(shape), **arguments)), shape)
    assert "".join(role[0] for role in roles) == expected


def test_a_volume_turned_out_of_plane_is_not_taken_for_slices():
    with pytest.raises(InputError, match="out of the plane"):
        adapter.read_image(Image(np.zeros((5, 9, 9)), rotate=rotation(3)), (1, 2))
