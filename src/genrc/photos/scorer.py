"""Predicts people's mean ratings of an aligned face from its DINOv2 features.

It serves to calibrate generators, to screen photographs for smiles, and to audit sets.
"""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from genrc.core.arrays import Floats, Pixels, load_arrays, save_arrays
from genrc.core.axes import FITTED, POSE
from genrc.core.files import file_digest
from genrc.core.pictures import open_image
from genrc.photos.chunks import in_chunks
from genrc.photos.features import MODEL, as_input, features
from genrc.photos.rated import RatedImages
from genrc.photos.ridge import Ridge, correlations, fit_ridge

FORMAT = 1
SHIPPED = FITTED / "scorer.npz"
_MOST_MIRRORED = 400
_NUMBERS = ("weights", "intercepts", "accuracy")

#: A face whose predicted `happy` is above this counts as smiling.
SMILING = 50


@dataclass(frozen=True, eq=False, repr=False)
class Scorer:
    """`weights` is (traits, features), and `accuracy` each trait's leave-one-out correlation."""

    names: tuple[str, ...]
    weights: Floats
    intercepts: Floats
    accuracy: Floats
    credit: str

    @property
    def digest(self) -> str:
        """A hash of the weights."""
        return hashlib.sha256(self.weights.tobytes() + self.intercepts.tobytes()).hexdigest()

    def score(self, images: Pixels) -> Floats:
        """Ratings (n, traits) of images from `as_input`."""
        return features(images) @ self.weights.T + self.intercepts

    def save(self, path: Path) -> None:
        """Write the scorer as an `.npz` file."""
        save_arrays(path, FORMAT, features=MODEL, **vars(self))

    @classmethod
    def load(cls, path: Path = SHIPPED) -> Self:
        """Read what `save` wrote."""
        stored = load_arrays(path, FORMAT, "names", "credit", *_NUMBERS)
        numbers = {name: stored[name] for name in _NUMBERS}
        return cls(names=tuple(stored["names"].tolist()), credit=str(stored["credit"]), **numbers)


def fit_scorer(rated: RatedImages, credit: str, chunks: Path) -> Scorer:
    """Fit each rated trait, and head pose, which needs no ratings."""
    key = " ".join(map(file_digest, rated.images))

    def read(count: int, step: int, description: str) -> Floats:
        def compute(rows: slice) -> Floats:
            images = [as_input(open_image(path))[:, ::step] for path in rated.images[rows]]
            return features(np.stack(images))

        return in_chunks(
            compute, count, key=f"{key} {step}", folder=chunks, description=description
        )

    plain = read(len(rated.images), 1, "Reading rated images")
    mirrored = read(min(len(plain), _MOST_MIRRORED), -1, "Reading their mirror images")
    sds = plain.std(axis=0) + 1e-6
    traits = fit_ridge(plain / sds, rated.ratings)
    pose, turns = _fit_pose(plain[: len(mirrored)] / sds, mirrored / sds)
    exact = np.vstack([traits.weights, pose.weights]) / sds
    weights = exact.astype(np.float16)
    rounding = (exact - weights) @ plain.mean(axis=0)
    intercepts = np.append(traits.intercepts, pose.intercepts) + rounding
    accuracy = correlations(traits.left_out, rated.ratings), correlations(pose.left_out, turns)
    return Scorer((*rated.traits, POSE), weights, intercepts, np.concatenate(accuracy), credit)


def _fit_pose(plain: Floats, mirrored: Floats) -> tuple[Ridge, Floats]:
    """What changes most when an aligned face is mirrored is which way the head is turned."""
    change = plain - mirrored
    turn = np.linalg.eigh(change @ change.T)[1][:, -1].astype(np.float64)
    turn *= np.sign(turn[np.abs(turn).argmax()]) * np.sqrt(len(turn))
    turns = np.concatenate([turn, -turn])[:, None]
    return fit_ridge(np.vstack([plain, mirrored]), turns), turns
