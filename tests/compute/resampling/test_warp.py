import tracemalloc

import dask.array as da
import numpy as np
import pytest
import SimpleITK as sitk
import zarr
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates

from napari_supple import Cancelled, Grid, InputError, Transform, warp
from napari_supple._compute.core.grid import affine_from
from napari_supple._compute.resampling import lazy
from tests.landmarks import bent_transform, rotation

TRANSFORMS = {ndim: bent_transform(ndim) for ndim in (2, 3)}
IDENTITY = Transform(np.eye(3))


def twin(image, transform, reference_grid, moving_grid, order, cval=0):
    """What the kernels compute, with a full coordinate map."""
    positions = moving_grid.to_index(transform(reference_grid.points()))
    inside = ((positions >= -0.5) & (positions < np.subtract(image.shape, 0.5))).all(axis=-1)
    clamped = np.moveaxis(np.clip(positions, 0, np.subtract(image.shape, 1)), -1, 0)
    values = map_coordinates(image.astype(float), clamped, order=order, mode="mirror")
    return np.where(inside, np.clip(values, image.min(), image.max()), cval)


@given(st.sampled_from([2, 3]), st.sampled_from([0, 1, 3]), st.booleans(), st.integers(0, 10**6))
def test_it_agrees_with_map_coordinates(ndim, order, oblique, seed):
    rng = np.random.default_rng(seed)

    def grid(turn):
        shape = rng.choice([1, 2, 7, 24], ndim, p=[0.1, 0.1, 0.3, 0.5])
        linear = turn * rng.choice([-1, 1], ndim) * rng.uniform(25, 45, ndim) / shape
        return Grid(shape, affine=affine_from(linear, 15 - linear @ (shape - 1) / 2))

    reference_grid, moving_grid = grid(rotation(ndim, seed) if oblique else np.eye(ndim)), grid(rotation(ndim, 1))
    image = rng.normal(size=moving_grid.shape)
    warped = warp(image, TRANSFORMS[ndim], reference_grid=reference_grid, moving_grid=moving_grid, order=order, cval=9)
    np.testing.assert_allclose(warped, twin(image, TRANSFORMS[ndim], reference_grid, moving_grid, order, 9), atol=1e-6)


def test_it_agrees_with_simpleitk_up_to_the_border(rng):
    image, grid = rng.normal(size=(9, 20, 24)), Grid((9, 20, 24), (3, 1.5, 1.25), (2, -1, 4))
    fixed = sitk.GetImageFromArray(image)
    field = sitk.GetImageFromArray(TRANSFORMS[3].displacement_field(grid)[..., ::-1], isVector=True)
    for volume in (fixed, field):
        volume.SetSpacing(grid.spacing[::-1].tolist())
        volume.SetOrigin(grid.origin[::-1].tolist())
    theirs = sitk.GetArrayFromImage(sitk.Resample(fixed, sitk.DisplacementFieldTransform(field), sitk.sitkLinear))
    np.testing.assert_allclose(warp(image, TRANSFORMS[3], reference_grid=grid, moving_grid=grid), theirs, atol=1e-6)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", ">i2", "i4", "u8", "f2", "f4", ">f8"])
def test_dtype_is_kept_and_values_are_rounded(dtype, rng):
    image = rng.uniform(0 if "u" in dtype else -120, 120, (31, 29, 3)).astype(dtype)
    image.flags.writeable = False
    warped, grid = warp(image, TRANSFORMS[2]), Grid((31, 29))
    assert warped.dtype == image.dtype
    for channel in range(3):
        expected = twin(image[..., channel], TRANSFORMS[2], grid, grid, 1)
        np.testing.assert_allclose(warped[..., channel], expected, atol={"f2": 0.07, "f4": 1e-4}.get(dtype, 0.5001))


@pytest.mark.parametrize(
    ("dtype", "low", "high"), [("u1", 0, 255), ("u1", 40, 200), ("f8", 0, 1), ("u8", 0, 2**64 - 1)]
)
def test_cubic_stays_in_range(dtype, low, high, rng):
    image = np.array([low, high], dtype)[rng.integers(0, 2, (30, 30))]
    warped, grid = warp(image, TRANSFORMS[2], order=3, cval=low), Grid((30, 30))
    assert low == warped.min() < warped.max() <= high
    np.testing.assert_allclose(warped.astype(float), twin(image, TRANSFORMS[2], grid, grid, 3, low), atol=high / 250)


def test_labels_are_never_blended(rng):
    labels = rng.choice(np.array([0, 7, 2**62 + 1, 2**62 + 2, -5]), (30, 30))
    assert set(warp(labels, TRANSFORMS[2], order=0).ravel()) == set(labels.ravel())
    np.testing.assert_array_equal(warp(labels == 7, TRANSFORMS[2], order=3), warp(labels, TRANSFORMS[2], order=0) == 7)


@pytest.mark.parametrize("order", [0, 1, 3])
@pytest.mark.parametrize(
    ("axes", "channel_axis"),
    [("yxc", None), ("tyx", None), ("tyxc", None), ("tyxc", -1), ("cyx", 0), ("ytx", 1), ("ycxt", (1, 3))],
)
@pytest.mark.parametrize("layout", ["C", "F", "strided"])
def test_every_layout_equals_warping_plane_by_plane(axes, channel_axis, order, layout, rng):
    lengths = {"y": 26, "x": 31, "c": 3, "t": 11}
    image = rng.integers(0, 256, [lengths[axis] for axis in axes], np.uint8)
    image = np.repeat(image, 2, axis=0)[::-2] if layout == "strided" else np.asarray(image, order=layout)
    warped = warp(image, TRANSFORMS[2], output_shape=(20, 33), order=order, channel_axis=channel_axis)
    planes, results = (np.moveaxis(array, (axes.index("y"), axes.index("x")), (-2, -1)) for array in (image, warped))
    for index in np.ndindex(planes.shape[:-2]):
        expected = warp(planes[index].copy(), TRANSFORMS[2], output_shape=(20, 33), order=order)
        np.testing.assert_array_equal(results[index], expected)


def test_a_grid_tells_which_axes_are_space(rng):
    image = rng.normal(size=(20, 30, 40))
    by_grid = warp(image, TRANSFORMS[2], moving_grid=Grid((20, 30)))
    np.testing.assert_array_equal(by_grid, warp(image, TRANSFORMS[2], channel_axis=2))


def test_the_transforms_own_grids_are_the_default(rng):
    grids = {"reference_grid": Grid((12, 14), 2.5, 1), "moving_grid": Grid((60, 50), 0.5)}
    transform, image = bent_transform(2, **grids), rng.normal(size=(60, 50))
    np.testing.assert_allclose(warp(image, transform), twin(image, transform, *grids.values(), 1), atol=1e-6)
    with pytest.raises(InputError, match="does not fit its grid"):
        warp(image[::2, ::2], transform)


@pytest.mark.parametrize("order", [0, 1])
def test_identity_is_exact_even_for_nan_and_infinity(order, rng):
    image = rng.normal(size=(9, 11))
    image[3, 4], image[8, 9], image[5, 5] = np.nan, np.inf, 1e30
    grid = Grid(image.shape, 0.1, 1 / 3)
    np.testing.assert_array_equal(warp(image, IDENTITY, reference_grid=grid, moving_grid=grid, order=order), image)


def test_a_nan_stays_local_under_cubic():
    image = np.add.outer(np.arange(40.0), np.arange(40.0))
    holed = image.copy()
    holed[20, 20] = np.nan
    warped = warp(holed, TRANSFORMS[2], order=3)
    assert 0 < np.isnan(warped).sum() <= 20
    assert np.nanmax(np.abs(warped - warp(image, TRANSFORMS[2], order=3))) < 0.05


def test_wide_images_threads_and_no_full_size_map(rng, monkeypatch):
    image = rng.integers(0, 256, (1500, 1400), np.uint8)
    transform, grid = bent_transform(2, size=1400), Grid(image.shape)
    expected = twin(image, transform, grid, grid, 1)
    warp(image[:9, :9], transform)
    for threads in ("1", "3"):
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        tracemalloc.start()
        warped = warp(image, transform)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert np.abs(warped - expected).max() < 0.501
        assert peak < 4 * image.size


@pytest.mark.parametrize("order", [0, 1, 3])
@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize("oblique", [False, True])
def test_lazy_equals_eager(ndim, order, oblique, rng, monkeypatch):
    monkeypatch.setattr(lazy, "_BLOCK_SIDE", {2: 16, 3: 16})
    shape = (90, 80) if ndim == 2 else (20, 33, 18)
    image, moving_grid = rng.normal(size=(2, *shape, 3)), Grid(shape, 30 / np.array(shape))
    linear = (rotation(ndim) if oblique else np.eye(ndim)) * 45 / shape
    options = {
        "moving_grid": moving_grid,
        "reference_grid": Grid(shape, affine=affine_from(linear, 15 - linear @ shape / 2)),
    }
    warped = warp(zarr.array(image, chunks=(1, *[13] * ndim, 2)), TRANSFORMS[ndim], order=order, **options)
    assert isinstance(warped, da.Array)
    np.testing.assert_allclose(warped.compute(), warp(image, TRANSFORMS[ndim], order=order, **options), atol=1e-9)


def test_a_lazy_block_reads_only_what_it_needs():
    read = []

    def chunk(block_id):
        read.append(block_id)
        return np.full((1000, 1000), 7, np.uint8)

    slide = da.map_blocks(chunk, chunks=((1000,) * 40,) * 2, meta=np.empty((0, 0), np.uint8))
    warped = warp(slide, bent_transform(2, size=40_000))
    assert not read
    assert (warped[20_000:20_100, 20_000:20_100].compute() == 7).all()
    assert len(read) <= 16


def test_progress_can_cancel():
    def cancel(done, total, stage):
        raise Cancelled

    with pytest.raises(Cancelled):
        warp(np.ones((9, 9)), IDENTITY, progress=cancel)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"transform": np.eye(3)}, "must be a Transform"),
        ({"moving_image": np.ones(9)}, "2 spatial axes"),
        ({"moving_image": np.ones((0, 9))}, "empty"),
        ({"moving_image": np.ones((9, 9), complex)}, "complex"),
        ({"moving_image": np.ones((30, 30, 2))}, "not clear"),
        ({"order": 2}, "0, 1, 3"),
        ({"cval": np.nan}, "uint8 can hold"),
        ({"cval": -1}, "uint8 can hold"),
        ({"channel_axis": 2}, "channel_axis"),
        ({"output_shape": (3, 3, 3)}, "2 spatial lengths"),
        ({"output_shape": (10**7, 10**7)}, "GiB"),
        ({"moving_grid": Grid((9, 9), 2)}, "give the reference_grid"),
        (
            {
                "transform": Transform(np.eye(3), None, Grid((9, 9), unit="mm")),
                "reference_grid": Grid((9, 9), unit="m"),
            },
            "in mm",
        ),
    ],
)
def test_bad_input_names_the_cause(change, message):
    with pytest.raises(InputError, match=message):
        warp(**{"moving_image": np.ones((9, 9), np.uint8), "transform": IDENTITY} | change)
