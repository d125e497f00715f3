"""Other tools' own files, against values that plain string splitting takes from them."""

import json
import re

import numpy as np
import pytest

from benchmarks.real_data import ROOT
from napari_supple import io

pytestmark = pytest.mark.skipif(ROOT is None, reason="SUPPLE_DATA is not set")


def files(pattern):
    found = sorted((ROOT / "landmark-formats").glob(pattern))
    assert found
    return found


def columns(path, which, skip=0, **options):
    return np.loadtxt(path, usecols=which, skiprows=skip, **({"delimiter": ",", "quotechar": '"'} | options))


def check(path, expected, space):
    points = io.read_points(path)
    np.testing.assert_array_equal(points.coordinates, expected)
    assert points.space == space


def test_bigwarp():
    for path in files("bigwarp/*.csv") + files("bigwarp/*.json"):
        twin = path if path.suffix == ".csv" else path.with_name("project_expected_same_points.csv")
        table, pairs = columns(twin, None, dtype=str), io.read_landmarks(path)
        moving, reference = np.split(table[:, 2:].astype(float), 2, axis=1)
        np.testing.assert_array_equal([pairs.reference, pairs.moving], [reference[:, ::-1], moving[:, ::-1]])
        assert (pairs.names, pairs.active.tolist()) == (tuple(table[:, 0]), (table[:, 1] == "true").tolist())


def test_slicer():
    for path in files("slicer/*.fcsv"):
        check(path, columns(path, (3, 2, 1)) * [1, -1, -1], "world")
    for path in files("slicer/*.json"):
        rows = re.findall(r'"position": *\[(.*?)\]', path.read_text(), re.DOTALL)
        check(path, np.array([row.split(",")[::-1] for row in rows], float), "world")


def test_elastix_mitk_ants_and_napari():
    for path in files("elastix/*"):
        check(path, np.loadtxt(path, skiprows=2)[:, ::-1], "pixel" if "index" in path.name else "world")
    for path in files("mitk/*"):
        check(path, np.array([re.findall(f"<{axis}>(.*?)<", path.read_text()) for axis in "zyx"], float).T, "world")
    for path in files("ants/*"):
        check(path, columns(path, (2, 1, 0), 1), None)
    for path in files("napari/*"):
        check(path, columns(path, (1, 2, 3) if "3d" in path.name else (1, 2), 1), "pixel")


def test_imagej():
    for path in files("imagej/*.csv"):
        check(path, columns(path, (-1, -2), 1), None)
    for path in files("imagej/*point.roi"):
        expected = json.loads(path.with_suffix(".expected.json").read_text())[path.stem]
        check(path, np.transpose([expected["y"], expected["x"]]), "pixel")
    (path,), (whole,) = files("imagej/*subpixel.roi"), files("imagej/*measure_pixels.csv")
    check(path, columns(whole, (-1, -2), 1) + 0.25, "pixel")
