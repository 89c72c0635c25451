"""Reading and writing files so that none is left half-written, and none of the user's is lost."""

import hashlib
import json
import os
import re
import secrets
import shutil
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from filelock import FileLock, Timeout

from genrc.core.errors import GenrcError
from genrc.core.ledger import LEDGER, Ledger, outputs_in
from genrc.core.ledger import file_digest as file_digest
from genrc.core.progress import track

PathLike = str | os.PathLike[str]

_WAIT_SECONDS = 1
_ENDING = 12
_COMPRESSED = (".jpg", ".png", ".webp", ".npz")
_PLAIN_NAME = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][a-z0-9_-]{0,59}")
_SCRATCH = re.compile(r"(\.partial-[0-9a-f]{8})(-.+|\.lock)")
_BOOKKEEPING = re.compile(rf"{re.escape(LEDGER)}|(\..+)?\.lock|\.DS_Store")

#: The ledgers of the `owning` blocks that are open in any thread, one entry for each block.
_open_ledgers: list[Ledger] = []


@contextmanager
def owning(folder: Path) -> Iterator[Ledger]:
    """Protect the user's files in `folder` for the length of the block.

    This module's functions then delete or overwrite only files that the folder's ledger shows to
    be genrc's, and record there whatever they write. Hidden files, such as caches, are exempt.
    """
    shared = (ledger for ledger in tuple(_open_ledgers) if ledger.folder == folder.absolute())
    _open_ledgers.append(ledger := next(shared, None) or Ledger(folder))
    try:
        yield ledger
    finally:
        _open_ledgers.remove(ledger)
    if ledger not in _open_ledgers and (file := folder / LEDGER).exists():
        if not (text := ledger.tidied()):
            file.unlink()
        elif text.encode() != file.read_bytes():
            write_text(file, text)


def _ledger_for(path: Path) -> Ledger | None:
    """The ledger of the innermost `owning` block whose folder contains `path`, if any."""
    around = [ledger for ledger in tuple(_open_ledgers) if ledger.name(path)]
    return max(around, key=lambda ledger: len(ledger.folder.parts), default=None)


def move(source: Path, path: Path, *, durable: bool = True) -> None:
    """Move a file, replacing any that is there.

    Args:
        source: The file to move.
        path: Its new path.
        durable: Whether to wait until its content is on the disk, to survive a power cut.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    if durable:
        flush(source)
    if ledger := _ledger_for(path):
        ledger.make_way(path, source)
        ledger.record({path: source}, durably=durable)
    source.replace(path)


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """Yield a scratch path to write to, which replaces `path` if the block succeeds.

    Args:
        path: The file to create or replace.
        durable: Whether to wait until the content is on the disk, so that a power cut leaves
            either the old file or the new one.
    """
    with _scratch(path.parent, path.name, shown=path) as scratch:
        yield scratch
        move(scratch, path, durable=durable)


@contextmanager
def replacing_together(folder: Path, earlier: Sequence[Path]) -> Iterator[Path]:
    """Yield a scratch folder, and `move_together` its files into `folder` if the block succeeds."""
    with scratch_folder(folder) as scratch:
        yield scratch
        move_together(scratch, folder, earlier)


def move_together(source: Path, folder: Path, earlier: Sequence[Path]) -> None:
    """Move a set of files into a folder, so that half a set is never taken for a whole one.

    Args:
        source: The folder whose files, with those below it, are moved.
        folder: Where they go. They replace only files that genrc wrote.
        earlier: Files of the old set, deleted in this order before anything moves. Their
            successors arrive last, in reverse order, so the set is whole if the first is there.
    """
    files = {folder / f.relative_to(source): f for f in source.rglob("*") if f.is_file()}
    folder.mkdir(parents=True, exist_ok=True)
    with owning(folder) as ledger:
        for path, file in files.items():
            if ledger.name(path):
                ledger.make_way(path, file)
        ledger.record(files)
        delete(earlier)
        turns = {path: -place for place, path in enumerate(earlier)}
        for path in sorted(files, key=lambda path: turns.get(path, -len(earlier))):
            path.parent.mkdir(parents=True, exist_ok=True)
            files[path].replace(path)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield an empty folder within `parent`, which is deleted when the block ends."""
    with _scratch(parent, "d", shown=parent) as scratch:
        scratch.mkdir()
        yield scratch


def delete_scratch(folder: Path) -> bool:
    """Delete the scratch files that killed processes left in a folder.

    Those of a running process are locked, and stay. Returns whether none remains.
    """
    all_gone = True
    for path in folder.glob(".partial-*"):
        if found := _SCRATCH.fullmatch(path.name):
            lock = folder / f"{found[1]}.lock"
            try:
                with FileLock(lock, blocking=False):
                    delete({path} - {lock})
                lock.unlink(missing_ok=True)
            except OSError:  # which includes the lock's being held
                all_gone = False
    return all_gone


_delete_scratch_once = lru_cache(maxsize=1024)(delete_scratch)


@contextmanager
def _scratch(parent: Path, name: str, shown: Path) -> Iterator[Path]:
    """Yield an unused path in `parent`, which is locked during the block and deleted after it.

    An `OSError` that names no file, or the scratch file, is made to name `shown` instead.
    """
    parent.mkdir(parents=True, exist_ok=True)
    _delete_scratch_once(parent)
    stem = f".partial-{secrets.token_hex(4)}"
    # Only the ending of the name is kept, since Windows limits a path to 260 characters.
    scratch, lock = parent / f"{stem}-{name[-_ENDING:]}", parent / f"{stem}.lock"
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
    """Delete files and whole folders, in order, ignoring those that do not exist.

    Within an `owning` block, anything in its folder that genrc did not write is left alone.
    """
    for path in paths:
        if (ledger := _ledger_for(path)) and not ledger.owns(path):
            continue
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def delete_own(folder: Path, first: Sequence[Path] = ()) -> list[Path]:
    """Delete all that any genrc command wrote in `folder` or below, beginning with `first`.

    Returns the files that remain, which someone else made or has changed.
    """
    places = [Path(place) for place, _, _ in os.walk(folder)]
    places = [place for place in places if (place / LEDGER).exists() or outputs_in(place)]
    with ExitStack() as stack:
        ledgers = [stack.enter_context(owning(place)) for place in places]
        for path in (*first, *(path for ledger in ledgers for path in ledger.files())):
            if any(ledger.owns(path) for ledger in ledgers):
                path.unlink()
    for place in reversed(places):
        if place != folder:
            with suppress(OSError):
                place.rmdir()
    return others_files(folder)


def own_files(folder: Path, pattern: str) -> Iterator[Path]:
    """The files below `folder` with names like `pattern` that are still as genrc wrote them."""
    yield from filter(Ledger(folder).owns, folder.rglob(pattern))


def others_files(folder: Path) -> list[Path]:
    """The files below `folder` that its ledger does not show to be as genrc wrote them."""
    ledger = Ledger(folder)
    files = (p for p in folder.rglob("*") if p.is_file() and not _BOOKKEEPING.fullmatch(p.name))
    return sorted(path for path in files if not ledger.owns(path))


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
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise GenrcError(f"{path}, line {line}: not UTF-8 text. Save the file as UTF-8.") from None
    if text.startswith("{\\rtf"):
        raise GenrcError(f"{path} was saved as rich text. Save it as plain text.")
    return text


def keep_only(folder: Path, wanted: Iterable[Path]) -> None:
    """Delete genrc's files below `folder`, except the `wanted` ones. It needs an `owning` block."""
    kept, ledger = set(wanted), _ledger_for(folder)
    assert ledger
    delete([path for path in folder.rglob("*") if path not in kept and ledger.name(path)])


def file_stem(text: str) -> str:
    """A file name for any text, distinct from other texts' on every file system."""
    if _PLAIN_NAME.fullmatch(text):
        return text
    readable = re.sub(r"[^A-Za-z0-9]+", "-", text).strip("-")[:40] or "x"
    return f"{readable}~{hashlib.sha256(text.encode()).hexdigest()[:8]}"


def path_text(path: PathLike) -> str:
    """A path as valid Unicode, the same in every locale, to store or to draw in a figure."""
    return os.fsencode(path).decode("utf-8", "replace")


@contextmanager
def output_folder(folder: Path) -> Iterator[None]:
    """Lock a folder against other commands, and protect the user's files in it (see `owning`)."""
    with locking(folder), owning(folder):
        yield


@contextmanager
def locking(folder: Path, lock: str = ".lock", doing: str = "changing") -> Iterator[None]:
    """Create a folder if need be, and hold a lock on it for the length of the block.

    Args:
        folder: The folder to lock.
        lock: The lock file's name. Only commands that take the same lock exclude each other.
        doing: What the holder is doing to the folder, for the message that others get.
    """
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / lock).acquire(timeout=_WAIT_SECONDS)
    except Timeout:
        raise GenrcError(
            f"Another genrc command is {doing} {folder}. Try again when it has finished."
        ) from None
    with held:
        yield


def write_zip(path: Path, members: Mapping[Path, Path], description: str) -> None:
    """Write a zip file. Images and arrays are stored as they are, since they compress no further.

    Args:
        path: The zip file to write.
        members: Each file to include, by its name within the zip, in order.
        description: What to call the work in reports of progress.
    """
    with zipfile.ZipFile(path, "w", compresslevel=1, strict_timestamps=False) as archive:
        for name, file in track(members.items(), description, len(members)):
            compressed = name.suffix in _COMPRESSED
            archive.write(file, name, zipfile.ZIP_STORED if compressed else zipfile.ZIP_DEFLATED)
