"""Reads whose failures name the file, and writes that are all or nothing."""

import errno
import math
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import checks

PathLike = str | os.PathLike[str]
_ENCODINGS = ["utf_8", "utf_16", "latin_1"]  # Latin-1 takes any bytes, and has the µ and ° of Windows.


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
        raise ValueError(f"It is damaged, or is not {kind} ({error}).") from error


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A hidden path to write a file or a folder to. It takes the place of `path` once it is whole."""
    target = Path(path).resolve()  # A link keeps pointing at the file.
    if not target.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "There is no such folder", str(target.parent))
    if not os.access(target.parent, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
        raise PermissionError(errno.EACCES, "The file or its folder is read-only", str(path))
    draft = target.with_name(f".scf-{secrets.token_hex(6)}.part")
    try:
        yield draft
        _flush(draft)
        if target.exists():
            shutil.copymode(target, draft)
        if draft.is_dir() and target.is_dir():
            _swap_folders(draft, target)
        else:
            draft.replace(target)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        else:
            draft.unlink(missing_ok=True)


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
