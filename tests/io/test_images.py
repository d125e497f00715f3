import pickle

import dask.array as da
import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
import zarr
from scipy.spatial.transform import Rotation

from napari_supple import Grid, InputError, io

LENGTHS = {"t": 2, "c": 3, "z": 5, "y": 7, "x": 9}
SUFFIXES = [".tif", ".ome.tif", ".zarr", ".nii", ".nii.gz", ".mha", ".mhd", ".nrrd", ".nhdr"]


def oblique(shape, unit="mm"):
    ndim = len(shape)
    turn = Rotation.from_rotvec([0.5, 0.2, -0.3] if ndim == 3 else [0.4, 0, 0]).as_matrix()[-ndim:, -ndim:]
    affine = np.eye(ndim + 1)
    affine[:-1, :-1], affine[:-1, -1] = turn * [2.5, 0.7, 0.4][-ndim:], [-120.5, 33.25, 8][-ndim:]
    return Grid(shape, affine=affine, unit=unit)


def sample(rng, axes, dtype="uint16", unit="µm"):
    data = rng.uniform(0, 100, [LENGTHS[axis] for axis in axes]).astype(dtype)
    return data, oblique([LENGTHS[axis] for axis in axes if axis in "zyx"], unit)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(
    ("axes", "rgb"),
    [("yx", False), ("yxc", True), ("yxc", False), ("tyx", False), ("zcyx", False), ("tczyx", False), ("tzyxc", True)],
)
def test_axes_and_calibration_are_kept(tmp_path, rng, suffix, axes, rgb):
    data, grid = sample(rng, axes, "uint8")
    io.write_image(tmp_path / f"a{suffix}", data, grid=grid, axes=axes, rgb=rgb, time_step=0.25)
    image = io.read_image(tmp_path / f"a{suffix}")
    assert (image.axes, image.rgb, image.grid) == (axes, rgb, grid)
    assert image.time_step == (0.25 if "t" in axes else None)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(image.data)), data)


@pytest.mark.parametrize("suffix", [".tif", ".zarr", ".nii", ".mha", ".nrrd"])
@pytest.mark.parametrize("dtype", ["bool", "i1", ">u2", "i2", "u4", "i8", "u8", "f2", ">f4", "f8"])
def test_every_dtype_keeps_its_values(tmp_path, rng, suffix, dtype):
    data, grid = sample(rng, "zyx", dtype, None)
    io.write_image(tmp_path / f"a{suffix}", np.asfortranarray(data), grid=grid)
    image = io.read_image(tmp_path / f"a{suffix}")
    assert image.grid == grid
    assert image.data.dtype.name == data.dtype.name or dtype in ("bool", "f2")
    np.testing.assert_array_equal(image.data, data)


@pytest.mark.parametrize("suffix", [*SUFFIXES, ""])
@pytest.mark.parametrize("shape", [(1, 1, 1, 4, 6), (2, 1, 1, 1, 5), (1, 2, 3, 5, 1)])
def test_axes_of_length_one(tmp_path, rng, suffix, shape):
    data = rng.integers(0, 999, shape, np.uint16)
    io.write_image(tmp_path / f"a{suffix}", data, axes="tczyx")
    image = io.read_image(tmp_path / f"a{suffix}")
    assert image.axes == "tczyx"
    np.testing.assert_array_equal(image.data, data)


@pytest.mark.parametrize("suffix", [".nii.gz", ".mha", ".mhd", ".nrrd", ".nhdr"])
@pytest.mark.parametrize("axes", ["yx", "zyx", "zyxc"])
@pytest.mark.parametrize("packed", [False, True])
def test_simpleitk_agrees_both_ways(tmp_path, rng, suffix, axes, packed):
    data, grid = sample(rng, axes, "int16", "mm")
    io.write_image(tmp_path / f"ours{suffix}", data, grid=grid, axes=axes, rgb=False)
    theirs, index = sitk.ReadImage(tmp_path / f"ours{suffix}"), [3, 5, 8][-grid.ndim :]
    np.testing.assert_array_equal(sitk.GetArrayFromImage(theirs), data)
    np.testing.assert_allclose(theirs.TransformIndexToPhysicalPoint(index[::-1])[::-1], grid.to_world(index), atol=1e-4)
    for key in theirs.GetMetaDataKeys():
        theirs.EraseMetaData(key)
    sitk.WriteImage(theirs, tmp_path / f"theirs{suffix}", packed)
    image = io.read_image(tmp_path / f"theirs{suffix}").transposed(axes)
    np.testing.assert_array_equal(image.data, data)
    np.testing.assert_allclose(image.grid.affine, grid.affine, atol=1e-4)
    assert image.grid.unit == "mm"


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz"])
def test_nifti_scaling_and_time(tmp_path, rng, suffix):
    theirs = nibabel.Nifti1Image(rng.normal(size=(6, 5, 4, 2)), np.diag([2, 3, 4, 1]), dtype=np.int16)
    theirs.header.set_xyzt_units("mm", "msec")
    theirs.header["pixdim"][4] = 40
    theirs.to_filename(path := tmp_path / f"a{suffix}")
    image = io.read_image(path)
    assert (image.axes, image.time_step) == ("tzyx", 0.04)
    np.testing.assert_array_equal(image.grid.affine, np.diag([4, -3, -2, 1]))
    np.testing.assert_allclose(image.data, nibabel.load(path).get_fdata().T, atol=1e-5)


def test_an_edit_by_another_tool_beats_our_record(tmp_path, rng):
    data, grid = sample(rng, "zyx", unit="mm")
    io.write_image(tmp_path / "a.mha", data, grid=grid)
    theirs = sitk.ReadImage(tmp_path / "a.mha")
    theirs.SetOrigin((1, 2, 3))
    sitk.WriteImage(theirs, tmp_path / "b.mha")
    assert io.read_image(tmp_path / "b.mha").grid.origin.tolist() == [3, 2, 1]


def test_imagej_and_ome_tiffs_of_other_tools(tmp_path, rng):
    data, _ = sample(rng, "tzcyx")
    fields = {"axes": "TZCYX", "unit": "micron", "spacing": 3, "finterval": 20, "tunit": "ms", "xorigin": 4}
    tifffile.imwrite(tmp_path / "a.tif", data, imagej=True, resolution=(4, 2), metadata=fields)
    fields = {"axes": "TZCYX", "PhysicalSizeX": 0.25, "PhysicalSizeY": 0.5, "TimeIncrement": 0.02}
    fields |= {"PhysicalSizeZ": 3000, "PhysicalSizeZUnit": "nm"}
    tifffile.imwrite(tmp_path / "b.ome.tif", data, metadata=fields, compression="zlib", photometric="minisblack")
    for name, origin in (("a.tif", -1), ("b.ome.tif", 0)):
        image = io.read_image(tmp_path / name)
        assert (image.axes, image.grid.unit, image.time_step, image.rgb) == ("tzcyx", "µm", 0.02, False)
        np.testing.assert_allclose([image.grid.spacing, image.grid.origin], [[3, 0.5, 0.25], [0, 0, origin]])
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(image.data))[1, ::-2, :, 3], data[1, ::-2, :, 3])
        assert image.transposed().axes == "tczyx"


def test_other_tools_read_our_tiff_calibration(tmp_path, rng):
    data, grid = sample(rng, "tzyx")
    for name in ("a.tif", "a.ome.tif"):
        io.write_image(tmp_path / name, data, grid=Grid(grid.shape, (3, 0.5, 0.25), unit="µm"), time_step=2)
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
        fields = tiff.imagej_metadata
        assert (fields["unit"], fields["spacing"], fields["finterval"], fields["frames"]) == ("um", 3, 2, 2)
        assert tiff.pages.first.resolution == (4, 2)
    with tifffile.TiffFile(tmp_path / "a.ome.tif") as tiff:
        fields = tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]["Pixels"]
        assert [fields[f"PhysicalSize{axis}"] for axis in ("Z", "Y", "X", "XUnit")] == [3, 0.5, 0.25, "µm"]


def test_a_stack_without_names_says_so(tmp_path, rng):
    data, _ = sample(rng, "zyx")
    for frame in data:
        tifffile.imwrite(tmp_path / "a.tif", frame, append=True)
    image = io.read_image(tmp_path / "a.tif")
    assert (image.axes, image.axes_stated, len(image.notes)) == ("tyx", False, 1)
    np.testing.assert_array_equal(image.data, data)
    volume = io.read_image(tmp_path / "a.tif", axes="zyx")
    assert (volume.grid, volume.notes) == (Grid(data.shape), ())


@pytest.mark.parametrize("version", ["0.4", "0.5", "0.6"])
def test_ome_zarr_of_ngff_zarr(tmp_path, rng, version):
    import ngff_zarr

    data, _ = sample(rng, "czyx")
    scale, shift = {"z": 3.0, "y": 0.5, "x": 0.25}, {"z": 1.0, "y": -2.0, "x": 7.0}
    theirs = ngff_zarr.to_ngff_image(data, list("czyx"), scale, shift, axes_units=dict.fromkeys("zyx", "nanometer"))
    ngff_zarr.to_ngff_zarr(tmp_path / "a.zarr", ngff_zarr.to_multiscales(theirs, []), version=version)
    image = io.read_image(tmp_path / "a.zarr")
    assert (image.axes, image.grid) == ("czyx", Grid(data.shape[1:], (3, 0.5, 0.25), (1, -2, 7), unit="nm"))
    np.testing.assert_array_equal(image.data, data)


def test_ngff_zarr_validates_our_pyramid(tmp_path, rng):
    import ngff_zarr

    data = rng.integers(0, 255, (600, 300, 3), np.uint8)
    io.write_image(tmp_path / "a.zarr", data, grid=Grid((600, 300), (2, 1), (10, 20), unit="µm"), pyramid=True)
    fine, coarse, _ = ngff_zarr.from_ngff_zarr(tmp_path / "a.zarr", validate=True).images
    np.testing.assert_array_equal(fine.data, np.moveaxis(data, -1, 0))
    assert [(coarse.scale[axis], coarse.translation[axis]) for axis in "yx"] == [(4, 11), (2, 20.5)]
    assert fine.axes_units["x"] == "micrometer"


def test_plain_zarr(tmp_path, rng):
    data, grid = sample(rng, "zyx")
    io.write_image(tmp_path / "a.zarr", data, grid=grid, format="zarr")
    np.testing.assert_array_equal(zarr.open_array(tmp_path / "a.zarr")[:], data)
    assert io.read_image(tmp_path / "a.zarr").grid == grid
    group = zarr.open_group(tmp_path / "b.zarr", mode="w", zarr_format=2)
    group["raw"], group["mask"] = data, data > 50
    with pytest.raises(io.AmbiguousFile) as asked:
        io.read_image(tmp_path / "b.zarr")
    assert (asked.value.option, asked.value.values) == ("series", ("mask", "raw"))
    image = io.read_image(tmp_path / "b.zarr", series="raw")
    assert isinstance(image.data, da.Array)
    np.testing.assert_array_equal(image.data, data)


@pytest.mark.parametrize(
    ("name", "axes", "dtype"), [("a.png", "yx", "u2"), ("a.png", "yxc", "u1"), ("a.jpg", "yx", "u1")]
)
def test_pictures(tmp_path, rng, name, axes, dtype):
    data, grid = sample(rng, axes, dtype)
    io.write_image(tmp_path / name, data, grid=grid)
    image = io.read_image(tmp_path / name)
    assert (image.grid, image.rgb, image.data.dtype) == (grid, "c" in axes, dtype)
    assert np.abs(image.data - data.astype(int)).max() <= (8 if name == "a.jpg" else 0)
    with pytest.raises(InputError, match=r"float32.*Use \.tif"):
        io.write_image(tmp_path / name, data.astype("f4"))


def test_a_colour_png_keeps_16_bits(tmp_path, rng):
    import imagecodecs

    data = rng.integers(0, 2**16, (5, 6, 3), np.uint16)
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(data))
    np.testing.assert_array_equal(io.read_image(tmp_path / "a.png").data, data)


def test_frames_come_in_natural_order(tmp_path):
    for number in (10, 9, 1, 2):
        io.write_image(tmp_path / f"f{number}.png", np.full((5, 6), number, np.uint8))
    image = io.read_image(tmp_path)
    assert np.asarray(image.data)[:, 0, 0].tolist() == [1, 2, 9, 10]
    assert "f2.png to f9.png" in image.notes[-1]
    io.write_image(tmp_path / "mask.png", np.zeros((5, 6), np.uint8))
    with pytest.raises(io.AmbiguousFile, match=r"f#\.png"):
        io.read_image(tmp_path)
    io.write_image(tmp_path / "f3.png", np.zeros((5, 7), np.uint8))
    with pytest.raises(InputError, match=r"f3\.png is uint8 \(5, 7\)"):
        np.asarray(io.read_image(tmp_path, series="f#.png").data)


@pytest.mark.parametrize("axes", ["tyx", "zyxc", "tzcyx", "czyx"])
def test_a_folder_of_frames_is_written(tmp_path, rng, axes):
    data, grid = sample(rng, axes)
    for _ in range(2):
        io.write_image(tmp_path / "frames", data, grid=grid, axes=axes)
    image = io.read_image(tmp_path / "frames")
    assert (image.axes, image.grid) == (axes, grid)
    np.testing.assert_array_equal(image.data, data)
