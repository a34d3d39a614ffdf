"""Run one step over many files: go on past bad ones, keep a summary, and resume."""

import json
import time
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import typer

from ..core.tasks import Progress
from . import compute, terminal
from .inputs import SUMMARY_ENDING, find_inputs, stem_of
from .plan import Job, check_apart, names_a_file, plan
from .step import Step
from .summary import Summary

DONE, FAILED, SKIPPED = "done", "failed", "skipped"


@dataclass(frozen=True)
class Batch:
    """The options that every batch has."""

    inputs: Sequence[str]
    out: Path
    resume: bool
    overwrite: bool
    scheduler: str | None = None
    threads: int | None = None

    def run(self, step: Step) -> None:
        """Do the step for each input. If any fails, end the command with `SOME_FAILED`."""
        options = json.dumps(step.options(), default=str)
        with terminal.refusing():
            summary = Summary(self._summary_path(step), step.figures, self.overwrite)
            jobs = self._jobs(step, summary)
            waiting = [job for job in jobs if self._is_due(job, summary, options)]
            statuses = Counter({SKIPPED: len(jobs) - len(waiting)})
            with compute.scheduler(self.scheduler, self.threads):
                summary.path.parent.mkdir(parents=True, exist_ok=True)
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
        if names_a_file(self.out) and self.out.suffix.lower() not in step.writes:
            raise ValueError(f"--out must be a folder, or end in {' or '.join(step.writes)}.")
        sources = find_inputs(self.inputs, step.also_reads)
        jobs = plan(sources, self.out, step.endings, step.companions())
        # Results that an earlier run left among the inputs are not inputs.
        results = {path.resolve() for job in jobs if summary.row(job.source) for path in job.outputs.values()}
        results -= {job.source.resolve() for job in jobs if summary.row(job.source)}
        if len(kept := [source for source in sources if source.resolve() not in results]) < len(sources):
            jobs = plan(kept, self.out, step.endings, step.companions())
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
        if self.resume and ours and row["options"] == options:
            return row["status"] != DONE or len(existing) < len(job.outputs) or _is_stale(job)
        if existing and not self.overwrite:
            if not self.resume:
                advice = "Add --resume to skip what is done, or --overwrite to do it again."
                raise ValueError(f"{existing[0]} exists. {advice}")
            reason = "was made with other options" if ours else f"is not from {job.source}"
            raise ValueError(f"{existing[0]} {reason}. Add --overwrite, or choose another --out.")
        return True


def _is_stale(job: Job) -> bool:
    written = min(path.stat().st_mtime for path in job.outputs.values())
    return any(path.exists() and path.stat().st_mtime > written for path in job.inputs)


def _main_output(job: Job, summary: Summary) -> str:
    return summary.cell(next(iter(job.outputs.values())).relative_to(summary.path.parent))


def _run_all(step: Step, jobs: list[Job], summary: Summary, options: str) -> list[str]:
    statuses = []
    # Listed first, so that after a kill it is known whose the outputs are.
    for job in jobs:
        summary.update(job.source, status="waiting", output=_main_output(job, summary), options=options)
    summary.save()
    try:
        with terminal.progress_bars() as shown, terminal.bar(shown, "All files") as overall:
            for number, job in enumerate(jobs, 1):
                with terminal.bar(shown, job.source.name) as progress:
                    cells = _attempt(step, job, progress)
                summary.update(job.source, **cells, output=_main_output(job, summary), options=options)
                summary.save_if_due()
                statuses.append(cells["status"])
                _report(f"[{number}/{len(jobs)}] {job.source}", step, cells)
                overall(number / len(jobs))
    finally:
        summary.save()
    return statuses


def _attempt(step: Step, job: Job, progress: Progress) -> dict[str, Any]:
    """Do one job, and give the cells of its row."""
    start = time.monotonic()
    with warnings.catch_warnings(record=True) as notes, compute.reporting(progress):
        warnings.simplefilter("always", UserWarning)
        try:
            next(iter(job.outputs.values())).parent.mkdir(parents=True, exist_ok=True)
            cells: dict[str, Any] = dict(zip(step.figures, step.run(job, progress), strict=True))
            cells |= {"status": DONE, "message": " ".join(dict.fromkeys(str(note.message) for note in notes))}
        except Exception as error:  # Whatever is wrong with one file, the others are still wanted.
            cells = {"status": FAILED, "message": terminal.explain(error).removeprefix(f"{job.source}: ")}
    return cells | {"seconds": round(time.monotonic() - start, 2)}


def _report(title: str, step: Step, cells: dict[str, Any]) -> None:
    if cells["status"] == FAILED:
        terminal.say(f"{title} failed: {cells['message']}", "red")
    else:
        line = f"{title}: {cells[step.figures[0]]:,} {step.figures[0]}. {cells['message']}"
        terminal.say(line.strip(), "yellow" if cells["message"] else "")
