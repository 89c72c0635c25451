"""The settings that decide what Phase II shows, which are frozen once a real person has begun."""

import json
from functools import reduce
from operator import getitem
from typing import Any

from sqlalchemy import Connection

from genrc.core.errors import GenrcError
from genrc.core.settings.study import Settings
from genrc.store import makers, people
from genrc.store.records import REAL

Recipe = dict[str, Any]

_OF_THE_SCALE = ("phase2.design", "phase2.points")
_OF_THE_IMAGES = ("estimator", "phase2.values", "images.scale", "images.range", "images.about_age")


def recipe(settings: Settings, stimuli_digest: str) -> Recipe:
    """Those settings by their names in `study.toml`, and the stimuli's digest."""
    values = settings.model_dump(mode="json", include={"estimator", "phase2", "images"})
    names = _OF_THE_SCALE + (() if settings.phase2.design == "plain" else _OF_THE_IMAGES)
    return {"stimuli": stimuli_digest} | {n: reduce(getitem, n.split("."), values) for n in names}


def is_built(db: Connection, wanted: Recipe) -> bool:
    """Whether Phase II exists, and was built by this recipe."""
    stored = makers.recipe(db)
    return stored is not None and _change(stored, wanted) is None


def _change(stored: Recipe, wanted: Recipe) -> str | None:
    """A setting that differs. One that the stored recipe does not mention is no change."""
    return next((name for name in stored if stored[name] != wanted.get(name)), None)


def is_frozen(db: Connection) -> bool:
    """Whether a real person has begun to rate."""
    return any(session.source in REAL for session in people.everyone(db, 2))


def check_frozen(db: Connection, wanted: Recipe) -> None:
    """Refuse a recipe that would give real people's ratings another meaning."""
    stored = makers.recipe(db) or wanted
    if (changed := _change(stored, wanted)) and is_frozen(db):
        raise GenrcError(
            f"study.toml: {changed} is {json.dumps(wanted.get(changed))}, but people have begun "
            f"to rate with {json.dumps(stored[changed])}. Change it back."
        )


def adopt(db: Connection, wanted: Recipe) -> None:
    """Go by a recipe from now on. Images and simulated ratings of another one are erased."""
    people.lock(db)
    check_frozen(db, wanted)
    if _change(makers.recipe(db) or wanted, wanted):
        people.erase_ratings(db, ["simulated", "preview"])
        makers.erase(db, makers.everyone(db))
    makers.set_recipe(db, wanted)
