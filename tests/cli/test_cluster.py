"""Two worker processes on loopback."""

import os
import socket
from pathlib import Path

import numpy as np
import psutil
import pytest
import zarr
from distributed import Client, LocalCluster, WorkerPlugin

from napari_supple import Grid, io, register_landmarks, warp
from tests.terminal import done, pixels, refused, write_movie, write_pair


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
            **options,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def tasks_done(client):
    return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)


@pytest.mark.parametrize(
    "arguments",
    [
        ["register", "reference.tif", "moving.tif", "pairs.csv"],
        ["denoise", "movie.tif", "--quality", "fast"],
        ["align", "movie.tif"],
        ["embed", "movie.tif"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_a_cluster_gives_the_same_result(client, arguments):
    write_pair()
    write_movie()
    done(*arguments, "-o", "here.tif")
    before = tasks_done(client)
    done(*arguments, "-o", "there.zarr", "--scheduler", client.scheduler.address)
    assert tasks_done(client) > before
    assert np.array_equal(pixels("there.zarr"), pixels("here.tif"))


def test_a_batch_runs_on_a_cluster(client):
    write_pair()
    done("register", "reference.tif", "moving.tif", "pairs.csv", "-o", "warp.json", "-o", "here.tif")
    Path("jobs.csv").write_text("verb,transform,moving,output\napply,warp.json,moving.tif,there.tif\n")
    before = tasks_done(client)
    done("batch", "jobs.csv", "--scheduler", client.scheduler.address)
    assert tasks_done(client) > before
    assert np.array_equal(pixels("there.tif"), pixels("here.tif"))


def test_a_killed_worker_changes_nothing(client, rng, tmp_path):
    class KilledOnce(WorkerPlugin):
        """The first worker to finish writing a block is killed, with all that it holds."""

        def transition(self, key, start, finish, **_):
            if finish == "memory" and "write-" in str(key) and not (tmp_path / "killed").exists():
                try:
                    (tmp_path / "killed").mkdir()
                except FileExistsError:
                    return
                psutil.Process().kill()

    image, points = rng.integers(0, 60000, (4300, 4200), np.uint16), rng.uniform(0, 4200, (20, 2))
    zarr.create_array("moving.zarr", data=image, chunks=(1024, 1024), compressors=None)
    transform = register_landmarks(
        points, points + 30 * np.sin(points / 700), reference_grid=Grid(image.shape)
    ).transform
    io.write_transform("warp.json", transform)
    workers = set(client.run(os.getpid).values())
    client.register_plugin(KilledOnce(), name="killed-once")
    done("apply", "warp.json", "moving.zarr", "-o", "out.zarr", "--scheduler", client.scheduler.address)
    assert sum(map(psutil.pid_exists, workers)) == 1
    assert np.array_equal(pixels("out.zarr"), warp(image, transform))
    assert len(io.read_image("out.zarr").levels) > 1


def test_a_scheduler_that_does_not_answer_is_one_message(monkeypatch):
    monkeypatch.setattr("napari_supple._workflows.jobs.cluster._CONNECT_SECONDS", 0.3)
    write_movie()
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert address in refused("denoise", "movie.tif", "-o", "out.tif", "--scheduler", address)
        silent.listen()
        assert address in refused("denoise", "movie.tif", "-o", "out.tif", "--scheduler", address)
    assert not Path("out.tif").exists()
