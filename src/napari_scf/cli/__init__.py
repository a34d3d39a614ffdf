"""The ``napari-scf`` command."""

from .commands import app

__all__ = ["app"]
