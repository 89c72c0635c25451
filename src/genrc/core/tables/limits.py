"""How large a table may be. Each limit is checked before the memory is spent."""

from genrc.core.errors import GenrcError

MOST_BYTES = 500_000_000
MOST = {"rows": 5_000_000, "columns": 200_000, "cells": 50_000_000}

#: Reshaping adds cells that share their text, and so cost less.
_MOST_RESHAPED = 200_000_000


def check_size(source: object, **counts: int) -> None:
    """Refuse a table that has too many `rows`, `columns` or `cells`."""
    for unit, count in counts.items():
        if count > MOST[unit]:
            raise GenrcError(f"{source} has more than the limit of {MOST[unit]:,} {unit}.")


def check_reshaped(source: object, cells: int) -> None:
    """Refuse to reshape a table into one with too many cells."""
    if cells > _MOST_RESHAPED:
        raise GenrcError(
            f"{source} would have more than the limit of {_MOST_RESHAPED:,} cells with a row for "
            "each answer. Remove the columns that you do not need, or split it."
        )
