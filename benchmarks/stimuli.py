"""Judges rendered stimuli, with other models than those that the portraits were fitted to.

    python benchmarks/stimuli.py CACHE IDENTITY [--set "ages = [20, 35]"...] [--seeds 1 2 3]

SigLIP 2 gives a face's ethnicity and flaws, and the image scorer its gender, age and happiness.
How distinct the faces are is measured by DINOv2, and also by dlib's face recognition network, which
did help to fit the portraits. IDENTITY is that network's file,
 `dlib_face_recognition_resnet_model_v1.dat`. Each `--set` is a line of `[stimuli]`. What the
models saw is kept in the folder CACHE, with a sheet of each set.
"""

import argparse
import tempfile
import tomllib
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image
from scipy.spatial.distance import pdist, squareform
from transformers import AutoTokenizer, SiglipTextModel, SiglipVisionModel

import genrc
from genrc.core.arrays import unit
from genrc.core.settings.stimuli import ETHNICITIES
from genrc.photos.appearance import (
    aligned_landmarks,
    colour_measures,
    framing_measures,
    identities,
    shape_measures,
)
from genrc.photos.features import as_input, features
from genrc.photos.scorer import Scorer
from genrc.study.folder import StudyFolder
from genrc.study.preparing.stand_ins import write_sampled_pool
from genrc.study.preparing.stimulus_source import StimulusSource

JUDGE = "google/siglip2-base-patch16-224"
_LOOKS = ("african", "east asian", "hispanic", "middle eastern", "indian", "european")
_SENTENCES = ("this is a picture of {}.", "the face of {}.", "a close-up of {}.")
_SUBJECTS = {
    "hat": ("someone in a hat", "someone with a bare head"),
    "sunglasses": ("someone in dark sunglasses", "someone with visible eyes"),
    "quality": ("a sharp, realistic face", "a smeared, glitchy face"),
}
#: The texts of each answer to each question.
QUESTIONS = {
    "ethnicity": {
        name: [f"portrait of an adult {looks} {sex}." for sex in ("male", "female")]
        for name, looks in zip(ETHNICITIES, _LOOKS, strict=True)
    }
} | {
    name: {
        answer: [sentence.format(subject) for sentence in _SENTENCES]
        for answer, subject in zip((True, False), subjects, strict=True)
    }
    for name, subjects in _SUBJECTS.items()
}
#: The inner lips are parted beyond this, in hundredths of the distance between the eyes.
PARTED = 5
#: Skin is natural within these CIELAB chromas and hues, in degrees.
CHROMAS, HUES = (8, 36), (20, 75)


def stimuli_of(settings, seed):
    """The latents and people that `genrc stimuli` would render, and the generator."""
    with tempfile.TemporaryDirectory() as root:
        genrc.Study(root).init(seed=seed, precision="fast", stimuli=settings)
        folder = StudyFolder(root)
        write_sampled_pool(folder)
        source = StimulusSource(folder)
    return source.stimuli, source.people, folder.generator


@cache
def vision():
    return SiglipVisionModel.from_pretrained(JUDGE, dtype=torch.bfloat16)


@torch.inference_mode()
def answers(folder):
    """SigLIP 2's vector for each answer to each question, in their order."""
    if not (path := folder / "answers.npy").exists():
        network = SiglipTextModel.from_pretrained(JUDGE, dtype=torch.bfloat16)
        tokenize, vectors = AutoTokenizer.from_pretrained(JUDGE), []
        for texts in (texts for question in QUESTIONS.values() for texts in question.values()):
            tokens = torch.tensor(tokenize(texts, padding="max_length", max_length=64)["input_ids"])
            vectors.append(unit(network(tokens).pooler_output.float().numpy()).mean(axis=0))
        np.save(path, unit(np.stack(vectors)))
    return np.load(path)


@torch.inference_mode()
def look(images, identity_network):
    """What each model makes of images of 256 pixels."""
    small = np.stack([as_input(Image.fromarray(image)) for image in images])
    batches = (torch.tensor(small).permute(0, 3, 1, 2) / 127.5 - 1).bfloat16().split(8)
    landmarks = np.stack([aligned_landmarks(image) for image in images])
    return {
        "images": images,
        "embeddings": unit(torch.cat([vision()(b).pooler_output for b in batches]).float().numpy()),
        "features": features(small).astype(np.float16),
        "landmarks": landmarks,
        "identities": identities(images, landmarks, identity_network),
    }


def seen(stimuli, generator, folder, identity_network):
    if not (path := folder / f"{stimuli.digest[:12]}.npz").exists():

        def reduce(_, pixels):
            return np.array(Image.fromarray(pixels).reduce(4))

        images = np.stack(list(generator.render_each(stimuli.latents, reduce)))
        np.savez(path, latents=stimuli.latents, **look(images, identity_network))
        rows = images[: len(images) // 10 * 10].reshape(-1, 10, 256, 256, 3)
        Image.fromarray(np.vstack([np.hstack(row) for row in rows])).save(path.with_suffix(".jpg"))
    return np.load(path)


def framing(landmarks, groups):
    """How far each group's mean lies from the mean of all faces, in percent."""
    measures = pd.DataFrame(framing_measures(landmarks))
    grouped = (100 * (measures / measures.mean() - 1)).groupby(groups)
    return grouped.mean().round(1).assign(faces=grouped.size())


def judged(faces, vectors):
    """A row for each face."""
    table, scorer = pd.DataFrame(), Scorer.load()
    for name, question in QUESTIONS.items():
        own, vectors = vectors[: len(question)], vectors[len(question) :]
        similarities = faces["embeddings"] @ own.T
        table[name] = np.take(list(question), similarities.argmax(axis=1))
        if name == "quality":
            table[name] = 100 * (similarities[:, 0] - similarities[:, 1])
    ratings = faces["features"].astype(np.float32) @ scorer.weights.T + scorer.intercepts
    for name in ("age", "happy", "weight"):
        table[name] = ratings[:, scorer.names.index(name)]
    table["gender"] = np.where(ratings[:, scorer.names.index("gender")] > 50, "man", "woman")
    colours = colour_measures(faces["images"][:, ::2, ::2])
    skin = colours["skin a"] + 1j * colours["skin b"]
    natural = pd.Series(abs(skin)).between(*CHROMAS) & pd.Series(np.angle(skin, True)).between(
        *HUES
    )
    distances = squareform(pdist(faces["identities"])) + np.diag(np.full(len(table), np.nan))
    looks = squareform(pdist(faces["features"][:, :384].astype(float), "cosine")) + distances * 0
    return table.assign(
        twenties=table.age < 30,
        over_50=table.age > 50,
        under_20=table.age < 20,
        parted=shape_measures(faces["landmarks"])["lip gap"] > PARTED,
        odd_skin=~natural,
        cluttered=colours["clutter"] > np.log1p(10),
        dino_distance=np.nanmean(looks, axis=1),
        dino_nearest=np.nanmin(looks, axis=1),
        distance=np.nanmean(distances, axis=1),
        nearest=np.nanmin(distances, axis=1),
    )


def report(table):
    pd.options.display.width, pd.options.display.max_columns = 200, 30
    print(table.groupby("seed").mean(numeric_only=True).round(3))
    print(table[["ethnicity", "gender"]].value_counts(normalize=True).round(3).unstack())
    print(table[["age", "happy"]].describe().round(1).T)
    if "asked_ethnicity" in table:
        table["as_asked"] = table.ethnicity == table.asked_ethnicity
        table["gender_as_asked"] = table.gender == table.asked_gender
        groups = table.drop(columns="seed").groupby(["asked_ethnicity", "asked_gender"])
        print(groups.mean(numeric_only=True).round(2).assign(faces=groups.size()))
        print(table.groupby(table.asked_age // 10 * 10).age.agg(["mean", "std"]).round(1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path)
    parser.add_argument("identity")
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    options, tables, landmarks = parser.parse_args(), [], []
    options.cache.mkdir(parents=True, exist_ok=True)
    for seed in options.seeds:
        stimuli, people, generator = stimuli_of(tomllib.loads("\n".join(options.set)), seed)
        faces = seen(stimuli, generator, options.cache, options.identity)
        asked = pd.DataFrame(list(people.values())).add_prefix("asked_")
        tables.append(judged(faces, answers(options.cache)).join(asked).assign(seed=seed))
        landmarks.extend(faces["landmarks"])
        print(f"Seed {seed}: {options.cache / stimuli.digest[:12]}.jpg", flush=True)
    report(table := pd.concat(tables, ignore_index=True))
    print(framing(np.array(landmarks), [table.ethnicity, table.gender]))
    if "asked_ethnicity" in table:
        print(framing(np.array(landmarks), [table.asked_ethnicity, table.asked_gender]))
        print(framing(np.array(landmarks), table.asked_age // 10 * 10))
