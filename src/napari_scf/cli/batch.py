"""Run one step over many files: go on past bad ones, keep a summary, and resume."""

import json
import time
import warnings
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import typer

from ..core import disk
from ..core.tasks import Progress
from ..io.formats import stem_of, suffix_of
from . import compute, terminal
from .inputs import SUMMARY_ENDING, find_inputs
from .ledger import Ledger, stamp
from .loading import loading_libraries
from .plan import Job, check_apart, names_a_file, plan
from .step import Step, note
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

    def run(self, step: Step) -> None:
        """Do the step for each input. If any fails, end the command with `SOME_FAILED`."""
        with terminal.refusing():
            summary = Summary(self._summary_path(step), step.figures, self.overwrite)
            run = _Run(step, json.dumps(step.options(), default=str), summary, Ledger(summary.path))
            jobs = self._jobs(step, summary)
            waiting = [job for job in jobs if self._is_due(job, run)]
            statuses = Counter({SKIPPED: len(jobs) - len(waiting)})
            with compute.cluster(self.scheduler), summary.held():
                disk.clear_drafts([summary.path, *(path for job in jobs for path in job.outputs.values())])
                statuses.update(run.all(waiting))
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
        sources = find_inputs(self.inputs, step.reads, step.reads_volumes())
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

    def _is_due(self, job: Job, run: "_Run") -> bool:
        """Whether the job is to be done. It is an error if that needs a missing ``--overwrite``."""
        existing = [path for path in job.outputs.values() if path.exists()]
        if not existing or (self.overwrite and not self.resume):
            return True
        if not self.resume:
            advice = "Add --resume to skip what is done, or --overwrite to do it again."
            raise ValueError(f"{existing[0]} exists. {advice}")
        row, inputs = run.summary.row(job.source), stamp(job.inputs)
        edited = run.edited(job)
        if row.get("output") != run.result_cell(job):
            trouble = f"{existing[0]} is not from {job.source}"
        elif row["options"] != run.options:
            trouble = f"{existing[0]} was made with other options"
        elif (
            (row["status"], row.get("input_stamp"), len(existing)) == (DONE, inputs, len(job.outputs))
            and job.result not in edited
            and run.ledger.has_made(job.result, inputs + run.options, existing)
        ):
            return False
        elif edited:
            trouble = f"{edited[0]} has changed since it was made, or is not from this command"
        else:
            return True
        if not self.overwrite:
            raise ValueError(f"{trouble}. Add --overwrite, move it away, or choose another --out.")
        return True


@dataclass(frozen=True)
class _Run:
    """A step with its `options` as JSON, and the records that are kept of it."""

    step: Step
    options: str
    summary: Summary
    ledger: Ledger

    def result_cell(self, job: Job) -> str:
        return self.summary.cell(job.result.relative_to(self.summary.path.parent))

    def edited(self, job: Job) -> list[Path]:
        """Those of a job's outputs that are not as a run left them."""
        paths = [one for one in job.outputs.values() if one.exists() and not self.ledger.is_untouched(one)]
        row = self.summary.row(job.source)
        if job.result in paths and row.get("output_stamp") == stamp([job.result]):  # There is no ledger.
            ended = job.result.stat().st_mtime + float(row["seconds"])
            return [path for path in paths if path.stat().st_mtime > ended]
        return paths

    def all(self, jobs: list[Job]) -> list[str]:
        """Do these jobs, and give their statuses."""
        summary, statuses = self.summary, []
        stamps = [{path: stamp([path]) for path in job.outputs.values()} for job in jobs]
        summary.release({self.result_cell(job): job.source for job in jobs})
        for job in jobs:  # Listed first, so that after a kill it is known whose the outputs are.
            summary.update(job.source, status="waiting", output=self.result_cell(job), options=self.options)
        summary.save()
        try:
            with terminal.progress_bars() as shown, terminal.bar(shown, "All files") as overall:
                for number, job in enumerate(jobs, 1):
                    with (
                        terminal.bar(shown, job.source.name) as progress,
                        loading_libraries() if number == 1 else nullcontext(),
                    ):
                        cells = self._attempt(job, stamps[number - 1], progress)
                    summary.update(job.source, **cells, output=self.result_cell(job), options=self.options)
                    summary.save_if_due()
                    statuses.append(cells["status"])
                    _report(f"[{number}/{len(jobs)}] {job.source}", self.step, cells)
                    overall(number / len(jobs))
        finally:
            summary.save()
        return statuses

    def _attempt(self, job: Job, expected: dict[Path, str], progress: Progress) -> dict[str, Any]:
        """Do one job, if its outputs still have the `expected` stamps, and give the cells of its row."""
        start = time.monotonic()
        with warnings.catch_warnings(record=True) as notes:
            warnings.simplefilter("always", UserWarning)
            try:
                job.result.parent.mkdir(parents=True, exist_ok=True)
                for path in expected:
                    if path.exists() and stamp([path]) != expected[path]:
                        raise ValueError(f"Another program has just written {path}, so it is left alone.")
                cells: dict[str, Any] = {"input_stamp": stamp(job.inputs)}
                recipe = cells["input_stamp"] + self.options
                with disk.watching(partial(self.ledger.record, job.result, recipe)):
                    cells |= self.step.run(job, progress)
                self._clear_outdated(job, recipe)
                messages = (str(one.message) for one in notes if issubclass(one.category, UserWarning))
                message = " ".join(dict.fromkeys(messages))
                cells |= {"status": DONE, "message": message, "output_stamp": stamp([job.result])}
            except Exception as error:  # Whatever is wrong with one file, the others are still wanted.
                cells = {"status": FAILED, "message": terminal.explain(error).removeprefix(f"{job.source}: ")}
        return cells | {"seconds": round(time.monotonic() - start, 2)}

    def _clear_outdated(self, job: Job, recipe: str) -> None:
        """Exports of an earlier result would pass for those of the new one."""
        for path in self.ledger.outdated(job.result, recipe):
            if self.ledger.is_untouched(path) and path.resolve() not in map(Path.resolve, job.inputs):
                disk.remove(path)
                note(f"{path.name} was of an earlier result, and is removed.")
            else:
                note(f"{path.name} is of an earlier result, but is kept, since you have worked with it.")


def _report(title: str, step: Step, cells: dict[str, Any]) -> None:
    if cells["status"] == FAILED:
        terminal.say(f"{title} failed: {cells['message']}", "red")
    else:
        line = f"{title}: {step.describe(cells)}. {cells['message']}"
        terminal.say(line.strip(), "yellow" if cells["message"] else "")
