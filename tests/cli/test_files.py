"""`convert` and `info`, and what every verb does about bad inputs and outputs."""

import json
import subprocess
import sys
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from napari_supple import io
from tests.terminal import PROCESS, REFERENCE, done, in_process, pixels, refused, supple, write_movie, write_pair


def test_images_points_pairs_and_transforms_are_converted():
    reference, _ = write_pair()
    done("convert", "moving.tif", "moving.zarr", "--unit", "mm")
    facts = done("info", "moving.zarr")
    assert (facts["kind"], facts["shape"], facts["unit"], facts["spacing"]) == ("image", [100, 96], "mm", [0.4, 0.4])
    assert np.array_equal(pixels("moving.zarr"), pixels("moving.tif"))

    assert "--side" in refused("convert", "pairs.csv", "a.fcsv")
    for side in ("reference", "moving"):
        done("convert", "pairs.csv", "-o", f"{side}.tsv", "--side", side)
    done("convert", "reference.tsv", "moving.tsv", "-o", "joined.json")
    assert np.allclose(io.read_landmarks("joined.json").reference, reference)
    assert done("info", "joined.json")["active"] == 16
    done("convert", "reference.tsv", "napari.csv", "--format", "napari", "--grid", "reference.tif")
    assert np.allclose(done("info", "napari.csv")["coordinates"], REFERENCE.to_index(reference))

    done("register", "reference.tif", "moving.tif", "pairs.csv", "-o", "warp.json")
    chain = ["warp.json", "warp.tfm", "warp.txt", "field.nii.gz", "field.zarr", "last.json"]
    for before, after in pairwise(chain):
        done("convert", before, after)
        assert done("info", after)["kind"] == "transform"
    forward = io.read_transform("warp.json")(reference)
    assert np.allclose(io.read_transform("last.json")(reference), forward, atol=1e-3)
    done("convert", "warp.json", "back.tfm", "--inverse")
    assert np.allclose(io.read_transform("back.tfm")(forward), reference, atol=1e-3)
    assert "--inverse does not apply" in refused("convert", "moving.tif", "x.png", "--inverse")
    assert "spacing: (0.5, 0.25)" in supple("info", "reference.tif").stdout


@pytest.fixture
def no_work(monkeypatch):
    monkeypatch.setattr("napari_supple._workflows.jobs.denoise.estimate_noise", lambda *_, **__: pytest.fail("worked"))
    write_movie()


def test_a_bad_output_is_refused_before_any_work(no_work):
    Path("mine.tif").write_text("mine")
    Path("folder.tif").mkdir()
    assert "--overwrite" in refused("denoise", "movie.tif", "-o", "mine.tif")
    assert "cannot be written" in refused("denoise", "movie.tif", "-o", "mine.tif/out.tif")
    assert "is a folder" in refused("denoise", "movie.tif", "-o", "folder.tif", "--overwrite")
    assert ".zarr" in refused("denoise", "movie.tif", "-o", "out.docx")
    assert "PNG" in refused("denoise", "movie.tif", "-o", "out.png")
    assert ".html" in refused("denoise", "movie.tif", "-o", "out.tif", "--report", "r.txt")
    assert sorted(path.name for path in Path().iterdir()) == ["folder.tif", "mine.tif", "movie.tif"]
    assert Path("mine.tif").read_text() == "mine"


def test_no_output_replaces_an_input_by_any_name(no_work):
    Path("hard.tif").hardlink_to("movie.tif")
    Path("soft.tif").symlink_to("movie.tif")
    done("convert", "movie.tif", "all.zarr/frames")
    for source, output in [
        *(("movie.tif", name) for name in ("movie.tif", "all.zarr/../movie.tif", "hard.tif", "soft.tif")),
        ("all.zarr/frames", "all.zarr/frames/out.tif"),
        ("all.zarr/frames", "all.zarr"),
    ]:
        assert "would change the input" in refused("denoise", source, "-o", output, "--overwrite")


@pytest.mark.parametrize("folder", ["results", "results.zarr"])
@pytest.mark.parametrize("inside", ["thesis.docx", "figure.tif"])
def test_overwrite_does_not_replace_a_folder_of_other_things(folder, inside):
    write_movie()
    Path(folder).mkdir()
    Path(folder, inside).write_text("mine")
    refused("convert", "movie.tif", folder, "--overwrite")
    assert Path(folder, inside).read_text() == "mine"


def test_overwrite_replaces_an_output():
    movie = write_movie()
    Path("out.tif").write_text("old")
    done("convert", "movie.tif", "out.tif", "--overwrite")
    assert np.array_equal(pixels("out.tif"), movie)


@pytest.mark.parametrize("name", ["moving.tif", "pairs.csv", "warp.json"])
@pytest.mark.parametrize("damage", ["missing", "empty", "cut", "other"])
def test_a_bad_file_is_one_message_that_names_it(name, damage, rng):
    write_pair()
    done("register", "pairs.csv", "-o", "warp.json")
    whole = Path(name).read_bytes()
    Path(name).write_bytes({"cut": whole[:30], "other": rng.bytes(2000)}.get(damage, b""))
    if damage == "missing":
        Path(name).unlink()
    uses = {
        "moving.tif": [["denoise", name], ["align", name], ["embed", name], ["apply", "warp.json", name]],
        "pairs.csv": [["register", "reference.tif", "moving.tif", name]],
        "warp.json": [["apply", name, "moving.tif"]],
    }
    for arguments in [*uses[name], ["convert", name]]:
        assert name in refused(*arguments, "-o", "out.tif")
    assert name in refused("info", name)
    assert not Path("out.tif").exists()


def test_a_real_process_prints_no_log_beside_its_message():
    write_movie()
    Path("cut.tif").write_bytes(Path("movie.tif").read_bytes()[:20000])
    result = in_process("denoise", "cut.tif", "-o", "out.tif")
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (1, "", 1)


@pytest.mark.skipif(sys.platform == "win32", reason="it limits the size of files")
@pytest.mark.parametrize("name", ["out.tif", "out.zarr"])
def test_a_full_disk_is_one_message_and_harms_nothing(name):
    import resource

    earlier = write_movie(name, n_frames=3)
    write_movie()
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (2000, 2000))
    command = [*PROCESS, "convert", "movie.tif", name, "--overwrite"]
    result = subprocess.run(command, capture_output=True, text=True, check=False, preexec_fn=limit)
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1), result.stderr
    assert np.array_equal(pixels(name), earlier)
    assert sorted(path.name for path in Path().iterdir()) == ["movie.tif", name]


def test_an_absurd_size_is_refused():
    write_movie("movie.zarr", format="zarr")
    header = Path("movie.zarr/zarr.json")
    header.write_text(json.dumps(json.loads(header.read_text()) | {"shape": [10**9] * 3}))
    assert "claims" in refused("convert", "movie.zarr", "out.zarr")
