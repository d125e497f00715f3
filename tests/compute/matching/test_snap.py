import numpy as np
import pytest

from napari_supple import InputError
from napari_supple._compute.matching.poses import small_turns
from napari_supple._compute.matching.snap import snap_point
from napari_supple._compute.transforms.transform import Transform
from tests.compute.matching.scenes import Scene, Watched, texture
from tests.landmarks import distances


@pytest.mark.parametrize(
    ("shape", "turn", "scale"), [((200, 220), 0, 1), ((200, 220), 0.35, 1.2), ((50, 50, 50), 0.25, 1)]
)
def test_a_rough_click_snaps_even_under_a_poor_transform(rng, shape, turn, scale):
    scene = Scene.bent(shape, 1, scale * small_turns(len(shape), turn)[0])
    for point in rng.uniform(0.35, 0.65, (4, len(shape))) * shape:
        click = scene.truth(point) + rng.choice([-3, 3], len(shape))
        snapped = snap_point(Transform(np.eye(len(shape) + 1)), point, click, scene.reference, -scene.moving)
        assert distances(snapped, scene.truth(point)) < 0.5


def test_no_clear_match_gives_none():
    image, same = texture((200, 200)), Transform(np.eye(3))
    edge, grid = np.tile(np.arange(200) > 100, (200, 1)), np.add.outer(*[np.sin(np.arange(200) * 0.8)] * 2)
    for first, second in ((image, texture((200, 200), 1)), (image, 0 * image), (edge, edge), (grid, grid)):
        assert snap_point(same, [100, 100], [102, 101], first, second) is None
    assert snap_point(same, [100, 100], [100, 900], image, image) is None
    with pytest.raises(InputError, match="2 finite coordinates"):
        snap_point(same, [100, np.nan], [1, 2], image, image)


def test_only_patches_are_read():
    image = np.tile(texture((300, 300)), (10, 10))
    reference, moving = Watched(image), Watched(image)
    snapped = snap_point(Transform(np.eye(3)), [1500, 1500], [1508, 1493], reference, moving)
    assert distances(snapped, np.array([1500, 1500])) < 0.1
    assert sum(reference.reads + moving.reads) < 0.05 * 2 * image.size
