"""What a design can be expected to find, and to cost, at several numbers of people and trials."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import binom

from genrc.analysis.sample import Sample
from genrc.analysis.signal import signal_verdicts
from genrc.core.arrays import Floats, unit
from genrc.core.axes import TraitAxes
from genrc.core.progress import track
from genrc.core.seeds import stream
from genrc.core.settings.phase2 import trait_block
from genrc.core.settings.planning import PLANNED_TESTS, Assumptions
from genrc.core.stimulus_set import StimulusSet
from genrc.core.threads import one_thread
from genrc.core.visual_model import VisualModel
from genrc.estimators.fitting import BAYES, Models, fit_trials, group_model
from genrc.estimators.trial_set import TrialSet
from genrc.simulation.difference_power import (
    DIFFERENCE_TESTS,
    SimulatedDifferences,
    share_significant,
)
from genrc.simulation.minds import Mind, populations
from genrc.simulation.planned_study import PlannedStudy
from genrc.simulation.rating_power import Impressions, RatingVariances
from genrc.simulation.trials import SimulatedTrials

#: How many simulated people are fitted. Each simulated study draws its own from them.
FITTED_PEOPLE = 80
#: Tests of differences need only directions, which are quick unless trials are adaptive.
_COMPARED_PEOPLE = 400
#: The gain from pooling is measured on at least this many.
_POOLED_PEOPLE = 16
_STUDIES, _PERMUTATIONS = 400, 199

#: Gives some of a table's columns for a number of people recruited to each condition.
_Columns = Callable[[int], dict[str, float]]


class PowerSimulation:
    """Simulates one judgment of a study through both phases.

    Args:
        plan: The design.
        stimuli: The faces from which the design's are drawn.
        axes: Their trait axes.
        given: The assumptions, with the numbers of trials filled in.

    Attributes:
        shared: The share of the judgment that the simulated people have in common.
    """

    def __init__(
        self, plan: PlannedStudy, stimuli: StimulusSet, axes: TraitAxes | None, given: Assumptions
    ) -> None:
        self._plan, self._settings, self._axes, self._given = plan, plan.settings, axes, given
        settings, condition, block = plan.settings, plan.part.condition, plan.part.block
        everyone = [populations(settings, stimuli, axes, *side) for side in given.sides]
        sides = [own[1, condition.name, block.key] for own in everyone]
        self._populations, self.shared = everyone[0], sides[0].shared
        self._compared = [c for c in plan.tests if c in DIFFERENCE_TESTS]
        many = self._compared and not settings.adaptive.enabled
        people = range(_COMPARED_PEOPLE if many else FITTED_PEOPLE)
        times = sum(other.wording == block.wording for other in condition.judgments.values())
        minds = [
            [[side.mind(p, time) for p in people] for time in range(min(times, 2))]
            for side in sides
        ]
        self._minds = minds[0][0][:FITTED_PEOPLE]
        self._truths = np.array([mind.direction.ravel() for mind in self._minds])
        self._sides = [
            SimulatedTrials(settings, block, own, axes, plan.stimuli, given.trials[-1])
            for own in minds
        ]

    def table(self) -> pd.DataFrame:
        """A row for each number of `people` recruited to a condition, and of `trials`."""
        given = self._given
        rows = (row for trials in given.trials for row in self._rows(trials))
        with one_thread():
            total = len(given.trials) * len(given.people)
            return pd.DataFrame(list(track(rows, "Simulating studies", total)))

    def _rows(self, count: int) -> Iterator[dict[str, float]]:
        settings, sides = self._settings, [side.of_length(count) for side in self._sides]
        some = [b.only(b.has_direction & _among(b, range(FITTED_PEOPLE))) for b, *_ in sides]
        fits = [fit_trials(own, settings.estimator, settings.seed, axes=self._axes) for own in some]
        trials, models = some[0], fits[0]
        sample = Sample.of(trials, settings.seed, self._axes)
        signal = signal_verdicts(sample, _PERMUTATIONS, settings.analysis.alpha).signal.mean()
        accuracies = self._accuracies(trials, models)
        powers = self._differences(sides, count), self._slopes(models), self._levels(fits)
        for people in self._given.people:
            row = {"people": people, "trials": count, "kept": self._kept(people)}
            row |= accuracies(people) | {"signal": signal} | dict.fromkeys(PLANNED_TESTS, np.nan)
            for columns in powers:
                row |= columns(people)
            yield row | self._price(people, count)

    def _accuracies(self, trials: TrialSet, alone: Models) -> _Columns:
        """The mean cosine of a person's model with their true direction, and of the group's."""
        settings, cosine = self._settings, self._cosine
        directions, truth = _directions(alone), unit(unit(self._truths[list(alone)]).mean(axis=0))

        def gain(size: int) -> float:
            """What pooling adds in groups of a size."""
            if settings.estimator != BAYES or not settings.analysis.pool:
                return 0
            groups = -(-_POOLED_PEOPLE // size)
            pools = {person: at // size for at, person in enumerate(alone) if at < groups * size}
            some = trials.only(_among(trials, list(pools)))
            models = fit_trials(some, BAYES, settings.seed, axes=self._axes, pools=pools)
            return cosine(models) - cosine(models.unpooled)

        gains: dict[int, float] = {}

        def columns(people: int) -> dict[str, float]:
            size = min(max(round(self._kept(people)), 1), len(alone))
            gains[size] = gains[size] if size in gains else gain(size)
            random = stream(settings.seed, "power", "group", people)
            kept = random.binomial(people, 1 - self._given.excluded, _STUDIES)
            counts = random.multinomial(kept, np.full(len(alone), 1 / len(alone)))
            group = float((unit(counts @ directions) @ truth).mean())
            return {"accuracy": cosine(alone) + gains[size], "group_accuracy": group}

        return columns

    def _cosine(self, models: dict[int, VisualModel]) -> float:
        return float(np.vecdot(_directions(models), unit(self._truths[list(models)])).mean())

    def _differences(self, sides: Sequence[Sequence[TrialSet]], count: int) -> _Columns:
        """The power to find that conditions, blocks or people picture the judgment differently."""
        if not self._compared:
            return lambda people: {}
        seed = self._settings.seed
        usable = np.all([own.has_direction for blocks in sides for own in blocks], axis=0)
        directions = [
            [Sample.of(own.only(usable), seed, self._axes).directions for own in blocks]
            for blocks in sides
        ]
        studies = SimulatedDifferences(directions, self._given)
        return lambda people: {
            column: share_significant(
                partial(DIFFERENCE_TESTS[column], studies),
                people,
                self._plan.alpha(column),
                stream(seed, "power", column, count, people),
            )
            for column in self._compared
        }

    def _slopes(self, models: Models) -> _Columns:
        """The power to find that ratings rise with a model's value, and faster for its maker."""
        settings, part, alpha = self._settings, self._plan.part, self._settings.analysis.alpha
        if "power_valid" not in self._plan.tests:
            return lambda people: {}
        random = stream(settings.seed, "power", "slopes")
        if not settings.phase2.by_makers:
            seen = Impressions.of(
                self._new_raters(1, part.block.key), self._shown(models), settings
            )
            found, each = RatingVariances.of(seen.slopes(random)), settings.phase2.models
            return lambda people: {
                "power_valid": self._over_makers(
                    people, lambda n: found.power_of_mean(self._raters(people), n, each, alpha)
                )
            }
        seen = Impressions.of([self._minds[p] for p in models], list(models.values()), settings)

        def columns(people: int) -> dict[str, float]:
            own = stream(settings.seed, "power", "makers", people)
            counts = own.binomial(people, self._raters(people) / people, _STUDIES)
            found = np.array([seen.makers_p_values(count, own) for count in counts]) <= alpha
            return dict(zip(("power_valid", "power_own"), found.mean(axis=0), strict=True))

        return columns

    def _levels(self, sides: Sequence[Models]) -> _Columns:
        """The power to find that two conditions' images are rated differently, on the first trait
        or else on the judgment."""
        settings, phase2 = self._settings, self._settings.phase2
        if "power_ratings" not in self._plan.tests:
            return lambda people: {}
        asked = (2, trait_block(phase2.traits[0])) if phase2.traits else (1, self._given.block)
        minds, random = self._new_raters(*asked), stream(settings.seed, "power", "levels")
        seen = (Impressions.of(minds, self._shown(models), settings) for models in sides)
        found = RatingVariances.of_sides([own.ratings(random)[..., -1] for own in seen])
        crossed, alpha = not phase2.by_makers, self._plan.alpha("power_ratings")
        each = phase2.models if crossed else phase2.others
        # The new raters of every condition rate a trait, and those of one rate its judgment.
        conditions = len(settings.conditions) if crossed and phase2.traits else 1

        def columns(people: int) -> dict[str, float]:
            d, raters = self._given.d, conditions * self._raters(people)
            power = self._over_makers(
                people,
                lambda n: found.power_of_difference(d, raters, n, each, alpha, crossed=crossed),
            )
            return {"power_ratings": power}

        return columns

    def _new_raters(self, phase: int, block: str) -> list[Mind]:
        population = self._populations[phase, self._plan.part.condition.name, block]
        return [population.mind(f"rater {number}") for number in range(FITTED_PEOPLE)]

    def _shown(self, models: Models) -> list[VisualModel]:
        """The models that are rated: each person's, or those of random subgroups."""
        own, size = list(models.values()), self._settings.phase2.subgroup
        if size == 1:
            return own
        random, stimuli = stream(self._settings.seed, "power", "subgroups"), own[0].stimuli
        assert stimuli
        members = random.integers(len(own), size=(len(own), size))
        return [group_model(stimuli, [own[at] for at in group]) for group in members]

    def _over_makers(self, people: int, power: Callable[[int], float]) -> float:
        """The mean of a power over the numbers of makers, or subgroups, that exclusions leave."""
        kept = np.arange(people + 1)
        chances = binom.pmf(kept, people, 1 - self._given.excluded)
        likely = np.flatnonzero(chances > 1e-9)
        powers = [power(int(count) // self._settings.phase2.subgroup) for count in likely]
        return float(np.average(powers, weights=chances[likely]))

    def _kept(self, people: int) -> float:
        return people * (1 - self._given.excluded)

    def _raters(self, people: int) -> float:
        """How many of a condition's raters are expected to be kept."""
        paid = self._raters_paid(people)
        return paid if self._settings.phase2.by_makers else paid * (1 - self._given.excluded)

    def _raters_paid(self, people: int) -> float:
        phase2 = self._settings.phase2
        if not phase2.by_makers:
            return self._given.raters or phase2.quota or people
        lost = 0 if phase2.design == "same-visit" else self._given.not_returning
        return self._kept(people) * (1 - lost)

    def _price(self, people: int, count: int) -> dict[str, float]:
        """Everyone who takes part is paid, excluded or not."""
        given, (minutes, later) = self._given, self._plan.minutes(count)
        hours = (people * minutes + self._raters_paid(people) * later) / 60
        cost = hours * len(self._settings.conditions) * given.pay * (1 + given.fee)
        return {"minutes": minutes, "phase2_minutes": later, "cost": cost}


def _among(trials: TrialSet, people: Sequence[int]) -> np.ndarray:
    return np.isin(np.array(trials.people), people)


def _directions(models: dict[int, VisualModel]) -> Floats:
    return unit(np.array([model.direction.ravel() for model in models.values()], np.float64))
