import os
import weakref
from collections import Counter

import dask
import dask.array as da
import numpy as np
import pytest

import napari_supple as supple
from napari_supple import Cancelled, Grid, Transform, io
from napari_supple._compute.resampling.lazy import _BLOCK_SIDE


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr("napari_supple.io.images.output._MOST_BYTES_HELD", 2**18)


@pytest.mark.parametrize("name", ["a.zarr", "a.tif", "a.nii.gz", "a.mha"])
@pytest.mark.usefixtures("little_memory")
def test_each_block_is_computed_once(tmp_path, rng, name):
    data, calls, reports = rng.integers(0, 2**16, (2, 1301, 1100), np.uint16), Counter(), []

    def counting(block, block_id):
        calls[block_id] += 1
        return block

    lazy = da.from_array(data, (1, 500, 700)).map_blocks(counting, meta=data[:0, :0, :0])
    io.write_image(tmp_path / name, lazy, pyramid=True, progress=lambda *report: reports.append(report))
    assert (len(calls), max(calls.values())) == (12, 1)
    assert reports[-1][0] == reports[-1][1]
    assert [path.name for path in tmp_path.iterdir()] == [name]
    levels = io.read_image(tmp_path / name).levels
    np.testing.assert_array_equal(levels[0], data)
    assert len(levels) == (4 if name in ("a.zarr", "a.tif") else 1)
    for finer, coarser in zip(map(np.asarray, levels), levels[1:], strict=False):
        even = np.pad(finer, [(0, 0), *((0, length % 2) for length in finer.shape[1:])], "edge")
        np.testing.assert_allclose(coarser, even.reshape(2, -1, 2, even.shape[2] // 2, 2).mean((2, 4)), atol=0.5)


def test_coarse_levels_of_labels_invent_none(tmp_path, rng):
    labels = rng.choice(np.array([0, 7, 1000], np.uint32), (8, 600, 300))
    io.write_image(tmp_path / "a.zarr", labels, grid=Grid(labels.shape, (2, 1, 1)))
    assert len(io.read_image(tmp_path / "a.zarr").levels) == 1
    io.write_image(tmp_path / "a.zarr", labels, grid=Grid(labels.shape, (2, 1, 1)), pyramid=True)
    levels = io.read_image(tmp_path / "a.zarr").levels
    assert [level.shape for level in levels] == [(8, 600, 300), (8, 300, 150), (4, 150, 75)]
    np.testing.assert_array_equal(levels[2], labels[::2, ::4, ::4])


@pytest.mark.parametrize("name", ["a.zarr", "a.tif", "a.mhd", "frames"])
def test_a_file_can_be_replaced_by_what_is_computed_from_it(tmp_path, name):
    io.write_image(tmp_path / name, np.ones((2, 5, 6), np.uint8))
    io.write_image(tmp_path / name, io.read_image(tmp_path / name).data + 1)
    assert np.unique(np.asarray(io.read_image(tmp_path / name).data)).tolist() == [2]
    assert len(list(tmp_path.iterdir())) == 1 + (name == "a.mhd")


def test_cancelling_leaves_nothing(tmp_path):
    def cancel(done, total, stage):
        if done > 3:
            raise Cancelled

    with pytest.raises(Cancelled):
        io.write_image(tmp_path / "a.zarr", da.ones((40, 64, 64), chunks=(1, 64, 64)), progress=cancel)
    assert not list(tmp_path.iterdir())


def test_a_cluster_gives_the_same_though_a_worker_is_killed(tmp_path, rng):
    from distributed import Client, LocalCluster

    data, killed = rng.integers(0, 2**16, (12, 300, 400), np.uint16), []
    io.write_image(tmp_path / "in.tif", data, pyramid=True)
    turn = Transform([[0.99, 0.1, -9], [-0.1, 0.99, 14], [0, 0, 1]])
    expected = supple.warp(data, turn)
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:

        def kill_one(done, total, stage):
            if done and not killed:
                killed.append(min(client.run(os.getpid).values()))
                os.kill(killed[0], 9)

        lazy = supple.warp(io.read_image(tmp_path / "in.tif").data.rechunk({0: 1}), turn)
        io.write_image(tmp_path / "out.zarr", lazy, pyramid=True, progress=kill_one)
        io.write_image(tmp_path / "out.nii", lazy)
    assert killed
    for name in ("out.zarr", "out.nii"):
        np.testing.assert_array_equal(io.read_image(tmp_path / name).data, expected)


@pytest.mark.parametrize("axes", ["yxc", "cyx", "zyxc"])
def test_tiled_tiff_pyramids_of_colour_and_channels(tmp_path, rng, axes):
    data = rng.integers(0, 255, [{"z": 2, "y": 700, "x": 530, "c": 3}[axis] for axis in axes], np.uint8)
    io.write_image(tmp_path / "a.tif", data, axes=axes, pyramid=True)
    image = io.read_image(tmp_path / "a.tif")
    assert (image.axes, image.rgb, len(image.levels)) == (axes, axes[-1] == "c", 3)
    np.testing.assert_array_equal(image.data, data)


def test_a_header_whose_data_file_is_lost_can_be_replaced(tmp_path):
    io.write_image(tmp_path / "a.mhd", np.ones((5, 6), np.uint8))
    (tmp_path / "a.raw").unlink()
    io.write_image(tmp_path / "a.mhd", np.full((5, 6), 2, np.uint8))
    assert np.asarray(io.read_image(tmp_path / "a.mhd").data).sum() == 60


def test_a_warp_holds_only_a_few_rows_of_its_source(tmp_path, monkeypatch):
    monkeypatch.setitem(_BLOCK_SIDE, 2, 64)
    monkeypatch.setattr("napari_supple.io.images.zarr_levels._CHUNK_PIXELS", 64**2)
    alive, most = weakref.WeakValueDictionary(), []

    def read(block_id):
        alive[block_id] = chunk = np.zeros((32, 32), np.uint8)
        most.append(len(alive))
        return chunk

    source = da.map_blocks(read, chunks=((32,) * 40,) * 2, meta=np.empty((0, 0), np.uint8))
    turn = Transform([[1.02, 0.09, -60], [-0.09, 1.02, 40], [0, 0, 1]])
    with dask.config.set(scheduler="synchronous"):
        io.write_image(tmp_path / "a.zarr", supple.warp(source, turn))
    assert 40 < max(most) < 4 * 40
