"""The main dock, with one module for each of its sections."""

from .main import FieldsDock

__all__ = ["FieldsDock"]
