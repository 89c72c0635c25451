"""How much the people of a group agree, with the person as the unit of inference."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from genrc.analysis import stimulus_effects
from genrc.analysis.sample import SPLITS, Sample
from genrc.core.arrays import Floats, Indices
from genrc.statistics.estimate import Estimate

#: A jackknife leaves one person out, and a cosine needs two more.
FEWEST_PEOPLE = 3
#: The variance of single pairs is taken from this many people, which is ample and bounds the work.
_PAIRED = 200


@dataclass(frozen=True, eq=False)
class Agreement:
    """A group's agreement, with what is needed for its standard error.

    Attributes:
        over_people: The estimate, with a standard error that holds the stimuli fixed.
        effects: (2, stimuli): each stimulus's influence on the estimate, found in two separate
            halves of the people. Only what both halves share is due to the stimuli.
    """

    over_people: Estimate
    effects: Floats

    @property
    def overall(self) -> Estimate:
        """The estimate, allowing for the sampling of stimuli as well as of people."""
        added = max(float(self.effects[0] @ self.effects[1]), 0.0)
        return replace(self.over_people, se=float(np.sqrt(self.over_people.se**2 + added)))

    def times(self, factor: float) -> "Agreement":
        """The agreement multiplied by a fixed number."""
        own = self.over_people
        scaled = Estimate(factor * own.estimate, abs(factor) * own.se, own.df)
        return Agreement(scaled, factor * self.effects)

    def minus(self, other: "Agreement") -> "Agreement":
        """The difference from other people's agreement about the same stimuli."""
        return Agreement(self.over_people.minus(other.over_people), self.effects - other.effects)


def cosine_sums(one: Floats, other: Floats) -> Floats:
    """For each person's unit row in `one`, its cosines with everyone else's in `other`, summed."""
    return one @ other.sum(axis=0) - np.vecdot(one, other)


def observed_agreement(sample: Sample) -> Agreement:
    """The mean cosine between two people's directions."""
    directions, some = sample.directions, sample.trials.order_of_answers[:_PAIRED]
    sums, pairs = cosine_sums(directions, directions), directions[some] @ directions[some].T
    estimate = _jackknife(sums, np.ones(len(sample)), some, pairs)
    return Agreement(estimate, _in_two_halves(sample, stimulus_effects.on_observed))


def corrected_agreement(sample: Sample) -> Agreement:
    """The mean cosine that people's directions would have without noise.

    Cosines are taken across disjoint halves of the stimuli, because people who judge the same
    stimuli share sampling error, and divided by the geometric mean of the two people's own
    split-half cosines. There is no estimate unless those are clearly above zero. Nor is there for
    adaptive trials, whose halves are chosen to complement each other and so agree too little.
    """
    withheld = Agreement(Estimate(), np.zeros((2, len(sample.points))))
    if sample.trials.adaptive:
        return withheld
    sums, own = np.zeros((2, len(sample)))
    some = sample.trials.order_of_answers[:_PAIRED]
    pairs = np.zeros((len(some), len(some)))
    for one, other in sample.halves():
        sums += (cosine_sums(one, other) + cosine_sums(other, one)) / (2 * SPLITS)
        own += np.vecdot(one, other) / SPLITS
        pairs += one[some] @ other[some].T / SPLITS
    if not Estimate.of_mean(own).interval()["ci_low"] > 0:
        return withheld
    estimate = _jackknife(sums, np.sqrt(own.clip(min=0)), some, (pairs + pairs.T) / 2)
    return Agreement(estimate, _in_two_halves(sample, stimulus_effects.on_corrected))


def _in_two_halves(sample: Sample, effects: Callable[[Sample], Floats]) -> Floats:
    if len(sample) < 4:
        return np.zeros((2, len(sample.points)))
    odd = sample.trials.order_of_answers.argsort() % 2 == 1
    # Partners, such as a face and its mirror image, are sampled as one.
    both = (effects(sample.only(half)) for half in (odd, ~odd))
    return np.array([np.bincount(sample.partners, own, len(own)) for own in both])


def _jackknife(sums: Floats, weights: Floats, some: Indices, pairs: Floats) -> Estimate:
    """Σ cosine(i, j) / Σ weight(i) weight(j) over pairs of people, leaving each out in turn.

    `sums` holds each person's summed cosines, and `pairs` the cosines among `some` of them.
    """
    count, usable = len(sums), np.count_nonzero(weights)
    if usable < 2:
        return Estimate()
    products = weights * (weights.sum() - weights)
    estimate = float(sums.sum() / products.sum())
    if usable < FEWEST_PEOPLE:
        return Estimate(estimate)
    without = (sums.sum() - 2 * sums) / (products.sum() - 2 * products)
    # A jackknife counts the variance of single pairs about twice, which would cost power.
    residuals = pairs - estimate * np.outer(weights[some], weights[some])
    of_pairs = 2 * _pair_variance(residuals) * count * (count - 1) / products.sum() ** 2
    of_people = (count - 1) * (without.var() - 2 * of_pairs / (count - 2))
    return Estimate(estimate, float(np.sqrt(max(of_people, 0) + of_pairs)), count - 1)


def _pair_variance(pairs: Floats) -> float:
    """The variance of a symmetric table's cells, off its diagonal, beyond each person's effect."""
    count = len(pairs)
    if count < 4:
        return 0.0
    apart = ~np.eye(count, dtype=bool)
    sums = (pairs * apart).sum(axis=0)
    left = pairs - (sums[:, None] + sums) / (count - 2) + sums.sum() / ((count - 1) * (count - 2))
    return float((left[apart] ** 2).sum() / (count * (count - 3)))
