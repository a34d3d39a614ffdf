"""A `Project` to and from layers."""

from dataclasses import replace
from typing import Any

from napari.layers import Layer

from ...arrays.planes import planes_of
from ...core.fields import Fields
from ...io import Frame, Project
from ...io.settings import Settings
from ..common.bridge_layer import ORIGIN, REVIEW, Origin, bridge_layer_data, choices_in
from ..common.placement import Placement, drawable
from ..common.tags import SETTINGS
from ..common.workspace import canvas_layer_data
from ..fields.keypoints import keypoint_layer_data, read_layer
from ..fields.output import Solved, field_layer_data
from ..fields.output.layer_data import LayerData, stack_layer_data


def project_of(
    settings: Settings,
    keypoints: Layer | None = None,
    bridges: Layer | None = None,
    solved: Solved | None = None,
    image: Layer | None = None,
) -> Project:
    """What these layers hold. Of the image that the keypoints lie on, only the geometry is kept."""
    image = None if keypoints is None else image
    layers = {"keypoints": keypoints, "bridges": bridges, "image": image}
    frames = {part: Placement.of(layer, ()).frame(layer.name) for part, layer in layers.items() if layer}
    if solved is not None:
        frames["fields"] = solved.placement.frame()
    review = {} if bridges is None else bridges.metadata[REVIEW]
    origin = Origin() if bridges is None else bridges.metadata[ORIGIN].compared_with_file()
    if origin.order:
        frames["bridges"] = replace(frames["bridges"].take(origin.order), name=frames["bridges"].name)
    if origin.image_name:
        frames["guide"] = replace(frames["bridges"], name=origin.image_name)
    if origin.file_frame:
        frames["mask"] = origin.file_frame
    return Project(
        None if keypoints is None else read_layer(keypoints),
        replace(settings, **origin.choices),
        list(review),
        list(review.values()),
        None if solved is None else solved.fields,
        None if image is None else image.level_shapes[0],
        frames,
        origin.mask_path,
        origin.image_path,
        origin.mask_shape,
        origin.edits,
    )


def layers_of(project: Project, canvas: bool) -> list[LayerData]:
    """A project's layers, from the bottom up. With `canvas`, a blank one stands in for its image."""
    layers: list[LayerData] = []
    if canvas and project.shape is not None:
        pixels, options, kind = canvas_layer_data(tuple(project.shape), "Canvas")
        layers.append((pixels, options | _placed(project, "image", pixels.ndim).layer_options(), kind))
    if project.fields is not None:
        layers += _field_layers(project, project.fields)
    if project.keypoints is not None:
        ndim = planes_of(project.keypoints).shape[1] + 2
        layers.append(keypoint_layer_data(project.keypoints, None, **_options(project, "keypoints", ndim)))
    if has_bridges(project):
        layers.append(_bridge_layer(project))
    if layers:
        layers[0][1].setdefault("metadata", {})[SETTINGS] = project.settings
    return layers


def has_bridges(project: Project) -> bool:
    """Whether a project has a layer of bridges, be it empty."""
    return bool(project.bridges) or "bridges" in project.frames


def _bridge_layer(project: Project) -> LayerData:
    first = next(iter(project.bridges), None)
    ndim = len(first.plane) + first.curve.shape[1] if first else len(project.frames["bridges"].scale)
    settings, frames, options = project.settings, project.frames, _options(project, "bridges", ndim)
    picture = frames.get("guide", Frame()).name
    origin = Origin(project.mask_path, project.image_path, picture, choices_in(settings))
    origin = replace(
        origin, mask_shape=project.mask_shape, file_frame=frames.get("mask"), edits=project.edits
    )
    return bridge_layer_data(project.review, settings.min_confidence, origin, **options)


def _frame(project: Project, part: str) -> Frame:
    """A part's own frame or, if a script gave only another's, that one's geometry."""
    frame = project.frames.get(part) or next(iter(project.frames.values()), Frame())
    return drawable(frame) if part == "bridges" else frame  # The command saves them with their scan's frame.


def _placed(project: Project, part: str, ndim: int, shape: tuple[int, int] = (0, 0)) -> Placement:
    return Placement.from_frame(_frame(project, part), ndim, shape)


def _options(project: Project, part: str, ndim: int) -> dict[str, Any]:
    name = project.frames[part].name if part in project.frames else ""
    return _placed(project, part, ndim).layer_options() | {"name": name or part.capitalize()}


def _field_layers(project: Project, fields: Fields) -> list[LayerData]:
    *sizes, _, rows, cols = fields.source.shape
    ndim = len(sizes) + 2 + (0 if sizes else len(_frame(project, "fields").plane))
    solved = Solved(fields, _placed(project, "fields", ndim, (rows, cols)))
    return [stack_layer_data(solved)] if sizes else field_layer_data(solved)
