"""Fields in, layers out."""

from .layers import field_layer_data
from .look import VIEWS, Look, Solved
from .stage import blank_fields, place_layer, shown_result

__all__ = ["VIEWS", "Look", "Solved", "blank_fields", "field_layer_data", "place_layer", "shown_result"]
