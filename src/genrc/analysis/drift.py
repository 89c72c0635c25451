"""Slow drift in people's answers, which passes for agreement when they share an order of trials.

People who tire and lean towards one key give the late stimuli like answers. If the late stimuli
are the same for everyone, that looks like a shared judgment. With an order each, it is only noise.
"""

import numpy as np
from scipy.linalg import orth
from scipy.special import chdtrc

from genrc.core.arrays import Floats, order_by_content

#: Drift is a straight line plus a cosine for every so many trials, up to a limit.
_TRIALS_A_COSINE, _MOST_COSINES = 15, 30
#: With fewer trials, a trend cannot be told from the answers themselves.
_FEWEST_TRIALS = 6
#: Orders are compared among this many people, and are shared if chance is this unlikely.
MOST_COMPARED, _UNLIKELY = 200, 1e-3


def is_order_shared(positions: Floats) -> bool:
    """Whether people's orders are more alike, or more opposed, than random orders would be.

    Args:
        positions: (people, stimuli): when each stimulus was first shown, or NaN if it never was.
    """
    some = positions[order_by_content([own] for own in positions)[:MOST_COMPARED]]
    some = some[np.isfinite(some).sum(axis=1) >= _FEWEST_TRIALS]
    centred = np.nan_to_num(some - np.nanmean(some, axis=1, keepdims=True))
    pairs = np.triu_indices(len(some), 1)
    products, variances = ((x @ x.T)[pairs] for x in (centred, centred**2))
    squares = products[variances > 0] ** 2 / variances[variances > 0]
    return bool(len(squares) and chdtrc(len(squares), squares.sum()) < _UNLIKELY)


def drift_shapes(positions: Floats) -> Floats:
    """Orthonormal columns (trials, shapes) that span a constant and any slow change over trials."""
    count, span = len(positions), np.ptp(positions) if len(positions) else 0
    if count < _FEWEST_TRIALS or not span:
        return np.full((count, 1), max(count, 1) ** -0.5)
    time = (positions - positions.min()) / span
    waves = np.arange(min(count // _TRIALS_A_COSINE, _MOST_COSINES) + 1)
    return orth(np.column_stack([time, np.cos(np.pi * np.outer(time, waves))]))


def without_drift(values: Floats, positions: Floats) -> Floats:
    """Each row of values (people, stimuli), less its mean and its slow change over `positions`.

    Cells whose position is NaN become zero.
    """
    steady = np.zeros_like(values)
    shapes: Floats = np.empty(0)
    previous = None
    for row, when in enumerate(positions):
        seen = np.isfinite(when)
        if when.tobytes() != previous:
            shapes, previous = drift_shapes(when[seen]), when.tobytes()
        steady[row, seen] = values[row, seen] - shapes @ (values[row, seen] @ shapes)
    return steady
