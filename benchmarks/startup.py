"""How long the command takes for one small mask, against loading the libraries that it needs."""

import subprocess
import sys
import tempfile

import numpy as np
from PIL import Image

from .measure import fastest

COMMAND = "from napari_scf.cli import app; app()"


def report() -> None:
    rings = np.hypot(*np.ogrid[-100:100, -100:100]) % 25 < 3
    rings[95:105, 120:] = False
    with tempfile.TemporaryDirectory() as folder:
        Image.fromarray(rings).save(f"{folder}/rings.png")

        def seconds(code: str, *arguments: str) -> float:
            command = [sys.executable, "-c", code, *arguments]
            return fastest(lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True))

        libraries = seconds("import numba, scipy.ndimage, scipy.spatial")
        closing = seconds(COMMAND, "close-gaps", "rings.png", "-o", "out", "--overwrite")
        print(f"close-gaps on a 200² mask: {closing:.2f} s")
        print(f"Importing numba and SciPy alone: {libraries:.2f} s. Ratio: {closing / libraries:.1f}")
        print(f"--help: {seconds(COMMAND, '--help'):.2f} s")
