"""The continua that the report shows, with what it says about each, and their embedded faces."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from io import BytesIO

import pandas as pd
from PIL import Image

from genrc.core.settings.conditions import Block
from genrc.core.words import natural_order
from genrc.generators.image_files import shrink
from genrc.report.contents import Contents, Row
from genrc.report.wording import in_words

#: Widths in pixels, with how many faces of that width fill about 13 MB, which mail still carries.
_WIDTHS = {512: 400, 256: 1200, 192: 2000, 112: 4500}
#: More of people's faces than this would make the report slow to open and hard to send.
MOST_FACES = max(_WIDTHS.values())
THUMBNAIL_WIDTH = 192


@dataclass(frozen=True)
class GalleryRow:
    """A model's rows of the continua table, its row of statistics and its traits in words."""

    steps: list[Row]
    facts: Row
    looks: str
    beside_group: str


@dataclass(frozen=True)
class Gallery:
    """One judgment's continua. `people` holds the first of its people, if images were rendered."""

    label: str
    block: Block
    group: GalleryRow
    people: list[GalleryRow]


def galleries(contents: Contents) -> list[Gallery]:
    """A gallery for each judgment that has models."""
    found, drawn = [], has_images(contents) and not contents.unfinished
    share = MOST_FACES / max(len(contents.modelled) * len(contents.settings.images.values), 1)
    for label in contents.labels:
        people = in_natural_order(contents.rows("participants", label=label, kept=True))
        shown = people[: int(share * len(people))] if drawn else []
        names = ["", *(person["participant"] for person in shown)]
        steps, traits = (
            _by_participant(contents.tables[table], label, names)
            for table in ("continua", "traits")
        )
        group, *own = (
            _continuum(steps[name], facts, traits[name])
            for name, facts in zip(
                names, contents.rows("group_signal", label=label) + shown, strict=True
            )
        )
        found.append(Gallery(label, contents.blocks[label].block, group, own))
    return found


def group_looks(contents: Contents, label: str) -> str:
    """How a group's faces change toward its target, such as "older and happier". May be empty."""
    (facts,) = contents.rows("group_signal", label=label)
    return _continuum([], facts, contents.rows("traits", label=label, participant="")).looks


def in_natural_order(people: list[Row]) -> list[Row]:
    """Rows by their `participant`, with P2 before P19."""
    return sorted(people, key=lambda person: natural_order(person["participant"]))


def has_images(contents: Contents) -> bool:
    """Whether any step was rendered."""
    continua = contents.tables["continua"]
    return not continua.empty and bool((continua.thumbnail != "").any())


def face_jpegs(contents: Contents, shown: list[Gallery]) -> Callable[[Row], bytes]:
    """A function from a step to its face, to embed. People's many faces are made at once."""
    steps = [s for g in shown for person in g.people for s in person.steps if s["image"]]
    with ThreadPoolExecutor() as pool:
        jpegs = pool.map(partial(_face_jpeg, contents), steps)
        made = dict(zip((step["image"] for step in steps), jpegs, strict=True))
    return lambda step: made.get(step["image"]) or _face_jpeg(contents, step)


def _face_jpeg(contents: Contents, step: Row) -> bytes:
    """The more people there are, the smaller their faces."""
    models = len(contents.modelled) if step["participant"] else 4 * len(contents.labels)
    faces = models * len(contents.settings.images.values)
    width = next((width for width, most in _WIDTHS.items() if faces <= most), min(_WIDTHS))
    file = step["image" if width > THUMBNAIL_WIDTH else "thumbnail"]
    with Image.open(contents.folder / file) as image:
        image.draft("RGB", (width, width))
        shrink(image, width).save(jpeg := BytesIO(), "JPEG", quality=75, optimize=True, comment="")
    return jpeg.getvalue()


def _by_participant(table: pd.DataFrame, label: str, names: list[str]) -> dict[str, list[Row]]:
    rows: dict[str, list[Row]] = {name: [] for name in names}
    if not table.empty:
        chosen = table[(table.label == label) & table.participant.isin(names)]
        for row in chosen.to_dict("records"):
            rows[row["participant"]].append(row)
    return rows


def _continuum(steps: list[Row], facts: Row, traits: list[Row]) -> GalleryRow:
    """A model without signal is not described, since its traits would be chance."""
    looks, beside_group = (
        in_words({row["trait"]: row[column] for row in traits}) if facts["signal"] else ""
        for column in ("change", "versus_group")
    )
    return GalleryRow(sorted(steps, key=lambda step: step["value"]), facts, looks, beside_group)
