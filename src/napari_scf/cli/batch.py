"""Run one step over many files: go on past bad ones, keep a summary, and resume."""

import json
import time
import warnings
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import typer

from ..core.tasks import Progress
from ..io.formats import suffix_of
from . import compute, terminal
from .inputs import SUMMARY_ENDING, find_inputs, stem_of
from .loading import loading_libraries
from .plan import Job, check_apart, names_a_file, plan
from .step import Step
from .summary import Summary, stamp

DONE, FAILED, SKIPPED = "done", "failed", "skipped"


@dataclass(frozen=True)
class Batch:
    """The options that every batch has."""

    inputs: Sequence[str]
    out: Path
    resume: bool
    overwrite: bool
    scheduler: str | None = None

    def run(self, step: Step) -> None:
        """Do the step for each input. If any fails, end the command with `SOME_FAILED`."""
        options = json.dumps(step.options(), default=str)
        with terminal.refusing():
            summary = Summary(self._summary_path(step), step.figures, self.overwrite)
            jobs = self._jobs(step, summary)
            waiting = [job for job in jobs if self._is_due(job, summary, options)]
            statuses = Counter({SKIPPED: len(jobs) - len(waiting)})
            with compute.cluster(self.scheduler), summary.held():
                statuses.update(_run_all(step, waiting, summary, options))
        counts = (f"{statuses[status]} {status}" for status in (DONE, SKIPPED, FAILED) if statuses[status])
        terminal.say(f"{', '.join(counts)}. See {summary.path}")
        if statuses[FAILED]:
            raise typer.Exit(terminal.SOME_FAILED)

    def _summary_path(self, step: Step) -> Path:
        if names_a_file(self.out):
            return self.out.with_name(f"{stem_of(self.out)}_{step.name}{SUMMARY_ENDING}")
        if self.out.is_file():
            raise ValueError(f"--out {self.out} is a file, not a folder.")
        return self.out / (step.name + SUMMARY_ENDING)

    def _jobs(self, step: Step, summary: Summary) -> list[Job]:
        if names_a_file(self.out) and suffix_of(self.out) not in step.writes:
            raise ValueError(f"--out must be a folder, or end in {' or '.join(step.writes)}.")
        sources = find_inputs(self.inputs, step.reads)
        jobs = plan(sources, self.out, step.endings, step.companions)
        # Results that an earlier run left among the inputs are not inputs.
        results = {path.resolve() for job in jobs if summary.row(job.source) for path in job.outputs.values()}
        results -= {job.source.resolve() for job in jobs if summary.row(job.source)}
        if len(kept := [source for source in sources if source.resolve() not in results]) < len(sources):
            jobs = plan(kept, self.out, step.endings, step.companions)
        check_apart(
            [path for job in jobs for path in job.inputs],
            [summary.path, *(path for job in jobs for path in job.outputs.values())],
        )
        return jobs

    def _is_due(self, job: Job, summary: Summary, options: str) -> bool:
        """Whether the job is to be done. If that needs leave to overwrite, it is an error."""
        existing = [path for path in job.outputs.values() if path.exists()]
        row = summary.row(job.source)
        ours = row.get("output") == _main_output(job, summary)
        untouched = not job.result.exists() or row.get("output_stamp", "") in ("", stamp([job.result]))
        if self.resume and ours and untouched and row["options"] == options:
            whole = row["status"] == DONE and len(existing) == len(job.outputs)
            return not whole or row.get("input_stamp") != stamp(job.inputs)
        if existing and not self.overwrite:
            if not self.resume:
                advice = "Add --resume to skip what is done, or --overwrite to do it again."
                raise ValueError(f"{existing[0]} exists. {advice}")
            reason = "was made with other options" if untouched else "has changed since it was made"
            reason = reason if ours else f"is not from {job.source}"
            raise ValueError(f"{existing[0]} {reason}. Add --overwrite, or choose another --out.")
        return True


def _main_output(job: Job, summary: Summary) -> str:
    return summary.cell(job.result.relative_to(summary.path.parent))


def _run_all(step: Step, jobs: list[Job], summary: Summary, options: str) -> list[str]:
    statuses, stamps = [], [stamp([job.result]) for job in jobs]
    summary.release({_main_output(job, summary) for job in jobs})
    # Listed first, so that after a kill it is known whose the outputs are.
    for job in jobs:
        summary.update(job.source, status="waiting", output=_main_output(job, summary), options=options)
    summary.save()
    try:
        with terminal.progress_bars() as shown, terminal.bar(shown, "All files") as overall:
            for number, job in enumerate(jobs, 1):
                with (
                    terminal.bar(shown, job.source.name) as progress,
                    loading_libraries() if number == 1 else nullcontext(),
                ):
                    cells = _attempt(step, job, stamps[number - 1], progress)
                summary.update(job.source, **cells, output=_main_output(job, summary), options=options)
                summary.save_if_due()
                statuses.append(cells["status"])
                _report(f"[{number}/{len(jobs)}] {job.source}", step, cells)
                overall(number / len(jobs))
    finally:
        summary.save()
    return statuses


def _attempt(step: Step, job: Job, expected: str, progress: Progress) -> dict[str, Any]:
    """Do one job, if its result still has the `expected` stamp, and give the cells of its row."""
    start = time.monotonic()
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always", UserWarning)
        try:
            job.result.parent.mkdir(parents=True, exist_ok=True)
            if stamp([job.result]) != expected:
                raise ValueError(f"Another program has just written {job.result}, so it is left alone.")
            cells = {"input_stamp": stamp(job.inputs)} | step.run(job, progress)
            said = dict.fromkeys(
                str(note.message) for note in notes if issubclass(note.category, UserWarning)
            )
            cells |= {"status": DONE, "message": " ".join(said), "output_stamp": stamp([job.result])}
        except Exception as error:  # Whatever is wrong with one file, the others are still wanted.
            cells = {"status": FAILED, "message": terminal.explain(error).removeprefix(f"{job.source}: ")}
    return cells | {"seconds": round(time.monotonic() - start, 2)}


def _report(title: str, step: Step, cells: dict[str, Any]) -> None:
    if cells["status"] == FAILED:
        terminal.say(f"{title} failed: {cells['message']}", "red")
    else:
        line = f"{title}: {step.describe(cells)}. {cells['message']}"
        terminal.say(line.strip(), "yellow" if cells["message"] else "")
