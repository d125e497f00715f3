"""Running `supple`, and small files to run it on."""

import base64
import json
import re
import subprocess
import sys
from pathlib import Path

import imageio.v3 as iio
import numpy as np
from scipy import ndimage
from typer.testing import CliRunner

from napari_supple import Grid, io
from napari_supple._cli.app import app

PROCESS = [sys.executable, "-m", "napari_supple._cli"]
REFERENCE = Grid((90, 110), (0.5, 0.25), (3, -2), unit="mm")
MOVING = Grid((100, 96), 400, (1000, -4000), unit="µm")


def supple(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def done(*arguments):
    """The JSON of a run that succeeds."""
    result = supple(*arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout, parse_constant=lambda name: 1 / 0)


def refused(*arguments):
    """The one message of a run that fails."""
    result = supple(*arguments)
    assert (result.exit_code, result.stdout, len(result.stderr.splitlines())) == (1, "", 1), result.output
    return result.stderr


def in_process(*arguments):
    return subprocess.run([*PROCESS, *map(str, arguments)], capture_output=True, text=True, check=False)


def pixels(path):
    return np.asarray(io.read_image(path).data)


def pictures_in(report):
    text = Path(report).read_text(encoding="utf-8")
    assert not re.search(r"""(src|href)=(?!"data:)""", text)
    return [iio.imread(base64.b64decode(data)) for data in re.findall(r'"data:image/png;base64,([^"]+)', text)]


def texture(shape, seed=0):
    smooth = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 2)
    return (20000 + 4000 * smooth / smooth.std()).astype(np.uint16)


def write_pair():
    """reference.tif in mm, moving.tif in µm, and pairs.csv. Returns the pairs in mm; pair 4 is wrong."""
    rng = np.random.default_rng(1)
    reference = REFERENCE.to_world(rng.uniform(10, 60, (16, 2)) * [1, 1.5])
    moving = reference + np.sin(reference[:, ::-1] / 6) + [-1, 1]
    moving[4] += 5
    io.write_image("reference.tif", texture(REFERENCE.shape), grid=REFERENCE)
    io.write_image("moving.tif", texture(MOVING.shape, 1), grid=MOVING)
    io.write_landmarks("pairs.csv", reference, moving * 1000, names=[f"p{row}" for row in range(16)])
    return reference, moving


def write_movie(path="movie.tif", n_frames=24, **options):
    """A noisy scene that sways by up to 3 pixels."""
    rng, scene = np.random.default_rng(2), texture((48, 48))
    lefts = np.rint(4 + 3 * np.sin(np.arange(n_frames) / 2)).astype(int)
    movie = np.array([scene[4:44, left : left + 40] for left in lefts]) + rng.normal(0, 900, (n_frames, 40, 40))
    io.write_image(path, movie.astype(np.uint16), **{"grid": Grid((40, 40), 0.5, unit="mm"), "axes": "tyx"} | options)
    return movie.astype(np.uint16)
