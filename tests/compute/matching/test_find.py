import numpy as np
import pytest

from napari_supple import Grid, InputError, data, find_landmarks
from napari_supple._compute.matching import poses
from tests.compute.matching.scenes import Scene, texture
from tests.landmarks import distances, has_note


@pytest.mark.parametrize(("angle", "mirror", "scale", "padding"), [(2.2, 1, 0.85, 40.0), (4.0, -1, 1.2, np.nan)])
def test_any_turn_mirror_and_padding(angle, mirror, scale, padding):
    scene = Scene.bent((240, 240), 3, scale * poses.small_turns(2, angle)[0] @ np.diag([1, mirror]))
    found = find_landmarks(np.nan_to_num(scene.reference, nan=padding), -scene.moving)
    assert scene.error(found) < 0.3
    assert found.automatic.all()
    assert found.transform.mirrors == (mirror < 0)
    assert has_note(found, "No clicked pair")


def test_a_volume_with_exchanged_axes(monkeypatch):
    monkeypatch.setitem(poses._TURNS, 3, 20)
    pair = data.volumes()
    moving, placed = pair.moving_image.transpose(2, 0, 1)[::-1], pair.moving_grid
    grid = Grid(moving.shape, placed.spacing[[2, 0, 1]], unit="mm")
    found = find_landmarks(pair.reference_image, moving, reference_grid=pair.reference_grid, moving_grid=grid)
    z, y, x = placed.to_index(pair.truth(pair.reference_points)).T
    expected = grid.to_world(np.column_stack([len(moving) - 1 - x, z, y]))
    assert distances(found.transform(pair.reference_points), expected).mean() < 0.3


def test_it_says_when_nothing_or_too_much_matches():
    image = texture((200, 200))
    for other in (texture((200, 200), 1), np.zeros((50, 50)), np.ones((1, 1))):
        with pytest.raises(InputError, match="at no rotation"):
            find_landmarks(image, other)
    with pytest.raises(InputError, match="in several ways"):
        find_landmarks(image + image[::-1], image + image[::-1])
    with pytest.raises(InputError, match="both 3D"):
        find_landmarks(image, np.ones((9, 9, 9)))
