"""A storm of edits in a window on screen, in a process of its own: a crash is one of the things to catch."""

import gc
import os
import subprocess
import sys
import tracemalloc
from pathlib import Path

EDITS = 1000


def test_launch_rapid_edits_then_closing_in_mid_run_with_the_workqueue_layer():
    environment = os.environ | {"NUMBA_THREADING_LAYER": "workqueue", "NAPARI_CONFIG": ""}
    command = [sys.executable, "-m", "tests.plugin.test_stress"]
    run = subprocess.run(
        command, env=environment, cwd=Path(__file__).parents[2], capture_output=True, text=True
    )
    assert run.returncode == 0 and "Traceback" not in run.stderr, run.stderr
    assert run.stdout.strip().endswith("closed")


def storm():
    import numpy as np
    from napari.layers import Layer
    from qtpy.QtWidgets import QApplication

    from napari_scf import Fields, Keypoints
    from napari_scf.plugin.common.app import open_dock, open_viewer
    from napari_scf.plugin.fields.keypoints import read_layer
    from tests.plugin.scenes import ENDS, SHAPE, add_ends, assert_shows
    from tests.plugin.user import User

    user, random = User(open_dock(open_viewer())), np.random.default_rng(0)
    viewer, workspace = user.viewer, user.dock.workspace
    user.settle()
    assert viewer.layers["Completion"].data.any()
    assert user.dock.screen().geometry().contains(user.dock.window().geometry())
    viewer.layers.clear()
    layer = add_ends(user)
    labels = viewer.add_labels(random.integers(0, 999, SHAPE))  # napari recolours it with parallel kernels.
    expected, layers = Keypoints(ENDS.positions, ENDS.angles), []
    user.settle()
    for edit in range(EDITS):
        layer.selected_data = {index := edit // 50 % 2}
        if edit % 3 == 0:
            expected.angles[index] = random.uniform(0, 360)
            user.dock.keypoints.editor.set("angle", expected.angles[index])
        elif edit % 3 == 1:
            layer.data[index] = expected.positions[index] = random.uniform(4, 44, 2)
            user.dock.keypoints.editor.sync()
        else:
            workspace.change(tau=random.uniform(10, 50))
        if edit % 10 == 0:
            QApplication.processEvents()
        if edit % 500 == 125:
            user.choose("Show", "θ as hue")  # Layers come and go.
            user.choose("Show", "Sums over θ")
        if edit % 50 == 0:
            labels.new_colormap()
        if edit + 1 in (EDITS // 2, EDITS):
            assert read_layer(layer) == expected
            assert_shows(user, expected, tau=workspace.settings.tau)
            gc.collect()
            assert sum(type(thing) is Fields for thing in gc.get_objects()) == 1
            layers.append(sum(issubclass(type(thing), Layer) for thing in gc.get_objects()))
            tracemalloc.start()
    # Only arrays count. The process's size also depends on when kernels load, and on the allocator's luck.
    arrays = tracemalloc.take_snapshot().filter_traces(
        [tracemalloc.DomainFilter(True, np.lib.tracemalloc_domain)]
    )
    tracemalloc.stop()
    kept = sum(trace.size for trace in arrays.traces)
    assert kept < 5e6 and layers[1] <= layers[0], (kept, layers)

    viewer.layers["Picture"].data = np.zeros((2000, 2000), np.uint8)
    user.until(lambda: user.dock.live.jobs.busy)
    viewer.close()
    print("closed")


if __name__ == "__main__":
    storm()
