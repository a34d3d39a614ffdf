"""Things that happen while a search runs."""

import gc
import os
import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest

from napari_scf.plugin.gaps.dock import GapsDock
from napari_scf.plugin.gaps.request import GapRequest
from tests.plugin.gaps.scenes import Reviewing, broken_lines, whole_lines
from tests.plugin.user import wait_until


@pytest.fixture
def held(user, monkeypatch):
    """Starts a search of a mask, and holds it half way until the event that this gives is set."""
    reached, released, propose = threading.Event(), threading.Event(), GapRequest.propose

    def slow(search, progress):
        reached.set()
        while not released.wait(0.005):
            progress(0.5)
        return propose(search, progress)

    monkeypatch.setattr(GapRequest, "propose", slow)
    user.viewer.add_labels(broken_lines(), name="Mask")
    user.dock.search.click()
    wait_until(reached.is_set)
    yield released
    released.set()


def names(user):
    return [layer.name for layer in user.viewer.layers]


def test_cancelling(user, held):
    user.until(lambda: user.dock.jobs.running.slow and user._find(type(user.dock.search), "Cancel", None))
    user.click("Cancel")
    assert (names(user), user.reads) == (["Mask"], "Cancelled.")
    held.set()
    np.testing.assert_array_equal(user.applied().data, whole_lines())


def test_renaming_the_mask(user, held):
    user.viewer.layers["Mask"].name = "<b>Other</b>"
    user.dock.apply.click()
    held.set()
    user.settle()
    assert names(user) == [
        "<b>Other</b>",
        "<b>Other</b> closed",
        "Centre lines",
        "Junctions and tips",
        "Bridges",
    ]
    assert user.dock.source.native.currentText() == "<b>Other</b>"


def test_deleting_the_mask(user, held):
    user.viewer.layers.clear()
    user.settle()
    assert names(user) == []


def test_opening_another_mask(user, held):
    user.viewer.add_labels(broken_lines((40,)), name="Next")
    held.set()
    user.settle()
    assert names(user) == ["Mask", "Next"]


def test_changing_a_choice(user, held):
    user.dock.max_gap.value = 8
    held.set()
    user.settle()
    assert user.verdicts == {}


def test_turning_to_3d(user, held):
    user.viewer.dims.ndisplay = 3
    held.set()
    user.settle()
    user.type("Max gap (px)", "8")
    user.viewer.dims.ndisplay = 2
    user.until(lambda: user.verdicts == {})


def test_closing_the_dock(user, held):
    jobs = user.dock.jobs
    user.viewer.window.remove_dock_widget(user.dock)
    wait_until(lambda: not jobs.busy)
    assert names(user) == ["Mask"]


def test_closing_the_dock_takes_its_overlays_away(reviewing):
    for key in "NF":
        reviewing.key(key)
    assert len(names(reviewing)) == 4
    reviewing.viewer.window.remove_dock_widget(reviewing.dock)
    wait_until(lambda: names(reviewing) == ["Mask", "Bridges"])


def test_two_docks_share_one_review(user, held):
    second = Reviewing(GapsDock(user.viewer))
    user.viewer.window.add_dock_widget(second.dock)
    held.set()
    second.settle()
    second.tap((40, 150))
    second.tap((40, 150))
    assert user.dock.tally.text() == second.dock.tally.text()
    assert user.dock.tally.text().startswith("2 of 3")
    user.viewer.window.remove_dock_widget(user.dock)
    assert second.applied().data[[40, 120], 150].tolist() == [0, 1]


def test_bridges_outlive_their_mask_and_find_it_again(reviewing):
    reviewing.key("N")
    reviewing.key("R")
    reviewing.viewer.layers.remove("Mask")
    reviewing.click("Apply")
    assert "Open the mask" in reviewing.reads
    reviewing.viewer.add_labels(broken_lines((80, 160)), name="Another")
    assert reviewing.dock.review.isHidden()
    reviewing.viewer.add_image(broken_lines() * 255, name="Mask again")
    assert reviewing.applied().data[[40, 120, 200], 150].tolist() == [255, 255, 0]


def test_nothing_holds_a_deleted_mask(user):
    pixels = weakref.ref(user.viewer.add_labels(broken_lines()).data)
    user.click("Find bridges")
    user.tap((40, 150))
    user.key("F")
    user.viewer.layers.clear()
    user.settle()
    gc.collect()
    assert pixels() is None


SESSION = """
import napari, numpy as np
from napari_scf.plugin.common.app import open_dock
from tests.plugin.gaps.scenes import broken_lines
from tests.plugin.user import wait

viewer = napari.Viewer(show=False)
labels = viewer.add_labels(np.tile(broken_lines().astype(np.int32), (20, 1, 1)), axis_labels=list("tyx"))
dock = open_dock(viewer, "Close gaps")
dock.search.click()
while dock.jobs.busy:
    labels.new_colormap()
    wait(5)
print(len(viewer.layers["Bridges"].data))
dock.search.click()
viewer.close()
"""


def test_recolouring_and_closing_the_viewer_in_mid_run_with_the_workqueue_layer(request, tmp_path):
    environment = os.environ | {
        "NUMBA_THREADING_LAYER": "workqueue",
        "NAPARI_CONFIG": str(tmp_path / "s.yaml"),
    }
    command = [sys.executable, "-c", SESSION]
    ended = subprocess.run(
        command, env=environment, cwd=request.config.rootpath, capture_output=True, text=True
    )
    assert (ended.returncode, ended.stdout.split()) == (0, ["60"]), ended.stderr
    assert "Traceback" not in ended.stderr
