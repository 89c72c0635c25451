"""Rendering latents to image files, skipping those that are already there."""

import hashlib
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, PngImagePlugin

from genrc.core.arrays import Floats, Pixels
from genrc.core.files import replacing
from genrc.core.pictures import open_image
from genrc.core.progress import track

if TYPE_CHECKING:
    from genrc.generators.generator import Generator

#: A `.jpg` or `.png` file, and its width in pixels.
Target = tuple[Path, int]

#: What a rendered file records: a hash of its generator and latent, and the width asked for.
_RECORDED = re.compile(r"([0-9a-f]{32})-(\d+)")


def render_files(
    generator: "Generator",
    latents: Floats,
    targets: Callable[[int], Sequence[Target]],
    made: dict[str, Path] | None = None,
) -> int:
    """Write latent i to each of `targets(i)`, largest first. Returns how many were rendered.

    A file records a hash of what made it, so an interrupted or repeated run does only the rest.
    Equal latents are rendered once, and also across the calls that are given the same `made`, in
    which a file is noted under each such hash.
    """
    made = {} if made is None else made
    keys = [_key(generator, latent) for latent in latents]
    stale, missing, copies = [], [], []
    for index, key in enumerate(keys):
        files = {f"{key}-{size}": path for path, size in targets(index)}
        if all(recorded_key(path) == name for name, path in files.items()):
            made |= files
        else:
            stale.append((index, files))
    for index, files in stale:
        if files.keys() <= made.keys():
            copies += [(made[name], path) for name, path in files.items()]
        else:
            missing.append(index)
            made |= files

    def finish(position: int, pixels: Pixels) -> None:
        index, image = missing[position], Image.fromarray(pixels)
        for path, size in targets(index):
            image = shrink(image, size)
            save_image(image, path, key=f"{keys[index]}-{size}")

    if missing:
        widest = max(size for index in missing for _, size in targets(index))
        images = generator.render_each(latents[missing], finish, widest)
        for _ in track(images, "Rendering", len(missing)):
            pass
    for original, path in copies:
        with replacing(path) as scratch:
            shutil.copyfile(original, scratch)
    return len(missing)


def jpegs(
    generator: "Generator",
    latents: Floats,
    size: int,
    quality: int = 90,
    drawn: Iterable[Path] = (),
) -> Iterator[bytes]:
    """Each latent's image as the bytes of a JPEG file that is at most `size` pixels wide.

    `drawn` are files of `render_files`. A latent that one of them shows at twice the size or more
    is shrunk from it rather than rendered again, since shrinking hides the file's compression.
    """

    def encoded(image: Image.Image) -> bytes:
        shrink(image, size).save(file := BytesIO(), "JPEG", quality=quality, comment="")
        return file.getvalue()

    larger = {
        found[1]: path
        for path in drawn
        if (found := _RECORDED.fullmatch(recorded_key(path)))
        and min(int(found[2]), generator.resolution) >= 2 * size
    }
    files = [larger.get(_key(generator, latent)) for latent in latents]
    missing = latents[[file is None for file in files]]
    rendered: Iterator[bytes] = iter(())
    if len(missing):
        rendered = generator.render_each(missing, lambda _, p: encoded(Image.fromarray(p)), size)
    return (encoded(open_image(file)) if file else next(rendered) for file in files)


def shrink(image: Image.Image, size: int) -> Image.Image:
    """A square image at a width of at most `size`."""
    if size >= image.width:
        return image
    return image.resize((size, size), Image.Resampling.LANCZOS, reducing_gap=1.0)


def save_image(image: Image.Image, path: Path, key: str = "") -> None:
    """Write a JPEG or PNG, with `key` as its comment."""
    text = PngImagePlugin.PngInfo()
    text.add_text("comment", key)
    with replacing(path) as scratch:
        image.save(scratch, quality=92, comment=key, compress_level=1, pnginfo=text)


def made_here(path: Path) -> bool:
    """Whether `render_files` wrote a file, which can then be made again."""
    return _RECORDED.fullmatch(recorded_key(path)) is not None


def _key(generator: "Generator", latent: Floats) -> str:
    maker = f"{generator.digest} {generator.arithmetic}".encode()
    return hashlib.sha256(maker + latent.astype(np.float32).tobytes()).hexdigest()[:32]


def recorded_key(path: Path) -> str:
    """The comment that `save_image` left in a file, or "" if there is no such image."""
    try:
        with Image.open(path) as image:
            comment = image.info.get("comment", "")
    except OSError:
        return ""
    return comment.decode("latin-1") if isinstance(comment, bytes) else comment
