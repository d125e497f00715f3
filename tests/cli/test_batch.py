import csv
from pathlib import Path

import numpy as np
import pytest

from napari_supple._workflows.jobs import running
from napari_supple._workflows.jobs.job_table import read_jobs
from napari_supple._workflows.jobs.receipts import Receipt
from tests.terminal import done, pixels, refused, supple, write_movie, write_pair

TABLE = """name,verb,input,output
first,convert,movie.tif,out/a.tif
=cmd(),convert,=missing.tif,out/b.tif
third,convert,out/a.tif,out/c.zarr
"""


def batch(*flags, table="jobs.csv"):
    result = supple("batch", table, *flags)
    with Path(table.replace(".csv", "-summary.csv")).open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert result.exit_code == any(row["status"] == "failed" for row in rows)
    return rows


def statuses(*flags):
    return [row["status"] for row in batch(*flags)]


@pytest.fixture
def movie():
    Path("jobs.csv").write_text(TABLE)
    return write_movie()


def test_a_failure_stops_nothing_and_a_second_run_does_only_what_is_left(movie):
    rows = batch()
    assert [row["status"] for row in rows] == ["done", "failed", "done"]
    assert (rows[1]["name"], "missing.tif" in rows[1]["message"]) == ("'=cmd()", True)
    assert np.array_equal(pixels("out/c.zarr"), movie)
    written = Path("out/a.tif").stat().st_mtime_ns
    write_movie("=missing.tif")
    assert statuses() == ["skipped", "done", "skipped"]
    assert Path("out/a.tif").stat().st_mtime_ns == written
    assert statuses("--no-resume") == ["done"] * 3
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.tif", "b.tif", "c.zarr"]


def test_a_changed_input_or_row_is_done_again(movie):
    batch()
    write_movie(n_frames=9)
    assert statuses() == ["done", "failed", "done"]
    assert len(pixels("out/c.zarr")) == 9
    Path("jobs.csv").write_text(TABLE.replace("output", "output,unit").replace("c.zarr", "c.zarr,um"))
    assert statuses() == ["skipped", "failed", "done"]


def test_a_damaged_output_is_not_trusted_and_not_lost(movie):
    batch()
    next(path for path in Path("out/c.zarr/0/c").rglob("*") if path.is_file()).unlink()
    assert statuses() == ["skipped", "failed", "done"]
    assert np.array_equal(pixels("out/c.zarr"), movie)
    assert Path("out/earlier-c.zarr").is_dir()


def test_a_run_that_was_stopped_is_taken_up(movie, monkeypatch):
    run = running.run

    def stopped_in_the_last(job, progress):
        outcome = run(job, progress)
        if job.output[0].name == "c.zarr":
            raise KeyboardInterrupt
        return outcome

    with monkeypatch.context() as patch:
        patch.setattr(running, "run", stopped_in_the_last)
        assert supple("batch", "jobs.csv").exit_code == 130
    assert "waiting" in Path("jobs-summary.csv").read_text()
    assert statuses() == ["skipped", "failed", "done"]


def test_files_that_are_not_the_batchs_own_are_left_alone(movie):
    Path("out").mkdir()
    Path("out/a.tif").write_text("mine")
    for _ in range(2):
        assert "--overwrite" in batch()[0]["message"]
    assert Path("out/a.tif").read_text() == "mine"
    Path("jobs.csv").write_text(TABLE + "twice,convert,movie.tif,out/c.zarr\nback,convert,out/a.tif,movie.tif\n")
    assert statuses("--overwrite") == ["done", "failed", "done", "failed", "failed"]
    Path("results.csv").write_text("mine")
    assert "--overwrite" in refused("batch", "jobs.csv", "-o", "results.csv")
    assert "would change the input" in refused("batch", "jobs.csv", "-o", "jobs.csv", "--overwrite")


def test_a_spreadsheets_table_runs_from_any_folder(monkeypatch, tmp_path):
    write_pair()
    table = (
        "My jobs;;;;;;\n\nReference;Moving;Landmarks;Output;Regularization;Robust;Comment\n"
        "reference.tif;moving.tif;pairs.csv;out\\warp.json;0,5;FALSCH;für Müller\n;;;;;;\n"
    )
    Path("jobs.csv").write_text(table, encoding="utf-16")
    job = read_jobs(Path("jobs.csv"), "register")[0].job()
    assert (job.regularization, job.robust, job.output) == (0.5, False, (Path("out/warp.json"),))
    monkeypatch.chdir(tmp_path.parent)
    assert done("batch", tmp_path / "jobs.csv", "--verb", "register")["done"] == 1
    assert (tmp_path / "out/warp.json").is_file()


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("a.tif,b.tif\n", "names its columns"),
        ("input,output\na.tif,b.tif\n", "--verb"),
        ("verb,input,output,qualty\n", "'qualty'"),
        ("verb,input,output\n", "no job"),
    ],
)
def test_a_table_that_cannot_be_used_says_why(table, words):
    Path("jobs.csv").write_text(table)
    assert words in refused("batch", "jobs.csv")


def test_a_version_1_receipt_opens():
    receipt = Receipt.read(Path(__file__).parents[1] / "fixtures/receipt-1.json")
    assert (receipt.finished, list(receipt.outputs)) == (True, ["out/a.tif"])
