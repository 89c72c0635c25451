"""Every analysis of Phase II, from the ratings to fitted models and tidy tables."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from genrc.analysis.blocks import ConditionBlock, condition_blocks
from genrc.analysis.phase_two import levels, slopes
from genrc.analysis.phase_two.raters import has_shared_order, ratings_without_drift, screen_raters
from genrc.core.errors import GenrcError
from genrc.core.progress import track
from genrc.core.settings.phase2 import OWN_DESIGNS, trait_block
from genrc.core.settings.study import Settings
from genrc.statistics.mixed import MixedModel
from genrc.statistics.variance import VariancePartition, partition_variance

#: Every table by name, with what it holds. One that the data cannot support is empty.
RATING_TABLES = {
    "ratings": "The ratings that were analysed",
    "raters": "Each rater, and why not kept",
    "makers": "Whether each person's model was shown, how often, and whether they rated",
    "rating_steps": "Each maker's steps, and why any was not shown",
    "image_means": "Each image's mean rating",
    "rating_means": "Mean ratings by model and value",
    "rating_tests": "Slopes and their differences, with random slopes for raters and makers",
    "rating_differences": "Differences between conditions' images, over makers and raters",
    "rating_models": "The supplement's mixed models, with their variances, ICC and R²",
    "rating_variance": "Shared and personal parts of the ratings' variance",
}
_FEWEST_PEOPLE = 3


@dataclass(frozen=True, repr=False)
class RatingFindings:
    """What Phase II's ratings show. A question is a judgment or a trait that was rated.

    Attributes:
        recipe: The settings that Phase II was built with, by their names in `study.toml`.
        digest: A hash of the ratings.
        shared_order: Whether the raters met the images in much the same order.
        tables: Those that `RATING_TABLES` names.
        published: The supplement's mixed model, by question.
        headline: The mixed model with random slopes, by question.
        partitions: The partition of variance, by question.
        notes: Sentences that say why a question lacks a model or a partition.
    """

    recipe: Mapping[str, Any]
    digest: str
    shared_order: bool = False
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    published: dict[str, MixedModel] = field(default_factory=dict)
    headline: dict[str, MixedModel] = field(default_factory=dict)
    partitions: dict[str, VariancePartition] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def by_makers(self) -> bool:
        """Whether people rated their own model's images."""
        return self.recipe["phase2.design"] in OWN_DESIGNS


def analyze_phase_two(
    ratings: pd.DataFrame,
    participants: pd.DataFrame,
    makers: pd.DataFrame,
    items: pd.DataFrame,
    recipe: Mapping[str, Any],
    settings: Settings,
) -> RatingFindings:
    """Exclude raters and makers, and fit the ratings of each question: a judgment or a trait.

    `makers` has Phase I's `participant` and `condition`, the `maker` under whom their images are
    stored, and any `reason` to leave them out. In the tables of means and tests, `condition`
    holds the question.
    """
    given = ratings[["participant", "image", "trial", "rating"]].to_csv(index=False)
    raters = screen_raters(ratings, participants, settings)
    usable = makers.participant[makers.reason == ""]
    if recipe["phase2.design"] in OWN_DESIGNS:
        without = raters.kept & ~raters.participant.isin(usable)
        raters.loc[without, ["kept", "reason"]] = False, "their own model is left out"
    kept = ratings[
        ratings.participant.isin(raters.participant[raters.kept])
        & (ratings.maker.isna() | ratings.maker.isin(usable))
    ].reset_index(drop=True)
    digest = hashlib.sha256(given.encode()).hexdigest()
    findings = RatingFindings(recipe, digest, has_shared_order(kept))
    parts = defaultdict(list, ratings=[kept], raters=[raters])
    by_question = kept.assign(condition=kept.question)
    parts["image_means"] = [slopes.mean_ratings(by_question, ["condition", "image"])]
    if len(makers):
        parts["makers"] = [_uses(makers, raters, kept)]
        parts["rating_steps"] = [items[items.maker.isin(usable)]]
        parts["rating_means"] = [slopes.mean_ratings(by_question, ["condition", "model", "value"])]
    labels = condition_blocks(settings.conditions)
    traits = [trait_block(trait) for trait in settings.phase2.traits]
    asked = [*filter(set(ratings.question).__contains__, labels), *traits]
    for question in track(asked, "Fitting ratings", len(asked)):
        of_one = kept[kept.question == question]
        if question in traits:  # A trait is about how others see a face.
            of_one = of_one[of_one.maker != of_one.participant]
        try:
            for name, table in _analyze_one(of_one, question, labels, findings):
                table.insert(0, "condition", question)
                parts[name].append(table)
        except GenrcError as error:
            findings.notes.append(f"The ratings of “{question}” were not fitted: {error}")
    for name in RATING_TABLES:
        findings.tables[name] = pd.concat(parts[name] or [pd.DataFrame()], ignore_index=True)
    return findings


def _analyze_one(
    ratings: pd.DataFrame,
    question: str,
    labels: Mapping[str, ConditionBlock],
    findings: RatingFindings,
) -> Iterator[tuple[str, pd.DataFrame]]:
    """The tables about one question. Its fits are added to the findings.

    `labels` has each of Phase I's judgments, in order.
    """
    if ratings.participant.nunique() < _FEWEST_PEOPLE:
        raise GenrcError(f"fewer than {_FEWEST_PEOPLE} raters were kept.")
    if ratings.maker.notna().any():
        yield from _compare_models(ratings, question, labels, findings)
    if (repeated := bool(ratings.repeat.any())) or ratings.maker.isna().all():
        steady = ratings[["participant", "image"]].astype("category")
        steady["rating"] = ratings_without_drift(ratings)
        partition = partition_variance(steady, stimulus="image", interaction=repeated)
        findings.partitions[question] = partition
        yield "rating_variance", partition.table


def _compare_models(
    ratings: pd.DataFrame,
    question: str,
    labels: Mapping[str, ConditionBlock],
    findings: RatingFindings,
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Slopes, if there are several values. For a trait or a single value, differences in level."""
    makers = ratings.groupby("model").maker.nunique()
    own = slopes.OWN in makers and findings.by_makers and question in labels
    if makers.max() < levels.FEWEST_MAKERS:
        raise GenrcError(
            f"they are of fewer than {levels.FEWEST_MAKERS} people's or subgroups' models. So few "
            "images cannot show that the groups behind them differ, however many people rate them."
        )
    shown = [label for label in labels if label in makers]
    reference = slopes.OWN if own else question if question in labels else shown[0]
    if reference not in makers:
        raise GenrcError("no image is from a model of that judgment.")
    if has_slopes := ratings.value.nunique() > 1:
        enough = ratings[own | ratings.model.map(makers).ge(levels.FEWEST_MAKERS)]
        if reference in set(enough.model):
            findings.published[question] = slopes.fit_published(enough, reference)
            yield "rating_models", slopes.model_table(findings.published[question])
            findings.headline[question] = slopes.fit_headline(enough, reference, by_makers=own)
            yield "rating_tests", slopes.slope_tests(findings.headline[question], reference)
            for other in _asking_the_same(question, labels):
                if other in set(enough.model):
                    fit = slopes.fit_headline(enough, other, by_makers=own)
                    yield "rating_tests", slopes.slope_tests(fit, other).head(1)
    if not has_slopes or question not in labels:
        value = ratings.value.max()
        compared = [slopes.OWN, "other"] if own else shown
        tests = levels.level_tests(ratings[ratings.value == value], compared)
        yield "rating_differences", tests.assign(value=value)
    if not own:
        findings.notes.extend(
            f"For “{question}”, the “{label}” images are from too few makers to be tested."
            for label in makers.index[makers < levels.FEWEST_MAKERS]
        )


def _asking_the_same(question: str, labels: Mapping[str, ConditionBlock]) -> Iterator[str]:
    """The other blocks of a question's condition whose models it validates, such as "after"."""
    if asked := labels.get(question):
        for key, block in asked.condition.judgments.items():
            if key != asked.block.key and block.wording == asked.block.wording:
                yield asked.condition.label_of(key)


def _uses(makers: pd.DataFrame, raters: pd.DataFrame, ratings: pd.DataFrame) -> pd.DataFrame:
    by_others = ratings[ratings.maker != ratings.participant].groupby("maker").participant.nunique()
    return makers.assign(
        other_raters=by_others.reindex(makers.maker, fill_value=0).to_numpy(),
        rated=makers.participant.isin(raters.participant),
    )
