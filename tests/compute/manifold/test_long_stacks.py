import tracemalloc

import dask
import dask.array as da
import numpy as np
import pytest
import zarr
from scipy.spatial import procrustes
from scipy.spatial.distance import pdist

from napari_supple import InputError, data, embed_stack, image_distances
from napari_supple._compute.core import arrays
from napari_supple._compute.manifold import blocks, comparison, layout, scratch, tiles
from napari_supple._compute.manifold.metrics import noise_robust
from tests.landmarks import has_note

MOVIE = data.heart(n_frames=1300, size=24)


@pytest.fixture(scope="module")
def exact():
    return embed_stack(MOVIE.stack)


@pytest.mark.parametrize("method", ["isomap", "pca", "lle"])
def test_a_long_stack_uses_landmarks_by_itself_and_keeps_the_exact_neighbours(method, exact, monkeypatch):
    expected = exact.refit(method=method)
    monkeypatch.setattr(layout, "MOST_FRAMES_FOR_EXACT", 1000)
    embedding = embed_stack(MOVIE.stack, method=method)
    assert has_note(embedding, "256 landmark")
    assert embedding.comparison.matrix is None
    assert (np.sort(embedding.neighbors) == np.sort(exact.neighbors)).mean() > 0.999
    assert procrustes(embedding.coordinates, expected.coordinates)[2] < (0.3 if method == "lle" else 0.01)
    assert embedding.period == pytest.approx(17, abs=0.2)


def test_a_long_stack_with_duplicates_a_gap_and_a_bad_frame():
    positions = np.concatenate([np.arange(300.0), 1000 + np.arange(300.0)])
    stack = np.append(np.repeat(positions, 2), np.nan)[:, None]
    embedding = embed_stack(stack, n_components=1, method="landmark-isomap")
    np.testing.assert_allclose(pdist(embedding.coordinates[:-1]), pdist(stack[:-1]), atol=0.01)
    assert all(has_note(embedding, text) for text in ("frame 1200", "Duplicates", "2 disconnected", "landmark"))


def test_noise_robust_components_from_a_sample(monkeypatch):
    monkeypatch.setattr(noise_robust, "_MOST_ANCHORS", 100)
    movie = data.heart(n_frames=300, size=48)
    clean = image_distances(movie.clean)
    assert np.abs(image_distances(movie.stack, metric="noise-robust") - clean).mean() < 0.03 * clean.mean()


@pytest.mark.parametrize("metric", ["euclidean", "gamma", "local-contrast", "hausdorff-outline", "chamfer", "affine"])
def test_small_blocks_on_dask_workers_give_the_same(metric, monkeypatch):
    stack = data.bird(n_frames=10, size=48).stack
    expected = image_distances(stack, metric=metric)
    for module in (blocks, tiles):
        monkeypatch.setattr(module, "memory_limit", lambda: 50 * stack[0].nbytes)
    graphs = []

    def scheduler(graph, keys, **options):
        graphs.append(keys)
        return dask.get(graph, keys)

    with dask.config.set(scheduler=scheduler):
        found = image_distances(da.from_array(stack, (3, 48, 48)), metric=metric)
    np.testing.assert_allclose(found, expected, rtol=1e-3)
    np.testing.assert_allclose(image_distances(stack, metric=metric), expected, rtol=1e-3)
    assert len(graphs) > 5


def test_dask_distributed():
    from distributed import Client

    stack = data.bird(n_frames=10, size=48).stack
    with Client(processes=False, n_workers=1, threads_per_worker=1, dashboard_address=None):
        for metric in ("euclidean", "gamma", "affine"):
            found = image_distances(da.from_array(stack, (3, 48, 48)), metric=metric)
            np.testing.assert_allclose(found, image_distances(stack, metric=metric), rtol=1e-4)


@pytest.mark.parametrize(
    ("shape", "chunks", "advice"),
    [
        ((200_000, 8, 8), (1000, 8, 8), "fewer frames"),
        ((9, 2**14, 2**14), 2**10, "Crop or bin"),
        ((900, 512, 512), -1, "smaller chunks"),
    ],
)
def test_a_job_that_cannot_fit_is_refused_before_anything_is_read(shape, chunks, advice, monkeypatch):
    monkeypatch.setattr(arrays, "memory_limit", lambda: 2**29)
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("read")), pytest.raises(InputError, match=advice):
        embed_stack(da.zeros(shape, dtype=np.uint16, chunks=chunks))


@pytest.mark.parametrize(("has_disk", "exact_up_to"), [(False, 5000), (True, 5000), (True, 50)])
def test_a_zarr_stack_larger_than_the_memory_allowed_is_streamed(has_disk, exact_up_to, tmp_path, monkeypatch):
    monkeypatch.setattr(scratch, "_has_room", lambda *_: has_disk)
    monkeypatch.setattr(scratch.platformdirs, "user_cache_dir", lambda _: tmp_path)
    monkeypatch.setattr(layout, "MOST_FRAMES_FOR_EXACT", exact_up_to)
    monkeypatch.setattr(layout, "_LANDMARKS", 90)
    stages = set()
    frames = data.heart(n_frames=96, size=32).stack
    stored = zarr.create_array(
        tmp_path / "a.zarr", data=np.tile(frames, (1, 8, 8)) * 1.0, chunks=(1, 256, 256), compressors=None
    )
    embed_stack(
        zarr.array(np.tile(frames, (5, 1, 1))[:, :4]), method="landmark-isomap"
    )  # So that imports are not counted.
    for module in (arrays, blocks, comparison, layout, scratch, tiles):
        monkeypatch.setattr(module, "memory_limit", lambda: stored.nbytes * 2 // 3)
    tracemalloc.start()
    found = embed_stack(stored, progress=lambda done, total, stage: stages.add(stage))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ("Copying frames to disk" in stages) == has_disk
    assert peak < arrays.memory_limit()
    np.testing.assert_allclose(found.coordinates, 8 * embed_stack(frames).coordinates, atol=2)
