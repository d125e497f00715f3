import re
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import npe2
import pytest

import napari_supple

ROOT = Path(__file__).parents[1]


def loaded_by(code):
    script = f"{code}\nimport sys\nprint(*sys.modules)"
    return set(
        subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout.split()
    )


def test_the_installed_manifest_is_the_top_level_one():
    installed = files("napari_supple_manifest") / "napari.yaml"
    assert installed.read_bytes() == (ROOT / "napari.yaml").read_bytes(), "Reinstall after editing napari.yaml."
    npe2.PluginManifest.from_distribution("napari-supple").validate_imports()


def test_imports_stay_light():
    assert not loaded_by("import napari_supple, napari_supple._cli.app") & {"numpy", "numba", "napari", "qtpy"}
    small_jobs = """
import napari_supple as s
pair = s.data.sections()
transform = s.register_landmarks(pair.reference_points, pair.moving_points).transform
transform.inverse(pair.moving_points)
s.warp(pair.moving_image, transform)
s.embed_stack(s.data.heart(size=16).stack)
"""
    assert not loaded_by(small_jobs) & {"numba", "napari", "qtpy", "dask"}


def test_every_public_name_loads_and_is_in_the_manual():
    manual = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    for name in napari_supple.__all__:
        assert getattr(napari_supple, name).__doc__
        assert f"`{name}" in manual
    assert not hasattr(napari_supple, "nothing")


PAGES = [
    page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if "```python" in page.read_text("utf-8")
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manuals_examples_run(page, capsys):
    """An example's comment lines that start with `#>` are what it prints."""
    code = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))
    exec(code, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"^#> (.*)", code, re.MULTILINE)
