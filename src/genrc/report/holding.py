"""What the report says and shows about traits held still, and about other base faces."""

from dataclasses import dataclass

import pandas as pd

from genrc.core.settings.conditions import Block
from genrc.report.contents import Contents, Row
from genrc.report.wording import listed, percent


@dataclass(frozen=True)
class Views:
    """One group's model, drawn in other ways.

    Attributes:
        label: The judgment's.
        block: Its settings.
        explained: A sentence on how much of it the held traits explain, or nothing.
        steps: The rows of `continua` for the model as it is.
        held: Those of `extra_continua` for it with the traits held still.
        bases: Those for it on each base face, by the face's id.
    """

    label: str
    block: Block
    explained: str
    steps: list[Row]
    held: list[Row]
    bases: dict[str, list[Row]]


def views(contents: Contents) -> list[Views]:
    """Those of each judgment that has models."""
    found = []
    for label in contents.labels:
        bases: dict[str, list[Row]] = {}
        for step in contents.rows("extra_continua", label=label, view="base"):
            bases.setdefault(step["name"], []).append(step)
        steps = contents.rows("continua", label=label, participant="")
        held = contents.rows("extra_continua", label=label, participant="", view="held")
        block = contents.blocks[label].block
        found.append(Views(label, block, _explained(contents, label), steps, held, bases))
    return found


def holding_methods(contents: Contents) -> str:
    """How traits were held still, or nothing if none was."""
    if contents.tables["held"].empty:
        return ""
    return (
        f"Continua were also drawn with {_traits(contents)} held still: the stimuli's latents were "
        "regressed on their predicted ratings, and the part of each direction that went with those "
        "ratings was subtracted. The share that they explained was the squared cosine between the "
        "mean direction and the span of the regression's slopes, corrected for noise, with a "
        "score interval over people."
    )


def _traits(contents: Contents) -> str:
    return f"perceived {listed(contents.settings.analysis.hold)}"


def _explained(contents: Contents, label: str) -> str:
    if not (rows := contents.rows("held", label=label)):
        return ""
    group, *people = rows
    verb = "explain" if len(contents.settings.analysis.hold) > 1 else "explains"
    start = f"In “{label}”, {_traits(contents)} {verb}"
    median = percent(pd.Series([person["estimate"] for person in people]).median())
    own = f"a median of {median} of a person's own direction, which includes their noise"
    if pd.isna(group["estimate"]):
        lacking = "The group has no such figure, since no shared picture could be told from noise."
        return f"{start} {own}. {lacking}"
    share, low, high = (percent(group[name]) for name in ("estimate", "ci_low", "ci_high"))
    return f"{start} {share} [{low}, {high}] of the direction that people share, and {own}."
