"""From a formula and a table to the columns of a model, coded and named as R does."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from genrc.core.arrays import Floats, Indices
from genrc.core.errors import GenrcError, quoted
from genrc.statistics.mixed.formula import Formula, Term, Variable
from genrc.statistics.source import Source

MOST_COEFFICIENTS = 200
MOST_SLOPES = 12
MOST_CELLS = 50_000_000

Values = Floats | pd.Categorical


@dataclass(frozen=True)
class Column:
    """One column of a model matrix, with lme4's name and a label for people."""

    name: str
    label: str
    values: Floats


@dataclass(frozen=True)
class RandomBlock:
    """Effects that vary together between the levels of a group."""

    group: str
    codes: Indices  # each row's level, from 0 and without gaps
    columns: list[Column]

    @property
    def levels(self) -> int:
        return int(self.codes.max()) + 1

    @property
    def size(self) -> int:
        """How many random effects it has."""
        return self.levels * len(self.columns)


@dataclass(frozen=True)
class ModelMatrices:
    """Everything that a fit needs, for the complete rows."""

    response: Floats
    fixed: list[Column]
    random: list[RandomBlock]
    references: dict[str, str]
    notes: list[str]


def matrix(columns: list[Column]) -> Floats:
    """The columns side by side: (rows, columns)."""
    return np.column_stack([column.values for column in columns])


def build_design(formula: Formula, source: Source, reference: Mapping[str, str]) -> ModelMatrices:
    """Read and code a formula's variables, and refuse what the rows cannot support."""
    response = _numeric(formula.response, source)
    values = {variable: _predictor(variable, source) for variable in formula.variables}
    groups = {name: source.categories(name).codes for name in formula.groups}
    missing = {v.column: pd.isna(x) for v, x in {formula.response: response, **values}.items()}
    rows, notes = source.complete_rows({name: c < 0 for name, c in groups.items()} | missing)
    values = {variable: _varying(variable, x[rows], source) for variable, x in values.items()}
    _set_references(values, reference, source)
    response = response[rows]
    fixed, redundant = _independent(_columns(formula.fixed, values, len(response)))
    if redundant:
        notes.append(f"Left out {quoted(redundant)}, which the other predictors already determine.")
    if len(_independent([*fixed, Column("", "", response)])[0]) == len(fixed):
        raise GenrcError(f"{source}: {formula.response} has no variation left to analyse.")
    random = []
    for term in formula.random:
        name = ":".join(variable.column for variable in term.group)
        codes = _joint_codes([groups[variable.column][rows] for variable in term.group])
        columns = _columns(term.effects, values, len(response))
        if len(columns) > MOST_SLOPES:
            raise GenrcError(
                f"{name} has {len(columns)} random effects; the limit is {MOST_SLOPES}."
            )
        together = [columns] if term.correlated else [[column] for column in columns]
        random += [RandomBlock(name, codes, part) for part in together]
    _check_random(random, source)
    references = {
        variable.column: str(x.categories[0])
        for variable, x in values.items()
        if isinstance(x, pd.Categorical)
    }
    return ModelMatrices(response, fixed, random, references, notes)


def _predictor(variable: Variable, source: Source) -> Values:
    name = variable.column
    if variable.function.endswith("factor") or not (variable.function or source.is_numeric(name)):
        return source.categories(name)
    try:
        return _numeric(variable, source)
    except GenrcError as error:
        advice = "" if variable.function else f" If it holds categories, write factor({name})."
        raise GenrcError(f"{error}{advice}") from None


def _numeric(variable: Variable, source: Source) -> Floats:
    x = source.numbers(variable.column)
    if variable.function.endswith("factor"):
        raise GenrcError(f"The response must be a number, and {variable} is not.")
    if variable.function == "log":
        if (x <= 0).any():
            raise GenrcError(f"{source}: {variable} needs values above 0, not {np.nanmin(x):g}.")
        return np.log(x)
    if variable.function == "scale":
        known = pd.Series(x)
        return (x - known.mean()) / (known.std() or 1)
    return x**variable.power


def _varying(variable: Variable, x: Values, source: Source) -> Values:
    if not isinstance(x, pd.Categorical):
        return x
    x = x.remove_unused_categories()
    if len(x.categories) < 2:
        raise GenrcError(f"{source}: {variable} is always {x[0]!r}, so it cannot be a predictor.")
    return x


def _set_references(
    values: dict[Variable, Values], reference: Mapping[str, str], source: Source
) -> None:
    for name, level in reference.items():
        column = source.column(name).name
        factors = {
            variable: x
            for variable, x in values.items()
            if isinstance(x, pd.Categorical) and source.column(variable.column).name == column
        }
        if not factors:
            raise GenrcError(f"{name} has no reference level: it is not a categorical predictor.")
        for variable, x in factors.items():
            levels = sorted(
                x.categories, key=lambda other: str(other).lower() != str(level).lower()
            )
            if str(levels[0]).lower() != str(level).lower():
                raise GenrcError(f"{source}: {name} has no level {level!r}, only {quoted(levels)}.")
            values[variable] = x.reorder_categories(levels)


def _columns(terms: tuple[Term, ...], values: dict[Variable, Values], rows: int) -> list[Column]:
    """R's treatment coding: a factor loses its first level if earlier terms already span it."""
    columns: list[Column] = []
    mean_spanned = () in terms
    for position, term in enumerate(terms):
        codings: list[list[int | None]] = []
        for variable in term:
            x, rest = values[variable], set(term) - {variable}
            if isinstance(x, pd.Categorical):
                spanned = not rest or any(rest <= set(earlier) for earlier in terms[:position])
                codings.append(list(range(int(spanned and mean_spanned), len(x.categories))))
                mean_spanned = True
            else:
                codings.append([None])
        size = len(columns) + math.prod(map(len, codings))
        if size > MOST_COEFFICIENTS:
            raise GenrcError(
                f"With {':'.join(map(str, term))}, the model has more than the limit of "
                f"{MOST_COEFFICIENTS} coefficients. Write a column of ids as (1|column)."
            )
        if size * rows > MOST_CELLS:
            raise GenrcError(
                f"{rows:,} rows times {size} coefficients is past the limit of {MOST_CELLS:,}. "
                "Use fewer predictors, or a random subset of the rows."
            )
        for levels in product(*codings[::-1]):  # the first variable changes fastest
            parts = [_part(v, values[v], at) for v, at in zip(term, levels[::-1], strict=True)]
            columns.append(_interaction(parts, rows))
    return columns


def _part(variable: Variable, x: Values, level: int | None) -> Column:
    label = str(variable).replace("_", " ")
    if not isinstance(x, pd.Categorical):
        return Column(str(variable), label, x)
    name = x.categories[level or 0]
    return Column(f"{variable}{name}", f"{label} [{name}]", (x.codes == level).astype(float))


def _interaction(parts: list[Column], rows: int) -> Column:
    return Column(
        ":".join(part.name for part in parts) or "(Intercept)",
        " × ".join(part.label for part in parts) or "(Intercept)",
        math.prod((part.values for part in parts), start=np.ones(rows)),
    )


def _independent(columns: list[Column]) -> tuple[list[Column], list[str]]:
    """The columns that earlier ones do not determine, and the names of the rest."""
    triangle = np.asarray(np.linalg.qr(matrix(columns), mode="r"))  # same lengths and angles
    basis = np.empty((len(triangle), 0))
    kept, redundant = [], []
    for column, x in zip(columns, triangle.T, strict=True):
        rest = x - basis @ (basis.T @ x)
        rest -= basis @ (basis.T @ rest)
        if np.linalg.norm(rest) > 1e-7 * np.linalg.norm(x):
            basis = np.column_stack([basis, rest / np.linalg.norm(rest)])
            kept.append(column)
        else:
            redundant.append(column.name)
    return kept, redundant


def _joint_codes(codes: list[Indices]) -> Indices:
    joint = np.zeros(len(codes[0]), dtype=np.intp)
    for part in codes:
        joint = pd.factorize(joint * (int(part.max()) + 1) + part)[0]
    return joint


def _check_random(blocks: list[RandomBlock], source: Source) -> None:
    for position, block in enumerate(blocks):
        group, rows, effects = block.group, len(block.codes), len(block.columns)
        if block.levels < 2:
            raise GenrcError(f"{source}: {group} has one level, and a group needs two or more.")
        if block.levels * effects >= rows:
            raise GenrcError(
                f"{source}: {rows:,} rows cannot tell {block.levels * effects:,} random effects of "
                f"{group} from noise. Each level needs more rows, or the formula fewer effects."
            )
        if redundant := _independent(block.columns)[1]:
            raise GenrcError(f"{source}: the slope {redundant[0]} of {group} repeats another.")
        for other in blocks[:position]:
            shared = {c.name for c in block.columns} & {c.name for c in other.columns}
            if shared and np.array_equal(block.codes, other.codes):
                raise GenrcError(
                    f"{source}: {other.group} and {group} divide the rows in the same way, so "
                    f"only one of them can have a random {min(shared)}."
                )
