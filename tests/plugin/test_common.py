"""The parts that both docks are built on."""

from types import SimpleNamespace

from napari_scf.plugin.common import private_api
from napari_scf.plugin.common.history import DEPTH, History


def test_the_history_forgets_what_lies_beyond_its_depth_and_what_an_edit_overtakes():
    states = [0]

    def replace(state):
        states.append(state)
        return states[-2]

    history = History(replace)
    for state in range(1, DEPTH + 31):
        history.record(replace(state))
    for _ in range(DEPTH + 30):
        history.undo()
    assert states[-1] == 30
    history.redo()
    assert states[-1] == 31
    history.record(replace(-1))
    history.redo()
    history.undo()
    assert states[-2:] == [-1, 31]


def test_a_napari_without_the_private_names_still_gets_every_event(viewer):
    layer, bare, heard = viewer.add_points(), SimpleNamespace(window=None), []
    layer.events.data.connect(heard.append)
    private_api.make_canvas_current(bare)
    with private_api.same_extent(bare, layer):
        layer.data = [[1, 2]]
    assert heard and private_api.unwrapped(bare) is bare
