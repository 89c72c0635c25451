"""A study, with a method for each study command."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from genrc.core.errors import GenrcError
from genrc.core.files import PathLike
from genrc.core.progress import warn
from genrc.core.settings.study import Settings
from genrc.core.stimulus_set import StimulusSet
from genrc.study.folder import StudyFolder
from genrc.study.locking import changing, copying

if TYPE_CHECKING:
    import pandas as pd

    from genrc.experiment.marking import Marked
    from genrc.experiment.status import Status
    from genrc.importing.summary import Imported
    from genrc.study.analyzing.power import Power
    from genrc.study.analyzing.results import Results
    from genrc.study.analyzing.saved_models import SavedModel
    from genrc.study.collecting.backups import Backup
    from genrc.study.collecting.checklist import Check
    from genrc.study.collecting.recovery import Recovery
    from genrc.study.collecting.simulating import Simulation
    from genrc.study.collecting.withdrawal import IdKind, Withdrawal
    from genrc.study.designing.design import Design
    from genrc.study.exchanging.tasks import Exported
    from genrc.study.hosting.pulling import Pulled
    from genrc.study.hosting.pushing import Pushed
    from genrc.study.phase2.building import Built
    from genrc.study.phase2.consent import ConsentForm
    from genrc.study.preparing.stimuli import Review

_DEMO_TITLE = "genrc demo"
_DEMO_PEOPLE = 16
_DEMO_PHASE2 = {"design": "own-against-others"}
_DEMO_CONDITIONS = (
    {"name": "masculine", "target": "masculine", "opposite": "feminine"},
    {"name": "trustworthy", "target": "trustworthy", "opposite": "untrustworthy"},
)


def _report_links(links: dict[str, str]) -> None:
    for name, link in links.items():
        warn(f"{name}: {link}")  # Without its links, nobody can use the server.


class Study:
    """The study in a folder, such as `Study("my-study")`.

    It holds only the folder's path, so each method sees the files as they are when it is called.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)

    def __repr__(self) -> str:
        return f"Study({str(self.path)!r})"

    @property
    def settings(self) -> Settings:
        """The contents of `study.toml`."""
        return self._folder().settings

    def init(
        self,
        template: str | None = None,
        *,
        latents: PathLike | None = None,
        images: PathLike | dict[str, Any] | None = None,
        ids: PathLike | None = None,
        **settings: Any,
    ) -> Self:
        """Write a commented `study.toml` and the texts that participants see.

        Args:
            template: A design to start from, such as "pairs".
            latents: A file of your own latents, which become the stimuli, or else the pool.
            images: A folder of your own images.
            ids: A file of the latents' ids, if they have none.
            **settings: As in `init(seed=7, stimuli={"count": 500})`.
        """
        from genrc.study.preparing.new_study import start

        if isinstance(images, dict):  # The [images] table, which shares the name.
            settings["images"], images = images, None
        start(
            self._folder(), template, settings, {"latents": latents, "images": images, "ids": ids}
        )
        return self

    def design(self) -> "Design":
        """The settings and texts, to preview and change: `design().save({"title": "Nurses"})`."""
        from genrc.study.designing.design import Design

        return Design(self._folder())

    def stimuli(
        self,
        drop: Sequence[str] = (),
        *,
        without_axes: bool = False,
        discard_simulated: bool = False,
    ) -> "Review":
        """Make the stimuli, with contact sheets. The set is frozen once anyone has answered.

        Args:
            drop: The ids of faces to replace.
            without_axes: Go on with a generator that has no trait axes.
            discard_simulated: Erase simulated people, pilots and tests, who would freeze the set.
        """
        from genrc.study.preparing.stand_ins import write_sampled_pool
        from genrc.study.preparing.stimuli import make_stimuli

        with self._changing() as folder, copying(folder):
            write_sampled_pool(folder)
            return make_stimuli(
                folder,
                [drop] if isinstance(drop, str) else drop,
                without_axes=without_axes,
                discard_simulated=discard_simulated,
            )

    def review(self) -> "Review":
        """The stimuli that were made, with their contact sheets and tables. Nothing is changed.

        Its `counts` say how many faces there are of each perceived gender, ethnicity and decade.
        """
        from genrc.study.preparing.stimuli import review_stimuli

        return review_stimuli(self._folder())

    def stimulus_set(self) -> StimulusSet:
        """The ids and latents that `stimuli` made, as `fit_models` takes them."""
        return self._folder().stimuli

    def checklist(self) -> "list[Check]":
        """What is done, and what is left to see to, before recruiting."""
        from genrc.study.collecting.checklist import checklist

        return checklist(self._folder())

    def links(self) -> dict[str, str]:
        """What follows the study's address in each of the links that `serve` gives.

        Until the study has been served or simulated, there is only the one for "participants".
        """
        from genrc.study.collecting.checklist import links

        return links(self._folder())

    def serve(
        self,
        port: int = 8000,
        host: str = "127.0.0.1",
        *,
        workers: int = 1,
        new_secret: bool = False,
        ready: Callable[[dict[str, str]], None] = _report_links,
    ) -> None:
        """Run the task and the researcher's page until interrupted.

        Args:
            port: The port to listen on. With 0, a free one is picked.
            host: The address to listen on.
            workers: The number of server processes.
            new_secret: Replace the researcher's, preview and pilot links.
            ready: Is given the links for "participants", "preview", "pilot" and "researcher" and,
                once Phase II exists, the first three again with "phase2_" in front.
        """
        from genrc.study.collecting.serving import serve

        serve(self._folder(), host, port, ready, workers=workers, new_secret=new_secret)

    def push(self, url: str | None = None, *, new_secret: bool = False) -> "Pushed":
        """Send the design, stimuli and Phase II images to the host from `export(task="host")`.

        The host serves them at once, unless they would change what its answers mean. No answer is
        sent or changed. The result has the study's `links`.

        Args:
            url: The host's address, by default `host_url`. Only loopback may go without HTTPS.
            new_secret: Replace the host's researcher's, preview and pilot links.
        """
        from genrc.study.hosting.pushing import push

        return push(self._folder(), url, new_secret)

    def pull(self, url: str | None = None) -> "Pulled":
        """Bring new answers from the study's host, which keeps them too.

        Args:
            url: The host's address, by default `host_url`. Only loopback may go without HTTPS.
        """
        from genrc.study.hosting.pulling import pull

        return pull(self._folder(), url)

    @property
    def host_url(self) -> str | None:
        """The address that the study last pushed to or pulled from, if any."""
        from genrc.study.hosting.keys import host_url

        return host_url(self._folder())

    def simulate(
        self,
        participants: int,
        *,
        url: str | None = None,
        reliability: float | None = None,
        shared: float | None = None,
        pace: float | None = None,
        replace: bool = False,
        phase: int | None = None,
    ) -> "Simulation":
        """Have simulated people take the study.

        Args:
            participants: How many.
            url: A server to take it through, rather than here.
            reliability: Their test-retest correlation, 0.6 unless given.
            shared: The share of each mind that a condition has in common.
            pace: With a `url`, the seconds between a person's answers.
            replace: Erase earlier simulated people first.
            phase: Unless given, 2 once Phase II is built, and 1 before that or with `replace`.
        """
        from genrc.study.collecting import simulating

        simulating.check_request(participants, url, pace, replace, phase)
        with nullcontext(self._folder()) if url else self._changing() as folder:
            phase = phase or simulating.default_phase(folder, replace)
            people = simulating.simulated_people(folder, reliability, shared, phase)
            if url:
                return simulating.over_http(url, people, participants, pace)
            request: list[object] = [participants, reliability, shared, phase, replace]
            return simulating.in_process(folder, people, participants, replace, request)

    def trials(self) -> "pd.DataFrame":
        """A row for every stored Phase I answer, repeats and unfinished sessions too.

        Practice, attention checks, previews and pilots are left out, and so are simulated people
        once there is a real one. docs/task.md describes the columns.
        """
        from genrc.study.answers import trials

        return trials(self._folder())

    def participants(self, phase: int = 1) -> "pd.DataFrame":
        """A row for each of the people in `trials` or, with `phase` 2, in `ratings`."""
        from genrc.study.answers import participants

        return participants(self._folder(), phase)

    def status(self) -> "Status":
        """People by condition and state, who needs attention, and whom to pay."""
        from genrc.experiment.status import read_status
        from genrc.study.storage import reading

        folder = self._folder()
        with reading(folder) as db:
            return read_status(db, folder.settings, time.time())

    def mark_as_test(self, person: str, test: bool = True) -> "Marked":
        """Stop counting someone who was only trying the study, in both phases. Nothing is erased.

        Args:
            person: Their platform id or participant id.
            test: False undoes the marking.
        """
        from genrc.experiment.marking import mark_as_test
        from genrc.study.storage import has_database, open_database

        with self._changing() as folder:
            if not has_database(folder):
                raise GenrcError(f"Nobody has taken part in {folder.root} yet.")
            with open_database(folder) as database, database.writing() as db:
                return mark_as_test(db, folder.settings, person, test)

    def backup(self, to: PathLike | None = None) -> "Backup":
        """Write settings, texts, stimuli and answers to a zip file, even during collection.

        `to` is a `.zip` file or a folder, by default the study's `backups`. See `restore`.
        """
        from genrc.study.collecting.backups import backup

        return backup(self._folder(), Path(to) if to else None)

    def withdraw(self, person: str, *, by: "IdKind | None" = None) -> "Withdrawal":
        """Erase a person, their answers and images, and the results that genrc has made.

        `person` is a "platform" id or a "participant" id. `by` says which if it could be either.
        A study that has a host pulls from it first, and has it erase the person too.
        """
        from genrc.study.collecting.withdrawal import withdraw
        from genrc.study.hosting.withdrawing import withdraw_on_both_sides

        return (withdraw_on_both_sides if self.host_url else withdraw)(self._folder(), person, by)

    def restore(self, backup: PathLike) -> "Recovery":
        """Bring a backup into this folder, which may be new or may hold the same study.

        People who answered since the backup stay, and those who withdrew stay erased. Settings,
        texts and stimuli become the backup's, and any that differed are kept in `backups`.

        Args:
            backup: A zip file made by `backup`, or a copy of the study's folder.
        """
        from genrc.study.collecting.restoring import restore

        return restore(self._folder(), Path(backup))

    def recover(self) -> "Recovery":
        """Bring back the answers that were lost when an older copy was put over this folder.

        They come from the second copy that genrc keeps on the computer that stored them. Anyone
        whom only the older copy holds stays too. A running server carries on afterwards.
        """
        from genrc.study.collecting.recovery import recover

        return recover(self._folder())

    def forget(self) -> list[Path]:
        """Delete the second copy of this folder's answers, and return where it was.

        The folder is not changed, and need not exist. A new copy begins with its next change.
        """
        from genrc.study.collecting.recovery import forget

        return forget(self._folder())

    def phase2(self, images: bool = True) -> "Built":
        """Make the images to rate from the models of the people who are kept.

        Running it again adds people who have finished since. It stops if anyone agreed to a
        consent form of which `study.toml` does not say whether it allows showing their images.

        Args:
            images: If false, nothing is rendered, and only simulated people can rate.
        """
        from genrc.study.phase2.building import build

        with self._changing() as folder:
            return build(folder, images=images)

    def consent_forms(self) -> "list[ConsentForm]":
        """Each consent form of Phase I, and whether it lets others see a person's images."""
        from genrc.study.phase2.consent import consent_forms

        return consent_forms(self._folder())

    def invitations(self, url: str = "") -> "pd.DataFrame":
        """The makers who have yet to finish rating, and whom the server would let in now.

        Each has a `participant` id, a `platform_id` and a personal `link`. The table's
        `attrs["not_invited"]` says why any other maker would be turned away. If new raters do the
        rating, the table lists the people whom a platform should keep out, with no links.

        Args:
            url: The study's address, which goes in front of each link.
        """
        from genrc.study.phase2.invitations import invitations

        return invitations(self._folder(), url)

    def ratings(self) -> "pd.DataFrame":
        """A row for every stored Phase II rating. docs/phase2.md describes the columns."""
        from genrc.study.ratings import ratings

        return ratings(self._folder())

    def import_answers(
        self,
        *files: PathLike | Iterable[PathLike],
        dry_run: bool = False,
        replace: bool = False,
        **settings: Any,
    ) -> "Imported":
        """Store the answers or ratings that other tools collected: all, or else none.

        Args:
            *files: Files or folders.
            dry_run: Only say what would be stored.
            replace: Overwrite imported people whose answers have changed.
            **settings: Adds to `[importing]`, as in `responses={"f": "target"}`.
        """
        from genrc.study.exchanging.importing import import_answers

        groups = [[given] if isinstance(given, str | os.PathLike) else given for given in files]
        paths = [Path(path) for group in groups for path in group]
        return import_answers(self._folder(), paths, settings, dry_run=dry_run, replace=replace)

    def export(
        self,
        to: PathLike | None = None,
        *,
        task: str | None = None,
        phase: int | None = None,
        share: str | Iterable[str] = (),
        free_text: bool = False,
        keep_ids: bool = False,
    ) -> "Exported":
        """Write the study as a Psych-DS archive, by default to `results/archive`.

        Args:
            to: A new folder or, for the archive, a `.zip` file.
            task: Write the task instead: for "jatos", as "static" files that save through
                DataPipe, or for "jspsych", "qualtrics" or "psychopy". "host" writes a server to
                `push` to, and "ratings" Phase II's images.
            phase: With 2, the task is Phase II's.
            share: Questionnaire items or imported columns to share, besides those that are known
                to be safe. The result's `withheld` lists the rest.
            free_text: Share replies in people's own words.
            keep_ids: Share the ids that imported files gave people. Otherwise the result's `ids`
                says what replaced each.
        """
        path = Path(to) if to else None
        with self._changing() as folder:
            if task:
                from genrc.study.exchanging.tasks import export_task

                return export_task(folder, task, path, phase)
            if phase is not None:
                raise GenrcError("An archive has both phases. To export one's task, add --task.")
            from genrc.exporting.archive.sharing import Request
            from genrc.study.exchanging.archive import export_archive

            items = (share,) if isinstance(share, str) else tuple(share)
            return export_archive(folder, path, Request(items, free_text, keep_ids))

    def analyze(self, images: bool = True) -> "Results":
        """Exclude, fit, test and draw, and write it all to the `results` folder with a report.

        With `images=False`, nothing is rendered and no generator is needed.
        """
        from genrc.study.analyzing.results import analyze

        with self._changing() as folder:
            return analyze(folder, images=images)

    def models(self) -> "list[SavedModel]":
        """Each group's and each person's model from the last `analyze`, to draw at any value."""
        from genrc.study.analyzing.saved_models import saved_models

        return saved_models(self._folder())

    def figure(
        self,
        people: Sequence[str] = (),
        groups: Sequence[str] = (),
        *,
        traits: Sequence[str] = (),
        values: Sequence[float] | None = None,
        both_scales: bool = False,
        show_ids: bool = False,
        width: float = 180,
        name: str = "faces",
    ) -> list[Path]:
        """Draw continua in rows at 600 dpi, and return the PDF, TIFF and PNG in `results/print`.

        The models are those of the last `analyze`. If nothing is chosen, every group is drawn.

        Args:
            people: Participant ids. Each of a person's judgments gets a row.
            groups: Conditions, or judgments as the report names them, such as "story: before".
            traits: Trait axes, such as "trustworthy", along which the mean stimulus is moved.
            values: The exact values to draw, in place of the report's.
            both_scales: Draw each model on the "raw" and on the "normalized" scale.
            show_ids: Label rows with ids, instead of "Person 1", "Person 2" and so on.
            width: In millimetres.
            name: The files' name, without an ending.
        """
        from genrc.study.analyzing.print_figure import FigureRequest, print_figure

        people, groups, traits = (
            [x] if isinstance(x, str) else x for x in (people, groups, traits)
        )
        request = FigureRequest(people, groups, traits, values, both_scales, show_ids, width, name)
        with self._changing() as folder:
            return print_figure(folder, request)

    def power(self, **assumptions: Any) -> "Power":
        """Simulate this design at several sizes, with the `assumptions` of `genrc.power`."""
        from genrc.study.analyzing.power import power

        return power(self.path, **assumptions)

    def demo(self) -> "Results":
        """Run a whole study here with simulated participants, or finish an interrupted one."""
        if not self._folder().settings_file.exists():
            self.init(title=_DEMO_TITLE, conditions=_DEMO_CONDITIONS, phase2=_DEMO_PHASE2)
        elif self.settings.title != _DEMO_TITLE:
            raise GenrcError(f"{self.path} holds another study. Choose a new folder for the demo.")
        self.stimuli()
        self.simulate(_DEMO_PEOPLE, replace=True)
        self.phase2(images=False)
        self.simulate(_DEMO_PEOPLE)
        return self.analyze()

    def _folder(self) -> StudyFolder:
        return StudyFolder(self.path)

    @contextmanager
    def _changing(self) -> Iterator[StudyFolder]:
        with changing(folder := self._folder()):
            yield folder
