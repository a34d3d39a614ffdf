"""Progress bars, messages and exit codes."""

from collections.abc import Iterator
from contextlib import contextmanager

import typer
from rich import progress as bars
from rich.console import Console

from ..core.tasks import Progress

SOME_FAILED, BAD_USE = 1, 2  # exit codes; typer gives 130 for Ctrl-C

console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def printable(text: object) -> str:
    """Text in which nothing, such as a file's name, can act on the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))


def say(text: str, style: str = "") -> None:
    """Print one line to the standard error."""
    console.print(printable(text), style=style)


def explain(error: Exception) -> str:
    """An error as one sentence."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error) if isinstance(error, ValueError | OSError) else f"{type(error).__name__}: {error}"


@contextmanager
def refusing() -> Iterator[None]:
    """End the command with a message, and no traceback, if what it was given will not do."""
    try:
        yield
    except (ValueError, OSError) as error:
        say(f"Error: {explain(error)}", "red")
        raise typer.Exit(BAD_USE) from error


def progress_bars() -> bars.Progress:
    """Bars that show only on a terminal."""
    label = bars.TextColumn("{task.description}", markup=False)
    columns = label, bars.BarColumn(), bars.TaskProgressColumn(), bars.TimeRemainingColumn()
    return bars.Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


@contextmanager
def bar(shown: bars.Progress, label: str) -> Iterator[Progress]:
    """One more bar, and the callback that moves it."""
    task = shown.add_task(printable(label), total=1)
    try:
        yield lambda done: shown.update(task, completed=done)
    finally:
        shown.remove_task(task)
