"""The few plain sentences that open the report: what the study found."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import pandas as pd

from genrc.analysis.agreement import FEWEST_PEOPLE
from genrc.analysis.phase_two.slopes import OWN
from genrc.core.words import counted
from genrc.report.contents import Contents, Row
from genrc.report.differences import comparisons, verdict_sentence
from genrc.report.gallery import group_looks
from genrc.report.ratings import RatingReport
from genrc.report.sentences import agreement_differences
from genrc.report.wording import interval, listed, number, p_equals, racial_note, signed

#: Past this many tests on one question, the summary counts them and leaves the rest to its section.
_MOST_TESTS = 4

#: Agreement that is surely above this is not called partial.
_NEARLY_FULL_AGREEMENT = 0.9


@dataclass(frozen=True)
class Point:
    """One question that a reader has, and its answer.

    Attributes:
        title: The question.
        sentences: The answer.
        note: The rule behind the answer, or what its words mean. It may be empty.
        section: The id of the report's section with the details, or nothing if there is none.
    """

    title: str
    sentences: list[str]
    note: str
    section: str


def summary(contents: Contents, ratings: RatingReport | None = None) -> list[Point]:
    """What each group pictures, whether people agree and groups differ, and what Phase II found.

    Args:
        contents: The results of Phase I. If nobody was kept, there are no points.
        ratings: Those of Phase II, if anyone has rated.
    """
    if not contents.labels:
        return []
    return [
        _pictures(contents),
        _agreement(contents),
        _differences(contents),
        _validity(contents, ratings),
    ]


def _pictures(contents: Contents) -> Point:
    said, looks = [], {label: group_looks(contents, label) for label in contents.labels}
    for label in contents.labels:
        (group,), target = (
            contents.rows("group_signal", label=label),
            contents.blocks[label].block.target,
        )
        if not group["signal"]:
            found = "the answers could be random, so the faces may show nothing but chance"
        elif looks[label]:
            found = f"faces toward “{target}” look {looks[label]}"
        else:
            found = f"the answers give a picture of “{target}” that is more than chance"
        said.append(f"In “{label}” ({counted(group['people'])}), {found}.")
    said += [
        f"“{name}” has no model, since nobody is kept in it." for name in contents.empty_conditions
    ]
    source = "The descriptions are predicted first impressions, not the participants' own words."
    note = f"{source} {racial_note(*looks.values())}".strip() if any(looks.values()) else ""
    return Point("What does each group picture?", said, note, "groups")


def _agreement(contents: Contents) -> Point:
    said = [_agreement_in(contents, label) for label in contents.labels]
    rule = (
        "The number is the mean cosine between two people's models, with its 95% interval: 0 if "
        "they are unrelated, 1 if they are the same. People agree if the interval lies above 0."
    )
    is_tested = any(row["people"] >= FEWEST_PEOPLE for row in contents.rows("agreement", within=""))
    return Point("Do people agree?", said, rule * is_tested, "agreement")


def _agreement_in(contents: Contents, label: str) -> str:
    found = {row["measure"]: row for row in contents.rows("agreement", within="", group=label)}
    if not found or pd.isna(found["observed"]["ci_low"]):
        return f"In “{label}”, there are too few people to tell."
    if (corrected := found["corrected"])["ci_low"] > 0:
        is_partial = corrected["ci_high"] < 1 and corrected["ci_low"] < _NEARLY_FULL_AGREEMENT
        verdict = "people agree in part" if is_partial else "people agree"
        return f"In “{label}”, {verdict}: {interval(corrected)}, corrected for noise."
    verdict = "people agree" if found["observed"]["ci_low"] > 0 else "no clear agreement was found"
    return f"In “{label}”, {verdict}: {interval(found['observed'])}, not corrected for noise."


def _differences(contents: Contents) -> Point:
    title, found = "Do groups differ?", comparisons(contents)
    analysis = contents.settings.analysis
    if not (tests := [test for comparison in found for test in comparison.tests]):
        reason = "No comparison was possible, since too few people are in the groups."
        if len(contents.blocks) == 1 and not (analysis.groups or analysis.moderators):
            reason = "This study has one group and one judgment, so nothing was compared."
        return Point(title, [reason], "", "differences" if found else "")
    said = _shortened(tests, analysis.alpha, partial(verdict_sentence, alpha=analysis.alpha))
    unclear = [test for test in tests if not test["p_holm"] <= analysis.alpha]
    untold = sum(pd.isna(test["p"]) or not test["enough_people"] for test in unclear)
    if untold and len(tests) > _MOST_TESTS:
        said[0] += f" In {untold}, there were too few people or too little signal to tell."
    agree = agreement_differences(contents)
    said += agree if len(agree) <= 2 else [f"In {len(agree)} comparisons, agreement differs."]
    corrected = " after Holm's correction" * (len(tests) > 1)
    note = (
        "The angle, with its 95% interval, is 0° for the same picture, 90° for an unrelated one "
        f"and 180° for its reverse. A difference is clear if {_at(analysis.alpha)}{corrected}."
    )
    return Point(title, said, note, "differences")


def _shortened(tests: list[Row], alpha: float, say: Callable[[Row], str]) -> list[str]:
    """A sentence for each test or, if they are many, a count of them and any few clear ones."""
    if len(tests) <= _MOST_TESTS:
        return [say(test) for test in tests]
    clear = [say(test) for test in tests if test["p_holm"] <= alpha]
    count = f"Of {len(tests)} comparisons, {len(clear) or 'none'} found a clear difference."
    return [count, *clear] if len(clear) <= _MOST_TESTS else [count]


def _validity(contents: Contents, ratings: RatingReport | None) -> Point:
    title = "Are the models valid and personal?"
    if ratings is None:
        return Point(title, ["This is untested, since Phase II has no ratings."], "", "")
    alpha, said, tested = contents.settings.analysis.alpha, [], set()
    slopes = [row for row in ratings.tests if row["condition"] in contents.blocks]
    for about in dict.fromkeys((row["condition"], row["model"]) for row in slopes):
        tests = [row for row in slopes if (row["condition"], row["model"]) == about]
        tested |= set(labels := _labels_in(tests[0], contents, ratings))
        said.append(" ".join(_by_slopes(_models(labels), tests, ratings)))
    own = [row for row in ratings.differences if _is_own(row, ratings) and row["value"]]
    said += [_by_level(_models(_labels_in(row, contents, ratings)), row, alpha) for row in own]
    if not slopes:
        said.append(
            "Validity is untested: that takes enough ratings of the judgment itself, at two or "
            "more values."
        )
    elif untested := [label for label in contents.labels if label not in tested]:
        said.append(f"{_models(untested)} have no test of validity.")
    if not ratings.findings.by_makers:
        said.append("Whether models are personal is untested, since their makers did not rate.")
    others = [row for row in ratings.differences if row not in own]
    said += _shortened(others, alpha, ratings.compared) + ratings.findings.notes
    return Point(title, said, _rule(bool(slopes), bool(own), ratings), "ratings")


def _labels_in(test: Row, contents: Contents, ratings: RatingReport) -> list[str]:
    """Whose models a test is about. People's own, from blocks that ask alike, are tested as one."""
    if not _is_own(test, ratings):
        return [test["model"]]
    rated = ratings.findings.tables["ratings"].loc[lambda rows: rows.question == test["condition"]]
    made = set(zip(rated.maker_condition, rated.maker_block, strict=True))
    return [name for name, b in contents.blocks.items() if (b.condition.name, b.block.key) in made]


def _models(labels: list[str]) -> str:
    return f"The {listed(f'“{label}”' for label in labels)} models"


def _by_slopes(models: str, tests: list[Row], ratings: RatingReport) -> Iterator[str]:
    """`tests` are a slope, and then its differences from other slopes."""
    (slope, *differences), alpha = tests, ratings.settings.analysis.alpha
    is_own, valid = _is_own(slope, ratings), _is_positive(slope, alpha)
    along = "their own model" if is_own else "them"
    change = "rose" if valid else "fell" if slope["p"] <= alpha else "did not clearly change"
    yield (
        f"{models} {_verdict(valid)} valid: people's ratings {change} along {along} "
        f"(slope = {number(slope['estimate'])}, {p_equals(slope['p'])})."
    )
    for row in differences:
        way = "lower" if row["estimate"] > 0 else "higher"
        found = (
            f"the slope was {number(slope['estimate'] - row['estimate'])}, which is "
            f"{way if row['p'] <= alpha else 'not clearly different'} ({p_equals(row['p'])})."
        )
        if not is_own:
            yield f"Along the “{row['than']}” models, {found}"
        elif valid:
            personal = _verdict(_is_positive(row, alpha))
            yield f"They {personal} personal: along other people's models, {found}"
        else:
            yield f"So they do not count as personal. Along other people's models, {found}"


def _by_level(models: str, row: Row, alpha: float) -> str:
    """The verdict from one value, where a personal model's image is rated further that way."""
    clear, personal = row["p_holm"] <= alpha, row["estimate"] * row["value"] > 0
    size, way = number(abs(row["estimate"])), "higher" if row["estimate"] > 0 else "lower"
    change = f"{size} points {way} than" if clear else "not clearly differently from"
    return (
        f"{models} {_verdict(clear and personal)} personal: at {signed(row['value'])}, people "
        f"rated their own image {change} other people's ({p_equals(row['p_holm'])})."
    )


def _verdict(is_shown: bool) -> str:
    return "are" if is_shown else "were not shown to be"


def _rule(by_slopes: bool, by_level: bool, ratings: RatingReport) -> str:
    if by_slopes:
        rule = "valid if ratings rise with the value at which an image was drawn"
        if ratings.findings.by_makers:
            rule += (
                ", and as personal if, besides, they rise faster along a rater's own model than "
                "along other people's"
            )
    elif by_level:
        rule = (
            "personal if people rate their own image as nearer than other people's to the end at "
            "which both were drawn"
        )
    else:
        return ""
    return (
        f"Models count as {rule}. That takes {_at(ratings.settings.analysis.alpha)}, two-sided, "
        "with raters and makers as random effects."
    )


def _is_own(row: Row, ratings: RatingReport) -> bool:
    return ratings.findings.by_makers and row["model"] == OWN


def _is_positive(row: Row, alpha: float) -> bool:
    return bool(row["estimate"] > 0 and row["p"] <= alpha)


def _at(alpha: float) -> str:
    return f"p ≤ {alpha:g}".replace("0.", ".", 1)
