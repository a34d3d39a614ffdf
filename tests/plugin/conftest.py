"""One real viewer for all the tests, since a viewer takes seconds to make."""

import napari
import pytest
from napari.settings import get_settings

from napari_scf.plugin.workspace import workspace_of
from napari_scf.settings import Settings


@pytest.fixture(scope="session")
def shared_viewer(qapp):
    get_settings()._config_path = None  # Leave the settings file of whoever runs the tests alone.
    get_settings().reset()
    viewer = napari.Viewer(show=False)
    yield viewer
    viewer.close()


@pytest.fixture
def viewer(shared_viewer, qtbot):
    """The viewer, with no layers, no plugin docks and the default settings."""
    yield shared_viewer
    shared_viewer.window.remove_dock_widget("all")
    shared_viewer.layers.clear()
    workspace_of(shared_viewer).settings = Settings()
    qtbot.wait(1)
