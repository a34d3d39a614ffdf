"""Delimited text, as people and spreadsheets save it."""

import csv
import io
import itertools
import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..core import checks, disk

LONGEST_TABLE = 200 * 10**6  # bytes
_BYTES_PER_CHARACTER = 25  # of cells held as strings
_TITLE_LINES = 200  # most lines above the header
_LONGEST_HEADER = 100_000  # characters
_DELIMITERS = ",;\t| "
_UNIT = re.compile(r"(.*?)\s*(?:[(\[](.*)[)\]]|[ _](deg|degrees|rad|radians|px|[nuµμm]m))")
_GROUPED = {  # For each decimal mark, a number whose thousands are set off by something else.
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([,' ’])\d{3}(\1\d{3})*(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([.' ’])\d{3}(\1\d{3})*(,\d*)?"),
}
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_TYPOGRAPHY = str.maketrans({"−": "-", "–": "-", "\xa0": " ", "\u202f": " ", "°": None})
_SUMMARY_WORDS = ("total", "totals", "grand total", "sum", "mean", "average", "max")  # Fiji's ends in Max.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


@dataclass(frozen=True)
class Table:
    """The rows below a header, and the line on which each starts."""

    header: list[str]
    header_line: int
    delimiter: str
    rows: list[list[str]]
    lines: list[int]

    @cached_property
    def names(self) -> list[str]:
        """The header in lower case, without units."""
        return [_name_and_unit(cell)[0] for cell in self.header]

    def unit(self, name: str) -> str:
        """The unit in a column's header, as in "angle (rad)", or ""."""
        return _name_and_unit(self.header[self._index(name)])[1]

    def texts(self, name: str) -> list[str]:
        """The cells of a column."""
        index = self._index(name)
        return [row[index] if index < len(row) else "" for row in self.rows]

    def numbers(self, name: str, blank: float | None = None, small: bool = False) -> np.ndarray:
        """A column of finite numbers.

        Empty cells are an error, unless `blank` gives their value. `small` numbers have no thousands.
        """
        cells = [cell if cell.isascii() else cell.translate(_TYPOGRAPHY).strip() for cell in self.texts(name)]
        values = np.array([blank if cell == "" else _number(cell) for cell in cells], float)
        self.require(name, np.isfinite(values), "is not a number. Correct it, or delete the row")
        marks = set() if small else {match[1] for match in map(_EITHER_WAY.fullmatch, cells) if match}
        for mark in sorted(marks):
            if not self._is_decimal_mark(mark, cells):
                clear = [not (mark in cell and _EITHER_WAY.fullmatch(cell)) for cell in cells]
                advice = "Save the numbers with no thousands separator, and one decimal mark throughout"
                self.require(name, clear, f"could be decimals or thousands. {advice}")
        return values

    def require(self, name: str, good: Any, problem: str) -> None:
        """Refuse the first cell of a column that is not `good`."""
        if len(bad := np.flatnonzero(np.logical_not(good))):
            cell = self.texts(name)[bad[0]]
            others = ", ".join(str(self.lines[row]) for row in bad[1:6]) + ", …" * (len(bad) > 6)
            raise ValueError(
                f"line {self.lines[bad[0]]}, column {self.header[self._index(name)]}: "
                f"{repr(cell[:40]) if cell else 'the empty cell'} {problem}."
                + (f" See also line {others}." if others else "")
            )

    def _index(self, name: str) -> int:
        if self.names.count(name) > 1:
            raise ValueError(f"line {self.header_line}: there are two columns {name}. Rename or delete one.")
        return self.names.index(name)

    @cached_property
    def _plain_marks(self) -> set[str]:
        """The decimal marks of those numbers that can be read in only one way."""
        cells = itertools.chain.from_iterable(self.rows)
        numbers = filter(re.compile(r"[-+]?\d*[.,]\d+").fullmatch, cells)
        return {"," if "," in cell else "." for cell in numbers if not _EITHER_WAY.fullmatch(cell)}

    def _is_decimal_mark(self, mark: str, column: list[str]) -> bool:
        """Whether `mark` sets off decimals in the column's cells such as 1,024 or 1.024."""
        if self._plain_marks:
            return mark in self._plain_marks
        if mark == "." and self.delimiter != ";":
            return True
        # 1,024 beside 512 suggests thousands, but not beside 2048, or 168,425, which is too far for a pixel.
        wholes = [cell for cell in column if cell.lstrip("-+").isdigit()]
        return not wholes or any(map(re.compile(r"[-+]?\d{3}[\d.,]").match, column))


def read_table(path: Path, fitness: Callable[[Collection[str]], float]) -> Table:
    """Read a table whose header is the first of the lines whose column names have the best `fitness`."""
    text = disk.read_text(path, LONGEST_TABLE)
    checks.require_memory(_BYTES_PER_CHARACTER * len(text), "Reading the table", "Split it.")
    if "\0" in text:
        raise ValueError('It is not text. In a spreadsheet, save it as "CSV UTF-8".')
    lines = io.StringIO(text, newline=None)
    top = list(itertools.islice(lines, _TITLE_LINES))
    headers = [
        (number, delimiter, cells)
        for number, line in enumerate(top, 1)
        for delimiter in _DELIMITERS
        for _, cells in _rows([line[:_LONGEST_HEADER].lstrip("#")], delimiter, number, strict=False)
    ]
    if not headers:
        raise ValueError("It is empty.")

    def rank(header: tuple[int, str, list[str]]) -> tuple[float, bool]:
        # Spaces come last, because a title such as "x y angle of the tips" is not a header.
        return fitness([_name_and_unit(cell)[0] for cell in header[2]]), header[1] != " "

    start, delimiter, header = max(headers, key=rank)
    table = Table(header, start, delimiter, [], [])
    if fitness(table.names) >= 1:
        _fill(table, itertools.chain(top[start:], lines))
    return table


def _fill(table: Table, lines: Iterable[str]) -> None:
    width = len(table.header)
    for line, cells in _rows(lines, table.delimiter, table.header_line + 1, strict=True):
        if cells == table.header or cells[0].startswith("# "):  # Joined files repeat the header.
            continue
        if any(cells[width:]):
            raise ValueError(
                f"line {line}, column {width + 1}: there are more cells than the header's {width}."
                + " Decimal commas need semicolons or tabs between the cells." * (table.delimiter == ",")
            )
        table.rows.append(cells)
        table.lines.append(line)
    for cell in table.rows[-1] if table.rows else []:
        if cell.lower().rstrip(":") in _SUMMARY_WORDS:
            raise ValueError(f"line {table.lines[-1]}: {cell!r} marks a summary, not data. Delete such rows.")


def _rows(lines: Iterable[str], delimiter: str, first: int, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with its line number."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = first
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield line, cells
            line = first + reader.line_num
    except csv.Error as error:
        raise ValueError(f"line {line}: a quotation mark is out of place, or a cell is too long.") from error


def _name_and_unit(cell: str) -> tuple[str, str]:
    name = re.sub(r"[ _](?=\d$)", "-", cell.strip().lower()[:200])  # "Axis 0" is axis-0.
    match = _UNIT.fullmatch(name)
    return (match[1], (match[2] or match[3] or "").strip()) if match else (name, "")


def _number(cell: str) -> float:
    """The value of a cell, or NaN. A single comma or point is the decimal mark."""
    try:
        return math.nan if "_" in cell else float(cell.replace(",", "."))
    except ValueError:
        for mark, grouped in _GROUPED.items():
            if grouped.fullmatch(cell):
                return float(re.sub(rf"[^-\d{mark}]", "", cell).replace(",", "."))
        return math.nan


def as_text(cell: Any) -> Any:
    """A cell that no spreadsheet will take for a formula. Numbers are left alone."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell


def write_table(path: disk.PathLike, header: Any, rows: Iterable[Iterable[Any]] | None = None) -> None:
    """Write comma-separated UTF-8, with every digit. With no `rows`, `header` is a whole DataFrame."""
    rows = header.itertuples(index=False) if rows is None else rows
    with (
        disk.replacing(path) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        csv.writer(file).writerows(map(as_text, row) for row in itertools.chain([header], rows))


def plane_columns(axes: int) -> list[str]:
    """The names of the columns that hold an index along each of a stack's leading axes."""
    return ["plane"] if axes == 1 else [f"plane-{axis}" for axis in range(axes)]
