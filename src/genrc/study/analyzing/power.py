"""Power analysis of a study folder or a template, written to a folder of its own."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from genrc.analysis.blocks import ConditionBlock
from genrc.core.axes import FFHQ, shipped_axes
from genrc.core.display import Displayed
from genrc.core.errors import GenrcError, quoted
from genrc.core.files import PathLike, replacing_together, write_json
from genrc.core.settings.planning import PLANNED_TESTS, Assumptions
from genrc.core.settings.reading import validate
from genrc.core.settings.stimuli import WHO, StimulusSettings
from genrc.core.settings.study import Settings
from genrc.core.stimulus_set import StimulusSet
from genrc.core.tables import write_table
from genrc.core.version import VERSION
from genrc.report.power_figure import draw_power
from genrc.report.preregistration import Preregistration
from genrc.simulation.planned_study import PlannedStudy
from genrc.simulation.power import PowerSimulation
from genrc.stimuli.noise import variations
from genrc.stimuli.portraits import portraits
from genrc.study.folder import StudyFolder
from genrc.study.templates import read_template

FORMAT = 1

_DRAFT = "preregistration-draft.md"
_STAND_INS, _FEWEST_FACES = 2500, 20
_SHARES_OF_THE_DESIGN = (0.25, 0.5, 1, 1.5)


@dataclass(frozen=True)
class Power(Displayed):
    """What a power analysis found.

    Attributes:
        table: A row for each number of people and trials.
        figure: The path of its plot.
        assumptions: What was assumed, with the defaults filled in.
        stand_ins: Whether the faces were stand-ins for the default ones, not the study's own.
        tests: The table's power columns that this design has, each with what would be found.
        preregistration: The path of a draft of the design and analysis sections.
        label: What results call the judgment that was simulated.
    """

    table: pd.DataFrame = field(repr=False)
    figure: Path
    assumptions: Assumptions
    stand_ins: bool
    tests: dict[str, str]
    preregistration: Path
    label: str


def power(
    study: PathLike | None = None,
    *,
    template: str | None = None,
    out: PathLike | None = None,
    **assumptions: Any,
) -> Power:
    """Simulate a design through both phases, and draft its preregistration.

    Args:
        study: The folder of the study. Without it or a template, the default design is simulated.
        template: The name of a template, in place of a study.
        out: The folder for the files, if not one called `power`.
        **assumptions: `people`, `trials`, `condition`, `block`, `angle`, `split`, `stability`,
            `d`, `raters`, `reliability`, `shared`, `other_reliability`, `other_shared`, `excluded`,
            `not_returning`, `pay` and `fee`, as for the command `genrc power`.
    """
    if study is not None and template:
        raise GenrcError("Give a study's folder or a template, not both.")
    folder = None if study is None else StudyFolder(study)
    values = read_template(template).values if template else {}
    settings = folder.settings if folder else validate(Settings, values, "Template")
    if settings.phase2.design == "plain":
        raise GenrcError("A plain rating study fits no models, so there is nothing to simulate.")
    given = validate(Assumptions, assumptions, "Power analysis")
    part = _judgment(settings, given)
    own = _own_stimuli(folder) if folder else None
    stimuli = own or stand_in_stimuli(settings.seed, settings.stimuli)
    axes = folder.axes(own.space) if folder and own else shipped_axes(FFHQ)
    count = len(own) if own else settings.stimuli.count
    plan = PlannedStudy(settings, part, count, count // 2 if stimuli.pairs else 0)
    given = _completed(given, plan, stimuli)
    simulation = PowerSimulation(plan, stimuli, axes, given)
    table, given = simulation.table(), given.model_copy(update={"shared": simulation.shared})

    tests = {name: PLANNED_TESTS[name].finding.format(**dict(given)) for name in plan.tests}
    draft = Preregistration(
        settings, (plan.stimuli, plan.pairs), part, given, table, plan.tests, own is None
    )
    files = {f"power.{kind}": content for kind, content in draw_power(table, tests).items()}
    files[_DRAFT] = draft.markdown().encode()
    record = {
        "format": FORMAT,
        "version": VERSION,
        "stimuli_digest": stimuli.digest,
        "assumptions": given.model_dump(mode="json"),
        "settings": settings.model_dump(mode="json", exclude={"hosting", "recruiting"}),
    }
    out = Path(out or (folder or StudyFolder("")).power_dir)
    _save(out, table, files, record)
    return Power(table, out / "power.png", given, own is None, tests, out / _DRAFT, part.label)


def _save(out: Path, table: pd.DataFrame, files: dict[str, bytes], record: dict[str, Any]) -> None:
    earlier = [out / name for name in ("record.json", "power.csv", *files)]
    out.mkdir(parents=True, exist_ok=True)
    with FileLock(out / ".power.lock"), replacing_together(out, earlier) as scratch:
        write_table(scratch / "power.csv", table)
        for name, content in files.items():
            (scratch / name).write_bytes(content)
        write_json(scratch / "record.json", record)


def _own_stimuli(folder: StudyFolder) -> StimulusSet | None:
    """The study's stimuli, if it has made them and more like them cannot be drawn."""
    if not folder.stimuli_file.is_file():
        return None
    drawn = {"sampled": folder.saved_stimuli.people, "variations": folder.stimuli.space == FFHQ}
    return None if drawn.get(folder.settings.stimuli.method) else folder.stimuli


def stand_in_stimuli(seed: int, settings: StimulusSettings | None = None) -> StimulusSet:
    """Many portraits' latents, of the people that `settings` ask for or else the default ones.

    If the settings ask for variations, they are mirrored pairs around those portraits' average.
    """
    settings = settings or StimulusSettings()
    who = {name: getattr(settings, name) for name in WHO}
    if settings.method != "variations":
        return portraits(StimulusSettings(count=_STAND_INS, **who), seed)[0]
    base = portraits(StimulusSettings(**who), seed)[0].latents.mean(axis=0)
    many = settings.model_copy(update={"count": _STAND_INS, "drop": ()})
    return variations(base, many, shipped_axes(FFHQ), FFHQ, seed)


def _judgment(settings: Settings, given: Assumptions) -> ConditionBlock:
    """The judgment that the assumptions name, or else the first."""

    def named(kind: str, typed: str, names: list[str]) -> str:
        if found := [name for name in names if name.casefold() == typed.casefold() or not typed]:
            return found[0]
        raise GenrcError(f"There is no {kind} {typed!r}; use {quoted(names, 20)}.")

    conditions = {condition.name: condition for condition in settings.conditions}
    condition = conditions[named("condition", given.condition, list(conditions))]
    blocks = condition.judgments
    return ConditionBlock(condition, blocks[named("block", given.block, list(blocks))])


def _completed(given: Assumptions, plan: PlannedStudy, stimuli: StimulusSet) -> Assumptions:
    """The assumptions with their judgment, and with numbers around the design's own."""
    faces, quota = plan.part.block.asking.faces, plan.settings.recruiting.quota
    # Only a choice among faces that do not mirror each other can show one again.
    most = {1: len(stimuli), 2: len(stimuli.pairs)}.get(faces) or math.inf
    fewest = min(max(_FEWEST_FACES // faces, 4), plan.trials)
    around = {min(max(round(plan.trials * share), fewest), most) for share in _SHARES_OF_THE_DESIGN}
    trials = given.trials or tuple(sorted(map(int, around)))
    if trials[-1] > most:
        raise GenrcError(
            f"trials is {trials[-1]:,}, but {len(stimuli):,} stimuli make only {most:,}."
        )
    with_quota = "people" not in given.model_fields_set and quota > 0
    people = tuple(sorted({*given.people, quota})) if with_quota else given.people
    names = {"condition": plan.part.condition.name, "block": plan.part.block.key}
    return given.model_copy(update=names | {"people": people, "trials": trials})
