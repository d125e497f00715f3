import json
import re
import signal
import struct
import subprocess
import sys

import numpy as np
import pytest
import tifffile
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_supple import Grid, InputError, Transform, io
from napari_supple._compute.transforms.lattice import Lattice, Spline

PIXELS = np.random.default_rng(0).integers(0, 255, (5, 40, 50), np.uint8)
SPLINE = Spline(Lattice((2, 2), np.diag([0.1, 0.1, 1])), np.random.default_rng(0).normal(0, 0.01, (5, 5, 2)))
WARP = Transform(np.eye(3), SPLINE, Grid((20, 20), origin=0.5))
READERS = {
    "image": lambda path: np.asarray(io.read_image(path).data),
    "points": io.read_points,
    "landmarks": io.read_landmarks,
    "transform": io.read_transform,
}
FILES = [
    pytest.param(kind, entry.key, suffix, id=f"{kind}-{entry.key}{suffix}")
    for kind in READERS
    for entry in io.formats_for(kind, writing=True)
    for suffix in entry.suffixes[: 2 if entry.key == "nifti" else 1]
    if "zarr" not in suffix
]


def write(kind, key, path):
    if kind == "image":
        io.write_image(path, PIXELS[0] if key in ("png", "jpeg") else PIXELS)
    elif kind == "points":
        io.write_points(path, PIXELS[0, :6, :3] / 8, names="abcdef", format=key)
    elif kind == "landmarks":
        io.write_landmarks(path, PIXELS[0, :6, :2] / 8, PIXELS[1, :6, :2] / 8, format=key)
    else:
        io.write_transform(path, WARP)
    return path.read_bytes()


def refused(read, path, cause=""):
    with pytest.raises(InputError, match=f"{re.escape(path.name)}.*{cause}") as error:
        read(path)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(("kind", "key", "suffix"), FILES)
def test_empty_cut_and_wrong_files_get_one_message(tmp_path, kind, key, suffix):
    whole = write(kind, key, path := tmp_path / f"a{suffix}")
    # A table that is cut between two rows is a shorter table.
    is_table = suffix in (".csv", ".tsv", ".fcsv") or key == "bunwarpj"
    cuts = [] if is_table else [whole[: len(whole) * tenths // 10] for tenths in (1, 5, 8)]
    for content in (b"", b"just some words\n", PIXELS.tobytes(), whole[:3], *cuts):
        path.write_bytes(content)
        refused(READERS[kind], path)


@pytest.mark.parametrize(("kind", "key", "suffix"), FILES)
@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.integers(0, 700), st.integers(0, 3), st.binary(max_size=3) | st.just(b"99999")), max_size=3)
)
def test_any_damage_is_read_or_refused(tmp_path_factory, kind, key, suffix, edits):
    content = bytearray(write(kind, key, path := tmp_path_factory.getbasetemp() / f"fuzzed{suffix}"))
    for start, length, new in edits:
        content[start % len(content) : start % len(content) + length] = new
    path.write_bytes(content)
    try:
        READERS[kind](path)
    except InputError as error:
        assert path.name in str(error)  # noqa: PT017


@pytest.mark.parametrize(
    "options", [{}, {"compression": "zlib"}, {"imagej": True}, {"ome": True, "compression": "zlib"}]
)
@pytest.mark.parametrize("kept", [0.3, 0.7, 0.9])
def test_a_cut_tiff_is_not_a_shorter_stack(tmp_path, options, kept):
    tifffile.imwrite(
        path := tmp_path / "a.tif", PIXELS, **({"metadata": None} | options if len(options) < 2 else options)
    )
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    refused(io.read_image, path)


def test_absurd_sizes(tmp_path):
    for name, old, new in [
        ("a.mha", b"DimSize = 50 40", b"DimSize = 900000 900000"),
        ("b.mha", b"NDims = 2", b"NDims = 99999"),
        ("a.nrrd", b"sizes: 50 40", b"sizes: 900000 900000"),
        ("a.nii", struct.pack("<3h", 2, 50, 40), struct.pack("<3h", 2, 32000, 32000)),
        ("a.tif", struct.pack("<HHII", 256, 4, 1, 50), struct.pack("<HHII", 256, 4, 1, 2**31)),
        ("a.jpg", struct.pack(">BHH", 8, 40, 50), struct.pack(">BHH", 8, 65000, 65000)),
    ]:
        io.write_image(path := tmp_path / name, PIXELS[0])
        path.write_bytes(path.read_bytes().replace(old, new, 1))
        refused(io.read_image, path, "(claims|damaged|number of axes)")
    zarr.create_array(tmp_path / "a.zarr", shape=(10**12, 10**12), chunks=(1000, 1000), dtype="u1")
    refused(io.read_image, tmp_path / "a.zarr", "claims")


def test_nothing_is_unpickled(tmp_path):
    from numcodecs import Pickle

    for filters in ([Pickle()], None):
        path = tmp_path / f"{bool(filters)}.zarr"
        zarr.create_array(path, shape=(4, 4), dtype="u1", zarr_format=2, filters=filters)
        if not filters:
            record = json.loads((path / ".zarray").read_text())
            (path / ".zarray").write_text(json.dumps(record | {"compressor": {"id": "pickle"}}))
        refused(io.read_image, path, "(Python objects|pickle)")


@pytest.mark.parametrize("target", ["file:///nothing/a.raw", "../a.raw"])
def test_a_path_out_of_a_file_is_not_followed(tmp_path, target):
    io.write_image(path := tmp_path / "a.mhd", PIXELS)
    path.write_text(path.read_text().replace("a.raw", target))
    refused(io.read_image, path, "not followed")
    io.write_image(path := tmp_path / "a.zarr", PIXELS)
    record = json.loads((path / "zarr.json").read_text())
    record["attributes"]["ome"]["multiscales"][0]["datasets"][0]["path"] = target
    (path / "zarr.json").write_text(json.dumps(record))
    refused(io.read_image, path, "not followed")
    with pytest.raises(InputError, match="only local files"):
        io.read_image(path.as_uri())


def test_a_missing_library_names_the_install_line(tmp_path, monkeypatch):
    io.write_image(tmp_path / "a.nii", PIXELS)
    monkeypatch.delitem(sys.modules, "napari_supple.io.images.nifti")
    monkeypatch.setitem(sys.modules, "nibabel", None)
    refused(io.read_image, tmp_path / "a.nii", r'needs nibabel.*pip install "\.\[all\]"')


@pytest.mark.parametrize("name", ["mine", "mine.zarr", "mine.tif"])
def test_someone_elses_folder_is_never_replaced(tmp_path, name):
    (tmp_path / name).mkdir()
    (tmp_path / name / "thesis.txt").write_text("years of work")
    refused(lambda path: io.write_image(path, PIXELS), tmp_path / name)
    assert (tmp_path / name / "thesis.txt").exists()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and ".partial" not in str(path)}


NAMES = ["a.tif", "a.zarr", "a.mhd", "a.nii.gz", "frames"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file sizes")
@pytest.mark.parametrize("name", [*NAMES, "a.csv", "a.tfm", "a.png", "a.jpg"])
def test_a_full_disk_harms_no_earlier_file(tmp_path, name):
    import resource

    def save(size):
        if name == "a.tfm":
            return io.write_transform(tmp_path / name, WARP if size > 5 else Transform(np.eye(3)))
        if name == "a.csv":
            return io.write_points(tmp_path / name, PIXELS.reshape(-1, 2)[: size**2])
        return io.write_image(tmp_path / name, PIXELS[0, :size] if name.endswith("g") else PIXELS[:, :size])

    save(5)
    before, limits = contents(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1500, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            save(40)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(tmp_path) == before
    assert not list(tmp_path.glob(".*"))


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
@pytest.mark.parametrize("name", NAMES[:3])
def test_a_kill_harms_no_earlier_file(tmp_path, name):
    io.write_image(tmp_path / name, PIXELS)
    before = contents(tmp_path)
    script = f"""
import os, numpy
from napari_supple import io
from napari_supple.io.images import output
output._MOST_BYTES_HELD = 2**14
kill = lambda done, total, stage: done > total / 2 and os.kill(os.getpid(), 9)
io.write_image({str(tmp_path / name)!r}, numpy.ones((30, 64, 64), "u2"), progress=kill)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert contents(tmp_path) == before
    (draft,) = tmp_path.glob(f".*/{name}")
    refused(io.read_image, draft)
