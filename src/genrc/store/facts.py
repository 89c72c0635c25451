"""Single values that belong to the whole study, each under a name."""

import sqlalchemy as sa

from genrc.store.tables import facts


def read(db: sa.Connection, name: str) -> str | None:
    """A fact, if it is stored."""
    return db.scalar(sa.select(facts.c.value).where(facts.c.name == name))


def write(db: sa.Connection, name: str, value: object) -> None:
    """Store a fact as text, or with None delete it."""
    named = facts.c.name == name
    if value is None:
        db.execute(facts.delete().where(named))
    elif not db.execute(facts.update().where(named), {"value": str(value)}).rowcount:
        db.execute(facts.insert(), {"name": name, "value": str(value)})


def count(db: sa.Connection, name: str, more: int = 1) -> int:
    """Add to a counter, and return its new value. Call `people.lock` first."""
    number = int(read(db, name) or 0) + more
    if more:
        write(db, name, number)
    return number


def starting_with(db: sa.Connection, prefix: str) -> dict[str, str]:
    """The facts whose names have a prefix, by the rest of their names."""
    rows = db.execute(sa.select(facts).where(facts.c.name.startswith(prefix)))
    return {name.removeprefix(prefix): value for name, value in rows}
