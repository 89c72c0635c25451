"""Reading and writing files so that an interruption leaves nothing half-written."""

import hashlib
import json
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from filelock import FileLock

from genrc.core.errors import GenrcError

_PLAIN_NAME = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][a-z0-9_-]{0,59}")
_SCRATCH = re.compile(r"(\.partial-[0-9a-f]{8})(-.+|\.lock)")


@contextmanager
def replacing(path: Path, *, precious: bool = True) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` when the block succeeds.

    A `precious` file reaches the disk first, so that a power cut leaves the old or the new one.
    """
    with _scratch(path.parent, path.name, shown=path) as scratch:
        yield scratch
        if precious:
            flush(scratch)
        scratch.replace(path)


@contextmanager
def replacing_together(folder: Path, earlier: Sequence[Path]) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `folder` when the block succeeds.

    They never stand beside the `earlier` files. Those go in order and come back last, in reverse,
    so the set is whole whenever the first of them is there.
    """
    with scratch_folder(folder) as scratch:
        yield scratch
        files = {folder / f.relative_to(scratch): f for f in scratch.rglob("*") if f.is_file()}
        delete(earlier)
        turns = {path: -place for place, path in enumerate(earlier)}
        for path in sorted(files, key=lambda path: turns.get(path, -len(earlier))):
            path.parent.mkdir(parents=True, exist_ok=True)
            files[path].replace(path)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield an empty folder within `parent`, which is deleted when the block ends."""
    with _scratch(parent, "folder", shown=parent) as scratch:
        scratch.mkdir()
        yield scratch


def sweep(folder: Path) -> bool:
    """Delete the scratch files that killed processes left in a folder. Live ones hold a lock.

    Returns whether none remains.
    """
    swept = True
    for path in folder.glob(".partial-*"):
        if found := _SCRATCH.fullmatch(path.name):
            lock = folder / f"{found[1]}.lock"
            try:
                with FileLock(lock, blocking=False):
                    delete({path} - {lock})
                lock.unlink(missing_ok=True)
            except OSError:  # which includes the lock's being held
                swept = False
    return swept


_sweep_once = lru_cache(maxsize=1024)(sweep)


@contextmanager
def _scratch(parent: Path, name: str, shown: Path) -> Iterator[Path]:
    """Errors that name no file, or a scratch file, name `shown` instead."""
    parent.mkdir(parents=True, exist_ok=True)
    _sweep_once(parent)
    stem = f".partial-{secrets.token_hex(4)}"
    scratch, lock = parent / f"{stem}-{name}", parent / f"{stem}.lock"
    try:
        with FileLock(lock):
            try:
                yield scratch
            finally:
                delete([scratch])
    except OSError as error:
        if error.errno and stem in str(error.filename or stem):
            error.filename = error.filename2 or str(shown)
        raise
    finally:
        with suppress(OSError):
            lock.unlink()


def flush(path: Path) -> None:
    """Return once a file's content is on the disk."""
    with path.open("r+b") as file:  # Windows flushes only what is open for writing.
        os.fsync(file.fileno())


def delete(paths: Iterable[Path]) -> None:
    """Delete files and whole folders, in order. Those that are not there are passed over."""
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Replace a file with UTF-8 text."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, value: object) -> None:
    """Replace a file with JSON that people can read."""
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def read_text(path: Path, *, most_bytes: int = 2**20) -> str:
    """A file's UTF-8 text, with or without a byte-order mark."""
    if not path.is_file():
        raise GenrcError(f"{path}: no such file.")
    if path.stat().st_size > most_bytes:
        raise GenrcError(f"{path} is larger than the limit of {most_bytes:,} bytes.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise GenrcError(f"{path}, line {line}: not UTF-8 text. Save the file as UTF-8.") from None


def keep_only(folder: Path, wanted: Iterable[Path]) -> None:
    """Delete every other file below a folder, and the folders that this leaves empty."""
    kept = set(wanted)
    for path in sorted(folder.rglob("*"), reverse=True):
        if not path.is_dir() and path not in kept:
            path.unlink()
        elif path.is_dir() and not any(path.iterdir()):
            path.rmdir()


def file_digest(path: Path) -> str:
    """The SHA-256 of a file, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def file_stem(text: str) -> str:
    """A file name for any text, distinct from other texts' on every file system."""
    if _PLAIN_NAME.fullmatch(text):
        return text
    readable = re.sub(r"[^A-Za-z0-9]+", "-", text).strip("-")[:40] or "x"
    return f"{readable}~{hashlib.sha256(text.encode()).hexdigest()[:8]}"
