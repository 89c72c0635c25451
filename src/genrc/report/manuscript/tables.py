"""The manuscript's tables. A function gives None if the study has nothing for its table."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, islice

import pandas as pd

from genrc.report import mixed_table
from genrc.report.contents import Contents, Row
from genrc.report.differences import Comparison, angle, f_test
from genrc.report.manuscript.word import Table
from genrc.report.ratings import RatingReport
from genrc.report.variance_table import SOURCE_LABELS
from genrc.report.wording import MISSING, fraction, interval, number, p_value, percent

#: A longer table is cut to this many rows, and its note says so.
MOST_ROWS = 60
_MOST_TRAITS = 5
_T_TEST = ["Estimate", "95% CI", "*t*", "*df*", "*p*"]
#: The kinds of comparison whose two sides are the same people.
_ONE_SAMPLE = ("blocks", "moderator")
_CI = "CI = confidence interval."


def signal(contents: Contents) -> Table:
    """People, reliability and signal in each judgment."""
    column, strength = contents.strength
    rows = []
    for label, people in contents.modelled.groupby("label", sort=False):
        (group,) = contents.rows("group_signal", label=label)
        rows.append(
            [
                str(label),
                number(len(people), 0),
                number(people.signal.sum(), 0),
                number(people[column].median(), 1),
                fraction(people.split_half.median()),
                percent(people.held_out_accuracy.median()),
                fraction(people.reliability.mean()),
                fraction(people.reliability.std()),
                p_value(group["signal_p"]),
            ]
        )
    return Table(
        "Signal and Reliability by Judgment",
        [
            *("Judgment", "*n*", "With signal", strength.replace(" z", " *z*"), "Split-half"),
            *("Held-out accuracy", "Retest *M*", "Retest *SD*", "Group *p*"),
        ],
        rows,
        f"The {strength.replace(' z', ' *z*')}, split-half cosine and held-out accuracy are "
        "medians over people. Retest is the correlation between a person's first and second "
        "answers to repeated trials. Group *p* tests the group's model for signal. A dash marks "
        "what could not be measured.",
    )


def agreement(contents: Contents) -> Table | None:
    """Agreement within each judgment and questionnaire group."""
    levels = (contents.rows("agreement", measure=m) for m in ("observed", "corrected"))
    rows = [
        [_within(row, row["group"]), number(row["people"], 0), interval(row), interval(corrected)]
        for row, corrected in zip(*levels, strict=True)
        if row["people"] > 1
    ]
    note = (
        "Agreement is the mean cosine between two people's directions. A corrected value can "
        f"exceed 1, and a dash marks one that could not be estimated. {_CI}"
    )
    if len(rows) > MOST_ROWS:
        note += f" These are the first {MOST_ROWS} of {len(rows):,} rows in agreement.csv."
    headings = ["Group", "*n*", "Observed [95% CI]", "Corrected for noise [95% CI]"]
    return Table("Agreement Between People", headings, rows[:MOST_ROWS], note) if rows else None


def agreement_tests(contents: Contents) -> Table | None:
    """Every difference in agreement that could be tested."""
    return _of_tests(
        "Differences in Agreement",
        ["Groups", "Measure", *_T_TEST],
        [row for row in contents.rows("agreement_tests") if pd.notna(row["p"])],
        lambda row: [_within(row, _pair(row)), row["measure"], *_t_test(row, fraction)],
        f"The *p* values are Holm-adjusted within each measure and way of dividing people. {_CI}",
        "agreement_tests",
        stubs=2,
    )


def direction_tests(comparisons: Sequence[Comparison]) -> Table | None:
    """Every test of whether two sides picture a judgment differently."""

    def cells(row: Row) -> list[str]:
        sizes = [row["people"], row["other_people"]][: 1 if row["kind"] in _ONE_SAMPLE else 2]
        df, df_error, f = f_test(row)
        return [
            _pair(row, " vs. "),
            ", ".join(number(size, 0) for size in sizes),
            *(angle(row), f, MISSING if f == MISSING else f"{df}, {df_error}"),
            p_value(row["p_holm"]),
        ]

    return _of_tests(
        "Differences Between Pictures",
        ["Sides", "*n*", "Angle [95% CI]", "*F*", "*df*", "*p*"],
        [test | {"under": each.title} for each in comparisons for test in each.tests],
        cells,
        "The angle, corrected for noise, is 0° for the same picture, 90° for an unrelated one and "
        "180° for its reverse. There is none if a side's picture could not be told from noise. "
        f"The *p* values are Holm-adjusted under each heading. {_CI}",
        "direction_tests",
    )


def trait_differences(comparisons: Sequence[Comparison]) -> Table | None:
    """The traits on which the sides of each clear difference differ most."""
    pairs = (
        (f"{each.title}: {pair}", rows)
        for each in comparisons
        for pair, rows in groupby(each.traits, _pair)
    )
    return _of_tests(
        "The Largest Significant Differences on the Trait Axes",
        ["Trait", *_T_TEST],
        [row | {"under": under} for under, rows in pairs for row in islice(rows, _MOST_TRAITS)],
        lambda row: [row["trait"], *_t_test(row)],
        f"Up to {_MOST_TRAITS} traits are listed for each comparison. Differences are in standard "
        "deviations of a predicted rating, for one standard deviation along the models. High "
        "gender is masculine. The axes predict what raters would perceive, not what anyone is. "
        f"The *p* values are Holm-adjusted over all axes. {_CI}",
        "trait_differences",
    )


def slopes(ratings: RatingReport) -> Table | None:
    """Phase II's slopes, and their differences."""
    return _of_tests(
        "Slopes of Ratings Along the Models",
        ["Effect", *_T_TEST],
        [row | {"under": _rated_for(ratings, row["condition"])} for row in ratings.tests],
        lambda row: [row["label"], *_t_test(row)],
        "Estimates are in scale points per unit of the model's value, with random slopes for "
        f"raters and makers. {_CI}",
        "rating_tests",
    )


def rating_differences(ratings: RatingReport) -> Table | None:
    """Phase II's differences between images at one value."""
    return _of_tests(
        "Differences in Ratings Between Models",
        ["Images", *_T_TEST, "*d*"],
        [row | {"under": _rated_for(ratings, row["condition"])} for row in ratings.differences],
        lambda row: [row["label"][0].upper() + row["label"][1:], *_t_test(row), number(row["d"])],
        "Estimates are in scale points, and *d* is in standard deviations of single ratings. The "
        f"*p* values are Holm-adjusted under each heading. {_CI}",
        "rating_differences",
    )


def mixed_models(ratings: RatingReport) -> Iterator[Table]:
    """The model with random intercepts alone, for each question."""
    for question, fit in ratings.findings.published.items():
        fixed = fit.fixed.to_dict("index")
        rows = [[fit.labels[str(term)], *_t_test(row)] for term, row in fixed.items()]
        rows += [["Random effects and fit"]] + [
            [f"{row.symbol} {row.of}".strip(), row.value, *[""] * (len(_T_TEST) - 1)]
            for row in mixed_table.summary_rows(fit)
        ]
        references = (f"The reference {name} is “{lvl}”." for name, lvl in fit.references.items())
        note = (
            "The model has random intercepts for raters (participant) and images, and was fitted "
            "by REML, with Satterthwaite's *df*. It has no random slopes, so its *p* values can be "
            "too small. σ² = residual variance; τ₀₀ = variance of intercepts; ICC = intraclass "
            f"correlation; {_CI}"
        )
        yield Table(
            f"Mixed Model of Ratings for {ratings.asked(question)}",
            ["Predictor", *_T_TEST],
            rows,
            " ".join([note, *references, *fit.notes]),
        )


def variance(ratings: RatingReport) -> Table | None:
    """The sources of variance in each question's ratings."""
    rows = []
    for question, partition in ratings.findings.partitions.items():
        rows += [[_rated_for(ratings, question)]] + [
            [SOURCE_LABELS[row["source"]], number(row["variance"], 3), fraction(row["share"])]
            for row in partition.table.to_dict("records")
        ]
    headings = ["Source", "Variance", "Proportion"]
    note = "Variances were estimated by REML."
    return Table("Sources of Variance in the Ratings", headings, rows, note) if rows else None


def _of_tests(
    title: str,
    headings: list[str],
    tests: list[Row],
    cells: Callable[[Row], list[str]],
    note: str,
    file: str,
    stubs: int = 1,
) -> Table | None:
    """A row for each test, below its `under` if it has one. A long table keeps the smallest p."""
    if len(tests) > MOST_ROWS:
        note += (
            f" These are the {MOST_ROWS} of {len(tests):,} tests with the smallest *p*. All are in "
            f"{file}.csv."
        )
        smallest = pd.Series([_p(test) for test in tests]).nsmallest(MOST_ROWS)
        tests = [tests[place] for place in sorted(smallest.index)]
    rows, under = [], None
    for test in tests:
        if test.get("under") != under:
            rows.append([under := test["under"]])
        rows.append(cells(test))
    return Table(title, headings, rows, note, stubs) if rows else None


def _t_test(row: Row, written: Callable[[float], str] = number) -> list[str]:
    ends = f"[{written(row['ci_low'])}, {written(row['ci_high'])}]"
    return [
        written(row["estimate"]),
        ends,
        number(row["t"]),
        number(row["df"], 1),
        p_value(_p(row)),
    ]


def _p(row: Row) -> float:
    return row["p_holm" if "p_holm" in row else "p"]


def _pair(row: Row, between: str = " − ") -> str:
    return f"{row['group']}{between}{row['other']}"


def _within(row: Row, name: str) -> str:
    return f"{name} (by {row['by']}, in {row['within']})" if row["within"] else name


def _rated_for(ratings: RatingReport, question: str) -> str:
    return f"Rated for {ratings.asked(question)}"
