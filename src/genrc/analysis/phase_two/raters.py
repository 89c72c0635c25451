"""Which raters are kept, and their ratings without drift for the partition of variance."""

import numpy as np
import pandas as pd
from scipy.special import stdtr

from genrc.analysis.drift import MOST_COMPARED, drift_shapes, is_order_shared
from genrc.analysis.exclusions import apply_exclusions, measure_people
from genrc.analysis.reliability import correlations, repeated_scores
from genrc.core.arrays import order_by_content
from genrc.core.settings.study import Settings


def screen_raters(
    ratings: pd.DataFrame, participants: pd.DataFrame, settings: Settings
) -> pd.DataFrame:
    """A row for each rater, with `kept` and every `reason` why not.

    `signal` says whether their ratings agree beyond chance with their own repeats or, if they
    have none, with the other raters. It excludes nobody, and is missing if it cannot be tested.
    """
    people = measure_people(_as_trials(ratings), participants, settings.exclusions)
    # Ratings go missing when a maker withdraws, which is not the rater's doing.
    # Only here, not in an imported file, does finishing show that they rated all that there was.
    saw_all = people.finished & (people.source != "imported")
    people["completeness"] = people.completeness.mask(saw_all, 1.0)
    p = _signal_p(ratings.assign(rating=ratings_without_drift(ratings))).reindex(people.index)
    people["signal"] = (p <= settings.analysis.alpha).astype("boolean").mask(p.isna())
    screened, _ = apply_exclusions(people, settings)
    return screened.rename(columns={"answered": "rated"}).reset_index()


def has_shared_order(ratings: pd.DataFrame) -> bool:
    """Whether the raters met the images in much the same order."""
    first = ratings[~ratings.repeat].drop_duplicates(["participant", "question", "image"])
    first = first.sort_values("trial", kind="stable")
    rows, said = first.groupby("participant").indices, first[["trial", "rating"]].to_numpy(float)
    order = order_by_content([said[own]] for own in rows.values())
    some = first[first.participant.isin(pd.Index(list(rows))[order[:MOST_COMPARED]])]
    # Questions are asked one after another, which says nothing of the images' order within each.
    middles = some.groupby(["participant", "question"]).trial.transform("mean")
    some = some.assign(trial=some.trial - middles)
    positions = some.pivot(index="participant", columns=["question", "image"], values="trial")
    return is_order_shared(positions.to_numpy(float))


def ratings_without_drift(ratings: pd.DataFrame) -> "pd.Series[float]":
    """The ratings, less each rater's slow drift if the order was shared.

    What is left is scaled up by as much as removing the drift shrinks ratings that have none.
    """
    if not has_shared_order(ratings):
        return ratings.rating
    values, trials = ratings.rating.to_numpy(float, copy=True), ratings.trial.to_numpy(float)
    for rows in ratings.groupby(["participant", "question"]).indices.values():
        own, shapes = values[rows], drift_shapes(trials[rows])
        if shapes.shape[1] > 1:
            scale = np.sqrt((len(own) - 1) / (len(own) - shapes.shape[1]))
            values[rows] = own.mean() + scale * (own - shapes @ (own @ shapes)).round(12)
    return pd.Series(values, ratings.index)


def _as_trials(ratings: pd.DataFrame) -> pd.DataFrame:
    """Ratings as trials. An image rated on a second question counts as another stimulus."""
    shown = ratings.question + " " + ratings.image
    return ratings.rename(columns={"rating": "response"}).assign(stimulus=shown, block="ratings")


def _signal_p(ratings: pd.DataFrame) -> "pd.Series[float]":
    first, twice = ratings[~ratings.repeat], repeated_scores(_as_trials(ratings))
    same_image = first.groupby(["question", "image"]).rating
    others = (same_image.transform("sum") - first.rating) / (same_image.transform("size") - 1)
    with_self = _one_sided_p(correlations(twice.participant, twice.score, twice.again))
    with_others = _one_sided_p(correlations(first.participant, first.rating, others))
    return with_self.combine_first(with_others)


def _one_sided_p(found: pd.DataFrame) -> "pd.Series[float]":
    df = (found.n - 2).where(found.n > 2)
    return pd.Series(stdtr(df, -found.r * (df / (1 - found.r**2)) ** 0.5), found.index)
