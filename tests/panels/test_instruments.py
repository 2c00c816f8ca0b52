import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import leastwise as lw
from support.panels import panel

D = panel().assign(z2=lambda d: d.z**3)


def by_hand(X, Z, y):
    fitted = Z @ np.linalg.lstsq(Z, X)[0]
    coef = np.linalg.lstsq(fitted, y)[0]
    return coef, fitted, y - X @ coef


@pytest.mark.parametrize("intercept", [True, False])
def test_serial_errors_are_those_of_the_fitted_values(intercept):
    bias = [np.ones(600)] * intercept
    X, Z = np.column_stack([*bias, D.x, D.v]), np.column_stack([*bias, D.v, D.z, D.z2])
    coef, fitted, residuals = by_hand(X, Z, D.y.to_numpy())
    influence = np.linalg.pinv(fitted) * residuals
    kernel = np.maximum(0, 1 - np.abs(np.subtract.outer(D.index.values, D.index.values)) / 4)
    fit = lw.iv("y ~ v | x ~ z + z2", D, intercept=intercept, se="HAC", lags=3)
    assert fit.names == ["Intercept"] * intercept + ["x", "v"]
    assert_allclose(fit.coef, coef, 1e-11)
    assert_allclose(fit.cov, influence @ kernel @ influence.T, 1e-9)
    assert_allclose(fit.residuals(D[["y", "x", "v"]]), residuals, 1e-9, 1e-11)


@pytest.mark.parametrize("effects", ["", "| worker + firm"])
def test_units_and_offsets_change_nothing(effects):
    formula = f"y ~ v {effects} | x ~ z + w"
    moved = D.assign(x=D.x + 1e9, z=D.z + 1e9, v=D.v * 1e8, w=D.w * 1e-8, y=D.y + 1e9)
    fit, plain = (lw.iv(formula, table, cluster="firm") for table in (moved, D))
    assert_allclose(fit.coef[-2:] * [1, 1e8], plain.coef[-2:], 1e-11)
    assert_allclose(fit.se[-2:] * [1, 1e8], plain.se[-2:], 1e-7)
    assert fit.first_stage["x"].statistic == pytest.approx(plain.first_stage["x"].statistic, 1e-9)
    assert fit.sargan.statistic == pytest.approx(plain.sargan.statistic, 1e-8)
    assert fit.wu_hausman.statistic == pytest.approx(plain.wu_hausman.statistic, 1e-8)


@pytest.mark.parametrize("options", [{}, {"se": "HC1"}], ids=str)
def test_absorbing_equals_dummies(options):
    fit = lw.iv("y ~ v | worker + firm | x ~ z + z2", D, weights="w", **options)
    full = lw.iv("y ~ v + C(worker) + C(firm) | x ~ z + z2", D, weights="w", **options)
    assert_allclose(fit.cov, full.cov[1:3, 1:3], 1e-9)
    assert_allclose(fit.predict(D), full.predict(D), 1e-9, 1e-9)
    for test in (lambda f: f.first_stage["x"], lambda f: f.wu_hausman, lambda f: f.sargan):
        assert test(fit).pvalue == pytest.approx(test(full).pvalue, rel=1e-6)


def test_the_first_stage_is_the_test_of_its_own_regression():
    fit = lw.iv("y ~ v | worker | x ~ z + z2", D, cluster="firm")
    expected = lw.ols("x ~ v + z + z2 | worker", D, cluster="firm").test("z", "z2")
    assert fit.first_stage["x"].pvalue == pytest.approx(expected.pvalue, rel=1e-8)
    assert "weak" not in str(fit.summary())
    assert "weak" in str(lw.iv("y ~ v | x ~ w", D).summary())


def test_arrays_tables_and_names_give_the_formula_s_fit():
    expected = lw.iv("y ~ v | x ~ z + z2", D)
    Z = D[["z", "z2"]]
    arrays = lw.iv(D.v.values, D.y.values, endogenous=D.x.values, instruments=Z.values)
    assert arrays.names == ["Intercept", "endog1", "x1"]
    assert_allclose(arrays.predict(D[["x", "v"]].values), expected.predict(D), 1e-12)
    named = lw.iv(D[["y", "v", "x", "z", "z2"]], "y", endogenous="x", instruments=["z", "z2"])
    for fit in named, lw.iv(D[["v"]], D.y, endogenous=D.x, instruments=Z):
        assert fit.names == expected.names
        assert_allclose(fit.se, expected.se, 1e-12)
    assert named.e_out(D).value == pytest.approx(expected.e_in)
    alone = lw.iv(None, D.y, endogenous=D.x, instruments=D.z)
    assert alone.coef[1] == pytest.approx(D.z.cov(D.y) / D.z.cov(D.x))


def test_many_responses_and_frequencies():
    table = D.assign(k=1 + D.year % 3)
    fit = lw.iv("cbind(y, count) ~ v | firm | x ~ z + z2", table, frequency="k", se="HC1")
    alone = lw.iv("count ~ v | firm | x ~ z + z2", table.loc[table.index.repeat(table.k)], se="HC1")
    assert_allclose(fit.se[:, 1], alone.se, 1e-10)
    assert fit.sargan.statistic[1] == pytest.approx(alone.sargan.statistic)
    assert fit.first_stage["x"].statistic == pytest.approx(alone.first_stage["x"].statistic)
    assert "Sargan" in str(fit.summary())


def test_redundant_instruments_count_once():
    fit = lw.iv("y ~ v | firm | x ~ z + I(2*z + v) + v + sqrt(firm)", D)
    assert fit.instruments == ("z",)
    assert (fit.first_stage["x"].df, fit.sargan.df) == (1, 0)
    assert_allclose(fit.se, lw.iv("y ~ v | firm | x ~ z", D).se, 1e-10)


def test_an_aliased_predictor_is_named_and_does_not_spoil_predictions():
    with pytest.warns(lw.AliasedWarning, match=r"sqrt\(firm\)"):
        fit = lw.iv("y ~ sqrt(firm) + v | firm | x ~ z", D)
    assert fit.aliased == ["sqrt(firm)"]
    assert_allclose(fit.predict(D), lw.iv("y ~ v | firm | x ~ z", D).predict(D), 1e-9, 1e-9)
    with pytest.warns(lw.AliasedWarning):
        fit = lw.iv("y ~ v + I(v + 1) | x ~ z", D)
    assert_allclose(fit.predict(D), lw.iv("y ~ v | x ~ z", D).predict(D), 1e-9, 1e-9)


def test_a_fit_saves_and_pickles(tmp_path):
    fit = lw.iv("y ~ poly(v, 2) | firm | x ~ poly(z, 2)", D, cluster="year")
    fit.save(tmp_path / "fit.json")
    for again in lw.load(tmp_path / "fit.json"), pickle.loads(pickle.dumps(fit)):
        assert str(again.summary()) == str(fit.summary())
        assert_allclose(again.predict(D.drop(columns="z")), fit.predict(D))


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ 1 | x + v ~ z", {}, "do not identify 'v'.*only 1"),
        ("y ~ v | firm | x ~ sqrt(firm)", {}, "(?s)fixed effects.*add nothing"),
        ("y ~ v | x ~ I(2 * v)", {}, "do not identify 'x'"),
        ("y ~ x | x ~ z", {}, "x is instrumented"),
        ("y ~ v | firm", {}, "no instruments"),
        ("y ~ x ~ z", {}, "after a bar"),
        ("y ~ v | x ~ z | firm", {}, "Instruments come last"),
        ("y ~ v | x ~ z", {"se": "HC3"}, "no leverages"),
    ],
)
def test_what_cannot_be_fitted_is_refused(formula, options, message):
    with pytest.raises(ValueError, match=message):
        lw.iv(formula, D, **options)
