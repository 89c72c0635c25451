"""Fit everyone alone, learn what they have in common, and fit them again knowing it."""

from collections.abc import Hashable, Iterable, Iterator, Sequence

from genrc.core.axes import TraitAxes
from genrc.core.progress import track
from genrc.core.threads import one_thread
from genrc.estimators.bayes.basis import Basis
from genrc.estimators.bayes.model import BayesModel, as_model
from genrc.estimators.bayes.pooling import Group, learn_group
from genrc.estimators.bayes.posterior import Posterior, Prior, posteriors
from genrc.estimators.trial_set import OwnTrials, TrialSet

#: Someone keeps their own fit if it predicts their answers this much better, in log odds.
_APART = 3.0


def fit(
    trials: TrialSet, axes: TraitAxes | None, pools: Sequence[Hashable] | None
) -> tuple[list[BayesModel], list[BayesModel]]:
    """Each person's model when pooled with those who share their label, and when alone."""
    basis = Basis.of(trials.stimuli, axes)
    with one_thread():
        alone = list(track(fit_alone(basis, list(trials)), "Fitting models", len(trials)))
        unpooled = [as_model(basis, own, rated=trials.rated) for own in alone]
        models, labels = list(unpooled), pools or ()
        for label in dict.fromkeys(labels):
            places = [place for place in trials.order_of_answers if labels[place] == label]
            members = [alone[place] for place in places]
            if group := learn_group(basis, [own.evidence for own in members]):
                fits = track(fit_with(basis, members, group, member=True), "Pooling", len(places))
                for pooled, place in zip(fits, places, strict=True):
                    models[place] = as_model(basis, pooled, rated=trials.rated)
    return models, unpooled


def fit_alone(basis: Basis, people: Sequence[OwnTrials]) -> Iterator[Posterior]:
    """Each person's posterior from their own answers only."""
    in_order = [own.in_order_of_id() for own in people]
    return posteriors(basis, in_order, Prior.standard(basis.head.shape[1]))


def fit_with(
    basis: Basis, alone: Sequence[Posterior], group: Group, *, member: bool
) -> Iterable[Posterior]:
    """Refit with what a group has taught, except for people whose answers go against it."""
    quirks = [group.quirks(own.evidence, member=member) for own in alone]
    refitted = posteriors(basis, [own.trials for own in alone], group.prior, quirks)
    for own, pooled in zip(alone, refitted, strict=True):
        yield own if own.fit > pooled.fit + _APART else pooled
