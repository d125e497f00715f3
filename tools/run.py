"""Set up `.venv` and run the demo, the tests or the benchmarks. Needs only Python 3.11+ and pip.

python tools/run.py demo [arguments of `supple demo`]
python tools/run.py test [arguments of pytest]
python tools/run.py benchmark [names of benchmarks]
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = SCRIPTS / "python.exe" if os.name == "nt" else SCRIPTS / "python"
EXTRAS = {"demo": "gui,all", "test": "test", "benchmark": "benchmark"}

QT_PACKAGES = """
fonts-dejavu-core libdbus-1-3 libegl1 libfontconfig1 libgl1 libgl1-mesa-dri libglib2.0-0 libglx-mesa0 libx11-xcb1
libxcb-cursor0 libxcb-glx0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-randr0 libxcb-render-util0
libxcb-shape0 libxcb-sync1 libxcb-util1 libxcb-xfixes0 libxcb-xkb1 libxkbcommon-x11-0
"""
HEADLESS = sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def run(*command, cwd=None):
    if status := subprocess.call([str(part) for part in command], cwd=cwd):
        sys.exit(status)


def install_project(extra):
    stamp = VENV / f"installed-{extra}"
    wanted = hashlib.sha256(b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "napari.yaml")))
    wanted.update(bytes(ROOT))
    if stamp.exists() and stamp.read_text() == wanted.hexdigest():
        return
    if not PYTHON.exists():
        venv.create(VENV, symlinks=os.name != "nt")  # Without pip, which Debian's Python cannot put there.
    print(f"Installing into {VENV}. The first time takes a few minutes.", file=sys.stderr, flush=True)
    run(sys.executable, "-m", "pip", "--python", PYTHON, "install", "--quiet", "--editable", f"{ROOT}[{extra}]")
    stamp.write_text(wanted.hexdigest())


def install_system_packages(packages):
    if sys.platform != "linux":
        return
    if not shutil.which("apt-get"):
        print(f"If Qt does not start, install your system's equivalents of: {' '.join(packages)}", file=sys.stderr)
        return
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package} ${Provides}\n"]
    lines = subprocess.check_output(query, text=True).replace(",", " ").splitlines()
    installed = {name for line in lines if line.startswith("installed ") for name in line.split()}
    if missing := [name for name in packages if name not in installed]:
        print(f"Installing system packages: {' '.join(missing)}", file=sys.stderr, flush=True)
        if os.geteuid() != 0 and not shutil.which("sudo"):
            sys.exit("That needs root. Have them installed with apt-get, then run this again.")
        apt = ["sudo"] * (os.geteuid() != 0) + ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        run(*apt, "update")
        run(*apt, "install", "--yes", "--no-install-recommends", *missing)


def with_screen():
    """What to put before a command that opens windows."""
    install_system_packages(QT_PACKAGES.split() + ["xvfb", "xauth"] * HEADLESS)
    if HEADLESS and not shutil.which("xvfb-run"):
        sys.exit("There is no display. Install Xvfb with its xvfb-run script, then run this again.")
    return ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1366x768x24"] * HEADLESS


def main(task=None, *arguments):
    if task not in EXTRAS:
        sys.exit(__doc__)
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"Python 3.11 or later is needed; this is {sys.version.split()[0]}.")
    install_project(EXTRAS[task])
    if task == "demo":
        if not HEADLESS and not any(argument.startswith(("-o", "--output", "--help")) for argument in arguments):
            install_system_packages(QT_PACKAGES.split())
        run(SCRIPTS / "supple", "demo", *arguments)
    else:
        run(*with_screen(), PYTHON, "-m", "pytest" if task == "test" else "benchmarks", *arguments, cwd=ROOT)


if __name__ == "__main__":
    main(*sys.argv[1:])
