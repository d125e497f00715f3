import json
import sys

import imageio.v3 as iio
import pytest
from typer.testing import CliRunner

from napari_supple._cli.app import app
from napari_supple._workflows.demo import FILES


def supple(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_the_demo_writes_both_jobs_and_keeps_earlier_files(tmp_path, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    folder = tmp_path / "new [folder]"
    results = json.loads(supple("demo", "-o", folder, "--json").stdout)
    assert sorted(path.name for path in folder.iterdir()) == sorted(FILES)
    assert results == json.loads((folder / "summary.json").read_text())
    assert results["registration"]["suspects"] == results["registration"]["truly_mispaired"]
    assert results["embedding"]["rms_error_after"] < results["embedding"]["rms_error_before"] / 2
    assert all(iio.imread(picture).std() > 10 for picture in folder.glob("*.png"))

    (folder / "warped.png").write_text("mine")
    refused = supple("demo", "-o", folder)
    assert (refused.exit_code, (folder / "warped.png").read_text()) == (1, "mine")
    assert "--overwrite" in refused.stderr
    assert "Expected error" in supple("demo", "-o", folder, "--overwrite").stdout


def test_a_file_in_place_of_the_folder_is_one_message(tmp_path):
    (tmp_path / "file").touch()
    result = supple("demo", "-o", tmp_path / "file")
    assert (result.exit_code, len(result.stderr.splitlines())) == (1, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_without_a_display_the_demo_says_what_to_do(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    result = supple("demo")
    assert result.exit_code == 1
    assert "supple demo -o DIR" in result.stderr


@pytest.mark.parametrize(
    "arguments", [["demo", "brain"], ["demo", "--json"], ["demo", "heart", "-o", "x"], ["nothing"]]
)
def test_bad_usage_exits_2(arguments):
    assert supple(*arguments).exit_code == 2
