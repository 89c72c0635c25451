"""The folders of images that generators are trained on and measured against."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from genrc.core.errors import GenrcError
from genrc.core.files import file_digest
from genrc.core.pictures import SUFFIXES, files_in
from genrc.core.progress import track
from genrc.generators.threads import in_order

#: The threads that read images, and how many images they may be ahead.
READERS, AHEAD = 4, 16


def images_in(folder: Path, suffixes: Sequence[str] = SUFFIXES) -> list[Path]:
    """The image files in a folder and below it, of which there must be some."""
    if paths := files_in(folder, suffixes):
        return paths
    raise GenrcError(f"{folder} has no images ({', '.join(SUFFIXES)}).")


def with_digests(paths: Sequence[Path]) -> list[tuple[str, Path]]:
    """Each file after its SHA-256. Sorted, they are as if at random, whatever their names."""
    with ThreadPoolExecutor(READERS) as pool:
        digests = track(in_order(pool, file_digest, paths, AHEAD), "Listing images", len(paths))
        return list(zip(digests, paths, strict=True))
