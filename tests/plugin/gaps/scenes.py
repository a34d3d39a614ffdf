"""Small masks and reviews whose right answers are plain, and someone to work on them."""

import re

import numpy as np
from napari.layers import Layer
from qtpy.QtCore import QEvent
from qtpy.QtWidgets import QApplication, QMessageBox

from napari_scf import Bridge
from napari_scf.gaps.review import Review
from napari_scf.plugin.common.bridge_layer import REVIEW, bridge_layer_data
from napari_scf.plugin.gaps.sources import RESULT
from tests.plugin.user import NO_BUTTON, NO_KEY, User, wait

SHAPE = 240, 300
ROWS = 40, 120, 200
GAP = 140, 160  # columns


def broken_lines(rows=ROWS):
    """Level lines from border to border, three pixels wide, each with one gap."""
    mask = whole_lines(rows)
    mask[:, slice(*GAP)] = 0
    return mask


def whole_lines(rows=ROWS):
    mask = np.zeros(SHAPE, np.uint8)
    for row in rows:
        mask[row - 1 : row + 2] = 1
    return mask


def straight(start, stop, confidence=0.5, kind="end-to-end", plane=()):
    length = float(np.linalg.norm(np.subtract(stop, start)))
    return Bridge(np.linspace(start, stop, 5), length, kind, confidence, 3.0, plane=plane)


def across(row, confidence, **more):
    """A bridge over the gap of `broken_lines` in this row."""
    return straight((row, GAP[0] - 0.5), (row, GAP[1] - 0.5), confidence, **more)


class Reviewing(User):
    """Someone at the Close gaps dock."""

    @property
    def bridges(self):
        """The top bridge layer."""
        return [layer for layer in self.viewer.layers if REVIEW in layer.metadata][-1]

    @property
    def verdicts(self):
        """The verdicts in the layer's features, by the row of each bridge's middle."""
        rows = (round(float(path[:, -2].mean())) for path in self.bridges.data)
        return dict(zip(rows, self.bridges.features["verdict"], strict=True))

    @property
    def numbers(self):
        """The table beside Apply, as {title: [before, after]}."""
        rows = (re.findall(r"<td[^>]*>(.*?)</td>", row) for row in self.dock.numbers.text().split("<tr>")[2:])
        return {title: [float(cell.replace(",", "")) for cell in cells] for title, *cells in rows}

    def questions(self):
        return [
            box for box in QApplication.topLevelWidgets() if isinstance(box, QMessageBox) and box.isVisible()
        ]

    def answer(self, button):
        [box] = self.questions()
        box.button(getattr(QMessageBox.StandardButton, button)).click()
        self.settle()

    def leave(self):
        """Delete the layers, and save nothing."""
        self.viewer.layers.clear()
        for box in self.questions():
            box.button(QMessageBox.StandardButton.Discard).click()

    def given(self, bridges, **options):
        """Add a layer of bridges with no verdicts yet."""
        review = Review(dict.fromkeys(bridges, "open"))
        self.viewer.add_layer(Layer.create(*bridge_layer_data(review, 0.4, **{"scale": (1, 1)} | options)))
        self.settle()

    def tap(self, position):
        """Click on the canvas."""
        self.press(position)
        self.release(position)
        self.settle()

    def hover(self, position):
        wait(20)  # napari drops a move that comes sooner.
        self._mouse(QEvent.Type.MouseMove, position, NO_BUTTON, NO_BUTTON, NO_KEY)
        wait(20)
        self.settle()

    def _mouse(self, kind, position, *buttons):
        """Positions may also be on a rolled viewer, or in 3D."""
        dims, canvas = self.viewer.dims, self.viewer.window._qt_viewer.canvas
        if len(position) == dims.ndim > 2:  # vispy says where they are drawn.
            shown = np.r_[np.array(position)[list(dims.displayed)][::-1], [0] * (3 - dims.ndisplay), 1]
            x, y, _, w = canvas.view.scene.node_transform(canvas.view.canvas.scene).map(shown)
            position = (
                self.viewer.canvas_to_world((0, 0))[-2:]
                + np.array([y, x]) / w / self.viewer.scene.camera.zoom
            )
        super()._mouse(kind, position, *buttons)

    def applied(self):
        """Press Apply, and return the one layer that it adds."""
        before = set(self.viewer.layers)
        self.click("Apply")
        [layer] = (layer for layer in set(self.viewer.layers) - before if RESULT in layer.metadata)
        return layer


VOLUME = 30, 60, 80
TUBES = (8, 20), (22, 20), (15, 45)  # (slice, row); from above, the second hides the first


def tubes(broken=True):
    """Tubes along x, three voxels thick, each with a gap between columns 35 and 45."""
    volume = np.zeros(VOLUME, np.uint8)
    for z, y in TUBES:
        volume[z - 1 : z + 2, y - 1 : y + 2] = 1
    volume[..., 35:45] &= not broken
    return volume


def through(tube, confidence):
    """A bridge over the gap of one of the `tubes`."""
    return straight((*tube, 34.5), (*tube, 44.5), confidence)
