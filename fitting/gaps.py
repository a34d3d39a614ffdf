"""Fit the gap closer's built-in weights: ``python -m fitting.gaps [FOLDER ...]``.

It is seeded. It learns from generated curves, and from the masks in any folders (see `trials.real`). With
``--leave-out``, it also fits without each folder in turn, for `benchmarks.gaps` to score.
"""

import argparse
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from napari_scf.core.tasks import ignore_progress
from napari_scf.core.vectors import length
from napari_scf.gaps import search
from napari_scf.gaps.candidates import Candidates, list_candidates, sources
from napari_scf.gaps.choice import Chooser, Weighed
from napari_scf.gaps.cues import Cues, cues_of_ends, cues_of_rivals
from napari_scf.gaps.curves import Curves
from napari_scf.gaps.faint import stretches
from napari_scf.gaps.learning import Truth
from napari_scf.gaps.options import Options
from napari_scf.gaps.survey import survey
from napari_scf.gaps.weights import BUILT_IN, Network, table, write_networks

from . import trials
from .trials import Trial

SCREEN, JUDGE, TRACER = (32, 16), (64, 32), (16,)  # hidden units
# Many wrong bridges miss by little, or lose to a better one. This weight offsets that.
WRONG = 0.6
WRONG_STRETCH = 3
MEMBERS = 4  # of the judge
PASSES = 0.6, 0.35, 1  # the screen's least confidence in each
SHARES = {"drawings": 2.5, "generated 2D": 1.0, "generated 3D": 0.4}  # of the loss; a folder has 1
KINDS = {"natural": 3, "guided": 3, "speckled": 0.5, "faded": 0.5}  # the weight of a trial; the others have 1


@dataclass
class Look:
    """One pass over a trial: its candidates, their cues, and which are right."""

    curves: Curves
    found: Candidates
    cues: Cues
    right: np.ndarray


@dataclass
class Lesson:
    name: str
    kind: str
    structure: str
    looks: list[Look]
    traced: tuple[Cues, np.ndarray] | None = None  # the cues of its faint stretches, and which are right


def all_trials(folders: Sequence[Path], scale: float = 1) -> Iterator[Trial]:
    """Always the same ones. `scale` sets the number of generated ones."""
    generated = (
        trials.tangles(np.random.default_rng(1), round(8 * scale), round(3 * scale)),
        trials.drawings(np.random.default_rng(2), round(3600 * scale)),
    )
    return chain(*generated, *(trials.from_folder(folder, np.random.default_rng(3), 2) for folder in folders))


def lessons(given: Iterable[Trial], screen: Network | None) -> Iterator[Lesson]:
    """Go through each trial as `search` does, choosing bridges by the screen.

    The candidates that pass it are kept, with the cues of their paths. With no screen yet, all are kept, and
    right bridges are chosen. Then only the candidates that meet those count, as the rest would be biased.
    """
    random, truth, last = np.random.default_rng(4), None, None
    for trial in given:
        if trial.truth is not last:
            truth, last = Truth(trial.truth, trial.aspect, trial.tolerance), trial.truth
        curves, looks, guide = Curves.of(trial.mask, trial.aspect), [], None
        reach = search.usual_reach(curves) * (random.choice([1, 3]) if trial.name == "drawings" else 1)
        chooser = Chooser(
            curves, Options.checked(trial.mask.ndim, None, trial.aspect, "auto", None, "keep"), reach
        )
        tips = np.flatnonzero(sources(curves))
        for least in PASSES[: 3 if screen else 2]:
            found = list_candidates(curves, tips, reach)
            cues = cues_of_ends(curves, found)
            cues = dict(zip(cues, table(cues, tuple(cues)).T, strict=True))
            odds = screen(cues) if screen else -cues["bending"] - cues["log length"]
            if screen:
                kept = odds > search.HOPELESS
                guide = guide if looks else search.guide_for(curves, trial.image, found, odds)
                found, odds, cues = found[kept], odds[kept], {name: cue[kept] for name, cue in cues.items()}
                paths, along = search.paths_and_cues(curves, found, guide)
                cues |= along
            else:
                if looks:
                    new = cues["to bridge"] + cues["from bridge"] > 0
                    found, odds, cues = found[new], odds[new], {name: cue[new] for name, cue in cues.items()}
                paths = found.paths(curves)
            right = are_right(truth, curves, found, paths)
            looks.append(Look(curves, found, {name: np.float16(cue) for name, cue in cues.items()}, right))
            chances = expit(odds) if screen else right * (0.8 + 0.1 * np.tanh(odds / 4))
            weighed = Weighed(found, paths, found.widths(curves), 0.999 * chances, odds[:, None])
            chosen = chooser.choose(curves, weighed, "network", least)
            if not len(chosen):
                break
            curves, tips = search.advanced(curves, chosen, found[:0])
            vars(looks[-1].curves).pop("tree", None)  # to save memory
        lesson = Lesson(trial.name, trial.kind, trial.structure, looks)
        if (
            guide
            and trial.kind in ("guided", "faded")
            and (faint := stretches(curves, guide, ignore_progress))
        ):
            lesson.traced = faint.cues, truth.lacks(curves.bitmap, faint.paths)
        yield lesson


def are_right(truth: Truth, curves: Curves, found: Candidates, paths: np.ndarray) -> np.ndarray:
    """A right bridge follows the truth, and joins what the mask does not join nearby."""
    right = 2 * truth.ways(paths) + 3 * (found.widths(curves) + found.far_widths(curves)) + 8 < found.ways
    right[right] = truth.lacks(curves.bitmap, paths[right])
    right[right] = ~overshoots(curves, found[right], paths[right])
    right[right] = ~outdone(truth, curves, found[right], paths[right])
    return right


def overshoots(curves: Curves, right: Candidates, paths: np.ndarray) -> np.ndarray:
    """Which of some right candidates pass by a tip that one of their ends could rightly have joined."""
    ends, result = curves.ends, np.zeros(len(right), bool)
    pairs = right[(right.second >= 0) & ends.free[right.second]]
    partners = defaultdict(list)
    for one, other in zip(pairs.first.tolist(), pairs.second.tolist(), strict=True):
        partners[one].append(other)
        partners[other].append(one)
    for row, (one, other) in enumerate(zip(right.first.tolist(), right.second.tolist(), strict=True)):
        if tips := [tip for tip in partners[one] + partners[other] if tip not in (one, other)]:
            away = length(ends.positions[tips, None] - paths[row])
            passed = away.min(axis=1) < ends.widths[tips] / 2 + 1.5
            if other >= 0 and ends.free[other]:  # Tips that lie side by side are equally good.
                passed &= away.min(axis=1) + 1 < away[:, [0, -1]].min(axis=1)
            result[row] = passed.any()
    return result


def outdone(truth: Truth, curves: Curves, right: Candidates, paths: np.ndarray) -> np.ndarray:
    """Which of some right candidates a smooth bridge between tips makes needless.

    Those are corners that fit no better than it does, and bridges to a side that it crosses.
    """
    result, misses = np.zeros(len(right), bool), truth.curves.tree.query(paths)[0].mean(axis=1)
    for row in np.flatnonzero((right.second >= 0) & curves.ends.free[right.second] & ~right.kinked):
        twins = (right.first == right.first[row]) & (right.second == right.second[row]) & right.kinked
        result |= twins & (misses > misses[row] - 0.1)
        sides = np.flatnonzero(
            ((right.first == right.first[row]) | (right.first == right.second[row])) & (right.second < 0)
        )
        result[sides] |= length(right.stops[sides, None] - paths[row]).min(axis=1) < curves.scale / 2 + 1
    return result


def judge_rows(lesson: Lesson, screen: Network) -> Iterator[tuple[Cues, np.ndarray]]:
    """The cues of each look, with those that depend on the screen."""
    whole = None
    for look in lesson.looks:
        odds = screen(look.cues)
        whole = whole or survey(look.curves, look.found, odds, lesson.structure)
        yield (
            look.cues | cues_of_rivals(look.curves, look.found, odds) | whole.cues(look.cues["log length"]),
            look.right,
        )


def harm(cues: Cues, right: np.ndarray) -> np.ndarray:
    """The weight of each row. A wrong bridge does the more harm, the longer it is than usual."""
    if "longer than usual" in cues:
        return np.where(
            right, 1, WRONG * np.exp(np.clip(np.float32(cues["longer than usual"]), -1.5, 1.5) / 2)
        )
    if "furthest" in cues:  # A faint stretch counts by its length. Most join nothing, so they gain less.
        return np.exp(np.float32(cues["log length"])) * np.where(right, 1, WRONG_STRETCH)
    return np.ones(len(right))


def fit(
    parts: Sequence[tuple[Lesson, Cues, np.ndarray]],
    hidden: tuple[int, ...],
    members: int,
    rows: int,
    epochs: int,
) -> Network:
    """Perceptrons that tell right from wrong. Each epoch draws `rows` rows, by each set's share."""
    names = tuple(parts[0][1])
    values = np.concatenate([table(cues, names) for _, cues, _ in parts])
    right, counts = np.concatenate([right for *_, right in parts]), [len(right) for *_, right in parts]
    # A trial counts by the root of its size, so that neither large masks nor small drawings drown the others.
    sizes = [KINDS.get(lesson.kind, 1) / np.sqrt(len(lesson.looks[0].right) + 20) for lesson, *_ in parts]
    totals: Counter[str] = Counter()
    for (lesson, *_), size, count in zip(parts, sizes, counts, strict=True):
        totals[lesson.name] += size * count
    chances = np.repeat(
        [
            size * SHARES.get(lesson.name, 1) / totals[lesson.name]
            for (lesson, *_), size in zip(parts, sizes, strict=True)
        ],
        counts,
    )
    chances *= np.concatenate([harm(cues, right) for _, cues, right in parts])
    chances /= chances.sum()
    random = np.random.default_rng(5)
    sample = values[random.choice(len(right), 100_000, p=chances)]
    means, sds = sample.mean(axis=0), sample.std(axis=0) + np.float32(0.15)
    values = np.clip((values - means) / sds, -5, 5)
    fitted = []
    for member in range(members):
        model = MLPClassifier(hidden, alpha=0.03, batch_size=512, random_state=member, shuffle=False)
        for epoch in range(epochs):
            picks = random.choice(len(right), rows, p=chances)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                model.partial_fit(values[picks], right[picks], classes=[False, True])
            model._optimizer.learning_rate_init = 0.003 * (1 - (epoch + 1) / (epochs + 0.2))
        fitted.append(
            [
                np.r_[weights, [biases]]
                for weights, biases in zip(model.coefs_, model.intercepts_, strict=True)
            ]
        )
    return Network(names, means, sds, tuple(map(np.stack, zip(*fitted, strict=True))))


def fit_screen(given: Sequence[Lesson]) -> Network:
    return fit(
        [(lesson, look.cues, look.right) for lesson in given for look in lesson.looks], SCREEN, 1, 300_000, 12
    )


def fit_judge(given: Sequence[Lesson], screen: Network, members: int = MEMBERS) -> Network:
    return fit(
        [(lesson, *rows) for lesson in given for rows in judge_rows(lesson, screen)],
        JUDGE,
        members,
        200_000,
        12,
    )


def fit_tracer(given: Sequence[Lesson]) -> Network:
    """In a picture that was made from the truth, every ridge is right. So those all count as one set."""
    traced = [
        (replace(lesson, name="faded") if lesson.kind == "faded" else lesson, *lesson.traced)
        for lesson in given
        if lesson.traced
    ]
    return fit(traced, TRACER, MEMBERS, 30_000, 8)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", nargs="*", type=Path, metavar="FOLDER")
    parser.add_argument("--output", type=Path, default=BUILT_IN)
    parser.add_argument(
        "--leave-out", type=Path, metavar="FOLDER", help="where to write the weights without each set"
    )
    options = parser.parse_args()
    folders = [folder.resolve() for folder in options.folders]
    first = list(lessons(islice(all_trials(folders), None, None, 2), None))  # The screen needs less.
    screen = fit_screen(first)
    second = list(lessons(all_trials(folders), screen))
    write_networks(options.output, screen, fit_judge(second, screen), fit_tracer(second))
    for folder in folders if options.leave_out else ():
        options.leave_out.mkdir(exist_ok=True)
        screen = fit_screen([lesson for lesson in first if lesson.name != folder.name])
        others = [lesson for lesson in second if lesson.name != folder.name]
        write_networks(
            options.leave_out / f"{folder.name}.npz", screen, fit_judge(others, screen), fit_tracer(others)
        )


if __name__ == "__main__":
    main()
