"""Every analysis of Phase I, from the trials to models and tidy tables."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain

import pandas as pd

from genrc.analysis import published
from genrc.analysis.blocks import ConditionBlock, ModelKey, between_people, condition_blocks
from genrc.analysis.comparisons import Comparisons, Fitted, Parts
from genrc.analysis.contrast import contrast, read_sets
from genrc.analysis.convergence import convergence
from genrc.analysis.description import people_map, trait_profiles
from genrc.analysis.holding import HeldTraits, base_faces
from genrc.analysis.memberships import read_memberships, read_moderators
from genrc.analysis.sample import Sample
from genrc.analysis.screening import screen
from genrc.core.axes import TraitAxes
from genrc.core.settings.study import NO_GENERATOR, Settings
from genrc.core.stimulus_set import StimulusSet
from genrc.core.visual_model import VisualModel
from genrc.estimators.bayes.model import BayesModel
from genrc.estimators.fitting import Models, fit_trials, group_model

#: Every table by name, with what it holds. One that the data cannot support is empty.
TABLES = {
    "participants": "Each person in each block: signal, similarity, replies, and why not kept",
    "exclusions": "How many people each rule excluded",
    "reliability": "Mean test-retest reliability",
    "group_signal": "The signal verdict on each group's model",
    "agreement": "Agreement within each condition or group, observed and corrected for noise",
    "agreement_tests": "Differences in agreement, with the person as the unit",
    "contrast": "Pooled agreement on shared judgments against that on idiosyncratic ones",
    "direction_tests": "Whether conditions, blocks or kinds of people picture it differently",
    "trait_differences": "How the two sides of each of those tests differ on the trait axes",
    "subgroups": "The size and signal of each questionnaire group, and each moderator's two values",
    "held": "The share of each direction that the held traits explain",
    "similarity": "The papers' mean cosine with the others",
    "similarity_tests": "The papers' t and d between conditions",
    "similarity_reliability": "The correlation of mean cosine with reliability",
    "similarity_reliability_tests": "Fisher's z between those correlations",
    "latent_correlations": "Mean correlations between people's image latents",
    "convergence": "How models settle as trials are added",
    "traits": "Each model on the trait axes",
    "map": "People placed by the similarity of their models",
}


@dataclass(frozen=True, repr=False)
class Findings:
    """What Phase I's answers show.

    Attributes:
        models: The kept people's models, by each judgment's label.
        groups: The group's model, by the same labels.
        views: The other models to draw: sides of comparisons, traits held still and base faces.
        tables: Those that `TABLES` names.
        answers_digest: A hash of who answered what.
    """

    models: dict[str, Models]
    groups: dict[str, VisualModel]
    views: dict[ModelKey, VisualModel]
    tables: dict[str, pd.DataFrame]
    answers_digest: str


def analyze_phase_one(
    stimuli: StimulusSet,
    trials: pd.DataFrame,
    participants: pd.DataFrame,
    settings: Settings,
    axes: TraitAxes | None,
) -> Findings:
    """Exclude, fit and compare. The two tables are those of `Study.trials` and its participants."""
    analysis, blocks = settings.analysis, condition_blocks(settings.conditions)
    memberships = read_memberships(participants, analysis.groups)
    moderators = read_moderators(participants, analysis.moderators)
    sets = read_sets(analysis, blocks)
    held = HeldTraits(analysis.hold, axes, stimuli) if analysis.hold else None
    screened = screen(stimuli, trials, participants, settings, axes)
    kept = screened.people.index[screened.people.kept]
    fitted = {
        label: _fit(blocks[label], sample.only(is_kept), settings, axes)
        for label, sample in screened.samples.items()
        if (is_kept := pd.Index(sample.people).isin(kept)).any()
    }

    people = screened.people.reset_index()
    if fitted:
        of_models = pd.concat({n: _of_models(own.sample, own.models) for n, own in fitted.items()})
        people = people.join(of_models, on=["label", "participant"])
    people = people.merge(participants.filter(regex="^(participant$|block_order$|q_)"), how="left")

    comparisons = Comparisons(fitted, analysis, axes)
    parts = defaultdict(list, participants=[people], exclusions=[screened.flow])
    samples = {label: own.sample for label, own in fitted.items()}
    parts["map"] = [people_map(samples)]
    parts["contrast"] = [contrast(sets, samples, people[people.kept])]
    for name, table in chain(
        _as_published(people[people.kept], between_people(map(blocks.__getitem__, fitted)))
        if fitted
        else (),
        comparisons.of_conditions(),
        comparisons.of_blocks(),
        *(comparisons.of_groups(str(by), groups) for by, groups in memberships.items()),
        *(comparisons.of_moderator(str(by), numbers) for by, numbers in moderators.items()),
    ):
        parts[name].append(table)
    for label, own in fitted.items():
        for name, table in _within(own, held, settings, axes):
            parts[name].append(table.assign(label=label))
    digests = "".join(label + own.digest for label, own in screened.answers.items())
    return Findings(
        {label: own.models for label, own in fitted.items()},
        {label: own.group for label, own in fitted.items()},
        comparisons.sides | dict(_views(fitted, held, settings, axes)),
        {name: _tidy(parts[name], blocks) for name in TABLES},
        hashlib.sha256(digests.encode()).hexdigest(),
    )


def _fit(
    part: ConditionBlock, sample: Sample, settings: Settings, axes: TraitAxes | None
) -> Fitted:
    pools = dict.fromkeys(sample.people, part.label) if settings.analysis.pool else None
    models = fit_trials(sample.trials, settings.estimator, settings.seed, axes=axes, pools=pools)
    group = group_model(sample.trials.stimuli, models.values())
    return Fitted(part, sample, models, group, settings.analysis)


def _views(
    fitted: Mapping[str, Fitted],
    held: HeldTraits | None,
    settings: Settings,
    axes: TraitAxes | None,
) -> Iterator[tuple[ModelKey, VisualModel]]:
    """Every model with the held traits still, and each group's on other faces."""
    # Variations of one face offer no other base.
    has_bases = settings.generator != NO_GENERATOR and settings.stimuli.method != "variations"
    for label, own in fitted.items():
        if held:
            for person, model in {None: own.group, **own.models}.items():
                yield ModelKey(label, person, "held"), held.held(model)
        bases = base_faces(
            own.sample.trials.stimuli, settings.analysis.base_faces * has_bases, axes
        )
        for name, latent in bases.items():
            yield ModelKey(label, view="base", name=name), replace(own.group, origin=latent)


def _of_models(sample: Sample, models: Models) -> pd.DataFrame:
    """Each person's mean cosine with the others, and what the Bayesian fit says, if it was used."""
    certainty = {
        person: {
            "expected_cosine": model.expected_cosine,
            "unpooled_expected_cosine": own.expected_cosine,
            "noise": own.noise,
            "lapse": own.lapse,
        }
        for person, model in models.items()
        if isinstance(model, BayesModel) and isinstance(own := models.unpooled[person], BayesModel)
    }
    cosines = pd.DataFrame({"mean_cosine": published.mean_cosines(sample)}, list(sample.people))
    return cosines.join(pd.DataFrame.from_dict(certainty, orient="index"))


def _within(
    fitted: Fitted, held: HeldTraits | None, settings: Settings, axes: TraitAxes | None
) -> Parts:
    """The tables about one judgment of one condition."""
    sample, models, group, verdict = fitted.sample, fitted.models, fitted.group, fitted.verdict
    analysis, scale, values = settings.analysis, settings.images.scale, settings.images.values
    yield (
        "group_signal",
        pd.DataFrame([{"people": len(sample)} | verdict | {"shared_order": sample.shared_order}]),
    )
    yield "convergence", convergence(sample, analysis.block_trials, values[-1], scale)
    if axes:
        yield "traits", trait_profiles(axes, group, models)
    if held:
        yield "held", held.explained(sample, has_signal=bool(verdict["signal"]))
    if len(models) > 1:
        extremes = sorted({values[0], values[-1]})
        own = models.unpooled.values()
        r = [published.latent_correlation(own, value, scale) for value in extremes]
        yield "latent_correlations", pd.DataFrame({"value": extremes, "r": r})


def _as_published(kept: pd.DataFrame, pairs: list[tuple[str, str]]) -> Parts:
    """The papers had one judgment a condition, so here each label stands as a condition."""
    kept = kept.assign(condition=kept.label)
    correlations = published.reliability_correlations(kept)
    tables = {
        "reliability": published.summary(kept, "reliability"),
        "similarity": published.summary(kept, "mean_cosine"),
        "similarity_tests": published.similarity_tests(kept),
        "similarity_reliability": correlations,
        "similarity_reliability_tests": published.fisher_tests(correlations),
    }
    for name, table in tables.items():
        if "other" in table:
            table = table[pd.MultiIndex.from_frame(table[["condition", "other"]]).isin(pairs)]
        yield name, table.rename(columns={"condition": "label"})


def _tidy(parts: list[pd.DataFrame], blocks: Mapping[str, ConditionBlock]) -> pd.DataFrame:
    """The parts as one table, with the columns that name a row first."""
    if not (filled := [part for part in parts if not part.empty]):
        return pd.DataFrame()
    table = pd.concat(filled, ignore_index=True)
    if "label" in table and "block" not in table:
        table = table.merge(pd.DataFrame(part.names for part in blocks.values()), how="left")
    naming = ("kind", "by", "within", "rule", "condition", "block", "label", "participant")
    return table[list(dict.fromkeys([*(name for name in naming if name in table), *table]))]
