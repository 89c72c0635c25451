import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

from genrc import GenrcError, partition_variance
from genrc.statistics.mixed import mixed_model

FORMULA = "rating ~ model * value + (1|participant) + (1|face)"
SLOPES = "rating ~ model * value + (1 + value|participant) + (1 + value|face)"
CASES = [
    "london",
    "made_nested",
    "made_slopes",
    "made_uncorrelated",
    "penicillin",
    "sim_s1",
    "sim_s9",
    "sim_singular",
    "sim_vpc",
    "sleepstudy",
    "sutherland_vpc",
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", CASES)
def test_agrees_with_lme4_and_lmertest(case, name):
    table, lme4 = case(name)
    for column, levels in lme4["factor_levels"].items():
        table[column] = pd.Categorical(table[column], levels)
    fit = mixed_model(lme4["formula"], table)
    fixed = pd.DataFrame(lme4["fixed_effects"]).set_index("term")
    assert list(fit.fixed.index) == list(fixed.index)
    for column in "estimate", "se", "t", "ci_low", "ci_high":
        np.testing.assert_allclose(fit.fixed[column], fixed[column], rtol=1e-4)
    np.testing.assert_allclose(fit.fixed["df"], fixed["df"], rtol=1e-3)
    np.testing.assert_allclose(np.log(fit.fixed["p"]), np.log(fixed["p"]), rtol=1e-3)
    np.testing.assert_allclose(fit.covariance, lme4["vcov"], rtol=1e-4, atol=1e-9)
    random = fit.random.set_index(["group", "term", "other_term"])["covariance"].to_dict()
    assert random == pytest.approx(
        {
            (part["group"], part["term1"], part["term2"] or part["term1"]): part["vcov"]
            for part in lme4["variance_components"]
        },
        rel=1e-4,
    )
    assert fit.variances["residual"] == pytest.approx(lme4["sigma2"], rel=1e-4)
    assert fit.reml_criterion == pytest.approx(lme4["reml_criterion"], abs=1e-4)
    for statistic in "icc", "r2_marginal", "r2_conditional", "singular", "n_groups":
        assert getattr(fit, statistic) == pytest.approx(lme4[statistic], rel=1e-4)
    assert fit.n_observations == lme4["n_obs"]


def test_agrees_with_the_partition_of_variance_on_six_terms(simulate):
    table = simulate(12, 10, 3, sd=(1, 1, 1, 1, 0.7, 0.7))
    terms = "participant", "face", "participant:face", "block", "block:participant", "block:face"
    fit = mixed_model("rating ~ " + " + ".join(f"(1|{term})" for term in terms), table)
    expected = partition_variance(table, block="block").variances
    assert list(fit.variances.values()) == pytest.approx(list(expected.values()), rel=1e-3)


def dense_criterion(theta, table):
    """The REML criterion of SLOPES, straight from its definition."""
    own, value = table["model"] == "own", table["value"]
    x = np.column_stack([np.ones(len(table)), own, value, own * value])
    v, y, df = np.eye(len(table)), table["rating"].to_numpy(), len(table) - 4
    for group, (a, b, c) in zip(("participant", "face"), theta.reshape(2, 3), strict=True):
        z, ids = x[:, [0, 2]] @ [[a, 0], [b, c]], table[group].to_numpy()
        v += z @ z.T * (ids[:, None] == ids)
    vx, vy = np.linalg.solve(v, x), np.linalg.solve(v, y)
    squares = y @ vy - y @ vx @ np.linalg.solve(x.T @ vx, x.T @ vy)
    logs = np.linalg.slogdet(v)[1] + np.linalg.slogdet(x.T @ vx)[1]
    return logs + df * (1 + np.log(2 * np.pi * squares / df))


@pytest.mark.parametrize("seed", range(12))
def test_crossed_slopes_reach_the_optimum_of_an_unbounded_search(simulate, seed):
    table = simulate(8, 9, 1, sd=(0.6, 0, 0, 0, 0, 0), seed=seed)
    table["rating"] += 0.3 * table["value"] * np.sin(table["face"] + seed)
    best = optimize.minimize(dense_criterion, [0.5, 0, 0.5] * 2, args=(table,)).fun
    assert mixed_model(SLOPES, table).reml_criterion == pytest.approx(best, abs=1e-4)


@pytest.mark.parametrize("seed", range(6))
def test_the_search_for_large_crossed_groups_finds_the_same_fit(simulate, seed, monkeypatch):
    table = simulate(8, 9, 2, sd=(0.6, seed % 2 / 3, seed % 3 / 4, 0, 0, 0), seed=seed)
    table["rating"] += 0.3 * table["value"] * np.sin(table["face"] + seed)
    formula = SLOPES.replace("|", "||") + " + (1|participant:face)"
    by_gradient = mixed_model(formula, table)
    monkeypatch.setattr("genrc.statistics.mixed.reml._DENSE_FROM", 0)
    by_values = mixed_model(formula, table)
    assert by_values.reml_criterion == pytest.approx(by_gradient.reml_criterion, abs=1e-6)
    assert by_values.singular == by_gradient.singular
    np.testing.assert_allclose(by_values.fixed[["t", "df"]], by_gradient.fixed[["t", "df"]], 2e-3)


def test_units_and_row_order_do_not_change_the_tests(simulate):
    table = simulate()
    other = table.assign(rating=100 + table["rating"] / 1000, value=table["value"] * 1e5)
    fits = mixed_model(SLOPES, table), mixed_model(SLOPES, other.sample(frac=1, random_state=0))
    np.testing.assert_allclose(*(fit.fixed[["t", "df"]][1:] for fit in fits), rtol=1e-3)


def test_a_zero_variance_is_explained(case):
    table, lme4 = case("sim_singular")
    fit = mixed_model(lme4["formula"], table)
    assert fit.variances["face"] == 0
    assert fit.notes[0].startswith("The variance of face is estimated as zero")


@pytest.mark.parametrize(
    ("right", "terms"),
    [
        ("value:model + model", "(Intercept) modelown value:modelother value:modelown"),
        ("0 + model + flag", "modelother modelown flagTRUE"),
        ("model/value - 1", "modelother modelown modelother:value modelown:value"),
        (
            "(model + flag) * value - flag:value",
            "(Intercept) modelown flagTRUE value modelown:value",
        ),
        ("factor(dose)", "(Intercept) factor(dose)2 factor(dose)10"),
        ("scale(value) + I(value^2) + log(dose)", "(Intercept) scale(value) I(value^2) log(dose)"),
    ],
)
def test_terms_are_coded_and_named_as_in_r(simulate, right, terms):
    table = simulate()
    table = table.assign(flag=table["block"] > 0, dose=np.array([1, 2, 10])[table["face"] % 3])
    fit = mixed_model(f"rating ~ {right} + (1|participant)", table)
    assert list(fit.fixed.index) == terms.split()


def test_nested_and_uncorrelated_effects_expand_as_in_lme4(simulate):
    fit = mixed_model("rating ~ value + (value||face) + (1|participant/block)", simulate())
    assert list(fit.variances) == [
        "face",
        "face.value",
        "participant",
        "participant:block",
        "residual",
    ]


def test_columns_are_found_whatever_their_case_and_spaces(simulate):
    table = simulate()
    renamed = table.rename(columns={"rating": "Rating (1-7)", "value": "Model Value"})
    fit = mixed_model("`rating (1-7)` ~ MODEL * model value + (1|participant) + (1|face)", renamed)
    np.testing.assert_allclose(fit.fixed, mixed_model(FORMULA, table).fixed)


def test_the_reference_level_can_be_chosen(simulate):
    table = simulate()
    plain, chosen = (mixed_model(FORMULA, table, reference=r) for r in ({}, {"model": "own"}))
    assert chosen.fixed["t"]["modelother"] == pytest.approx(-plain.fixed["t"]["modelown"], 1e-5)
    with pytest.raises(GenrcError, match="no level 'mine'"):
        mixed_model(FORMULA, table, reference={"model": "mine"})


def test_incomplete_rows_and_redundant_terms_are_left_out_and_named(simulate):
    table = simulate().assign(double=lambda t: 2 * t["value"])
    gaps = table.astype(str).replace({"model": {"other": "none"}})
    gaps.loc[0, "rating"], gaps.loc[1, "face"] = "", "NA"
    fit = mixed_model(FORMULA + " + double", gaps)
    np.testing.assert_allclose(fit.fixed, mixed_model(FORMULA, table[2:]).fixed, rtol=1e-4)
    assert "2 of 160 rows" in fit.notes[0]
    assert "'double'" in fit.notes[1]


@pytest.mark.parametrize("code", [-99, 999])
def test_a_code_for_a_missing_value_is_not_taken_for_a_rating(simulate, code):
    table = simulate().assign(rating=lambda t: t["rating"].round().clip(1, 7))
    table.loc[7, "rating"] = code
    with pytest.raises(GenrcError, match=f"row 7: {code} in column 'rating' looks like a code"):
        mixed_model(FORMULA, table)
    assert mixed_model(FORMULA, table.assign(rating=table["rating"].abs() + 300 * table["face"]))


def test_a_typo_in_a_number_does_not_make_a_factor(simulate):
    table = simulate().astype(str)
    table.loc[7, "value"] = "1..0"
    with pytest.raises(GenrcError, match=r"row 7: '1\.\.0' in column 'value'.*factor\(value\)"):
        mixed_model(FORMULA, table)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("rating ~ value", "needs a random effect"),
        ("rating value + (1|face)", "expected '~'"),
        ("rating ~ value + (1|face", r"expected '\)'"),
        ("rating ~ value + 1|face", r"did not expect '\|'"),
        ("rating ~ print(value) + (1|face)", "is not one of"),
        ("rating ~ rating + (1|face)", "on both sides"),
        ("rating ~ value * (1|face)", "join random effects"),
        ("rating ~ 0 * value + (1|face)", "join 0 and 1"),
        ("rating ~ (0 + value) + (1|face)", "needs a group"),
        ("rating ~ value ** model + (1|face)", "must take turns"),
        ("rating ~ __import__('os') + (1|face)", "is not one of"),
        ("rating ~ `__import__('os')` + (1|face)", "no column"),
        ("rating ~ " + "a+" * 900 + "(1|face)", "limit of 200"),
        ("rating ~ age + (1|face)", "no column 'age'"),
        ("rating ~ log(value) + (1|face)", "above 0"),
        ("model ~ value + (1|face)", "'other' in column 'model' is not a number"),
        ("one ~ value + (1|face)", "no variation"),
        ("rating ~ (1|one)", "has one level"),
        ("rating ~ (1|face:participant:block)", "cannot tell 160 random effects"),
        ("rating ~ (1|face) + (1|face:model)", "in the same way"),
        ("value ~ (1|face:participant)", "do not settle"),
        ("rating ~ factor(face):factor(participant):factor(value) + (1|face)", "limit of 200"),
        ("rating ~ " + "*".join("abcdefghijkl") + " + (1|face)", "limit of 200"),
        ("rating ~ " + "(" * 500, "nested brackets"),
    ],
)
def test_a_model_that_cannot_be_fitted_says_why(simulate, formula, message):
    with pytest.raises(GenrcError, match=message):
        mixed_model(formula, simulate().assign(one=1))


@given(st.lists(st.sampled_from([*"+-*:/|()01^`", "value", "model", "(1|block)"]), max_size=7))
def test_any_formula_gives_a_fit_or_a_message(simulate, tokens):
    try:
        fit = mixed_model("rating ~ (1|face) + " + " ".join(tokens), simulate())
    except GenrcError as error:
        assert str(error).endswith(".")
    else:
        assert np.isfinite(fit.fixed).all(axis=None)


def test_a_factors_uncorrelated_slopes_are_those_of_its_columns(simulate):
    table = simulate(20, 12).assign(kind=lambda t: np.array(["a", "b", "c"])[t["face"] % 3])
    table = table.assign(b=(table["kind"] == "b") * 1.0, c=(table["kind"] == "c") * 1.0)
    fit = mixed_model("rating ~ kind + (kind || participant)", table)
    apart = "rating ~ kind + (1|participant) + (0 + b|participant) + (0 + c|participant)"
    assert list(fit.random["term"]) == list(fit.random["other_term"]) == list(fit.fixed.index)
    np.testing.assert_allclose(fit.fixed, mixed_model(apart, table).fixed)
