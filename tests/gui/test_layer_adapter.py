import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from napari.components import ViewerModel
from napari.layers import Image, Points

from napari_supple import InputError
from napari_supple._compute.core.grid import affine_from
from napari_supple._gui import layer_adapter as adapter
from napari_supple._gui.landmark_input import read_landmark_input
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

    image = adapter.read_image(layer, ndim, "µm")
    assert (image.grid.shape, image.grid.unit, image.channel_axes) == (shape, "µm", (-1,) * rgb)
    assert len(image.levels) == 1 + multiscale
    np.testing.assert_allclose(image.grid.affine, matrix, rtol=1e-9, atol=1e-9)

    clicks = np.random.default_rng(0).uniform(0, 8, (5, ndim))
    points = adapter.read_points(Points(clicks, **point_arguments), layer, image.grid)
    np.testing.assert_allclose(points, clicks @ point_matrix[:-1, :-1].T + point_matrix[:-1, -1], rtol=1e-9)

    for placement in (adapter.Place.of(layer).arguments(), adapter.grid_placement(image.grid)):
        written = Image(levels[0], rgb=rgb, **placement)
        np.testing.assert_allclose(adapter.read_image(written, ndim, "µm").grid.affine, matrix, rtol=1e-7, atol=1e-7)


def test_a_unitless_points_layer_takes_its_images_unit():
    layer = Image(np.zeros((9, 9)), scale=(100, 100), units="nm")
    grid = adapter.read_image(layer, 2, "µm").grid
    np.testing.assert_allclose(grid.to_index(adapter.read_points(Points([[300, 400]]), layer, grid)), [[3, 4]])


def test_a_result_takes_time_from_the_moving_layer_and_space_from_the_reference():
    moving = Image(
        np.zeros((5, 9, 9)), scale=(0.1, 2, 2), translate=(7, 0, 0), units=("s", "nm", "nm"), axis_labels=tuple("tvu")
    )
    reference = Image(np.zeros((9, 9)), scale=(3, -4), translate=(1, 2), units="um", axis_labels=tuple("yx"))
    result = Image(
        np.zeros((5, 9, 9)), **adapter.Place.of(moving).with_space_of(adapter.Place.of(reference), 2).arguments()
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


def side(slices, **arguments):
    return Image(np.zeros((5, 9, 9)), **arguments), Points([[z, 1, 2] for z in slices], **arguments)


def test_the_third_axis_is_depth_only_if_the_points_or_the_user_say_so():
    def ndim(reference, moving, asked=None):
        return read_landmark_input(reference, moving, asked).reference.grid.ndim

    assert ndim(side([0, 3]), side([1, 1])) == 3
    assert ndim(side([2, 2]), side([2, 2])) == 2
    assert ndim(side([0, 3], units=("s", "um", "um")), side([0, 3])) == 2
    assert ndim(side([0, 0]), side([1, 1]), 3) == 3
    assert ndim(side([0, 3]), (Image(np.zeros((9, 9))), Points([[1, 2]]))) == 2
    with pytest.raises(InputError, match="Set Space"):
        ndim(side([0, 0]), side([1, 1]))
    with pytest.raises(InputError, match="out of the plane"):
        ndim(side([0], rotate=rotation(3)), side([0]), 2)
