"""When to solve, how to show the result, and the button that turns it into curves."""

from dataclasses import replace
from typing import Any

from magicgui.widgets import CheckBox
from magicgui.widgets.bases import BaseValueWidget
from napari.layers import Layer

from ....core.fields import FIELD_NAMES
from ....core.tasks import Progress
from ....gaps.review import OPEN, Review
from ...common.bridge_layer import REVIEW, bridge_layer_data
from ...common.widgets import Dock, buttons, choice, form, note
from ..output.look import VIEWS
from ..request import counted
from .section import Section


class Display(Section):
    """`basics` are always in sight, and `extras` are folded away."""

    def __init__(self, dock: Dock) -> None:
        super().__init__(dock)
        live = self.live
        view = choice(
            "Show",
            "The source (blue), sink (magenta) and completion (yellow) fields, summed or with a slider "
            "for the heading; one field's orientations; or the walks at each time step, to play.",
            VIEWS,
        )
        log = CheckBox(text="Log", tooltip="Show faint contours too, by logarithmic brightness or length.")
        channel = choice("Field", "The field that hue and arrows show.", {name: name for name in FIELD_NAMES})
        self._channel = form(self._look("channel", channel))
        follow = CheckBox(text="Live", tooltip="Solve again whenever a keypoint or a setting changes.")
        hold = CheckBox(
            text="Hold contrast",
            tooltip="Keep the brightness scale, to see a contour weaken. Otherwise the best contours are "
            "always made bright, however unlikely they are.",
        )
        trace = self.make_curves, "Add the completed contours as a Shapes layer, to review, edit or export."
        self.basics = form(
            (self._look("view", view), self._look("log", log)),
            self._channel,
            (note("Drag a dot, or an arrow's tip."), buttons({"Make curves": trace})),
        )
        grouped = CheckBox(
            text="Group cells 3 × 3",
            tooltip="Sum the source and sink fields over blocks before multiplying them, as Hu does.",
        )
        self.extras = (
            (self._look("held", hold), self._look("grouped", grouped)),
            (
                dock.bind(follow, lambda: live.live, lambda value: live.steer(live=value)),
                buttons({"Solve": (live.solve, "Compute the fields now.")}),
            ),
        )
        dock.refreshed.connect(self._offer_channel)

    def make_curves(self) -> None:
        """Add the curves of the field on show, as bridges."""
        with self.jobs.explaining():
            if (solved := self.live.solved) is None:
                raise ValueError("There is no field to make curves from.")
            (keypoints, placement), settings = self.keypoints.gather(), self.workspace.settings

            def work(progress: Progress) -> Layer:
                from ....contours.trace import trace_curves

                found = solved.completion
                if settings.variant == "picture" and not found:
                    raise ValueError(
                        "These fields came without their curves. Press Solve, under More settings."
                    )
                curves = found.curves if found else trace_curves(keypoints, settings.sigma2, settings.tau)
                if not curves:
                    raise ValueError("Nothing completes, so there are no curves.")
                placed = (
                    replace(one.shifted(placement.origin), plane=tuple(placement.plane)) for one in curves
                )
                # In the job, because napari compiles code for its first Shapes layer.
                review, options = Review(dict.fromkeys(placed, OPEN)), placement.layer_options()
                return Layer.create(
                    *bridge_layer_data(review, settings.min_confidence, name="Curves", **options)
                )

            self.jobs.submit(work, self._add_curves, "Making curves")

    def _add_curves(self, layer: Layer) -> None:
        self.workspace.bridges = self.workspace.viewer.add_layer(layer)
        made = counted(len(layer.metadata[REVIEW]), "curve")
        self.jobs.say(f"Made {made}. Export them from Files, or review them in the Close gaps dock.")

    def _look(self, name: str, control: BaseValueWidget) -> Any:
        live = self.live
        return self.dock.bind(
            control,
            lambda: getattr(live.look, name),
            lambda value: live.steer(look=replace(live.look, **{name: value})),
        )

    def _offer_channel(self) -> None:
        self._channel.setVisible(self.live.look.view in ("hue", "arrows"))
