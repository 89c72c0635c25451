"""What the report says about planted results."""

from dataclasses import replace
from html import unescape

import numpy as np
import pandas as pd
import pytest
from analysis import planted

from genrc.analysis.phase_two.findings import analyze_phase_two
from genrc.core.settings.study import Settings
from genrc.report import wording
from genrc.report.contents import Contents
from genrc.report.differences import comparisons
from genrc.report.methods import methods_text
from genrc.report.page import plain_page, report_page
from genrc.report.ratings import RatingReport
from genrc.report.sentences import sentences
from genrc.report.summary import summary
from genrc.report.wording import interval
from genrc.statistics.estimate import Estimate

RECORD = {
    "version": "0",
    "stimuli_generator": "",
    "stand_in_origin": [],
    **dict.fromkeys(["stimuli_digest", "answers_digest", "ratings_digest"], ""),
}


def settings_of(names, **more):
    return Settings(
        conditions=[{"name": n, "target": "hi", "opposite": "lo"} for n in names], **more
    )


@pytest.fixture(scope="module")
def contents(tmp_path_factory):
    """Six conditions of three picture one thing, "g" its opposite, and "h" answers too fast."""
    random = np.random.default_rng(0)
    stimuli = planted.stimulus_set(random, 120)
    minds = planted.minds(random, 3, 0.95)
    trials = pd.concat(
        planted.trials_of(random, stimuli, -minds if name == "g" else minds, name)
        for name in "abcdefgh"
    ).reset_index(drop=True)
    trials.loc[trials.condition == "h", "rt_ms"] = 50
    tables = planted.analysed(stimuli, trials, analysis={"permutations": 99}).tables
    tables["continua"] = pd.DataFrame(columns=["label", "participant", "status", "thumbnail"])
    tables["extra_continua"] = pd.DataFrame()
    folder = tmp_path_factory.mktemp("claims")
    return Contents(settings_of("abcdefghi"), stimuli, None, tables, RECORD, folder)


def with_table(contents, name, table):
    return replace(contents, tables=contents.tables | {name: table})


def test_every_test_is_reported_and_no_clear_one_is_folded(contents):
    tests = contents.tables["direction_tests"]
    contents = with_table(contents, "direction_tests", tests.assign(p_holm=[1] * 19 + [0.01] * 2))
    (said,) = comparisons(contents)
    assert (len(said.clear), len(said.unclear)) == (2, 19)
    assert all("” differ: they are" in sentence for sentence in said.clear)
    page = unescape(report_page(contents, {"map": {"svg": b""}}))
    assert [s for s in said.clear + said.unclear if s not in page] == []


def test_opposite_models_are_never_said_to_be_alike(contents):
    (test,) = contents.rows("direction_tests", group="a", other="g")
    assert test["cosine"] < -0.7
    assert test["ci_low"] > 90
    said = [s for found in comparisons(contents) for s in (*found.clear, *found.unclear)]
    assert all("” differ: " in s for s in said if "“g”" in s)
    assert not any("“g”" in s for s in said if "not clearly" in s)


def test_a_difference_that_noise_could_explain_is_not_called_agreement(contents):
    tests = contents.tables["agreement_tests"].assign(p_holm=0.01)
    tests.loc[tests.measure == "corrected", "p"] = np.nan
    said = sentences(with_table(contents, "agreement_tests", tests))["agreement"].shown
    assert len(said) == 21
    assert all("less consistently" in s and "agree more" not in s for s in said)


def test_a_condition_with_nobody_kept_is_named(contents):
    page = " ".join(report_page(contents, {}).split())
    assert '3 people began and <a href="#exclusions">nobody was kept' in page
    assert "Nobody has taken part" in page
    assert "3 in “g”, 0 in “h” and 0 in “i”" in methods_text(contents)


def test_figures_never_round_onto_a_limit():
    assert [wording.p_value(p) for p in (0.0504, 0.04996, 0.05)] == [".0504", ".04996", ".050"]
    assert [wording.percent(share) for share in (0.996, 1, 0.5)] == ["99.6%", "100%", "50%"]


def own_ratings(source, own_slope=-0.6, other_slope=-1.1):
    """Eight makers rate everyone's models. Their own have one slope, the others another."""
    rater, maker, value = np.indices((8, 8, 5)).reshape(3, -1)
    random, own = np.random.default_rng(0), rater == maker
    ratings = pd.DataFrame({"participant": rater, "maker": maker, "image": 5 * maker + value})
    ratings = ratings.astype(str).assign(
        condition="a",
        question="a",
        maker_condition="a",
        maker_block="a",
        value=value - 2.0,
        model=np.where(own, "own", "other"),
        rating=4
        + np.where(own, own_slope, other_slope) * (value - 2)
        + random.normal(0, 0.02, len(own)),
        trial=random.permuted(np.tile(np.arange(40), (8, 1)), axis=1).ravel(),
        repeat=False,
        rt_ms=900.0,
    )
    people = planted.participants_of(ratings, 40).assign(source=source)
    makers = people[["participant", "condition"]].assign(reason="", maker=people.participant)
    items = ratings[["maker", "value"]].assign(status="ok")
    recipe = {"phase2.design": "own-against-others", "phase2.points": 7, "images.scale": "sd"}
    settings = settings_of("a")
    return RatingReport(
        analyze_phase_two(ratings, people, makers, items, recipe, settings), settings
    )


@pytest.mark.parametrize("source", ["simulated", "imported"])
def test_falling_slopes_and_only_known_procedure_are_reported(source):
    report = own_ratings(source)
    assert (
        "That slope, −0.60, was 0.50 points per unit of value higher than the −1.10"
        in (report.results[0])
    )
    for claim in "random order", "without being told", "rotated", "from 1 to 7":
        assert (claim in report.methods) == (source != "imported")


def test_a_plain_study_shows_each_images_mean():
    values = np.array([[[2, 5]], [[3, 5]], [[4, 7]], [[2, 6]]])
    report = RatingReport(planted.analysed_ratings(planted.ratings_of(values)), settings_of("a"))
    page = plain_page(report, {}, RECORD)
    assert "<td>2.75</td>" in page
    assert "<td>5.75</td>" in page


def test_the_summary_answers_for_every_condition_and_counts_every_test(contents):
    pictures, agreement, differences, validity = summary(contents)
    assert "In “a” (3 people), the answers give a picture of “hi”" in pictures.sentences[0]
    assert [s[:16] for s in pictures.sentences[-2:]] == ["“h” has no model", "“i” has no model"]
    assert len(agreement.sentences) == 7
    assert differences.sentences[0].startswith("Of 21 comparisons, 6 found a clear difference.")
    assert validity.sentences == ["This is untested, since Phase II has no ratings."]


def test_the_summary_claims_no_picture_and_no_agreement_that_chance_could_give(contents):
    chance = with_table(
        contents, "group_signal", contents.tables["group_signal"].assign(signal=False)
    )
    for low, high, words in [
        (-0.1, 0.9, "no clear agreement"),
        (0.1, 0.9, "agree in part"),
        (0.97, 0.99, "people agree:"),
        (np.nan, np.nan, "too few people"),
    ]:
        levels = contents.tables["agreement"].assign(ci_low=low, ci_high=high)
        pictures, agreement, *_ = summary(with_table(chance, "agreement", levels))
        assert "could be random" in pictures.sentences[0]
        assert words in agreement.sentences[0]


@pytest.mark.parametrize(
    ("own", "other", "valid", "personal"),
    [(1.0, 0.4, True, True), (0.4, 1.0, True, False), (-0.6, -1.1, False, False)],
)
def test_models_are_valid_and_personal_by_the_stated_rule(contents, own, other, valid, personal):
    point = summary(contents, own_ratings("simulated", own, other))[-1]
    said, untested = point.sentences
    assert ("“a” models are valid" in said, "They are personal" in said) == (valid, personal)
    assert f"the slope was {wording.number(other)}" in said
    assert untested.endswith("“f” and “g” models have no test of validity.")
    assert "p ≤ .05" in point.note


def test_racial_words_come_with_their_meaning(contents):
    people = contents.modelled[["label", "participant"]]
    rows = pd.concat([people, people.drop_duplicates("label").assign(participant="")])
    rows = rows.assign(trait=np.where(rows.label == "a", "black", "age"), change=1, versus_group=0)
    pictures = summary(with_table(contents, "traits", rows))[0]
    assert pictures.sentences[0].endswith("look more Black.")
    assert "do not describe a participant" in pictures.note
    assert not wording.racial_note("older and more dominant")


def test_an_interval_of_cosines_stops_at_one_and_shows_that_it_is_above_zero():
    assert interval(Estimate(0.52, 0.263, 1e9).interval(within=1)) == ".52 [.005, 1.00]"
