"""Drift in a shared order of trials is no agreement and no signal."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from analysis import planted

from genrc.analysis.drift import is_order_shared
from genrc.analysis.phase_two.raters import has_shared_order

SIMULATION = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/drift_error_rates.py"))


@pytest.mark.parametrize("shape", ["sudden", "sorted"])
def test_people_who_only_drift_pass_no_test_more_often_than_chance(shape):
    random = np.random.default_rng(0)
    studies = (SIMULATION["null_study"](shape, random, 10, 120) for _ in range(25))
    rates = pd.DataFrame(map(SIMULATION["rejections"], studies)).mean()
    # A test of 5% rejects more than 4 of 25 less than once in a hundred times.
    assert (rates <= 4 / 25).all()
    assert 0.015 < rates["person's signal"] < 0.1


def test_real_agreement_survives_a_shared_order():
    random = np.random.default_rng(1)
    stimuli = planted.stimulus_set(random, 200)
    trials = planted.trials_of(random, stimuli, planted.minds(random, 12, 0.5), "a", repeats=0)
    alike = trials.assign(trial=trials.stimulus.str[1:].astype(int))
    own, shared = (planted.analysed(stimuli, table).tables for table in (trials, alike))
    assert [t["group_signal"].shared_order.item() for t in (own, shared)] == [False, True]
    assert shared["participants"].signal.all()
    assert list(shared["agreement"].estimate) == pytest.approx(own["agreement"].estimate, abs=0.06)


def test_shared_orders_are_recognised_in_their_usual_forms():
    random = np.random.default_rng(2)
    same = np.tile(np.arange(120.0), (20, 1))
    own = random.permuted(same, axis=1)
    lists = own[np.arange(20) % 4]
    reversed_ = np.vstack([same[:10], same[10:, ::-1]])
    blocks = random.permuted(same.reshape(20, 2, 60), axis=2).reshape(20, 120)
    subsets = np.where(own < 40, same, np.nan)
    assert all(map(is_order_shared, (same, same[:2], lists, reversed_, blocks, subsets)))
    assert not any(map(is_order_shared, (own, np.where(own < 40, own, np.nan), same[:1], same[:0])))


@pytest.mark.parametrize("taste", [0, 1])
def test_raters_drift_is_not_shared_taste(taste):
    random = np.random.default_rng(3)
    images = taste * random.normal(size=200)
    values = np.linspace(-2, 2, 200) + images + random.normal(size=(30, 1, 200))
    findings = planted.analysed_ratings(planted.ratings_of(values))
    variances = findings.partitions["a"].variances
    assert variances["stimulus"] == pytest.approx(images.var(), abs=0.02 + 0.08 * taste)
    assert variances["residual"] == pytest.approx(1, abs=0.08)
    assert findings.tables["raters"].signal.mean() == pytest.approx(taste, abs=0.15)


def test_questions_asked_in_turn_are_not_a_shared_order_of_images():
    random = np.random.default_rng(0)
    rater, question, image = np.indices((10, 2, 8)).reshape(3, -1)
    ratings = pd.DataFrame({"participant": rater, "question": question, "image": image})
    ratings["rating"] = random.integers(7, size=len(ratings))
    shuffled = random.permuted(image.reshape(-1, 8), axis=1).ravel()
    assert not has_shared_order(ratings.assign(trial=8 * question + shuffled, repeat=False))
    assert has_shared_order(ratings.assign(trial=8 * question + image, repeat=False))
