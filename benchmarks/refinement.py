"""Refinement from eight clicks and from none, beside a thin-plate spline and elastix."""

from dataclasses import dataclass, replace
from itertools import combinations

import imageio.v3 as iio
import numpy as np

from benchmarks import real_data
from benchmarks.refinement_peers import elastix_job, thin_plate
from benchmarks.timing import milliseconds, row, seconds, table
from napari_supple import Grid, InputError, Transform, find_landmarks, refine_registration, register_landmarks, warp
from napari_supple._compute.core.grid import affine_from
from napari_supple._compute.matching.snap import snap_point
from napari_supple._compute.registration import matches
from tests.landmarks import bent_pairs

_SEEDS = range(4)


@dataclass(frozen=True)
class Case:
    reference_image: np.ndarray
    moving_image: np.ndarray
    reference_points: np.ndarray
    moving_points: np.ndarray
    reference_grid: Grid
    moving_grid: Grid
    n_clicks: int = 8

    @property
    def images(self):
        return self.reference_image, self.moving_image

    @property
    def grids(self):
        return {"reference_grid": self.reference_grid, "moving_grid": self.moving_grid}

    def clicks(self, seed, noise=0):
        """A random row, then those furthest from all before, and their points with `noise` in pixels."""
        rng, points = np.random.default_rng(seed), self.reference_points
        rows = [rng.integers(len(points))]
        while len(rows) < self.n_clicks:
            rows.append(np.linalg.norm(points[:, None] - points[rows], axis=2).min(axis=1).argmax())
        slips = rng.normal(0, noise * self.moving_grid.spacing.min(), points[rows].shape)
        return rows, (points[rows], self.moving_points[rows] + slips)

    def error(self, mapping, given):
        return np.delete(np.linalg.norm(mapping(self.reference_points) - self.moving_points, axis=1), given).mean()


def histology():
    for reference, moving, *points in real_data.histology_pairs():
        yield Case(reference, moving, *points, Grid(reference.shape[:2]), Grid(moving.shape[:2]))


def lung():
    """With the 51 pairs that lie inside both images."""
    images, grids, points = zip(*real_data.lung_ct(), strict=True)
    inside = grids[0].contains(points[0]) & grids[1].contains(points[1])
    yield Case(*images, points[0][inside], points[1][inside], *grids)


def wings():
    """Different flies, with 6 of the 12 landmarks as clicks."""
    for paths in combinations(sorted((real_data.ROOT / "fly-wings").glob("wing_*.tif")), 2):
        images = [iio.imread(path) for path in paths]
        points = [np.loadtxt(path.with_suffix(".csv"), delimiter=",", skiprows=1, usecols=(2, 1)) for path in paths]
        yield Case(*images, *points, *(Grid(image.shape) for image in images), n_clicks=6)


SETS = ("12 histology pairs", histology, "px"), ("Lung CT", lung, "mm"), ("6 fly wing pairs", wings, "px")


def trial(case, seed, noise):
    rows, clicks = case.clicks(seed, noise)
    rough = register_landmarks(*clicks, **case.grids)
    refined = refine_registration(rough, *case.images)
    maps = {"spline": thin_plate(*clicks), "unrefined": rough.transform, "refined": refined.transform}
    return {name: case.error(mapping, rows) for name, mapping in maps.items()} | {"stated": refined.expected_error}


def _spline_given_all(case):
    points, partners = case.reference_points, case.moving_points
    fits = (thin_plate(np.delete(points, n, axis=0), np.delete(partners, n, axis=0)) for n in range(len(points)))
    return np.array([fit(points[[n]])[0] for n, fit in enumerate(fits)])


def refined_error():
    columns = (
        "Spline",
        "Spline, all other landmarks",
        "Refined",
        "Over spline",
        "Worst over unrefined",
        "Stated over true",
    )
    table(f"Mean error from spread clicks, {len(_SEEDS)} draws of them", "Images", "Click noise", *columns)
    for name, cases, unit in SETS:
        cases = list(cases())
        landed = [_spline_given_all(case) for case in cases]
        given_all = np.mean(
            [
                case.error(lambda _, at=at: at, case.clicks(s)[0])
                for case, at in zip(cases, landed, strict=True)
                for s in _SEEDS
            ]
        )
        for noise in (0, 3):
            trials = [trial(case, seed, noise) for case in cases for seed in _SEEDS]
            spline, unrefined, refined, stated = np.array([list(one.values()) for one in trials]).T
            errors = (f"{np.mean(value):.2f} {unit}" for value in (spline, given_all, refined))
            ratios = np.mean(refined / spline), np.max(refined / unrefined), np.mean(stated / refined)
            row(name, f"{noise} px", *errors, *(f"{ratio:.2f}" for ratio in ratios))


def refined_beside_elastix(sets=SETS[:2]):
    """elastix runs once a pair, without the bending penalty that would more than double its time."""
    table(
        "Refinement beside elastix's B-spline",
        "Images",
        "Supple",
        "elastix",
        "Supple takes",
        "elastix takes",
        "Speed-up",
    )
    for name, cases, unit in sets:
        results = []
        for case in cases():
            rows, clicks = case.clicks(0)
            rough, found = register_landmarks(*clicks, **case.grids), []
            run, as_map = elastix_job(case, thin_plate(*clicks))

            def ours(rough=rough, case=case):
                matches._fit.cache_clear()  # Or the repeats would skip the fit.
                return refine_registration(rough, *case.images)

            times = seconds(ours, 1), seconds(lambda run=run, found=found: found.append(run()), 1, warm=not results)
            results.append([case.error(ours().transform, rows), case.error(as_map(found[0]), rows), *times])
        *errors, ours_takes, theirs_takes = np.mean(results, axis=0)
        times = map(milliseconds, (ours_takes, theirs_takes))
        row(name, *(f"{error:.2f} {unit}" for error in errors), *times, f"{theirs_takes / ours_takes:.1f}x")


def _turned(case, rng):
    """The moving image at a random angle, mirrored half the time, padded with its lowest or highest value."""
    grid, ndim = case.moving_grid, case.moving_grid.ndim
    turn = np.linalg.qr(rng.normal(size=(ndim, ndim)))[0] * rng.choice([-1, 1], ndim)
    corners, spacing = grid.corners() @ turn.T, grid.spacing.mean()
    canvas = Grid(
        (np.ptp(corners, axis=0) / spacing).astype(int).tolist(), spacing, corners.min(axis=0), unit=grid.unit
    )
    fill = rng.choice([case.moving_image.min(), case.moving_image.max()])
    back = Transform(affine_from(turn.T, np.zeros(ndim)))
    image = warp(case.moving_image, back, reference_grid=canvas, moving_grid=grid, cval=fill)
    return replace(case, moving_image=image, moving_grid=canvas, moving_points=case.moving_points @ turn.T)


def found_without_clicks():
    table("No clicks, at random angles", "Images", "Within 1.2x of 8 clicks", "Further off", "Refused", "Worst ratio")
    rng = np.random.default_rng(0)
    for name, cases, _ in SETS:
        ratios, refused = [], 0
        for case in cases():
            turned = _turned(case, rng)
            try:
                found = find_landmarks(*turned.images, **turned.grids)
            except InputError:
                refused += 1
                continue
            ratios.append(turned.error(found.transform, case.clicks(0)[0]) / trial(case, 0, 0)["refined"])
        close = np.count_nonzero(np.array(ratios) <= 1.2)
        row(name, close, len(ratios) - close, refused, f"{max(ratios, default=np.nan):.2f}")


def editing_speed():
    table("While editing", "Job", "Takes")
    for ndim, count in ((2, 700), (2, 3000), (3, 1400)):
        reference, moving = bent_pairs(count + 8, ndim, 0.3)
        options = {"automatic": range(8, count + 8), "reference_grid": Grid((500,) * ndim), "pinned": [0]}

        def refit(rows, reference=reference, moving=moving, options=options):
            reference[rows] += 0.01
            register_landmarks(reference, moving, **options)

        for edit, rows in (("a click", 0), ("a match", 9)):
            row(
                f"Refit {count} matches in {ndim}D after moving {edit}",
                milliseconds(seconds(lambda rows=rows: refit(rows), 3)),
            )
    for name, cases, _ in SETS[:2]:
        case = next(cases())
        clicks = case.clicks(0)[1]
        start, pair = register_landmarks(*clicks).transform, [side[-1] for side in clicks]
        takes = seconds(lambda start=start, pair=pair, case=case: snap_point(start, *pair, *case.images, **case.grids))
        row(f"Snap a click, {name}", milliseconds(takes))
