"""Where a study's database is, and opening connections."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection

from genrc.core.errors import GenrcError
from genrc.store import people
from genrc.store.database import Database
from genrc.study.folder import StudyFolder

_OPEN_FILES = 10_240


def database_place(folder: StudyFolder) -> Path | str:
    """The database's file or address."""
    address = folder.settings.hosting.database
    if address.startswith("$"):
        name = address.strip("${}")
        if not (address := os.environ.get(name, "")):
            raise GenrcError(
                f"{folder.settings_file}: hosting.database names the environment variable {name}, "
                "which is not set."
            )
    return address or folder.database_file


def open_database(folder: StudyFolder) -> Database:
    """The study's database, which is created if need be."""
    if answers_left_behind(folder):
        raise GenrcError(
            f"{folder.settings_file}: hosting.database is set, but {folder.database_file} holds "
            "people. Empty the setting, or move them to PostgreSQL by starting: genrc serve DIR"
        )
    return Database(database_place(folder))


def answers_left_behind(folder: StudyFolder) -> bool:
    """Whether the study has changed to PostgreSQL while its file holds real people."""
    if not (folder.settings.hosting.database and folder.database_file.exists()):
        return False
    with Database(folder.database_file) as database:
        return has_real_people(database)


def has_real_people(database: Database) -> bool:
    """Whether anyone but previews and simulated people has begun."""
    with database.reading() as db:
        return any(
            session.source not in ("preview", "simulated") for session in people.everyone(db, None)
        )


def has_database(folder: StudyFolder) -> bool:
    """Whether there is anything to open."""
    return bool(folder.settings.hosting.database) or folder.database_file.exists()


@contextmanager
def reading(folder: StudyFolder) -> Iterator[Connection | None]:
    """A view of one moment's data, or None for a study that has no database yet.

    Readings within this one see the same moment, though people go on answering.
    """
    if folder.moment or not has_database(folder):
        yield folder.moment
        return
    with open_database(folder) as database, database.reading() as folder.moment:
        try:
            yield folder.moment
        finally:
            folder.moment = None


def allow_many_connections() -> None:
    """Raise the limit on open files, which often starts below a large study's needs."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
