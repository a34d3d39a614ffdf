import pytest

from napari_scf.plugin.common.app import open_dock
from napari_scf.plugin.gaps import DOCK
from tests.plugin.gaps.scenes import ROWS, Reviewing, across, broken_lines


@pytest.fixture
def user(viewer):
    user = Reviewing(open_dock(viewer, DOCK))
    user.dock.closer.one_plane = False
    user.dock.hands.show_field(False)
    return user


@pytest.fixture
def reviewing(user):
    """The same user, with a mask whose three bridges have confidences of 0.7, 0.95 and 0.5."""
    user.viewer.add_labels(broken_lines(), name="Mask")
    user.given(map(across, ROWS, (0.7, 0.95, 0.5)))
    return user
