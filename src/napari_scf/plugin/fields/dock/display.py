"""When to solve, and how to show the result."""

from dataclasses import replace
from typing import Any

from magicgui.widgets import CheckBox
from magicgui.widgets.bases import BaseValueWidget

from ....core.fields import FIELD_NAMES
from ...common.widgets import Dock, buttons, choice, form
from ..output.look import VIEWS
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
        self.basics = form(
            (self._look("view", view), self._look("log", log)),
            self._channel,
            (
                dock.bind(follow, lambda: live.live, lambda value: live.steer(live=value)),
                self._look("held", hold),
                buttons({"Solve": (live.solve, "Compute the fields now.")}),
            ),
        )
        grouped = CheckBox(
            text="Group cells 3 × 3",
            tooltip="Sum the source and sink fields over blocks before multiplying them, as Hu does.",
        )
        self.extras = (self._look("grouped", grouped),)
        dock.refreshed.connect(self._offer_channel)

    def _look(self, name: str, control: BaseValueWidget) -> Any:
        live = self.live
        return self.dock.bind(
            control,
            lambda: getattr(live.look, name),
            lambda value: live.steer(look=replace(live.look, **{name: value})),
        )

    def _offer_channel(self) -> None:
        self._channel.setVisible(self.live.look.view in ("hue", "arrows"))
