"""Which raters are kept, by the rules that Phase I has."""

import pandas as pd
from scipy import special

from genrc.analysis.exclusions import apply_exclusions
from genrc.core.settings.study import Settings


def screen_raters(
    ratings: pd.DataFrame, participants: pd.DataFrame, settings: Settings
) -> pd.DataFrame:
    """A row for each rater, with `kept` and every `reason` why not.

    `signal` says whether their ratings agree beyond chance with their own repeats or, if they
    have none, with the other raters. It excludes nobody.
    """
    people, first = participants.set_index("participant").sort_index(), ratings[~ratings.repeat]
    rated = first.groupby("participant").size().reindex(people.index, fill_value=0)
    commonest = first.value_counts(["participant", "rating"]).groupby("participant").max()
    repeats = ratings[ratings.repeat].merge(first, on=["participant", "image"], suffixes=("", "_2"))
    retest = _correlations(repeats.participant, repeats.rating, repeats.rating_2)
    same_image = first.groupby(["condition", "image"]).rating
    others = (same_image.transform("sum") - first.rating) / (same_image.transform("size") - 1)
    p = retest.p.combine_first(_correlations(first.participant, first.rating, others).p)
    described = people[["condition", "source", "finished", "minutes"]].assign(
        rated=rated,
        # Ratings go missing when a maker withdraws, which is not the rater's doing.
        completeness=(rated / people.planned).where(~people.finished, 1.0),
        failed_checks=people.checks_failed / people.checks_total.where(lambda n: n > 0),
        median_ms=ratings.groupby("participant").rt_ms.median(),
        same_answer=commonest / rated,
        reliability=retest.r,
        signal=p.reindex(people.index) <= settings.analysis.alpha,
    )
    screened, _ = apply_exclusions(described, settings.exclusions, settings.analysis.alpha)
    return screened.reset_index()


def _correlations(
    people: "pd.Series[str]", one: "pd.Series[float]", other: "pd.Series[float]"
) -> pd.DataFrame:
    """Each person's Pearson r, and its one-sided p."""
    pairs = pd.DataFrame({"x": one, "y": other}).dropna()
    x, y = ((pairs - pairs.groupby(people).transform("mean"))[name] for name in "xy")
    sums = pd.DataFrame({"xy": x * y, "xx": x * x, "yy": y * y, "n": 1}).groupby(people).sum()
    r, df = (sums.xy / (sums.xx * sums.yy) ** 0.5).clip(-1, 1), sums.n - 2
    return pd.DataFrame({"r": r, "p": special.stdtr(df, -r * (df / (1 - r**2)) ** 0.5)})
