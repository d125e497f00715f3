"""Held-out error beside an interpolating thin-plate spline, and the precision of the search."""

import numpy as np
from scipy.interpolate import RBFInterpolator

from benchmarks import real_data
from benchmarks.timing import row, table
from napari_supple import register_landmarks
from napari_supple._compute.registration.domain import lattice_for
from napari_supple._compute.registration.global_models import GlobalModel
from napari_supple._compute.registration.pairs import merge_repeats
from napari_supple._compute.registration.spline_model import SplineModel
from napari_supple._compute.transforms.transform import Transform


def swap(points, share, rng):
    """`points` with about `share` of the rows exchanged two by two, and which rows those are."""
    rows = rng.choice(len(points), 2 * max(1, round(share * len(points) / 2)), replace=False)
    swapped = points.copy()
    swapped[rows] = points[rows.reshape(-1, 2)[:, ::-1].ravel()]
    return swapped, np.isin(np.arange(len(points)), rows)


def against_thin_plate(cases, swapped_share=0.0, seed=0):
    """Five-fold cross-validation, in which only training pairs are swapped. Errors are geometric means of cases."""
    rng = np.random.default_rng(seed)
    means, flags, truths, stated = [], [], [], []
    for reference, moving, grid in cases:
        errors = np.empty((2, len(reference)))
        for test in np.array_split(rng.permutation(len(reference)), 5):
            source, target = np.delete(reference, test, axis=0), np.delete(moving, test, axis=0)
            wrong = np.zeros(len(source), bool)
            if swapped_share:
                target, wrong = swap(target, swapped_share, rng)
            fitted = register_landmarks(source, target, reference_grid=grid)
            _, distinct = np.unique(source, axis=0, return_index=True)
            spline = RBFInterpolator(source[distinct], target[distinct], kernel="thin_plate_spline")
            for which, predict in enumerate((fitted.transform, spline)):
                errors[which, test] = np.linalg.norm(predict(reference[test]) - moving[test], axis=1)
            stated.append(fitted.expected_error)
            flags.append(fitted.suspects)
            truths.append(wrong)
        means.append(errors.mean(axis=1))
    ours, theirs = np.exp(np.log(means).mean(axis=0))
    flags, truths = np.concatenate(flags), np.concatenate(truths)
    caught = flags[truths].mean() if truths.any() else np.nan
    return {
        "ours": ours,
        "spline": theirs,
        "stated": np.exp(np.log(stated).mean()),
        "ratio": ours / theirs,
        "caught": caught,
        "false": flags[~truths].mean(),
    }


def search_precision(reference, moving, grid):
    """The walk's largest step and the choice's distance from a 5000-point grid's, as mean flow on 96² pixels."""
    fitted = register_landmarks(reference, moving, reference_grid=grid)
    pairs = merge_repeats(reference, moving)
    weights = np.empty(len(pairs))
    weights[pairs.pair_of_row] = fitted.weights
    model = SplineModel(GlobalModel.for_pairs("affine", pairs, grid), lattice_for(pairs.reference, grid, None))
    fits, pixels = model.fit(weights), grid.resized((96, 96))

    def largest_step(regularizations):
        fields = np.array([Transform(*fits.at(value)).displacement_field(pixels) for value in regularizations])
        return np.linalg.norm(np.diff(fields, axis=0), axis=-1).mean(axis=(1, 2)).max()

    dense = np.geomspace(*fitted.search.backbone_regularizations[[0, -1]], 5000)
    scores = np.linalg.norm(fits.smoother.held_out(dense), axis=1) @ weights
    return largest_step(fitted.search.regularizations), largest_step([fitted.regularization, dense[scores.argmin()]])


def search():
    table("Search, worst of 108 histology pairings", "Slide", "Largest step", "Choice from a 5000-point grid's")
    for side in (512, 2048, 16_384):
        step, miss = np.max([search_precision(*case) for case in real_data.histology_landmarks(side)], axis=0)
        row(f"{side} px", f"{step:.2f} px", f"{miss:.3f} px")


def held_out():
    errors = "Supple expects", "Supple", "Thin-plate spline"
    table("Mean held-out error", "Landmarks", "Swapped", *errors, "Ratio", "Target", "Swaps flagged", "False flags")
    for name, cases, unit, share, target in (
        ("108 histology pairings", real_data.histology_landmarks, "px", 0, "0.88"),
        ("108 histology pairings", real_data.histology_landmarks, "px", 0.1, "0.10"),
        ("17 Lung250M cases", real_data.lung_landmarks, "mm", 0, "0.97"),
        ("17 Lung250M cases", real_data.lung_landmarks, "mm", 0.1, ""),
    ):
        result = against_thin_plate(cases(), share)
        errors = [f"{result[who]:.2f} {unit}" for who in ("stated", "ours", "spline")]
        caught = f"{result['caught']:.1%}" if share else ""
        row(name, f"{share:.0%}", *errors, f"{result['ratio']:.3f}", target, caught, f"{result['false']:.2%}")
