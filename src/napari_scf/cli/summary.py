"""The table of a batch's results, from which it can also resume."""

import csv
import io
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ..core import disk
from ..io.tables import LONGEST_TABLE, as_text, write_table
from .ledger import stamp

_SAVING_SHARE = 0.02  # of the time, at most, so that a long batch is not slowed by its growing table
_FIRST, _LAST = ("input", "status"), ("seconds", "message", "output", "options")
_STAMPS = "input_stamp", "output_stamp"


class Summary:
    """A row for each input, earlier runs' included. Columns that the user has added are kept."""

    def __init__(self, path: Path, figures: Sequence[str], overwrite: bool) -> None:
        self.path = path
        self._header = [*_FIRST, *figures, *_LAST, *_STAMPS]
        self._rows: dict[str, dict[str, Any]] = {}
        self._added: list[str] = []
        self._due, self._as_read = 0.0, stamp([path])
        if path.exists():
            rows = csv.DictReader(io.StringIO(disk.read_text(path, LONGEST_TABLE), newline=""), restval="")
            if {*_FIRST, *_LAST} <= set(rows.fieldnames or ()):
                self._rows = {row["input"]: row for row in rows}
                self._added = [name for name in rows.fieldnames or () if name not in self._header]
                self._header += self._added
            elif not overwrite:
                raise ValueError(f"{path} is not this command's summary. Move it, or add --overwrite.")

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other runs from this table and its results. The system frees them if this one is killed."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        busy = f"Another run is writing to {self.path.parent}. Wait for it, or choose another --out."
        try:
            lock = FileLock(self.path.with_name(f".{self.path.stem}.lock")).acquire(timeout=0)
        except Timeout as error:
            raise ValueError(busy) from error
        with lock:
            if stamp([self.path]) != self._as_read:
                raise ValueError(busy)
            yield

    @staticmethod
    def cell(path: Path) -> str:
        """A path as the table holds it."""
        return as_text(str(path).encode(errors="backslashreplace").decode())

    def row(self, source: Path) -> Mapping[str, Any]:
        """What is recorded of an input. It is empty for a new one."""
        return self._rows.get(self.cell(source.resolve()), {})

    def update(self, source: Path, **cells: Any) -> None:
        """Replace an input's row."""
        name = self.cell(source.resolve())
        old = self._rows.get(name, {})
        self._rows[name] = {"input": name, **{column: old.get(column, "") for column in self._added}, **cells}

    def release(self, outputs: Mapping[str, Path]) -> None:
        """Drop the rows that claim results which are about to be made from other inputs, given by result."""
        self._rows = {
            name: row
            for name, row in self._rows.items()
            if row["output"] not in outputs or name == self.cell(outputs[row["output"]].resolve())
        }

    def save_if_due(self) -> None:
        """Write the table, unless that was done only just now."""
        if time.monotonic() >= self._due:
            self.save()

    def save(self) -> None:
        """Write the table."""
        start = time.monotonic()
        rows = ([row.get(name, "") for name in self._header] for row in self._rows.values())
        write_table(self.path, self._header, rows)
        self._due = start + (time.monotonic() - start) / _SAVING_SHARE
