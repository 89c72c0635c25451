"""Analysing a study, and filling its results folder."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from genrc.analysis.blocks import ModelKey, condition_blocks
from genrc.analysis.phase_one import Findings, analyze_phase_one
from genrc.analysis.phase_two.findings import RATING_TABLES
from genrc.core.arrays import save_arrays
from genrc.core.display import Displayed
from genrc.core.errors import GenrcError, require
from genrc.core.files import owning, replacing_together, write_json, write_text
from genrc.core.progress import tell
from genrc.core.settings.study import NO_GENERATOR
from genrc.core.tables import write_table
from genrc.core.version import VERSION
from genrc.core.visual_model import VisualModel
from genrc.estimators.mean_difference import stand_ins
from genrc.generators.loading import DEFAULT
from genrc.report.contents import Contents
from genrc.report.figures import FIGURES, draw_figures
from genrc.report.manuscript.draft import manuscript
from genrc.report.methods import methods_text
from genrc.report.page import Figures, plain_page, report_page
from genrc.report.paper_figures import PAPER_FIGURES, draw_paper_figures
from genrc.report.rating_figures import RATING_FIGURES, draw_rating_figures
from genrc.report.ratings import RatingReport
from genrc.study import answers
from genrc.study.analyzing.continua import Continua, KeyedModels
from genrc.study.analyzing.rating_results import rating_record, rating_report
from genrc.study.folder import StudyFolder
from genrc.study.storage import reading

FORMAT = 1
REPORT, MANUSCRIPT = "report.html", "manuscript.docx"


@dataclass(frozen=True)
class Results(Displayed):
    """What `Study.analyze` made.

    Attributes:
        report: The path of `report.html`.
        tables: Each table, named as its CSV file.
        groups: The group's model for each judgment, by its label: the condition's name, or
            "condition: block" if the condition has several judgments.
        members: The kept people's models, by that label and then by participant.
        views: The other models that were drawn, as `extra_continua.csv` names them.
    """

    report: Path
    tables: dict[str, pd.DataFrame] = field(repr=False)
    groups: dict[str, VisualModel] = field(repr=False)
    members: Mapping[str, Mapping[str, VisualModel]] = field(repr=False)
    views: KeyedModels = field(repr=False)

    @property
    def manuscript(self) -> Path:
        """The Word file with the methods, results, tables and figures in APA style."""
        return self.report.with_name(MANUSCRIPT)

    @cached_property
    def models(self) -> dict[Any, VisualModel]:
        """Kept people's models, by participant, or (participant, block) if they have several."""
        people = self.tables["participants"]
        if not self.members:
            return {}
        kept = people[people.kept]
        rows = zip(kept.participant, kept.block, kept.label, kept.condition, strict=True)
        return {
            person if label == condition else (person, block): self.members[label][person]
            for person, block, label, condition in rows
        }

    @property
    def drawn(self) -> KeyedModels:
        """Every model that has a continuum."""
        groups, people = _keyed(self.groups, self.members)
        return {**groups, **self.views, **people}

    def __str__(self) -> str:
        people = self.tables["participants"].drop_duplicates("participant")
        kind = "simulated participants" if (people.source == "simulated").all() else "participants"
        return f"Kept {people.kept.sum():,} of {len(people):,} {kind}"


def analyze(folder: StudyFolder, *, images: bool) -> Results:
    """Replace the earlier results with the new statistics, and then add the faces.

    Meanwhile, the report says that it is unfinished. It gains the groups' faces first.
    """
    if folder.settings.phase2.design == "plain":
        return _analyze_plain(folder)
    if images and folder.settings.generator != NO_GENERATOR:
        require("torch", extra="render", purpose="Analysing without --no-images")
    stimuli, out = folder.stimuli, folder.results_dir
    axes = folder.axes(stimuli.space)
    with reading(folder):
        trials, participants = answers.trials(folder), answers.participants(folder)
        if trials.empty:
            raise _no_answers(folder)
        findings = analyze_phase_one(stimuli, trials, participants, folder.settings, axes)
        ratings = rating_report(folder, findings.tables["participants"])
    groups, people = _keyed(findings.groups, findings.models)
    models = {**groups, **findings.views, **people}
    # Loading the generator takes as long as the statistics, so the first report does without it.
    continua, tables = (
        Continua(folder, models, images=False),
        findings.tables | _rating_tables(ratings),
    )
    record = _record(folder) | _phase_one_record(folder, findings) | rating_record(ratings)
    so_far = tables | continua.tables_so_far
    contents = Contents(folder.settings, stimuli, axes, so_far, record, out, unfinished=True)
    figures = draw_figures(contents) | (draw_rating_figures(ratings) if ratings else {})
    with replacing_together(out, _files(out, so_far)) as new:
        _save_models(new / "models.npz", people, folder, record)
        _save_models(new / "group_models.npz", groups, folder, record)
        if contents.bayesian:
            alone: KeyedModels = {
                key: findings.models[key.label].unpooled[key.participant] for key in people
            }
            _save_models(new / "unpooled_models.npz", alone, folder, record)
        write_text(new / "methods.txt", methods_text(contents))
        _save(new, tables, figures, record, ratings)
        write_text(new / REPORT, report_page(contents, figures, ratings))
    if waits := images and continua.lacks_images:
        tell(f"You can read the report now, while its faces are drawn: {out / REPORT}")
    # Only the default generator's weights are known to be the same without loading them.
    if waits or (images and folder.settings.generator != DEFAULT):
        continua = Continua(folder, models, images=True)
    continua.draw_groups()
    if waits:
        with_groups = replace(contents, tables=tables | continua.tables_so_far)
        with owning(out):
            write_text(out / REPORT, report_page(with_groups, figures, ratings))
    continua.draw_the_rest()
    tables |= continua.tables
    _complete(replace(contents, tables=tables, unfinished=False), continua, figures, ratings)
    return Results(out / REPORT, tables, findings.groups, findings.models, findings.views)


def _complete(
    contents: Contents, continua: Continua, figures: Figures, ratings: RatingReport | None
) -> None:
    """Write the files that list or show the faces, and the figures that the report lacks."""
    papers = draw_paper_figures(contents)
    with replacing_together(contents.folder, [contents.folder / REPORT]) as new:
        _save_tables(new, continua.tables)
        _save_figures(new, papers)
        continua.save_latents(new)
        write_text(new / "methods.txt", methods_text(contents))
        draft = manuscript(contents.settings, contents, ratings, {**figures, **papers})
        (new / MANUSCRIPT).write_bytes(draft)
        write_text(new / REPORT, report_page(contents, figures, ratings))


def _keyed(
    groups: Mapping[str, VisualModel], members: Mapping[str, Mapping[str, VisualModel]]
) -> tuple[KeyedModels, KeyedModels]:
    return {ModelKey(label): model for label, model in groups.items()}, {
        ModelKey(label, person): model
        for label, models in members.items()
        for person, model in models.items()
    }


def _analyze_plain(folder: StudyFolder) -> Results:
    with reading(folder):
        ratings, out = rating_report(folder, None), folder.results_dir
    if ratings is None:
        raise _no_answers(folder)
    record, tables = _record(folder) | rating_record(ratings), ratings.findings.tables
    figures = draw_rating_figures(ratings)
    with replacing_together(out, _files(out, tables)) as new:
        _save(new, tables, figures, record, ratings)
        (new / MANUSCRIPT).write_bytes(manuscript(folder.settings, None, ratings, figures))
        write_text(new / REPORT, plain_page(ratings, figures, record))
    return Results(out / REPORT, tables | {"participants": ratings.raters}, {}, {}, {})


def _files(out: Path, tables: Iterable[str]) -> list[Path]:
    """Every file that an analysis may write, images aside, with the report first."""
    names = [REPORT, MANUSCRIPT, "record.json", "methods.txt", "rating_methods.txt"]
    names += [f"{name}.npz" for name in ("models", "group_models", "unpooled_models")]
    names += ["continua.npz", "extra_continua.npz"]
    names += [f"{name}.csv" for name in tables]
    figures = (*FIGURES, *PAPER_FIGURES, *RATING_FIGURES)
    names += [f"figures/{name}.{kind}" for name in figures for kind in ("svg", "png")]
    return [out / name for name in names]


def _rating_tables(ratings: RatingReport | None) -> dict[str, pd.DataFrame]:
    return ratings.findings.tables if ratings else dict.fromkeys(RATING_TABLES, pd.DataFrame())


def _no_answers(folder: StudyFolder) -> GenrcError:
    return GenrcError(
        f"Nobody has answered in {folder.root} yet. Collect answers with: genrc serve DIR, "
        "or try the analysis with: genrc simulate DIR --participants 12"
    )


def _record(folder: StudyFolder) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "version": VERSION,
        "stimuli_digest": folder.stimuli.digest,
        "stimuli_generator": folder.saved_stimuli.generator,
        "settings": folder.settings.model_dump(mode="json", exclude={"hosting", "recruiting"}),
    }


def _phase_one_record(folder: StudyFolder, findings: Findings) -> dict[str, Any]:
    settings, ids = folder.settings, sorted(folder.stimuli.ids)
    return {
        "answers_digest": findings.answers_digest,
        "stand_in_origin": [ids[place] for place in sorted(stand_ins(len(ids), settings.seed))],
    }


def _save(
    out: Path,
    tables: Mapping[str, pd.DataFrame],
    figures: Figures,
    record: dict[str, Any],
    ratings: RatingReport | None,
) -> None:
    _save_tables(out, tables)
    _save_figures(out, figures)
    if ratings:
        write_text(out / "rating_methods.txt", ratings.methods + "\n")
    write_json(out / "record.json", record)


def _save_tables(out: Path, tables: Mapping[str, pd.DataFrame]) -> None:
    for name, table in tables.items():
        if not table.empty:
            write_table(out / f"{name}.csv", table)


def _save_figures(out: Path, figures: Figures) -> None:
    (out / "figures").mkdir()
    for name, forms in figures.items():
        for kind, content in forms.items():
            (out / "figures" / f"{name}.{kind}").write_bytes(content)


def _save_models(
    path: Path, models: KeyedModels, folder: StudyFolder, record: dict[str, Any]
) -> None:
    stimuli, blocks = folder.stimuli, condition_blocks(folder.settings.conditions)

    def stacked(latents: list[Any]) -> Any:
        return np.array(latents, stimuli.latents.dtype).reshape(len(models), *stimuli.shape)

    save_arrays(
        path,
        FORMAT,
        participant=np.array([key.participant or "" for key in models], dtype=str),
        condition=np.array([blocks[key.label].condition.name for key in models], dtype=str),
        block=np.array([blocks[key.label].block.key for key in models], dtype=str),
        direction=stacked([model.direction for model in models.values()]),
        origin=stacked([model.origin for model in models.values()]),
        spread=[model.spread for model in models.values()],
        record=json.dumps(record).encode(),
    )
