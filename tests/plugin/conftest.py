"""One real viewer for all the tests, since a viewer takes seconds to make."""

import gc
import threading

import napari
import pytest
from napari.settings import get_settings

from napari_scf.io.settings import Settings
from napari_scf.plugin.common.app import open_dock
from napari_scf.plugin.common.workspace import workspace_of
from napari_scf.plugin.fields.live import live_fields
from napari_scf.plugin.fields.output import Look
from tests.plugin.user import User, wait, wait_until


@pytest.fixture(scope="session")
def shared_viewer(qapp):
    get_settings()._config_path = None  # Leave the settings file of whoever runs the tests alone.
    get_settings().reset()
    get_settings().experimental.triangulation_backend = "pure_python"  # The default compiles for seconds.
    viewer = napari.Viewer(show=False)
    yield viewer
    viewer.close()
    gc.unfreeze()


@pytest.fixture
def viewer(shared_viewer, qtbot):
    """The viewer, with no layers, no plugin docks and the default settings."""
    gc.collect()
    gc.freeze()  # napari collects garbage whenever a layer goes, which is slow with so much imported.
    yield shared_viewer
    shared_viewer.window.remove_dock_widget("all")
    shared_viewer.layers.clear()
    workspace = workspace_of(shared_viewer)
    workspace.settings, workspace._sample = Settings(), None
    live_fields(workspace).steer(look=Look(), live=True)
    wait(1)


@pytest.fixture
def user(viewer):
    """Someone at the Completion fields dock."""
    return User(open_dock(viewer))


class Gate:
    """Holds each solve half way, as a long one would, until it is opened."""

    def __init__(self):
        self.reached, self.opened = threading.Event(), threading.Event()

    def await_solve(self):
        wait_until(self.reached.is_set)
        self.reached.clear()


@pytest.fixture
def gate(monkeypatch):
    gate, solve = Gate(), Settings.solve

    def held(*arguments, progress, **keywords):
        gate.reached.set()
        while not gate.opened.wait(0.005):
            progress(0.5)
        return solve(*arguments, progress=progress, **keywords)

    monkeypatch.setattr(Settings, "solve", held)
    yield gate
    gate.opened.set()
