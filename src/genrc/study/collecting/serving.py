"""Putting a study folder online."""

import asyncio
import os
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path

from starlette.applications import Starlette
from starlette.types import ASGIApp

from genrc.core.errors import GenrcError, shell_quoted
from genrc.core.progress import tell, warn
from genrc.core.words import counted
from genrc.experiment.experiment import Experiment
from genrc.experiment.texts import Texts
from genrc.server import running
from genrc.server.app import make_app
from genrc.server.images import Images
from genrc.server.reloading import ReloadingApp
from genrc.stimuli.saved import SavedStimuli
from genrc.store import makers, people
from genrc.store.database import Database, Unavailable
from genrc.store.records import REAL
from genrc.study.collecting.backups import move_answers
from genrc.study.folder import StudyFolder
from genrc.study.phase2.consent import check_may_serve
from genrc.study.phase2.renderer import check_can_render, rendering
from genrc.study.storage import allow_many_connections, open_database, second_copy

_FOLDER_VARIABLE = "GENRC_SERVED_STUDY"


def serve(
    folder: StudyFolder,
    host: str,
    port: int,
    ready: Callable[[dict[str, str]], None],
    *,
    workers: int,
    new_secret: bool,
) -> None:
    """Check the study, tell `ready` its links, and serve it until interrupted."""
    if _in_event_loop():
        raise GenrcError("A notebook cannot serve a study. In a terminal, run: genrc serve DIR")
    workers = running.usable_workers(workers)
    loaded = _stamp(folder)
    folder.check_images()
    if same_visit := folder.settings.phase2.design == "same-visit":
        check_can_render(folder)
    move_answers(folder)
    allow_many_connections()
    with running.listen(host, port) as listener, open_database(folder) as database:
        if new_secret:
            with database.writing() as db:
                people.replace_secret(db)
        experiment = open_experiment(folder, database)
        experiment.recruiter.check_ready()
        app = _reloading(folder, database, _app(folder, experiment), loaded)
        address, links = running.address(listener), experiment.links
        if not folder.settings.hosting.database and (copy := second_copy(folder)):
            tell(f"A second copy of the answers is kept in {copy.place}")
        if not same_visit:
            _warn_of_undrawn_images(folder, database)
        ready({name: address + link for name, link in links.items()})
        if "phase2_participants" in links and not experiment.admission.can_pay_raters:
            warn(
                "Phase II's own link stays closed until study.toml has an exit in phase2.complete."
            )
        with rendering(folder) if same_visit else nullcontext():
            if workers == 1:
                running.collect_garbage_seldom()
                running.run(app, listener)
            else:
                os.environ[_FOLDER_VARIABLE] = str(folder.root.resolve())
                running.run_workers(f"{__name__}:{worker_app.__name__}", listener, workers)


def _warn_of_undrawn_images(folder: StudyFolder, database: Database) -> None:
    with database.reading() as db:
        built, drawn = (
            makers.usable(db, (*REAL, "simulated"), None, rendered=only) for only in (False, True)
        )
    if len(drawn) < len(built):
        warn(
            f"Phase II cannot show the models of {counted(len(built) - len(drawn))} until their "
            f"images are drawn. Draw them with: genrc phase2 {shell_quoted(folder.root)}"
        )


def worker_app() -> ASGIApp:
    """The application of one worker process."""
    folder = StudyFolder(os.environ[_FOLDER_VARIABLE])
    loaded, database = _stamp(folder), open_database(folder)
    app = _reloading(folder, database, study_app(folder, database), loaded)
    running.collect_garbage_seldom()
    return app


def study_app(folder: StudyFolder, database: Database) -> Starlette:
    """A study as an ASGI application."""
    return _app(folder, open_experiment(folder, database))


def _stamp(folder: StudyFolder) -> list[tuple[Path, int]]:
    """When each file that shapes the task was last changed."""
    times = []
    for path in (
        folder.settings_file,
        folder.stimuli_file,
        *sorted(folder.text_dir.rglob("[!.]*")),
    ):
        with suppress(OSError):
            times.append((path, path.stat().st_mtime_ns))
    return times


def _reloading(first: StudyFolder, database: Database, app: ASGIApp, loaded: object) -> ASGIApp:
    def load() -> ASGIApp:
        folder = StudyFolder(first.root)
        then, now = first.settings, folder.settings
        # The renderer of the same visit, like the database, keeps the settings it started with.
        same_visit = "same-visit" in (then.phase2.design, now.phase2.design)
        if then.hosting.database != now.hosting.database or (same_visit and then != now):
            raise GenrcError("For this change to study.toml, stop genrc serve and start it again.")
        folder.check_images()
        experiment = open_experiment(folder, database)
        experiment.recruiter.check_ready()
        return _app(folder, experiment)

    return ReloadingApp(app, loaded, partial(_stamp, first), load)


def open_experiment(folder: StudyFolder, database: Database) -> Experiment:
    """The study in a folder, checked against the people in a database."""
    texts = Texts(folder.text_dir, folder.settings.conditions)
    axes = folder.axes(folder.stimuli.space)
    with database.reading() as db:
        check_may_serve(folder, db)
    return Experiment(folder.settings, texts, folder.stimuli, database, axes=axes)


def _app(folder: StudyFolder, experiment: Experiment) -> Starlette:
    images = Images(folder.stimulus_images, folder.saved_stimuli.digests)
    return make_app(experiment, images, _StimuliWatch(folder).check)


class _StimuliWatch:
    """Notices if the stimuli are made again while the server runs, as they may be until used."""

    def __init__(self, folder: StudyFolder) -> None:
        self._path, self._served = folder.stimuli_file, folder.saved_stimuli
        self._seen: int | None = None
        self._same = True

    def check(self) -> None:
        """Refuse to enrol anyone for stimuli that the folder no longer has."""
        changed_at = self._path.stat().st_mtime_ns if self._path.exists() else 0
        if changed_at != self._seen:
            now = SavedStimuli.load(self._path) if changed_at else None
            self._same = now is not None and _content(now) == _content(self._served)
            self._seen = changed_at
        if not self._same:
            raise Unavailable(f"{self._path} has changed, and nobody can begin until it is served.")


def _content(saved: SavedStimuli) -> tuple[str, dict[str, str]]:
    return saved.stimuli.digest, saved.digests


def _in_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
