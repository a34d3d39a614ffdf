"""Which contours to complete, and the method and the parameters of the walk."""

import numpy as np
from magicgui.widgets import CheckBox, SpinBox
from napari.layers import Labels
from qtpy.QtWidgets import QSlider

from ....io.settings import Settings
from ....solvers.method import METHODS
from ....solvers.parameters import MOST_CORNERS, MOST_ORIENTATIONS
from ...common.placement import Placement, full_resolution
from ...common.tags import KIND, SAMPLE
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
    """`basics` are in sight. The rest is in the `fold`, and only the bare equation has a use for it."""

    def __init__(self, dock: Dock) -> None:
        super().__init__(dock)
        workspace, live = self.workspace, self.live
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
        sliders = dock.setting("sigma2", self._sigma2), dock.setting("tau", self._tau)
        for number in self._sigma2, self._tau:
            slider = number.slider.native.findChild(QSlider)
            slider.sliderPressed.connect(lambda: live.steer(sliding=True))
            slider.sliderReleased.connect(lambda: live.steer(sliding=False))
        reset = self.reset, "Return to the default settings, or to a sample's own. The keypoints stay."
        hidden = self._painted("hidden", "Hidden", "Contours pass unseen behind whatever is painted on it.")
        paint = self.paint, "Paint over an occluder or a scratch. The contours behind it follow your brush."
        self._hidden = form((hidden, buttons({"Paint": paint})))
        self.basics = form(
            (dock.setting("variant", variant), buttons({"Reset": reset})), *sliders, self._hidden
        )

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
            self._painted("barrier", "Barrier", "Contours stop wherever it is painted."),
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
        self.live.steer(look=Look(), live=True, barrier=None, hidden=None)

    def paint(self) -> None:
        """Take up the brush on the hidden layer, which is added if there is none."""
        viewer, image, layer = self.workspace.viewer, self.workspace.image, self.live.hidden
        with self.jobs.explaining():
            if image is None:
                raise ValueError("There is no picture to paint over. Open one first.")
            if layer is None or layer not in viewer.layers:
                shape = full_resolution(image).shape[: image.ndim]
                options = Placement.of(image).layer_options() | {"metadata": {KIND: "hidden"}}
                layer = viewer.add_labels(np.zeros(shape, np.uint8), name="Hidden", opacity=0.3, **options)
                layer.brush_size = max(max(shape[-2:]) // 32, 5)
                self.live.steer(hidden=layer)
            viewer.layers.selection.active, layer.mode = layer, "paint"

    def _painted(self, name: str, label: str, effect: str) -> LayerPicker:
        """A picker for the Labels layer that `LiveFields` has under this name."""
        live, layers = self.live, self.workspace.viewer.layers
        picker = LayerPicker(
            self.workspace,
            lambda layer: isinstance(layer, Labels),
            label=label,
            tooltip=f"A Labels layer. {effect}",
            nothing="none",
        )
        return self.dock.bind(
            picker,
            lambda: getattr(live, name) if getattr(live, name) in layers else None,
            lambda layer: live.steer(**{name: layer}),
        )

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
        pictured = self.workspace.settings.variant == "picture"
        self._hidden.setVisible(pictured)
        self.fold.setVisible(not pictured)
