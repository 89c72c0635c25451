"""Power analysis of formats, blocks and comparisons, and its draft of a preregistration."""

import numpy as np
import pytest
from scipy import stats

import genrc
from genrc.analysis.differences import between_groups
from genrc.core.arrays import unit
from genrc.core.settings.planning import Assumptions
from genrc.simulation.difference_power import (
    DIFFERENCE_TESTS,
    SimulatedDifferences,
    share_significant,
)
from genrc.simulation.rating_power import RatingVariances

BLOCKS = [
    {"name": name, "target": "a *nurse*", "format": "scale", "points": 5}
    for name in ("before", "after")
]


@pytest.fixture(scope="module", autouse=True)
def without_figures():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("genrc.study.analyzing.power.draw_power", lambda table, tests: {})
        yield


def people(random, count, common=1, degrees=0):
    """Their directions in two blocks. The less that they have in `common`, the less they agree."""
    picture = np.r_[np.cos(np.radians(degrees)), np.sin(np.radians(degrees)), np.zeros(10)]
    minds = common * picture + 0.3 * random.normal(size=(count, 12))
    return [unit(minds + 0.2 * random.normal(size=minds.shape)) for _ in range(2)]


def simulated(angle, commons=(1,)):
    sides = [people(np.random.default_rng(0), 400, common) for common in commons]
    return SimulatedDifferences(sides, Assumptions(angle=angle, excluded=0))


@pytest.mark.parametrize("commons", [(1,), (1, 0.5)])
@pytest.mark.parametrize("study", DIFFERENCE_TESTS.values())
def test_the_assumed_angle_is_the_one_that_the_report_would_estimate(study, commons):
    found = study(simulated(40, commons), 20_000, np.random.default_rng(1)).test()["estimate"]
    assert found == pytest.approx(40, abs=1.5)


def test_with_a_side_that_agrees_less_power_is_that_of_studies_made_afresh():
    random = np.random.default_rng(2)
    studies = ((people(random, 20)[0], people(random, 20, 0.45, 40)[0]) for _ in range(300))
    afresh = np.mean([between_groups(*study).p <= 0.05 for study in studies])
    alike, unlike = (
        share_significant(simulated(40, commons).conditions, 20, 0.05, random)
        for commons in ((1,), (1, 0.45))
    )
    assert unlike == pytest.approx(afresh, abs=0.1)
    assert alike > afresh + 0.25


@pytest.mark.parametrize("other", [{"other_shared": 0.1}, {"other_reliability": 0.05}])
def test_the_other_side_s_agreement_and_reliability_can_be_stated(make_study, other):
    study = make_study(40, conditions=[{"name": name, "target": "t"} for name in "ab"])
    given = {"people": [20], "trials": [40], "angle": 35, "shared": 0.6}
    alike, unlike = study.power(**given), study.power(**given, **other)
    assert alike.table.power_conditions.item() > unlike.table.power_conditions.item() + 0.2
    assert alike.table.accuracy.item() == unlike.table.accuracy.item()
    stated = ".50 and 10%" if "other_shared" in other else ".05 and 60%"
    assert f"the correlation was {stated} was shared" in unlike.preregistration.read_text("utf-8")


@pytest.mark.parametrize("study", DIFFERENCE_TESTS.values())
def test_power_without_an_effect_is_about_alpha(study):
    null, random = simulated(0), np.random.default_rng(1)
    assert 0.015 < np.mean([study(null, 40, random).p <= 0.05 for _ in range(400)]) < 0.08


def test_a_study_that_keeps_too_few_finds_nothing():
    assert share_significant(simulated(90).groups, 5, 0.05, np.random.default_rng(0)) == 0


def test_with_only_makers_varying_the_power_of_ratings_is_a_t_test_s():
    only_makers = RatingVariances(mean=0, raters=0, makers=1, pairs=0)
    # G*Power's textbook case: d = 0.5 needs 64 a side for 80%.
    power = only_makers.power_of_difference(0.5, 100, 64, 10, 0.05, crossed=True)
    assert power == pytest.approx(stats.nct.sf(stats.t.isf(0.025, 126), 126, 0.5 * 32**0.5), 1e-4)
    assert round(power, 2) == 0.8
    assert only_makers.power_of_difference(0, 9, 5, 2, 0.05, crossed=False) == pytest.approx(0.05)


def test_variances_of_raters_and_makers_are_recovered():
    random = np.random.default_rng(0)
    raters, makers = random.normal(0, 2, (300, 1)), random.normal(0, 0.5, 200)
    found = RatingVariances.of(raters + makers + random.normal(0, 3, (300, 200)))
    assert (found.raters, found.makers, found.pairs) == pytest.approx(
        (raters.var(), makers.var(), 9), rel=0.15
    )


def test_a_design_gets_its_own_tests_and_a_draft_that_states_it(make_study):
    study = make_study(
        40,
        conditions=[{"name": name, "blocks": BLOCKS} for name in ("story", "control")],
        analysis={"moderators": ["age"]},
        phase2={"traits": ["warm"], "values": [2], "subgroup": 3},
        recruiting={"quota": 30},
    )
    found = study.power(people=[6, 60], trials=[40], block="AFTER", angle=60, d=1, raters=20)
    kinds = ["conditions", "blocks", "change", "moderator", "ratings"]
    assert (
        list(found.tests) == [f"power_{kind}" for kind in kinds] and found.label == "story: after"
    )
    few, many = (found.table.iloc[row][list(found.tests)] for row in (0, 1))
    assert (few < 0.6).all() and (many > 0.8).all() and found.table.power_valid.isna().all()
    assert few.power_ratings == 0  # Six people make at most two subgroups.
    draft = found.preregistration.read_text(encoding="utf-8")
    for stated in (
        r"“after”: rate single faces on a scale from 1 to 5 (higher for “a \*nurse\*”), in 40",
        "in 40 trials and 4 repeats",
        "from 30 people in each condition",
        "by 60°, corrected for 2 tests",
        "a random subgroup of 3",
        f"| 60 | 40 | {many.power_conditions:.0%} |",
    ):
        assert stated in draft
    assert "attention" not in draft and "rise with" not in draft
    with pytest.raises(genrc.GenrcError, match="no block 'x'; use 'before'"):
        study.power(block="x")


@pytest.mark.parametrize("adaptive", [False, True])
def test_a_grid_tells_more_than_a_pair(make_study, adaptive):
    def accuracy(**asking):
        condition = {"name": "c", "target": "c", "format": "choose", "trials": 5} | asking
        settings = {"estimator": "bayes", "analysis": {"pool": False}} if adaptive else {}
        study = make_study(30, conditions=[condition], adaptive={"enabled": adaptive}, **settings)
        return study.power(people=[10], trials=[6]).table.accuracy.item()

    assert accuracy(choices=8, least=True) > accuracy() + 0.05 > 0.3
