"""Progress of long work, on standard error."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

T = TypeVar("T")
_LOG_EVERY_SECONDS = 10


def track(items: Iterable[T], description: str, total: int) -> Iterator[T]:
    """Yield the items, with a bar in a terminal and an occasional line in a log or notebook."""
    console = Console(stderr=True, force_jupyter=False)
    if console.file.isatty() and console.is_interactive:
        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        with Progress(*columns, console=console, transient=True) as bar:
            yield from bar.track(items, total=total, description=description)
        return
    logged = time.monotonic()
    for done, item in enumerate(items, start=1):
        yield item
        if time.monotonic() - logged > _LOG_EVERY_SECONDS:
            console.print(f"{description}: {done:,} of {total:,}", markup=False)
            logged = time.monotonic()
