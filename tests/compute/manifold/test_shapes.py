import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import cdist, directed_hausdorff

from napari_supple import data, image_distances
from napari_supple._compute.core.progress import silent
from napari_supple._compute.manifold.metrics import affine
from napari_supple._compute.manifold.remapping import match_affine

BIRD = data.bird(n_frames=40, size=128).stack
SHAPES = BIRD < 125


@pytest.mark.parametrize(("shape", "spacing"), [((23, 31), None), ((7, 9, 11), (2.5, 0.7, 1)), ((1, 40), (3, 2))])
@pytest.mark.parametrize("outline", ["", "-outline"])
def test_hausdorff_and_chamfer_are_exact(shape, spacing, outline, rng):
    fields = ndimage.gaussian_filter(rng.normal(size=(35, *shape)), 1.5, axes=range(1, len(shape) + 1))
    stack = np.array([field > np.quantile(field, 0.75) for field in fields])
    kept = [mask & ~ndimage.binary_erosion(mask.squeeze()) if outline else mask for mask in stack]
    points = [np.argwhere(mask) * (spacing or 1) for mask in kept]
    largest = np.array([[directed_hausdorff(one, other)[0] for other in points] for one in points])
    mean = np.array([[cdist(one, other).min(axis=1).mean() for other in points] for one in points])
    for name, expected in (("hausdorff", np.maximum(largest, largest.T)), ("chamfer", (mean + mean.T) / 2)):
        found = image_distances(stack, metric=name + outline, spacing=spacing)
        np.testing.assert_allclose(found, expected, rtol=2e-6 if spacing or name == "chamfer" else 0)


def test_silhouettes_come_from_labels_grey_values_or_colour(rng):
    expected = image_distances(SHAPES, metric="hausdorff")
    labels = SHAPES * rng.choice([1, 9], SHAPES.shape)
    equally_bright = np.where(SHAPES[..., None], [200, 50, 50], [50, 50, 200]).astype(np.uint8)
    for stack in (labels, 1000.0 - 700 * SHAPES, SHAPES * 0.5 - 3, equally_bright):
        np.testing.assert_array_equal(image_distances(stack, metric="hausdorff"), expected)
    np.testing.assert_array_equal(image_distances(BIRD, metric="hausdorff", threshold=124.5), expected)


def test_frames_of_one_pixel_have_an_outline():
    distances = image_distances(np.array([1, 0, 1], bool).reshape(3, 1, 1), metric="hausdorff-outline")
    np.testing.assert_array_equal(distances[0], [0, np.nan, 0])


def test_noise_leaves_no_specks(rng):
    shapes = ndimage.binary_dilation(SHAPES, iterations=2, axes=(1, 2))
    noisy = image_distances(shapes + rng.normal(0, 0.2, shapes.shape), metric="hausdorff")
    assert np.abs(noisy - image_distances(shapes, metric="hausdorff")).max() < 3


def test_affine_copies_are_close_and_their_maps_are_found(rng):
    shape, centre = np.pad(SHAPES[-1], 40), np.full(2, 104)
    matrices = [np.eye(3)]
    for turn in (0.4, 2.0, -2.9):
        linear = [[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]] @ (
            np.eye(2) + rng.normal(0, 0.15, (2, 2))
        )
        matrices.append(np.vstack([np.column_stack([linear, centre - linear @ centre + 6]), [0, 0, 1]]))
    stack = np.array([ndimage.affine_transform(shape * 1.0, np.linalg.inv(m), order=1) > 0.5 for m in matrices])
    distances = image_distances([*stack, np.pad(SHAPES[-4], 40)], metric="affine")
    assert distances[:4, :4].max() < distances[4, :4].min() / 3
    matched, points = match_affine(stack), np.column_stack([np.argwhere(shape), np.ones(shape.sum())])
    assert np.abs((matched.maps - matrices) @ points.T).max() < 1.5
    assert ((matched.stack & shape).sum(axis=(1, 2)) / (matched.stack | shape).sum(axis=(1, 2))).min() > 0.9


def test_the_affine_kernel_reports_the_error_of_its_map():
    outlines = affine.whitened_outlines(SHAPES[-6:])
    pairs = np.argwhere(np.tri(6, k=-1))
    for (first, second), error, matrix in zip(pairs, *affine.fit_pairs(outlines, outlines, pairs, silent), strict=True):
        one, other, linear = outlines["points"][first], outlines["points"][second], matrix[:, :2]
        there = cdist(one[::4] @ linear.T + matrix[:, 2], other).min(axis=1)
        back = cdist((other[::4] - matrix[:, 2]) @ np.linalg.inv(linear).T, one).min(axis=1)
        assert np.sqrt(error) == pytest.approx(np.sqrt(np.mean([there**2, back**2])), abs=0.012)


def test_a_shortlist_keeps_the_affine_neighbours(monkeypatch):
    shapes = data.bird(1, n_frames=120, size=96).stack
    full = np.argsort(image_distances(shapes, metric="affine"))[:, 1:9]
    monkeypatch.setattr(affine, "_MOST_PAIRS_ALL_REFINED", 0)
    short = np.argsort(image_distances(shapes, metric="affine"))[:, 1:9]
    assert (full[:, :, None] == short[:, None]).any(axis=2).mean() > 0.97
