"""Makes a study's stimulus set, or only repairs it once anyone has answered."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from genrc.core.display import Displayed
from genrc.core.errors import GenrcError, SettingError, quoted
from genrc.core.files import (
    delete,
    file_digest,
    move,
    owning,
    read_text,
    scratch_folder,
    write_text,
)
from genrc.core.settings.reading import read_settings
from genrc.core.settings.rewriting import rewritten
from genrc.core.settings.study import Settings
from genrc.core.stimulus_set import StimulusSet
from genrc.core.tables import write_table
from genrc.stimuli.choosing import typed_id
from genrc.stimuli.images import render_images
from genrc.stimuli.review import balance_table, face_counts, faces_table, write_contact_sheets
from genrc.stimuli.saved import SavedStimuli, former_defaults, recipe, with_stimuli
from genrc.store import people
from genrc.study import answers
from genrc.study.folder import StudyFolder
from genrc.study.preparing.stimulus_source import StimulusSource
from genrc.study.storage import has_database, open_database

#: The earlier set, while a new one is being made.
_RETIRED = ".retired.npz"
_WITHOUT_AXES = {"neutral": False, "frontal": False, "adult": False, "balance": {}}


@dataclass(frozen=True)
class Review(Displayed):
    """A stimulus set, with what to look over.

    Attributes:
        stimuli: The ids and latents.
        contact_sheets: Pictures of every stimulus with its id.
        balance: Each trait's predicted ratings in the set. None without trait axes.
        faces: Each stimulus's `id` and perceived `gender`, `ethnicity` and `age`, as far as they
            are known. These are model-labelled.
        images: Each stimulus's image file, by id. Empty for latents without images.
    """

    stimuli: StimulusSet
    contact_sheets: list[Path]
    balance: pd.DataFrame | None = field(repr=False)
    faces: pd.DataFrame = field(repr=False)
    images: dict[str, Path] = field(repr=False)

    @property
    def counts(self) -> pd.DataFrame:
        """The `count` and `share` of each `group` of each `attribute` of `faces`."""
        return face_counts(self.faces)


def review_stimuli(folder: StudyFolder) -> Review:
    """The set that was made, with what to look over. Nothing is changed."""
    saved = folder.saved_stimuli
    sheets = sorted(folder.stimuli_dir.glob("contact-sheet*.jpg"), key=lambda p: (len(p.name), p))
    return _review(folder, saved, sheets)


def make_stimuli(
    folder: StudyFolder, drop: Sequence[str], *, without_axes: bool, discard_simulated: bool
) -> Review:
    """Bring the stimuli folder in line with the settings, after any changes to those."""
    with owning(folder.stimuli_dir):
        return _make(folder, drop, without_axes, discard_simulated)


def _make(
    folder: StudyFolder, drop: Sequence[str], without_axes: bool, discard_simulated: bool
) -> Review:
    changes = dict[str, object](_WITHOUT_AXES if without_axes else {})
    if drop:
        changes["drop"] = _dropped(folder, drop)
    if changes:
        folder.settings = with_stimuli(folder.settings, changes)
    sources = answers.stored_sources(folder)
    if sources and not (discard_simulated and sources <= answers.DISCARDABLE):
        saved = _repaired(folder, sources)
        if discard_simulated:
            answers.discard_simulated(folder)
        return _write_review(folder, saved)
    earlier = _earlier(folder)
    source = StimulusSource(folder, earlier)
    if sources:
        answers.discard_simulated(folder)
    if former := former_defaults(_stated(folder), folder.stimuli_file):
        # The new set's record will not imply them, so the file must.
        text = rewritten(read_text(folder.settings_file), {"stimuli": former}, Settings)
        write_text(folder.settings_file, text)
    _retire(folder)
    if changes:
        text = rewritten(read_text(folder.settings_file), {"stimuli": changes}, Settings)
        write_text(folder.settings_file, text)
    return _write_review(folder, _save(folder, source, earlier))


def _stated(folder: StudyFolder) -> Settings:
    """The settings just as `study.toml` has them. A study that is being started has no file yet."""
    return read_settings(folder.settings_file) if folder.settings_file.exists() else folder.settings


def _earlier(folder: StudyFolder) -> SavedStimuli | None:
    """The set in use, or the one that an interrupted run took out of use."""
    paths = folder.stimuli_file, folder.stimuli_dir / _RETIRED
    return next((SavedStimuli.load(path) for path in paths if path.exists()), None)


def _retire(folder: StudyFolder) -> None:
    """Take the set out of use, in a transaction that nobody's enrolment can overlap."""
    with ExitStack() as stack:
        if has_database(folder):
            db = stack.enter_context(stack.enter_context(open_database(folder)).writing())
            people.lock(db)
            if answers.sources_in(db):
                raise GenrcError(
                    f"Someone has just begun the study in {folder.root}, so its stimuli are frozen."
                )
        if folder.stimuli_file.exists():
            folder.stimuli_file.replace(folder.stimuli_dir / _RETIRED)


def _save(
    folder: StudyFolder, source: StimulusSource, earlier: SavedStimuli | None
) -> SavedStimuli:
    """Write the images and then the set, so that no set ever stands beside another's images."""
    files = source.write_images(list(source.stimuli.ids), folder.stimuli_dir)
    unused = set(earlier.files.values() if earlier else ()) - set(files.values())
    delete(folder.stimuli_dir / file for file in unused)
    digests = {name: file_digest(folder.stimuli_dir / file) for name, file in files.items()}
    maker = folder.generator.digest if folder.generator else None
    saved = SavedStimuli(
        source.stimuli, files, digests, recipe(folder.settings), maker, source.people
    )
    saved.save(folder.stimuli_file)
    (folder.stimuli_dir / _RETIRED).unlink(missing_ok=True)
    return saved


def _repaired(folder: StudyFolder, sources: set[str]) -> SavedStimuli:
    """The frozen set, with any lost image made again if it comes out the same to the byte."""
    if not folder.stimuli_file.is_file():
        raise GenrcError(
            f"People have answered, and {folder.stimuli_file} is missing. Restore it from a backup."
        )
    saved = SavedStimuli.load(folder.stimuli_file)
    if change := saved.change_in(folder.settings):
        raise _frozen(folder, sources, *change)
    brought = StimulusSource(folder) if folder.settings.stimuli.method == "brought" else None
    if brought and brought.stimuli.digest != saved.stimuli.digest:
        raise _frozen(folder, sources, "stimuli.latents", "the latents now give other stimuli")
    if damaged := saved.damaged(folder.stimuli_dir):
        with scratch_folder(folder.stimuli_dir) as scratch:
            files = (
                brought.write_images(damaged, scratch)
                if brought
                else _render_again(folder, saved.stimuli.select(damaged), scratch)
            )
            for name, file in files.items():
                if file_digest(scratch / file) == saved.digests[name]:
                    move(scratch / file, folder.stimuli_dir / saved.files[name])
    if damaged := saved.damaged(folder.stimuli_dir):
        raise GenrcError(
            f"The images of {quoted(damaged)} cannot be made again exactly as people saw them. "
            f"Restore {folder.stimuli_dir} from a backup."
        )
    return saved


def _render_again(folder: StudyFolder, stimuli: StimulusSet, into: Path) -> dict[str, str]:
    """Render stored latents, which another release or computer might not draw again."""
    generator = folder.figure_generator()
    size = folder.settings.stimuli.size
    return render_images(stimuli, generator, size, into) if generator else {}


def _frozen(folder: StudyFolder, sources: set[str], path: str, change: str) -> SettingError:
    remedy = "Start a new study for other stimuli."
    if sources <= answers.DISCARDABLE:
        remedy = "All were simulated, pilots or tests: to erase them, add --discard-simulated."
    return SettingError(
        path,
        f"{folder.settings_file}: {change}. "
        f"The stimuli are frozen, because people have answered. {remedy}",
    )


def _dropped(folder: StudyFolder, typed: Sequence[str]) -> tuple[str, ...]:
    """The ids dropped before and now, where "17" may stand for "face-0017"."""
    before, earlier = folder.settings.stimuli.drop, _earlier(folder)
    # Unless a run was interrupted, the ids must be those of a set that fits the settings.
    in_use = earlier.stimuli if earlier and not folder.stimuli_file.exists() else folder.stimuli
    known = {*in_use.ids, *before}
    ids = [name if name in known else typed_id(name) for name in map(str, typed)]
    in_use.rows(name for name in ids if name not in before)
    return tuple(dict.fromkeys([*before, *ids]))


def _write_review(folder: StudyFolder, saved: SavedStimuli) -> Review:
    images = {name: folder.stimuli_dir / file for name, file in saved.files.items()}
    review = _review(folder, saved, write_contact_sheets(images, folder.stimuli_dir))
    balance, faces = folder.stimuli_dir / "balance.csv", folder.stimuli_dir / "faces.csv"
    delete([balance, faces])
    if review.balance is not None:
        write_table(balance, review.balance)
        write_table(faces, review.faces)
    return review


def _review(folder: StudyFolder, saved: SavedStimuli, sheets: list[Path]) -> Review:
    stimuli, axes = saved.stimuli, folder.axes(saved.stimuli.space)
    balance = balance_table(stimuli, axes, folder.settings.stimuli.balance) if axes else None
    stimuli.study = folder.root.resolve()
    images = {name: folder.stimuli_dir / file for name, file in saved.files.items()}
    return Review(stimuli, sheets, balance, faces_table(stimuli, saved.people, axes), images)
