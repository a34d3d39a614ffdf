"""What speaks for and against each candidate."""

import numpy as np

from ...angles import to_angles, to_steps, turn
from ...detect.skeleton import Skeleton
from ..likelihood import likely_paths
from .candidates import Candidates, walks
from .canvas import Canvas
from .ends import Ends, P
from .guide import Guide, normals
from .model import GapModel
from .pieces import DEPTH, explore

POINTS = 17  # on each path


def measure(canvas: Canvas, skeleton: Skeleton, ends: Ends, found: Candidates, model: GapModel, guide: Guide | None, original):
    """Each candidate's path, width and cues."""
    one, other = ends[found.first], ends[found.second]
    paired = found.second >= 0
    offsets = (found.targets - one.positions) * canvas.aspect
    walk = walks(ends, found.first, found.second, offsets, model.sigma2)
    paths = likely_paths(offsets, walk.leaving, walk.arriving, POINTS)
    length = walk.length
    if guide is not None:
        paths, detour = guide.steer(one.positions, paths, length, model.sigma2)
    far_width = np.where(paired, other.widths, 2 * skeleton.radii[found.nodes] - 0.5)
    widths = np.where(paired, np.minimum(one.widths, far_width), np.minimum(one.widths, far_width + 1))

    order = np.argsort(found.first, kind="stable")
    routes = np.empty(len(found))
    routes[order] = explore(skeleton.neighbours, one.nodes[order], found.nodes[order])[1]
    extents = explore(skeleton.neighbours, ends.nodes, ends.nodes)[0]
    sideways = normals(paths)
    covered = canvas.covers(one.positions, paths)
    inner = np.abs(np.linspace(-1, 1, POINTS)) * length[:, None] / 2 < length[:, None] / 2 - 1.5
    flank = sideways * (widths / 2 + 2)[:, None, None]
    beside = canvas.covers(one.positions, paths + flank) | canvas.covers(one.positions, paths - flank)
    flank = sideways * (widths / 2 + 5)[:, None, None]
    beside2 = canvas.covers(one.positions, paths + flank) | canvas.covers(one.positions, paths - flank)
    steps = offsets / np.maximum(np.linalg.norm(offsets, axis=1, keepdims=True), 1e-9)
    distance = np.linalg.norm(offsets, axis=1)
    clear = canvas.run(canvas.moved(one.positions, steps * 1.5), steps, length.max(initial=0), inside=False)

    def both(values: np.ndarray) -> np.ndarray:
        return np.where(paired, (values[found.first] + values[found.second]) / 2, values[found.first])

    def least(values: np.ndarray) -> np.ndarray:
        return np.where(paired, np.minimum(values[found.first], values[found.second]), values[found.first])

    ratio = np.log((far_width + 1) / (one.widths + 1))
    chord = to_angles(offsets)
    a, b = np.radians(turn(chord, one.angles)), np.radians(turn(chord, other.angles + 180)) * paired
    cues = {
        "base": np.ones(len(found)),
        "bending": np.log1p(walk.bending / P["nu"]),
        "spread": walk.log_spread,
        "length": length / 20,
        "loglength": np.log(length + 2),
        "angles": np.abs(a) + np.abs(b),
        "maxangle": np.maximum(a**2, b**2),
        "mismatch": np.where(paired, np.abs(ratio), np.maximum(-ratio, 0)),
        "thicker": np.where(paired, 0, np.maximum(ratio, 0)),
        "thick": both(np.log((ends.widths + 1) / (model.width + 1))),
        "thin": least(np.minimum(np.log((ends.widths + 1) / (model.width + 1)), 0)),
        "width": both(np.log(ends.widths + 1)),
        "taper": both(np.minimum(ends.tapers, 1.2)),
        "stem": both(np.log(ends.stems)),
        "minstem": least(np.log(ends.stems)),
        "sd": both(np.log(ends.angle_sds)),
        "piece": least(np.log(extents / DEPTH)),
        "loose": least(extents) < DEPTH,
        "bothloose": both(1.0 * (extents < DEPTH)),
        "loop": routes < DEPTH,
        "shortloop": np.minimum(np.log((routes + 1) / DEPTH), 0),
        "detour": np.where(routes < DEPTH, np.minimum((length + widths + 2) / (routes + 1), 1), 0),
        "covered": (covered & inner).mean(axis=1),
        "crosses": clear < distance - 4,
        "beside": (beside & inner).mean(axis=1),
        "beside2": (beside2 & inner).mean(axis=1),
        "broken": np.full(len(found), np.log(model.broken / (1 - model.broken))),
        "tau": np.full(len(found), np.log(np.clip(model.tau, 20, 1000) / 100)),
        "sigma": np.full(len(found), np.log(model.sigma2 + 0.001) + 5),
        "fork": ~paired & ~canvas.read(original, skeleton.pixels[found.nodes], np.zeros((len(found), 1, 2)))[:, 0],
    }
    if guide is not None:
        floors = guide.floors(one.positions)
        evidence = guide.evidence(one.positions, floors, paths)
        flank = sideways * (widths / 2 + 2.5)[:, None, None]
        left, right = (guide.evidence(one.positions, floors, paths + side * flank) for side in (1, -1))
        mean = evidence[:, 1:-1].mean(axis=1)
        cues |= {
            "g_base": np.full(len(found), 1 / (1 + 5 * model.shading.noise)),
            "g_mean": mean,
            "g_sum": mean * length / 20,
            "g_low": np.sort(evidence, axis=1)[:, :4].mean(axis=1),
            "g_ridge": (evidence - np.maximum(left, right)).mean(axis=1),
            "g_ridge2": (evidence - (left + right) / 2).mean(axis=1),
            "g_ridgesum": (evidence - (left + right) / 2).mean(axis=1) * length / 20,
            "g_detour": np.log1p(detour),
            "g_len": np.log(length + 2) / (1 + 5 * model.shading.noise),
            "g_bend": cues["bending"] / (1 + 5 * model.shading.noise),
        }
    return paths, widths, cues
