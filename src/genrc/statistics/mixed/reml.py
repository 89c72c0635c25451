"""Fitting a design by REML with mixedlm, on a scale where its optimizer does well."""

import warnings
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import mixedlm
import numpy as np
import pandas as pd

from genrc.core.arrays import Floats
from genrc.core.errors import GenrcError
from genrc.statistics.mixed.design import ModelMatrices, RandomBlock, matrix
from genrc.statistics.variance.crossed import is_nested

_ZERO = 1e-4  # a standard deviation this small beside the residual's is zero, as in lme4
# mixedlm takes differences at a fixed step for the df. Longer random-effect columns make that
# step count for more, which lifts it clear of rounding error on large tables.
_STRETCH = 4
_MOST_RESTARTS = 10
_DENSE_FROM, _FEW_VARIANCES = 500, 8
MOST_CROSSED = 10_000


@dataclass(frozen=True)
class Solution:
    """A fit in the data's own units."""

    coefficients: Floats
    covariance: Floats
    df: Floats
    factors: list[Floats]  # F for each random block, whose covariance is F F'
    residual: float
    criterion: float


def fit_reml(design: ModelMatrices) -> Solution:
    """Estimate a model, with Satterthwaite's degrees of freedom for each coefficient."""
    _check_size(design.random)
    x, y = matrix(design.fixed), design.response
    x_scale = np.sqrt(np.mean(x**2, axis=0))
    x = x / x_scale
    ordinary = np.linalg.lstsq(x, y)[0]
    y = y - x @ ordinary  # shifts the coefficients and nothing else
    y_scale = np.sqrt(np.mean(y**2))
    whitening = [_whitening(block) for block in design.random]
    fit = _optimum(*_as_plain_columns(y / y_scale, x, design.random, whitening), design.random)
    sigma = fit.sigma * y_scale
    factors = _factors(fit.theta, design.random)
    scale_shift = (len(y) - len(ordinary)) * np.log(y_scale) + np.log(x_scale).sum()
    return Solution(
        (ordinary + fit.beta * y_scale) / x_scale,
        fit.vcov() * y_scale**2 / np.outer(x_scale, x_scale),
        mixedlm.satterthwaite_df(fit).df,
        [sigma * w @ _snapped(f) for w, f in zip(whitening, factors, strict=True)],
        float(sigma**2),
        float(fit.deviance + 2 * scale_shift),
    )


def _crossed_pairs(blocks: list[RandomBlock]) -> list[tuple[RandomBlock, RandomBlock]]:
    """Each two blocks of which neither is nested in the other.

    The smaller can need a dense matrix, with memory as its square and time as its cube.
    """
    return [
        (one, other)
        for one, other in combinations(blocks, 2)
        if not (is_nested(one.codes, other.codes) or is_nested(other.codes, one.codes))
    ]


def _check_size(blocks: list[RandomBlock]) -> None:
    for one, other in _crossed_pairs([block for block in blocks if block.size > MOST_CROSSED]):
        raise GenrcError(
            f"{one.group} and {other.group} are crossed, and each has more than the limit of "
            f"{MOST_CROSSED:,} random effects. Analyse a random subset."
        )


def _gradient_pays(blocks: list[RandomBlock]) -> bool:
    """Whether to follow the gradient, which costs seven values once the dense matrix is large.

    A search by values alone is then quicker for a few variances. With correlations, it can stop
    short of the optimum.
    """
    if len(blocks) > _FEW_VARIANCES or any(len(block.columns) > 1 for block in blocks):
        return True
    smaller = (min(pair, key=lambda block: block.size) for pair in _crossed_pairs(blocks))
    return sum({id(block): block.size for block in smaller}.values()) < _DENSE_FROM


def _whitening(block: RandomBlock) -> Floats:
    """The matrix that makes a block's columns uncorrelated and of one size."""
    z = matrix(block.columns)
    return _STRETCH * np.linalg.inv(np.linalg.cholesky(z.T @ z / len(z)).T)


def _as_plain_columns(
    y: Floats, x: Floats, blocks: list[RandomBlock], whitening: list[Floats]
) -> tuple[str, pd.DataFrame]:
    """The model as a formula of numeric columns, so that none of the user's text is parsed."""
    columns: dict[str, Any] = {f"x{at}": values for at, values in enumerate(x.T)}
    terms = list(columns)
    for number, (block, w) in enumerate(zip(blocks, whitening, strict=True)):
        slopes = {f"z{number}_{at}": z for at, z in enumerate((matrix(block.columns) @ w).T)}
        columns |= slopes | {f"g{number}": block.codes}
        terms.append(f"(0 + {' + '.join(slopes)} | g{number})")
    return f"y ~ 0 + {' + '.join(terms)}", pd.DataFrame(columns | {"y": y})


def _optimum(formula: str, frame: pd.DataFrame, blocks: list[RandomBlock]) -> Any:
    """Search for the optimum, and start again wherever a bound may have stopped that short."""
    follows_gradient = _gradient_pays(blocks)

    def search(factors: list[Floats], line_steps: int) -> Any:
        if follows_gradient:
            control = mixedlm.lmerControl(
                optimizer="L-BFGS-B",
                use_analytic_gradient=True,
                ftol=1e-13,
                optCtrl={"maxls": line_steps},
            )
        else:
            radii = {"initial_tr_radius": 0.2 / _STRETCH, "final_tr_radius": 1e-6}
            control = mixedlm.lmerControl(optimizer="COBYQA", optCtrl=radii)
        start = np.concatenate([factor[np.tril_indices(len(factor))] for factor in factors])
        return mixedlm.lmer(formula, frame, control=control, na_action=None, start=start)

    with warnings.catch_warnings(action="ignore"), suppress(RuntimeError, np.linalg.LinAlgError):
        # Few steps along each line at first: on large tables, more only chase rounding error.
        fit = search([np.eye(len(block.columns)) * 0.5 / _STRETCH for block in blocks], 8)
        for _ in range(_MOST_RESTARTS):
            factors = _factors(fit.theta, blocks)
            if fit.sigma < _ZERO:
                break
            if _is_settled(fit, factors, len(frame)):
                return fit
            again = search([_off_the_bounds(factor) for factor in factors], 50)
            if again.deviance > fit.deviance - 1e-6:
                if not any(f.converged or _is_flat(f, len(frame)) for f in (fit, again)):
                    break
                return min(fit, again, key=lambda candidate: candidate.deviance)
            fit = again
    raise GenrcError(
        "These data do not settle on one estimate for this model. The response may not vary "
        "within the groups, or there may be too many random effects; try fewer."
    )


def _is_flat(fit: Any, rows: int) -> bool:
    return fit.converged if fit.gradient_norm is None else fit.gradient_norm < 1e-5 * rows


def _is_settled(fit: Any, factors: list[Floats], rows: int) -> bool:
    if not _is_flat(fit, rows) or any((np.diag(factor)[:-1] < _ZERO).any() for factor in factors):
        return False
    # Rounding can end a search on flat ground, but then mixedlm has not probed any zero.
    return fit.converged or all(np.diag(factor).min() > _ZERO for factor in factors)


def _off_the_bounds(factor: Floats) -> Floats:
    """Parameters that give nearly the same covariance, but lie off the optimizer's bounds.

    A zero on the diagonal fixes the sign of the correlations that could grow from it, so the
    entries below it are mirrored. lme4 and mixedlm can both stop at such a point.
    """
    diagonal = np.diag(factor)
    below = np.tril(factor, -1) * np.where(diagonal < _ZERO, -1, 1)
    return below + np.diag(np.maximum(diagonal, 0.02 / _STRETCH))


def _factors(theta: Floats, blocks: list[RandomBlock]) -> list[Floats]:
    """mixedlm's parameters as a lower triangle for each block."""
    factors: list[Floats] = []
    for block in blocks:
        size = len(block.columns)
        factor, count = np.zeros((size, size)), size * (size + 1) // 2
        factor[np.tril_indices(size)], theta = theta[:count], theta[count:]
        factors.append(factor)
    return factors


def _snapped(factor: Floats) -> Floats:
    return np.where(_STRETCH * np.abs(factor) < _ZERO, 0.0, factor)
