"""Turns people's answers into the images that Phase II shows."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from sqlalchemy import Connection

from genrc.analysis.phase_two.models import models_to_show
from genrc.core.arrays import Floats
from genrc.core.progress import track
from genrc.core.screening import BARS, NO_CONSENT, UNDER_AGE, under_age
from genrc.core.visual_model import VisualModel
from genrc.estimators.fitting import group_model
from genrc.experiment.frozen import is_built, is_frozen, phase2_recipe
from genrc.experiment.questionnaire import Questionnaire
from genrc.experiment.rotation import has_enough_values
from genrc.experiment.tables import TRIAL_FIELDS, participant_table, trial_table
from genrc.generators.image_files import jpegs
from genrc.stimuli.steps import step_latents, step_statuses
from genrc.store import answers, makers, people
from genrc.store.database import Database
from genrc.store.records import Maker, ModelImage, Session
from genrc.study.folder import StudyFolder
from genrc.study.phase2.consent import Permissions
from genrc.study.phase2.subgroups import LEFT_OVER, draw_subgroups

if TYPE_CHECKING:
    from genrc.generators.generator import Generator

_TOO_FEW = "too few of their steps are adult and within range"
_QUALITY = 92

#: A model for each block, or why there are none.
Models = dict[str, VisualModel] | str


@dataclass(frozen=True)
class Draft:
    """A maker whose images are yet to be rendered, with a latent for each of their items."""

    maker: Maker
    latents: dict[str, Floats]

    def limited_to(self, values: Collection[float]) -> Self:
        """Show exactly these values, or nothing if that cannot be done."""
        if self.maker.problem:
            return self
        if not self.maker.shown_values >= set(values):
            problem = "their steps that are adult and within range are not those of the others"
            return replace(self, maker=replace(self.maker, problem=problem))
        items = tuple(
            item._replace(status="not-shared")
            if item.status == "ok" and item.value not in values
            else item
            for item in self.maker.items
        )
        return replace(self, maker=replace(self.maker, items=items))

    @property
    def shown(self) -> list[str]:
        """The items that need an image."""
        return [] if self.maker.problem else [item.id for item in self.maker.shown]


def drafts(folder: StudyFolder, db: Connection, sessions: Sequence[Session]) -> list[Draft]:
    """A draft for each of some Phase I sessions, or for each subgroup of them."""
    only = sessions[0].id if len(sessions) == 1 else None
    chunks = answers.analysed(db, {s.source for s in sessions}, TRIAL_FIELDS, only=only)
    participants = participant_table(sessions, answers.tallies(db, only), Questionnaire())
    trials = trial_table(sessions, chunks, folder.settings.conditions)
    axes = folder.axes(folder.stimuli.space)
    models = models_to_show(folder.stimuli, trials, participants, folder.settings, axes)
    permissions = Permissions(folder, db)
    models |= {s.participant: UNDER_AGE for s in sessions if _is_under_age(folder, s)}
    models |= {s.participant: NO_CONSENT for s in sessions if not permissions.allow_showing(s)}
    if folder.settings.phase2.subgroup > 1:
        return _subgroup_drafts(folder, db, sessions, models)
    return [_draft(folder, [session], models[session.participant]) for session in sessions]


def _subgroup_drafts(
    folder: StudyFolder, db: Connection, sessions: Sequence[Session], models: dict[str, Models]
) -> list[Draft]:
    """Subgroups that people have begun to rate stay as they are, unless a member is barred."""
    fitted = {name: own for name, own in models.items() if not isinstance(own, str)}
    settled = {
        name
        for maker in (makers.everyone(db).values() if is_frozen(db) else ())
        if maker.members and not maker.problem
        if not any(models.get(name) in BARS for name in maker.people)
        for name in maker.people
    }
    waiting = {s.participant: s for s in sessions if s.participant not in settled}
    made = []
    for names in draw_subgroups([s for n, s in waiting.items() if n in fitted], folder.settings):
        average = {
            block: group_model(folder.stimuli, [fitted[name][block] for name in names])
            for block in fitted[names[0]]
        }
        made.append(_draft(folder, [waiting.pop(name) for name in names], average))
    return made + [
        _draft(folder, [session], LEFT_OVER if name in fitted else models[name])
        for name, session in waiting.items()
    ]


def make_for(
    folder: StudyFolder, database: Database, participant: str, generator: "Generator | None"
) -> None:
    """Make and store one person's images."""
    with database.reading() as db:
        session = people.by_phase(db, participant).get(1)
        made = drafts(folder, db, [session]) if session else []
    store(folder, database, made, generator)


def store(
    folder: StudyFolder,
    database: Database,
    made: Sequence[Draft],
    generator: "Generator | None",
    drawn: Iterable[Path] = (),
) -> None:
    """Render, if there is a generator, and store one maker at a time, so that a rerun resumes.

    `drawn` are image files that may already show some of the steps.
    """
    wanted = phase2_recipe(folder.settings, folder.stimuli.digest)
    latents = [draft.latents[item] for draft in made for item in draft.shown]
    size = folder.settings.stimuli.size
    files: Iterable[bytes] = ()
    if generator and latents:
        files = jpegs(generator, np.stack(latents), size, _QUALITY, drawn)
    for draft in track(made, "Making Phase II images", len(made)) if len(made) > 1 else made:
        images = dict(zip(draft.shown, files, strict=False))
        maker = replace(draft.maker, generator=generator.digest if generator and images else "")
        stored = {item: draft.latents[item].astype("<f4").tobytes() for item in draft.shown}
        with database.writing() as db:
            people.lock(db)
            # They may have answered the questionnaire while their images were being made.
            session = people.by_phase(db, maker.participant).get(1)
            if session and not maker.problem and _is_under_age(folder, session):
                maker, stored, images = replace(maker, problem=UNDER_AGE, generator=""), {}, {}
            if is_built(db, wanted):
                makers.put(db, maker, stored, images)


def _is_under_age(folder: StudyFolder, session: Session) -> bool:
    return under_age(session.replies, folder.settings.exclusions)


def _draft(folder: StudyFolder, sessions: Sequence[Session], models: Models) -> Draft:
    """The draft of one person, or of a subgroup, which is stored under its first member."""
    first, settings, centre = sessions[0], folder.settings, folder.stimuli.latents.mean(axis=0)
    maker = Maker(
        participant=first.participant,
        source=first.source,
        condition=first.condition,
        members=tuple(session.participant for session in sessions[1:]),
    )
    tokens = "".join(session.token for session in sessions)
    if isinstance(models, str):
        return Draft(replace(maker, problem=models), {})
    steps = settings.images.model_copy(update={"values": settings.phase2.values})
    items, latents = list[ModelImage](), dict[str, Floats]()
    for number, (block, model) in enumerate(models.items()):
        statuses = step_statuses(model, steps, folder.axes(folder.stimuli.space), centre)
        # An id outlives its maker in other people's plans, so it must not lead back to them.
        named = (f"{tokens} {value}{'+' * number}".encode() for value in steps.values)
        ids = [f"item-{hashlib.sha256(name).hexdigest()[:16]}" for name in named]
        items += map(ModelImage, ids, repeat(block), steps.values, statuses)
        latents |= zip(ids, step_latents(model, steps), strict=True)
    maker = replace(maker, items=tuple(sorted(items, key=lambda item: (item.value, item.block))))
    return Draft(maker if has_enough_values(maker) else replace(maker, problem=_TOO_FEW), latents)
