"""Studio portraits of people of a chosen perceived gender, ethnicity and age, in FFHQ's W.

A portrait is the average face of its group at its age, plus a random difference. That difference
is drawn as the generator's faces vary, and then rid of what would spoil the portrait: a hat, parted
lips, a coloured light, or the look of another group. No generator is needed to draw one.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from genrc.core import axes as trait_axes
from genrc.core.arrays import Floats, load_arrays, save_arrays, unit
from genrc.core.axes import FFHQ, FITTED, TraitAxes
from genrc.core.seeds import stream
from genrc.core.settings.stimuli import ETHNICITIES, GENDERS, OLDEST, YOUNGEST, StimulusSettings
from genrc.core.stimulus_set import StimulusSet
from genrc.stimuli.choosing import face_id

FORMAT = 1
#: Fitted with `genrc.training.portrait_fitting`.
SHIPPED = FITTED / "ffhq-portraits.npz"

#: Each (ethnicity, gender), in the order of a model's arrays.
GROUPS = tuple(product(ETHNICITIES, GENDERS))
#: The ages at which a model has average faces. Those between are interpolated.
AGES = (YOUNGEST, 35, 55, OLDEST)

_DEFAULT_TRUNCATION = StimulusSettings().truncation
#: A portrait is drawn again if its chance of looking under 20 is higher. Every average's is lower.
_CHILD_CHANCE_AT_MOST = 0.05
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2
#: Added to the measures' correlations, so that two that nearly agree cannot force a long move.
_SLACK = 0.02
_FIELDS = ("averages", "weights", "kept", "smiles", "spread", "identity", "background")


class Appearance(NamedTuple):
    """How a portrait is meant to be perceived."""

    gender: str
    ethnicity: str
    age: int


@dataclass(frozen=True, eq=False, repr=False)
class PortraitModel:
    """Where each of `GROUPS` lies in W, and how its portraits may vary.

    Attributes:
        averages: The average portrait at each of `AGES`: (groups, ages, size).
        weights: How measures of the image change with the latent: (groups, measures, size).
        kept: The share of each measure's random difference that a portrait keeps: (measures).
        smiles: The move that makes a face happier by an SD of neutral photographs: (groups, size).
        spread: Multiples of the generator's variation, overall and along `identity`: (groups, 2).
        identity: The directions (n, size) that make a face another person's.
        background: The directions (n, size) that change the background. Portraits vary as if each
            had been observed to be 0, with an error of 1.
    """

    averages: Floats
    weights: Floats
    kept: Floats
    smiles: Floats
    spread: Floats
    identity: Floats
    background: Floats

    def draw(
        self,
        person: Appearance,
        random: np.random.Generator,
        variety: float = 1,
        expression: float = 1,
    ) -> Floats:
        """One portrait's latent. `variety` and `expression` scale how it differs from others."""
        group = GROUPS.index((person.ethnicity, person.gender))
        average = age_weights(np.array([person.age]))[0] @ self.averages[group]
        difference = self.differences[group] @ random.standard_normal(len(average))
        smile = np.clip(random.standard_normal(), -2, 2) * self.smiles[group]
        return (average + variety * difference + expression * smile).astype(np.float32)

    @cached_property
    def differences(self) -> Floats:
        """For each group, what turns white noise into a portrait's difference from the average."""
        generated, matrices = square_root(TraitAxes.load().covariance), []
        identity = np.linalg.svd(self.identity @ generated, full_matrices=False)[2]
        along_identity = generated @ identity.T @ identity
        for (general, personal), measures in zip(self.spread, self.weights, strict=True):
            root = general * generated + (personal - general) * along_identity
            _, strengths, directions = np.linalg.svd(self.background @ root, full_matrices=False)
            root -= (root @ directions.T * (1 - 1 / np.hypot(1, strengths))) @ directions
            weights = unit(measures @ root)
            moves = np.linalg.solve(weights @ weights.T + _SLACK * np.eye(len(weights)), weights)
            matrices.append(root - (root @ moves.T * (1 - self.kept)) @ weights)
        return np.stack(matrices)

    def nearest_ethnicity(self, latents: Floats) -> list[str]:
        """For each latent, the ethnicity whose portraits are rated most like it."""
        axes = TraitAxes.load()
        rated = [axes.index(name) for name in trait_axes.ETHNICITIES]
        known = axes.scores(self.averages.reshape(-1, self.averages.shape[2]))[:, rated]
        distances = np.linalg.norm(axes.scores(latents)[:, None, rated] - known, axis=2)
        return [GROUPS[index // len(AGES)][0] for index in distances.argmin(axis=1)]

    def save(self, path: Path) -> None:
        """Write the model as an `.npz` file."""
        save_arrays(path, FORMAT, **{name: getattr(self, name).astype("f2") for name in _FIELDS})

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what `save` wrote."""
        stored = load_arrays(path, FORMAT, *_FIELDS)
        return cls(*(stored[name].astype(np.float64) for name in _FIELDS))


@cache
def shipped_portraits() -> PortraitModel:
    """The model that comes with genrc."""
    return PortraitModel.load(SHIPPED)


def square_root(covariance: Floats) -> Floats:
    """The symmetric root, which unlike the eigenvectors is the same on every computer."""
    variances, components = np.linalg.eigh(covariance)
    return (components * np.sqrt(variances.clip(min=0))) @ components.T


def age_weights(ages: Floats) -> Floats:
    """How much each of `AGES` contributes to each age: (n, len(AGES))."""
    return np.column_stack([np.interp(ages, AGES, row) for row in np.eye(len(AGES))])


def portraits(settings: StimulusSettings, seed: int) -> tuple[StimulusSet, dict[str, Appearance]]:
    """The portraits that the settings ask for, and whom each id shows.

    A face depends only on the seed, its id and who is asked for, so a larger set begins with a
    smaller one. A dropped face gives way to the next of the same group and decade.
    """
    people = enumerate(_people(settings, seed), start=1)
    chosen = {face_id(number): person for number, person in islice(people, settings.count)}
    dropped = set(settings.drop)
    gaps = Counter(_cell(chosen.pop(name)) for name in dropped & set(chosen))
    while gaps.total():
        number, person = next(people)
        if gaps[_cell(person)] and face_id(number) not in dropped:
            chosen[face_id(number)] = person
            gaps[_cell(person)] -= 1
    model, axes = shipped_portraits(), TraitAxes.load()
    variety = settings.truncation / _DEFAULT_TRUNCATION

    def adult(person: Appearance, random: np.random.Generator) -> Floats:
        while True:
            latent = model.draw(person, random, variety, settings.faint_expression)
            if axes.child_chance(latent[None])[0] <= _CHILD_CHANCE_AT_MOST:
                return latent

    latents = [adult(person, stream(seed, "portrait", name)) for name, person in chosen.items()]
    return StimulusSet(chosen, latents, FFHQ), chosen


def _people(settings: StimulusSettings, seed: int) -> Iterator[Appearance]:
    """An endless sequence, in which any first part has the shares that were asked for.

    Each group's ages are spread evenly on a logarithmic scale, since looks change faster in youth.
    """
    ethnicities, genders = Counter[str](), Counter[str]()
    within = {name: Counter[str]() for name in settings.ethnicities}
    starts = dict(zip(GROUPS, stream(seed, "ages").random(len(GROUPS)), strict=True))
    youngest, oldest = settings.ages
    while True:
        ethnicity = _most_lacking(settings.ethnicities, ethnicities)
        gender = _most_lacking(settings.genders, within[ethnicity], genders)
        place = (starts[ethnicity, gender] + within[ethnicity][gender] * _GOLDEN_RATIO) % 1
        yield Appearance(gender, ethnicity, int(youngest * ((oldest + 1) / youngest) ** place))
        ethnicities[ethnicity] += 1
        genders[gender] += 1
        within[ethnicity][gender] += 1


def _most_lacking(shares: Mapping[str, float], *counts: Counter[str]) -> str:
    """The next name by Sainte-Laguë's rule. Later counts settle ties in earlier ones."""
    return min(shares, key=lambda name: [(each[name] + 0.5) / shares[name] for each in counts])


def _cell(person: Appearance) -> tuple[str, str, int]:
    return person.ethnicity, person.gender, person.age // 10
