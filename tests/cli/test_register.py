import re
from pathlib import Path

import numpy as np
import pytest

from napari_supple import Grid, io, register_landmarks, warp
from napari_supple._workflows.jobs import repeat
from napari_supple.io.session_file import FitOptions, Session, SessionImage, SessionPair
from tests.terminal import MOVING, REFERENCE, done, pictures_in, pixels, refused, supple, texture, write_pair

FILES = "reference.tif", "moving.tif", "pairs.csv"
MOVING_IN_MM = Grid(MOVING.shape, 0.4, (1, -4), unit="mm")


def test_images_in_two_units_give_the_warp_of_the_python_api():
    reference, moving = write_pair()
    expected = register_landmarks(reference, moving, reference_grid=REFERENCE, moving_grid=MOVING_IN_MM)
    result = done("register", *FILES, "-o", "warp.json", "-o", "warped.tif", "--transform", "field.nii.gz")
    assert (result["suspects"], result["unit"]) == (["p4"], "mm")
    assert np.allclose(io.read_transform("warp.json")(reference), expected.transform(reference), atol=1e-6)
    assert np.allclose(io.read_transform("field.nii.gz")(reference), expected.transform(reference), atol=1e-3)
    assert np.abs(pixels("warped.tif") - warp(pixels("moving.tif"), expected.transform).astype(int)).max() <= 1
    assert np.allclose(io.read_image("warped.tif").grid.affine, REFERENCE.affine)
    done("apply", "warp.json", "moving.tif", "-o", "applied.tif")
    assert np.array_equal(pixels("applied.tif"), pixels("warped.tif"))


def test_two_point_files_are_paired_by_name_with_or_without_images():
    reference, moving = write_pair()
    names = [f"p{row}" for row in range(16)]
    io.write_points("a.csv", io.Points(reference, tuple(names), "world", "mm"))
    io.write_points("b.csv", io.Points(moving[::-1] * 1000, tuple(names[::-1]), "world", "µm"))
    assert done("register", *FILES[:2], "a.csv", "b.csv", "-o", "with.json")["suspects"] == ["p4"]
    assert " mm;" in done("register", "a.csv", "b.csv", "-o", "without.json", "--model", "affine")["summary"][0]
    expected = register_landmarks(reference, moving, model="affine").transform
    assert np.allclose(io.read_transform("without.json").matrix, expected.matrix)
    assert "both images" in refused("register", "a.csv", "b.csv", "-o", "warped.tif")
    assert "name both" in refused("register", "a.csv", "b.csv", "-o", "x.json", "--refine")


@pytest.mark.parametrize("clicked", [False, True])
def test_landmarks_are_found_in_the_images(clicked):
    scene = texture((220, 220)) // 2 + np.kron(texture((55, 55), 3), np.ones((4, 4), np.uint16)) // 2
    io.write_image("a.tif", scene[:200, :200])
    io.write_image("b.tif", scene[7:207, 12:212])
    io.write_landmarks("rough.csv", [[100, 100]], [[95, 87]])
    result = done("register", "a.tif", "b.tif", *["rough.csv", "--refine"] * clicked, "-o", "w.json", "-o", "found.csv")
    assert np.allclose(io.read_transform("w.json")([[60, 150]]), [[53, 138]], atol=0.3)
    assert len(io.read_landmarks("found.csv").active) == result["automatic"] + clicked > 10


def test_open_questions_name_their_flag():
    reference, moving = write_pair()
    np.savetxt("a.txt", REFERENCE.to_index(reference))
    np.savetxt("b.txt", MOVING_IN_MM.to_index(moving))
    arguments = ["register", *FILES[:2], "a.txt", "b.txt", "-o", "warp.json"]
    assert "--axis-order xy or --axis-order yx" in refused(*arguments)
    assert "--space pixel" in refused(*arguments, "--axis-order", "yx")
    assert done(*arguments, "--axis-order", "yx", "--space", "pixel")["suspects"] == ["4"]


def test_points_outside_their_image_are_pointed_out():
    reference, moving = write_pair()
    io.write_landmarks("pixels.csv", REFERENCE.to_index(reference), moving * 1000)
    assert re.search(
        "outside the reference image.*pixel", supple("register", *FILES[:2], "pixels.csv", "--json").stderr
    )


def test_a_session_is_repeated_with_its_calibration_axes_and_options():
    reference, moving = write_pair()
    colours = np.stack([texture(MOVING.shape, seed) for seed in range(2)], axis=-1)
    io.write_image("two.zarr", colours, axes="yxc", format="zarr")
    spread = np.eye(4)
    spread[1:, 1:] = MOVING.affine
    images = [
        SessionImage(
            name="r",
            shape=REFERENCE.shape,
            roles=("space",) * 2,
            affine=REFERENCE.affine.tolist(),
            units=("millimeter",) * 2,
            axis_labels=("y", "x"),
        ),
        SessionImage(
            name="m",
            shape=(2, *MOVING.shape),
            roles=("channel", "space", "space"),
            affine=spread.tolist(),
            units=("pixel", "micrometer", "micrometer"),
            axis_labels=("c", "y", "x"),
            relative_path="two.zarr",
        ),
    ]
    pairs = [
        SessionPair(name=str(row), reference=tuple(a), moving=(1, *b), active=row != 4, pinned=row == 2)
        for row, (a, b) in enumerate(zip(REFERENCE.to_index(reference), MOVING_IN_MM.to_index(moving), strict=True))
    ]
    options = FitOptions(regularization=0.003, robust=False)
    Session(reference=images[0], moving=images[1], pairs=pairs, options=options, order=0).write("work.supple.json")
    kept = [np.delete(points, 4, axis=0) for points in (reference, moving)]
    expected = register_landmarks(
        *kept, regularization=0.003, robust=False, pinned=[2], reference_grid=REFERENCE, moving_grid=MOVING_IN_MM
    )
    done("register", "work.supple.json", "-o", "out.tif")
    assert np.array_equal(pixels("out.tif"), warp(np.moveaxis(colours, -1, 0), expected.transform, order=0))
    exec(repeat.script("register", ["work.supple.json"], {"output": "script.tif"}), {})
    assert np.array_equal(pixels("script.tif"), pixels("out.tif"))
    assert done("register", "work.supple.json", "--model", "rigid")["model"] == "rigid"
    assert "would change the input" in refused("register", "work.supple.json", "-o", "two.zarr", "--overwrite")
    assert done("info", "work.supple.json")["active"] == 15
    done("convert", "work.supple.json", "exported.csv")
    assert np.allclose(io.read_landmarks("exported.csv").reference, reference)


def test_the_report_is_one_file_in_which_names_stay_text():
    reference, moving = write_pair()
    names = ["<script>alert(1)</script>", "=1+1", "a&b", '"><img src=x>', r"$\bad{$", *map(str, range(11))]
    io.write_landmarks("odd.csv", reference, moving * 1000, names=names)
    Path("moving.tif").rename("<b>.tif")
    done("register", "reference.tif", "<b>.tif", "odd.csv", "--report", "r.html", "-o", "out.csv")
    text = Path("r.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in text
    assert not re.search("<script|<b>|<img src=x", text)
    assert "'=1+1" in Path("out.csv").read_text()
    Path("r.html").write_text(text.replace("src=x", ""), encoding="utf-8")
    assert [picture.std() > 10 for picture in pictures_in("r.html")] == [True, True]


def test_volumes_with_unnamed_axes_are_registered_and_reported(rng):
    import zarr

    volume, points = texture((20, 30, 40)), rng.uniform(3, 16, (10, 3))
    for name, array in (("a.zarr", volume), ("b.zarr", np.roll(volume, 2, axis=0))):
        zarr.save_array(name, array)
    io.write_landmarks("pairs.csv", points, points + np.array([2, 0, 0]))
    done("register", "a.zarr", "b.zarr", "pairs.csv", "-o", "out.zarr", "--report", "r.html")
    assert io.read_image("out.zarr").axes == "zyx"
    assert np.array_equal(pixels("out.zarr")[:17], volume[:17])
    assert pictures_in("r.html")[0].shape[0] > 1000
