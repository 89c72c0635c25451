"""Trait axes: how people rate a face, as linear functions of its latent."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Self

import numpy as np

from genrc.core.arrays import Floats, load_arrays, save_arrays
from genrc.core.errors import GenrcError, quoted
from genrc.core.files import PathLike

FORMAT = 1
FFHQ = "ffhq"
FITTED = Path(__file__).parent.parent / "fitted"
_FFHQ_AXES = FITTED / "ffhq-axes.npz"

#: The one axis that is not a rating: how far the head is turned, with 0 facing the camera.
POSE = "pose"
ETHNICITIES = ("asian", "middle-eastern", "hispanic", "islander", "native", "black", "white")
#: The traits that describe perceived race.
RACIAL = (*ETHNICITIES, "skin-color")


@dataclass(frozen=True, eq=False, repr=False)
class TraitAxes:
    """Predicts how people would rate a latent w's face, as `means + weights · (w − centre)`.

    Attributes:
        names: The traits.
        weights: Each trait's axis, of shape (traits, size).
        means: Each trait's predicted rating at `centre`.
        accuracy: Each axis's correlation with held-out ratings.
        centre: The mean latent (size) of the generated faces that the axes were fitted to.
        covariance: Their covariance (size, size).
        child: The intercept, and then each trait's weight, of the model behind `child_chance`.
        space: The latent space that the axes belong to, such as "ffhq".
        credit: Whose ratings they were fitted to.
    """

    names: tuple[str, ...]
    weights: Floats
    means: Floats
    accuracy: Floats
    centre: Floats
    covariance: Floats
    child: Floats
    space: str
    credit: str

    @cached_property
    def sds(self) -> Floats:
        """Each trait's standard deviation among generated faces."""
        return np.sqrt(((self.weights @ self.covariance) * self.weights).sum(axis=1))

    def index(self, name: str) -> int:
        """Where the trait with a `name` is in `weights` and in scores."""
        if name not in self.names:
            raise GenrcError(
                f"There is no trait axis {name!r}; there are {quoted(self.names, 99)}."
            )
        return self.names.index(name)

    def scores(self, latents: Floats) -> Floats:
        """Predicted ratings (n, traits) of `latents` (n, size) or (n, rows, size)."""
        return self.means + self.changes(latents) - self.weights @ self.centre

    def changes(self, moves: Floats) -> Floats:
        """How much each of the `moves` (n, size) changes each rating: (n, traits)."""
        return _one_row(moves) @ self.weights.T

    def child_chance(self, latents: Floats) -> Floats:
        """The chance (n) that each of the `latents` looks under 20, or 0 if age was not rated.

        Age alone misleads: at the same predicted age, one face is a young woman and another a boy.
        """
        axis, at_centre = self.child[1:] @ self.weights, self.child[0] + self.child[1:] @ self.means
        log_odds = at_centre + (_one_row(latents) - self.centre) @ axis
        return (1 + np.tanh(log_odds / 2)) / 2

    def save(self, path: PathLike) -> None:
        """Write the axes to an `.npz` file at `path`."""
        values = {name: getattr(self, name) for name in _FIELDS}
        values["covariance"] = self.covariance[np.triu_indices(len(self.centre))]
        save_arrays(Path(path), FORMAT, **values)

    @classmethod
    def load(cls, path: PathLike | None = None) -> Self:
        """Read a file from `genrc calibrate` or, with no `path`, the default generator's axes."""
        stored = load_arrays(_FFHQ_AXES if path is None else Path(path), FORMAT, *_FIELDS)
        size, triangle = len(stored["centre"]), stored["covariance"]
        upper, stored["covariance"] = np.triu_indices(size), np.empty((size, size))
        stored["covariance"][upper] = stored["covariance"].T[upper] = triangle
        return cls(
            names=tuple(stored["names"].tolist()),
            space=str(stored["space"]),
            credit=str(stored["credit"]),
            **{name: stored[name].astype(np.float64) for name in _NUMBERS},
        )


_NUMBERS = ("weights", "means", "accuracy", "centre", "covariance", "child")
_FIELDS = ("names", "space", "credit", *_NUMBERS)


def _one_row(latents: Floats) -> Floats:
    return latents.mean(axis=1) if latents.ndim == 3 else latents


@cache
def shipped_axes(space: str | None) -> TraitAxes | None:
    """The axes that come with genrc for a latent space, if any do."""
    return TraitAxes.load() if space == FFHQ else None
