import pickle

import numpy as np
import pytest
from scipy.spatial import procrustes
from scipy.spatial.distance import pdist, squareform
from scipy.stats import spearmanr
from sklearn.decomposition import PCA
from sklearn.manifold import Isomap, LocallyLinearEmbedding

from napari_supple import Cancelled, InputError, data, embed_stack, image_distances
from tests.landmarks import has_note


@pytest.mark.parametrize("n_frames", [60, 500])  # Either side of where the compiled and iterative solvers begin.
def test_it_equals_scikit_learn(n_frames):
    stack = data.heart(n_frames=n_frames, size=40).stack
    theirs = Isomap(n_neighbors=8, n_components=3).fit(stack.reshape(n_frames, -1).astype(float))
    ours = embed_stack(stack, n_components=3)
    assert procrustes(theirs.embedding_, ours.coordinates)[2] < 1e-10
    np.testing.assert_allclose(ours.coordinates.std(axis=0), theirs.embedding_.std(axis=0), rtol=1e-5)
    np.testing.assert_array_equal(np.sort(ours.neighbors), np.sort(theirs.nbrs_.kneighbors()[1]))
    geodesics = squareform(theirs.dist_matrix_, checks=False)
    curve = [1 - np.corrcoef(geodesics, pdist(theirs.embedding_[:, :axes]))[0, 1] ** 2 for axes in (1, 2, 3)]
    np.testing.assert_allclose(ours.residual_variance[:3], curve, atol=1e-5)
    assert ours.notes == ()


def test_the_axes_follow_what_varies():
    movie = data.heart(size=64)
    embedding = embed_stack(movie.stack)
    assert abs(spearmanr(embedding.coordinates[:, 0], movie.contraction)[0]) > 0.9
    assert spearmanr(embedding.coordinates[:, 1], movie.uptake)[0] > 0.9
    assert embedding.residual_variance[0] > 5 * embedding.residual_variance[1]


def test_a_long_perfect_loop_is_a_circle():
    angles = np.linspace(0, 2 * np.pi, 1200, endpoint=False)
    embedding = embed_stack(np.exp(5 * np.cos(angles[:, None] - np.linspace(0, 2 * np.pi, 50, endpoint=False))))
    radii = np.linalg.norm(embedding.coordinates, axis=1)
    assert np.ptp(radii) < 1e-3 * radii.mean()
    assert embedding.residual_variance[1] < 0.05 < embedding.residual_variance[0]


def test_duplicates_are_merged_and_reported():
    stack = data.heart(n_frames=40, size=24).stack
    once, repeated = embed_stack(stack), embed_stack(np.repeat(stack, 10, axis=0))
    np.testing.assert_allclose(repeated.coordinates, np.repeat(once.coordinates, 10, axis=0), atol=0.05)
    np.testing.assert_array_equal(repeated.neighbors[::10], 10 * once.neighbors)
    assert has_note(repeated, "Duplicates")
    assert not has_note(repeated, "split")


def test_a_split_graph_is_joined_by_its_shortest_links():
    positions = np.concatenate([start + np.arange(12.0) for start in (300, 0, 100)])
    embedding = embed_stack(positions[:, None], n_neighbors=3)
    np.testing.assert_allclose(pdist(embedding.coordinates), pdist(positions[:, None]), atol=1e-2)
    assert has_note(embedding, "3 disconnected pieces")


@pytest.mark.parametrize("n_frames", [80, 450])
def test_pca_and_lle_equal_scikit_learns(n_frames):
    rows = data.heart(n_frames=n_frames, size=24).stack.reshape(n_frames, -1).astype(float)
    isomap = embed_stack(rows)
    for method, peer in (
        ("pca", PCA(2, svd_solver="full")),
        ("lle", LocallyLinearEmbedding(n_neighbors=8, eigen_solver="dense")),
    ):
        assert procrustes(peer.fit_transform(rows), isomap.refit(method=method).coordinates)[2] < 1e-5


def test_a_refit_compares_nothing_again(rng):
    stack, calls = rng.normal(size=(20, 5)), []

    def metric(first, second):
        calls.append(1)
        return np.linalg.norm(first - second)

    refitted = embed_stack(stack, metric=metric).refit(n_neighbors=4, n_components=3)
    assert len(calls) == 190
    np.testing.assert_allclose(
        refitted.coordinates, embed_stack(stack, n_neighbors=4, n_components=3).coordinates, atol=1e-4
    )


def test_blank_and_nan_frames_are_named_and_keep_their_numbers():
    stack = data.heart(n_frames=40, size=24).stack.astype(np.float32)
    expected = embed_stack(np.delete(stack, [0, 7, 9], axis=0))
    stack[[0, 9]], stack[7, 3, 3] = 0, np.inf
    embedding = embed_stack(stack)
    assert embedding.notes == ("Left out for NaN or infinity: frame 7.", "Left out as blank: frames 0 and 9.")
    assert np.isnan(embedding.coordinates[[0, 7, 9]]).all()
    assert (embedding.neighbors[[0, 7, 9]] == -1).all()
    np.testing.assert_allclose(embedding.coordinates[embedding.used], expected.coordinates)
    np.testing.assert_array_equal(
        embedding.neighbors[embedding.used], np.flatnonzero(embedding.used)[expected.neighbors]
    )
    assert len(embedding.order("fast")) == 37
    assert pickle.loads(pickle.dumps(embedding)).notes == embedding.notes


def test_pixels_that_never_have_a_value_are_ignored():
    stack = data.heart(n_frames=30, size=24).stack.astype(float)
    expected = embed_stack(stack[:, 2:])
    stack[:, :2] = np.nan
    embedding = embed_stack(stack)
    np.testing.assert_allclose(embedding.coordinates, expected.coordinates, atol=0.05)
    assert has_note(embedding, "48 pixels")


def test_precomputed_distances():
    stack = data.heart(n_frames=30, size=24).stack.astype(float)
    stack[5] = np.nan
    found = embed_stack(image_distances(stack), metric="precomputed")
    np.testing.assert_allclose(found.coordinates, embed_stack(stack).coordinates, atol=0.05)
    assert has_note(found, "frame 5")


def test_a_loop_that_too_few_neighbours_cut_open_is_reported(rng):
    angles = np.tile(np.linspace(0, 5.8, 30), 5) + rng.normal(0, 0.04, 150)
    torn = embed_stack(np.column_stack([np.cos(angles), np.sin(angles)]))
    assert has_note(torn, "torn after frames 29, 59")
    closed = torn.refit(n_neighbors=25)
    assert (closed.is_loop, closed.notes) == (True, ())


def test_two_frames():
    embedding = embed_stack(np.array([[0, 0], [3, 4]]))
    np.testing.assert_allclose(embedding.coordinates, [[-2.5, 0], [2.5, 0]])
    assert has_note(embedding, "n_neighbors is 1, not 8")
    assert has_note(embedding, "1 of the 2 axes")
    assert embedding.residual_variance[0] == pytest.approx(0)


@pytest.mark.parametrize("at", ["Comparing frames", "Following the graph", "Laying out the frames"])
def test_progress_can_cancel(at, rng):
    def cancel(done, total, stage):
        if stage == at:
            raise Cancelled

    with pytest.raises(Cancelled):
        embed_stack(rng.normal(size=(450, 3)), progress=cancel)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"stack": np.full((5, 4, 4), 0.1)}, "identical"),
        ({"n_components": 0}, "n_components"),
        ({"n_neighbors": 2.5}, "n_neighbors"),
        ({"stack": np.broadcast_to(1, (10**6, 4, 4))}, "At most 250000 frames"),
        ({"method": "umap"}, "isomap"),
    ],
)
def test_bad_input_names_the_cause(change, message):
    with pytest.raises(InputError, match=message):
        embed_stack(**{"stack": np.eye(5)} | change)
