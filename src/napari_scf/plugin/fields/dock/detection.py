"""The image, and where its keypoints come from: a detector, the mouse, or another layer."""

import numpy as np
from magicgui.widgets import CheckBox
from napari.layers import Image, Labels, Layer, Points, Vectors

from ....arrays.planes import stack_keypoints
from ....core.keypoints import Keypoints
from ....core.tasks import Progress, part
from ....detect import KINDS, POLARITIES
from ...common.placement import Placement, full_resolution, is_huge
from ...common.tags import KIND, UNDETECTED
from ...common.widgets import Dock, LayerPicker, Number, buttons, choice, form
from ...common.workspace import is_keypoint_layer, is_picture
from ..keypoints import adopt, write_layer
from ..request import counted
from .section import Section

DETECTORS = {
    "edges": "Ends of edges",
    "ridges": "Ends of lines",
    "mask": "Ends in a mask",
    "inducers": "Illusory inducers",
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
            "What Detect looks for: the ends of Canny edges, of bright or dark lines, or of a mask's "
            "skeleton; the corners and line ends that induce illusory contours; or tangents all along "
            "the edges, for closed shapes.",
            {kind: DETECTORS[kind] for kind in KINDS},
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
        detect = self.detect, "Replace the keypoints with those found in the image. Undo brings them back."
        new = self.keypoints.new, "Add an empty keypoint layer. Then press, drag to aim, and release."
        self.basics = form(
            dock.bind(image, lambda: workspace.image, workspace.choose_image),
            (dock.setting("kind", detector), buttons({"Detect": detect})),
            self._all_planes,
            (dock.bind(keypoints, lambda: workspace.keypoints, self._use), buttons({"New": new})),
        )
        smoothing = "The detector ignores detail finer than this. Auto follows the image's noise and blur."
        lines = dict(zip(POLARITIES, ("Bright or dark", "Bright", "Dark"), strict=True))
        self.extras = (
            dock.setting("scale", Number("Detail", smoothing, 0.5, 16, unit="px", automatic=True)),
            dock.setting("polarity", choice("Lines", "Which lines the line detector looks for.", lines)),
        )

    def detect(self) -> None:
        """Find keypoints in the plane on show, or in all of them."""
        workspace, jobs = self.workspace, self.jobs
        with jobs.explaining():
            if (image := workspace.image) is None:
                raise ValueError("There is no image to detect in. Open one, or choose it above.")
            here, array, settings = self.keypoints.placement(), full_resolution(image), workspace.settings
            places = here.in_every_plane(array) if self._all_planes.value else [here]

            def work(progress: Progress) -> Keypoints:
                found = []
                for index, place in enumerate(places):
                    step = part(progress, index / len(places), (index + 1) / len(places))
                    found.append((place.plane, settings.detect(place.read(array), progress=step)))
                    found[-1][1].positions += place.origin
                return stack_keypoints(found)

            jobs.submit(work, lambda found: self._keep(found, image, places), "Detecting")

    def _keep(self, found: Keypoints, image: Image | Labels, places: list[Placement]) -> None:
        workspace = self.workspace
        if image is not workspace.image:
            raise ValueError(f"{image.name} was removed or set aside while its keypoints were detected.")
        if len(found) == 0:
            raise ValueError("This detector found no keypoints. Try another, or press New to draw some.")
        layer, editor = workspace.keypoints, self.keypoints.editor
        if layer is None or editor is None or not _same_grid(layer, image):
            self.keypoints.add(found, Placement.of(image))
            replaced = 0
        else:
            with editor.step():
                replaced = write_layer(layer, found, places)
            editor.use_mode("select")
        where = " in view" if is_huge(image) else ""
        undo = f" Undo brings back the {replaced:,} before." if replaced else ""
        self.jobs.say(f"Found {counted(len(found), 'keypoint')}{where}.{undo}")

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
