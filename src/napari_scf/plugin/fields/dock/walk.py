"""The method and the parameters of the walk."""

from magicgui.widgets import CheckBox, SpinBox
from napari.layers import Labels

from ....io.settings import VARIANTS, Settings
from ....solvers.method import METHODS
from ....solvers.solve import MOST_ORIENTATIONS
from ...common.widgets import Dock, LayerPicker, Number, buttons, choice, form
from ...common.workspace import FIELD_SETTINGS
from ..output import Look
from ..presets import PRESETS, walk_of
from .section import Section

CUSTOM = "Custom"
VARIANT_TITLES = {
    "picture": "True to the picture",
    "plain": "All completions",
    "salient": "Closed shapes",
    "curved": "Iterated curvature",
}


class WalkControls(Section):
    """`basics` are always in sight, and `extras` are folded away."""

    def __init__(self, dock: Dock) -> None:
        super().__init__(dock)
        workspace, live = self.workspace, self.live
        preset = choice(
            "Preset",
            "Automatic fits σ² and τ to the keypoints' spacing. The papers' presets set their methods too.",
            {title: title for title in (*PRESETS, CUSTOM)},
        )
        method = choice(
            "Method",
            "How the fields are computed. march is the fastest and the most exact. The others are those "
            "of the two papers, with their options below.",
            {name: name for name in METHODS},
        )
        bend = "How much contours bend: the variance that the heading gains per pixel. Lower is straighter."
        reach = "How far contours reach: the length over which they fade to 37%."
        self._sigma2 = Number("σ²", bend, 1e-5, 1, unit="rad²/px", automatic=True)
        self._tau = Number("τ", reach, 1, 2000, unit="px", automatic=True)
        orientations = SpinBox(
            label="Orientations", tooltip="Headings in a full turn.", min=1, max=MOST_ORIENTATIONS
        )
        orientations.native.setKeyboardTracking(False)
        variant = choice(
            "Contours",
            "Closed shapes weights each keypoint by its saliency, which fades out clutter. Iterated "
            "curvature solves several times, each time turning the walks as the last contours turned.",
            {name: VARIANT_TITLES[name] for name in VARIANTS},
        )
        reset = self.reset, "Return the settings to their defaults. The detector and keypoints stay."
        self.basics = form(
            (dock.bind(preset, self._preset, self._apply), buttons({"Reset": reset})),
            dock.bind(method, lambda: workspace.settings.method, self._use_method),
            dock.setting("sigma2", self._sigma2),
            dock.setting("tau", self._tau),
            dock.setting("orientations", orientations),
            dock.setting("variant", variant),
        )
        blur = "The standard deviation of each keypoint's {}. 0 makes it exact."
        guided = CheckBox(
            text="Follow bright pixels", tooltip="Contours fade less where the image is bright."
        )
        barrier = LayerPicker(
            workspace,
            lambda layer: isinstance(layer, Labels),
            label="Barrier",
            tooltip="A Labels layer. Contours stop wherever it is painted.",
            nothing="none",
        )
        self.extras = (
            dock.setting("position_sd", Number("Blur", blur.format("position"), 0.2, 10, unit="px")),
            dock.setting("angle_sd", Number("Spread", blur.format("heading"), 0.5, 45, unit="°")),
            dock.bind(barrier, lambda: live.barrier, lambda layer: live.steer(barrier=layer)),
            dock.setting("guided", guided),
        )
        dock.refreshed.connect(self._show_automatic)

    def reset(self) -> None:
        """Return this dock's settings to their defaults. The detector stays: it suits the image."""
        names = set(FIELD_SETTINGS) - {"kind"}
        self.workspace.change(**{name: getattr(Settings(), name) for name in names})
        self.live.steer(look=Look(), live=True, barrier=None)

    def _preset(self) -> str:
        current = walk_of(self.workspace.settings)
        return next((title for title, preset in PRESETS.items() if walk_of(preset) == current), CUSTOM)

    def _apply(self, preset: str) -> None:
        self.workspace.change(**walk_of(PRESETS.get(preset, self.workspace.settings)))

    def _use_method(self, name: str) -> None:
        self.workspace.settings = self.workspace.settings.with_method(name)

    def _show_automatic(self) -> None:
        solved = self.live.solved
        self._sigma2.suggest(solved.fields.sigma2 if solved else None)
        self._tau.suggest(solved.fields.tau if solved else None)
