"""Fields in, layers out."""

from .in_viewer import blank_fields, place_layer, shown_result
from .layer_data import field_layer_data
from .look import VIEWS, Look, Solved

__all__ = ["VIEWS", "Look", "Solved", "blank_fields", "field_layer_data", "place_layer", "shown_result"]
