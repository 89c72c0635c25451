"""Fits a model of portraits, and writes it to `fitted/ffhq-portraits.npz`.

    python -m genrc.training.portrait_fitting RATED NETWORK CACHE

RATED is the folder of One Million Impressions, and NETWORK is dlib's
`dlib_face_recognition_resnet_model_v1.dat`. Each round draws faces from the model so far, measures
their images, and fits the model again to the faces of all rounds. An interrupted run goes on from
what is in the folder CACHE.

One run does not give the shipped file, and runs differ most in the groups that the generator seldom
draws. That file's Black women were fitted to the faces of one run, its South Asian women to those
of two, and the rest to those of the other. Judge a new fit with `benchmarks/stimuli.py`.
"""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import solve
from scipy.optimize import least_squares

from genrc.core.arrays import Floats, Indices, load_arrays, save_arrays
from genrc.core.axes import POSE, TraitAxes
from genrc.core.pictures import open_image
from genrc.core.progress import track
from genrc.core.seeds import stream
from genrc.core.settings.stimuli import ETHNICITIES, GENDERS, OLDEST, YOUNGEST
from genrc.generators.generator import Generator
from genrc.generators.loading import load_generator
from genrc.photos import appearance
from genrc.photos.expressions import text_vectors
from genrc.photos.ridge import fit_ridge
from genrc.photos.scorer import read_rated
from genrc.stimuli.neutralizing import NEUTRAL_HAPPY, NEUTRAL_SPREAD, least_move
from genrc.stimuli.portraits import (
    AGES,
    GROUPS,
    SHIPPED,
    Appearance,
    PortraitModel,
    age_weights,
    square_root,
)

#: A mix of the measures, its least and most, and the unit of a miss.
Aim = tuple[Floats, float, float, float]

#: The faces in each round, and how much of every measure's variation they keep at least.
_ROUNDS = ((1680, 1.0), (960, 0.5), (1200, 0.25), (720, 0.1), (720, 0.05))
_CHUNK = 240
#: See `PortraitModel.spread`.
_SPREAD, _IDENTITY_DIRECTIONS = (1.2, 3.4), 40
_PENALTY = 20
#: How many directions that change the background are held, and how firmly.
_BACKGROUND_DIRECTIONS, _BACKGROUND_FIRMNESS = 64, 170

#: Each measure of a portrait: the least and most for an average face, how large a miss counts as
#: much as a move of one SD in W, and the share of its variation that portraits keep.
_AIMS = {
    "glasses": (-np.inf, -3.5, 0.3, 0.1),
    "hand": (-np.inf, -4.0, 0.3, 0.0),
    "distorted": (-np.inf, -0.3, 0.3, 0.1),
    "make-up": (-np.inf, -0.5, 0.5, 0.5),
    "open": (-np.inf, -2.0, 0.2, 0.2),
    "lip gap": (-np.inf, 0.8, 0.3, 0.0),
    "turn": (0, 0, 1, 0.1),
    "tilt": (-4, 2, 1, 0.3),
    POSE: (0, 0, 0.1, 0.1),
    # FFHQ's photographs were cropped by the eyes, so the generator draws the heads of people with
    # wide-set eyes smaller. Sizes still vary within a group, about as much as in photographs.
    "face size": (48.6, 49.0, 0.1, 0.6),
    "eye distance": (24.7, np.inf, 0.04, 0.5),
    "eyes to chin": (43.4, np.inf, 0.1, 0.6),
    "background L": (76, 76, 0.6, 0.0),
    "background a": (0, 0, 0.3, 0.0),
    "background b": (0, 0, 0.4, 0.0),
    "background slope": (0, 0, 2, 0.0),
    "side light": (0, 0, 1, 0.0),
    "skin a": (13, 15, 0.3, 0.15),
}
#: For each ethnicity: the skin's lightness and yellowness, and the lead over any other ethnicity
#: of its women and of its men.
_LOOKS = {
    "black": (46, 20, (5.8, 4.6)),
    "east-asian": (70, 16, (3.3, 3.3)),
    "latino": (63, 19, (1.8, 2.4)),
    "middle-eastern": (64, 18, (2.3, 2.5)),
    "south-asian": (56, 21, (2.4, 2.4)),
    "white": (70, 13, (3.5, 3.5)),
}
#: Groups that lie close to others must vary less to stay recognisable.
_VARIETY = {"black": 1, "east-asian": 1.15, "white": 1.1}
_VARIETY |= dict.fromkeys(("latino", "middle-eastern", "south-asian"), 0.7)
#: The share kept of the measures whose aims depend on the group or the age.
_KEPT = {
    "clutter": 0.0,
    "hat": 0.0,
    "skin L": 0.4,
    "skin b": 0.15,
    "man": 0.1,
    "age": 0.0,
    "happy": 0.0,
    "child": 0.3,
    "weight": 0.6,
}
_KEPT |= dict.fromkeys(ETHNICITIES, 0.05) | {name: aim[3] for name, aim in _AIMS.items()}
_MEASURES = tuple(_KEPT)

#: The measured age to aim for at each of `AGES`. The measure understates old age, and a face of 20
#: is drawn a little older, so that chance makes none look under 20.
_MEASURED_AGES = {"woman": (23, 33, 52, 64), "man": (24, 33, 52, 64)}
_CHILD_LOG_ODDS_AT_MOST = -3.5
#: The rated weight to aim for at each of `AGES`. Without it, small faces would be made fatter.
_HEAVINESS = (46.5, 48.5, 51, 53.5)
#: The measure overstates the age of young faces of these ethnicities, so they are aimed older.
_YOUTH_OVERSTATED = {"black": 2.5, "latino": 1, "south-asian": 2}
#: For each gender: its lead over the other, and the most for "hat" and for "clutter", which
#: long hair changes.
_GENDERS = {"woman": (6.5, -3.7, 1.0), "man": (8, -2.8, 0.6)}
#: Further than this from the generator's average, faces break up.
_FURTHEST = 7.6

#: The mix of trait axes that is high in each ethnicity, which gives the first round its faces.
_STARTS = {
    "black": {"black": 1},
    "east-asian": {"asian": 1, "hispanic": -0.3},
    "latino": {"hispanic": 1, "asian": -0.3, "black": -0.3},
    "middle-eastern": {"middle-eastern": 1, "asian": -0.3, "black": -0.6},
    "south-asian": {"middle-eastern": 1, "skin-color": 0.4, "asian": -0.35, "black": -0.55},
    "white": {"white": 1, "hair-color": 0.4},
}


class Measurer:
    """Measures sketches. Age and happiness are predicted from people's ratings in `rated`."""

    def __init__(self, rated: Path, cache: Path) -> None:
        images, path = read_rated(rated), cache / "vectors.npz"
        if not path.exists():
            size = (appearance.SKETCH, appearance.SKETCH)
            small = np.stack([np.array(open_image(image).resize(size)) for image in images.images])
            vectors = text_vectors(list(appearance.DESCRIPTIONS.values()))
            texts: Any = dict(zip(appearance.DESCRIPTIONS, vectors, strict=True))
            save_arrays(path, 1, rated=appearance.embed_sketches(small), **texts)
        self._vectors = load_arrays(path, 1, "rated", *appearance.DESCRIPTIONS)
        columns = [images.traits.index(name) for name in ("age", "happy")]
        self._ratings = fit_ridge(self._vectors["rated"], images.ratings[:, columns])

    def __call__(self, faces: Mapping[str, Any]) -> pd.DataFrame:
        """A column for each of `_MEASURES`, from what `observe` stored."""
        axes, vectors = TraitAxes.load(), faces["embeddings"]
        age, happy = (vectors @ self._ratings.weights.T + self._ratings.intercepts).T
        scores = axes.scores(faces["latents"])
        texts = {name: self._vectors[name] for name in appearance.DESCRIPTIONS}
        measures = {"age": age, "happy": happy}
        measures |= {name: scores[:, axes.index(name)] for name in (POSE, "weight")}
        measures["child"] = axes.child[0] + scores @ axes.child[1:]
        measures |= appearance.described(vectors, texts)
        measures |= appearance.colour_measures(faces["images"])
        measures |= appearance.shape_measures(faces["landmarks"])
        measures |= appearance.framing_measures(faces["landmarks"])
        return pd.DataFrame(measures)[list(_MEASURES)]


def starting_faces(generator: Generator) -> Floats:
    """For each group, the mean of the generator's adults who look most like it: (groups, size)."""
    axes = TraitAxes.load()
    w = generator.map(stream(0, "starts").standard_normal((100_000, generator.z_dim), np.float32))
    scores = pd.DataFrame(axes.scores(generator.truncate(w, 0.7)), columns=list(axes.names))
    means = []
    for ethnicity, gender in GROUPS:
        adults = scores[
            (scores.age > 27) & (scores.gender > 65 if gender == "man" else scores.gender < 30)
        ]
        mix = pd.Series(_STARTS[ethnicity])
        means.append(w[(adults[mix.index] @ mix).nlargest(200).index].mean(axis=0))
    return np.stack(means)


def first_model(starts: Floats) -> PortraitModel:
    """Unsmiling faces about the starting ones, which vary as the generator's do."""
    axes = TraitAxes.load()
    now = pd.DataFrame(axes.scores(starts), columns=list(axes.names))
    averages = [
        [start + least_move({"age": age - years, "happy": 40 - happy}, axes) for age in AGES]
        for start, years, happy in zip(starts, now.age, now.happy, strict=True)
    ]
    weights = np.tile(axes.weights[[axes.index("happy"), axes.index(POSE)]], (len(GROUPS), 1, 1))
    kept, spread, none = np.full(2, 0.35), np.full((len(GROUPS), 2), 0.9), np.zeros_like(starts)
    return PortraitModel(np.array(averages), weights, kept, none, spread, none, none)


def observe(generator: Generator, model: PortraitModel, path: Path) -> None:
    """Draw faces of every group and age, and store them with what the networks see in them."""
    random = stream(0, path.stem)
    groups, ages = np.arange(_CHUNK) % len(GROUPS), random.integers(YOUNGEST - 4, OLDEST, _CHUNK)
    ages = ages.clip(YOUNGEST)
    people = [
        Appearance(GROUPS[g][1], GROUPS[g][0], age) for g, age in zip(groups, ages, strict=True)
    ]
    latents = np.stack([model.draw(person, random) for person in people])
    images = appearance.sketches(generator, latents)
    embeddings = appearance.embed_sketches(images)
    landmarks = np.stack([appearance.aligned_landmarks(image) for image in images])
    seen = {"images": images, "embeddings": embeddings, "landmarks": landmarks}
    save_arrays(path, 1, latents=latents, groups=groups, ages=ages, **seen)


def background_directions(generator: Generator, model: PortraitModel) -> Floats:
    """The directions in which portraits' variation changes their backgrounds most."""
    random = stream(0, "background")
    people = [
        Appearance(gender, ethnicity, age)
        for ethnicity, gender in GROUPS
        for age in range(25, 65, 5)
    ]
    gradients = np.concatenate(
        [
            appearance.background_gradients(generator, model.draw(person, random, 0.6), random, 3)
            for person in track(people, "Following backgrounds", len(people))
        ]
    )
    # Each face counts equally, or the few whose hair is mistaken for background would decide.
    lengths = np.sqrt(np.vecdot(gradients @ TraitAxes.load().covariance, gradients))[:, None]
    gradients /= (lengths + np.median(lengths)) * np.sqrt(len(gradients))
    return _BACKGROUND_FIRMNESS * _strongest(gradients, _BACKGROUND_DIRECTIONS)


def identity_directions(paths: Iterable[Path], network: Path) -> Floats:
    """The directions that change most who a face recognition network takes a face to be."""
    latents, groups, identities = [], [], []
    for path in paths:
        faces = load_arrays(path, 1, "latents", "groups", "images", "landmarks")
        latents.append(faces["latents"])
        groups.append(faces["groups"])
        identities.append(appearance.identities(faces["images"], faces["landmarks"], network))
    x, y = (pd.DataFrame(np.concatenate(parts)) for parts in (latents, identities))
    x, y = (each - each.groupby(np.concatenate(groups)).transform("mean") for each in (x, y))
    return _strongest(fit_ridge(x.to_numpy(), y.to_numpy()).weights, _IDENTITY_DIRECTIONS)


def _strongest(rows: Floats, count: int) -> Floats:
    """The mixes of some linear measures that vary most among the generator's faces."""
    mixes = np.linalg.svd(rows @ square_root(TraitAxes.load().covariance), full_matrices=False)[0]
    return mixes[:, :count].T @ rows


def fit_portraits(
    model: PortraitModel, paths: Iterable[Path], measurer: Measurer, starts: Floats
) -> PortraitModel:
    """`model` refitted to meet the aims, by the faces that `observe` stored in `paths`."""
    stored, tables = [], []
    for path in paths:
        faces, number = load_arrays(path, 1, "latents"), int(path.stem.split("-")[1])
        stored.append((faces["latents"], faces["groups"], faces["ages"], np.full(_CHUNK, number)))
        tables.append(measurer(faces))
    latents, groups, ages, rounds = map(np.concatenate, zip(*stored, strict=True))
    centres = np.stack([latents[groups == group].mean(axis=0) for group in range(len(GROUPS))])
    measures = pd.concat(tables).to_numpy()
    weights, levels = regress(latents - centres[groups], groups, ages, rounds, measures)
    levels += np.einsum("gms,gs->gm", weights, starts - centres)[:, None]
    averages = [
        [
            start + _move_towards(_aims(*group, age), weights[index], level, start)
            for age, level in zip(AGES, levels[index], strict=True)
        ]
        for index, (group, start) in enumerate(zip(GROUPS, starts, strict=True))
    ]
    kept = np.array(list(_KEPT.values()))
    smiles = np.stack([_smile(each) for each in weights])
    return replace(
        model,
        averages=_with_borrowed_ageing(np.array(averages)),
        weights=weights,
        kept=kept,
        smiles=smiles,
    )


def _with_borrowed_ageing(averages: Floats) -> Floats:
    """Middle Eastern women age as other women do. The generator has too few older ones to fit."""
    rare = GROUPS.index(("middle-eastern", "woman"))
    others = [GROUPS.index((name, "woman")) for name in ("latino", "south-asian")]
    averages[rare, 2:] = averages[rare, 1] + (averages[others, 2:] - averages[others, 1:2]).mean(
        axis=0
    )
    return averages


def regress(
    x: Floats, groups: Indices, ages: Floats, rounds: Indices, y: Floats
) -> tuple[Floats, Floats]:
    """Ridge regression in which groups of one gender or ethnicity share most of their weights.

    Returns the weights (groups, measures, size), and the measures where x is 0: (groups, ages,
    measures).
    """
    ethnicity, gender = (np.equal.outer(names, names) for names in np.transpose(GROUPS))
    sharing = 1 + 0.3 * gender + 0.2 * ethnicity + 0.15 * (gender & ethnicity)
    # An intercept for each group, and a smaller one for each of its ages.
    cells = np.eye(len(GROUPS))[groups][:, :, None] * age_weights(ages)[:, None]
    cells, same_age = cells.reshape(len(x), -1), np.eye(len(AGES))
    intercepts = 30 * np.kron(np.eye(len(GROUPS)), np.ones_like(same_age)) + np.kron(
        sharing, same_age
    )
    kernel = x @ x.T
    kernel *= sharing.astype(np.float32)[groups][:, groups]
    kernel += (cells @ intercepts).astype(np.float32) @ cells.T.astype(np.float32)
    # The measures are not linear, so earlier rounds may be offset, and the widest count for less.
    earlier = np.where(rounds < rounds.max(), rounds * len(GROUPS) + groups, np.nan)
    kernel += np.equal.outer(earlier, earlier)
    kernel[np.diag_indices(len(x))] += np.where(rounds == 1, 2 * _PENALTY, _PENALTY)
    dual = solve(kernel, (y - y.mean(axis=0)).astype(np.float32), assume_a="pos", overwrite_a=True)
    weights = np.stack([(dual.T * shares[groups]) @ x for shares in sharing])
    levels = y.mean(axis=0) + intercepts @ cells.T @ dual
    return weights, levels.reshape(len(GROUPS), len(AGES), -1)


def _aims(ethnicity: str, gender: str, age: int) -> list[Aim]:
    """What a group's average face should measure at an age."""
    axes, of = TraitAxes.load(), dict(zip(_MEASURES, np.eye(len(_MEASURES)), strict=True))
    happy = axes.means[axes.index("happy")] + NEUTRAL_HAPPY * axes.sds[axes.index("happy")]
    lightness, yellowness, leads = _LOOKS[ethnicity]
    lead = leads[GENDERS.index(gender)]
    years: float = _MEASURED_AGES[gender][AGES.index(age)]
    years += _YOUTH_OVERSTATED.get(ethnicity, 0) * (age == YOUNGEST)
    weight = _HEAVINESS[AGES.index(age)]
    gender_lead, bare_head, plain = _GENDERS[gender]
    return [
        *((of[name], *aim[:3]) for name, aim in _AIMS.items()),
        *((of[ethnicity] - of[name], lead, np.inf, 0.12) for name in _LOOKS if name != ethnicity),
        (of["man"] if gender == "man" else -of["man"], gender_lead, np.inf, 0.2),
        (of["hat"], -np.inf, bare_head, 0.15),
        (of["clutter"], -np.inf, plain, 0.08),
        (of["skin L"], lightness - 1, lightness + 1, 1),
        (of["skin b"], yellowness - 1, yellowness + 1, 0.4),
        (of["age"], years, years, 0.5),
        (of["weight"], weight - 2, weight + 2, 0.3),
        (of["happy"], happy, happy, 0.7),
        (of["child"], -np.inf, _CHILD_LOG_ODDS_AT_MOST, 0.3),
    ]


def _move_towards(aims: Sequence[Aim], weights: Floats, now: Floats, start: Floats) -> Floats:
    """The move from `start` that best trades its length against missing the aims."""
    mixes, least, most, units = map(np.array, zip(*aims, strict=True))
    axes = TraitAxes.load()
    reach = weights @ axes.covariance
    root = np.linalg.cholesky(reach @ weights.T + 1e-6 * np.eye(len(weights)))
    moves = np.linalg.solve(root, reach)

    def costs(steps: Floats) -> Floats:
        values = mixes @ (now + root @ steps)
        beyond = max(np.linalg.norm(start + steps @ moves - axes.centre).item() - _FURTHEST, 0)
        return np.concatenate([steps, (values - values.clip(least, most)) / units, [30 * beyond]])

    return least_squares(costs, np.zeros(len(root))).x @ moves


def _smile(weights: Floats) -> Floats:
    """The move by an SD of neutral photographs' `happy`, with the lips and the person held."""
    axes = TraitAxes.load()
    change = NEUTRAL_SPREAD * axes.sds[axes.index("happy")]
    of = dict(zip(_MEASURES, np.eye(len(_MEASURES)), strict=True))
    held = {"lip gap": 0.1, "age": 0.3, "man": 0.1, "background L": 1, "skin L": 0.5}
    aims = [(of["happy"], change, change, 0.1), *((of[k], 0, 0, u) for k, u in held.items())]
    return _move_towards(aims, weights, np.zeros(len(weights)), axes.centre)


def main(rated: Path, network: Path, cache: Path) -> None:
    """Run every round, and write the shipped model."""
    generator, measurer = load_generator("default", precision="fast"), Measurer(rated, cache)
    starts = starting_faces(generator)
    model, paths = first_model(starts), []
    for number, (faces, least_kept) in enumerate(_ROUNDS, start=1):
        if number > 1:
            model = replace(model, kept=model.kept.clip(min=least_kept))
        for start in track(range(0, faces, _CHUNK), f"Round {number}", faces // _CHUNK):
            paths.append(cache / f"round-{number}-{start:05}.npz")
            if not paths[-1].exists():
                observe(generator, model, paths[-1])
        model = fit_portraits(model, paths, measurer, starts)
        if number == 1:
            identity = identity_directions(paths, network)
            spread = np.outer([_VARIETY[ethnicity] for ethnicity, _ in GROUPS], _SPREAD)
            model = replace(model, spread=spread, identity=identity)
        if number in (1, 3):  # they show better once backgrounds are nearly plain
            model = replace(model, background=background_directions(generator, model))
    model.save(SHIPPED)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
