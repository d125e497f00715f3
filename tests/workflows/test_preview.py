import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_supple import Grid
from napari_supple._compute.core.progress import silent
from napari_supple._workflows.placed_image import PlacedImage
from napari_supple._workflows.warp_images import warp_image
from napari_supple._workflows.workbench.preview import Previewer, Viewport
from tests.landmarks import bent_transform

PIXELS = np.random.default_rng(0).integers(0, 255, (256, 256), np.uint8)
PYRAMID = PlacedImage(tuple(PIXELS[::step, ::step] for step in (1, 2, 4)), Grid((256, 256)), (0, 1))
TRANSFORM = bent_transform(2, 256)


@pytest.mark.parametrize("order", [0, 1])
@given(st.tuples(*[st.floats(-40, 240)] * 2), st.floats(50, 400), st.floats(100, 1e5))
def test_a_preview_is_a_window_of_the_result_with_about_the_screens_detail(order, low, side, screen_pixels):
    viewport = Viewport(low, (low[0] + side, low[1] + side), (0, 1), screen_pixels, (0, 0))
    preview = Previewer(PYRAMID, PYRAMID)(TRANSFORM, viewport, order)
    result = warp_image(PYRAMID, TRANSFORM, [PYRAMID.level_grid(preview.level)], silent, order=order, fill=0)
    np.testing.assert_allclose(preview.warped, result.levels[0][preview.window], atol=order)
    np.testing.assert_array_equal(preview.reference, PYRAMID.levels[preview.level][preview.window])
    assert preview.warped.size < 2.8 * screen_pixels + 50


def test_only_the_chunks_in_view_are_read_and_only_once():
    reads = []

    def chunk(block_id=None):
        reads.append(block_id)
        return PIXELS

    image = PlacedImage(
        (da.map_blocks(chunk, chunks=((256,) * 150,) * 2, meta=PIXELS[:0, :0]),), Grid((38400,) * 2), (0, 1)
    )
    previewer, viewport = Previewer(image, image), Viewport((9000, 9000), (9400, 9400), (0, 1), 160_000, (0, 0))
    assert previewer(TRANSFORM, viewport, 1).warped.shape == (401, 401)
    count = len(reads)
    previewer(TRANSFORM, viewport, 0)
    assert len(reads) == count < 20
    assert previewer(TRANSFORM, Viewport((-900, 0), (-500, 400), (0, 1), 160_000, (0, 0)), 1) is None
