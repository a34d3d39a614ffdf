"""Reads whose failures name the file, and writes that are all or nothing."""

import errno
import math
import os
import re
import secrets
import shutil
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from . import checks

PathLike = str | os.PathLike[str]
_ENCODINGS = ["utf_8", "utf_16", "latin_1"]  # Latin-1 takes any bytes, and has the µ and ° of Windows.
_DRAFT = re.compile(r"\.scf-(?:(\w{8})-)?[0-9a-f]{12}\.part")  # with the tag of its target
_watcher: ContextVar[Callable[[Path, Path], None] | None] = ContextVar("watcher", default=None)


def read_bytes(path: Path, limit: int) -> bytes:
    """A file's contents, unless it is longer than `limit` bytes."""
    if path.stat().st_size > limit:
        raise checks.TooLargeError(f"It is larger than {limit / 1e6:g} MB, the limit for such a file.")
    return path.read_bytes()


def read_text(path: Path, limit: int) -> str:
    """The text of a file as editors and spreadsheets save it, unless it is longer than `limit` bytes."""
    from charset_normalizer import from_bytes

    return str(from_bytes(read_bytes(path, limit), cp_isolation=_ENCODINGS, threshold=math.inf).best())


@contextmanager
def reading(path: PathLike) -> Iterator[Path]:
    """Put the file's name before the message of any ValueError."""
    try:
        yield Path(path)
    except ValueError as error:
        kind = checks.TooLargeError if isinstance(error, checks.TooLargeError) else ValueError
        raise kind(f"{path}: {error}") from error


@contextmanager
def decoding(kind: str) -> Iterator[None]:
    """Turn whatever a format's library raises on bad bytes into a ValueError."""
    try:
        yield
    except (checks.TooLargeError, FileNotFoundError, PermissionError):
        raise
    except Exception as error:
        if _is_shortage(error):
            advice = "Close other programs, or use fewer threads."
            raise checks.TooLargeError(f"There is not enough memory to read it. {advice}") from error
        raise ValueError(f"It is damaged, or is not {kind} ({error}).") from error


def _is_shortage(error: Exception) -> bool:
    """Whether the system ran out of memory, also for a new thread's stack. That says nothing of the file."""
    if isinstance(error, OSError):
        return error.errno == errno.ENOMEM
    return isinstance(error, MemoryError) or "can't start new thread" in str(error)


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A hidden path to write a file or a folder to. It takes the place of `path` once it is whole."""
    target = Path(path).resolve()  # A link keeps pointing at the file.
    if not target.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "There is no such folder", str(target.parent))
    if not os.access(target.parent, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
        raise PermissionError(errno.EACCES, "The file or its folder is read-only", str(path))
    draft = target.with_name(f".scf-{_tag(target)}-{secrets.token_hex(6)}.part")
    try:
        yield draft
        _flush(draft)
        if target.exists():
            shutil.copymode(target, draft)
        if watcher := _watcher.get():
            watcher(Path(path), draft)
        if draft.is_dir() and target.is_dir():
            _swap_folders(draft, target)
        else:
            draft.replace(target)
    finally:
        remove(draft)


@contextmanager
def watching(watcher: Callable[[Path, Path], None]) -> Iterator[None]:
    """Call ``watcher(path, draft)`` just before each whole draft of this thread takes its place."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def remove(path: Path) -> None:
    """Delete a file or a folder, if it is there."""
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def clear_drafts(paths: Collection[Path]) -> None:
    """Delete the drafts of these files that a killed process has left. Those of others may be in use."""
    targets = [path.resolve() for path in paths]
    tags = {(target.parent, _tag(target)) for target in targets}
    for folder in {target.parent for target in targets}:
        for draft in folder.glob(".scf-*.part"):
            if (match := _DRAFT.fullmatch(draft.name)) and (not match[1] or (folder, match[1]) in tags):
                remove(draft)


def _tag(target: Path) -> str:
    return f"{zlib.crc32(os.fsencode(target.name)):08x}"


def _flush(draft: Path) -> None:
    """Without this, a full disk or a power cut may show only after the old file is gone."""
    for file in filter(Path.is_file, draft.rglob("*")) if draft.is_dir() else [draft]:
        with file.open("rb+") as opened:
            os.fsync(opened.fileno())


def _swap_folders(draft: Path, target: Path) -> None:
    # No portable call replaces a folder, so the old one steps aside, whole, until the new one is in.
    old = target.rename(target.with_name(f"{target.name}{draft.stem}.old"))
    try:
        draft.rename(target)
    except OSError:
        old.rename(target)
        raise
    shutil.rmtree(old)
