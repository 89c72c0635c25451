"""Writing zip files, without the time that compressing images again would take."""

import zipfile
from collections.abc import Mapping
from pathlib import Path

from genrc.core.progress import track

_DENSE = (".jpg", ".png", ".webp", ".npz")


def write_zip(path: Path, members: Mapping[Path, Path], description: str) -> None:
    """Write each file under its name in the zip, in order. `members` has files by name."""
    with zipfile.ZipFile(path, "w", compresslevel=1, strict_timestamps=False) as archive:
        for name, file in track(members.items(), description, len(members)):
            dense = name.suffix in _DENSE
            archive.write(file, name, zipfile.ZIP_STORED if dense else zipfile.ZIP_DEFLATED)
