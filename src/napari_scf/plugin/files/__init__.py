"""Files in napari: the .scf reader and writer, and the docks' buttons."""

from .buttons import FileButtons

__all__ = ["FileButtons"]
