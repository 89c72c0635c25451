"""No figure depends on what people are called, so an archive with other ids gives the same."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from analysis import planted

from genrc.analysis.drift import is_order_shared
from genrc.analysis.phase_one import analyze_phase_one
from genrc.analysis.phase_two.raters import has_shared_order
from genrc.core.settings.study import Settings

SIMULATION = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/format_error_rates.py"))


@pytest.fixture(autouse=True)
def as_if_people_were_many(monkeypatch):
    """Some work is done on 200 people at most. Here it is done on a few."""
    for name in (
        "analysis.agreement._PAIRED",
        "analysis.drift.MOST_COMPARED",
        "analysis.phase_two.raters.MOST_COMPARED",
        "estimators.bayes.pooling._MOST_PEOPLE",
    ):
        monkeypatch.setattr(f"genrc.{name}", 5)


def other_names(people, random):
    names = people.unique()
    return dict(zip(names, map(str, random.permutation(len(names))), strict=True))


def renamed(table, names):
    """The table with other ids, and in their order."""
    if "participant" not in table:
        return table
    table = table.assign(participant=table.participant.replace(names))
    naming = [name for name in ("label", "participant") if name in table]
    return table.sort_values(naming, kind="stable", ignore_index=True)


@pytest.mark.parametrize(
    ("design", "block", "estimator"),
    [
        ("two answers", {}, {"estimator": "bayes"}),
        ("two answers", {}, {"estimator": "bayes", "adaptive": {"enabled": True}}),
        ("scale of 7", {"format": "scale"}, {}),
        ("most and least of 12, one layout", {"format": "choose", "choices": 12}, {}),
    ],
)
def test_renaming_people_changes_no_figure_of_phase_one(design, block, estimator):
    random = np.random.default_rng(len(design))
    stimuli, trials, _ = SIMULATION["study"](design, "judging", 14, random)
    trials = trials.assign(condition="a", block="a", rt_ms=900.0)
    people = planted.participants_of(trials, trials.trial.nunique())
    people = people.assign(q_age=20 + random.permutation(14), q_team=["red", "blue"] * 7)
    settings = Settings(
        conditions=[{"name": "a", "target": "a"} | block],
        analysis={"groups": ["team"], "moderators": ["age"], "permutations": 99},
        **estimator,
    )
    names = other_names(people.participant, random)
    before = analyze_phase_one(stimuli, trials, people, settings, None)
    after = analyze_phase_one(
        stimuli, renamed(trials, names), renamed(people, names), settings, None
    )
    assert before.tables["agreement_tests"].p.notna().any()
    for name, table in before.tables.items():
        both = renamed(table, names), renamed(after.tables[name], {})
        pd.testing.assert_frame_equal(*both, rtol=1e-4, atol=1e-6, obj=name)
    for person, model in before.models["a"].items():
        own = after.models["a"][names[person]]
        np.testing.assert_allclose(own.direction, model.direction, atol=1e-4)


def test_whether_an_order_counts_as_shared_does_not_depend_on_who_comes_first():
    """A quarter of the people share an order, so the verdict turns on who is compared."""
    random = np.random.default_rng(0)
    ratings = planted.ratings_of(random.integers(7, size=(20, 1, 60)), False, random)
    ratings.loc[:299, "image"] = np.tile(ratings.image[:60], 5)
    verdicts = set()
    for _ in range(12):
        table = renamed(ratings, other_names(ratings.participant, random))
        positions = table.pivot(index="participant", columns="image", values="trial")
        verdicts.add((has_shared_order(table), is_order_shared(positions.to_numpy(float))))
    assert len(verdicts) == 1


def test_renaming_raters_changes_no_partition_of_variance():
    random = np.random.default_rng(1)
    values = (
        random.normal(size=30) + random.normal(size=(8, 1, 30)) + random.normal(size=(8, 2, 30))
    )
    ratings = planted.ratings_of(values)
    tables = ratings, renamed(ratings, other_names(ratings.participant, random))
    before, after = (planted.analysed_ratings(own).tables["rating_variance"] for own in tables)
    pd.testing.assert_frame_equal(before, after, rtol=1e-4, atol=1e-6)
