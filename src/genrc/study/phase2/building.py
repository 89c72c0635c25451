"""Builds Phase II from the people who have taken Phase I, and lists whom to invite."""

from collections import Counter
from dataclasses import dataclass, field, replace

import pandas as pd
from sqlalchemy import Connection

from genrc.core.errors import GenrcError
from genrc.core.settings.phase2 import Design
from genrc.experiment.access import personal_link
from genrc.experiment.meaning import makers_that_count
from genrc.experiment.recipe import adopt, check_frozen, is_frozen, recipe
from genrc.experiment.rotation import shared_values, widest_agreement
from genrc.experiment.status import not_returned
from genrc.experiment.tables import item_table
from genrc.store import makers, people
from genrc.store.records import REAL, Maker, Session
from genrc.study.answers import sessions_that_count
from genrc.study.folder import StudyFolder
from genrc.study.phase2.drafts import Draft, drafts, store
from genrc.study.storage import open_database, reading

_SHOWN_TO_OTHERS = "shown to other participants"


@dataclass(frozen=True)
class Built:
    """Phase II as it stands. `makers` counts those shown in each condition, `left_out` says why the
    others are not, and `items` has a row for each step of the makers who are shown.

    `check_consent` counts makers not known to have agreed to the starter form's words on showing.
    """

    design: Design
    simulated: bool = False
    makers: dict[str, int] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict, repr=False)
    items: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)
    check_consent: int = 0


def build(folder: StudyFolder, *, images: bool) -> Built:
    """Add the people who are no makers yet and, until a real person rates, update the rest."""
    settings = folder.settings
    wanted = recipe(settings, folder.stimuli.digest)
    with open_database(folder) as database:
        if settings.phase2.design == "plain":
            with database.writing() as db:
                adopt(db, wanted)
            return Built("plain")
        with database.reading() as db:
            check_frozen(db, wanted)
            sessions = sessions_that_count(folder, db)
            made = _drafts(folder, db, sessions)
        generator = folder.figure_generator() if images else None
        if generator is None and images and sessions[0].source in REAL:
            raise GenrcError(
                f'{folder.settings_file}: generator is "none", so there is nothing to render '
                "Phase II's images with. Name the generator that the latents belong to."
            )
        with database.writing() as db:
            adopt(db, wanted)
            due = _settle(
                db, made, generator.digest if generator else "", settings.phase2.by_makers
            )
        store(folder, database, due, generator)
        with database.reading() as db:
            return _summary(db, sessions, settings.phase2.design)


def invitations(folder: StudyFolder, url: str) -> pd.DataFrame:
    """Who is yet to return or, for new raters, who must be kept out. See `Study.invitations`."""
    by_makers = folder.settings.phase2.by_makers
    with reading(folder) as db:
        rehearsed = db and makers.everyone(db) and not makers_that_count(db)
        if db is None or makers.recipe(db) is None or rehearsed:
            raise GenrcError(f"{folder.root} has no Phase II yet. Build it with: genrc phase2 DIR")
        ids = {name: who.platform_id for name, who in people.platform_ids(db).items()}
        sessions = not_returned(db) if by_makers else people.everyone(db)
    address = url.partition("?")[0].rstrip("/") + "/" if url else ""
    rows = [
        (s.participant, ids.get(s.participant, ""), address + personal_link(s.token, 2))
        for s in sessions
        if by_makers or s.participant in ids
    ]
    table = pd.DataFrame(rows, columns=["participant", "platform_id", "link"], dtype="str")
    return table if by_makers else table.drop(columns="link")


def _drafts(folder: StudyFolder, db: Connection, sessions: list[Session]) -> list[Draft]:
    """People who may yet answer more are left for later, unless they have answered enough."""
    if not any(session.saved for session in sessions):
        raise GenrcError(
            f"Nobody has answered in {folder.root} yet, and Phase II is made from their models. "
            "Collect answers with: genrc serve DIR, or try: genrc simulate DIR --participants 12"
        )
    at_once = folder.settings.phase2.design == "same-visit"
    return [
        draft
        for session, draft in zip(sessions, drafts(folder, db, sessions), strict=True)
        if session.saved == session.length or not (at_once or draft.maker.problem)
    ]


def _settle(db: Connection, made: list[Draft], generator: str, by_makers: bool) -> list[Draft]:
    """Erase the makers who are out of date, and return the drafts that need storing."""
    frozen, stored = is_frozen(db), makers.everyone(db)
    fixed = [m for m in stored.values() if frozen and m.source in REAL and not m.problem]
    if generator and any(maker.generator not in ("", generator) for maker in fixed):
        raise GenrcError(
            "study.toml: people have begun to rate another generator's images. Change it back."
        )
    if not by_makers:
        usable = [draft.maker for draft in made if not draft.maker.problem]
        values = shared_values(fixed) or widest_agreement(usable)
        made = [draft.limited_to(values) for draft in made]
    due = {draft.maker.participant: draft.maker for draft in made}
    current = {maker.participant for maker in fixed} | {
        name
        for name, maker in stored.items()
        if maker.source in ("pilot", "preview") or _is_current(maker, due.get(name), generator)
    }
    if any(not stored[name].problem for name in stored.keys() - current):
        people.erase_ratings(db, ["simulated"])
    makers.erase(db, stored.keys() - current)
    to_render = {name for name in current if generator and stored[name] == due.get(name)}
    return [draft for draft in made if draft.maker.participant not in current - to_render]


def _is_current(stored: Maker, due: Maker | None, generator: str) -> bool:
    same_generator = not generator or stored.generator in ("", generator)
    return same_generator and replace(stored, generator="") == due


def _summary(db: Connection, sessions: list[Session], design: Design) -> Built:
    stored, wording = makers.everyone(db), people.consent_texts(db)
    problems = {
        s.participant: stored[s.participant].problem if s.participant in stored else "not finished"
        for s in sessions
    }
    shown = [session for session in sessions if not problems[session.participant]]
    unsure = (s for s in shown if _SHOWN_TO_OTHERS not in wording.get(s.consent or "", ""))
    return Built(
        design,
        simulated=sessions[0].source == "simulated",
        makers=dict(Counter(session.condition for session in shown)),
        left_out={name: problem for name, problem in problems.items() if problem},
        items=item_table(stored[session.participant] for session in shown),
        check_consent=sum(session.source in REAL for session in unsure),
    )
