"""The paths that users give to the generator tools."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from genrc.core.errors import GenrcError

PathLike = str | os.PathLike[str]


def as_text(path: PathLike) -> str:
    """A name that can be stored and drawn, and is the same in every locale."""
    return os.fsencode(path).decode("utf-8", "replace")


@contextmanager
def claiming(folder: Path) -> Iterator[None]:
    """Create a folder for results, and keep other commands out of it meanwhile."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise GenrcError(
            f"Another genrc command is changing {folder}. Try again when it has finished."
        ) from None
    with lock:
        yield
