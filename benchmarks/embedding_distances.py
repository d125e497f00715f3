"""The invariant distances beside a pair-by-pair search, which is timed on a sample of pairs and scaled up."""

from functools import partial

import numpy as np
from scipy import ndimage
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import directed_hausdorff

from benchmarks.timing import milliseconds, row, seconds, table
from napari_supple import data, image_distances
from napari_supple._compute.core.progress import silent
from napari_supple._compute.manifold.metrics.affine import fit_pairs, whitened_outlines

_COLUMNS = "Stack", "Supple", "Pair by pair, scaled up", "Ratio", "Target", "Worst relative difference"


def _beside(name, ours, one_pair, count, n_pairs, target):
    pairs = [np.random.default_rng(seed).choice(count, 2, replace=False) for seed in range(n_pairs)]
    found = []
    theirs = seconds(lambda: found.extend(one_pair(*pair) for pair in pairs), 1, warm=False)
    theirs *= count * (count - 1) / 2 / n_pairs
    difference = np.abs(ours()[tuple(np.transpose(pairs))] / found - 1).max()
    mine = seconds(ours, 3, warm=False)
    row(name, milliseconds(mine), f"{theirs:,.1f} s", f"{theirs / mine:.0f}x", target, f"{difference:.0e}")


def gamma(count=180, size=256):
    table("Gamma-invariant distance, against scipy's minimize_scalar both ways", *_COLUMNS)
    stack = np.rint(np.minimum(data.breath_hold(n_frames=count, size=size).stack / 9, 255)).astype(np.uint8)
    frames = stack / 255

    def least(target, source):
        return minimize_scalar(lambda power: np.sum((target - source**power) ** 2), bounds=(1 / 3, 3)).fun

    def one_pair(first, second):
        return np.sqrt((least(frames[first], frames[second]) + least(frames[second], frames[first])) / 2)

    ours = partial(image_distances, stack, metric="gamma", smoothing=0)
    _beside(f"{count} x {size}² uint8", ours, one_pair, count, 150, "200x")


def hausdorff(cases=((180, "30x"), (2000, "150x")), size=256):
    table("Hausdorff distance, against scipy's directed_hausdorff both ways", *_COLUMNS)
    for count, target in cases:
        shapes = data.bird(n_frames=count, size=size).stack < 125
        edges = shapes & ~ndimage.binary_erosion(shapes, axes=(1, 2))
        for metric, masks in (("hausdorff-outline", edges), ("hausdorff", shapes)):
            points = [np.argwhere(mask).astype(float) for mask in masks]

            def one_pair(*pair, points=points):
                return max(directed_hausdorff(points[one], points[other])[0] for one, other in (pair, pair[::-1]))

            ours = partial(image_distances, shapes, metric=metric)
            _beside(f"{count} x {size}², {metric}", ours, one_pair, count, 500, target)


def shared_with_thorough_search(shapes):
    """The share of 8 neighbours that 72 turns, with 12 starts of 60 steps, also finds."""
    outlines, pairs = whitened_outlines(shapes), np.argwhere(np.tri(len(shapes), k=-1))
    thorough = np.zeros((len(shapes),) * 2)
    thorough[tuple(pairs.T)] = fit_pairs(outlines, outlines, pairs, silent, n_turns=72, n_starts=12, n_steps=60)[0]
    ours, theirs = (
        np.argsort(each)[:, 1:9] for each in (image_distances(shapes, metric="affine"), thorough + thorough.T)
    )
    return (ours[:, :, None] == theirs[:, None]).any(axis=2).mean()


def affine(count=180, size=256):
    table("Affine-invariant distance", "Stack", "Supple", "Target", "Neighbours of a thorough search", "Target")
    shapes = data.bird(n_frames=count, size=size).stack < 125
    mine = seconds(partial(image_distances, shapes, metric="affine"), 3)
    row(f"{count} x {size}²", milliseconds(mine), "about 1 s", f"{shared_with_thorough_search(shapes):.1%}", "95%")
