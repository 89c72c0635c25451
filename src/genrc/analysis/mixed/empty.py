"""Models of crossed ratings with no predictor, which the variance solver fits far sooner."""

import numpy as np

from genrc.analysis.mixed.design import Design
from genrc.analysis.mixed.reml import Solution
from genrc.analysis.variance.crossed import (
    MOST_BLOCKS,
    Crossed,
    Strata,
    is_nested,
    is_same_division,
)
from genrc.analysis.variance.reml import fit_variances, grand_mean
from genrc.core.arrays import Indices
from genrc.core.errors import GenrcError


def fit_empty_model(design: Design) -> Solution | None:
    """The fit, or None unless the model is one that `partition_variance` also fits."""
    columns = [design.fixed, *(block.columns for block in design.random)]
    if any([column.name for column in part] != ["(Intercept)"] for part in columns):
        return None
    groups = [block.codes for block in design.random]
    crossed = _as_crossed(groups)
    if crossed is None:
        return None
    terms = [*crossed.effects, crossed.cell]
    found = [[at for at, term in enumerate(terms) if is_same_division(g, term)] for g in groups]
    order = [at for places in found for at in places]
    if any(len(places) != 1 for places in found) or sorted(order) != list(range(len(groups))):
        return None
    strata = Strata(crossed)
    try:
        variances = fit_variances(strata, design.response, interaction=len(groups) == len(terms))
    except GenrcError:
        return None
    mean = grand_mean(strata, design.response, variances)
    return Solution(
        np.array([mean.estimate]),
        np.array([[mean.variance]]),
        np.array([mean.df]),
        [np.sqrt([[variances[at]]]) for at in order],
        float(variances[-1]),
        float(mean.criterion),
    )


def _as_crossed(groups: list[Indices]) -> Crossed | None:
    """The design of the two main groups, or of the three if there are block terms."""
    main = [g for g in groups if not any(o is not g and is_nested(g, o) for o in groups)]
    if (len(main), len(groups)) not in {(2, 2), (2, 3), (3, 5), (3, 6)}:
        return None
    many, few, *block = sorted(main, key=np.max, reverse=True)
    if block and block[0].max() >= MOST_BLOCKS:
        return None
    crossed = Crossed(many, few, block[0] if block else None)
    # Where most pairs never meet, mixedlm's sparse factor is the quicker.
    is_sparse = crossed.inner * crossed.outer > 200 * len(many)
    return None if is_sparse or crossed.is_too_large else crossed
