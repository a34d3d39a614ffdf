"""A worker in a process of its own, so that everything must survive being sent to it."""

import dask.array as da
import numpy as np
import pytest
import tifffile
import zarr
from distributed import Client, LocalCluster
from typer.testing import CliRunner

import napari_scf as scf
from benchmarks.large import broken_curves
from napari_scf.arrays import tiling
from napari_scf.cli import app
from napari_scf.io import images

MASK = broken_curves((100, 500), spacing=15)


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, memory_limit=0, **options) as cluster:
        yield cluster


def tasks_run(cluster):
    return set(cluster.scheduler.task_prefixes)


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    monkeypatch.setitem(tiling.WORK_SIDES, 2, 200)


def test_the_library_on_a_mask_that_the_cluster_holds(cluster):
    whole = scf.close_gaps(MASK)
    with Client(cluster.scheduler_address):
        repair = scf.close_gaps(da.from_array(MASK, 128).persist())
        np.testing.assert_array_equal(repair.mask, whole.mask)
        assert list(repair.bridges) == whole.bridges
    assert "work" in tasks_run(cluster)


def test_the_commands(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(images, "LARGEST_PLANE", 0)
    monkeypatch.chdir(tmp_path)  # The worker's folder stays as it was.
    tifffile.imwrite("mask.tif", MASK, compression="zlib")
    for command in (
        "close-gaps mask.tif -o closed.zarr",
        "solve mask.tif --kind mask --tile 256 -o fields.tif",
    ):
        result = CliRunner().invoke(app, [*command.split(), "--scheduler", cluster.scheduler_address])
        assert result.exit_code == 0, result.output
    np.testing.assert_array_equal(zarr.open_array("closed.zarr/0"), scf.close_gaps(MASK).mask)
    expected = scf.solve(scf.detect_keypoints(MASK, "mask"), MASK.shape, volumes=False).completion[0]
    assert abs(tifffile.imread("fields.tif")[2] - expected).sum() < 0.01 * expected.sum()
    assert any("solve" in name for name in tasks_run(cluster))
