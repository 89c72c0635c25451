"""Whose answers count: what Phase I's results and Phase II's images both start from."""

import pandas as pd

from genrc.analysis.exclusions import apply_exclusions, describe_people
from genrc.analysis.reliability import retest_reliability
from genrc.analysis.sample import Sample
from genrc.analysis.signal import signal_verdicts
from genrc.core.axes import TraitAxes
from genrc.core.settings.study import Settings
from genrc.core.stimulus_set import StimulusSet
from genrc.estimators.answers import Answers
from genrc.estimators.fitting import check_estimator
from genrc.estimators.mean_difference import has_both_poles


def study_answers(stimuli: StimulusSet, trials: pd.DataFrame, settings: Settings) -> Answers:
    """A study's trials, once it is sure that its estimator suits them."""
    check_estimator(trials, settings.estimator)
    # Imported trials do not say how they were chosen.
    chosen = trials.assign(adaptive=True) if settings.adaptive.enabled else trials
    return Answers.of(stimuli, chosen)


def with_models(answers: Answers, settings: Settings, axes: TraitAxes | None) -> Sample:
    """The people whose answers give a direction."""
    return Sample.of(answers, settings.seed, axes).only(has_both_poles(answers.first))


def screen_people(
    answers: Answers,
    trials: pd.DataFrame,
    participants: pd.DataFrame,
    settings: Settings,
    tested: Sample | None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Everyone's measures with `kept` and `reason`, and the flow table of `apply_exclusions`.

    Only the people in `tested` get a signal verdict.
    """
    analysis = settings.analysis
    people = describe_people(answers, trials, participants).join(retest_reliability(answers))
    if tested is not None:
        people = people.join(signal_verdicts(tested, analysis.permutations, analysis.alpha))
    return apply_exclusions(people, settings.exclusions, analysis.alpha)
