"""A direction apart from what comes with it: with some traits held still, and on other faces."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.linalg import orth
from scipy.special import stdtrit

from genrc.analysis.agreement import FEWEST_PEOPLE, cosine_sums
from genrc.analysis.description import measured
from genrc.analysis.differences import share_a_picture
from genrc.analysis.sample import Sample
from genrc.core.arrays import Floats, unit
from genrc.core.axes import TraitAxes
from genrc.core.errors import SettingError, quoted
from genrc.core.stimulus_set import StimulusSet
from genrc.core.visual_model import VisualModel

#: Base faces come from this share of the stimuli, the nearest to their mean, to have room to move.
_CENTRAL = 0.6
_MOST_CHILD_CHANCE = 0.05
_SHARES, _TINY = np.linspace(0, 1, 1001), 1e-12
_NO_SHARE = dict.fromkeys(("estimate", "ci_low", "ci_high"), np.nan)


class HeldTraits:
    """Some traits, and how the stimuli tend to differ when each of those traits does.

    A direction has that tendency taken out, as a regression on the traits would. Merely cancelling
    the axes' predictions would take a far smaller move, which leaves the face looking as it did.

    Args:
        names: The traits to hold still, as `analysis.hold` lists them.
        axes: The trait axes.
        stimuli: The faces that were judged.
    """

    def __init__(self, names: Sequence[str], axes: TraitAxes | None, stimuli: StimulusSet) -> None:
        if axes is None:
            raise SettingError(
                "analysis.hold",
                "study.toml: analysis.hold needs trait axes, and these latents have none. For a "
                "face generator, genrc calibrate fits them.",
            )
        known = {name.casefold(): row for row, name in enumerate(axes.names)}
        if unknown := [name for name in names if name.casefold() not in known]:
            raise SettingError(
                "analysis.hold",
                f"study.toml: analysis.hold names {quoted(unknown)}, which is no trait axis. "
                f"There are {quoted(axes.names, 99)}.",
            )
        self._axes, self._rows = axes, sorted({known[name.casefold()] for name in names})
        scores = axes.changes(stimuli.latents)[:, self._rows]
        scores -= scores.mean(axis=0)
        #: The mean change in the latent for one unit of each trait, with the others unchanged.
        self._moves = np.linalg.pinv(scores) @ stimuli.vectors
        self._span = orth(self._moves.T)

    def held(self, model: VisualModel) -> VisualModel:
        """The model without its changes in the traits. What is left keeps its size in each step."""
        changes = self._axes.changes(model.direction[None])[0, self._rows]
        left = model.direction - (changes @ self._moves).reshape(model.direction.shape)
        shrinkage = float(np.linalg.norm(left) / np.linalg.norm(model.direction))
        direction = left.astype(model.direction.dtype)
        return VisualModel(direction, model.origin, model.spread * shrinkage, stimuli=model.stimuli)

    def explained(self, sample: Sample, *, has_signal: bool) -> pd.DataFrame:
        """The share of each `participant`'s direction that lies along the traits, as `estimate`.

        The first row, with no participant, is `shared_part` for the group if it `has_signal`.
        """
        parts = measured(
            sample, self._axes, lambda moves: moves.reshape(len(moves), -1) @ self._span
        )
        group = shared_part(parts, sample.directions) if has_signal else _NO_SHARE
        people = pd.DataFrame({"participant": sample.people, "estimate": np.vecdot(parts, parts)})
        return pd.concat([pd.DataFrame([{"participant": ""} | group]), people], ignore_index=True)


def shared_part(parts: Floats, directions: Floats) -> dict[str, float]:
    """The share of a mean direction's squared length that lies in a subspace, net of noise.

    Both squared lengths are sums over pairs of different people, whose errors do not add up.

    Args:
        parts: Each person's unit direction in orthonormal coordinates of the subspace.
        directions: The whole of those directions (people, size).

    Returns:
        The `estimate`, and its 95% interval from `ci_low` to `ci_high`, which holds every share
        that a t test over people would not reject. They are NaN unless the people share a picture.
    """
    count = len(directions)
    if count < FEWEST_PEOPLE or not share_a_picture(directions):
        return _NO_SHARE
    inside, whole = (_mean_over_pairs(x) for x in (parts, directions))
    share = float(np.clip(inside / whole, 0, 1))
    margins = stdtrit(count - 1, 0.975) * np.sqrt(_variances(parts, directions)) / whole
    accepted = [share, *_SHARES[np.abs(_SHARES - share) <= margins]]
    return {"estimate": share, "ci_low": float(min(accepted)), "ci_high": float(max(accepted))}


def _variances(parts: Floats, directions: Floats) -> Floats:
    """For each of `_SHARES`, if it were true, the variance of inside − share × whole.

    It is far smaller near 0 and 1, so one standard error would not serve a whole interval.
    """
    count, shares = len(directions), _SHARES
    mean_part, mean = parts.mean(axis=0), directions.mean(axis=0)
    inner, errors = parts - mean_part, directions - mean
    # How far each person departs along the mean's part in the subspace, and along its rest.
    rest = np.sqrt(max(mean @ mean - mean_part @ mean_part, _TINY))
    along = inner @ unit(mean_part), (errors @ mean - inner @ mean_part) / rest
    turn = np.array([np.sqrt(1 - shares), -np.sqrt(shares)])
    of_people = np.sum(turn * (np.cov(along) @ turn), axis=0) * _mean_over_pairs(directions)

    def products(one: Floats, other: Floats) -> float:
        """The mean over pairs of people of their inner product in `one` times that in `other`."""
        with_self = np.vecdot(one, one) @ np.vecdot(other, other)
        return float(np.sum((one.T @ other) ** 2) - with_self) / (count * (count - 1))

    of_pairs = products(inner, inner) - 2 * shares * products(inner, errors)
    of_pairs += shares**2 * products(errors, errors)
    return (4 * shares * (1 - shares) * of_people + 2 * of_pairs / (count - 1)).clip(min=0) / count


def _mean_over_pairs(rows: Floats) -> float:
    """The mean inner product of two different people's rows."""
    return float(cosine_sums(rows, rows).mean()) / (len(rows) - 1)


def base_faces(stimuli: StimulusSet, count: int, axes: TraitAxes | None) -> dict[str, Floats]:
    """The latents, by id, of a few adult stimuli that are unlike each other and not extreme."""
    centred = stimuli.vectors - stimuli.vectors.mean(axis=0)
    distances = np.linalg.norm(centred, axis=1)
    usable = distances <= np.quantile(distances, _CENTRAL)
    if axes:
        usable &= axes.child_chance(stimuli.latents) <= _MOST_CHILD_CHANCE
    chosen, apart = {}, np.where(usable, np.inf, 0)
    for _ in range(count):
        if apart.max() > 0:
            row = np.lexsort((distances, apart))[-1]
            chosen[stimuli.ids[row]] = stimuli.latents[row]
            apart = np.minimum(apart, np.linalg.norm(centred - centred[row], axis=1))
    return chosen
