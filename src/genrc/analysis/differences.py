"""Whether people picture a judgment differently, with the person as the unit.

Every test compares *sides*: the mean unit direction of a group, of a block, or of the people at
one value of a number. Noisy answers shorten a mean without turning it, so each side is first
scaled to unit length, net of its sampling error. What is tested is then the angle between sides.
A side that cannot be told from noise points nowhere, so it has no angle to another.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import cached_property

import numpy as np
from scipy.special import fdtr, fdtrc, ndtri, stdtrit

from genrc.core.arrays import Floats, unit
from genrc.estimators.trial_set import Mask
from genrc.statistics.estimate import Estimate

_ANGLES = np.linspace(0, 180, 1801)
_TINY = 1e-12
#: What the degrees of freedom are divided by. It was chosen on simulated nulls.
_SKEW = 3
#: How often people who share nothing may be taken to share a picture.
_FALSE_PICTURES = 0.05


@dataclass(frozen=True)
class _Side:
    """One side of a comparison: the mean fitted to a `block` of directions at a design `row`.

    Its `sign` says whether it is added to the contrast or subtracted.
    """

    block: int
    row: tuple[float, ...]
    sign: int


@dataclass(frozen=True)
class _Statistic:
    """A squared `distance` between sides or from zero, net of noise, and its null distribution."""

    distance: float
    shift: float
    df: float
    people_df: float

    @property
    def ratio(self) -> float:
        return max(1 + self.distance / self.shift, 0)

    @property
    def p(self) -> float:
        return float(fdtrc(self.df, self.df * self.people_df, self.ratio))


@dataclass(frozen=True, eq=False, repr=False)
class Difference:
    """A contrast of sides. The functions of this module make one, and `test` gives its figures.

    Attributes:
        blocks: Each block's unit directions (people, size), with the same people in every block.
        design: The linear model (people, terms) whose fitted means are the sides.
        sides: What is contrasted.
        span_variance: The relative sampling variance of how far apart the sides' rows are put, if
            that is estimated too.
        has_signal: Whether the answers behind each side passed the test for signal.
    """

    blocks: Sequence[Floats]
    design: Floats
    sides: Sequence[_Side]
    span_variance: float = 0
    has_signal: Mask | bool = True

    @cached_property
    def weights(self) -> Floats:
        """What each person counts for in each side: (sides, people)."""
        return np.array([side.row for side in self.sides]) @ np.linalg.pinv(self.design)

    @cached_property
    def has_picture(self) -> Mask:
        """Which sides have signal, and a mean that is clearly longer than its sampling error."""
        sides = zip(self._lengths, self._errors, strict=True)
        p = np.array([self._against_noise(length**2, errors).p for length, errors in sides])
        return (p <= _FALSE_PICTURES) & self.has_signal

    @property
    def is_testable(self) -> bool:
        """Whether every side has a picture."""
        return bool(self.has_picture.all())

    @property
    def p(self) -> float:
        """The p of `test`, without the work of its interval."""
        return self._statistic.p if self.is_testable else np.nan

    def test(self) -> dict[str, float]:
        """The angle between the sides, corrected for noise, and a test of whether it is zero.

        Returns:
            The angle in degrees as `estimate`, its 95% interval from `ci_low` to `ci_high`, and
            `F`, `df`, `df_error` and `p`. They are NaN unless it `is_testable`. For two sides,
            `cosine` is theirs as observed, and `expected_cosine` what noise alone would leave.
        """
        figures = dict.fromkeys(
            ("estimate", "ci_low", "ci_high", "F", "df", "df_error", "p"), np.nan
        )
        if self.is_testable:
            figures |= self._figures()
        if len(self.sides) != 2:
            return figures
        one, other = self._means
        lengths = float(np.linalg.norm(one) * np.linalg.norm(other))
        shared = np.prod(self._lengths) + np.vdot(*self._errors)
        return figures | {
            "cosine": float(unit(one) @ unit(other)),
            "expected_cosine": float(np.clip(shared / max(lengths, _TINY), 0, 1)),
        }

    def on(self, measures: Sequence[Floats]) -> list[Estimate]:
        """How the sides differ on linear measures of a direction, such as its change in a trait.

        Args:
            measures: For each block, the measures (people, count) of each person's unit direction.
        """
        if not self.is_testable:
            return [Estimate()] * measures[0].shape[1]
        total, errors = np.zeros(measures[0].shape[1]), np.zeros(measures[0].shape)
        for k, side in enumerate(self.sides):
            own, length = measures[side.block], self._lengths[k]
            mean = self.weights[k] @ own / length
            stretch = self._errors[k] @ self._means[k] / length**2
            error = self.weights[k, :, None] * self._residuals(own) / length
            total += side.sign * mean
            errors += side.sign * (error - np.outer(stretch, mean))
        df = self._statistic.people_df
        ses = np.linalg.norm(errors, axis=0)
        return [Estimate(float(mean), float(se), df) for mean, se in zip(total, ses, strict=True)]

    def _figures(self) -> dict[str, float]:
        """The angle and its F test. The interval holds every angle that is not rejected."""
        found = self._statistic
        distance, shift, df, people_df = astuple(found)
        true = (2 * np.sin(np.radians(_ANGLES) / 2)) ** 2
        along = self._variance_along_gap + self.span_variance * true * (1 - true / 4) ** 2
        along *= (stdtrit(people_df, 0.975) / ndtri(0.975)) ** 2
        mean = true + shift
        dfs = mean**2 / (shift**2 / df + 2 * true * along), df * people_df * (mean / shift) ** 2
        # Sides that chance has made more alike than noise allows count as just alike. Otherwise a
        # handful of people could seem to rule out every difference.
        ratios = max(found.ratio, 1), 1
        below, at_zero = (fdtr(*dfs, ratio * shift / mean) for ratio in ratios)
        # No angle is below zero, so near it the whole 5% lies in the upper tail, as in the test.
        lower_tail = 0.025 * (1 - at_zero / at_zero[0])
        estimate = float(np.degrees(2 * np.arcsin(np.sqrt(np.clip(distance, 0, 4)) / 2)))
        accepted = [estimate, *_ANGLES[(below >= lower_tail) & (below <= 0.95 + lower_tail)]]
        interval = {"estimate": estimate, "ci_low": min(accepted), "ci_high": max(accepted)}
        return interval | {"F": found.ratio, "df": df, "df_error": df * people_df, "p": found.p}

    @property
    def _variance_along_gap(self) -> float:
        """The contrast's error variance along the true gap between the sides.

        People differ most in the ways in which pictures do, but the observed gap is partly noise,
        which lies in ways where they differ less. So the noise's parts, tr V² and tr V, are taken
        out, as far as the distance is large enough to divide by.
        """
        found, gap = self._statistic, self._scales @ self._means
        weighted, noise = float(np.sum((self._turns @ gap) ** 2)), found.shift**2 / found.df
        as_observed = weighted / max(float(gap @ gap), _TINY)
        return max(as_observed, (weighted - noise) / max(found.distance, noise**0.5))

    @cached_property
    def _statistic(self) -> _Statistic:
        gap, errors = self._scales @ self._means, np.tensordot(self._scales, self._errors, 1)
        return self._against_noise(float(gap @ gap - np.vdot(errors, errors)), self._turns)

    def _against_noise(self, distance: float, errors: Floats) -> _Statistic:
        """`errors` has each person's part in the error of the vector whose square is measured."""
        people_df = self._df(np.vecdot(errors, errors))
        return _Statistic(distance, *_null_distribution(errors, people_df), people_df)

    @property
    def _scales(self) -> Floats:
        """What each side's mean is multiplied by in the contrast."""
        return np.array([side.sign for side in self.sides]) / self._lengths

    @cached_property
    def _means(self) -> Floats:
        """Each side's mean direction: (sides, size)."""
        return np.array(
            [w @ self.blocks[s.block] for w, s in zip(self.weights, self.sides, strict=True)]
        )

    @cached_property
    def _errors(self) -> Floats:
        """Each person's part in each side's sampling error: (sides, people, size)."""
        residuals = [self._residuals(block) for block in self.blocks]
        return self.weights[..., None] * np.array([residuals[side.block] for side in self.sides])

    @cached_property
    def _lengths(self) -> Floats:
        """The length that each side's mean would have without sampling error, or 0."""
        squares = np.vecdot(self._means, self._means) - (self._errors**2).sum(axis=(1, 2))
        return np.sqrt(squares.clip(min=0))

    @cached_property
    def _turns(self) -> Floats:
        """Each person's part in the contrast's error, less what only stretches a side."""
        turns = np.zeros(self._errors.shape[1:])
        for side, errors, line, length in zip(
            self.sides, self._errors, unit(self._means), self._lengths, strict=True
        ):
            turns += side.sign * (errors - np.outer(errors @ line, line)) / length
        return turns

    @cached_property
    def _basis(self) -> Floats:
        return np.linalg.qr(self.design).Q

    @cached_property
    def _unfitted(self) -> Floats:
        """One minus each person's leverage."""
        return np.maximum(1 - np.vecdot(self._basis, self._basis), _TINY)

    def _residuals(self, values: Floats) -> Floats:
        """Residuals, scaled up by as much as fitting shrinks them (HC2)."""
        residuals = values - self._basis @ (self._basis.T @ values)
        return residuals / np.sqrt(self._unfitted)[:, None]

    def _df(self, variances: Floats) -> float:
        """Satterthwaite's degrees of freedom for a sum of people's squared residuals."""
        scaled = variances / self._unfitted
        fitted = self._basis.T @ (scaled[:, None] * self._basis)
        spread = (scaled**2 * (2 * self._unfitted - 1)).sum() + np.vdot(fitted, fitted)
        return max(float(variances.sum() ** 2 / spread), 1) if spread > 0 else 1


def _null_distribution(errors: Floats, people_df: float) -> tuple[float, float]:
    """The mean and the degrees of freedom of a scaled χ² that varies as a squared error does.

    With V the error's covariance, that variance is 2 tr V². Its estimate is the unbiased one
    for normal errors, plus a term that keeps few people from making it too small. Satterthwaite's
    degrees of freedom, (tr V)² / tr V², take all of V's dimensions to be of one size; faces vary
    mostly in a few, which skews the distribution more.
    """
    products = errors.T @ errors if len(errors) > errors.shape[1] else errors @ errors.T
    trace_squared = max(float(np.trace(products)), _TINY) ** 2
    unbiased = (np.vdot(products, products) - trace_squared / people_df) * people_df**2
    unbiased /= max((people_df - 1) * (people_df + 2), _TINY)
    squares = min(max(unbiased, 0) + trace_squared / (2 * people_df**2), trace_squared)
    df = max(trace_squared / squares / _SKEW, 1)
    return float(np.sqrt(squares * df)), float(df)


def share_a_picture(directions: Floats) -> bool:
    """Whether the mean of people's unit directions (people, size) can be told from noise."""
    return Difference([directions], np.ones((len(directions), 1)), [_Side(0, (1,), +1)]).is_testable


def between_groups(one: Floats, other: Floats) -> Difference:
    """Whether two groups of different people picture different things.

    Args:
        one: The first group's unit directions (people, size), such as `Sample.directions`.
        other: The second group's.
    """
    sides = _Side(0, (1, 0), +1), _Side(0, (0, 1), -1)
    return Difference([np.vstack([one, other])], _two_groups(len(one), len(other)), sides)


def within_people(first: Floats, second: Floats) -> Difference:
    """Whether the same people picture different things in two blocks.

    Args:
        first: Their unit directions (people, size) in one block.
        second: Those in the other, with the people in the same order.
    """
    sides = _Side(0, (1,), +1), _Side(1, (1,), -1)
    return Difference([first, second], np.ones((len(first), 1)), sides)


def between_changes(one: Sequence[Floats], other: Sequence[Floats]) -> Difference:
    """Whether two groups' pictures change differently from one block to another.

    Args:
        one: The first group's unit directions in the two blocks, as for `within_people`.
        other: The second group's.
    """
    sides = [
        _Side(block, row, group_sign * block_sign)
        for row, group_sign in (((1, 0), +1), ((0, 1), -1))
        for block, block_sign in ((0, -1), (1, +1))
    ]
    blocks = [np.vstack(both) for both in zip(one, other, strict=True)]
    return Difference(blocks, _two_groups(len(one[0]), len(other[0])), sides)


def along_number(directions: Floats, values: Floats) -> Difference:
    """Whether the picture turns with a number. The sides are 1 SD above its mean and 1 SD below.

    Args:
        directions: People's unit directions (people, size).
        values: Each person's number. They must not all be the same.
    """
    standard = (values - values.mean()) / values.std(ddof=1)
    design = np.column_stack([np.ones(len(values)), standard])
    sides = _Side(0, (1, 1), +1), _Side(0, (1, -1), -1)
    # Other people's numbers would have another SD, and much another if the numbers are skewed.
    return Difference([directions], design, sides, float(np.var(standard**2)) / (4 * len(values)))


def _two_groups(*sizes: int) -> Floats:
    return np.repeat(np.eye(2), sizes, axis=0)
