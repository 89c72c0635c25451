"""How collection is going, for the researcher."""

import statistics
from collections import Counter
from dataclasses import dataclass, replace
from typing import Literal, get_args

from sqlalchemy import Connection

from genrc.core.display import Displayed
from genrc.core.settings.study import Settings
from genrc.experiment.access import personal_link
from genrc.experiment.meaning import that_count
from genrc.store import answers, makers, people
from genrc.store.answers import Tally
from genrc.store.records import REAL, Session

State = Literal["finished", "working", "stuck", "dropped"]
STATES: tuple[State, ...] = get_args(State)

_STUCK_MINUTES = 3
_RUN, _ONE_KEY_SHARE = 30, 0.9
_NO_LAST_PAGE = "not shown the last page"


@dataclass(frozen=True)
class Person:
    """One person's progress. `link` follows the study's address to open their session anywhere."""

    participant: str
    platform_id: str | None
    source: str
    phase: int
    condition: str
    state: State
    saved: int
    length: int
    minutes: float
    code_shown: bool
    concerns: tuple[str, ...]
    link: str


@dataclass(frozen=True)
class Status(Displayed):
    """`conditions`, `answers` and `median_minutes` are of the people who count, and `others` says
    how many of each other source there are. `to_pay` has the platform id of all who finished.

    `phase2` is the same for Phase II, once that exists. There, `to_pay` leaves out those who rated
    in their first visit, and `not_returned` names the makers who could rate and have not begun.
    """

    title: str
    phase: int
    quota: int
    simulated: bool
    conditions: dict[str, dict[State, int]]
    answers: int
    median_minutes: float | None
    others: dict[str, int]
    to_pay: list[str]
    people: list[Person]
    not_returned: list[str]
    phase2: "Status | None" = None

    def __repr__(self) -> str:
        return f"Status({self.conditions}, answers={self.answers}, others={self.others})"

    @property
    def worrying(self) -> list[Person]:
        """The people who may need the researcher's attention."""
        return [person for person in self.people if person.concerns]

    def of_phase(self, phase: int) -> "Status | None":
        """One phase's status, if it exists. In a plain study, either number means its only one."""
        return self if phase <= self.phase else self.phase2

    def owed_for(self, phase: int) -> list[str]:
        """`to_pay` of one phase."""
        return status.to_pay if (status := self.of_phase(phase)) else []

    def find(self, name: str) -> list[Person]:
        """Each session of the people with this platform id or participant id, in any case."""
        wanted = name.strip().casefold()
        found = [
            p for p in self.people if wanted in (p.participant.casefold(), _folded(p.platform_id))
        ]
        return found + (self.phase2.find(name) if self.phase2 else [])


def read_status(db: Connection | None, settings: Settings, now: float) -> Status:
    """The state of a study, which has no people if it has no database."""
    sessions = people.everyone(db, None) if db else []
    everyone = _people(db, sessions, settings, now) if db else []
    first, second = (
        _of_phase(phase, sessions, that_count(db, phase) if db else [], everyone, settings)
        for phase in (1, 2)
    )
    if settings.phase2.first_phase == 2 and not first.people:
        return second
    if not (db and (second.people or makers.recipe(db))):
        return first
    away = (
        [session.participant for session in not_returned(db)] if settings.phase2.by_makers else []
    )
    return replace(first, phase2=replace(second, not_returned=away))


def not_returned(db: Connection) -> list[Session]:
    """The Phase I sessions of the makers who count, whose images exist, and who have not rated."""
    away = set(makers.yet_to_rate(db, (*REAL, "simulated")))
    return [session for session in that_count(db) if session.participant in away]


def _of_phase(
    phase: int,
    sessions: list[Session],
    counted: list[Session],
    everyone: list[Person],
    settings: Settings,
) -> Status:
    sessions = [session for session in sessions if session.phase == phase]
    everyone = [person for person in everyone if person.phase == phase]
    paid_already = {session.participant for session in sessions if session.continued}
    paid_already |= {session.participant for session in sessions if session.source == "imported"}
    owed = (p for p in everyone if p.state == "finished" and p.participant not in paid_already)
    counting = {session.participant for session in counted}
    sample = [person for person in everyone if person.participant in counting]
    names = [c.name for c in settings.conditions] + [person.condition for person in sample]
    cells = Counter((person.condition, person.state) for person in sample)
    minutes = [p.minutes for p in sample if p.state == "finished" and p.source != "imported"]
    return Status(
        title=settings.title,
        phase=phase,
        quota=settings.recruiting_for(phase).quota,
        simulated=any(person.source == "simulated" for person in sample),
        conditions={n: {state: cells[n, state] for state in STATES} for n in dict.fromkeys(names)},
        answers=sum(person.saved for person in sample),
        median_minutes=statistics.median(minutes) if minutes else None,
        others=dict(Counter(p.source for p in everyone if p.participant not in counting)),
        to_pay=[person.platform_id for person in owed if person.platform_id],
        people=everyone,
        not_returned=[],
    )


def _people(
    db: Connection, sessions: list[Session], settings: Settings, now: float
) -> list[Person]:
    identities, tallies = people.platform_ids(db), answers.tallies(db)
    on_a_run = answers.on_a_run(db, _RUN)
    rating_now = {s.participant for s in sessions if s.continued and not s.finished}
    everyone = []
    for session in sessions:
        state = _state(session, (now - session.seen_at) / 60, settings.recruiting.dropout_minutes)
        identity = identities.get(session.participant)
        concerns = _concerns(
            session, state, tallies.get(session.id, Tally()), session.id in on_a_run
        )
        if session.finished and session.participant in rating_now:
            concerns = tuple(concern for concern in concerns if concern != _NO_LAST_PAGE)
        person = Person(
            participant=session.participant,
            platform_id=identity.platform_id if identity else None,
            source=session.source,
            phase=session.phase,
            condition=session.condition,
            state=state,
            saved=session.saved,
            length=session.length,
            minutes=session.minutes,
            code_shown=session.code_shown_at is not None,
            concerns=concerns if session.source in ("real", "pilot") else (),
            link=personal_link(session.token, 1 if session.continued else session.phase),
        )
        everyone.append(person)
    return everyone


def _state(session: Session, silent_minutes: float, dropout_minutes: float) -> State:
    if session.finished:
        return "finished"
    if session.closed or silent_minutes > dropout_minutes:
        return "dropped"
    return "stuck" if silent_minutes > _STUCK_MINUTES else "working"


def _concerns(session: Session, state: State, tally: Tally, on_a_run: bool) -> tuple[str, ...]:
    mostly_one = tally.answers >= _RUN and tally.commonest >= _ONE_KEY_SHARE * tally.answers
    concerns = {
        f"silent for over {_STUCK_MINUTES} minutes": state == "stuck",
        "pressing one key": mostly_one or on_a_run,
        f"failed {tally.checks_failed} of {tally.checks_total} checks": tally.checks_failed > 0,
        "left at the questionnaire": state == "dropped" and session.saved == session.length,
        _NO_LAST_PAGE: session.finished and session.code_shown_at is None,
    }
    return tuple(text for text, applies in concerns.items() if applies)


def _folded(text: str | None) -> str | None:
    return text and text.casefold()
