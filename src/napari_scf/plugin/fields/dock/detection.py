"""The image, and where its keypoints come from: a detector, the mouse, or another layer."""

import numpy as np
from magicgui.widgets import CheckBox
from napari.layers import Image, Labels, Layer, Points, Vectors

from ....arrays.planes import stack_keypoints
from ....core.keypoints import Keypoints
from ....core.tasks import Progress, part
from ....detect import POLARITIES, suggest_kind
from ...common.placement import Placement, bring_into_view, full_resolution, is_huge, shows_planes
from ...common.rasters import raster_of
from ...common.tags import DETECTED, KIND, UNDETECTED
from ...common.widgets import Dock, LayerPicker, Number, buttons, choice, form
from ...common.workspace import is_keypoint_layer, is_picture
from ..keypoints import adopt, write_layer
from ..request import BARE_DETECTORS, counted
from .section import Section

DETECTORS = {
    "edges": "Edges",
    "ridges": "Lines",
    "inducers": "Illusory inducers",
    "mask": "Ends in a mask",
    "elements": "All along edges",
}


class Detection(Section):
    """`basics` is the top of the dock, and `extras` are the detector's other settings."""

    def __init__(self, dock: Dock) -> None:
        super().__init__(dock)
        workspace = dock.workspace
        image = LayerPicker(
            workspace,
            is_picture,
            label="Image",
            tooltip="The image or mask to detect in. The fields take its size, scale and position.",
            nothing="none",
        )
        detector = choice(
            "Detector",
            "What to complete: the outlines in a photograph; bright or dark lines; or illusory and hidden "
            "contours. The last two find keypoints for the bare equation: a mask's tips, or tangents for "
            "closed shapes.",
            DETECTORS,
        )
        keypoints = LayerPicker(
            workspace,
            _offers_keypoints,
            label="Keypoints",
            tooltip="The keypoints to solve. Choose any Points or Vectors layer to adopt a copy of it.",
            nothing="none",
        )
        self._all_planes = CheckBox(
            text="Detect in every plane",
            tooltip="Detect in the whole stack, not just the plane on show. Contours never cross planes.",
        )
        detect = (
            self.detect,
            "Complete the image's contours, from new keypoints. Undo brings back the old.",
        )
        new = self.keypoints.new, "Add an empty keypoint layer. Then press, drag to aim, and release."
        self.basics = form(
            dock.bind(image, lambda: workspace.image, workspace.choose_image),
            (
                dock.bind(detector, lambda: workspace.settings.kind, self._use_detector),
                buttons({"Detect": detect}),
            ),
            self._all_planes,
            (dock.bind(keypoints, lambda: workspace.keypoints, self._use), buttons({"New": new})),
        )
        smoothing = "The detector ignores detail finer than this. Auto follows the image's noise and blur."
        lines = dict(zip(POLARITIES, ("Bright or dark", "Bright", "Dark"), strict=True))
        self.extras = (
            dock.setting("scale", Number("Detail", smoothing, 0.5, 16, unit="px", automatic=True)),
            dock.setting("polarity", choice("Polarity", "Which lines the line detector looks for.", lines)),
        )

    def detect(self) -> None:
        """Find keypoints in the plane on show, or in all of them, and complete the picture from them."""
        workspace, jobs = self.workspace, self.jobs
        with jobs.explaining():
            if workspace.image is None:
                raise ValueError("There is no image to detect in. Open one, or choose it above.")
            image, settings = self._upright(workspace.image), workspace.settings
            here, array = self.keypoints.placement(), full_resolution(image)
            places = here.in_every_plane(array) if self._all_planes.value else [here]

            def work(progress: Progress) -> tuple[Keypoints, str]:
                found = []
                for index, place in enumerate(places):
                    step = part(progress, index / len(places), (index + 1) / len(places))
                    found.append((tuple(place.plane), settings.detect(place.read(array), progress=step)))
                    found[-1][1].positions += place.origin
                if len(keypoints := stack_keypoints(found)):
                    return (
                        keypoints,
                        f"Found {counted(len(keypoints), 'keypoint')}{' in view' * is_huge(image)}.",
                    )
                other = suggest_kind(here.read(array), settings.kind)
                advice = f"“{DETECTORS[other]}” finds some" if other else "You can draw some"
                return keypoints, f"“{DETECTORS[settings.kind]}” found no keypoints. {advice}."

            jobs.submit(work, lambda result: self._keep(*result, settings.kind, image, places), "Detecting")

    def _use_detector(self, kind: str) -> None:
        """One kind's keypoints mean nothing to another's completion, so that starts afresh."""
        pictured = self.workspace.settings.variant == "picture"
        self.workspace.change(
            kind=kind, **{"variant": "plain"} if pictured and kind in BARE_DETECTORS else {}
        )
        if pictured and self.workspace.keypoints is not None:
            self.detect()

    def _upright(self, image: Image | Labels) -> Image | Labels:
        """The image or, if its rows and columns are not its last two axes, a view of it where they are."""
        viewer, letters = self.workspace.viewer, None
        shown = sorted(axis - viewer.dims.ndim + image.ndim for axis in viewer.dims.displayed)
        if viewer.dims.ndisplay == 2 and not shows_planes(viewer) and shown[0] >= 0:
            letters = "".join(
                dict(zip(shown, "yx", strict=True)).get(axis, "t") for axis in range(image.ndim)
            )
        raster = raster_of(image, letters)
        if raster.order[-2:] == (image.ndim - 2, image.ndim - 1):
            return image
        options = Placement.from_frame(raster.frame, len(raster.order)).layer_options()
        options |= {"name": f"{image.name} upright"} | (
            {"rgb": raster.rgb} if isinstance(image, Image) else {}
        )
        image.visible, viewer.dims.order = False, sorted(viewer.dims.order)
        self.workspace.choose(upright := viewer.add_layer(type(image)(raster.pixels, **options)), None)
        bring_into_view(viewer, upright)
        return upright

    def _keep(self, found: Keypoints, message: str, kind: str, image: Layer, places: list[Placement]) -> None:
        workspace, variant = self.workspace, self.workspace.settings.variant
        if image is not workspace.image:
            raise ValueError(f"{image.name} was removed or set aside while its keypoints were detected.")
        if variant in ("plain", "picture"):
            variant = "plain" if kind in BARE_DETECTORS else "picture"
        if len(found) == 0 and variant != "picture":  # A picture's closed contours need no keypoints.
            raise ValueError(message)
        workspace.change(variant=variant)
        layer, editor = workspace.keypoints, self.keypoints.editor
        if layer is None or editor is None or not _same_grid(layer, image):
            layer = self.keypoints.add(found, Placement.of(image))
        else:
            with editor.step():
                if replaced := write_layer(layer, found, places):
                    message += f" Undo brings back the {replaced:,} before."
            editor.use_mode("select")
        layer.metadata[DETECTED] = {"kind": kind, "variant": variant}
        self.jobs.say(message)

    def _use(self, layer: Points | Vectors | None) -> None:
        workspace = self.workspace
        if layer is None or is_keypoint_layer(layer):
            workspace.choose_keypoints(layer)
        else:
            self.keypoints.add_layer(adopt(layer))
            self.jobs.say(f"Adopted a copy of {layer.name}.")

    def follow_image(self) -> None:
        """Offer all the planes of a stack, and detect in a sample that asks for it."""
        image = self.workspace.image
        self._all_planes.visible = image is not None and image.ndim > 2
        if image is not None and image.metadata.pop(UNDETECTED, False):
            self.detect()


def _offers_keypoints(layer: Layer) -> bool:
    return is_keypoint_layer(layer) or (isinstance(layer, Points | Vectors) and KIND not in layer.metadata)


def _same_grid(one: Layer, other: Layer) -> bool:
    return one.ndim == other.ndim and np.allclose(
        Placement.of(one).matrix, Placement.of(other).matrix, atol=0
    )
