import pytest

from napari_scf.plugin.common.app import GAPS_DOCK, open_dock
from tests.plugin.files.conftest import use  # noqa: F401
from tests.plugin.gaps.scenes import ROWS, Reviewing, across, broken_lines


@pytest.fixture
def user(viewer):
    user = Reviewing(open_dock(viewer, GAPS_DOCK))
    user.dock.controller.one_plane = False
    user.dock.keys.show_field(False)
    user.dock.keys.hide_mask(False)
    user.unfold("More settings")
    yield user
    user.leave()


@pytest.fixture
def reviewing(user):
    """The same user, with a mask whose three bridges have confidences of 0.7, 0.95 and 0.5."""
    user.viewer.add_labels(broken_lines(), name="Mask")
    user.given(map(across, ROWS, (0.7, 0.95, 0.5)))
    return user
