"""A test for signal that stays valid when each trial was chosen from the earlier answers.

Shuffling such answers would break their tie to the choices. Instead, each answer is forecast from
what came before it. If answers ignore the stimuli, each is a random draw from those still to come,
so the forecasts' summed success is a martingale of known variance, however stimuli are chosen.
"""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from genrc.core.arrays import Floats
from genrc.estimators.bayes.basis import HEAD
from genrc.estimators.bayes.linear import forecasts, regression
from genrc.estimators.trial_set import TrialSet

#: What a group's judgment leaves of one person's score, in variances of that judgment.
_NOISE = 4


def person_tests(trials: TrialSet, features: Floats) -> pd.DataFrame:
    """A row a person: `signal_z`, its one-sided `signal_p`, and the forecasts' accuracy."""
    rows = []
    for own, centred, given in zip(trials, trials.centred, trials.given, strict=True):
        scores, seen = regression(own, features)
        forecast, said = forecasts(scores, seen), centred[given]
        if trials.faces == 1:
            right = share_positive(forecast[said > 0, None] - forecast[said < 0])
        else:
            right = accuracy(said, forecast)
        rows.append(_test(_success(own.scores, forecast)) | {"held_out_accuracy": right})
    return pd.DataFrame(rows, columns=["signal_z", "signal_p", "held_out_accuracy"], dtype=float)


def group_test(trials: TrialSet, features: Floats) -> dict[str, float]:
    """Forecast each person's answers from those of everyone before them, or the first's own."""
    total, head = np.zeros(2), features[:, :HEAD]
    precision, pull = np.eye(head.shape[1]), np.zeros(head.shape[1])
    for own in map(list(trials).__getitem__, trials.order_of_answers):
        scores, seen = regression(own, head)
        shared = seen @ np.linalg.solve(precision, pull)
        total += _success(own.scores, shared if pull.any() else forecasts(scores, seen))
        rows = seen.reshape(scores.size, -1)
        precision += rows.T @ rows / _NOISE
        pull += scores.ravel() @ rows / _NOISE
    return _test(total)


def accuracy(scores: Floats, forecast: Floats) -> float:
    """How often forecasts (trials, faces) put two faces of a choice in their scores' order."""
    margins = forecast[:, :, None] - forecast[:, None]
    return share_positive(margins[scores[:, :, None] > scores[:, None]])


def share_positive(margins: Floats) -> float:
    """The share of margins above zero, with ties counting half."""
    return (np.count_nonzero(margins > 0) + np.count_nonzero(margins >= 0)) / (2 * margins.size)


def _success(scores: Floats, forecast: Floats) -> Floats:
    """The sum of forecast × (score − expected score), and its variance if faces are ignored."""
    scores, faces = scores.astype(float), scores.shape[1]
    left = np.arange(len(scores), 0, -1)[:, None]
    mean, square = (np.cumsum(x[::-1], axis=0)[::-1] / left for x in (scores, scores**2))
    surprise = scores - mean
    if faces == 1:
        variance = forecast**2 * (square - mean**2)
    else:  # Places are random, so this holds even while a leaning to one of them grows.
        variance = np.vecdot(forecast, forecast) * np.vecdot(surprise, surprise) / (faces - 1)
    return np.array([np.sum(forecast * surprise), variance.sum()])


def _test(success: Floats) -> dict[str, float]:
    z = float(success[0] / np.sqrt(success[1])) if success[1] > 1e-12 else 0.0
    return {"signal_z": z, "signal_p": float(ndtr(-z))}
