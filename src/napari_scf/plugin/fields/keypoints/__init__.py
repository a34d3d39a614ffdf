"""The keypoint layer: a plain Points layer with features, the arrows drawn from it, and its editing."""

from .editor import Editor
from .in_viewer import keypoint_layers
from .layer import adopt, keypoint_layer_data, read_layer, write_layer

__all__ = ["Editor", "adopt", "keypoint_layer_data", "keypoint_layers", "read_layer", "write_layer"]
