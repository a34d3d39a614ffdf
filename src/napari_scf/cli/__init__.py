"""The ``napari-scf`` command."""

from .loading import loading_libraries

with loading_libraries():
    from .commands import app

__all__ = ["app"]
