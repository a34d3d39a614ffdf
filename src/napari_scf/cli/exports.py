"""The numbers of a mask before and after its repair, and the files of ``--export``."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .. import io, measures
from ..arrays.stacks import each_plane, is_chunked
from ..core import checks
from ..io.raster import Raster
from ..io.tables import plane_columns, write_table
from .step import note

_TOTALS = "length", "pieces", "branches", "junctions", "tips", "loops"
FIGURES = tuple(f"{name}_{when}" for name in _TOTALS for when in ("before", "after"))
_FILES = {"branches": "_branches.csv", "swc": ".swc", "graphml": ".graphml", "rejected": "_rejected.csv"}
_LABELS = "regions", "fills", "fibres"  # Each gives a label image and a table.
EXPORTS = (*_FILES, *_LABELS)
_MEASURED = set(EXPORTS) - {"rejected"}
_BYTES_PER_PIXEL = 8  # at least, for the mask before and after, and its labels


def endings(wanted: Sequence[str], extension: str) -> dict[str, str]:
    """What follows an input's stem in the name of each export, given the `extension` of its mask."""
    files = {name: ending for name, ending in _FILES.items() if name in wanted}
    for name in set(_LABELS) & set(wanted):
        files |= {name: f"_{name}{extension.replace('.png', '.ome.tif')}", f"{name} table": f"_{name}.csv"}
    return files


def check(outputs: Mapping[str, Path], mask: Raster) -> None:
    """Refuse the exports that this mask cannot give, before any work is done."""
    if set(outputs) & _MEASURED:
        needed = _BYTES_PER_PIXEL * math.prod(mask.shape)
        checks.require_memory(needed, "Measuring it", "Leave out --export, or crop it.")
    if "t" in mask.axes and (wanted := set(outputs) & {"swc", "graphml"}):
        raise ValueError(f"--export {min(wanted)} is for one plane or one volume, and this is a series.")


def write(outputs: Mapping[str, Path], mask: Raster, closed: Any) -> dict[str, float]:
    """Write the exports of the `closed` mask, and give the `FIGURES`, summed over the images of a series."""
    if is_chunked(mask.pixels) and not set(outputs) & _MEASURED:
        note("It is not measured, to spare memory. Add --export branches to measure it.")
        return {}
    mask = replace(mask, pixels=np.asarray(mask.pixels))
    closed, planes = (
        np.asarray(closed),
        [plane for plane, _ in each_plane(mask.shape[: mask.axes.count("t")])],
    )
    figures: Counter[str] = Counter()
    branches = []
    for plane in planes:
        before = after = measures.measure(mask.pixels[plane], mask.spacing)
        if not np.array_equal(mask.pixels[plane], closed[plane]):
            after = measures.measure(closed[plane], mask.spacing)
        for when, found in ("before", before), ("after", after):
            figures.update({f"{name}_{when}": value for name, value in found.totals.items()})
        for name in {"swc", "graphml"} & set(outputs):
            io.write_measurements(outputs[name], after)
        branches += [after.table] if "branches" in outputs else []
    if branches:
        _write_tables(outputs["branches"], planes, branches)
    for name in set(_LABELS) & set(outputs):
        images, tables = zip(
            *(_labelled(name, closed[plane], mask.pixels[plane], mask.spacing) for plane in planes),
            strict=True,
        )
        labels = np.reshape(images, mask.shape)
        labels = labels.astype(np.promote_types(np.min_scalar_type(labels.max()), np.uint16))
        like = {key: value for key, value in mask.header.items() if key != "colours"}
        io.write_image(outputs[name], mask.restored(labels), mask.stored, like=like)
        _write_tables(outputs[f"{name} table"], planes, tables)
    return {name: value if value % 1 == 0 else float(f"{value:.6g}") for name, value in figures.items()}


def _labelled(name: str, closed: np.ndarray, original: np.ndarray, spacing: Sequence[float]) -> Any:
    if name == "fibres":
        return measures.label_fibres(closed, spacing, return_table=True)
    return measures.label_regions(
        closed, spacing, lines=original if name == "fills" else None, return_table=True
    )


def _write_tables(path: Path, planes: Sequence[tuple[int, ...]], tables: Sequence[Any]) -> None:
    """One table for a series, in which each row starts with its plane."""
    rows = (
        (*plane, *row)
        for plane, table in zip(planes, tables, strict=True)
        for row in table.itertuples(index=False)
    )
    write_table(path, [*plane_columns(len(planes[0])), *tables[0].columns], rows)
