"""The `supple` command as a user runs it: a new process each time, from files to files."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import zarr
from scipy import ndimage
from zarr.codecs import BloscCodec

from benchmarks.timing import row, table
from napari_supple import Grid, data, io, register_landmarks

SUPPLE = [sys.executable, "-m", "napari_supple._cli"]
COPY = """
import sys, dask.array as da, zarr
source = zarr.open_array(sys.argv[1], mode="r")
da.store(da.from_zarr(source), zarr.from_array(sys.argv[2], data=source, write_data=False), lock=False)
"""
# A child starts with its parent's peak memory, so a small process in between does the measuring.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
"""
CODECS = {"zstd, zarr's default": "auto", "Blosc LZ4": BloscCodec(cname="lz4", clevel=5, shuffle="shuffle")}


def measured(command, folder):
    """Seconds, and the peak resident MiB."""
    os.sync()
    start = time.perf_counter()
    result = subprocess.run([sys.executable, "-c", MEASURE, *command], cwd=folder, capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(result.stderr)
    return time.perf_counter() - start, float(result.stdout)


def scene(shape, seed=0):
    """Smooth structure under shot noise, which compresses about as badly as a real image."""
    rng = np.random.default_rng(seed)
    smooth = ndimage.gaussian_filter(rng.normal(size=shape).astype(np.float32), 4, mode="wrap")
    return rng.poisson(np.clip(600 + 150 * smooth / smooth.std(), 0, None)).astype(np.uint16)


def write_slide(path, side, *, chunk=1024, compressors="auto"):
    array = zarr.create_array(path, shape=(side, side), dtype="u2", chunks=(chunk,) * 2, compressors=compressors)
    band = np.tile(scene((chunk, chunk)), (1, -(-side // chunk)))[:, :side]
    for top in range(0, side, chunk):
        array[top : top + chunk] = band[: side - top]


def write_warp(folder, side, degrees=3):
    """Landmarks of a turn and a bend, and their fit, with both grids."""
    points, turn = np.random.default_rng(0).uniform(0, side, (40, 2)), np.radians(degrees)
    moved = (points - side / 2) @ [[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]] + side / 2
    moved += side / 200 * np.sin(points[:, ::-1] * 6 / side)
    grid = Grid((side, side))
    fit = register_landmarks(points, moved, reference_grid=grid, moving_grid=grid, flow_step=side / 1000)
    io.write_landmarks(folder / "pairs.csv", points, moved)
    io.write_transform(folder / "warp.json", fit.transform)


def large_apply(side=40_000, codecs=tuple(CODECS)):
    """Needs about 6 GB of free disk. The copy keeps the input's chunks and codec; the warp also writes a pyramid."""
    columns = "Input's codec", "Copy with dask", "supple apply", "Ratio", "Copy's peak", "Supple's peak"
    table(f"Warping a {side:,} x {side:,} uint16 zarr", *columns)
    for codec in codecs:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_slide(folder / "small.zarr", 6000)
            write_warp(folder, 6000)
            measured([*SUPPLE, "apply", "warp.json", "small.zarr", "-o", "compiled.zarr"], folder)
            write_slide(folder / "moving.zarr", side, compressors=CODECS[codec])
            write_warp(folder, side)
            copy = measured([sys.executable, "-c", COPY, "moving.zarr", "copy.zarr"], folder)
            shutil.rmtree(folder / "copy.zarr")
            ours = measured([*SUPPLE, "apply", "warp.json", "moving.zarr", "-o", "out.zarr"], folder)
        times = (f"{seconds:.1f} s" for seconds in (copy[0], ours[0]))
        row(codec, *times, f"{ours[0] / copy[0]:.2f}", f"{copy[1]:,.0f} MiB", f"{ours[1]:,.0f} MiB")


def verbs(small=(512, 60, 64), large=(8192, 400, 256)):
    """Each size is an image's side, then a movie's frames and side. Kernels are compiled before the clock starts."""
    commands = [
        "--help",
        "info moving.tif",
        "convert moving.tif out.zarr",
        "register pairs.csv -o out.json",
        "register moving.tif moving.tif pairs.csv -o out.tif",
        "register moving.tif moving.tif pairs.csv -o out.json --report out.html",
        "apply warp.json moving.tif -o out.tif",
        "embed movie.tif -o out.csv",
        "align movie.tif -o out.tif",
        "denoise movie.tif -o out.tif --quality fast",
        "batch jobs.csv --no-resume",
    ]
    results = {command: [] for command in commands}
    for size in (small, large):
        side, n_frames, frame_side = size
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            io.write_image(folder / "moving.tif", np.tile(scene((256, 256)), (side // 256,) * 2))
            io.write_image(folder / "movie.tif", data.heart(n_frames=n_frames, size=frame_side).stack, axes="tyx")
            write_warp(folder, side)
            jobs = "".join(f"apply,warp.json,moving.tif,out-{number}.tif\n" for number in range(5))
            (folder / "jobs.csv").write_text(f"verb,transform,moving,output\n{jobs}")
            for command in commands:
                words = [*SUPPLE, *command.split(), *["--overwrite"] * (not command.startswith(("--help", "info")))]
                seconds, peak = min(measured(words, folder) for _ in range(2 if size is small else 1))
                results[command].append(f"{seconds:.2f} s, {peak:,.0f} MiB")
    sizes = (f"{side}² image, {n_frames} x {frame_side}² movie" for side, n_frames, frame_side in (small, large))
    table("Each verb, with start-up and files", "supple", *sizes)
    for command, cells in results.items():
        row(f"`{command}`" + " (5 warps)" * command.startswith("batch"), *cells)
