"""The stimulus generator: figures with illusory contours, redrawn as their controls move."""

import inspect
from dataclasses import replace
from typing import Any

from magicgui.widgets import CheckBox, FloatSpinBox, SpinBox
from magicgui.widgets.bases import BaseValueWidget
from napari.layers import Image

from .... import stimuli
from ....core.keypoints import Keypoints
from ....core.tasks import Progress
from ...common.placement import Placement, bring_into_view
from ...common.widgets import Dock, Fold, Number, buttons, choice, form
from ..keypoints import write_layer
from .section import Section

FIGURES = {"kanizsa": "Kanizsa polygon", "ehrenstein": "Ehrenstein figure", "clutter": "Contour in clutter"}
VARIANTS = {"kanizsa": "plain", "ehrenstein": "plain", "clutter": "salient"}
# For each argument of the figures: its label and tooltip and, for a spin box, its range and step.
ARGUMENTS: dict[str, tuple[Any, ...]] = {
    "corners": ("Corners", "3 for the triangle, 4 for the square.", 3, 36, 1),
    "sticks": ("Sticks", "How many.", 2, 360, 1),
    "elements": ("On curve", "The number of dashes on the curve.", 3, 1000, 1),
    "distractors": ("Off curve", "The number of dashes placed at random.", 0, 10_000, 10),
    "size": ("Size (px)", "Width and height of the image.", 32, 4096, 32),
    "radius": ("Radius (px)", "From the centre to the contour. Auto follows the size."),
    "support": ("Support", "The share of each side that the discs cover.", 0.05, 1.0, 0.05),
    "length": ("Length (px)", "Of each stick or dash."),
    "width": ("Width (px)", "Of each stick.", 0.5, 50.0, 0.5),
    "wobble": ("Wobble", "How far the curve is from a circle, as a share of its radius.", 0.0, 1.0, 0.05),
    "rotation": ("Rotation (°)", "Turns the whole figure.", -360.0, 360.0, 5),
    "misalignment": ("Misalign (°)", "Turns each inducer away from the contour.", -180.0, 180.0, 5),
    "seed": ("Seed", "Chooses the curve and the distractors.", 0, 999_999, 1),
    "blur": ("Blur (px)", "The standard deviation of a Gaussian blur.", 0.0, 20.0, 0.5),
    "noise": ("Noise", "The standard deviation of white noise, where the contrast is 1.", 0.0, 2.0, 0.02),
}


class Generator(Section):
    """A fold that adds a figure and its exact keypoints, and then keeps both up to date."""

    def __init__(self, dock: Dock) -> None:
        super().__init__(dock)
        self._image: Image | None = None
        self._figure = choice("Figure", "The kind of figure.", FIGURES)
        self._controls = {name: _controls(getattr(stimuli, name)) for name in FIGURES}
        self._forms = {name: form(*controls.values()) for name, controls in self._controls.items()}
        self._flaws = _controls(stimuli.Figure.degraded, only=("blur", "noise"))
        self._inverted = CheckBox(text="White on black", tooltip="Reverse the contrast.", value=True)
        make = self.make, "Add the figure and its exact keypoints. It then follows these controls."
        self.fold = Fold(
            "Make a stimulus",
            (self._figure, buttons({"Make": make})),
            *self._forms.values(),
            *self._flaws.values(),
            self._inverted,
        )
        for controls in *self._controls.values(), self._flaws:
            for control in controls.values():
                control.changed.connect(self._redraw)
        for controls in self._controls.values():
            controls["misalignment"].changed.connect(self._hold_contrast)
        self._inverted.changed.connect(self._redraw)
        self._figure.changed.connect(self._switch)
        self._switch()

    def make(self) -> None:
        """Add a new figure."""
        self._draw(None)

    def _switch(self) -> None:
        self._image = None
        for name, panel in self._forms.items():
            panel.setVisible(name == self._figure.value)

    def _hold_contrast(self) -> None:
        """Or what is left of a misaligned contour would be made as bright as the aligned one."""
        if self._image is self.workspace.image and not self.live.look.held:
            self.live.steer(look=replace(self.live.look, held=True))

    def _redraw(self) -> None:
        if self._image is not None and self._image is self.workspace.image:
            self._draw(self._image)

    def _draw(self, image: Image | None) -> None:
        name, inverted = self._figure.value, self._inverted.value
        arguments, flaws = (
            {key: control.value for key, control in controls.items()}
            for controls in (self._controls[name], self._flaws)
        )

        def work(progress: Progress) -> tuple[Any, Keypoints]:
            figure = getattr(stimuli, name)(**arguments).degraded(**flaws)
            return 1 - figure.image if inverted else figure.image, figure.keypoints

        def done(result: tuple[Any, Keypoints]) -> None:
            workspace, (pixels, keypoints) = self.workspace, result
            if image is None:
                self._image = workspace.viewer.add_image(pixels, name=FIGURES[name], contrast_limits=(0, 1))
                workspace.change(variant=VARIANTS[name])
                self.keypoints.add(keypoints, Placement.of(self._image))
                bring_into_view(workspace.viewer, self._image)
            elif image == workspace.image:
                image.data = pixels
                if workspace.keypoints is not None:
                    write_layer(workspace.keypoints, keypoints)

        self.jobs.submit(work, done, "Drawing", preview=image is not None)


def _controls(function: Any, only: tuple[str, ...] = tuple(ARGUMENTS)) -> dict[str, BaseValueWidget]:
    parameters = inspect.signature(function).parameters
    return {
        name: _control(*ARGUMENTS[name], value=parameters[name].default)
        for name in parameters
        if name in only
    }


def _control(label: str, tooltip: str, *limits: Any, value: Any) -> BaseValueWidget:
    if not limits:
        number = Number(label, tooltip, automatic=value is None)
        number.value = value
        return number
    low, high, step = limits
    spinner = SpinBox if isinstance(low, int) else FloatSpinBox
    control = spinner(label=label, tooltip=tooltip, min=low, max=high, step=step, value=value)
    control.native.setKeyboardTracking(False)
    return control
