import numpy as np
import pytest

from napari_supple import Grid
from napari_supple._compute.resampling.first_warp import resample_plainly
from napari_supple._compute.resampling.pixel_map import PixelMap
from napari_supple._compute.resampling.resample import resample
from tests.landmarks import bent_transform


@pytest.mark.parametrize("order", [0, 1])
@pytest.mark.parametrize(
    ("shape", "axes", "dtype"),
    [
        ((30, 27, 3), (0, 1), "u1"),
        ((2, 30, 27), (1, 2), ">u2"),
        ((30, 1), (0, 1), "f8"),
        ((30, 27), (0, 1), "f8"),
        ((30, 27), (0, 1), "f2"),
        ((30, 27), (0, 1), "i8"),
        ((25, 2, 30, 27), (0, 2, 3), "f4"),
        ((25, 30, 27), (0, 1, 2), "i2"),
    ],
)
def test_numpy_and_the_kernels_agree_to_the_last_bit(rng, shape, axes, dtype, order):
    image = rng.uniform(0, 255 if dtype == "u1" else 30_000, shape).astype(dtype)
    if image.dtype.kind == "f":
        image.flat[[5, 20]] = np.nan, np.inf
    grids = Grid((41, 37, 33)[: len(axes)], 0.9, -2), Grid([shape[axis] for axis in axes], 1 + 29 * (1 in shape))
    arguments = image, axes, PixelMap.of(bent_transform(len(axes)), *grids), order, image.dtype.type(7)
    plain = resample_plainly(*arguments)
    np.testing.assert_array_equal(plain, resample(*arguments), strict=True)
    assert 0 < np.mean(plain == 7) < 0.9
