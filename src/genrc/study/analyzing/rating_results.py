"""Gathers what the analysis of Phase II needs."""

from typing import Any

import pandas as pd

from genrc.analysis.phase_two.findings import analyze_phase_two
from genrc.experiment.recipe import recipe
from genrc.report.ratings import RatingReport
from genrc.store import makers
from genrc.study import answers, ratings
from genrc.study.folder import StudyFolder
from genrc.study.storage import reading


def rating_report(folder: StudyFolder, phase_one: pd.DataFrame | None) -> RatingReport | None:
    """Phase II's findings, if anyone has rated. `phase_one` says which of its people are kept."""
    given = ratings.ratings(folder)
    if given.empty:
        return None
    with reading(folder) as db:
        built_with, stored = (makers.recipe(db), makers.everyone(db)) if db else (None, {})
    people = pd.DataFrame(columns=["participant", "condition", "reason"], dtype="str")
    if phase_one is not None:
        people = phase_one[list(people)]
        problems = [stored[p].problem if p in stored else "no images" for p in people.participant]
        people = people.assign(reason=people.reason.where(people.reason != "", problems))
        # Ratings from a trial run say nothing about the people who have come since.
        if not given.maker.isin(people.participant).any():
            return None
    settings = folder.settings
    raters = answers.participants(folder, 2)
    findings = analyze_phase_two(
        given[given.participant.isin(raters.participant)],
        raters,
        people,
        ratings.items(folder),
        built_with or recipe(settings, folder.stimuli.digest),
        settings,
    )
    return RatingReport(findings, settings)


def rating_record(report: RatingReport | None) -> dict[str, Any]:
    """What `record.json` says about Phase II."""
    if report is None:
        return {}
    return {"ratings_digest": report.findings.digest, "phase2": dict(report.findings.recipe)}
