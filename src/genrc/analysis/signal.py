"""Whether a model holds any signal: random clicking also yields a convincing face."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from genrc.analysis import sequential
from genrc.analysis.drift import drift_shapes
from genrc.analysis.sample import SPLITS, Sample
from genrc.analysis.shuffling import everyones_lengths, shuffled_lengths
from genrc.core.arrays import Floats, Indices, unit
from genrc.core.progress import track

_MAD_TO_SD = 1.4826
#: Lengths this close count as tied, so that rounding cannot pass for signal.
_TIED = 1 - 1e-5
#: From this many people who sorted the same faces, it is quicker to take each shuffle for them all.
_MANY, _PEOPLE_AT_ONCE = 60, 2000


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
        table = sequential.person_tests(sample.trials, sample.features)
    table.index = pd.Index(sample.people, name="participant")
    split_half = sum(np.vecdot(one, other) for one, other in sample.halves()) / SPLITS
    return table.assign(split_half=split_half, signal=(table.signal_p <= alpha).astype("boolean"))


def group_signal(sample: Sample, permutations: int, alpha: float) -> dict[str, float]:
    """The verdict on a group's model, from shuffling all its answers at once among the different
    trials that there were: the stimuli, or for choices the sets of them."""
    if sample.features is not None:
        test = sequential.group_test(sample.trials, sample.features)
        return test | {"signal": test["signal_p"] <= alpha}
    weights, shown, when = _by_different_trial(sample)
    drift = drift_shapes(when) if sample.shared_order else None
    if drift is not None:
        weights -= drift @ (drift.T @ weights)
    null = shuffled_lengths(weights, shown, sample.points, permutations, sample.seed, drift)
    direction = np.bincount(shown.ravel(), weights.ravel(), len(sample.points)) @ sample.points
    p, infoval = _against(null, float(np.linalg.norm(direction)))
    return {"signal_p": p, "infoval": infoval, "signal": p <= alpha}


def held_out_accuracy(scores: Floats, products: Floats) -> float:
    """How often a direction fitted without one target and one opposite stimulus puts those two in
    the right order, over every such pair. Chance is .5, whatever the sizes of the categories.

    `products` (stimuli, stimuli) are the inner products of the stimuli that the scores are of.
    Ratings count as target above the person's mean, and as opposite below it.
    """
    targets, opposites = scores > 0, scores < 0
    if min(targets.sum(), opposites.sum()) < 2:
        return np.nan
    a, b = (1 / (int(pole.sum()) - 1) for pole in (targets, opposites))
    # Without the pair (t, o), the direction is a × (Σ targets − t) − b × (Σ opposites − o).
    along = products @ (a * targets - b * opposites).astype(products.dtype)
    high = (along - a * products.diagonal())[targets]
    low = (along + b * products.diagonal())[opposites]
    margins = high[:, None] - low + (a + b) * products[targets].compress(opposites, axis=1)
    return sequential.share_positive(margins)


def held_out_choice_accuracy(weights: Floats, scores: Floats, faces: Floats) -> float:
    """How often a direction fitted without a choice puts two of its faces in the order given.

    `weights` and `scores` are (trials, faces), and `faces` their points (trials, faces, rank).
    """
    parts = np.vecmat(weights, faces)
    return sequential.accuracy(scores, np.matvec(faces, parts.sum(axis=0) - parts))


def _by_different_trial(sample: Sample) -> tuple[Floats, Indices, Floats]:
    """For each different trial: its faces' mean weights, those faces, and its mean position."""
    # Even the rounding of these sums counts, since it settles ties when they are shuffled.
    trials, people = sample.trials, sample.trials.order_of_answers
    given = trials.given[people]
    # Weights of one size let each person count equally, and owe nothing to the stimuli.
    weights = unit(sample.face_weights.reshape(len(sample), -1)).reshape(trials.shown.shape)
    shown, weights = trials.shown[people][given], weights[people][given]
    order = shown.argsort(axis=1)
    shown, weights = np.take_along_axis(shown, order, 1), np.take_along_axis(weights, order, 1)
    table = pd.DataFrame(weights / len(sample), dtype=float).assign(when=np.nonzero(given)[1])
    groups = table.groupby(list(shown.T))
    sums = groups.sum().drop(columns="when")
    return sums.to_numpy(copy=True), sums.index.to_frame().to_numpy(), groups.when.mean().to_numpy()


def _shuffled(sample: Sample, permutations: int) -> pd.DataFrame:
    rows = dict(track(_shuffle_tests(sample, permutations), "Testing for signal", len(sample)))
    columns = ["length", "signal_p", "infoval", "held_out_accuracy"]
    return pd.DataFrame.from_dict(rows, "index", float, columns).sort_index()


def _shuffle_tests(sample: Sample, permutations: int) -> Iterator[tuple[int, tuple[float, ...]]]:
    """Each person's place and figures. People who saw the same stimuli share most of the work."""
    trials, points, seed = sample.trials, sample.points, sample.seed
    orders = [own.order_of_id for own in trials]
    lengths = np.linalg.norm(sample.weights @ points, axis=1)
    for people in _alike([shown[order] for shown, order in zip(trials.shown, orders, strict=True)]):
        shown, rows = trials.shown[people[0], orders[people[0]]], [orders[p] for p in people]
        cells, faces = (np.array(people)[:, None], np.array(rows)), points[shown]
        weights, scores = sample.face_weights[cells], trials.centred[cells]
        nulls: Iterable[Floats]
        if trials.are_sorts and len(people) >= _MANY and not sample.shared_order:
            nulls = everyones_lengths(scores[..., 0], faces[:, 0], permutations, seed)
        else:
            drifts = (drift_shapes(when * 1.0) if sample.shared_order else None for when in rows)
            nulls = (
                shuffled_lengths(own, shown, points, permutations, seed, drift)
                for own, drift in zip(weights, drifts, strict=True)
            )
        if trials.faces == 1:
            products = faces[:, 0] @ faces[:, 0].T
            accuracies = [held_out_accuracy(own[:, 0], products) for own in scores]
        else:
            accuracies = [
                held_out_choice_accuracy(own, said, faces)
                for own, said in zip(weights, scores, strict=True)
            ]
        for person, null, accuracy in zip(people, nulls, accuracies, strict=True):
            yield person, (lengths[person], *_against(null, lengths[person]), accuracy)


def _alike(everyone: list[Indices]) -> Iterator[list[int]]:
    """The places of people who were shown the same."""
    alike = defaultdict(list)
    for person, shown in enumerate(everyone):
        alike[shown.tobytes()].append(person)
    for people in alike.values():
        for start in range(0, len(people), _PEOPLE_AT_ONCE):
            yield people[start : start + _PEOPLE_AT_ONCE]


def _against(null: Floats, length: float) -> tuple[float, float]:
    """The p and the infoVal of a direction's length."""
    median = np.median(null)
    spread = _MAD_TO_SD * np.median(np.abs(null - median))
    infoval = (length - median) / spread if spread > median * (1 - _TIED) else np.nan
    return (1 + int((null >= length * _TIED).sum())) / (1 + len(null)), float(infoval)
