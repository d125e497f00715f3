"""Warping a slide from zarr to zarr, against copying it."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import dask.array as da
import numpy as np
import psutil
import zarr

import napari_supple as supple
from benchmarks.timing import row, table


def _make(folder, side):
    rng = np.random.default_rng(0)
    texture = np.kron(rng.uniform(500, 4000, (32, 32)), np.ones((32, 32)))
    tile = rng.poisson(texture).astype(np.uint16)
    slide = zarr.create_array(folder / "in.zarr", shape=(side, side), chunks=tile.shape, dtype=tile.dtype)
    slide[:1024, :1024] = tile
    first = (folder / "in.zarr/c/0/0").read_bytes()
    for y, x in np.ndindex(slide.cdata_shape):
        (folder / f"in.zarr/c/{y}").mkdir(exist_ok=True)
        (folder / f"in.zarr/c/{y}/{x}").write_bytes(first)
    grid, points = supple.Grid((side, side)), rng.uniform(0, side, (40, 2))
    turned = (points - side / 2) @ [[1.02, 0.09], [-0.09, 1.02]] + side / 2
    moved = turned + side / 300 * np.sin(5 * points[:, ::-1] / side)
    registration = supple.register_landmarks(points, moved, reference_grid=grid, moving_grid=grid)
    supple.io.write_transform(folder / "warp.json", registration.transform)


def _job(name, folder):
    start = time.perf_counter()
    if name == "copy":
        da.from_zarr(folder / "in.zarr").to_zarr(folder / "copy.zarr")
    else:
        image, transform = supple.io.read_image(folder / "in.zarr"), supple.io.read_transform(folder / "warp.json")
        supple.io.write_image(folder / "out.zarr", supple.warp(image.data, transform), grid=transform.reference_grid)
    print(time.perf_counter() - start)


def _measured(name, folder):
    """Seconds and peak MiB, in a process of its own."""
    child = psutil.Popen([sys.executable, "-m", "benchmarks.files", name, folder], stdout=subprocess.PIPE)
    peak = 0
    while child.poll() is None:
        peak = max(peak, child.memory_info().rss)
        time.sleep(0.01)
    return float(child.communicate()[0]), peak / 2**20


def slide_to_zarr(side=40_000):
    """Needs about 9 GB of disk. The copy is dask's, with zarr's default compression and no pyramid."""
    table(f"A {side:,}² uint16 zarr", "Job", "Time", "Peak memory")
    with tempfile.TemporaryDirectory() as name:
        _make(Path(name), side)
        for job, label in (("copy", "Copy"), ("warp", "Warp, with a pyramid")):
            elapsed, peak = _measured(job, name)
            row(label, f"{elapsed:.1f} s", f"{peak:,.0f} MiB")


if __name__ == "__main__":
    _job(sys.argv[1], Path(sys.argv[2]))
