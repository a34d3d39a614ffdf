"""The named labels of a segmentation, as 3D Slicer keeps them in an NRRD header."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .raster import Raster, UnclearError


@dataclass(frozen=True)
class Segment:
    """One of Slicer's segments, with its `fields` such as Name and Color.

    Segments that overlap lie in different layers, which may use the same `value`. The `number` that stands
    for a segment in the pixels is its value in the first layer, and goes on counting in the others.
    """

    number: int
    layer: int
    value: int
    fields: Mapping[str, str]

    @property
    def name(self) -> str:
        return self.fields.get("Name", "")

    @property
    def rgba(self) -> list[int]:
        """Its colour, from 0 to 255."""
        return [round(255 * float(part)) for part in self.fields.get("Color", "0.5 0.5 0.5").split()] + [255]


def read_segments(header: Mapping[str, Any], layered: bool) -> list[Segment]:
    """The segments in a header. Before Slicer 4.11 each had a layer of its own, with the value 1."""
    described: dict[int, dict[str, str]] = {}
    for key, text in header.items():
        if match := re.fullmatch(r"Segment(\d+)_(.+)", key):
            described.setdefault(int(match[1]), {})[match[2]] = text
    places = {
        index: (int(fields.get("Layer", index)) * layered, int(fields.get("LabelValue", 1)))
        for index, fields in described.items()
    }
    numbers, last = {}, 0
    for layer, value in sorted(set(places.values())):
        numbers[layer, value] = last = last + 1 if layer else value
    return [Segment(numbers[places[index]], *places[index], described[index]) for index in sorted(described)]


def renumbered(layers: np.ndarray, segments: Sequence[Segment], old: str, new: str) -> np.ndarray:
    """The layers, in which each segment's `old` attribute, "value" or "number", becomes the `new`."""
    largest = max(getattr(segment, new) for segment in segments)
    result = layers.astype(np.promote_types(layers.dtype, np.min_scalar_type(largest)))
    for segment in segments:
        if segment.value != segment.number:
            result[segment.layer][layers[segment.layer] == getattr(segment, old)] = getattr(segment, new)
    return result


def segment_fields(segments: Sequence[Segment], shape: Sequence[int]) -> dict[str, str]:
    """The header's fields for a volume of this (z, y, x) shape. Bridges may leave a segment's old extent."""
    extent = " ".join(f"0 {size - 1}" for size in shape[::-1])
    fields: dict[str, str] = {}
    for index, one in enumerate(segments):
        own = {**one.fields, "Extent": extent, "LabelValue": one.value, "Layer": one.layer}
        fields |= {f"Segment{index}_{name}": str(text) for name, text in own.items()}
    return fields


def listed(segments: Sequence[Segment]) -> str:
    """Their names, for a message."""
    return ", ".join(f"“{one.name}”" for one in segments)


def chosen_segments(raster: Raster, wanted: int | str | None) -> Raster:
    """A segmentation with only the segments of this name, or with all if none is `wanted`.

    A number is a layer if there are several, as it is a channel of any other image, and else a label.
    """
    if wanted is None:
        return raster
    segments, layered = raster.header["segments"], "c" in raster.letters
    if isinstance(wanted, str):
        found = [one for one in segments if one.name.casefold() == wanted.casefold()]
    else:
        found = [one for one in segments if (one.layer if layered else one.value) == wanted]
    if len({one.layer for one in found}) != 1:
        cause = f"{wanted!r} does not pick one of its segments: {listed(segments)}."
        raise UnclearError(f"{cause} Give a name as --class.", "mask_class")
    raster = raster.channel(found[0].layer)
    pixels = np.zeros_like(raster.pixels)
    for segment in found:
        pixels[raster.pixels == segment.number] = segment.value
    alone = [replace(one, number=one.value, layer=0) for one in found]
    return replace(raster, pixels=pixels, header={**raster.header, "segments": alone})
