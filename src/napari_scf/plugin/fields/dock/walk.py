"""Which contours to complete, and the method and the parameters of the walk."""

from magicgui.widgets import CheckBox, SpinBox
from napari.layers import Labels
from qtpy.QtWidgets import QSlider

from ....io.settings import Settings
from ....solvers.method import METHODS
from ....solvers.parameters import MOST_CORNERS, MOST_ORIENTATIONS
from ...common.tags import SAMPLE
from ...common.widgets import Dock, Fold, LayerPicker, Number, buttons, choice, form
from ...common.workspace import field_settings
from ..output import Look
from ..presets import PRESETS, walk_of
from .section import Section

CUSTOM = "Custom"
VARIANTS = {
    "picture": "True to the picture",
    "plain": "All completions",
    "salient": "Closed shapes",
    "curved": "Iterated curvature",
}


class WalkControls(Section):
    """`basics` are in sight, and the rest is in the `fold`. The picture sets its own walk, and hides both."""

    def __init__(self, dock: Dock) -> None:
        super().__init__(dock)
        workspace, live, layers = self.workspace, self.live, self.workspace.viewer.layers
        variant = choice(
            "Contours",
            "True to the picture: the walks see the image, and only likely contours are bright. "
            "All completions: the papers' equation, on the keypoints alone. "
            "Closed shapes: the same, weighted by saliency, which fades out clutter. "
            "Iterated curvature: the same, solved again with walks that turn as the contours did.",
            VARIANTS,
        )
        bend = "How much contours bend: the variance that the heading gains per pixel. Lower is straighter."
        reach = "How far contours reach: the length over which they fade to 37%."
        self._sigma2 = Number("σ²", bend, 1e-5, 1, unit="rad²/px", automatic=True)
        self._tau = Number("τ", reach, 1, 2000, unit="px", automatic=True)
        self._sliders = form(dock.setting("sigma2", self._sigma2), dock.setting("tau", self._tau))
        for number in self._sigma2, self._tau:
            slider = number.slider.native.findChild(QSlider)
            slider.sliderPressed.connect(lambda: live.steer(sliding=True))
            slider.sliderReleased.connect(lambda: live.steer(sliding=False))
        reset = self.reset, "Return to the default settings, or to a sample's own. The keypoints stay."
        self.basics = form((dock.setting("variant", variant), buttons({"Reset": reset})), self._sliders)

        preset = choice(
            "Preset",
            "Automatic fits σ² and τ to the keypoints' spacing. The papers' presets set their methods too.",
            {title: title for title in (*PRESETS, CUSTOM)},
        )
        corners = "The mean number of sharp corners in τ px. With any, a solve takes several times as long."
        blur = "The standard deviation of each keypoint's {}. 0 makes it exact."
        orientations = SpinBox(
            label="Orientations", tooltip="Headings in a full turn.", min=1, max=MOST_ORIENTATIONS
        )
        orientations.native.setKeyboardTracking(False)
        barrier = LayerPicker(
            workspace,
            lambda layer: isinstance(layer, Labels),
            label="Barrier",
            tooltip="A Labels layer. Contours stop wherever it is painted.",
            nothing="none",
        )
        guided = CheckBox(
            text="Follow bright pixels", tooltip="Contours fade less where the image is bright."
        )
        method = choice(
            "Method",
            "How the fields are computed. march is the fastest and the most exact. The others are those "
            "of the two papers, with their options below.",
            {name: name for name in METHODS},
        )
        self.fold = Fold(
            "Walk and method",
            dock.bind(preset, self._preset, self._apply),
            dock.setting("corners", Number("Sharp corners", corners, 0, MOST_CORNERS)),
            dock.setting("position_sd", Number("Blur", blur.format("position"), 0.2, 10, unit="px")),
            dock.setting("angle_sd", Number("Spread", blur.format("heading"), 0.5, 45, unit="°")),
            dock.setting("orientations", orientations),
            dock.bind(
                barrier,
                lambda: live.barrier if live.barrier in layers else None,
                lambda layer: live.steer(barrier=layer),
            ),
            dock.setting("guided", guided),
            dock.bind(method, lambda: workspace.settings.method, self._use_method),
        )
        dock.refreshed.connect(self._follow)

    def reset(self) -> None:
        """Return this dock's settings to their defaults. The detector stays, since it suits the image."""
        image, settings = self.workspace.image, self.workspace.settings
        usual = Settings(kind=settings.kind, variant="picture" if settings.variant == "picture" else "plain")
        usual = usual if image is None else image.metadata.get(SAMPLE, usual)
        self.workspace.change(**field_settings(usual))
        self.live.steer(look=Look(), live=True, barrier=None)

    def _preset(self) -> str:
        current = walk_of(self.workspace.settings)
        return next((title for title, preset in PRESETS.items() if walk_of(preset) == current), CUSTOM)

    def _apply(self, preset: str) -> None:
        self.workspace.change(**walk_of(PRESETS.get(preset, self.workspace.settings)))

    def _use_method(self, name: str) -> None:
        self.workspace.settings = self.workspace.settings.with_method(name)

    def _follow(self) -> None:
        solved = self.live.solved
        self._sigma2.suggest(solved.fields.sigma2 if solved else None)
        self._tau.suggest(solved.fields.tau if solved else None)
        for panel in self._sliders, self.fold:
            panel.setVisible(self.workspace.settings.variant != "picture")
