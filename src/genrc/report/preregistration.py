"""A draft of a preregistration's design and analysis sections, from settings and a simulation."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import pandas as pd

from genrc.analysis.blocks import ConditionBlock
from genrc.analysis.exclusions import requirements
from genrc.core.settings.conditions import Block, Condition
from genrc.core.settings.planning import PLANNED_TESTS, Assumptions
from genrc.core.settings.study import Settings
from genrc.core.version import VERSION
from genrc.core.words import counted
from genrc.experiment.plan import sizes
from genrc.report.methods import STEPS
from genrc.report.procedure import block_phrase
from genrc.report.wording import fraction, listed, percent, signed

_ESTIMATORS = {
    "mean-difference": "as the difference between the mean latents of the faces that they found "
    "to fit and not to fit",
    "bayes": "by genrc's Bayesian estimator",
}


@dataclass(frozen=True, eq=False)
class Preregistration:
    """What the draft is made from. Square brackets mark what only the researcher can say.

    Attributes:
        settings: The study's settings.
        stimuli: How many stimuli there are, and how many mirrored pairs they form.
        part: The judgment that was simulated.
        given: What the simulation assumed.
        table: What it found.
        tests: The power column of each test, with the size of its family.
        stand_ins: Whether it used stand-ins for the study's stimuli.
    """

    settings: Settings
    stimuli: tuple[int, int]
    part: ConditionBlock
    given: Assumptions
    table: pd.DataFrame
    tests: Mapping[str, int]
    stand_ins: bool

    def markdown(self) -> str:
        """The whole draft."""
        paragraphs = [
            f"# Preregistration draft: {_plain(self.settings.title)}",
            f"Drafted by genrc {VERSION} from study.toml and a simulation. Square brackets mark "
            "what only you can say. Edit a copy, because `genrc power` replaces this file.",
            "## Hypotheses",
            "[State your hypotheses, and which of the tests below bears on each.]",
            "## Design",
            self._stimuli(),
            self._assignment(),
            *map(self._condition, self.settings.conditions),
            self._task(),
            "## Sample size",
            self._sample(),
            self._simulation(),
            self._powers(),
            self._legend(),
            "## Exclusions",
            "We will keep those who:",
            "\n".join(f"- {rule}" for rule in requirements(self.settings)),
            "A rule that a person's data cannot measure will not exclude them.",
            "## Analysis",
            self._models(),
            self._differences(),
            "## Phase II",
            "[Delete this section if you will not have the models' images rated.]",
            self._rating(),
            self._rating_tests(),
        ]
        return "\n\n".join(filter(None, paragraphs)) + "\n"

    def _stimuli(self) -> str:
        made, (count, pairs) = self.settings.stimuli, self.stimuli
        source = {
            "sampled": "generated faces",
            "variations": f"faces in {pairs:,} pairs, each a base face plus and minus a variation",
            "pool": f"faces, each the mean of {made.blend} from a pool plus noise",
            "brought": "images [say where they come from]",
        }
        return f"This is a generative reverse correlation study of {count:,} {source[made.method]}."

    def _assignment(self) -> str:
        count = len(self.settings.conditions)
        return f"Each participant will take one of {count} conditions." if count > 1 else ""

    def _condition(self, condition: Condition) -> str:
        who = f"In {_quoted([condition.name])}, participants will"
        if len(condition.sequence) == 1:
            return f"{who} {self._block(condition.sequence[0])}."
        is_fixed = condition.order == "fixed" or len(condition.judgments) == 1
        order = "in this order" if is_fixed else f"with the judgments in a {condition.order} order"
        steps = (
            f"{number}. " + f"{_quoted([block.name])}: " * bool(block.name) + self._block(block)
            for number, block in enumerate(condition.sequence, 1)
        )
        return f"{who}, {order}:\n\n" + "\n".join(steps)

    def _block(self, block: Block) -> str:
        does = block_phrase(block, past=False, escape=_plain)
        if not block.is_judgment:
            return does
        trials, repeats = self._sizes(block)
        most = "at most " * bool(self.settings.adaptive.enabled and self.settings.adaptive.stop_at)
        again = f" and {counted(repeats, 'repeat')}" if repeats else ""
        return f"{does}, in {most}{counted(trials, 'trial')}{again}"

    def _sizes(self, block: Block) -> tuple[int, int]:
        return sizes(block, self.stimuli[0], self.settings.task, self.stimuli[1])

    def _task(self) -> str:
        task, adaptive = self.settings.task, self.settings.adaptive
        return _sentences(
            task.practice_trials
            and f"Each format will start with {counted(task.practice_trials, 'trial')} of "
            "practice, which will not be analysed.",
            task.attention_checks
            and f"Each judgment will include {counted(task.attention_checks, 'attention check')}.",
            adaptive.enabled and "Each next trial will be chosen from the earlier answers.",
            adaptive.enabled
            and adaptive.stop_at
            and "Trials will end once a model's expected cosine reaches "
            f"{fraction(adaptive.stop_at)}.",
        )

    def _sample(self) -> str:
        quota = self.settings.recruiting.quota
        each = " in each condition" * (len(self.settings.conditions) > 1)
        return f"We will collect data from {f'{quota:,}' if quota else '[number]'} people{each}."

    def _simulation(self) -> str:
        given, phase2 = self.given, self.settings.phase2
        faces = "stand-ins for genrc's default faces" if self.stand_ins else "the study's stimuli"
        raters = given.raters or phase2.quota
        wordings = [block.wording for block in self.part.condition.judgments.values()]
        stability = given.stability * (wordings.count(self.part.block.wording) > 1)
        reliability, shared = given.sides[-1]
        return _sentences(
            f"Power was estimated from simulated participants in {_quoted([self.part.label])}, "
            f"whose judgments were linear in the latents, on {faces}. They had the noise that "
            f"gives sorts a test-retest correlation of {fraction(given.reliability)}, "
            f"{percent(given.shared or 0)} of their judgment's variance was shared, and "
            f"{percent(given.excluded)} of them were excluded.",
            len(given.sides) > 1
            and f"On the other side of each comparison, the correlation was "
            f"{fraction(reliability)} and {percent(shared or 0)} was shared.",
            "power_blocks" in self.tests
            and f"The private part correlated at {fraction(stability)} between blocks.",
            "power_groups" in self.tests
            and f"One of two groups had {percent(given.split)} of a condition's people.",
            phase2.design == "own-against-others"
            and f"Of those kept, {percent(given.not_returning)} did not return for Phase II.",
            not phase2.by_makers
            and f"Phase II had {f'{raters:,}' if raters else 'as many'} new raters for each "
            f"condition{'' if raters else ' as Phase I had people'}.",
            "[Say where these assumptions and effect sizes come from.]",
        )

    def _powers(self) -> str:
        """The rows at the design's own number of trials, or all if that was not simulated."""
        own = self.table[self.table.trials == self._sizes(self.part.block)[0]]
        headings = ["People a condition", "Trials", *(PLANNED_TESTS[t].heading for t in self.tests)]
        rows = [
            [f"{row['people']:,}", f"{row['trials']:,}", *(f"{row[t]:.0%}" for t in self.tests)]
            for row in (self.table if own.empty else own).to_dict("records")
        ]
        lines = [headings, ["---:"] * len(headings), *rows]
        return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)

    def _legend(self) -> str:
        return "\n".join(
            f"- {PLANNED_TESTS[name].heading}: the power to find that "
            + PLANNED_TESTS[name].finding.format(**dict(self.given))
            + f", corrected for {family} tests" * (family > 1)
            for name, family in self.tests.items()
        )

    def _models(self) -> str:
        settings, analysis = self.settings, self.settings.analysis
        test = (
            "forecasting each answer from the earlier ones"
            if settings.adaptive.enabled
            else f"{analysis.permutations:,} shuffles of that person's answers"
        )
        return _sentences(
            f"Each person's model will be fitted {_ESTIMATORS[settings.estimator]}, leaving out "
            "repeated trials.",
            settings.estimator == "bayes"
            and analysis.pool
            and "Models will be pooled within a condition and block, but comparisons of people "
            "will use each person's answers alone.",
            f"Each model will be tested for signal by {test}. The significance level will be "
            f"α = {fraction(analysis.alpha, 4).rstrip('0')}.",
            analysis.hold
            and f"Continua will also be drawn with {_quoted(analysis.hold)} held still.",
        )

    def _differences(self) -> str:
        analysis, conditions = self.settings.analysis, self.settings.conditions
        compared = [
            len(conditions) > 1 and "between conditions",
            any(len(c.judgments) > 1 for c in conditions) and "between blocks, within people",
            any(
                len(one.judgments.keys() & other.judgments.keys()) > 1
                for at, one in enumerate(conditions)
                for other in conditions[:at]
            )
            and "between conditions in their change from one block to another",
            analysis.groups and f"between the groups of {_quoted(analysis.groups)}",
            analysis.moderators
            and f"with {_quoted(analysis.moderators)}, from 1 SD below the mean to 1 SD above",
        ]
        if not any(compared):
            return ""
        return (
            "We will test whether mean directions differ:\n\n"
            + "\n".join(f"- {kind}" for kind in compared if kind)
            + "\n\nEach test is an approximate F test with the person as the unit. Its effect size "
            "is the angle between the directions, corrected for noise, with a 95% interval. A side "
            "whose mean direction cannot be told from noise will not be compared. Holm's "
            "correction will cover each way of dividing people in turn."
        )

    def _rating(self) -> str:
        phase2 = self.settings.phase2
        if phase2.by_makers:
            when = "In the same visit" if phase2.design == "same-visit" else "In a later visit"
            who = f"{when}, participants will rate their own model and up to {phase2.others} more"
        else:
            number = f"{phase2.quota:,}" if phase2.quota else "[number]"
            who = (
                f"For each condition, {number} new raters will each rate up to "
                f"{counted(phase2.models, 'model')} from every condition"
            )
        asked = ["the judgment itself"] * phase2.judgment + [_quoted([t]) for t in phase2.traits]
        return _sentences(
            f"{who}, on a {phase2.points}-point scale, for {listed(asked)}.",
            phase2.subgroup > 1
            and f"Each model will be the average of a random subgroup of {phase2.subgroup} people.",
            f"Models will be shown at {listed(map(signed, phase2.values))}, in "
            f"{STEPS[self.settings.images.scale]}, except where an image would look childlike or "
            "be out of range.",
        )

    def _rating_tests(self) -> str:
        phase2 = self.settings.phase2
        makers = "subgroups" if phase2.subgroup > 1 else "makers"
        return _sentences(
            "power_valid" in self.tests
            and f"A mixed model with random slopes for raters and {makers} will test whether "
            "ratings of the judgment rise with a model's value"
            + ", and whether they rise faster for one's own model" * phase2.by_makers
            + ".",
            "power_ratings" in self.tests
            and f"Mixed models with random effects of raters and {makers} will compare the "
            f"conditions' ratings at {signed(phase2.values[-1])}, with Holm's correction for each "
            "question.",
        )


def _sentences(*sentences: object) -> str:
    """Those that apply, which are the ones that are text."""
    return " ".join(sentence for sentence in sentences if isinstance(sentence, str))


def _quoted(texts: Iterable[str]) -> str:
    return listed(f"“{_plain(text)}”" for text in texts)


def _plain(text: str) -> str:
    """A researcher's words, kept from being read as Markdown."""
    return re.sub(r"([\\`*_\[\]<>|#&])", r"\\\1", " ".join(text.split()))
