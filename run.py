"""Set up a private environment in .venv, then open napari or run the tests.

    python run.py [IMAGE ...]    open napari with the dock
    python run.py test [ARG ...] run the tests; further arguments go to pytest
    python run.py setup          only set up

It needs nothing but Python 3.11 or later.
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

WINDOW_PACKAGES = [
    *("libgl1", "libegl1", "libglx-mesa0", "libgl1-mesa-dri", "libglib2.0-0", "libdbus-1-3"),
    *("libfontconfig1", "fonts-dejavu-core", "libxkbcommon-x11-0", "libx11-xcb1", "libxcb-cursor0"),
    *("libxcb-icccm4", "libxcb-image0", "libxcb-keysyms1", "libxcb-randr0", "libxcb-render-util0"),
    *("libxcb-shape0", "libxcb-xkb1", "libgssapi-krb5-2"),
]
SCREEN_PACKAGES = ["xvfb", "xauth"]


def install_debian_packages(packages: list[str]) -> None:
    """Install those that are missing, or name them if that takes a password. Other systems are left alone."""
    if not shutil.which("dpkg-query"):
        return
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package} ${Provides}\n"]
    lines = subprocess.check_output(query, text=True).replace(",", " ").splitlines()
    present = {name for line in lines if line.startswith("installed") for name in line.split()}
    if not (missing := [name for name in packages if name not in present]):
        return
    if os.geteuid() != 0:
        sys.exit(
            f"Qt needs some system packages. Install them with:\n  sudo apt-get install {' '.join(missing)}"
        )
    quiet = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    subprocess.run(["apt-get", "update", "-qq"], check=False)  # One dead source need not stop the install.
    subprocess.run(["apt-get", "install", "-qqy", "--no-install-recommends", *missing], check=True, env=quiet)


def install_project(extra: str) -> None:
    """Install the project with an extra, unless that was done since pyproject.toml last changed."""
    stamp, wanted = ENVIRONMENT / f"installed-{extra}", (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Installing into {ENVIRONMENT}. This takes a few minutes, once.", flush=True)
    venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    subprocess.run(
        [PYTHON, "-m", "pip", "install", "--quiet", "-e", f".[pyqt6,{extra}]"], check=True, cwd=ROOT
    )
    stamp.write_bytes(wanted)


def run_tests(arguments: list[str]) -> int:
    # pytest-xvfb starts a virtual screen if it can, and Qt must use that one.
    settings = os.environ | ({"QT_QPA_PLATFORM": "xcb"} if shutil.which("Xvfb") else {})
    return subprocess.call([PYTHON, "-m", "pytest", "--numprocesses=2", *arguments], cwd=ROOT, env=settings)


def open_napari(arguments: list[str]) -> int:
    return subprocess.call([PYTHON.with_stem("napari-scf"), "gui", *arguments])


def main(arguments: list[str]) -> int:
    task = arguments[0] if arguments else ""
    if task in ("-h", "--help"):
        print(__doc__)
        return 0
    if sys.version_info < (3, 11):  # noqa: UP036 (this script runs before pip can say so)
        sys.exit("napari-scf needs Python 3.11 or later.")
    developing = task in ("test", "setup")
    install_debian_packages(WINDOW_PACKAGES + SCREEN_PACKAGES * developing)
    install_project("dev" if developing else "pyqt6")
    if task == "setup":
        return 0
    return run_tests(arguments[1:]) if developing else open_napari(arguments)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except subprocess.CalledProcessError as error:
        sys.exit(f"The set-up failed, for the reason above. {error}")
