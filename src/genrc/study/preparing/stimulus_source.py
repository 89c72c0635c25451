"""Where a study's settings say that its latents and images come from."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from genrc.core.arrays import Floats
from genrc.core.axes import FFHQ, TraitAxes
from genrc.core.errors import GenrcError, SettingError, quoted
from genrc.core.pictures import find_images
from genrc.core.progress import warn
from genrc.core.settings.stimuli import WHO, StimulusSettings
from genrc.core.stimulus_set import StimulusSet
from genrc.stimuli.blending import blended, groups_of, needed_changes
from genrc.stimuli.choosing import choose, sampled, typed_id
from genrc.stimuli.images import copy_images, render_images
from genrc.stimuli.latent_files import read_latents
from genrc.stimuli.neutralizing import least_move
from genrc.stimuli.noise import noise_for, variations
from genrc.stimuli.pool import PoolRecord
from genrc.stimuli.portraits import Appearance, portraits
from genrc.stimuli.saved import SavedStimuli, with_stimuli
from genrc.study.folder import StudyFolder

if TYPE_CHECKING:
    from genrc.generators.generator import Generator


class StimulusSource:
    """Works out the stimulus set without changing anything, and writes images when asked.

    The faces of an `earlier` set stay as they are, unless the settings now ask for other faces.
    """

    def __init__(self, folder: StudyFolder, earlier: SavedStimuli | None = None) -> None:
        self._folder, self._settings = folder, folder.settings.stimuli
        self._kept = earlier if earlier and self._keeps_faces_of(earlier) else None
        #: Whom each stimulus shows, if they are portraits.
        self.people: dict[str, Appearance] = {}
        methods = {
            "sampled": self._sampled,
            "variations": self._variations,
            "pool": self._pool,
            "brought": self._brought,
        }
        self.stimuli = methods[self._settings.method]()
        if self._kept and self._kept.stimuli.shape == self.stimuli.shape:
            self.stimuli = self._kept.with_replacements(self.stimuli, self._settings.drop)
            known = self.people | self._kept.people
            self.people = {name: known[name] for name in self.stimuli.ids if name in known}
        self._image_files = self._find_images()

    def write_images(self, ids: list[str], into: Path) -> dict[str, str]:
        """Render or copy some stimuli's images. Returns their files, relative to `into`."""
        if self._image_files:
            return copy_images({name: self._image_files[name] for name in ids}, into)
        if self._folder.generator is None:
            return {}
        return render_images(
            self.stimuli.select(ids), self._folder.generator, self._settings.size, into
        )

    def _keeps_faces_of(self, earlier: SavedStimuli) -> bool:
        settings, generator = self._settings, self._folder.generator
        if settings.method == "brought" or not generator or generator.digest != earlier.generator:
            return False
        drop, size = tuple(earlier.recipe["stimuli.drop"]), earlier.recipe["stimuli.size"]
        if earlier.change_in(with_stimuli(self._folder.settings, {"drop": drop, "size": size})):
            return False
        # Faces other than portraits also depend on files, which may have been changed on purpose.
        return settings.drop != drop or settings.gives_portraits(generator.space)

    def _brought(self) -> StimulusSet:
        given, generator = self._given, self._folder.generator
        if unknown := set(self._settings.drop) - set(given.ids):
            raise self._error(
                "stimuli.drop", f"stimuli.drop lists {quoted(sorted(unknown))}, which are not ids."
            )
        dropped = set(self._settings.drop)
        if not (kept := [name for name in given.ids if name not in dropped]):
            raise self._error("stimuli.drop", "stimuli.drop leaves no stimuli.")
        space = generator.space if generator else None
        return StimulusSet(kept, given.latents[given.rows(kept)], space)

    def _sampled(self) -> StimulusSet:
        stimuli, self.people = self._samples(self._settings)
        return stimuli

    def _variations(self) -> StimulusSet:
        settings, generator = self._settings, self._generator()
        faces, people = self._samples(settings.model_copy(update={"drop": ()}))
        if settings.base and (name := typed_id(settings.base)) not in faces.ids:
            raise self._error(
                "stimuli.base",
                f'stimuli.base is {settings.base!r}, but with method = "sampled" these settings '
                f"give faces with ids like {quoted(faces.ids, 3)}.",
            )
        base = (faces.select([name]) if settings.base else faces).latents.mean(axis=0)
        if self._kept:  # new pairs must vary the same face as those that stay
            stored = self._kept.stimuli.latents.mean(axis=0)
            base = base if np.allclose(base, stored, atol=1e-4) else stored
        axes, seed = self._axes(generator), self._folder.settings.seed
        try:
            stimuli = variations(base, settings, axes, generator.space, seed)
        except GenrcError as error:
            raise self._error("stimuli.noise", str(error)) from None
        if settings.base and people:
            self.people = dict.fromkeys(stimuli.ids, people[name])
        return stimuli

    def _pool(self) -> StimulusSet:
        return self._choose(self._blended(self._axes(self._generator())), self._settings)

    def _samples(self, settings: StimulusSettings) -> tuple[StimulusSet, dict[str, Appearance]]:
        generator, seed = self._generator(), self._folder.settings.seed
        if settings.gives_portraits(generator.space):
            return portraits(settings, seed)
        if asked := settings.changed(WHO):
            raise self._error(
                f"stimuli.{asked[0]}",
                f"stimuli.{asked[0]} can be chosen only with the default generator or "
                '"ffhq". With this one, remove that line and use stimuli.balance.',
            )
        if generator.space == FFHQ and settings.portraits:
            warn(
                "These faces come as the generator draws them, and most look White. Portraits of "
                "chosen groups take the defaults of neutral, frontal, adult and balance."
            )
        return self._choose(sampled(generator, settings.truncation, seed), settings), {}

    def _choose(self, candidates: Iterator[Floats], settings: StimulusSettings) -> StimulusSet:
        generator = self._generator()
        axes = self._axes(generator)
        try:
            return choose(candidates, settings, axes, generator.space)
        except GenrcError as error:
            raise self._error("stimuli", str(error)) from None

    def _blended(self, axes: TraitAxes | None) -> Iterator[Floats]:
        settings, given = self._settings, self._given
        poor = set(self._record.poor if self._record and not settings.poor_fits else ())
        advice = f" Poor fits were left out ({len(poor)}): see stimuli.poor_fits." * bool(poor)
        if not (kept := [name for name in given.ids if name not in poor]):
            raise self._error("stimuli.latents", f"the pool has no usable latents.{advice}")
        pool = StimulusSet(kept, given.latents[given.rows(kept)]) if poor else given
        metadata = self._path(settings.metadata) if settings.metadata else None
        try:
            groups = groups_of(pool, settings.blend, metadata, settings.balance_by)
        except GenrcError as error:
            path = error.path if isinstance(error, SettingError) else "stimuli.metadata"
            raise self._error(path, f"{error}{advice}") from None
        seed = self._folder.settings.seed
        blends = blended(pool, settings.blend, noise_for(settings, axes), seed, groups)
        return self._recentred(pool, blends, axes) if axes else blends

    def _recentred(
        self, pool: StimulusSet, blends: Iterator[Floats], axes: TraitAxes
    ) -> Iterator[Floats]:
        first = next(blends)
        changes = needed_changes(pool.latents, first, self._settings, axes)
        if changes:
            moves = " and ".join(f"{name} by {change:+.1f}" for name, change in changes.items())
            warn(f"To be adult and balanced, all blends were moved: {moves}.")
        move = least_move(changes, axes)
        for batch in chain([first], blends):
            yield batch + move

    @cached_property
    def _record(self) -> PoolRecord | None:
        return PoolRecord.of(self._path(self._settings.latents))

    @cached_property
    def _given(self) -> StimulusSet:
        if not self._settings.latents:
            raise self._error(
                "stimuli.latents",
                f'method "{self._settings.method}" needs a file in stimuli.latents.',
            )
        path, ids = self._path(self._settings.latents), self._settings.ids
        given = read_latents(path, self._path(ids) if ids else None)
        if self._folder.generator:
            self._folder.generator.check_shape(given.shape, path)
            if self._record:
                self._record.check_generator(self._folder.generator, given, path)
        return given

    def _generator(self) -> "Generator":
        if self._folder.generator is None:
            raise self._error(
                "generator", f'method "{self._settings.method}" needs a generator, not "none".'
            )
        return self._folder.generator

    def _axes(self, generator: "Generator") -> TraitAxes | None:
        axes = self._folder.axes(generator.space)
        if axes is None and self._settings.needs_axes:
            raise self._error(
                "axes",
                "this generator has no trait axes, so its faces cannot be kept adult, neutral and "
                "balanced. Fit axes with `genrc calibrate --generator FILE` and name them in "
                "`axes`, or go on without those safeguards: genrc stimuli DIR --without-axes",
            )
        return axes

    def _find_images(self) -> dict[str, Path]:
        if not self._settings.images:
            return {}
        images = self._path(self._settings.images)
        return find_images(images, self.stimuli.ids, f"latents in {self._settings.latents}")

    def _path(self, setting: str) -> Path:
        path, managed = self._folder.root / Path(setting).expanduser(), self._folder.stimuli_dir
        if path.resolve().is_relative_to(managed.resolve()):
            raise self._error(
                "stimuli", f"genrc overwrites what is in {managed}. Keep {setting} elsewhere."
            )
        return path

    def _error(self, path: str, cause: str) -> SettingError:
        return SettingError(path, f"{self._folder.settings_file}: {cause}")
