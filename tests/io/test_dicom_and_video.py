import av
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, generate_uid

from napari_supple import InputError, io

ACROSS, DOWN = np.array([0.8, 0.6, 0]), np.array([0, 0, -1.0])


def write_dicom(path, pixels, **tags):
    file = pydicom.Dataset()
    file.set_pixel_data(pixels, "MONOCHROME2", 12, generate_instance_uid=False)
    file.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    file.SOPClassUID, file.SOPInstanceUID = CTImageStorage, generate_uid(entropy_srcs=[path.name])
    file.update({"PatientName": "Secret^Name", "SeriesInstanceUID": "1.2.3", "SeriesNumber": 4} | tags)
    path.parent.mkdir(exist_ok=True)
    file.save_as(path, enforce_file_format=True)


def write_series(folder, volumes, rng, **tags):
    """File names and instance numbers are both out of order."""
    for (t, z), number in zip(np.ndindex(volumes.shape[:2]), rng.permutation(np.prod(volumes.shape[:2])), strict=True):
        write_dicom(
            folder / f"{tags.get('SeriesNumber', 'IM')}{number}",
            volumes[t, z],
            ImagePositionPatient=(np.array([10, -20, 30]) + 2.5 * z * np.cross(ACROSS, DOWN)).round(6).tolist(),
            ImageOrientationPatient=[*ACROSS, *DOWN],
            **{"PixelSpacing": [0.5, 0.75], "InstanceNumber": int(number), "TriggerTime": 40 * t} | tags,
        )


def test_a_volume_lies_where_simpleitk_puts_it(tmp_path, rng):
    volumes = rng.integers(0, 4096, (1, 5, 6, 7), np.uint16)
    write_series(folder := tmp_path / "ct", volumes, rng, RescaleSlope=1, RescaleIntercept=-1024)
    image, theirs = io.read_image(folder), sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))
    assert (image.axes, image.data.dtype, image.grid.unit) == ("zyx", np.int16, "mm")
    np.testing.assert_array_equal(image.data, volumes[0].astype(int) - 1024)
    np.testing.assert_allclose(image.grid.to_world([4, 2, 3])[::-1], theirs.TransformIndexToPhysicalPoint((3, 2, 4)))
    for suffix in (".tif", ".nii", ".mha", ".nrrd"):
        io.write_image(tmp_path / f"a{suffix}", image)
        assert b"Secret" not in (tmp_path / f"a{suffix}").read_bytes()


def test_time_series_and_a_second_series(tmp_path, rng):
    volumes = rng.integers(0, 4096, (3, 2, 6, 7), np.uint16)
    write_series(tmp_path, volumes, rng)
    write_series(tmp_path, volumes[:, :1], rng, SeriesInstanceUID="1.2.4", SeriesNumber=9)
    with pytest.raises(io.AmbiguousFile, match="series='9' or series='4'"):
        io.read_image(tmp_path)
    for series, axes, expected in (("4", "tzyx", volumes), ("9", "tyx", volumes[:, 0])):
        image = io.read_image(tmp_path, series=series)
        assert (image.axes, image.time_step) == (axes, pytest.approx(0.04))
        np.testing.assert_array_equal(image.data, expected)


def test_a_missing_slice_is_refused(tmp_path, rng):
    write_series(tmp_path, np.zeros((1, 5, 6, 7), np.uint16), rng)
    next(file for file in tmp_path.iterdir() if pydicom.dcmread(file).ImagePositionPatient[1] == -16).unlink()
    with pytest.raises(InputError, match=r"from 2\.5 to 5 mm apart"):
        io.read_image(tmp_path)


def test_a_cine_loop(tmp_path, rng):
    frames = rng.integers(0, 4096, (12, 6, 7), np.uint16)
    write_dicom(path := tmp_path / "a.dcm", frames, FrameTime=20)
    image = io.read_image(path)
    assert (image.axes, image.time_step, image.grid.unit) == ("tyx", pytest.approx(0.02), None)
    np.testing.assert_array_equal(image.data, frames)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="cut short"):
        io.read_image(path)


def write_video(path, frames, codec, layout):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=25, width=frames.shape[2], height=frames.shape[1], pix_fmt=layout)
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24" if frame.ndim == 3 else "gray")))
        container.mux(stream.encode())


@pytest.mark.parametrize(
    ("name", "codec", "layout"), [("a.mkv", "ffv1", "bgr0"), ("a.avi", "ffv1", "gray"), ("a.mp4", "mpeg4", "yuv420p")]
)
def test_video(tmp_path, rng, monkeypatch, name, codec, layout):
    frames = rng.integers(0, 255, (40, 32, 48, 3) if layout == "bgr0" else (40, 32, 48), np.uint8)
    write_video(path := tmp_path / name, frames, codec, layout)
    image = io.read_image(path)
    assert (image.data.shape, image.rgb, image.time_step) == (frames.shape, frames.ndim == 4, 0.04)
    assert np.abs(image.data - frames.astype(int)).mean() <= (0 if codec == "ffv1" else 25)  # Another frame is 85 off.
    monkeypatch.setattr("napari_supple.io.images.video._MOST_BYTES_HELD", 10_000)
    np.testing.assert_array_equal(io.read_image(path).data[17:23].compute(), image.data[17:23])
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=name):
        io.read_image(path)


def test_a_playlist_is_not_followed(tmp_path):
    write_video(tmp_path / "real.avi", np.zeros((3, 16, 16), np.uint8), "ffv1", "gray")
    (tmp_path / "list.avi").write_text("ffconcat version 1.0\nfile real.avi\n")
    with pytest.raises(InputError, match=r"list\.avi cannot be read"):
        io.read_image(tmp_path / "list.avi")
