"""The layers that bridges come from: which ones are masks, which fit some bridges, and what to search."""

from dataclasses import replace

import numpy as np
from napari import Viewer
from napari.layers import Image, Labels, Layer, Points

from ...arrays.planes import planes_of
from ...contours.bridge import Bridge
from ...gaps.relabelling import TOUCH, window_around
from ...gaps.review import Review
from ..common.placement import Placement, current_plane, full_resolution, is_huge
from ..common.workspace import Workspace, is_keypoint_layer, is_picture
from ..fields.keypoints import read_layer
from .search import Search

PIECES = "scf_pieces"  # metadata of a repaired mask: the number of pieces before and after
SAMPLED = 8  # bridges, to tell which layer a review belongs to


def is_source(layer: Layer) -> bool:
    """Whether bridges can be looked for in this layer."""
    return is_picture(layer) or is_keypoint_layer(layer)


def looks_like_mask(layer: Layer) -> bool:
    """Whether this is a mask of the user's: a Labels layer, or an Image in memory that has two values."""
    if not is_picture(layer) or PIECES in layer.metadata:
        return False
    if isinstance(layer, Labels):
        return True
    if is_huge(layer) or not isinstance(layer.data, np.ndarray):
        return False
    pixels = Placement.of(layer).read(layer.data)
    return bool(pixels.min() == 0 < pixels.max() and ((pixels == 0) | (pixels == pixels.max())).all())


def fits(layer: Layer, review: Review) -> bool:
    """Whether most of the bridges start from the curves, or the keypoints, of this layer."""
    sample = review.bridges[:: len(review) // SAMPLED + 1]
    if (
        not sample
        or not is_source(layer)
        or PIECES in layer.metadata
        or layer.ndim != len(sample[0].plane) + 2
    ):
        return False
    return sum(_starts_from(layer, bridge) for bridge in sample) >= 0.75 * len(sample)


def spacing_of(layer: Layer) -> tuple[float, float]:
    """The (row, col) size of a layer's pixels."""
    return abs(float(layer.scale[-2])), abs(float(layer.scale[-1]))


def search_of(
    workspace: Workspace, source: Layer, image: Layer | None, one_plane: bool, region: Placement | None = None
) -> Search:
    """What to search in a layer. Of a huge one, that is `region` or else the visible part of one plane."""
    if isinstance(source, Points):
        return _keypoint_search(workspace, source)
    viewer, mask = workspace.viewer, full_resolution(source)
    sizes = tuple(map(int, source.level_shapes[0][:-2]))
    if one_plane or is_huge(source):
        region, sizes = region or Placement.in_view(viewer, source), (1,) * len(sizes)
    else:
        region = Placement.of(source)
    settings = replace(workspace.settings, spacing=spacing_of(source))
    if image is None:
        return Search(region, sizes, settings, mask)
    return Search(region, sizes, settings, mask, full_resolution(image), _image_plane(viewer, image, source))


def _starts_from(layer: Layer, bridge: Bridge) -> bool:
    start = bridge.curve[0]
    if isinstance(layer, Points):
        return bool((np.abs(layer.data - [*bridge.plane, *start]) < 0.5).all(axis=1).any())
    if (np.r_[bridge.plane, start - TOUCH] >= layer.level_shapes[0]).any():
        return False
    near = np.asarray(full_resolution(layer)[*bridge.plane, *window_around(start)])
    values = np.unique(near)
    return len(values) > 1 and values[0] == 0 and (isinstance(layer, Labels) or len(values) <= 4)


def _image_plane(viewer: Viewer, image: Image | Labels, mask: Image | Labels) -> tuple[int | None, ...]:
    shape, wanted = (tuple(map(int, layer.level_shapes[0])) for layer in (image, mask))
    shared = min(len(shape), len(wanted))
    if shape[-shared:] != wanted[-shared:]:
        raise ValueError(
            f"{image.name} has shape {shape}, but {mask.name} has {wanted}. "
            "Steer by the picture that the mask was made from, or by none."
        )
    return *current_plane(viewer, image)[: len(shape) - shared], *(None,) * (shared - 2)


def _keypoint_search(workspace: Workspace, layer: Points) -> Search:
    """The keypoints, on a blank page: of the image's size if they lie on it, or else just large enough."""
    keypoints, region, image = read_layer(layer), Placement.of(layer), workspace.image
    if image is not None and not is_huge(image) and np.array_equal(Placement.of(image).matrix, region.matrix):
        region, sizes = Placement.of(image), image.level_shapes[0][:-2]
    else:
        region, sizes = region.around(keypoints.positions), planes_of(keypoints).max(axis=0, initial=0) + 1
    return Search(region, tuple(map(int, sizes)), workspace.settings, keypoints=keypoints)
