"""Array types, unit vectors, and the versioned `.npz` files in which arrays are stored."""

import hashlib
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from genrc.core.errors import GenrcError, check_format
from genrc.core.files import replacing

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]
Pixels = NDArray[np.uint8]

MOST_BYTES = 8 * 2**30


def unit(rows: Floats) -> Floats:
    """Rows scaled to length 1. A row of zeros is left as it is."""
    lengths = np.sqrt(np.vecdot(rows, rows))[..., None]
    return rows / np.where(lengths > 0, lengths, 1)


def order_by_content(items: Iterable[Iterable[ArrayLike]]) -> Indices:
    """The items' places in an order that is as good as random, but follows from their numbers.

    Each item is one or more arrays, of which the later ones only break ties. Picking or splitting
    people in this order makes a result independent of their ids and of the order of a file.
    """
    keys = [
        [hashlib.sha256(np.asarray(array, "<f4").tobytes()).digest() for array in item]
        for item in items
    ]
    return np.array(sorted(range(len(keys)), key=keys.__getitem__), np.intp)


def read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    """The arrays of an `.npz` file by name, or that of an `.npy` file under the file's stem."""
    if not path.is_file():
        raise GenrcError(f"{path}: no such file.")
    try:
        loaded = np.load(path, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {path.stem: loaded}
        with loaded:
            if sum(member.file_size for member in loaded.zip.infolist()) > MOST_BYTES:
                raise GenrcError(f"{path} unpacks to more than the limit of 8 GB.")
            return {name: np.asarray(array) for name, array in loaded.items()}
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        cause = "is damaged or is not a NumPy file"
        if isinstance(error, MemoryError):
            cause = "is too large for this computer's memory, or is damaged"
        if "Object arrays" in str(error):
            cause = "holds Python objects, which can run code; save ids as np.array(ids, dtype=str)"
        raise GenrcError(f"{path} {cause}.") from None


def save_arrays(path: Path, format: int, **arrays: ArrayLike) -> None:
    """Store arrays in an `.npz` file, with the version of their format."""
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, allow_pickle=False, format=format, **arrays)


def load_arrays(path: Path, newest_format: int, *names: str) -> dict[str, NDArray[Any]]:
    """Read an `.npz` file that `save_arrays` wrote.

    Args:
        path: The file.
        newest_format: The highest version of its format that this release can read.
        names: Arrays that it must hold.
    """
    arrays = read_arrays(path)
    if "format" in arrays:
        check_format(path, arrays["format"].tolist(), newest_format)
    if missing := [name for name in ("format", *names) if name not in arrays]:
        raise GenrcError(f"{path} is not the file that genrc expected: it has no {missing[0]!r}.")
    return arrays
