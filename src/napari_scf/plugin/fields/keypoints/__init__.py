"""The keypoint layer: a plain Points layer with features, the arrows drawn from it, and its editing."""

from .editor import Editor
from .layer import adopt, is_keypoint_layer, keypoint_layer_data, read_layer, write_layer

__all__ = ["Editor", "adopt", "is_keypoint_layer", "keypoint_layer_data", "read_layer", "write_layer"]
