"""`Keypoints` to and from a Points layer, whose features are ``angle``, ``role`` and ``weight``."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from napari.layers import Points, Vectors

from ....arrays.planes import on_planes, planes_of
from ....core.angles import to_angles, to_steps
from ....core.keypoints import ROLES, Keypoints
from ...common.placement import Placement
from ...common.tags import KIND

DEFAULTS = {"angle": 0.0, "role": ROLES[0], "weight": 1.0}


def keypoint_layer_data(
    keypoints: Keypoints, placement: Placement | None = None, **options: Any
) -> tuple[np.ndarray, dict[str, Any], str]:
    """A keypoint layer as napari's (data, keywords, type), for readers, samples and `Layer.create`.

    Parameters
    ----------
    keypoints : Keypoints or StackKeypoints
    placement : Placement, optional
        The rectangle that the positions refer to. The layer takes its transform, and keypoints
        with no plane of their own go in its plane.
    **options
        Keywords of the Points layer, such as ``name`` and ``metadata``.
    """
    data, features = _rows(keypoints, placement)
    keywords = {
        "name": "Keypoints",
        "ndim": data.shape[1],
        "features": features,
        "feature_defaults": dict(DEFAULTS),
        "size": 4,
        "face_color": "white",
        "border_color": "black",
        "border_width": 0.15,
        **(placement.layer_options() if placement else {}),
        **options,
        "metadata": {KIND: "keypoints", **options.get("metadata", {})},
    }
    return data, keywords, "points"


def read_layer(layer: Points, placement: Placement | None = None) -> Keypoints:
    """The keypoints in a placement's plane, in the pixels of its rectangle.

    With no placement, all of them as they are: `StackKeypoints` if the layer has planes.
    """
    keypoints = read_flat(layer)
    if placement is None:
        return on_planes(keypoints, layer.data[:, :-2])
    if np.array_equal(matrix := placement.matrix_from(layer), np.eye(3)):  # The usual case, kept quick.
        keypoints.positions -= placement.origin
        return keypoints
    shown = placement.holds(layer, layer.data)
    here = keypoints[shown]
    here.positions = placement.from_layer(layer, layer.data[shown])
    linear = matrix[-3:-1, -3:-1]
    if not np.array_equal(linear, np.eye(2)):
        here.angles = to_angles(to_steps(here.angles) @ linear.T)
    return here


def read_flat(layer: Points) -> Keypoints:
    """One keypoint for each of the layer's points, whatever its plane."""
    return Keypoints(layer.data[:, -2:], *_features(layer).values())


def write_layer(layer: Points, keypoints: Keypoints, places: Sequence[Placement] | None = None) -> int:
    """Replace all of a layer's keypoints, or those in one rectangle of some planes, and count those lost.

    The new keypoints and the places are in the layer's own data coordinates.
    """
    replaced = np.ones(len(layer.data), bool)
    if places:
        planes = {place.plane for place in places}
        replaced[:] = [tuple(plane) in planes for plane in np.round(layer.data[:, :-2])]
        replaced &= Keypoints(layer.data[:, -2:] - places[0].origin, 0).inside(places[0].shape)
    data, features = _rows(keypoints, None)
    if len(kept := layer.features[~replaced]):
        data = np.concatenate([layer.data[~replaced], data])
        features = pd.concat([kept, features], ignore_index=True)
    set_rows(layer, data, features)
    return int(replaced.sum())


def set_rows(layer: Points, data: np.ndarray, features: pd.DataFrame) -> None:
    """Replace all the points and their features."""
    layer.selected_data = set()
    layer.data = data
    layer.features = features


def adopt(layer: Points | Vectors) -> tuple[np.ndarray, dict[str, Any], str]:
    """A new keypoint layer, as `keypoint_layer_data` gives it, from any Points or Vectors layer.

    Headings come from the vectors, or from a feature named ``angle``. Without one they are 0.
    """
    features = _features(layer)
    if isinstance(layer, Vectors):
        starts, features["angle"] = layer.data[:, 0], to_angles(layer.data[:, 1, -2:])
    else:
        starts = layer.data
    keypoints = Keypoints(starts[:, -2:], *features.values())
    _, keywords, kind = keypoint_layer_data(keypoints, Placement.of(layer), name=f"{layer.name} keypoints")
    return np.column_stack([np.round(starts[:, :-2]), keypoints.positions]), keywords, kind


def _features(layer: Points | Vectors) -> dict[str, Any]:
    columns = {str(name).strip().lower(): column for name, column in layer.features.items()}
    return {name: columns[name].to_numpy() if name in columns else usual for name, usual in DEFAULTS.items()}


def _rows(keypoints: Keypoints, placement: Placement | None) -> tuple[np.ndarray, pd.DataFrame]:
    data = np.column_stack([planes_of(keypoints), keypoints.positions])
    if placement and data.shape[1] == 2:
        data = placement.to_layer(data)
    roles = pd.Categorical(keypoints.roles, ROLES)  # The Features table then offers them as a list.
    return data, pd.DataFrame({"angle": keypoints.angles, "role": roles, "weight": keypoints.weights})
