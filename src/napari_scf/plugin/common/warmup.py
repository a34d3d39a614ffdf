"""Compiles kernels in a second process, so that the window does not stall. numba's cache hands them over."""

import atexit
import subprocess
import sys
import time

from ...core.tasks import Progress

SOLVE = "scf.solve(scf.Keypoints([[8, 2], [8, 14]], 0, 'through'), (16, 16))"
_started: dict[str, subprocess.Popen[bytes]] = {}


def start(code: str = SOLVE) -> None:
    """Run code that uses ``scf``, once. If it fails, the job compiles for itself and reports the fault."""
    if code not in _started:
        # With -P, nothing is imported from the current folder.
        command = [sys.executable, "-P", "-c", f"import napari_scf as scf; {code}"]
        _started[code] = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        atexit.register(_started[code].kill)


def wait(progress: Progress, code: str = SOLVE) -> None:
    """In a job: wait for that code if it was started, rather than compile it twice."""
    while code in _started and _started[code].poll() is None:
        progress(0)
        time.sleep(0.05)
