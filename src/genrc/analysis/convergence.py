"""How a model settles as trials are added."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from genrc.analysis.estimate import Estimate
from genrc.analysis.sample import Sample
from genrc.core.arrays import Floats, unit
from genrc.core.visual_model import Scale
from genrc.estimators import mean_difference
from genrc.estimators.answers import UNSEEN, Scores, within

Point = tuple[str, int, Floats]


def convergence(sample: Sample, block: int, value: float, scale: Scale) -> pd.DataFrame:
    """The mean cosine over `people`, with its interval, for each `measure` and number of `trials`.

    "direction" and "image" compare the model from a person's first trials, and its latent at
    `value`, with those from all their trials, as the supplement does. A part resembles its whole
    even for pure noise, so "disjoint" compares the first trials with as many that follow.
    Adaptive trials have no "image".
    """
    return pd.DataFrame(
        {"measure": measure, "trials": trials, "people": len(cosines)}
        | Estimate.of_mean(cosines.astype(np.float64)).interval()
        for measure, trials, cosines in (
            *_disjoint(sample, block // 2),
            *_cumulative(sample, block, value, scale),
        )
        if len(cosines)
    )


def _disjoint(sample: Sample, step: int) -> Iterator[Point]:
    first, position = sample.answers.first, sample.answers.position
    answered = (first != UNSEEN).sum(axis=1)
    for trials in range(step, answered.max() // 2 + 1, step):
        early = within(first, position < trials)
        late = within(first, (position >= trials) & (position < 2 * trials))
        usable = mean_difference.has_both_poles(early) & mean_difference.has_both_poles(late)
        one, other = (sample.unit_directions(part) for part in (early, late))
        yield "disjoint", trials, np.vecdot(one, other)[usable & (answered >= 2 * trials)]


def _cumulative(sample: Sample, block: int, value: float, scale: Scale) -> Iterator[Point]:
    first, position = sample.answers.first, sample.answers.position
    answered = (first != UNSEEN).sum(axis=1)
    latents = sample.points + sample.centre

    def fitted(scores: Scores) -> dict[str, Floats]:
        if sample.answers.adaptive:
            return {"direction": sample.unit_directions(scores)}
        models = mean_difference.fit(scores, latents, sample.seed)
        directions = np.array([model.direction for model in models])
        images = np.array([model.at(value, scale) for model in models])
        return {"direction": unit(directions), "image": unit(images)}

    wholes = fitted(first)
    for trials in [*range(block, answered.max(), block), int(answered.max())]:
        early = within(first, position < trials)
        usable = mean_difference.has_both_poles(early) & (answered >= trials)
        for measure, part in fitted(early).items():
            yield measure, trials, np.vecdot(part, wholes[measure])[usable]
