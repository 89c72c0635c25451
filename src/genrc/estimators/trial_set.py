"""One judgment's trials as arrays, in whatever format they were asked."""

import hashlib
import json
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from genrc.core.arrays import Floats, Indices, order_by_content
from genrc.core.stimulus_set import StimulusSet

Mask = NDArray[np.bool_]

#: What `TrialSet.shown` holds where a person has no trial.
NO_FACE = -1


class OwnTrials(NamedTuple):
    """One person's part of a `TrialSet`, without the gaps. Both arrays are (trials, faces)."""

    shown: Indices
    scores: Floats

    @property
    def order_of_id(self) -> Indices:
        """The trials by their first face's id, an order that owes nothing to a table's rows."""
        return self.shown[:, 0].argsort(kind="stable")

    def in_order_of_id(self) -> "OwnTrials":
        """The same trials in that order."""
        order = self.order_of_id
        return OwnTrials(self.shown[order], self.scores[order])


@dataclass(frozen=True, eq=False, repr=False)
class TrialSet:
    """What each person was shown and said, without repeats. `estimators.reading` makes one.

    Attributes:
        people: The participants, sorted by id. No figure may depend on that: see
            `order_of_answers`.
        stimuli: The stimuli, sorted by id, so that no result depends on the order of a file.
        shown: (people, trials, faces): rows of `stimuli`, in the order of each person's trials and
            of each trial's places. It is `NO_FACE` where a person has no trial.
        scores: What the response said about each face: +1 for target, −1 for opposite and 0 for
            neutral, or the rating. It is 0 where there is no face.
        rated: Whether the scores are ratings.
        adaptive: Whether the faces were chosen from earlier answers.
        judgments: Each person's condition and block, as far as the table named them.
    """

    people: tuple[Hashable, ...]
    stimuli: StimulusSet
    shown: Indices
    scores: Floats
    rated: bool = False
    adaptive: bool = False
    judgments: Mapping[Hashable, tuple[str, ...]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.people)

    def __iter__(self) -> Iterator[OwnTrials]:
        for shown, scores, given in zip(self.shown, self.scores, self.given, strict=True):
            yield OwnTrials(shown[given], scores[given])

    @property
    def faces(self) -> int:
        """How many faces a trial shows. With more than one, a response compares them."""
        return int(self.shown.shape[2])

    @property
    def are_sorts(self) -> bool:
        """Whether each response puts one face in a category that has a meaning of its own."""
        return self.faces == 1 and not self.rated

    @cached_property
    def given(self) -> Mask:
        """Where there is a trial: (people, trials)."""
        return np.not_equal(self.shown[..., 0], NO_FACE)

    @cached_property
    def centred(self) -> Floats:
        """The scores, above zero for a face that was found to fit and below for one that was not.

        A rating is measured from that person's mean, and a compared face from its trial's mean.
        """
        if self.are_sorts:
            return self.scores
        over, given = (1 if self.rated else 2), self.given[..., None]
        counts = np.broadcast_to(given, self.scores.shape).sum(axis=over, keepdims=True)
        means = self.scores.sum(axis=over, keepdims=True, dtype="f8") / np.maximum(counts, 1)
        return ((self.scores - means) * given).astype(self.scores.dtype)

    @cached_property
    def counts(self) -> dict[str, Indices]:
        """How many faces each person found to fit (`target`), not to (`opposite`), or neither."""
        above, below = ((side * self.centred > 0).sum(axis=(1, 2)) for side in (1, -1))
        rest = self.given.sum(axis=1) * self.faces - above - below
        return {"target": above, "opposite": below, "neutral": rest}

    @property
    def has_direction(self) -> Mask:
        """Which people found some face to fit and some other not to, as a model needs."""
        return (self.counts["target"] > 0) & (self.counts["opposite"] > 0)

    @cached_property
    def order_of_answers(self) -> Indices:
        """The people's places in an order that owes nothing to their ids. Whatever splits people,
        picks some of them or takes them in turn goes by this."""
        return order_by_content((own.in_order_of_id(), own.shown) for own in self)

    @property
    def digest(self) -> str:
        """A SHA-256 of who answered what, and in which order."""
        names = [self.people, self.stimuli.ids, self.faces]
        digest = hashlib.sha256(json.dumps(names, default=str).encode())
        digest.update(self.shown.astype("<i4").tobytes())
        digest.update(self.scores.astype("<f4").tobytes())
        return digest.hexdigest()

    def only(self, chosen: Mask) -> Self:
        """The trials of the people for whom `chosen` is true."""
        people = tuple(self.people[row] for row in np.flatnonzero(chosen))
        return replace(self, people=people, shown=self.shown[chosen], scores=self.scores[chosen])

    def within(self, chosen: Mask) -> Self:
        """As if only the trials for which `chosen` (people, trials) is true had been given."""
        kept = chosen[..., None]
        return replace(self, shown=np.where(kept, self.shown, NO_FACE), scores=self.scores * kept)

    def between(self, start: int, end: int) -> Self:
        """Each person's trials from number `start`, counted from 0, to just before `end`."""
        return replace(self, shown=self.shown[:, start:end], scores=self.scores[:, start:end])

    def by_stimulus(self, values: Floats) -> Floats:
        """Values shaped like `shown`, summed for each person and stimulus: (people, stimuli)."""
        width = len(self.stimuli) + 1
        sums = np.zeros(len(self) * width, values.dtype)
        # Each person's first column takes what has no face.
        cells = self.shown + (np.arange(len(self)) * width + 1)[:, None, None]
        np.add.at(sums, cells.ravel(), np.broadcast_to(values, cells.shape).ravel())
        return sums.reshape(len(self), width)[:, 1:]


def in_order_of_id(stimuli: StimulusSet) -> StimulusSet:
    """The same stimuli, sorted."""
    ids = tuple(sorted(stimuli.ids))
    return stimuli if ids == stimuli.ids else stimuli.select(ids)
