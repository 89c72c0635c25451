"""Labelled grids of images: contact sheets and continua."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.font_manager import FontProperties
from PIL import Image, ImageDraw, ImageOps

from genrc.core.fonts import drawing_text, families_for

_INK, _GAP = "#1f2933", 4

#: An image file, or words to show in its place, and the label under it.
Tile = tuple[Path | str, str]


def sheet(
    tiles: Sequence[Tile], *, columns: int, size: int, heading: tuple[str, str, str] | None = None
) -> Image.Image:
    """Tiles of `size` pixels in rows, under a heading's left, middle and right parts."""
    letter_size = max(size // 14, 12)
    line = round(1.7 * letter_size)
    columns, top = min(columns, len(tiles)), line if heading else 0
    width = columns * (size + _GAP) + _GAP
    height = top + _GAP + math.ceil(len(tiles) / columns) * (size + line)
    canvas = Image.new("RGB", (width, height), "white")
    draw = ImageDraw.Draw(canvas)

    def write(text: str, x: float, y: float, room: float, share_before: float = 0.5) -> None:
        if text := " ".join(text.split()):
            # The mark keeps an arrow on its side of a word that is written from the right.
            mask = _lettering(f"\u200e{text}", letter_size, int(room))
            canvas.paste(_INK, (round(x - share_before * mask.width), round(y - letter_size)), mask)

    if heading:
        for text, x, share in zip(
            heading, (_GAP, width / 2, width - _GAP), (0, 0.5, 1), strict=True
        ):
            write(text, x, (line + _GAP) / 2, width / 3, share)
    with ThreadPoolExecutor() as pool:
        contents = list(pool.map(lambda tile: _opened(tile[0], size), tiles))
    for index, (content, (_, label)) in enumerate(zip(contents, tiles, strict=True)):
        x = _GAP + index % columns * (size + _GAP)
        y = top + _GAP + index // columns * (size + line)
        if isinstance(content, Image.Image):
            canvas.paste(content, (x, y))
        else:
            draw.rectangle((x, y, x + size - 1, y + size - 1), "#eef1f4")
            write(content, x + size / 2, y + size / 2, size)
        write(label, x + size / 2, y + size + line / 2, size)
    return canvas


def _opened(content: Path | str, size: int) -> Image.Image | str:
    if isinstance(content, str):
        return content
    with Image.open(content) as image:
        image.draft("RGB", (size, size))
        return ImageOps.pad(image.convert("RGB"), (size, size), color="white")


@lru_cache(maxsize=256)
def _lettering(text: str, size: int, room: int) -> Image.Image:
    """A text in any script as a mask, `2 * size` pixels high.

    One that is too long for its `room` is made smaller, and then loses its middle, since names
    that are alike mostly differ at one end.
    """
    font = FontProperties(family=families_for(text), size=size)
    renderer = RendererAgg(room + 2, 2 * size, 72)

    def width(words: str) -> float:
        return renderer.get_text_width_height_descent(words, font, ismath=False)[0]

    with drawing_text():
        if (needed := width(text)) > room:
            font.set_size(max(0.97 * size * room / needed, 0.6 * size))
        shown, kept = text, min(len(text) // 2, 100)
        while (needed := width(shown)) > room and kept > 1:
            kept = min(kept - 1, int(kept * room / needed) + 1)
            shown = f"{text[:kept]}…{text[-kept:]}"
        renderer.draw_text(renderer.new_gc(), 1, round(1.35 * size), shown, font, 0)
    return Image.fromarray(np.asarray(renderer.buffer_rgba())[:, : math.ceil(needed) + 2, 3].copy())
