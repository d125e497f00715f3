import numpy as np
import pytest

from napari_supple import Grid, InputError


def test_spacing_origin_and_flips():
    grid = Grid((4, 6), (-2, 0.5), (10, 1), unit="mm")
    assert grid.to_world([[1, 2]]).tolist() == [[8, 2]]
    assert grid.to_index([[8, 2]]).tolist() == [[1, 2]]
    assert grid.spacing.tolist() == [2, 0.5]
    assert grid.direction.tolist() == [[-1, 0], [0, 1]]
    assert grid == Grid((4, 6), affine=grid.affine, unit="mm") != Grid((4, 6), affine=grid.affine)
    assert grid.contains([[10.9, 0.8], [11.1, 0.8]]).tolist() == [True, False]


def test_regions_and_levels_keep_their_place():
    grid = Grid((10, 12), (2, 3), (5, 7))
    window = slice(2, 9, 3), slice(1, None, 2)
    np.testing.assert_allclose(grid.region(window).points(), grid.points()[window])
    np.testing.assert_allclose(grid.resized((5, 3)).corners(), grid.corners())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"shape": 5}, "each axis"),
        ({"shape": (0, 3)}, "at least 1"),
        ({"shape": (2.5, 3)}, "whole number"),
        ({"shape": (2, 3), "spacing": (1, 0)}, "zero"),
        ({"shape": (2, 3), "spacing": (1, 1, 1)}, "2 of them"),
        ({"shape": (2, 3), "origin": (np.nan, 0)}, "finite"),
        ({"shape": (2, 3), "affine": np.eye(4)}, "shape"),
        ({"shape": (2, 3), "affine": np.diag([1, 0, 1])}, "flattens"),
        ({"shape": (2, 3), "affine": np.eye(3), "spacing": 2}, "not both"),
    ],
)
def test_bad_grids_name_the_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        Grid(**arguments)
