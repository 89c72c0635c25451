"""A stimulus set on disk: its latents, its images' hashes and the settings that made it."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from zipfile import BadZipFile

import numpy as np

from genrc.core.arrays import load_arrays, save_arrays
from genrc.core.errors import GenrcError
from genrc.core.files import file_digest
from genrc.core.settings.stimuli import FORMER_DEFAULTS, WHO
from genrc.core.settings.study import Settings
from genrc.core.stimulus_set import StimulusSet
from genrc.core.version import VERSION
from genrc.stimuli.portraits import Appearance

if TYPE_CHECKING:
    from genrc.generators.generator import Generator

#: 2 added mirrored pairs, and whom portraits show.
FORMAT = 2
_IMAGE_FILE = re.compile(r"images/[\w~-]+\.\w+")
_RECORDED = ("files", "digests", "recipe", "generator")


def recipe(settings: Settings) -> dict[str, Any]:
    """The settings that decide what the stimuli are, by their names in `study.toml`."""
    values = settings.stimuli.model_dump(mode="json")
    return {f"stimuli.{name}": value for name, value in values.items()} | {"seed": settings.seed}


def with_stimuli(settings: Settings, values: Mapping[str, object]) -> Settings:
    """The settings with other values for some of those in `[stimuli]`."""
    return settings.model_copy(update={"stimuli": settings.stimuli.model_copy(update=values)})


def former_defaults(settings: Settings, path: Path) -> dict[str, bool]:
    """The values of settings that did not exist when the set in the file `path` was made.

    They apply until `study.toml` names one of them, so that a new default changes no stored study.
    """
    stated = settings.stimuli.model_fields_set & {*FORMER_DEFAULTS, *WHO}
    if stated or settings.stimuli.method == "brought":
        return {}
    try:
        with np.load(path, allow_pickle=False) as stored:
            made_with = json.loads(stored["record"].item())["recipe"]
    except (OSError, ValueError, KeyError, EOFError, BadZipFile):
        return {}  # `SavedStimuli.load` says what is wrong, to the commands that need the set
    return {} if "stimuli.portraits" in made_with else FORMER_DEFAULTS


@dataclass(frozen=True)
class SavedStimuli:
    """`files` (relative to the stimuli folder) and their `digests` are keyed by stimulus id.

    `generator` is the digest of the generator that the latents belong to, if there is one.
    `people` has the gender, ethnicity and age that each portrait was made to show.
    """

    stimuli: StimulusSet
    files: dict[str, str]
    digests: dict[str, str]
    recipe: dict[str, Any]
    generator: str | None = None
    people: dict[str, Appearance] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        """Write all of it as one `.npz` file."""
        record = {name: getattr(self, name) for name in (*_RECORDED, "people")}
        record_of_set = {name: getattr(self.stimuli, name) for name in ("space", "digest", "pairs")}
        save_arrays(
            path,
            FORMAT,
            ids=self.stimuli.ids,
            latents=self.stimuli.latents,
            record=json.dumps(record | record_of_set | {"version": VERSION}).encode(),
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what `save` wrote."""
        stored = load_arrays(path, FORMAT, "ids", "latents", "record")
        record = json.loads(stored["record"].item())
        pairs = record.get("pairs", ())
        stimuli = StimulusSet(stored["ids"], stored["latents"], record["space"], pairs)
        if stimuli.digest != record["digest"]:
            raise GenrcError(f"{path} was changed after it was made. Restore it from a backup.")
        if not all(_IMAGE_FILE.fullmatch(file) for file in record["files"].values()):
            raise GenrcError(f"{path} names an image outside its images folder.")
        if record["recipe"].get("stimuli.method") in ("sampled", "pool"):
            former = {f"stimuli.{name}": value for name, value in FORMER_DEFAULTS.items()}
            record["recipe"] = former | record["recipe"]
        people = {name: Appearance(*person) for name, person in record.get("people", {}).items()}
        files, digests, made_with, generator = (record[name] for name in _RECORDED)
        return cls(stimuli, files, digests, made_with, generator, people)

    def change_in(self, settings: Settings) -> tuple[str, str] | None:
        """The path of a setting that differs from when the set was made, and how, in words."""
        now = recipe(settings)
        for name, then in self.recipe.items():
            if now.get(name, then) != then:
                shown = json.dumps(now[name]), json.dumps(then)
                return name, f"{name} is {shown[0]}, but the stimuli were made with {shown[1]}"
        return None

    def with_replacements(self, drawn: StimulusSet, drop: Sequence[str]) -> StimulusSet:
        """This set without the faces in `drop`, filled up from a set that was `drawn` without them.

        The other faces stay as they are, though another release or computer may draw others.
        """
        stored, ids = self.stimuli, drawn.ids
        if set(drop) >= set(self.recipe["stimuli.drop"]):  # no dropped face comes back
            gone = set(drop).union(*(pair for pair in stored.pairs if set(pair) & set(drop)))
            candidates = (name for name in dict.fromkeys(stored.ids + ids) if name not in gone)
            ids = tuple(sorted(islice(candidates, len(ids)), key=lambda name: (len(name), name)))
        latents = {
            name: latent
            for each in (drawn, stored)
            for name, latent in zip(each.ids, each.latents, strict=True)
        }
        pairs = list(zip(ids[::2], ids[1::2], strict=True)) if drawn.pairs else []
        return StimulusSet(ids, [latents[name] for name in ids], drawn.space, pairs)

    def check_generator(self, generator: "Generator", source: Path) -> None:
        """Refuse a generator to which these latents would mean other faces."""
        generator.check_shape(self.stimuli.shape, f"{source}: the stimulus set")
        if self.generator in (None, generator.digest):
            return
        if generator.space != self.stimuli.space:
            cause = "it is unrelated to the one that made the stimuli"
        elif len(self.stimuli.shape) > 1:
            cause = "it shares W with the one that made the stimuli, but not their W+"
        else:
            return
        raise GenrcError(f"{source}: this generator cannot render these latents, as {cause}.")

    def check_images(self, folder: Path) -> None:
        """Make sure that every stimulus has the image that it had when the set was made."""
        if not self.files:
            raise GenrcError(
                "These stimuli have no images. Set stimuli.images or generator in study.toml, "
                "then run: genrc stimuli DIR"
            )
        if damaged := self.damaged(folder):
            raise GenrcError(
                f"{folder / self.files[damaged[0]]} is missing or was changed after the stimuli "
                "were made. Restore it from a backup, or run: genrc stimuli DIR"
            )

    def damaged(self, folder: Path) -> list[str]:
        """The ids whose images in `folder` are missing or changed."""
        return [
            name
            for name, file in self.files.items()
            if not (folder / file).is_file() or file_digest(folder / file) != self.digests[name]
        ]
