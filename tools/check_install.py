"""Install a wheel, and the git URL of HEAD, outside the checkout. Check that the demo runs and both widgets dock.

Run it with the Python of `.venv`, which lends its dependencies. With --fresh each install fetches its own.
"""

import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

from run import PYTHON, ROOT, VENV, run, with_screen

DOCK_BOTH = """
import sys, napari, napari_supple
assert napari_supple.__file__.startswith(sys.prefix), napari_supple.__file__
viewer = napari.Viewer()
viewer.open_sample("napari-supple", "sections")
for name in ("Register with landmarks", "Embed and denoise stack"):
    viewer.window.add_plugin_dock_widget("napari-supple", name)
assert len(viewer.window.dock_widgets) == 2 and len(viewer.layers) == 4
viewer.close()
"""


def check(source, folder, fresh):
    venv.create(folder, with_pip=True)
    python = folder / PYTHON.relative_to(VENV)
    run(python, "-m", "pip", "install", "--quiet", source, "napari[pyside6]" if fresh else "--no-deps")
    if not fresh:
        packages = subprocess.check_output([python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))"])
        Path(packages.decode().strip(), "lent.pth").write_text(sysconfig.get_path("purelib"))
    run(python.with_stem("supple"), "demo", "-o", "demo", cwd=folder)
    run(*with_screen(), python, "-c", DOCK_BOTH, cwd=folder)
    print(f"Installed from {source}: the demo runs and both widgets dock.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        run(sys.executable, "-m", "build", "--outdir", scratch, ROOT)
        (wheel,) = Path(scratch).glob("*.whl")
        for name, source in (("wheel", wheel.as_uri()), ("git", f"git+{ROOT.as_uri()}")):
            check(source, Path(scratch, name), "--fresh" in sys.argv)
