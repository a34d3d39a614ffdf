import shlex
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pytest
from typer.testing import CliRunner

from napari_scf.cli import app


@pytest.fixture
def mask():
    """Two lines, with gaps of 12 and 30 px."""
    mask = np.zeros((60, 160), np.uint8)
    mask[14:17] = mask[44:47] = 255
    mask[:30, 70:82] = mask[30:, 60:90] = 0
    return mask


@pytest.fixture
def run(tmp_path, monkeypatch, mask):
    """Runs a command in a folder with masks/a.png and masks/b.png, and checks its exit code."""
    monkeypatch.chdir(tmp_path)
    Path("masks").mkdir()
    iio.imwrite("masks/a.png", mask)
    iio.imwrite("masks/b.png", mask[::-1])

    def run(command, code=0):
        result = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result.output

    return run
