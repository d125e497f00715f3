"""The notes of a registration."""

from collections.abc import Iterator

import numpy as np

from napari_supple._compute.core.arrays import Flags, Floats
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.core.wording import counted, numbered
from napari_supple._compute.registration.global_models import GlobalModel, fewest_pairs
from napari_supple._compute.registration.pairs import Pairs, extent
from napari_supple._compute.transforms.transform import Transform

MODEL_NAMES = {
    "ffd": "a free-form deformation",
    "affine": "an affine map",
    "similarity": "a similarity",
    "rigid": "a rigid map",
    "translation": "a translation",
}
_USUAL_REJECTS = 0.1
"""A share of the automatic pairs that is not worth a note."""


def about_input(pairs: Pairs, asked: str, model: str, grids: tuple[Grid | None, Grid | None]) -> Iterator[str]:
    labels = pairs.places
    if model != asked:
        yield (
            f"Fitted {MODEL_NAMES[model]}: {MODEL_NAMES[asked]} needs {fewest_pairs(asked, pairs.ndim)} "
            f"distinct pairs and got {labels.max() + 1}."
        )
    if (repeated := pairs.rows(np.bincount(pairs.pair_of_row) > 1)).size:
        yield f"{numbered('Pair', repeated)} include duplicates, which were merged."
    if (shared := pairs.rows(np.bincount(labels)[labels] > 1)).size:
        yield f"{numbered('Pair', shared)} give duplicate reference points different partners."
    for side, points, grid in zip(("reference", "moving"), (pairs.reference, pairs.moving), grids, strict=True):
        if grid is not None and (outside := pairs.rows(~grid.contains(points))).size:
            yield (
                f"Outside the {side} image: {counted(outside.size, 'point')} of {len(pairs.pair_of_row)}. "
                "If that is not meant, check the axis order, spacing and origin."
            )


def about_layout(model: GlobalModel, weights: Floats) -> Iterator[str]:
    pairs = model.pairs
    rank = model.spanned_axes(weights).shape[1]
    if model.name == "affine" and rank < pairs.ndim:
        shape = "collinear" if rank < 2 else "coplanar"
        yield (
            f"The reference points are {shape}, or nearly. Away from them the warp only turns and scales "
            f"evenly: add pairs off their {'line' if rank < 2 else 'plane'}."
        )
    elif model.name in ("rigid", "similarity") and pairs.ndim == 3 and rank < 2:
        yield "The reference points are collinear, so the turn about their line is unknown and was taken as none."
    elif (
        model.name == "affine"
        and len(pairs) > pairs.ndim + 1
        and (lone := pairs.rows(model.indispensable(weights))).size
    ):
        yield f"Without {numbered('pair', lone)} the others lie on a line or plane, so they cannot check it."
    if model.name != "affine" and len(pairs) > pairs.ndim:
        affine = GlobalModel("affine", pairs)
        errors = [fit.distances(weights[None])[0] @ weights for fit in (affine, model)]
        if np.linalg.det(affine.matrix(weights)) < 0 and 2 * errors[0] < errors[1]:
            yield f"The images look mirrored, which {MODEL_NAMES[model.name]} cannot follow. Use the affine model."
    if len(pairs) < fewest_pairs(model.name, pairs.ndim) + 2:
        yield "There are too few pairs to measure the error well or to find a wrong one."


def about_agreement(pairs: Pairs, errors: Floats, weights: Floats) -> Iterator[str]:
    """Suspects stand out against a majority. Without one, only the size of the errors shows that something is wrong."""
    spread = np.median(np.linalg.norm(pairs.moving - np.median(pairs.moving, axis=0), axis=1))
    if len(pairs) >= fewest_pairs("ffd", pairs.ndim) and np.median(errors[weights > 0]) > 0.4 * spread:
        yield (
            "Do not trust this warp: most pairs miss by a large part of the image. "
            "Check that both sets of points are in the same order, and that the model can follow them."
        )


def about_pins(pairs: Pairs, model: str, transform: Transform) -> Iterator[str]:
    if pairs.pinned.any():
        misses = np.linalg.norm(transform(pairs.reference) - pairs.moving, axis=1)
        if (rows := pairs.rows(pairs.pinned & (misses > 1e-5 * extent(pairs.moving)))).size:
            yield f"Pinned but not met, since {MODEL_NAMES[model]} cannot meet them all: {numbered('pair', rows)}."


def about_result(pairs: Pairs, suspects: Flags, weights: Floats, transform: Transform, folded: float) -> Iterator[str]:
    for fate, chosen in (("left out of the fit", weights == 0), ("still in the fit", weights > 0)):
        if (rows := pairs.rows(suspects & chosen & ~pairs.automatic)).size:
            yield f"Probably mispaired, and {fate}: {numbered('pair', rows)}."
    rejected = int(np.sum(pairs.automatic & (weights == 0)))
    if rejected > _USUAL_REJECTS * np.count_nonzero(pairs.automatic):
        yield f"Left out for disagreeing with their neighbours: {counted(rejected, 'automatic pair')}."
    if pairs.automatic.all():
        yield "No clicked pair checks the matches, so the expected error only shows how well they agree. Add a few."
    if folded > 0:
        yield f"The warp folds over in {max(folded, 0.001):.1%} of the image. Check the pairs with the largest errors."
    if transform.mirrors:
        yield "The moving image is mirrored."
