"""The comparisons that a study calls for: of conditions, blocks, groups and moderators."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd

from genrc.analysis import differences
from genrc.analysis.agreement import FEWEST_PEOPLE, corrected_agreement, observed_agreement
from genrc.analysis.blocks import ConditionBlock, ModelKey, between_people
from genrc.analysis.description import measured
from genrc.analysis.differences import Difference
from genrc.analysis.sample import Sample
from genrc.analysis.signal import group_signal
from genrc.core.arrays import Floats, unit
from genrc.core.axes import TraitAxes
from genrc.core.settings.analysis import AnalysisSettings
from genrc.core.visual_model import VisualModel
from genrc.estimators.fitting import Models
from genrc.estimators.mean_difference import spreads
from genrc.estimators.trial_set import Mask
from genrc.statistics.estimate import holm

MEASURES = {"observed": observed_agreement, "corrected": corrected_agreement}
#: A test that finds nothing tells little while its interval still reaches this many degrees.
WIDEST_TELLING_ANGLE = 45

Parts = Iterator[tuple[str, pd.DataFrame]]


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    """The kept people of one judgment of one condition, with their models and the group's."""

    part: ConditionBlock
    sample: Sample
    models: Models
    group: VisualModel
    settings: AnalysisSettings

    @cached_property
    def verdict(self) -> dict[str, float]:
        """What `group_signal` finds in these people's answers."""
        return group_signal(self.sample, self.settings.permutations, self.settings.alpha)

    def only(self, chosen: Mask) -> Self:
        """Some of the people. `group` stays the whole group's model."""
        return self if chosen.all() else replace(self, sample=self.sample.only(chosen))


@dataclass(frozen=True, eq=False)
class _Test:
    """One comparison. `blocks` has the groups in each of the contrast's blocks, in its order."""

    names: Sequence[str]
    sizes: Sequence[int]
    contrast: Difference
    blocks: Sequence[Sequence[Fitted]]

    @cached_property
    def difference(self) -> Difference:
        """The contrast, with the verdict on the signal in each side's answers."""
        groups = zip(*self.blocks, strict=True)
        has_signal = np.array([own.verdict["signal"] for group in groups for own in group], bool)
        return replace(self.contrast, has_signal=has_signal)

    @property
    def figures(self) -> dict[str, object]:
        """Each side's people, whether they share a picture in every block, and the test."""
        has_picture = [own.all() for own in self.difference.has_picture.reshape(2, -1)]
        return {
            **dict(zip(("people", "other_people"), self.sizes, strict=True)),
            **dict(zip(("has_picture", "other_has_picture"), has_picture, strict=True)),
            **self.difference.test(),
        }

    @property
    def columns(self) -> dict[str, object]:
        """The columns that name it in a table."""
        return {"group": self.names[0], "other": self.names[1]}


@dataclass(eq=False, repr=False)
class Comparisons:
    """Makes the tables about how people differ, and gathers in `sides` the models to draw.

    Attributes:
        fitted: Each judgment that has models, by label.
        settings: The study's `[analysis]`.
        axes: The trait axes, if the latents have any.
    """

    fitted: Mapping[str, Fitted]
    settings: AnalysisSettings
    axes: TraitAxes | None
    sides: dict[ModelKey, VisualModel] = field(default_factory=dict, init=False)

    def of_conditions(self) -> Parts:
        """Different people's judgments."""
        pairs = between_people(own.part for own in self.fitted.values())
        yield from self._of_groups("conditions", "condition", "", self.fitted, pairs)

    def of_blocks(self) -> Parts:
        """The same people's judgments, and how the change between two differs by condition."""
        conditions: dict[str, dict[str, Fitted]] = {}
        for own in self.fitted.values():
            if len(own.sample) >= FEWEST_PEOPLE:
                conditions.setdefault(own.part.condition.name, {})[own.part.block.key] = own
        for name, blocks in conditions.items():
            tests = [_paired(*pair) for pair in combinations(blocks.values(), 2)]
            yield from self._tables("blocks", "block", name, tests)
        keys = dict.fromkeys(key for blocks in conditions.values() for key in blocks)
        for pair in combinations(keys, 2):
            both = {
                name: [blocks[key] for key in pair]
                for name, blocks in conditions.items()
                if blocks.keys() >= set(pair)
            }
            tests = [_of_changes(both, one, other) for one, other in combinations(both, 2)]
            yield from self._tables("changes", "condition", " to ".join(pair), tests)

    def of_groups(self, by: str, groups: "pd.Series[str]") -> Parts:
        """Within each judgment, the people who gave different replies to an item."""
        for label, own in self.fitted.items():
            replies = groups.reindex(own.sample.people)
            chosen = {
                name: (replies == name).to_numpy() for name in sorted(replies.dropna().unique())
            }
            sides = {name: own.only(members) for name, members in chosen.items()}
            yield from self._of_groups("groups", by, label, sides, list(combinations(sides, 2)))
            for name, side in sides.items():
                sample = side.sample
                row: dict[str, object] = {
                    "by": by,
                    "within": label,
                    "group": name,
                    "people": len(sample),
                }
                if len(sample) >= FEWEST_PEOPLE:
                    row |= side.verdict
                    self._add_side(side, f"{by}: {name}", np.full(len(sample), 1 / len(sample)))
                yield "subgroups", pd.DataFrame([{"kind": "groups"} | row])

    def of_moderator(self, by: str, numbers: "pd.Series[float]") -> Parts:
        """Within each judgment, the people who are high and low on a number."""
        for label, own in self.fitted.items():
            values = numbers.reindex(own.sample.people)
            known, values = own.only(values.notna().to_numpy()), values.dropna()
            sample = known.sample
            ends = {"high": values.mean() + values.std(), "low": values.mean() - values.std()}
            sides = pd.DataFrame(
                {"group": list(ends), "people": len(sample), "value": ends.values()}
            )
            yield "subgroups", sides.assign(kind="moderator", by=by, within=label)
            # As for two groups, a slope must rest on several people at each end.
            usual = values.value_counts().max()
            if len(values) < 2 * FEWEST_PEOPLE or len(values) - usual < FEWEST_PEOPLE:
                continue
            difference = differences.along_number(sample.directions, values.to_numpy())
            test = _Test(list(ends), (len(sample),) * 2, difference, [[known]])
            yield from self._tables("moderator", by, label, [test])
            for name, weights in zip(ends, difference.weights, strict=True):
                self._add_side(known, f"{name} {by}", weights)

    def _of_groups(
        self,
        kind: str,
        by: str,
        within: str,
        groups: Mapping[str, Fitted],
        pairs: list[tuple[str, str]],
    ) -> Parts:
        samples = {name: own.sample for name, own in groups.items()}
        pairs = [
            pair for pair in pairs if min(len(samples[name]) for name in pair) >= FEWEST_PEOPLE
        ]
        for name, table in compare_agreement(samples, pairs):
            yield name, table.assign(by=by, within=within)
        yield from self._tables(kind, by, within, [_of_two(groups, *pair) for pair in pairs])

    def _tables(self, kind: str, by: str, within: str, tests: Sequence[_Test]) -> Parts:
        """One family of tests, over which `p_holm` corrects."""
        if not tests:
            return
        family = {"kind": kind, "by": by, "within": within}
        table = pd.DataFrame([family | test.columns | test.figures for test in tests])
        # A test that could not be made still counts, since chance helped to pick those that could.
        table["p_holm"] = holm(table.p.fillna(1)).where(table.p.notna())
        telling = (table.p_holm <= self.settings.alpha) | (table.ci_high <= WIDEST_TELLING_ANGLE)
        yield "direction_tests", table.assign(enough_people=telling)
        for test in tests:
            if self.axes and test.difference.is_testable:
                yield "trait_differences", self._on_traits(test, self.axes).assign(**family)

    def _on_traits(self, test: _Test, axes: TraitAxes) -> pd.DataFrame:
        """In each trait's SDs, for a step of one SD along the models."""
        spread = np.mean([own.group.spread for block in test.blocks for own in block])
        changes = [
            np.vstack([measured(own.sample, axes, axes.changes) for own in block])
            * spread
            / axes.sds
            for block in test.blocks
        ]
        return _with_holm(
            [
                test.columns | {"trait": trait} | estimate.test()
                for trait, estimate in zip(axes.names, test.difference.on(changes), strict=True)
            ]
        )

    def _add_side(self, whole: Fitted, name: str, weights: Floats) -> None:
        """A weighted mean of unpooled directions. All sides of a judgment start from the group's
        origin, so that their faces differ only by what was tested."""
        sample = whole.sample
        directions = np.array([whole.models.unpooled[p].direction.ravel() for p in sample.people])
        mean = weights @ unit(directions) * np.median(np.linalg.norm(directions, axis=1))
        self.sides[ModelKey(whole.part.label, view="side", name=name)] = replace(
            whole.group,
            direction=mean.reshape(whole.group.direction.shape).astype(directions.dtype),
            spread=float(spreads(mean[None], sample.trials.stimuli.vectors)[0]),
        )


def compare_agreement(groups: Mapping[str, Sample], pairs: Sequence[tuple[str, str]]) -> Parts:
    """The tables `agreement`, with a row for each group and measure, and `agreement_tests`.

    Args:
        groups: The people of each group, by its name.
        pairs: The pairs to test, over which `p_holm` corrects. Their people must be different.
    """
    estimates = {
        (name, measure): estimate(sample)
        for name, sample in groups.items()
        for measure, estimate in MEASURES.items()
    }
    levels = [
        {"group": name, "people": len(groups[name]), "measure": measure}
        | estimate.overall.interval(within=1)
        | {"se_people": estimate.over_people.se}
        for (name, measure), estimate in estimates.items()
    ]
    yield "agreement", pd.DataFrame(levels)
    tests = [
        _with_holm(
            [
                {"group": one, "other": other, "measure": measure}
                | estimates[one, measure].minus(estimates[other, measure]).overall.test()
                for one, other in pairs
            ]
        )
        for measure in MEASURES
    ]
    yield "agreement_tests", pd.concat(tests, ignore_index=True)


def _of_two(groups: Mapping[str, Fitted], *names: str) -> _Test:
    one, other = (groups[name] for name in names)
    difference = differences.between_groups(one.sample.directions, other.sample.directions)
    return _Test(names, (len(one.sample), len(other.sample)), difference, [[one, other]])


def _paired(earlier: Fitted, later: Fitted) -> _Test:
    difference = differences.within_people(later.sample.directions, earlier.sample.directions)
    names = later.part.label, earlier.part.label
    return _Test(names, (len(later.sample),) * 2, difference, [[later], [earlier]])


def _of_changes(blocks: Mapping[str, Sequence[Fitted]], *names: str) -> _Test:
    groups = [blocks[name] for name in names]
    directions = ([block.sample.directions for block in own] for own in groups)
    sizes = [len(own[0].sample) for own in groups]
    difference = differences.between_changes(*directions)
    return _Test(names, sizes, difference, list(zip(*groups, strict=True)))


def _with_holm(tests: Sequence[Mapping[str, object]]) -> pd.DataFrame:
    table = pd.DataFrame(tests)
    return table.assign(p_holm=holm(table.p)) if tests else table
