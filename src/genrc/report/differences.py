"""The report's answer to "Do these people picture it differently?"."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from genrc.analysis.agreement import FEWEST_PEOPLE
from genrc.core.settings.conditions import Block
from genrc.core.words import counted
from genrc.report.contents import Contents, Row
from genrc.report.wording import in_words, listed, number, p_equals

_FAMILY = ("kind", "by", "within")
_TITLES = {
    "conditions": "Between conditions",
    "blocks": "Between the blocks of “{within}”, in the same people",
    "changes": "The change from {within}, between conditions",
    "groups": "By {by}, in “{within}”",
    "moderator": "Along {by}, in “{within}”",
}


@dataclass(frozen=True)
class Side:
    """One side of a comparison: the steps at its continuum's two ends, and its signal verdict."""

    name: str
    about: str
    label: str
    block: Block
    steps: list[Row]
    verdict: Row | None


@dataclass(frozen=True)
class Comparison:
    """One way of dividing people.

    Attributes:
        title: What is compared.
        sides: Those that have a model.
        clear: A sentence for each difference that was found.
        unclear: One for each other test.
        notes: Who could not be compared.
        tests: Its rows of `direction_tests`.
        traits: The rows of `trait_differences` that are significant, for the differences found.
    """

    title: str
    sides: list[Side]
    clear: list[str]
    unclear: list[str]
    notes: list[str]
    tests: list[Row]
    traits: list[Row]


def comparisons(contents: Contents, *, with_f: bool = False) -> list[Comparison]:
    """Every way in which the study divides people, including those with too few to test.

    Args:
        contents: The results.
        with_f: Whether each sentence gives its F as well as its p.
    """
    rows = [*contents.rows("direction_tests"), *contents.rows("subgroups")]
    families = dict.fromkeys(tuple(row[name] for name in _FAMILY) for row in rows)
    return [
        _comparison(contents, dict(zip(_FAMILY, names, strict=True)), with_f) for names in families
    ]


def difference_methods(contents: Contents) -> str:
    """How the differences were tested, or nothing if none was."""
    if not (kinds := {test["kind"] for test in contents.rows("direction_tests")}):
        return ""
    details = {
        "blocks": " Blocks of one condition were compared within people.",
        "changes": " Conditions were also compared on their change from one block to another.",
        "moderator": " For a numeric moderator, directions were regressed on it, and the fitted "
        "directions 1 SD above and below its mean were compared.",
    }
    traits = (
        " Differences on the trait axes were tested by t, with Holm's correction over the axes."
    )
    return (
        "To test whether pictures differed, each side's mean of unpooled unit directions was "
        "scaled to unit length net of sampling error, and the sides' distance was referred to an "
        "approximate F distribution, with the person as the unit, heteroscedasticity-consistent "
        "(HC2) errors and the stimuli held fixed. The effect size was the angle between the sides, "
        "corrected for noise. Sides were compared only if each had signal, and a mean longer than "
        "its sampling error by the same F test (p ≤ .05). Holm's correction covered each way of "
        "dividing people in turn."
        + "".join(text for kind, text in details.items() if kind in kinds)
        + traits * (not contents.tables["trait_differences"].empty)
    )


def angle(test: Row) -> str:
    """A test's angle with its 95% interval, such as "32° [18°, 43°]"."""
    estimate, low, high = (number(test[name], 0) for name in ("estimate", "ci_low", "ci_high"))
    return estimate if pd.isna(test["estimate"]) else f"{estimate}° [{low}°, {high}°]"


def f_test(test: Row) -> tuple[str, str, str]:
    """A test's two degrees of freedom, and its F."""
    return number(test["df"], 1), number(test["df_error"], 1), number(test["F"])


def _comparison(contents: Contents, family: Row, with_f: bool) -> Comparison:
    alpha, tests = contents.settings.analysis.alpha, contents.rows("direction_tests", **family)
    clear, unclear, traits = [], [], []
    on_traits = [t for t in contents.rows("trait_differences", **family) if t["p_holm"] <= alpha]
    for test in tests:
        if test["p_holm"] <= alpha:
            own = [
                t for t in on_traits if (t["group"], t["other"]) == (test["group"], test["other"])
            ]
            clear.append(_found(test, with_f) + _how(test, own))
            traits += sorted(own, key=lambda row: -abs(row["estimate"]))
        else:
            unclear.append(_not_found(test, with_f))
    sides, notes = list(_sides(contents, family, tests)), list(_notes(contents, family, tests))
    return Comparison(
        _TITLES[family["kind"]].format(**family), sides, clear, unclear, notes, tests, traits
    )


def _subject(test: Row) -> str:
    """What a test compares, as a plural noun phrase."""
    one, other, by, within = (test[name] for name in ("group", "other", "by", "within"))
    return {
        "conditions": f"the pictures in “{one}” and “{other}”",
        "blocks": f"the same people's pictures in “{other}” and “{one}”",
        "changes": f"the changes from {within} in “{one}” and “{other}”",
        "groups": f"the pictures of the {by} groups “{one}” and “{other}” in “{within}”",
        "moderator": f"the pictures of people high and low in {by} (±1 SD) in “{within}”",
    }[test["kind"]]


def _figures(test: Row, with_f: bool) -> str:
    adjusted = " (Holm-adjusted)" * (test["p_holm"] > test["p"])
    size = "by as much as a turn of {}" if test["kind"] == "changes" else "they are {} apart"
    f = "F({}, {}) = {}, ".format(*f_test(test)) * with_f
    return f"{size.format(angle(test))}, {f}{p_equals(test['p_holm'])}{adjusted}."


def verdict_sentence(test: Row, alpha: float) -> str:
    """Whether a test found a difference, with its angle and p."""
    return _found(test) if test["p_holm"] <= alpha else _not_found(test)


def _found(test: Row, with_f: bool = False) -> str:
    return f"T{_subject(test)[1:]} differ: {_figures(test, with_f)}"


def _not_found(test: Row, with_f: bool = False) -> str:
    if pd.isna(test["p"]):
        return f"T{_subject(test)[1:]} cannot be compared, since {_without_picture(test)}."
    figures = _figures(test, with_f)
    if test["enough_people"]:
        return f"T{_subject(test)[1:]} do not clearly differ: {figures}"
    return f"There are too few people to tell whether {_subject(test)} differ: {figures}"


def _without_picture(test: Row) -> str:
    """A clause that names the sides whose picture cannot be told from noise."""
    sides = {test["group"]: test["has_picture"], test["other"]: test["other_has_picture"]}
    names = [name for name, has_picture in sides.items() if not has_picture]
    who = {
        "moderator": f"people {listed(names)} in {test['by']}",
        "changes": f"one or both blocks of {listed(f'“{name}”' for name in names)}",
    }.get(test["kind"], listed(f"“{name}”" for name in names))
    return f"no shared picture could be told from noise for {who}"


def _how(test: Row, traits: list[Row]) -> str:
    """The significant differences on the trait axes that are at least a third of the largest."""
    largest = max((abs(row["estimate"]) for row in traits), default=1)
    sizes = {row["trait"]: row["estimate"] / largest for row in traits}
    if not (words := in_words({trait: size for trait, size in sizes.items() if 3 * abs(size) > 1})):
        return ""
    if test["kind"] == "moderator":
        return f" With higher {test['by']}, faces toward the target look {words}."
    start, one = f" Compared with “{test['other']}”,", f"“{test['group']}”"
    if test["kind"] == "changes":
        return f"{start} {one} changes toward faces that look {words}."
    return f"{start} faces toward the target in {one} look {words}."


def _sides(contents: Contents, family: Row, tests: list[Row]) -> Iterator[Side]:
    if family["kind"] in ("conditions", "blocks"):
        compared = {test[column] for test in tests for column in ("group", "other")}
        for label in filter(compared.__contains__, contents.labels):
            (verdict,) = contents.rows("group_signal", label=label)
            steps = _ends(contents.rows("continua", label=label, participant=""))
            block = contents.blocks[label].block
            yield Side(label, counted(verdict["people"]), label, block, steps, verdict)
    label, is_group = family["within"], family["kind"] == "groups"
    for row in contents.rows("subgroups", **family):
        name = f"{row['by']}: {row['group']}" if is_group else f"{row['group']} {row['by']}"
        if steps := _ends(contents.rows("extra_continua", label=label, view="side", name=name)):
            about = counted(row["people"]) if is_group else f"as fitted at {number(row['value'])}"
            yield Side(
                name, about, label, contents.blocks[label].block, steps, row if is_group else None
            )


def _ends(steps: list[Row]) -> list[Row]:
    return steps[:: max(len(steps) - 1, 1)]


def _notes(contents: Contents, family: Row, tests: list[Row]) -> Iterator[str]:
    if not (rows := contents.rows("subgroups", **family)):
        return
    is_group = family["kind"] == "groups"
    replied = sum(row["people"] for row in rows) if is_group else rows[0]["people"]
    if lacking := int((contents.modelled.label == family["within"]).sum()) - replied:
        reply = "answer" if is_group else "number"
        yield f"This leaves out {counted(lacking)} who gave no {reply}."
    if is_group and (small := [f"“{r['group']}”" for r in rows if r["people"] < FEWEST_PEOPLE]):
        yield f"Comparing a group takes {FEWEST_PEOPLE} people, which leaves out {listed(small)}."
    elif not tests:
        yield (
            "Everyone who answered is in one group."
            if is_group
            else f"A test needs {2 * FEWEST_PEOPLE} people with a number, {FEWEST_PEOPLE} of them "
            "with another than the commonest."
        )
