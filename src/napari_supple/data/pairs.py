"""Pairs of images with landmarks."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.special import expit

from napari_supple._compute.core.arrays import Flags, Floats, Pixels
from napari_supple._compute.core.grid import Grid


@dataclass(frozen=True, eq=False)
class ImagePair:
    """Two images of one object, with landmarks clicked about a pixel off.

    `truth` maps reference to moving world coordinates. `mispaired` marks the rows that were swapped on purpose.
    """

    reference_image: Pixels
    moving_image: Pixels
    reference_grid: Grid
    moving_grid: Grid
    reference_points: Floats
    moving_points: Floats
    mispaired: Flags
    truth: Callable[[ArrayLike], Floats]


def sections(seed: int = 0) -> ImagePair:
    """Two RGB sections in unlike stains, side by side, with different pixel sizes. Two of 40 pairs are swapped."""
    rng = np.random.default_rng(seed)
    reference_grid = Grid((600, 640), 2.0, unit="µm")
    moving_grid = Grid((520, 540), 2.5, (-50, 1350), unit="µm")
    truth = _deformation(reference_grid, moving_grid, turn=0.25, amplitude=38, rng=rng)
    sites = _spread_points(reference_grid, 110, rng)
    texture = ndimage.gaussian_filter(rng.standard_normal(moving_grid.shape), 1.1)
    sizes = rng.uniform(12, 30, len(sites))

    def stained(points: Floats, nuclei_stain: list[float], tissue_stain: list[float]) -> Pixels:
        distance, gland = KDTree(truth(sites)).query(points)
        grain = ndimage.map_coordinates(texture, np.moveaxis(moving_grid.to_index(points), -1, 0), order=1)
        tissue = expit((0.9 - _radius(moving_grid, points)) * 80) * expit((distance - sizes[gland]) / 1.5)
        nuclei = tissue * (0.9 * np.exp(-(((distance - sizes[gland] - 6) / 6) ** 2)) + expit((grain - 0.33) * 25))
        density = nuclei[..., None] * nuclei_stain + (tissue * (0.7 + 0.6 * grain))[..., None] * tissue_stain
        return np.asarray(np.rint(245 * np.exp(-np.maximum(density, 0))), np.uint8)

    reference = stained(truth(reference_grid.points()), [0.8, 0.95, 0.3], [0.08, 0.7, 0.35])
    moving = stained(moving_grid.points(), [0.45, 0.85, 1.3], [0.4, 0.32, 0.12])
    return _with_landmarks((reference, moving), (reference_grid, moving_grid), sites[:40], truth, [11, 26], rng)


def volumes(seed: int = 0) -> ImagePair:
    """Two int16 volumes of an organ with nodules, side by side, with unequal anisotropic voxels. 50 pairs."""
    rng = np.random.default_rng(seed)
    reference_grid = Grid((48, 112, 112), (2.5, 1.2, 1.2), unit="mm")
    moving_grid = Grid((64, 100, 100), (2.0, 1.4, 1.4), (-4, -3, 145), unit="mm")
    truth = _deformation(reference_grid, moving_grid, turn=0.15, amplitude=4, rng=rng)
    sites = _spread_points(reference_grid, 120, rng)

    def scanned(points: Floats) -> Pixels:
        distance, _ = KDTree(truth(sites)).query(points, distance_upper_bound=12)
        density = expit((0.92 - _radius(moving_grid, points)) * 40) * (400 + 900 * expit((4 - distance) / 0.8))
        return np.asarray(np.rint(density - 1000 + rng.normal(0, 15, density.shape)), np.int16)

    images = scanned(truth(reference_grid.points())), scanned(moving_grid.points())
    return _with_landmarks(images, (reference_grid, moving_grid), sites[:50], truth, [], rng)


def _radius(grid: Grid, points: Floats) -> Floats:
    """0 at the centre of the image and 1 on the ellipse that touches its sides."""
    return np.asarray(np.linalg.norm(2 * grid.to_index(points) / np.subtract(grid.shape, 1) - 1, axis=-1))


def _spread_points(grid: Grid, count: int, rng: np.random.Generator) -> Floats:
    """Points inside the object, each as far as can be from those before it."""
    candidates = grid.to_world(rng.uniform(0, grid.shape, (10 * count, grid.ndim)))
    candidates = candidates[_radius(grid, candidates) < 0.85]
    chosen, gaps = [], np.full(len(candidates), np.inf)
    for _ in range(count):
        chosen.append(candidates[np.argmax(gaps)])
        gaps = np.minimum(gaps, np.linalg.norm(candidates - chosen[-1], axis=1))
    return np.array(chosen)


def _deformation(
    reference: Grid, moving: Grid, *, turn: float, amplitude: float, rng: np.random.Generator
) -> Callable[[ArrayLike], Floats]:
    """A turn in the (y, x) plane from centre to centre, plus a plane wave for each axis."""
    ndim, corners = reference.ndim, reference.corners()
    rotation = np.eye(ndim)
    rotation[-2:, -2:] = [[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]
    waves = rng.standard_normal((ndim, ndim))
    waves *= 5.5 / np.ptp(corners, axis=0).max() / np.linalg.norm(waves, axis=0)
    phases = rng.uniform(0, 2 * np.pi, ndim)

    def truth(points: ArrayLike) -> Floats:
        centred = np.asarray(points) - corners.mean(axis=0)
        return np.asarray(
            moving.corners().mean(axis=0) + centred @ rotation.T + amplitude * np.sin(centred @ waves + phases)
        )

    return truth


def _with_landmarks(
    images: tuple[Pixels, Pixels],
    grids: tuple[Grid, Grid],
    points: Floats,
    truth: Callable[[ArrayLike], Floats],
    swapped: list[int],
    rng: np.random.Generator,
) -> ImagePair:
    partners = truth(points) + rng.normal(0, 0.6 * grids[1].spacing.min(), points.shape)
    partners[swapped] = partners[swapped[::-1]]
    return ImagePair(*images, *grids, points, partners, np.isin(np.arange(len(points)), swapped), truth)
