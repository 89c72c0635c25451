"""Models' continua, and their images under `results/images`. Only what changed is rendered."""

import hashlib
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from genrc.analysis.blocks import ConditionBlock, ModelKey, condition_blocks
from genrc.core.arrays import save_arrays
from genrc.core.axes import TraitAxes, shipped_axes
from genrc.core.files import delete, file_stem, keep_only, owning, replacing_together
from genrc.core.progress import track
from genrc.core.settings.images import ImageSettings
from genrc.core.settings.reading import validate
from genrc.core.settings.study import NO_GENERATOR, Settings
from genrc.core.visual_model import Scale, VisualModel
from genrc.generators.image_files import made_here, recorded_key, render_files, save_image
from genrc.report.gallery import THUMBNAIL_WIDTH
from genrc.stimuli.sheets import Tile, sheet
from genrc.stimuli.steps import Continuum, plan_continuum
from genrc.study.folder import StudyFolder

if TYPE_CHECKING:
    from genrc.generators.generator import Generator

FORMAT = 1
_OWNER = ["condition", "block", "label", "participant", "view", "name"]
_FILES = ["image", "thumbnail"]
_STRIP_TILE_SIZE = 256
_MODELS_AT_ONCE = 200

KeyedModels = Mapping[ModelKey, VisualModel]


def continuum(
    model: VisualModel,
    values: Sequence[float] | None = None,
    scale: Scale | None = None,
    *,
    fit: bool | None = None,
    axes: TraitAxes | None = None,
) -> Continuum:
    """The steps at which the report would draw a model. Render them from `.latents`.

    `values`, `scale` and `fit` take the place of those settings in the `[images]` table of the
    model's study, or of their defaults if it has no study. `axes` are trait axes for a latent space
    that has none of its own. Unlike `model.at`, this says which steps show an adult's whole face.
    """
    stimuli = model.stimuli
    folder = StudyFolder(stimuli.study) if stimuli and stimuli.study else None
    chosen = (folder.settings.images if folder else ImageSettings()).model_dump()
    given = {"values": None if values is None else list(values), "scale": scale, "fit": fit}
    chosen |= {name: value for name, value in given.items() if value is not None}
    if stimuli and not axes:
        axes = folder.axes(stimuli.space) if folder else shipped_axes(stimuli.space)
    centre = stimuli.latents.mean(axis=0) if stimuli else model.origin
    return plan_continuum(model, validate(ImageSettings, chosen, "continuum"), axes, centre)


@dataclass(frozen=True)
class _Pictures:
    """The image files of one model's continuum. Their names are relative to `results`."""

    part: ConditionBlock
    participant: str | None
    view: str
    name: str
    steps: Continuum
    settings: Settings

    @cached_property
    def folder(self) -> str:
        owner = "group" if self.participant is None else f"people/{file_stem(self.participant)}"
        block = "" if self.part.is_alone else f"/{file_stem(self.part.block.key)}"
        view = "".join(f"/{file_stem(name)}" for name in (self.view, self.name) if name)
        return f"images/{file_stem(self.part.condition.name)}{block}/{owner}{view}"

    @property
    def strip(self) -> str:
        return f"{self.folder}/continuum.jpg"

    @cached_property
    def files(self) -> dict[int, tuple[str, str]]:
        """The image and thumbnail of each step that may be rendered, by the step's index."""
        return {
            index: (f"{self.folder}/value{value:+}.jpg", f"{self.folder}/small/value{value:+}.jpg")
            for index, value in enumerate(self.steps.values)
            if self.steps.statuses[index] != "childlike"
        }

    @property
    def faces(self) -> list[str]:
        """All the `files` in one list."""
        return [file for pair in self.files.values() for file in pair]

    @cached_property
    def key(self) -> str:
        """A hash of everything that the pictures depend on, bar the generator's weights."""
        shown = self.settings.model_dump_json(include={"images", "generator", "precision"})
        words = repr((shown, self.steps.labels, self.steps.statuses, self.heading)).encode()
        return hashlib.sha256(words + self.steps.latents.tobytes()).hexdigest()[:32]

    @property
    def heading(self) -> tuple[str, str, str]:
        labels, owner = self.part.block.labels, self.participant or "group"
        block = "" if self.part.is_alone else f", {self.part.block.key}"
        held = " and ".join(self.settings.analysis.hold)
        views = {
            "held": f", with {held} held",
            "base": f", on {self.name}",
            "side": f", {self.name}",
        }
        return (
            f"← {labels['opposite']}",
            owner + block + views.get(self.view, ""),
            f"{labels['target']} →",
        )

    @property
    def comes_first(self) -> bool:
        """Whether it is a group's own continuum, which the first report needs."""
        return self.participant is None and not self.view

    def are_in(self, results: Path) -> bool:
        """Whether an earlier analysis left all these pictures, of this very model."""
        is_current = recorded_key(results / self.strip).startswith(self.key)
        return is_current and all((results / file).exists() for file in self.faces)


class Continua:
    """The steps of some models.

    Childlike steps are never rendered. Making this changes nothing on disk.
    """

    def __init__(self, folder: StudyFolder, models: KeyedModels, *, images: bool) -> None:
        self._settings, self._results = folder.settings, folder.results_dir
        self._made: dict[str, Path] = {}
        self._generator = folder.figure_generator() if images else None
        axes = folder.axes(self._generator.space if self._generator else folder.stimuli.space)
        centre, steps = folder.stimuli.latents.mean(axis=0), self._settings.images
        parts = condition_blocks(self._settings.conditions)
        # A base face's row is there to show the direction again, for which its ends will do.
        ends = steps.model_copy(
            update={"values": tuple(sorted({steps.values[0], 0, steps.values[-1]}))}
        )
        self._all = [
            _Pictures(
                parts[key.label],
                *key[1:],
                plan_continuum(model, ends if key.view == "base" else steps, axes, centre),
                self._settings,
            )
            for key, model in models.items()
        ]

    @property
    def lacks_images(self) -> bool:
        """Whether the study's generator has continua to draw that are not in the results."""
        return self._settings.generator != NO_GENERATOR and not all(
            c.are_in(self._results) and all(made_here(self._results / file) for file in c.faces)
            for c in self._all
        )

    def draw_groups(self) -> None:
        """Delete what is out of date in `results/images`, and draw each group's own continuum."""
        with owning(self._results):
            _remove_stale(self._all, self._results, rendering=self._generator is not None)
            self._draw([c for c in self._all if c.comes_first])

    def draw_the_rest(self) -> None:
        """After `draw_groups`, draw every other continuum."""
        with owning(self._results):
            self._draw([c for c in self._all if not c.comes_first])

    def _draw(self, continua: list[_Pictures]) -> None:
        if not (generator := self._generator):
            return
        for start in range(0, len(continua), _MODELS_AT_ONCE):
            some = continua[start : start + _MODELS_AT_ONCE]
            _render(some, generator, self._results, self._made)
            for pictures in track(some, "Labelling continua", len(some)):
                _write_strip(pictures, generator.digest, self._results)

    def copy_from(self, source: Path, names: Mapping[str, str]) -> None:
        """Take the images of unchanged models from the results in `source`, rendering nothing.

        `names` has each person's id there, if it is another. Their strips, which show it, are
        drawn again.
        """
        renamed = []
        with replacing_together(self._results, []) as copies:
            for here in track(self._all, "Copying continua", len(self._all)):
                there = replace(
                    here, participant=names.get(here.participant or "", here.participant)
                )
                key, _, generator_digest = recorded_key(source / there.strip).partition(" ")
                if key != there.key or not all(recorded_key(source / f) for f in there.faces):
                    continue
                files = dict(zip(there.faces, here.faces, strict=True))
                if here.participant == there.participant:
                    files[there.strip] = here.strip
                else:
                    renamed.append((here, generator_digest))
                for original, copy in files.items():
                    (copies / copy).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(source / original, copies / copy)
        with owning(self._results):
            for pictures, generator_digest in track(renamed, "Labelling continua", len(renamed)):
                _write_strip(pictures, generator_digest, self._results)

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """A row for each step, with the images that exist once all are drawn.

        `continua` has the models themselves, and `extra_continua` the other views of them.
        """
        return {name: self._table(continua) for name, continua in self._by_table.items()}

    @property
    def tables_so_far(self) -> dict[str, pd.DataFrame]:
        """The `tables`, with the images of the groups' own continua alone."""
        own, extra = self.tables["continua"].copy(), self.tables["extra_continua"].copy()
        own.loc[own.participant != "", _FILES] = extra[_FILES] = ""
        return {"continua": own, "extra_continua": extra}

    def save_latents(self, folder: Path) -> None:
        """In a study without a generator, write each table's latents to be rendered elsewhere."""
        for name, continua in self._by_table.items():
            if self._settings.generator == NO_GENERATOR and continua:
                _save_latents(folder / f"{name}.npz", continua, self.tables[name])

    @property
    def _by_table(self) -> dict[str, list[_Pictures]]:
        return {
            "continua": [c for c in self._all if not c.view],
            "extra_continua": [c for c in self._all if c.view],
        }

    def _table(self, continua: list[_Pictures]) -> pd.DataFrame:
        rows = []
        for c in continua:
            files = c.files if self._generator or c.are_in(self._results) else {}
            owner = *c.part.names.values(), c.participant or "", c.view, c.name
            steps = zip(c.steps.values, c.steps.statuses, c.steps.asked, strict=True)
            for i, (value, status, asked) in enumerate(steps):
                rows.append((*owner, value, status, *files.get(i, ("", "")), asked))
        table = pd.DataFrame(rows, columns=[*_OWNER, "value", "status", *_FILES, "asked"])
        return table if any(c.view for c in continua) else table.drop(columns=["view", "name"])


def _save_latents(path: Path, continua: list[_Pictures], table: pd.DataFrame) -> None:
    latents = np.empty((len(table), *continua[0].steps.model.origin.shape), np.float32)
    ids: list[str] = []
    for c in continua:
        latents[len(ids) : len(ids) + len(c.steps.values)] = c.steps.latents
        ids += [f"{c.folder.removeprefix('images/')}/{value:+}" for value in c.steps.values]
    columns = {name: table[name].tolist() for name in table.columns.drop([*_FILES, "asked"])}
    save_arrays(path, FORMAT, ids=ids, latents=latents, **columns)


def _remove_stale(continua: list[_Pictures], results: Path, *, rendering: bool) -> None:
    """Pictures that will not be rendered again stay only if their model is unchanged."""
    if not (results / "images").exists():
        return
    kept = [c for c in continua if rendering or recorded_key(results / c.strip).startswith(c.key)]
    files = [file for c in kept for file in c.faces]
    keep_only(results / "images", (results / f for f in (*files, *(c.strip for c in kept))))
    for pictures in kept:
        if not recorded_key(results / pictures.strip).startswith(pictures.key):
            delete([results / pictures.strip])


def _render(
    continua: list[_Pictures], generator: "Generator", results: Path, made: dict[str, Path]
) -> None:
    files = [pair for c in continua for pair in c.files.values()]
    latents = np.concatenate([c.steps.latents[list(c.files)] for c in continua])
    sizes = continua[0].settings.images.size, THUMBNAIL_WIDTH
    targets = [[(results / f, size) for f, size in zip(p, sizes, strict=True)] for p in files]
    render_files(generator, latents, targets.__getitem__, made)


def _write_strip(pictures: _Pictures, generator_digest: str, results: Path) -> None:
    key, path = f"{pictures.key} {generator_digest}", results / pictures.strip
    if recorded_key(path) == key:
        return
    files = pictures.files
    tiles: list[Tile] = [
        (results / files[index][0] if index in files else "childlike", label)
        for index, label in enumerate(pictures.steps.labels)
    ]
    strip = sheet(tiles, columns=len(tiles), size=_STRIP_TILE_SIZE, heading=pictures.heading)
    save_image(strip, path, key)
