import shlex
from pathlib import Path

import numpy as np
import pytest

from napari_supple import InputError, io
from napari_supple._workflows.jobs.repeat import command, script
from tests.terminal import pixels, supple, texture, write_movie, write_pair

AWKWARD = "-it's a $movie; (1).tif"


def both_ways(verb, inputs, options, output, read=pixels):
    program, *arguments = shlex.split(command(verb, inputs, options | {"output": f"by command {output}"}))
    result = supple(*arguments)
    assert (program, result.exit_code) == ("supple", 0), result.stderr
    exec(script(verb, inputs, options | {"output": f"by script {output}"}), {})
    return read(f"by command {output}"), read(f"by script {output}")


@pytest.mark.parametrize(
    ("verb", "options"),
    [
        ("denoise", {"quality": "fast", "strength": np.float64(0.5)}),
        ("align", {"reference": -1, "model": "translation", "spacing": np.array([2.0, 2.0])}),
        ("embed", {"n_neighbors": 5, "n_average": 3, "along": 0, "metric": "gamma", "threshold": None}),
    ],
)
def test_the_command_and_the_script_make_the_same_stack(verb, options):
    movie = write_movie(AWKWARD)
    first, second = both_ways(verb, [AWKWARD], options, "out.tif")
    assert np.array_equal(first, second)
    assert not np.array_equal(first, movie)


def test_frames_and_channels_are_numbered_as_the_widget_sees_them():
    movie = write_movie()
    io.write_image("czyx.tif", np.stack([movie, movie[::-1]], axis=1), axes="zcyx")
    options = {"frame_axis": 1, "channel_axis": 0, "metric": "chamfer"}
    first, second = both_ways("embed", ["czyx.tif"], options, "e.csv", lambda path: Path(path).read_text())
    assert first == second
    assert len(first.splitlines()) == len(movie) + 1


@pytest.mark.parametrize("options", [{}, {"regularization": 0.01, "robust": False, "order": 3, "pinned": [1, 5]}])
def test_a_registration_is_repeated(options):
    write_pair()
    first, second = both_ways("register", ["reference.tif", "moving.tif", "pairs.csv"], options, "out.tif")
    assert np.array_equal(first, second)
    assert first.any()


@pytest.mark.parametrize("clicks", [[], ["rough.csv"]])
def test_a_registration_from_found_landmarks_is_repeated(clicks):
    scene = texture((220, 220)) // 2 + np.kron(texture((55, 55), 3), np.ones((4, 4), np.uint16)) // 2
    io.write_image("a.tif", scene[:200, :200])
    io.write_image("b.tif", scene[7:207, 12:212])
    io.write_landmarks("rough.csv", [[100, 100]], [[95, 87]])
    options = {"model": "rigid", "refine": bool(clicks)}
    first, second = both_ways("register", ["a.tif", "b.tif", *clicks], options, "w.json", io.read_transform)
    assert (first.spline, second.spline) == (None, None)
    assert np.allclose(first.matrix, second.matrix, atol=1e-6)


def test_an_applied_warp_is_repeated():
    write_pair()
    supple("register", "reference.tif", "moving.tif", "pairs.csv", "-o", "warp.json")
    assert np.array_equal(*both_ways("apply", ["warp.json", "moving.tif"], {"order": 0}, "out.tif"))


def test_an_image_without_a_file_gets_a_name_to_save_it_under():
    text = script("denoise", [None], {"quality": "fast"})
    assert text.startswith("# First save the image as unsaved-image.tif.")
    io.write_image("unsaved-image.tif", texture((8, 20, 20)))
    exec(text, {})
    assert pixels("denoised.tif").shape == (8, 20, 20)


def test_defaults_are_left_out():
    options = {"n_components": 2, "n_neighbors": 8, "metric": "euclidean", "mask": None, "output": "e.csv"}
    assert command("embed", ["a.tif"], options) == "supple embed a.tif -o e.csv"
    assert "embed_stack(stack)" in script("embed", [None], options)


def test_an_option_without_a_flag_is_refused():
    with pytest.raises(InputError, match="no option 'colour'"):
        command("embed", ["a.tif"], {"colour": 1})
