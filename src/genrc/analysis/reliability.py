"""Test-retest reliability: how well people repeat their own answers."""

import numpy as np
import pandas as pd

from genrc.estimators.answers import UNSEEN, Answers

_FEWEST_REPEATS = 3


def retest_reliability(answers: Answers) -> pd.DataFrame:
    """A row a person: `repeats`, the share answered the same (`retest_agreement`), and the Pearson
    correlation of first with second answers, scored +1, 0 and −1 (`reliability`).

    The correlation is missing with fewer than three repeats, or if either answer never varies.
    """
    twice = (answers.first != UNSEEN) & (answers.second != UNSEEN)
    count = twice.sum(axis=1)
    one, two = ((scores * twice).astype(np.float64) for scores in (answers.first, answers.second))
    covariance, variance_one, variance_two = (
        count * np.vecdot(x, y) - x.sum(axis=1) * y.sum(axis=1)
        for x, y in ((one, two), (one, one), (two, two))
    )
    with np.errstate(invalid="ignore"):
        correlation = covariance / np.sqrt(variance_one * variance_two)
        same = ((one == two) & twice).sum(axis=1) / count
    return pd.DataFrame(
        {
            "repeats": count,
            "retest_agreement": same,
            "reliability": np.where(count >= _FEWEST_REPEATS, correlation, np.nan),
        },
        index=pd.Index(answers.people, name="participant"),
    )
