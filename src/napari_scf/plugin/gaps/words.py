"""What the dock says."""

from napari.layers import Layer

from ...gaps.review import OPEN
from ..common.bridge_layer import MOST_DRAWN
from ..common.placement import is_huge
from ..fields.request import counted
from .reviewer import Reviewer
from .search import Found, Search


def outcome(source: Layer, search: Search, found: Found) -> str:
    """What a search has found."""
    count = len(found.bridges)
    if search.keypoints is not None and len(search.keypoints) < 2:
        return "A curve needs two keypoints. On their layer: press, drag to aim, and release."
    if search.keypoints is not None:
        return f"Traced {counted(count, 'curve')}. They follow the keypoints as you edit those."
    notes = [f"Proposed {counted(count, 'bridge')}." if count else "Found no gap to bridge."]
    if found.inverted:
        notes.append("Most of the mask is set. If its curves are dark, invert it first.")
    if count and search.image is not None and not found.steered:
        notes.append("The curves do not show in the image to steer by, so it had no effect.")
    if count > MOST_DRAWN:
        notes.append(f"At most {MOST_DRAWN:,} are drawn at a time. Zoom in to see the others.")
    if is_huge(source):
        rows, cols = search.region.shape
        notes.append(f"Only the {rows:,} × {cols:,} pixels in view were searched, and Apply covers those.")
    if source.ndim > 2:
        notes.append("Gaps across planes are not closed.")
    return " ".join(notes)


def tally(reviewer: Reviewer | None) -> str:
    """How a review stands."""
    if reviewer is None:
        return "No bridges yet."
    review, threshold = reviewer.review, reviewer.threshold
    kept, doubtful = review.kept(threshold).sum(), review.doubtful(threshold).sum()
    return f"{kept:,} of {counted(len(review), 'bridge')} kept, {doubtful:,} in doubt."


def details(reviewer: Reviewer | None) -> str:
    """Two lines on the bridge under review, or on what to do next."""
    if reviewer is None:
        return "Once they are found, you can\nstep through the doubtful ones."
    if (bridge := reviewer.current) is not None:
        (first, last), verdict = bridge.labels, reviewer.review[bridge]
        labels = f" It joins labels {first} and {last}." if first != last else ""
        judged = "Not judged yet." if verdict == OPEN else f"{verdict.capitalize()}."
        return f"Confidence {bridge.confidence:.2f}, {bridge.length:.0f} px, {bridge.kind}.\n{judged}{labels}"
    if reviewer.source is None:
        return "To apply these bridges,\nopen the mask that they belong to."
    if reviewer.review.doubtful(reviewer.threshold).any():
        return "Press Next to check the doubtful ones,\nor click any bridge."
    return "Nothing is left in doubt. Press Apply,\nor lower the threshold to see more."


def picking(first: bool) -> str:
    """What to do while a bridge is being added."""
    return f"Click the {'first' if first else 'second'} end of the new bridge.\nEsc cancels."


def pieces(counts: tuple[int, int] | None) -> str:
    """What Apply has changed."""
    return "Pieces: {:,} before, {:,} after.".format(*counts) if counts else ""
