"""The main dock, with one module for each of its parts."""

from .main import FieldsDock

__all__ = ["FieldsDock"]
