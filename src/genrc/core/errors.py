"""The error that users can act on, and the checks that many layers share."""

import os
import shlex
import subprocess
from collections.abc import Iterable
from importlib.util import find_spec
from itertools import islice


class GenrcError(Exception):
    """A problem that the user can fix. The message names the file, the place and the cause."""


def require(module: str, *, extra: str, purpose: str) -> None:
    """Stop with installation advice if an optional package is missing."""
    if find_spec(module) is None:
        raise GenrcError(
            f"{purpose} needs the package {module}. "
            f'Install genrc again with its {extra} extra; in a clone: pip install ".[{extra}]"'
        )


def check_format(source: object, found: object, newest: int) -> None:
    """Refuse a stored file whose format this release does not know."""
    if not isinstance(found, int) or not 1 <= found <= newest:
        raise GenrcError(
            f"{source} has format {found!r}, and this genrc reads formats up to {newest}. "
            "Upgrade genrc to open it."
        )


def some(values: Iterable[object], most: int = 5) -> str:
    """The first few values, quoted, for a message."""
    first = [repr(str(value)) for value in islice(values, most + 1)]
    return ", ".join(first[:most]) + (", ..." if len(first) > most else "")


def as_typed(argument: object) -> str:
    """A path or other argument as it must be typed in this system's shell."""
    text = str(argument)
    return subprocess.list2cmdline([text]) if os.name == "nt" else shlex.quote(text)
