"""Whose answers count, and whether they still mean what they meant when given."""

import json
from collections.abc import Iterable, Sequence

from genrc.core.errors import GenrcError
from genrc.core.settings.conditions import Condition
from genrc.store.records import REAL, Session


def that_count(sessions: Sequence[Session]) -> list[Session]:
    """The real people or, while there are none, the simulated ones."""
    real = [session for session in sessions if session.source in REAL]
    return real or [session for session in sessions if session.source == "simulated"]


def judgment(condition: Condition) -> str:
    """What a condition asks of people, as each session records it."""
    return json.dumps({**condition.labels, "context": condition.context}, ensure_ascii=False)


def mismatch(session: Session, conditions: Iterable[Condition], digest: str) -> str | None:
    """How the study has changed since a session began, and how to undo that."""
    if session.stimuli != digest:
        return (
            f"The stimuli (digest {digest[:12]}) are not those that {session.participant} "
            f"answered ({session.stimuli[:12]}). Restore the stimuli folder from a backup"
        )
    now = next((c for c in conditions if c.name == session.condition), None)
    if now and judgment(now) == session.judgment:
        return None
    then = ", ".join(
        f"{name} = {json.dumps(text, ensure_ascii=False)}"
        for name, text in json.loads(session.judgment).items()
    )
    return (
        f"study.toml: the condition {session.condition!r} was "
        f"{'changed' if now else 'renamed or removed'} after {session.participant} began it. "
        f"Put it back with {then}; another wording needs a condition of its own"
    )


def check_unchanged(
    sessions: Iterable[Session], conditions: Sequence[Condition], digest: str
) -> None:
    """Refuse stimuli or labels that would give stored answers another meaning."""
    for session in sessions:
        if problem := mismatch(session, conditions, digest):
            simulated = session.source == "simulated"
            way_out = ". Or start again with: genrc simulate DIR --replace" if simulated else "."
            raise GenrcError(problem + way_out)
