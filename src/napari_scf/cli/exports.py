"""The numbers of a mask before and after its repair, and the files of ``--export``."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .. import io, measures
from ..arrays.stacks import plane_of
from ..contours.bridge import Bridge, curve_length
from ..core import checks
from ..io.measurements import series_table
from ..io.raster import Raster
from ..io.tables import write_table

# Spelled out, since --help must not wait for the measures to load.
_TOTALS = "length", "pieces", "branches", "junctions", "tips", "loops"
_CHANGED = *_TOTALS, "coverage", "length_density", "junction_density"  # by a repair
FIGURES = *(f"{name}_{when}" for name in _CHANGED for when in ("before", "after")), "area"
_FILES = {"branches": "_branches.csv", "swc": ".swc", "graphml": ".graphml", "rejected": "_rejected.csv"}
_LABELS = "regions", "fills", "fibres"  # Each gives a label image and a table.
EXPORTS = (*_FILES, *_LABELS)
_OF_THE_MASK = "colours", "segments", "image-label"  # what a header says of values that labels do not have
_BYTES_PER_PIXEL = 8  # at least, for the mask before and after, and its labels


def endings(wanted: Sequence[str], extension: str) -> dict[str, str]:
    """What follows an input's stem in the name of each export, given the `extension` of its mask."""
    files = {name: ending for name, ending in _FILES.items() if name in wanted}
    for name in set(_LABELS) & set(wanted):
        labels = extension.replace(".png", ".ome.tif").removeprefix(".seg")
        files |= {name: f"_{name}{labels}", f"{name} table": f"_{name}.csv"}
    return files


def check(outputs: Mapping[str, Path], mask: Raster) -> None:
    """Refuse the exports that this mask cannot give, before any work is done."""
    if set(outputs) & set(_LABELS):
        needed = _BYTES_PER_PIXEL * math.prod(mask.shape)
        checks.require_memory(needed, "Labelling it", "Export no regions, fills or fibres, or crop it.")
    if "t" in mask.axes and (wanted := set(outputs) & {"swc", "graphml"}):
        raise ValueError(f"--export {min(wanted)} is for one plane or one volume, and this is a series.")


def length_of(bridges: Sequence[Bridge], mask: Raster) -> float:
    """That of all these bridges, in the unit of the `FIGURES`."""
    return float(f"{sum(curve_length(bridge.curve * mask.spacing) for bridge in bridges):.6g}")


def write(outputs: Mapping[str, Path], mask: Raster, closed: Any, region: Any) -> dict[str, float]:
    """Write the exports of the `closed` mask, and give the `FIGURES`, pooled over the images of a series."""
    from ..measures.network import pooled

    planes, frame = mask.planes, mask.world_frame
    for name in set(_LABELS) & set(outputs):
        found = {plane: _labelled(name, mask.pixels[plane], closed[plane], mask) for plane in planes}
        labels = np.reshape([image for image, _ in found.values()], mask.shape)
        labels = labels.astype(np.promote_types(np.min_scalar_type(labels.max()), np.uint16))
        like = {key: value for key, value in mask.header.items() if key not in _OF_THE_MASK}
        io.write_image(outputs[name], mask.restored(labels), mask.stored, like=like | {"labels": True})
        tables = {plane: table for plane, (_, table) in found.items()}
        write_table(outputs[f"{name} table"], series_table(tables, frame))
    before, after = (
        [measures.measure(plane_of(pixels, plane), mask.spacing, plane_of(region, plane)) for plane in planes]
        for pixels in (mask.pixels, closed)
    )
    for name in {"swc", "graphml"} & set(outputs):
        io.write_measurements(outputs[name], after[0], frame)
    if "branches" in outputs:
        tables = {plane: one.table for plane, one in zip(planes, after, strict=True)}
        write_table(outputs["branches"], series_table(tables, frame))
    sums = {"before": pooled(before), "after": pooled(after)}
    figures = {f"{name}_{when}": sums[when][name] for name in _CHANGED for when in sums}
    return rounded(figures | {"area": sums["after"]["area"]})


def rounded(figures: Mapping[str, float]) -> dict[str, float]:
    """To as many digits as a summary shows."""
    return {name: value if value % 1 == 0 else float(f"{value:.6g}") for name, value in figures.items()}


def _labelled(name: str, original: Any, repaired: Any, mask: Raster) -> Any:
    original, repaired = np.asarray(original), np.asarray(repaired)
    if name == "fibres":
        return measures.label_fibres(repaired, mask.spacing, return_table=True)
    lines = mask.walls(original) if name == "fills" else None
    return measures.label_regions(mask.walls(repaired), mask.spacing, lines=lines, return_table=True)
