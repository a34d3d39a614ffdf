"""napari's reader and writer for .scf files, and its reader for the images that it cannot open itself."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import napari
import numpy as np
from napari.layers import Layer, Points
from napari.utils.notifications import show_info, show_warning

from ...io import Project, load, save
from ...io.formats import image_format, is_stack
from ...io.settings import Settings
from ..common.app import GAPS_DOCK, open_dock_soon
from ..common.bridge_layer import REVIEW, SAVED
from ..common.placement import Placement
from ..common.rasters import image_layers, path_of
from ..common.tags import KIND, SETTINGS, SOLVED
from ..common.workspace import is_picture, workspace_of
from ..fields.output.layer_data import LayerData
from .layers import has_bridges, layers_of, project_of

_GEOMETRY = "name", "metadata", "scale", "translate", "rotate", "shear", "affine", "units", "axis_labels"


def get_reader(path: str | list[str]) -> Callable[[str | list[str]], list[Any]] | None:
    """The reader, if every path ends in .scf."""
    return read_layers if all(os.fspath(one).lower().endswith(".scf") for one in _listed(path)) else None


def get_image_reader(path: str | list[str]) -> Callable[[str | list[str]], list[Any]] | None:
    """The reader, if every path is an image file, a Zarr or a folder of slices."""
    return read_images if all(image_format(one) or is_stack(Path(one)) for one in _listed(path)) else None


def read_images(path: str | list[str]) -> list[Any]:
    """Calibrated layers, in which a mask is Labels."""
    return [layer for one in _listed(path) for layer in image_layers(Path(one))]


def read_layers(path: str | list[str]) -> list[Any]:
    """The layers in one or more .scf files. The docks open, with the settings that were saved.

    The mask and the picture that the bridges were found in come too, if they are still where they were.
    """
    projects = list(map(load, _listed(path)))
    viewer, layers = napari.current_viewer(), []
    for project in projects:
        layers += _missing_images(project)
        image = _open_image(project)
        layers += layers_of(_laid_on(image, project), canvas=project.keypoints is not None and image is None)
        if project.keypoints is not None or project.fields is not None:
            open_dock_soon()
        if has_bridges(project):
            open_dock_soon(GAPS_DOCK)
    if not layers and viewer is not None:
        workspace_of(viewer).settings = projects[-1].settings
        show_info("The file holds only settings, and the docks now have them.")
    return layers or [(None,)]


def write_layers(path: str, layers: list[LayerData]) -> list[str]:
    """Save the keypoints, bridges and fields among these layers, with the docks' settings."""
    try:
        save(path, _project_in(layers))
    except ValueError as error:  # napari would swallow it, and say that no plugin can write these layers.
        raise RuntimeError(str(error)) from error
    for metadata in (options["metadata"] for _, options, _ in layers if REVIEW in options["metadata"]):
        metadata[SAVED] = metadata[REVIEW]
    if others := [options["name"] for _, options, _ in layers if KIND not in options["metadata"]]:
        show_info(f"Left out: {', '.join(others)}. A .scf file holds no images, masks or other layers.")
    return [path]


def _project_in(layers: list[LayerData]) -> Project:
    tags = [options["metadata"] for _, options, _ in layers]
    keypoints = _only("keypoint", [one for one in layers if one[1]["metadata"].get(KIND) == "keypoints"])
    bridges = _only("bridge", [one for one in layers if REVIEW in one[1]["metadata"]])
    results = {id(tag[SOLVED]): tag[SOLVED] for tag in tags if SOLVED in tag}
    if len(results) > 1:
        raise ValueError("A .scf file holds the fields of one solve. Select the layers of one.")
    if not (keypoints or bridges or results):
        raise ValueError("A .scf file holds keypoints, bridges and fields, and these layers have none.")
    viewer = napari.current_viewer()
    workspace = None if viewer is None else workspace_of(viewer)
    # Layers that were read but never shown in a dock still carry their file's settings.
    carried = (tag[SETTINGS] for tag in tags if SETTINGS in tag)
    settings = next(carried, workspace.settings if workspace else Settings())
    points = keypoints and Layer.create(*keypoints)
    # A stand-in, because only the geometry and the metadata are read, and shapes are slow to make.
    shapes = bridges and Points(ndim=bridges[1]["ndim"], **{name: bridges[1][name] for name in _GEOMETRY})
    solved = next(iter(results.values()), None)
    return project_of(settings, points, shapes, solved, workspace and workspace.image)


def _only(kind: str, layers: Sequence[LayerData]) -> LayerData | None:
    if len(layers) > 1:
        names = ", ".join(options["name"] for _, options, _ in layers)
        raise ValueError(f"A .scf file holds one {kind} layer. Select only one of: {names}.")
    return layers[0] if layers else None


def _missing_images(project: Project) -> list[LayerData]:
    viewer, layers = napari.current_viewer(), []
    opened = [path_of(layer) for layer in (viewer.layers if viewer else ())]
    for path in dict.fromkeys(filter(None, [project.image_path, project.mask_path])):
        if path.resolve() not in opened:
            try:
                layers += image_layers(path, as_mask=path == project.mask_path)
            except (ValueError, OSError) as error:  # The review is worth opening without it.
                show_warning(f"Open {path.name} yourself: {error}")
    return layers


def _open_image(project: Project) -> Layer | None:
    viewer = napari.current_viewer()
    pictures = filter(is_picture, reversed(viewer.layers) if viewer else ())
    return next((one for one in pictures if Placement.of(one).shape == tuple(project.shape or ())[-2:]), None)


def _laid_on(image: Layer | None, project: Project) -> Project:
    """The project, with what lay on the pixels of its image lying on them as that is drawn now."""
    if image is None or (old := project.frames.get("image")) is None or len(old.scale) != image.ndim:
        return project
    place = {name: getattr(Placement.of(image), name) for name in ("scale", "translate", "units", "affine")}
    frames = {
        part: replace(frame, **place) if np.array_equal(frame.matrix, old.matrix) else frame
        for part, frame in project.frames.items()
    }
    return replace(project, frames=frames)


def _listed(path: str | list[str]) -> list[str]:
    return path if isinstance(path, list) else [path]
