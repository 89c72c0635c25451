"""What a power analysis assumes, and the tests that it covers."""

from typing import Annotated, NamedTuple

from pydantic import Field, field_validator

from genrc.core.settings.section import Section


class Assumptions(Section):
    """The sizes to compare, the effects to find, what participants are like, and what they cost."""

    people: tuple[Annotated[int, Field(ge=3, le=2000)], ...] = Field(
        (5, 10, 20, 40, 80), max_length=12
    )
    """How many people are recruited to each condition, before exclusions."""

    trials: tuple[Annotated[int, Field(ge=4, le=2000)], ...] = Field((), max_length=12)
    """How many trials the block has, without repeats. Unless given, some around the design's."""

    condition: str = ""
    """The condition to simulate, if not the first."""

    block: str = ""
    """The judgment of that condition to simulate, if not the first."""

    angle: float = Field(30, ge=0, le=180)
    """How far apart two sides' pictures are, in degrees: 0 is the same, and 90 unrelated."""

    split: float = Field(0.5, gt=0, lt=1)
    """The share of a condition's people who are in one of two groups that are compared."""

    stability: float = Field(0.8, ge=0, le=1)
    """How a person's private picture correlates between two blocks that ask the same."""

    d: float = Field(0.5, ge=0, le=5)
    """How far apart the ratings of two conditions' images are, in SDs of single ratings."""

    raters: int = Field(0, ge=0, le=10_000)
    """How many new raters each condition has. With 0, phase2.quota, or else as many as people."""

    reliability: float = Field(0.5, ge=0, le=1)
    """The test-retest correlation of a person's sorts. Other formats get the same noise."""

    shared: float | None = Field(None, ge=0, le=1)
    """The share of a judgment that people have in common: 0.3, or 0.9 for a physical one."""

    other_reliability: float | None = Field(None, ge=0, le=1)
    """The reliability on the other side of each comparison, if it is not the same."""

    other_shared: float | None = Field(None, ge=0, le=1)
    """The share in common on the other side of each comparison, if it is not the same."""

    excluded: float = Field(0.1, ge=0, lt=1)
    """The chance that a person is excluded. They are still paid."""

    not_returning: float = Field(0.3, ge=0, lt=1)
    """The chance that a maker does not come back to rate."""

    pay: float = Field(12, ge=0)
    """Pay for an hour, in any currency."""

    fee: float = Field(0.33, ge=0)
    """The platform's fee, as a share of the pay."""

    @property
    def sides(self) -> list[tuple[float, float | None]]:
        """The reliability and the shared part, and then the other side's if they differ."""
        other = (
            self.reliability if self.other_reliability is None else self.other_reliability,
            self.shared if self.other_shared is None else self.other_shared,
        )
        return list(dict.fromkeys([(self.reliability, self.shared), other]))

    @field_validator("people", "trials")
    @classmethod
    def _ascending(cls, counts: tuple[int, ...]) -> tuple[int, ...]:
        if not counts:
            raise ValueError("list at least one number")
        return tuple(sorted(set(counts)))


class PlannedTest(NamedTuple):
    """A test's short `heading`, and the `finding` whose chance is its power."""

    heading: str
    finding: str


#: By the column that holds its power. A finding is formatted with the assumptions.
PLANNED_TESTS = {
    "power_conditions": PlannedTest("Conditions", "two conditions' pictures differ, by {angle:g}°"),
    "power_blocks": PlannedTest("Blocks", "two blocks' pictures differ, by {angle:g}°"),
    "power_change": PlannedTest("Change", "one condition changes by {angle:g}°, and another not"),
    "power_groups": PlannedTest("Groups", "two groups' pictures differ, by {angle:g}°"),
    "power_moderator": PlannedTest("Moderator", "pictures turn by {angle:g}° from −1 SD to +1 SD"),
    "power_valid": PlannedTest("Valid", "ratings rise with a model's value"),
    "power_own": PlannedTest("Own", "ratings rise faster for one's own model"),
    "power_ratings": PlannedTest("Ratings", "two conditions' ratings differ, by d = {d:g}"),
}
