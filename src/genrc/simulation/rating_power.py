"""The power of Phase II's tests. Closed forms stand in for the mixed models, which are slower."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Self

import numpy as np
from scipy.special import nctdtr, stdtr, stdtrit

from genrc.analysis.phase_two.levels import FEWEST_MAKERS
from genrc.core.arrays import Floats
from genrc.core.settings.phase2 import Phase2Settings
from genrc.core.settings.study import Settings
from genrc.core.visual_model import VisualModel
from genrc.simulation.minds import Mind, rate

_FEWEST_RATERS = 3


@dataclass(frozen=True, eq=False, repr=False)
class Impressions:
    """What raters make of models' images.

    Attributes:
        seen: Their impressions: (raters, makers, values).
        clarity: As a `Mind`'s.
        phase2: The study's `[phase2]`.
    """

    seen: Floats
    clarity: float
    phase2: Phase2Settings

    @classmethod
    def of(cls, raters: Sequence[Mind], models: Sequence[VisualModel], settings: Settings) -> Self:
        """Show every rater each model at Phase II's values."""
        scale = settings.images.scale
        ends = np.array([model.at(value, scale) for value in (0, 1) for model in models])
        starts, steps = np.hsplit(np.array([mind.judge(ends) for mind in raters]), 2)
        seen = starts[..., None] + (steps - starts)[..., None] * settings.phase2.values
        return cls(seen, raters[0].clarity, settings.phase2)

    def ratings(self, random: np.random.Generator, cells: tuple[np.ndarray, ...] = ()) -> Floats:
        """The ratings (raters, makers, values), of all of them or of some `cells`."""
        seen = self.seen[cells]
        given = rate(seen.reshape(len(seen), -1), self.clarity, self.phase2.points, random)
        return given.reshape(seen.shape).astype(float)

    def slopes(self, random: np.random.Generator, cells: tuple[np.ndarray, ...] = ()) -> Floats:
        """How steeply those ratings rise with the value, up to a constant: (raters, makers)."""
        values = np.array(self.phase2.values)
        return self.ratings(random, cells) @ (values - values.mean())

    def makers_p_values(self, count: int, random: np.random.Generator) -> tuple[float, float]:
        """`slope_p_values` for a study of so many makers. Rater i must have made model i."""
        if count < _FEWEST_RATERS:
            return 1, 1
        people = random.integers(len(self.seen), size=count)
        places = np.arange(count)[:, None] + range(min(self.phase2.others + 1, count))
        return slope_p_values(self.slopes(random, (people[:, None], people[places % count])))


@dataclass(frozen=True)
class RatingVariances:
    """The `mean` of a measure that raters give to makers' images, and its sources of variance."""

    mean: float
    raters: float
    makers: float
    pairs: float

    @classmethod
    def of(cls, table: Floats) -> Self:
        """By a two-way analysis of variance of a whole table (raters, makers)."""
        rows, columns = table.mean(axis=1), table.mean(axis=0)
        rest = table - rows[:, None] - columns + table.mean()
        pairs = float(np.sum(rest**2)) / ((len(rows) - 1) * (len(columns) - 1))
        raters, makers = (
            max(means.var(ddof=1) - pairs * len(means) / table.size, 0) for means in (rows, columns)
        )
        return cls(float(table.mean()), raters, makers, pairs)

    @classmethod
    def of_sides(cls, tables: Sequence[Floats]) -> Self:
        """The mean over some sides' tables, on which the variance of their difference depends."""
        return cls(*np.mean([astuple(cls.of(table)) for table in tables], axis=0).tolist())

    def power_of_mean(self, raters: float, makers: int, each: int, alpha: float) -> float:
        """The chance of finding that the mean is above zero, if raters see `each` of the makers."""
        if raters < _FEWEST_RATERS or makers < FEWEST_MAKERS:
            return 0
        rated, pairs = self._rated(raters, makers, each)
        parts = [(self.raters / raters + pairs, raters - 1), (self.makers / rated, rated - 1)]
        return _t_power(self.mean, parts, alpha)

    def power_of_difference(
        self, d: float, raters: float, makers: int, each: int, alpha: float, *, crossed: bool
    ) -> float:
        """The chance of finding that two sides' means differ, by `d` SDs of the measure.

        Args:
            d: The true difference.
            raters: How many rate a side.
            makers: How many makers, or subgroups, a side has.
            each: How many of them one rater sees.
            alpha: The significance level.
            crossed: Whether the same raters rate both sides, so that their leniency cancels.
        """
        if raters < _FEWEST_RATERS or makers < FEWEST_MAKERS:
            return 0
        rated, pairs = self._rated(raters, makers, each)
        parts = [(2 * (self.makers / rated + pairs), 2 * (rated - 1))]
        parts += [] if crossed else [(2 * self.raters / raters, 2 * (raters - 1))]
        effect = d * np.sqrt(self.raters + self.makers + self.pairs)
        return _t_power(effect, parts, alpha) + _t_power(-effect, parts, alpha)

    def _rated(self, raters: float, makers: int, each: int) -> tuple[float, float]:
        """How many makers are rated at all, and the pairs' part in the variance of the mean."""
        count = raters * min(each, makers)
        return min(makers, count), self.pairs / count


def _t_power(effect: float, parts: Sequence[tuple[float, float]], alpha: float) -> float:
    """The chance that a two-sided t test finds a positive effect. `parts` are the terms of the
    estimate's variance, each with its degrees of freedom."""
    if (variance := sum(part for part, _ in parts)) <= 0:
        return float(effect > 0)
    df = variance**2 / sum(part**2 / own for part, own in parts)
    below = nctdtr(df, effect / np.sqrt(variance), stdtrit(df, 1 - alpha / 2))
    return float(effect > 0) if np.isnan(below) else float(1 - below)  # NaN is far in a tail.


def slope_p_values(slopes: Floats) -> tuple[float, float]:
    """Two-sided p for ratings rising with the value, and for their rising faster for the maker.

    `slopes[i, k]` is rater i's slope for model i + k, counting round, and model i is their own.
    An effect in the wrong direction, or one that cannot be tested, has a p of 1.
    """
    people, each = slopes.shape
    own = slopes[:, 0]
    advantage = own.mean() - slopes[:, 1:].mean()
    pairs, df = _pair_variance(slopes - advantage * (np.arange(each) == 0), fitted=1)
    variance = pairs * each / (each - 1) / people
    if not df:  # With one other model each, makers cannot be told from pairs.
        variance, df = (own - slopes[:, 1]).var(ddof=1) / people, people - 1
    return _p(own.mean(), own.var(ddof=1) / people, people - 1), _p(advantage, variance, df)


def _pair_variance(slopes: Floats, fitted: int = 0) -> tuple[float, int]:
    """What is left after an effect for each rater and each maker, and its degrees of freedom."""
    people, each = slopes.shape
    df = people * (each - 2) + 1 - fitted
    if df < 1:
        return 0.0, 0
    centred = slopes - slopes.mean(axis=1, keepdims=True)
    # The makers' normal equations are circulant, so a Fourier transform solves them.
    totals = np.abs(np.fft.fft(_by_maker(centred).sum(axis=1))[1:]) ** 2
    strengths = each - np.abs(np.fft.fft(np.ones(each), people)[1:]) ** 2 / each
    return float(np.sum(centred**2) - np.sum(totals / strengths) / people) / df, df


def _by_maker(slopes: Floats) -> Floats:
    raters, places = np.indices(slopes.shape)
    return slopes[(raters - places) % len(slopes), places]


def _p(estimate: float, variance: float, df: int) -> float:
    if estimate <= 0 or variance <= 0:
        return 1.0
    return float(2 * stdtr(df, -estimate / np.sqrt(variance)))
