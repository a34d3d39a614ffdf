"""All that the plugin uses of napari's private API. Where a name is gone, it does without."""

from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

from napari import Viewer
from napari.layers import Layer


def unwrapped(viewer: Viewer) -> Viewer:
    """The viewer itself. napari hands plugins a proxy, which is slow."""
    return getattr(viewer, "__wrapped__", viewer)


def make_canvas_current(viewer: Viewer) -> None:
    """Call this before a layer is removed.

    napari frees its OpenGL objects in whichever context is current. If that is not the canvas's,
    the process crashes at a later repaint.
    """
    with suppress(AttributeError):
        viewer.window._qt_viewer.canvas.native.makeCurrent()


def same_extent(viewer: Viewer, layer: Layer) -> AbstractContextManager[Any]:
    """Within this, new data of a layer's old shape does not make napari measure every layer again."""
    measure = getattr(viewer, "_on_layers_change", None)
    return nullcontext() if measure is None else layer.events.data.blocker(measure)
