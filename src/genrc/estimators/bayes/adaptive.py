"""Choosing each next trial's faces for what its response is expected to teach."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.special import ndtri

from genrc.core.arrays import Floats, Indices
from genrc.core.formats import Format
from genrc.core.formats.sort import SCORES
from genrc.core.seeds import stream
from genrc.estimators.bayes.basis import Basis
from genrc.estimators.bayes.fitting import fit_alone
from genrc.estimators.bayes.likelihoods import USUAL_LAPSE, Likelihood, band, usual_noise
from genrc.estimators.bayes.model import as_model
from genrc.estimators.bayes.pooling import Group, learn_group
from genrc.estimators.bayes.posterior import Prior, joint_precision, own_variances
from genrc.estimators.trial_set import OwnTrials

#: The ids of a trial's faces in the order of their places, and its response as it is stored.
Answered = tuple[Sequence[str], str]

#: A trial's faces are the best of so many unused stimuli, drawn afresh, and so many more for each
#: further face. More would send everyone to the same few odd faces, which tell least of the others.
_CANDIDATES, _MORE_CANDIDATES = 60, 20
#: Three ordered answers are assumed to be cut at plus and minus this; more or fewer, alike.
_THRESHOLD, _FAR = 0.45, 30.0
#: The prior variance of a person's shift of all thresholds, and of the unknown level of a choice.
_BIAS_VARIANCE, _LEVEL_VARIANCE = 0.25, 10.0
#: An ordered answer's information is close to a bell curve of its impression. These are the curve's
#: height and fall for some numbers of answers.
_ANSWERS, _HEIGHTS, _FALLS = (2, 3, 7), (0.64, 0.77, 0.92), (0.36, 0.31, 0.15)


def group_of(basis: Basis, format: Format, people: Iterable[Sequence[Answered]]) -> Group | None:
    """What earlier people's trials say about the next person, or None if they are too few."""
    fits = fit_alone(basis, [own_trials(basis, format, own) for own in people if own])
    return learn_group(basis, [fitted.evidence for fitted in fits])


def own_trials(basis: Basis, format: Format, answered: Sequence[Answered]) -> OwnTrials:
    """One person's trials as the estimator reads them."""
    shown = [basis.stimuli.rows(faces) for faces, _ in answered]
    return OwnTrials(np.array(shown), np.array([_scores(format, said) for _, said in answered]))


class Chooser:
    """Chooses one person's trials of one block.

    It keeps a running normal posterior (assumed-density filtering) of the person's coefficients for
    `Basis.head` and of their leaning to one answer. Showing a trial narrows the posterior at once,
    so that trials chosen before its response arrives ask about other things. The response then
    moves the posterior's mean.

    Args:
        basis: The basis of the stimuli.
        format: How the trials ask.
        group: What earlier people have taught, from `group_of`.
        seed: With the same calls, the same seed gives the same faces.
    """

    def __init__(self, basis: Basis, format: Format, group: Group | None, seed: int) -> None:
        prior = group.prior if group else Prior.standard(basis.head.shape[1])
        self._basis, self._format, self._seed = basis, format, seed
        self._responding = _Comparing(format) if format.compares else _Ordering(format)
        self._mean, self._covariance = np.pad(prior.mean, (0, 1)), np.pad(prior.covariance, (0, 1))
        self._covariance[-1, -1] = 0 if format.compares else _BIAS_VARIANCE
        self._mirrored = format.faces == 2 and bool(basis.stimuli.pairs)
        self._allowed = np.full(len(basis.head), not self._mirrored)
        if self._mirrored:
            self._allowed[basis.stimuli.rows(plus for plus, _ in basis.stimuli.pairs)] = True
        self._free, self._shown, self._said = self._allowed.copy(), 0, ""
        #: The precision that was counted in for each trial that has no response yet.
        self._expected: dict[tuple[str, ...], list[Floats]] = defaultdict(list)
        self.answered: list[Answered] = []

    def __len__(self) -> int:
        return len(self.answered)

    @property
    def is_spent(self) -> bool:
        """Whether no trial is left to choose. Only faces that are compared are ever used again."""
        return len(self._usable()) < self._picks

    def withhold(self, faces: Iterable[str]) -> None:
        """Never choose these stimuli."""
        rows = self._basis.stimuli.rows(faces)
        self._allowed[rows] = self._free[rows] = False

    def best(self) -> tuple[str, ...]:
        """The faces that are expected to teach most about the direction, in random places."""
        rows, stimuli = self._usable(), self._basis.stimuli
        used = (self._shown,) if self._format.compares else ()
        random = stream(self._seed, "candidates", len(rows), self._said, *used)
        if len(rows) > (candidates := _CANDIDATES + _MORE_CANDIDATES * (self._picks - 1)):
            rows = random.choice(rows, candidates, replace=False)
        faces = [stimuli.ids[row] for row in self._best_of(rows)]
        if self._mirrored:
            faces.append(str(stimuli.mirror_of(faces[0])))
        return tuple(faces[place] for place in random.permutation(len(faces)))

    def show(self, faces: Sequence[str]) -> None:
        """Mark a trial's faces as used, and narrow the posterior by its expected information."""
        rows = self._basis.stimuli.rows(faces)
        if self._free.sum() < self._picks and self._format.compares:
            self._free = self._allowed.copy()
        self._free[rows], features = False, self._features(rows)
        reach = features @ self._covariance
        covariance, mean = reach @ features.T, features @ self._mean
        variance = own_variances(covariance)
        bend = self._responding.information(mean - self._format.compares * mean.mean(), variance)
        precision = joint_precision(bend / (1 - bend * variance))
        narrowing = np.linalg.solve(np.eye(len(rows)) + precision @ covariance, precision)
        self._covariance -= reach.T @ narrowing @ reach
        self._expected[tuple(faces)].append(precision)
        self._shown += 1

    def learn(self, faces: Sequence[str], response: str) -> None:
        """Take in the response to a trial, which counts as shown if it has not been."""
        if not self._expected[tuple(faces)]:
            self.show(faces)
        precision = self._expected[tuple(faces)].pop(0)
        features = self._features(self._basis.stimuli.rows(faces))
        reach: Floats = features @ self._covariance
        # Back to what it was before this trial was counted in.
        reach = np.linalg.solve(np.eye(len(faces)) - reach @ features.T @ precision, reach)
        variance = own_variances(reach @ features.T)
        self._mean += self._responding.slope(features @ self._mean, variance, response) @ reach
        self._said += str(self._responding.number(response))
        self.answered.append((faces, response))

    def expected_cosine(self) -> float:
        """The expected cosine with the person's true direction, from their own responses alone.

        With a group's prior, even random responses would seem to give an accurate model.
        """
        (fitted,) = fit_alone(self._basis, [own_trials(self._basis, self._format, self.answered)])
        return as_model(self._basis, fitted).expected_cosine

    @property
    def _picks(self) -> int:
        """How many of a trial's faces are chosen freely."""
        return 1 if self._mirrored else self._format.faces

    def _usable(self) -> Indices:
        again = self._format.compares and self._free.sum() < self._picks
        return np.flatnonzero(self._allowed if again else self._free)

    def _best_of(self, rows: Indices) -> Indices:
        """Pick one face after another, each for what it adds to those picked before it."""
        features = self._features(rows)
        mean, reach = features @ self._mean, features @ self._covariance
        if self._picks > 1:
            reach[:, -1] = _LEVEL_VARIANCE
        weighted, picked = reach[:, :-1] @ self._metric(), list[int]()
        variance, spread = np.vecdot(reach, features), np.vecdot(weighted, reach[:, :-1])
        # Each pick takes a share of its own reach from every face's. The shares are kept apart,
        # which costs far less than rewriting every reach.
        shares = np.zeros((len(rows), self._picks))
        taken, taken_weighted = (np.zeros((self._picks, x.shape[1])) for x in (reach, weighted))
        for turn in range(self._picks):
            apart = mean - mean[picked].sum() / turn if turn else mean * (self._picks == 1)
            bend = self._responding.information(apart, variance)
            gains = spread * bend
            gains[picked] = -np.inf
            picked.append(best := int(gains.argmax()))
            if len(picked) == self._picks:
                break
            own = taken[turn] = reach[best] - shares[best] @ taken
            taken_weighted[turn] = weighted[best] - shares[best] @ taken_weighted
            share = (reach @ features[best] - shares @ (taken @ features[best])) * bend[best]
            along = weighted @ own[:-1] - shares @ (taken_weighted @ own[:-1])
            variance -= share * (features @ own)
            spread += share * (share * spread[best] - 2 * along)
            shares[:, turn] = share
        return rows[picked]

    def _metric(self) -> Floats:
        """The matrix by which errors in the coefficients are weighed.

        For choices, an error along the direction found so far counts for less as that direction
        becomes clearer, since it would change only its length.
        """
        metric, mean = self._basis.root_metric, self._mean[:-1]
        if not self._format.compares:
            return metric
        along, doubt = metric @ mean, np.vdot(metric, self._covariance[:-1, :-1])
        return metric - np.outer(along, along) / (mean @ along + doubt / 2)

    def _features(self, rows: Indices) -> Floats:
        return np.column_stack([self._basis.head[rows], np.ones(len(rows))])


class _Responding:
    """How a usual person is assumed to respond, before their own ways are known."""

    def __init__(self, format: Format, height: float, fall: float) -> None:
        self._format, self._height, self._fall = format, height, fall
        self._noise = usual_noise(format.faces)

    def information(self, mean: Floats, variance: Floats) -> Floats:
        """The expected squared slope of a response's log chance, given a face's impression."""
        total = variance + self._noise**2
        return self._height * np.exp(-self._fall * mean**2 / total) / total


class _Ordering(_Responding):
    """Sorting or rating one face."""

    def __init__(self, format: Format) -> None:
        count = len(format.responses)
        super().__init__(
            format, *(float(np.interp(count, _ANSWERS, x)) for x in (_HEIGHTS, _FALLS))
        )
        self._ascending = sorted(format.responses, key=lambda said: _scores(format, said))
        limits = ndtri(np.linspace(0, 1, count + 1)) * _THRESHOLD / ndtri(2 / 3)
        self._limits = limits.clip(-_FAR, _FAR)

    def number(self, response: str) -> int:
        return self._ascending.index(response)

    def slope(self, mean: Floats, variance: Floats, response: str) -> Floats:
        """The slope of the response's log chance."""
        low, high = (self._limits[self.number(response) + side] - mean for side in (0, 1))
        chance, slope, _ = band(low, high, np.sqrt(variance + self._noise**2))
        return slope / (chance + USUAL_LAPSE / len(self._ascending))


class _Comparing(_Responding):
    """Choosing among faces."""

    def __init__(self, format: Format) -> None:
        super().__init__(format, 0, _FALLS[0])
        alike = np.zeros(format.faces)
        bend = self._slopes(alike, alike, format.responses[0])[1]
        self._height = float(bend.sum()) * self._noise**2 / (format.faces - 1)

    def number(self, response: str) -> int:
        return self._format.responses.index(response)

    def slope(self, mean: Floats, variance: Floats, response: str) -> Floats:
        """The slope of the response's log chance, for each face."""
        return self._slopes(mean, variance, response)[0].ravel()

    def _slopes(self, mean: Floats, variance: Floats, response: str) -> tuple[Floats, Floats]:
        scores = np.array([[_scores(self._format, response)]])
        likelihood = Likelihood.of(scores, np.ones((1, 1), bool))
        return likelihood.slopes(mean[None, None], variance[None, None])


def _scores(format: Format, response: str) -> list[float]:
    """What a stored response says about each face, as `TrialSet.scores` has it."""
    named = {str(name): float(score) for name, score in SCORES.items()}
    return [named[said] if said in named else float(said) for said in format.verdicts(response)]
