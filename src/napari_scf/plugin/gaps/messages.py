"""What the dock says."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from html import escape

from napari.layers import Layer

from ...contours.bridge import CUT, Bridge
from ...gaps.repair import Proposal, looks_whole
from ...gaps.review import OPEN
from ...io import UnclearError
from ...io.frame import METRES, NO_UNIT
from ..common.bridge_layer import MOST_DRAWN, Origin
from ..common.placement import is_huge
from ..fields.request import counted
from .request import Crop, GapRequest
from .reviewer import Reviewer

STRUCTURES = {
    "auto": "Find out from the mask",
    "network": "Network: vessels, roads, cracks",
    "tree": "Tree: neurons, roots, airways",
    "regions": "Regions: cells, grains, line art",
    "fibres": "Fibres: filaments, contour lines",
}
CONTROLS = {
    "axes": "Axes",
    "spacing": "Voxel size",
    "invert": "Invert",
    "threshold": "Threshold",
    "mask_class": "Class",
}


@contextmanager
def in_plain_words() -> Iterator[None]:
    """Where an image is unclear, name the dock's control in place of the command's option."""
    try:
        yield
    except UnclearError as error:
        cause = re.split(r"(?<=\.) ", str(error))[0]
        raw = " For a raw picture, tick “Find ridges”." * ("--ridges" in str(error))
        raise UnclearError(f"{cause} Set “{CONTROLS[error.setting]}”.{raw}", error.setting) from None


def axes_title(axes: str) -> str:
    stacks = {"t": "Separate planes", "z": "Volume", "tz": "Series of volumes"}
    stack = stacks.get("t" * ("t" in axes) + "z" * ("z" in axes))
    title = " with ".join(filter(None, [stack, "channels" * ("c" in axes)])) or "one plane"
    return f"{title.capitalize()} ({', '.join(axes)})"


def outcome(layer: Layer, request: GapRequest, proposals: list[Proposal], blank: str) -> str:
    """What a search has found. `blank` is the mask's `blank_state`."""
    kinds = [bridge.kind for proposal in proposals for bridge in proposal.bridges]
    count = len(kinds) - (loops := kinds.count(CUT))
    if request.keypoints is not None and len(request.keypoints) < 2:
        return "A curve needs two keypoints. On their layer: press, drag to aim, and release."
    if request.keypoints is not None:
        return f"Traced {counted(count, 'curve')}. They follow the keypoints as you edit those."
    notes = [f"Proposed {counted(count, 'bridge')}." if count else "Found no gap to bridge."]
    if loops:
        notes.append(f"A tree has no loops: Next offers {counted(loops, 'cut')}.")
    if request.options["structure"] == "auto" and not blank:
        [(structure, _)] = Counter(proposal.structure for proposal in proposals).most_common(1)
        notes.append(f"The structure was taken as “{structure}”.")
    if blank:
        notes.append(f"The mask is {blank}.")
    elif looks_whole(proposals):
        notes.append("The mask looks whole.")
    notes += dict.fromkeys(remark for proposal in proposals for remark in proposal.remarks)
    if count and request.picture is not None and not any(proposal.steered for proposal in proposals):
        notes.append("The curves do not show in the image to steer by, so it had no effect.")
    if count > MOST_DRAWN:
        notes.append(f"At most {MOST_DRAWN:,} are drawn at a time. Zoom in to see the others.")
    if is_huge(layer):
        rows, cols = request.crop.shape[-2:]
        notes.append(f"Only the {rows:,} × {cols:,} pixels in view were searched, and Apply covers those.")
    return " ".join(notes)


def picture_missing(origin: Origin) -> str:
    name = origin.image_name or (origin.image_path.name if origin.image_path else "a picture")
    return f"These bridges were steered by {name}. Open it, or a new search will go without."


def tally(reviewer: Reviewer, outdated: bool) -> str:
    """How a review stands."""
    if outdated:
        return "Out of date: the mask or a setting has changed."
    kept, every = ([bridge.kind == CUT for bridge in some] for some in (reviewer.kept, reviewer.review))
    bridges = f"{kept.count(False):,} of {counted(every.count(False), 'bridge')} kept"
    cuts = f", {counted(sum(kept), 'cut')}" * any(kept)
    return f"{bridges}{cuts}, {len(reviewer.in_doubt):,} in doubt."


def details(reviewer: Reviewer) -> str:
    """Two lines on what is under review, or on what to do next."""
    if (bridge := reviewer.current) is not None:
        if bridge.kind == CUT and reviewer.review[bridge] == OPEN:
            return "The weakest place in a loop.\nAccept to cut it, or reject to keep it."
        (first, last), verdict = bridge.labels, reviewer.review[bridge]
        facts = ["Not judged yet." if verdict == OPEN else f"{verdict.capitalize()}."]
        if first != last:
            facts.append(f"It joins labels {first} and {last}.")
        elif (effect := reviewer.review.effects.get(bridge)) is not None:
            facts.append(f"Effect: {effect:.0f} px of curve.")
        summary = f"Confidence {bridge.confidence:.2f}, {bridge.length:.0f} px, {bridge.kind}."
        return f"{summary}\n{' '.join(facts)}"
    if reviewer.selected:
        return f"{counted(len(reviewer.selected), 'bridge')} selected.\nAccept or reject them all at once."
    if reviewer.source is None:
        return "To apply these bridges,\nopen the mask that they belong to."
    if reviewer.in_doubt:
        return "Next goes to the one that matters most.\nOr click any bridge."
    return "Nothing is in doubt. Press Apply,\nor Next to go through the others."


def traced(trace: Bridge, crop: Crop) -> str:
    length, width = _sized(trace.length, crop), _sized(trace.width, crop)
    return f"Traced {length}, {width} wide, with a confidence of {trace.confidence:.2f}."


def painted_traces(traces: Sequence[Bridge], crop: Crop, name: str) -> str:
    total = _sized(sum(trace.length for trace in traces), crop)
    return f"Painted {counted(len(traces), 'trace')}, {total} in all, into the new layer “{name}”."


def cut(cuts: Sequence[Bridge]) -> str:
    return f"Made {counted(len(cuts), 'cut')}, in red. Press Apply." if cuts else "There is nothing to cut."


def _sized(pixels: float, crop: Crop) -> str:
    return f"{figure(float(f'{pixels * min(crop.spacing):.3g}'))} {_unit(crop)}"


def _unit(crop: Crop) -> str:
    unit = crop.raster.frame.unit
    return "px" if unit == NO_UNIT else METRES[unit][1] if unit in METRES else unit


def painted(count: int, cuts: int, name: str, adrift: Sequence[str]) -> str:
    """`adrift` has the verdicts of the bridges that were left out."""
    what = counted(len(adrift), "bridge" if OPEN in adrift else "accepted bridge")
    left_out = f" Left out {what} whose curve is gone from the mask." if adrift else ""
    made = f" and made {counted(cuts, 'cut')} in" if cuts else " into"
    return f"Painted {counted(count, 'bridge')}{made} the new layer “{name}”.{left_out}"


RETOUCHED = (
    "Measured again, with what you painted in the result. Export it to keep that: "
    "a review saves only what is painted in the input."
)


def labelled(what: str, count: int) -> str:
    return f"Labelled {counted(count, what[:-1])}. Their sizes are in the layer's features, and under Export."


def numbers(columns: Mapping[str, Mapping[str, float]], crop: Crop, outdated: bool) -> str:
    """A table in HTML, with a row for each number of the first column."""
    px, axes = escape(_unit(crop)), len(crop.spacing)
    area = "area" if axes == 2 else "volume"
    titles = {name: f"{name.capitalize()} ({px})" for name in ("length", "missed", "invented")} | {
        "f1": "F1",
        "area": f"{area.capitalize()} ({px}{'²³'[axes - 2]})",
        "length_density": f"Length per {area}",
        "junction_density": f"Junctions per {area}",
    }
    rows = [["<b>Out of date</b>" * outdated, *columns]]
    for name in next(iter(columns.values())):
        figures = (figure(one[name]) if name in one else "" for one in columns.values())
        rows.append([titles.get(name, name.capitalize()), *figures])
    cells = "<tr><td>{}</td>" + "<td align=right>{}</td>" * len(columns) + "</tr>"
    return f"<table width=100%>{''.join(cells.format(*row) for row in rows)}</table>"


def figure(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= value < 1e7 else f"{value:.4g}"
