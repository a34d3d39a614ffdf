"""The metadata by which the plugin knows its layers again, whatever they are renamed to."""

from napari import Viewer
from napari.layers import Layer

KIND = "scf"  # what the layer is, such as "keypoints" or "completion"
SOLVED = "scf_solved"  # the `Solved` that a field layer shows
SAMPLE = "scf_sample"  # marks the image of a sample, with the `Settings` that it came with
BLANK = "scf_blank"  # marks an image that only shows where to solve
DETECTED = "scf_detected"  # the detector and the variant that go with a layer of detected keypoints
UNDETECTED = "scf_undetected"  # marks a sample image whose keypoints the dock is to detect
LOOK = "scf_look"  # the `Look` that the fields take on when this image is first chosen
SETTINGS = "scf_settings"  # `Settings` that the viewer takes on when the layer is added


def tagged(viewer: Viewer, kind: str) -> list[Layer]:
    """The viewer's layers of one kind, from the bottom up."""
    return [layer for layer in viewer.layers if layer.metadata.get(KIND) == kind]


def remove_tagged(viewer: Viewer, *kinds: str) -> None:
    for layer in [layer for kind in kinds for layer in tagged(viewer, kind)]:
        viewer.layers.remove(layer)


def insert_quietly(viewer: Viewer, layer: Layer, index: int) -> None:
    """Insert a layer, and leave selected the ones that the user is working on."""
    selected = list(viewer.layers.selection)
    viewer.layers.append(layer)  # Inserted lower down, a layer that changes the view upsets napari's list.
    viewer.layers.move(len(viewer.layers) - 1, index)
    if len(selected) == 1:  # Directly, or napari builds the controls for two selected layers on the way.
        viewer.layers.selection.active = selected[0]
    elif selected:
        viewer.layers.selection = selected


def replace_layer(viewer: Viewer, layer: Layer, index: int) -> None:
    """Insert a layer quietly, in place of any others of its kind."""
    name, outdated = layer.name, tagged(viewer, layer.metadata[KIND])
    insert_quietly(viewer, layer, index)
    for old in outdated:
        viewer.layers.remove(old)
    layer.name = name  # It was given a number while the name was taken.
