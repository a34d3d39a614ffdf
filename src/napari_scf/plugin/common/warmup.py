"""Compiles the default method in a second process while napari starts. numba's cache hands it over."""

import atexit
import subprocess
import sys
import time

from ...core.tasks import Progress

_FIRST_SOLVE = "import napari_scf as scf; scf.solve(scf.Keypoints([[8, 2], [8, 14]], [0, 180]), (16, 16))"
_started: list[subprocess.Popen[bytes]] = []


def start() -> None:
    """Begin. If it fails, the first solve compiles in its own process, and reports what is wrong."""
    command = [sys.executable, "-P", "-c", _FIRST_SOLVE]  # -P: import nothing from the current folder
    _started.append(subprocess.Popen(command, stderr=subprocess.DEVNULL))
    atexit.register(_started[-1].kill)


def wait(progress: Progress) -> None:
    """In a job: wait for it, rather than compile the same code twice."""
    while any(process.poll() is None for process in _started):
        progress(0)
        time.sleep(0.05)
