"""The power of the tests of whether people picture a judgment differently.

A simulated study draws its people from some who have taken the block. Each keeps their own
departure from the common picture, noise included, and that picture is turned by the assumed angle.
The study is then given the test that the report would give it.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from genrc.analysis import differences
from genrc.analysis.agreement import FEWEST_PEOPLE
from genrc.analysis.differences import Difference
from genrc.core.arrays import Floats, unit
from genrc.core.settings.planning import Assumptions

#: Studies are simulated this many at a time, until the power has at most this standard error.
_BATCH, _STANDARD_ERROR = 50, 0.025

#: Simulates a study of so many recruits to each condition. None if too few are kept for a test.
SimulatedStudy = Callable[[int, np.random.Generator], Difference | None]


class _People:
    """The people on one side, from their unit directions (people, size) in one or two blocks.

    Attributes:
        departures: How each differs from the common picture, in each block.
        line: That picture's unit direction.
        length: Its length without sampling error, which is greater the more that people agree.
    """

    def __init__(self, directions: Sequence[Floats]) -> None:
        self.departures = [block - block.mean(axis=0) for block in directions]
        everyone = np.mean(directions, axis=0)
        mean, error = everyone.mean(axis=0), everyone.var(axis=0, ddof=1).sum() / len(everyone)
        self.line, self.length = unit(mean), math.sqrt(max(mean @ mean - error, 0))

    def drawn(self, count: int, random: np.random.Generator) -> Floats:
        """The departures of so many of them."""
        return self.departures[0][random.integers(len(self.departures[0]), size=count)]


class SimulatedDifferences:
    """Simulated studies in which pictures differ. Each public method is a `SimulatedStudy`.

    Args:
        sides: People's unit directions (people, size) in a block, and in a second if they take one
            that asks the same. If the other side of a comparison agrees or errs differently, there
            follow the same people's as they would be on that side.
        given: The assumptions, of which `angle`, `split`, `stability` and `excluded` matter.
    """

    def __init__(self, sides: Sequence[Sequence[Floats]], given: Assumptions) -> None:
        self._given, self._angle = given, math.radians(given.angle)
        self._one, self._other = _People(sides[0]), _People(sides[-1])

    def conditions(self, recruited: int, random: np.random.Generator) -> Difference | None:
        """Two conditions whose pictures are the angle apart."""
        return self._between(self._kept(recruited, random), self._kept(recruited, random), random)

    def groups(self, recruited: int, random: np.random.Generator) -> Difference | None:
        """The same for two groups within one condition."""
        kept = self._kept(recruited, random)
        first = int(random.binomial(kept, self._given.split))
        return self._between(first, kept - first, random)

    def blocks(self, recruited: int, random: np.random.Generator) -> Difference | None:
        """One condition, whose picture turns by the angle from one block to another."""
        if (kept := self._kept(recruited, random)) < FEWEST_PEOPLE:
            return None
        both = self._twice(self._one, self._other, kept, self._angle, random)
        return differences.within_people(*both)

    def change(self, recruited: int, random: np.random.Generator) -> Difference | None:
        """Two conditions, of which only one turns."""
        one, other = self._kept(recruited, random), self._kept(recruited, random)
        if min(one, other) < FEWEST_PEOPLE:
            return None
        still = self._twice(self._one, self._one, one, 0, random)
        turned = self._twice(self._other, self._other, other, self._angle, random)
        return differences.between_changes(turned, still)

    def moderator(self, recruited: int, random: np.random.Generator) -> Difference | None:
        """A normally distributed number, with one side at −1 SD and the other at +1 SD."""
        if (kept := self._kept(recruited, random)) < 2 * FEWEST_PEOPLE:
            return None
        values = random.standard_normal(kept)
        low = self._picture(self._one, 0, random)
        high = self._picture(self._other, self._angle, random)
        towards_high = (1 + values[:, None]) / 2
        departures = np.where(
            random.random((kept, 1)) < towards_high,
            self._other.drawn(kept, random),
            self._one.drawn(kept, random),
        )
        return differences.along_number(low + towards_high * (high - low) + departures, values)

    def _between(self, one: int, other: int, random: np.random.Generator) -> Difference | None:
        if min(one, other) < FEWEST_PEOPLE:
            return None
        return differences.between_groups(
            self._one.drawn(one, random) + self._picture(self._one, 0, random),
            self._other.drawn(other, random) + self._picture(self._other, self._angle, random),
        )

    def _twice(
        self,
        earlier: _People,
        later: _People,
        count: int,
        angle: float,
        random: np.random.Generator,
    ) -> list[Floats]:
        """People in two blocks. Unless those ask the same, their departures are unrelated."""
        rows = random.integers(len(earlier.departures[0]), size=count)
        first, second = earlier.departures[0][rows], later.departures[-1][rows]
        stays = self._given.stability if len(later.departures) > 1 else 0
        second = stays * second + math.sqrt(1 - stays**2) * later.drawn(count, random)
        pictures = self._picture(earlier, 0, random), self._picture(later, angle, random)
        return [first + pictures[0], second + pictures[1]]

    def _kept(self, recruited: int, random: np.random.Generator) -> int:
        return int(random.binomial(recruited, 1 - self._given.excluded))

    def _picture(self, people: _People, angle: float, random: np.random.Generator) -> Floats:
        """A side's mean, turned from the first side's in a way in which some person departs."""
        line, (departure,) = self._one.line, self._one.drawn(1, random)
        way = unit(departure - (departure @ line) * line)
        return people.length * (math.cos(angle) * line + math.sin(angle) * way)


#: The study that gives each of these columns of a power analysis.
DIFFERENCE_TESTS = {
    "power_conditions": SimulatedDifferences.conditions,
    "power_blocks": SimulatedDifferences.blocks,
    "power_change": SimulatedDifferences.change,
    "power_groups": SimulatedDifferences.groups,
    "power_moderator": SimulatedDifferences.moderator,
}


def share_significant(
    study: SimulatedStudy, recruited: int, alpha: float, random: np.random.Generator
) -> float:
    """The share of simulated studies whose p is at most `alpha`."""
    found = studies = 0
    while True:
        tests = (study(recruited, random) for _ in range(_BATCH))
        found += sum(test is not None and test.p <= alpha for test in tests)
        studies += _BATCH
        # Agresti and Coull's share, so that a run of equal results does not look exact.
        share = (found + 2) / (studies + 4)
        if share * (1 - share) / (studies + 4) <= _STANDARD_ERROR**2:
            return found / studies
