"""What speaks for and against each candidate. docs/gap-model.md explains the cues and their weights."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from ..core.angles import to_steps
from .candidates import Candidates
from .ends import TRAIL
from .graph import DEPTH
from .guide import Guide, normals
from .model import GapModel
from .options import MAX_GAP
from .scene import POINTS, Scene

Cues = dict[str, np.ndarray]
_USUAL = GapModel()

# The log odds that each cue adds to a bridge.
WEIGHTS = {
    # What it joins
    "to tip": 1.87,
    "to corner": 0.74,
    "to side": 0.67,
    "to bridge": 1.42,
    "to side, if gaps are long": -0.89,
    "touching": 3.42,
    # The walk
    "bending": -1.09,
    "spread": -0.95,
    "log length": 1.4,
    "length": -1.85,
    "length, if wide": 0.29,
    "length, if tips fade": -1.62,
    "length, if gaps are long": 0.27,
    "length, if ends are rare": 0.24,
    "far, to tip": 0.8,
    "far, straight to side": 1.3,
    # Each of its tips
    "taper": 0.85,
    "speck": 0.81,
    "speck, by chance": -0.49,
    "short": -0.17,
    "stub, among specks": -1.05,
    "broken": 0.18,
    # The mask around it
    "third arm": 0.94,
    "loop": -0.8,
    "crowded": -1.59,
    "alongside": -1.5,
    # The image
    "evidence": 0.83,
    "evidence, to side": 1.09,
    "evidence, by length": 1.0,
    "ridge, by length": 0.71,
    "flicker": -2.86,
}


def log_odds(cues: Cues) -> np.ndarray:
    """The weighted sum of the cues."""
    return np.sum([WEIGHTS[name] * cue for name, cue in cues.items()], axis=0)


def confidence(odds: np.ndarray, model: GapModel) -> np.ndarray:
    """The chance that a bridge with these log odds is right.

    Where specks abound, some of the pieces are false themselves, and so is the best bridge between them.
    """
    return (0.99 - 0.3 * model.specks) * expit(odds + 0.35 - 0.4 * model.specks)


def cues_of_ends(scene: Scene, found: Candidates, ways_round: np.ndarray) -> Cues:
    """The cues that need no path."""
    ends, model, walks = scene.ends, scene.model, scene.walks(found)
    to_tip, to_side = scene.to_tip(found), found.second < 0
    length = walks.length / (0.4 * max(scene.max_gap, MAX_GAP))  # Whoever allows longer gaps expects them.
    far = np.maximum(length - 1, 0)
    long_gaps = np.log(model.gap / _USUAL.gap)
    stubs = np.log(12 / np.clip(ends.heights, 1, 12))
    of_each_tip = {
        "taper": 0.9 - np.minimum(ends.tapers, 1.1),
        "speck": np.maximum(np.log(10 / ends.sizes), 0),
        "stub, among specks": stubs * (model.specks - _USUAL.specks),
        "broken": np.full(len(ends), np.log(model.broken / _USUAL.broken)),
        "short": np.log(TRAIL / ends.sizes),
    }
    of_tips = {name: cue[found.first] + to_tip * cue[found.second] for name, cue in of_each_tip.items()}
    return of_tips | {
        "to tip": to_tip,
        "to corner": ~to_tip & ~to_side,
        "to side": to_side,
        "to bridge": scene.to_bridge(found) & ~to_tip,
        "to side, if gaps are long": to_side * long_gaps,
        "touching": to_side / (walks.length + 1),
        "bending": np.log1p(walks.bending / 4),
        "spread": walks.log_spread,
        "log length": np.log(walks.length + 2),
        "length": length,
        "length, if wide": length * np.log((scene.widths(found) + 1) / 4),
        "length, if tips fade": length * model.fade,
        "length, if gaps are long": length * long_gaps,
        "length, if ends are rare": length * np.log(np.clip(model.tau, 20, 1000) / _USUAL.tau),
        "far, to tip": far * to_tip,
        "far, straight to side": far * to_side * np.exp(-walks.bending),
        "speck, by chance": of_tips["speck"] * np.log1p(model.clutter * 4 * np.pi * (walks.length + 2) ** 2),
        "loop": np.log((DEPTH + 1) / (ways_round + 1)),
    }


def cues_of_forks(found: Candidates, odds: np.ndarray, count: int) -> Cues:
    """Three of the `count` ends that all face one another are a fork, which excuses a doubtful pair."""
    pairs, third = found.second >= 0, np.zeros(len(found))
    if pairs.any():
        ends = found.first[pairs], found.second[pairs]
        links = csr_array((expit(odds[pairs] + 1), ends), shape=(count, count))
        links = links + links.T
        third[pairs] = np.sqrt((links @ links)[ends])
    return {"third arm": third * expit(-odds)}


def cues_of_paths(scene: Scene, found: Candidates) -> Cues:
    """The cues from the mask and the image along each path."""
    canvas, starts, paths = scene.lines.canvas, scene.ends.positions[found.first], scene.paths(found)
    flanks = normals(paths) * (scene.widths(found) / 2 + 2.75)[:, None, None]
    lanes = np.stack([paths, paths + flanks, paths - flanks], axis=1)
    covered = canvas.covers(starts, lanes)
    inner = (1 - np.abs(np.linspace(-1, 1, POINTS))) * np.linalg.norm(found.offsets, axis=1)[:, None] > 3
    cues = {"crowded": (covered.any(axis=1) & inner).mean(axis=1), "alongside": _alongside(scene, found)}
    return cues | _cues_of_image(scene.guide, found, starts, lanes, covered[:, 0]) if scene.guide else cues


def _alongside(scene: Scene, found: Candidates) -> np.ndarray:
    """From 0 to 1, how surely the curve where a candidate arrives runs beside the one that it leaves."""
    tips = scene.ends[found.first]
    ahead = to_steps(tips.angles)
    left = to_steps(tips.angles + 90)
    aside = (found.offsets * left).sum(axis=1)
    depths = aside[:, None] + np.sign(aside)[:, None] * np.array([-0.3, 0.4, 1.1])
    across = depths[:, :, None, None] * left[:, None, None]
    back = np.arange(2, 20, 3)[:, None] * ahead[:, None, None]
    parallel = scene.lines.canvas.covers(tips.positions, across - back).any(axis=1).mean(axis=1)
    return parallel**2 * (np.abs(aside) > tips.widths / 2 + 1.2) * (tips.stems >= 10)


def _cues_of_image(
    guide: Guide, found: Candidates, starts: np.ndarray, lanes: np.ndarray, covered: np.ndarray
) -> Cues:
    """`lanes` are each path and its two flanks, and `covered` is where the path is in the mask."""
    on, left, right = np.moveaxis(guide.evidence(starts, lanes), 1, 0)
    evidence = np.average(on, axis=1, weights=1.01 - covered)
    length = np.linalg.norm(found.offsets, axis=1) / 20
    cues = {
        "evidence": evidence,
        "evidence, to side": evidence * (found.second < 0),
        "evidence, by length": evidence * length,
        "ridge, by length": (on - (left + right) / 2).mean(axis=1) * length,
        "flicker": np.abs(np.diff(on, axis=1)).mean(axis=1),
    }
    return {name: guide.shading.trust * cue for name, cue in cues.items()}
