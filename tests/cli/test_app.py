import inspect
import json
import subprocess
import sys

import imageio.v3 as iio
import pytest
from typer.main import get_command

import napari_supple
from napari_supple._cli.app import app
from napari_supple._compute.alignment.result import MODEL_CHOICES, TEMPLATE_CHOICES
from napari_supple._compute.denoising.plan import QUALITIES
from napari_supple._compute.manifold.settings import METHODS, METRICS
from napari_supple._compute.registration.search import WALKS
from napari_supple._compute.registration.settings import CRITERIA, MODELS
from napari_supple._workflows.demo import FILES
from napari_supple._workflows.jobs.settings import JOBS
from tests.terminal import supple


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
    "arguments",
    [
        ["demo", "brain"],
        ["demo", "--json"],
        ["demo", "heart", "-o", "x"],
        ["nothing"],
        ["denoise", "a.tif"],
        ["register", "a.csv"],
        ["convert", "a.tif"],
        ["embed", "a.tif", "-o", "a.csv", "--metric", "cosine"],
        ["register", "a.csv", "-o", "w.json", "--regularization", "lots"],
    ],
)
def test_bad_usage_exits_2(arguments):
    assert supple(*arguments).exit_code == 2


def test_help_imports_nothing_heavy():
    program = f"""
import sys
from napari_supple._cli.app import app
for words in [[], *([verb] for verb in {list(get_command(app).commands)})]:
    app([*words, "--help"], standalone_mode=False)
sys.exit(" ".join({{"numpy", "pydantic"}} & set(sys.modules)) or 0)
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr, result.stdout.count("Usage:")) == (0, "", 10)


@pytest.mark.parametrize(
    ("verb", "name", "choices"),
    [
        ("register", "model", MODELS),
        ("register", "criterion", CRITERIA),
        ("register", "walk", WALKS),
        ("embed", "metric", METRICS),
        ("embed", "method", METHODS),
        ("denoise", "quality", QUALITIES),
        ("align", "model", MODEL_CHOICES),
        ("align", "template", TEMPLATE_CHOICES),
    ],
)
def test_the_flags_offer_every_choice(verb, name, choices):
    message = supple(verb, "in.tif", "-o", "out.tif", f"--{name}", "?").stderr
    assert all(repr(choice) in message for choice in choices)


@pytest.mark.parametrize(
    ("verb", "function"),
    [
        ("register", "register_landmarks"),
        ("embed", "embed_stack"),
        ("denoise", "denoise_stack"),
        ("align", "align_stack"),
    ],
)
def test_the_defaults_are_those_of_the_python_api(verb, function):
    theirs = inspect.signature(getattr(napari_supple, function)).parameters
    ours = {name: field.default for name, field in JOBS[verb].model_fields.items() if name in theirs}
    assert len(ours) > 4
    assert all(default in (None, (), theirs[name].default) for name, default in ours.items())
