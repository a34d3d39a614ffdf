"""Writes that fail, and files too large to read."""

import errno
import os
import subprocess
import sys
import zipfile
from unittest.mock import Mock

import numpy as np
import pytest
import tifffile
import zarr
from files import samples
from PIL import Image

import napari_scf as scf
from napari_scf.io import write_image

PROJECT = samples.full_project()
WRITERS = {
    "a.scf": lambda path: scf.save(path, PROJECT),
    "a.json": PROJECT.settings.write,
    "keypoints.csv": lambda path: scf.write_keypoints(path, PROJECT.keypoints),
    "bridges.csv": lambda path: scf.write_bridges(path, PROJECT.bridges),
    "a.zip": lambda path: scf.write_bridges(path, PROJECT.bridges),
    "a.png": lambda path: write_image(path, np.eye(9, dtype=bool)),
    "a.ome.tif": lambda path: scf.write_fields(path, PROJECT.fields),
    "a.ome.zarr": lambda path: scf.write_fields(path, PROJECT.fields),
}
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses resource limits")


def contents(folder):
    return {path: (path.read_bytes(), path.stat().st_ino) for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_leaves_the_old_file_and_no_other(tmp_path, monkeypatch, name):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    WRITERS[name](tmp_path / name)
    before = contents(tmp_path)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        WRITERS[name](tmp_path / name)
    assert contents(tmp_path) == before


@linux_only
def test_a_kill_in_mid_write_leaves_the_old_file(tmp_path):
    scf.save(tmp_path / "a.scf", PROJECT)
    script = """
import resource, signal, numpy as np, napari_scf as scf
project, save = scf.Project(fields=scf.Fields(*np.random.rand(3, 1, 99, 99), 1, 1, "march")), scf.save
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
save("a.scf", project)
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode < 0
    assert scf.load(tmp_path / "a.scf") == PROJECT


@linux_only
def test_links_and_permissions_are_kept(tmp_path):
    (tmp_path / "real.scf").touch(0o600)
    (tmp_path / "link.scf").symlink_to("real.scf")
    scf.save(tmp_path / "link.scf", PROJECT)
    assert scf.load(tmp_path / "real.scf") == PROJECT
    assert (tmp_path / "real.scf").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "error", [MemoryError(), RuntimeError("can't start new thread"), OSError(errno.ENOMEM, "No memory")]
)
def test_a_sound_file_is_not_called_damaged_when_memory_runs_out(error, tmp_path, monkeypatch):
    write_image(tmp_path / "a.zarr", np.eye(4))
    monkeypatch.setattr(zarr, "open", Mock(side_effect=error))
    with pytest.raises(ValueError, match=r"a\.zarr: There is not enough memory"):
        scf.open_image(tmp_path / "a.zarr")


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="no such folder.*nowhere"):
        scf.save(tmp_path / "nowhere" / "a.scf", PROJECT)


@linux_only
def test_oversized_files_are_refused_under_a_memory_cap(tmp_path, monkeypatch):
    monkeypatch.setenv("MALLOC_ARENA_MAX", "1")  # Else each of zarr's threads may reserve 64 MB of the cap.
    zeros = np.broadcast_to(np.float32(0), (1, 3000, 3000))
    scf.save(tmp_path / "a.scf", scf.Project(fields=scf.Fields(zeros, zeros, zeros, 1, 1, "march")))
    (tmp_path / "a.csv").write_text("y,x,angle\n" + "1,2,3\n" * 2_000_000)
    with (tmp_path / "b.csv").open("wb") as file:
        file.truncate(10**9)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.roi", b"")
        archive.filelist[0].file_size = 10**9
    Image.new("1", (10_000, 10_000)).save(tmp_path / "a.png")
    Image.new("1", (14_000, 14_000)).save(tmp_path / "b.png")
    strip = np.zeros((8000, 8000), np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", strip, compression="zstd", rowsperstrip=len(strip))
    zarr.create_array(tmp_path / "a.zarr", shape=(10**5, 10**5), chunks=(10**5, 10**5), dtype="u1")
    zarr.create_array(tmp_path / "b.zarr", shape=(10**9, 10**9), chunks=(100, 100), dtype="u1")
    script = """
import pathlib, resource, threading, psutil
threading.stack_size(2**20)
from napari_scf.core.checks import TooLargeError
from napari_scf.io import load, ome_zarr, open_image, png, read_keypoints, rois, tiff
import charset_normalizer, napari_scf.arrays.chunks
cap = psutil.Process().memory_info().vms + 80 * 10**6
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in pathlib.Path().iterdir():
    try:
        {".scf": load, ".csv": read_keypoints, ".zip": read_keypoints}.get(path.suffix, open_image)(path)
    except TooLargeError as error:
        assert "not enough memory" not in str(error), "It was tried before it was refused."
        print(str(error).split(":")[0])
"""
    run = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, timeout=120
    )
    assert sorted(run.stdout.split()) == sorted(path.name for path in tmp_path.iterdir()), run.stderr
