"""A direction apart from what comes with it: with some traits held still, and on other faces."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.linalg import orth

from genrc.analysis.agreement import FEWEST_PEOPLE
from genrc.analysis.description import measured
from genrc.analysis.differences import share_a_picture
from genrc.analysis.sample import Sample
from genrc.core.arrays import Floats
from genrc.core.axes import TraitAxes
from genrc.core.errors import SettingError, quoted
from genrc.core.stimulus_set import StimulusSet
from genrc.core.visual_model import VisualModel
from genrc.statistics.estimate import Estimate

#: Base faces come from this share of the stimuli, the nearest to their mean, to have room to move.
_CENTRAL = 0.6
_MOST_CHILD_CHANCE = 0.05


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
        group = (shared_part(parts, sample.directions) if has_signal else Estimate()).interval()
        group = {name: float(np.clip(value, 0, 1)) for name, value in group.items() if name != "se"}
        people = pd.DataFrame({"participant": sample.people, "estimate": np.vecdot(parts, parts)})
        return pd.concat([pd.DataFrame([{"participant": ""} | group]), people], ignore_index=True)


def shared_part(parts: Floats, directions: Floats) -> Estimate:
    """The share of a mean direction's squared length that lies in a subspace, net of noise.

    Both squared lengths are sums over pairs of different people, whose errors do not add up. The
    standard error is a jackknife's over people. There is no estimate unless they share a direction.

    Args:
        parts: Each person's unit direction in orthonormal coordinates of the subspace.
        directions: The whole of those directions (people, size).
    """
    count = len(directions)
    inside, whole = (x @ x.sum(axis=0) - np.vecdot(x, x) for x in (parts, directions))
    if count < FEWEST_PEOPLE or not share_a_picture(directions):
        return Estimate()
    without = (inside.sum() - 2 * inside) / (whole.sum() - 2 * whole)
    se = float(np.sqrt((count - 1) * without.var()))
    return Estimate(float(inside.sum() / whole.sum()), se, count - 1)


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
