"""Builds Phase II from the people who have taken Phase I."""

from collections import Counter
from dataclasses import dataclass, field, replace

import pandas as pd
from sqlalchemy import Connection

from genrc.core.errors import GenrcError, SettingError
from genrc.core.files import own_files
from genrc.core.screening import BARS
from genrc.core.settings.phase2 import RatingDesign
from genrc.experiment.frozen import adopt_recipe, check_frozen, is_frozen, phase2_recipe
from genrc.experiment.rotation import most_shared_values, shared_values
from genrc.experiment.tables import item_table
from genrc.store import makers, people
from genrc.store.records import REAL, Maker, Session
from genrc.study.answers import checked_sessions
from genrc.study.folder import StudyFolder
from genrc.study.phase2.consent import Permissions
from genrc.study.phase2.drafts import Draft, drafts, store
from genrc.study.storage import open_database


@dataclass(frozen=True)
class Built:
    """Phase II as it stands.

    Attributes:
        design: The design in `study.toml`.
        simulated: Whether the makers are simulated people.
        makers: How many people's images are shown in each condition.
        left_out: Why each of the other people's images are not.
        items: A row for each step of the makers who are shown.
    """

    design: RatingDesign
    simulated: bool = False
    makers: dict[str, int] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict, repr=False)
    items: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)


def build(folder: StudyFolder, *, images: bool) -> Built:
    """Make images for those who have none. Until a real person rates, update the rest too."""
    settings = folder.settings
    wanted = phase2_recipe(settings, folder.stimuli.digest)
    with open_database(folder) as database:
        if settings.phase2.design == "plain":
            with database.writing() as db:
                adopt_recipe(db, wanted)
            return Built("plain")
        with database.reading() as db:
            check_frozen(db, wanted)
            sessions = checked_sessions(folder, db)
            Permissions(folder, db).check_stated(session for session in sessions if session.saved)
            made = _drafts(folder, db, sessions)
        generator = folder.figure_generator() if images else None
        if generator is None and images and sessions[0].source in REAL:
            raise SettingError(
                "generator",
                f'{folder.settings_file}: generator is "none", so there is nothing to render '
                "Phase II's images with. Name the generator that the latents belong to.",
            )
        with database.writing() as db:
            adopt_recipe(db, wanted)
            due = _erase_outdated(
                db, made, generator.digest if generator else "", settings.phase2.by_makers
            )
        store(folder, database, due, generator, own_files(folder.results_dir, "value*.jpg"))
        with database.reading() as db:
            return _summary(db, sessions, settings.phase2.design)


def _drafts(folder: StudyFolder, db: Connection, sessions: list[Session]) -> list[Draft]:
    """The drafts to store now. Someone who may yet answer more waits, unless they have enough."""
    if not any(session.saved for session in sessions):
        raise GenrcError(
            f"Nobody has answered in {folder.root} yet, and Phase II is made from their models. "
            "Collect answers with: genrc serve DIR, or try: genrc simulate DIR --participants 12"
        )
    at_once = folder.settings.phase2.design == "same-visit"
    through = {session.participant for session in sessions if session.saved == session.length}
    return [
        draft
        for draft in drafts(folder, db, sessions)
        if draft.maker.participant in through
        or draft.maker.problem in BARS
        or not (at_once or draft.maker.problem)
    ]


def _erase_outdated(
    db: Connection, made: list[Draft], generator: str, by_makers: bool
) -> list[Draft]:
    """Erase the makers who are out of date, and return the drafts that need storing."""
    frozen, stored = is_frozen(db), makers.everyone(db)
    barred = {draft.maker.participant for draft in made if draft.maker.problem in BARS}
    fixed = [
        maker
        for maker in stored.values()
        if frozen and maker.source in REAL and not maker.problem and barred.isdisjoint(maker.people)
    ]
    if generator and any(maker.generator not in ("", generator) for maker in fixed):
        raise SettingError(
            "generator",
            "study.toml: people have begun to rate another generator's images. Change it back.",
        )
    if not by_makers:
        usable = [draft.maker for draft in made if not draft.maker.problem]
        values = shared_values(fixed) or most_shared_values(usable)
        made = [draft.limited_to(values) for draft in made]
    due = {draft.maker.participant: draft.maker for draft in made}
    current = {maker.participant for maker in fixed} | {
        name
        for name, maker in stored.items()
        if maker.source not in (*REAL, "simulated") or _is_current(maker, due.get(name), generator)
    }
    if any(not stored[name].problem for name in stored.keys() - current):
        people.erase_ratings(db, ["simulated"])
    makers.erase(db, stored.keys() - current)
    to_render = {name for name in current if generator and stored[name] == due.get(name)}
    return [draft for draft in made if draft.maker.participant not in current - to_render]


def _is_current(stored: Maker, due: Maker | None, generator: str) -> bool:
    same_generator = not generator or stored.generator in ("", generator)
    return same_generator and replace(stored, generator="") == due


def _summary(db: Connection, sessions: list[Session], design: RatingDesign) -> Built:
    stored = {name: maker for maker in makers.everyone(db).values() for name in maker.people}
    problems = {
        s.participant: stored[s.participant].problem if s.participant in stored else "not finished"
        for s in sessions
    }
    shown = [session for session in sessions if not problems[session.participant]]
    return Built(
        design,
        simulated=sessions[0].source == "simulated",
        makers=dict(Counter(session.condition for session in shown)),
        left_out={name: problem for name, problem in problems.items() if problem},
        items=item_table(dict.fromkeys(stored[session.participant] for session in shown)),
    )
