import csv
from pathlib import Path

import numpy as np
import pytest

from napari_supple import Grid, align_stack, average_frames, denoise_stack, embed_stack, io
from tests.terminal import done, pictures_in, pixels, refused, texture, write_movie


@pytest.mark.parametrize("whole", [True, False])
def test_denoise_equals_the_python_api_and_keeps_the_calibration(whole, monkeypatch):
    monkeypatch.setattr("napari_supple._workflows.jobs.stacks._MOST_BYTES_READ_WHOLE", 2**28 * whole)
    movie = write_movie(time_step=0.25)
    result = done("denoise", "movie.tif", "-o", "out.tif", "--quality", "fast", "--report", "r.html")
    out = io.read_image("out.tif")
    assert np.array_equal(pixels("out.tif"), denoise_stack(movie, quality="fast"))
    assert (out.axes, out.time_step, out.grid) == ("tyx", 0.25, io.read_image("movie.tif").grid)
    assert result["sigma"] == pytest.approx([900], rel=0.25)
    assert len(pictures_in("r.html")) == 2


def test_volumes_with_channels_are_denoised_and_reported(rng):
    stack = (texture((1, 5, 1, 16, 20)) + rng.normal(0, 500, (8, 5, 2, 16, 20))).astype(np.float32)
    io.write_image("in.tif", stack, axes="tzcyx")
    done("denoise", "in.tif", "-o", "out.tif", "--quality", "fast", "--report", "r.html")
    assert np.array_equal(pixels("out.tif"), denoise_stack(stack, quality="fast", channel_axis=2))
    assert len(pictures_in("r.html")) == 3


def test_embed_writes_a_table_a_plot_averages_and_a_file_to_reopen():
    movie = write_movie()
    outputs = [word for name in ("e.csv", "e.json", "e.png", "mean.tif") for word in ("-o", name)]
    done("embed", "movie.tif", *outputs, "--n-neighbors", "6", "--n-average", "3")
    expected = embed_stack(movie, n_neighbors=6)
    with Path("e.csv").open(newline="") as file:
        table = [[float(row["axis_0"]), float(row["axis_1"])] for row in csv.DictReader(file)]
    assert np.array_equal(table, expected.coordinates)
    assert np.array_equal(pixels("mean.tif"), average_frames(movie, expected, n_average=3))
    assert np.allclose(done("info", "e.json")["coordinates"], expected.coordinates)
    assert pixels("e.png").std() > 10


def test_align_takes_slices_as_frames_with_their_spacing():
    movie = write_movie(axes="zyx", grid=Grid((24, 40, 40), (5, 0.5, 0.5), unit="mm"))
    done("align", "movie.tif", "-o", "out.tif", "-o", "motion.csv")
    expected = align_stack(movie, grid=Grid((40, 40), 0.5, unit="mm"))
    assert np.array_equal(pixels("out.tif"), expected.stack)
    assert np.array_equal(np.loadtxt("motion.csv", delimiter=",", skiprows=1)[:, 1:3], expected.shifts)
    assert np.ptp(expected.shifts[:, 1]) == pytest.approx(3, abs=0.2)


def test_frames_may_lie_along_the_last_axis():
    movie = write_movie()
    io.write_image("last.zarr", np.moveaxis(movie, 0, -1), format="zarr")
    assert np.allclose(done("embed", "last.zarr", "--frame-axis", "-1")["coordinates"], embed_stack(movie).coordinates)


@pytest.mark.parametrize("verb", ["denoise", "align", "embed"])
def test_one_picture_is_no_stack(verb):
    io.write_image("one.png", np.zeros((20, 20, 3), np.uint8))
    assert "needs a stack" in refused(verb, "one.png", "-o", "out.tif")
