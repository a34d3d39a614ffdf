"""The table of a batch's results, from which it can also resume."""

import csv
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..io.tables import as_text, write_table

_SAVING_SHARE = 0.02  # of the time, at most, so that a long batch is not slowed by its growing table


class Summary:
    """A row for each input, earlier runs' included."""

    def __init__(self, path: Path, figures: Sequence[str], overwrite: bool) -> None:
        self.path = path
        self._header = ["input", "status", *figures, "seconds", "message", "output", "options"]
        self._rows: dict[str, dict[str, Any]] = {}
        self._due = 0.0
        if path.exists():
            with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
                rows = csv.DictReader(file, restval="")
                if rows.fieldnames == self._header:
                    self._rows = {row["input"]: row for row in rows}
                elif not overwrite:
                    raise ValueError(f"{path} is not this command's summary. Move it, or add --overwrite.")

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
        self._rows[name] = {"input": name, **cells}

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
