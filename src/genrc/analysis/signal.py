"""Whether a model holds any signal: random clicking also yields a convincing face."""

from functools import lru_cache

import numpy as np
import pandas as pd

from genrc.analysis import sequential
from genrc.analysis.sample import SPLITS, Sample
from genrc.core.arrays import Floats, Indices
from genrc.core.progress import track
from genrc.core.seeds import stream
from genrc.estimators.answers import OPPOSITE, TARGET, UNSEEN, Mask
from genrc.estimators.mean_difference import contrasts

_MAD_TO_SD = 1.4826
#: Lengths this close count as tied, so that rounding cannot pass for signal.
_TIED = 1 - 1e-5
_SHUFFLES_AT_ONCE = 1000


def signal_verdicts(sample: Sample, permutations: int, alpha: float) -> pd.DataFrame:
    """A row a person, all of whom have a model.

    `length` is the direction's, `signal_p` and `infoval` (Brinkman et al., 2019) compare it with
    the lengths from that person's shuffled answers, and `signal` is the verdict. `split_half` is
    the mean cosine of directions from two halves of the stimuli; see also `held_out_accuracy`.
    Adaptive trials cannot be shuffled, so they get the columns of `sequential.person_tests`.
    """
    if sample.features is None:
        table = _shuffled(sample, permutations)
    else:
        table = sequential.person_tests(sample.answers, sample.features)
    table.index = pd.Index(sample.answers.people, name="participant")
    split_half = sum(np.vecdot(one, other) for one, other in sample.halves()) / SPLITS
    return table.assign(split_half=split_half, signal=(table.signal_p <= alpha).astype("boolean"))


def group_signal(sample: Sample, permutations: int, alpha: float) -> dict[str, float]:
    """The verdict on a group's model, from shuffling the stimuli under all its answers at once."""
    if sample.features is not None:
        test = sequential.group_test(sample.answers, sample.features)
        return test | {"signal": test["signal_p"] <= alpha}
    scores = sample.answers.first
    weights = contrasts(scores, sample.points.dtype).mean(axis=0)
    _, p, infoval = _shuffle_test(sample, weights, np.any(scores != UNSEEN, axis=0), permutations)
    return {"signal_p": p, "infoval": infoval, "signal": p <= alpha}


def _shuffled(sample: Sample, permutations: int) -> pd.DataFrame:
    rows = []
    for scores in track(sample.answers.first, "Testing for signal", len(sample)):
        weights = contrasts(scores, sample.points.dtype)
        test = _shuffle_test(sample, weights, scores != UNSEEN, permutations)
        poles = sample.points[scores == TARGET], sample.points[scores == OPPOSITE]
        rows.append((*test, held_out_accuracy(*poles)))
    columns = ["length", "signal_p", "infoval", "held_out_accuracy"]
    return pd.DataFrame(rows, columns=columns, dtype=float)


def held_out_accuracy(targets: Floats, opposites: Floats) -> float:
    """How often a direction fitted without one target and one opposite stimulus puts those two in
    the right order, over every such pair. Chance is .5, whatever the sizes of the categories."""
    a, b = len(targets), len(opposites)
    if min(a, b) < 2:
        return np.nan
    # Without the pair (t, o), the direction is whole − t / (a − 1) + o / (b − 1).
    whole = targets.sum(axis=0) / (a - 1) - opposites.sum(axis=0) / (b - 1)
    high = targets @ whole - np.vecdot(targets, targets) / (a - 1)
    low = opposites @ whole + np.vecdot(opposites, opposites) / (b - 1)
    margins = high[:, None] - low + (targets @ opposites.T) * (1 / (a - 1) + 1 / (b - 1))
    return float(np.mean(np.sign(margins), dtype=np.float64) + 1) / 2


def _shuffle_test(
    sample: Sample, weights: Floats, seen: Mask, permutations: int
) -> tuple[float, float, float]:
    """The length of the weighted sum of the seen stimuli, its p and its infoVal."""
    weights, points = weights[seen], sample.points if seen.all() else sample.points[seen]
    length = float(np.linalg.norm(weights @ points))
    null = np.empty(permutations)
    for start in range(0, permutations, _SHUFFLES_AT_ONCE):
        shuffles = _shuffles(len(weights), start, sample.seed)[: permutations - start]
        shuffled = weights.take(shuffles) @ points
        null[start : start + len(shuffles)] = np.sqrt(np.vecdot(shuffled, shuffled))
    median = np.median(null)
    spread = _MAD_TO_SD * np.median(np.abs(null - median))
    infoval = (length - median) / spread if spread > median * (1 - _TIED) else np.nan
    return length, (1 + int((null >= length * _TIED).sum())) / (1 + permutations), float(infoval)


@lru_cache(maxsize=4)
def _shuffles(size: int, start: int, seed: int) -> Indices:
    rows = np.tile(np.arange(size), (_SHUFFLES_AT_ONCE, 1))
    return stream(seed, "shuffles", start).permuted(rows, axis=1)
