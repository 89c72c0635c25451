"""Who is kept, by the rules of `study.toml`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from genrc.core.responses import RESPONSES, SCORES
from genrc.core.settings.analysis import ExclusionSettings
from genrc.estimators.answers import UNSEEN, Answers


@dataclass(frozen=True)
class _Rule:
    """Keeps people whose `column` is within a limit. `reason` is formatted with their value."""

    name: str
    column: str
    requirement: str
    reason: str
    needs: str = "answers"
    low: float = -np.inf
    high: float = np.inf
    applied: bool = True


def describe_people(
    answers: Answers, trials: pd.DataFrame, participants: pd.DataFrame
) -> pd.DataFrame:
    """What the rules go by, with a row for each of the participants, answers or not."""
    people = participants.set_index("participant").sort_index()
    counts = pd.DataFrame(
        {name: (answers.first == SCORES[name]).sum(axis=1) for name in RESPONSES}
        | {"answered": (answers.first != UNSEEN).sum(axis=1)},
        index=list(answers.people),
    ).reindex(people.index, fill_value=0)
    planned = people.planned.astype(float).where(lambda n: n > 0, len(answers.stimuli))
    checks = people.checks_total.astype(float).where(lambda n: n > 0)
    return (
        people[["condition", "source", "finished", "minutes"]]
        .astype({"condition": str, "source": str, "minutes": float})
        .join(counts)
        .assign(
            completeness=counts.answered / planned,
            failed_checks=people.checks_failed.astype(float) / checks,
            median_ms=trials.groupby("participant", observed=True).rt_ms.median().astype(float),
            same_answer=counts[list(RESPONSES)].max(axis=1) / counts.answered,
        )
    )


def apply_exclusions(
    people: pd.DataFrame, settings: ExclusionSettings, alpha: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The people with `kept` and every `reason` why not, and the flow table.

    The flow has a row for each rule and condition. A person counts as `excluded` by the first rule
    that they fail, and as `unmeasured` by a rule for which they lack what it `needs`,
    as everyone does if its column is absent.
    """
    reason = pd.Series("", index=people.index, dtype=str)
    flow = []
    for rule in _rules(settings, alpha):
        values = people.get(rule.column, pd.Series(np.nan, people.index))
        failed = ((values < rule.low) | (values > rule.high)) & rule.applied
        present = reason == ""
        counts = pd.DataFrame(
            {
                "entered": present,
                "unmeasured": present & values.isna(),
                "excluded": present & failed,
                "remaining": present & ~failed,
            }
        )
        names = {"rule": rule.name, "requirement": rule.requirement, "needs": rule.needs}
        by_condition = counts.groupby(people.condition).sum().reset_index()
        flow.append(by_condition.assign(**names, applied=rule.applied))
        reason[failed] += ["; " + rule.reason.format(value) for value in values[failed]]
    return (
        people.assign(kept=reason == "", reason=reason.str.removeprefix("; ")),
        pd.concat(flow, ignore_index=True),
    )


def _rules(limits: ExclusionSettings, alpha: float) -> list[_Rule]:
    return [
        _Rule(
            "completeness",
            "completeness",
            f"answered at least {limits.min_completeness * 100:g}% of their stimuli",
            "answered {:.1%} of their stimuli",
            low=limits.min_completeness,
            applied=limits.min_completeness > 0,
        ),
        _Rule(
            "attention",
            "failed_checks",
            f"failed at most {limits.max_failed_checks * 100:g}% of the attention checks",
            "failed {:.0%} of the attention checks",
            needs="attention checks",
            high=limits.max_failed_checks,
            applied=limits.max_failed_checks < 1,
        ),
        _Rule(
            "speed",
            "median_ms",
            f"had a median reaction time of at least {limits.min_median_ms:g} ms",
            "median reaction time of {:.0f} ms",
            needs="reaction times",
            low=limits.min_median_ms,
            applied=limits.min_median_ms > 0,
        ),
        _Rule(
            "one key",
            "same_answer",
            f"gave one answer to at most {limits.max_same_answer * 100:g}% of the stimuli",
            "gave one answer to {:.1%} of the stimuli",
            high=limits.max_same_answer,
            applied=limits.max_same_answer < 1,
        ),
        _Rule(
            "reliability",
            "reliability",
            f"had a test-retest correlation of at least {limits.min_reliability:g}",
            "test-retest correlation of {:.2f}",
            needs="repeats with varied answers",
            low=limits.min_reliability,
            applied=limits.min_reliability > -1,
        ),
        _Rule("target", "target", "used the target answer", "no model: no target answer", low=1),
        _Rule(
            "opposite",
            "opposite",
            "used the opposite answer",
            "no model: no opposite answer",
            low=1,
        ),
        _Rule(
            "signal",
            "signal_p",
            f"had a model with signal (p ≤ {alpha:g})",
            "no signal (p = {:.3f})",
            high=alpha,
            applied=limits.require_signal,
        ),
    ]
