"""Opening napari, and opening a dock in it. napari is imported only when it is needed."""

import gc
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import warmup

if TYPE_CHECKING:
    from napari import Viewer

PLUGIN = "napari-scf"
MAIN_DOCK, GAPS_DOCK = "Completion fields", "Close gaps"  # as in the manifest
FIRST_SAMPLE = "ehrenstein"
NARROWEST = 1200  # px
SCREEN_VARIABLES = "DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"


def launch(paths: Sequence[str | Path] = ()) -> None:
    """Run napari with the dock, on these files or else on a sample, until its window is closed."""
    require_screen()
    open_viewer(paths)
    import napari

    napari.run()


def open_viewer(paths: Sequence[str | Path] = ()) -> "Viewer":
    """What `launch` shows."""
    warmup.start()
    # What is loaded now lives to the end, so searching it for garbage only slows the start and each drag.
    gc.disable()
    import napari
    from napari.utils.notifications import show_error

    viewer = napari.Viewer(title=PLUGIN, show=False)
    dock = open_dock(viewer)
    window = dock.window()
    gc.freeze()
    gc.enable()
    viewer.show()
    screen = window.screen().availableGeometry()
    # napari's size plus the dock's may be more than the screen has, or may leave little for the image.
    if not screen.contains(window.geometry()) or window.width() < NARROWEST:
        window.setGeometry(screen)
        window.showMaximized()
    for path in map(Path, paths):
        with dock.jobs.explaining(lambda reason, path=path: show_error(f"Could not open {path}: {reason}")):
            open_path(viewer, path)
    if not paths:
        viewer.open_sample(PLUGIN, FIRST_SAMPLE)
    return viewer


def open_path(viewer: "Viewer", path: Path) -> None:
    """Open saved work, an image as the command reads it, a folder to review, or whatever else napari can."""
    from napari.layers import Layer

    from ...io.formats import image_format
    from .rasters import image_layers

    if path.suffix.lower() == ".scf":
        viewer.open(str(path), plugin=PLUGIN)
    elif image_format(path):
        for data, options, kind in image_layers(path):
            viewer.add_layer(Layer.create(data, options, kind))
            if kind == "labels":
                open_dock(viewer, GAPS_DOCK)
    elif any(path.glob("*.scf")):
        open_dock(viewer, GAPS_DOCK).folder.open(path)
    else:
        viewer.open(str(path), plugin="napari")


def open_dock(viewer: "Viewer", name: str = MAIN_DOCK) -> Any:
    """The viewer's dock of this name, opened if it is not yet, and brought to the front."""
    wrapper, dock = viewer.window.add_plugin_dock_widget(PLUGIN, name)
    wrapper.show()
    wrapper.raise_()
    return dock


def open_dock_soon(name: str = MAIN_DOCK) -> None:
    """For readers and samples: open a dock in the current viewer, if any, once their layers are in it."""
    import napari
    from qtpy.QtCore import QTimer

    def open_if_still_there() -> None:
        if napari.current_viewer() is viewer and viewer.layers:
            open_dock(viewer, name)

    if (viewer := napari.current_viewer()) is not None:
        QTimer.singleShot(0, open_if_still_there)


def new_keypoint_layer() -> None:
    """File > New Layer > Keypoints."""
    import napari

    open_dock(napari.current_viewer()).keypoints.new()


def require_screen() -> None:
    """Refuse to open a window where there is no screen, since Qt would abort the process."""
    if sys.platform == "linux" and not any(map(os.environ.get, SCREEN_VARIABLES)):
        raise OSError("napari needs a screen, and DISPLAY is not set. scf.plot and the commands need none.")
