"""The public data sets, read from the folder that SUPPLE_DATA names. docs/benchmarks.md lists their sources."""

import csv
import os
from itertools import combinations
from pathlib import Path

import imageio.v3 as iio
import numpy as np

from napari_supple import Grid

ROOT = Path(os.environ["SUPPLE_DATA"]) if os.environ.get("SUPPLE_DATA") else None


def _imagej_points(path):
    return np.loadtxt(path, delimiter=",", skiprows=1, usecols=(2, 1))


def histology_landmarks(long_side=2048):
    """The 108 CIMA pairings as (reference, moving, grid), scaled so that the reference slide is `long_side` px."""
    folder = ROOT / "histology-cima-landmarks"
    with (folder / "pairs_BIRL_dataset_CIMA_full.csv").open() as table:
        for row in csv.DictReader(table):
            shape = np.array([int(length) for length in row["Image size [pixels]"].strip("()").split(",")])
            scale, sides = long_side / shape.max(), []
            for column in ("Target landmarks", "Source landmarks"):
                tissue, _, name = row[column].split("/")
                (path,) = (folder / tissue).glob(f"user-PS_*/{name}")
                percent = int(path.parent.name.removeprefix("user-PS_scale-").removesuffix("pc"))
                sides.append(_imagej_points(path) * (100 / percent * scale))
            yield *sides, Grid(np.round(shape * scale).astype(int))


def lung_landmarks():
    """The Lung250M cases as (reference, moving, None), in mm."""
    for path in sorted((ROOT / "lung250m-landmarks").glob("case_*.csv")):
        table = np.loadtxt(path, delimiter=",", skiprows=1)
        yield table[:, :3], table[:, 3:], None


def histology_pairs():
    """The 12 pairs of sections as (reference image, moving image, reference points, moving points)."""
    for tissue in sorted(path for path in (ROOT / "histology-pairs").iterdir() if path.is_dir()):
        for paths in combinations(sorted(tissue.glob("*.jpg")), 2):
            points = [_imagej_points(path.with_suffix(".csv")) for path in paths]
            count = min(map(len, points))  # One kidney section has two spare points at the end.
            yield *map(iio.imread, paths), *(side[:count] for side in points)


def lung_ct():
    """Baseline and follow-up, each as (volume, grid, points) in (S, P, L) mm."""
    import SimpleITK as sitk

    folder = ROOT / "elastix-lung-ct"
    table = np.loadtxt(folder / "pairs_lps_mm.csv", delimiter=",", skiprows=1, usecols=range(6))
    for name, points in (("baseline", table[:, :3]), ("followup", table[:, 3:])):
        image = sitk.ReadImage(folder / f"3DCT_lung_{name}.mha")
        grid = Grid(image.GetSize()[::-1], image.GetSpacing()[::-1], image.GetOrigin()[::-1], unit="mm")
        yield sitk.GetArrayFromImage(image), grid, points[:, ::-1]


def movie(name):
    return iio.imread(ROOT / name / "stack.tif")
