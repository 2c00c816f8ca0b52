"""Which fits `lw.anova` takes to be nested."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import leastwise as lw

RNG = np.random.default_rng(0)
D = pd.DataFrame(RNG.normal(size=(80, 3)), columns=["x", "z", "y"]).assign(
    g=RNG.choice(list("abc"), 80), w=RNG.uniform(1, 2, 80), k=RNG.poisson(3, 80)
)


def correlation(rho):
    return rho ** np.abs(np.arange(80) - np.arange(80)[:, None])


def squares(y, *columns, covariance=None):
    X = np.column_stack([np.ones(80), *columns]).astype(float)
    root = np.linalg.cholesky(np.eye(80) if covariance is None else covariance)
    return np.linalg.lstsq(np.linalg.solve(root, X), np.linalg.solve(root, y))[1][0]


def gls(formula, covariance, table=D, **options):
    return lw.gls(formula, table, covariance=covariance, method="ml", **options)


@pytest.mark.parametrize("covariance", [lw.AR1(0.6), correlation(0.6)])
def test_fits_of_one_covariance_have_a_likelihood_ratio(covariance):
    found = lw.anova(gls("y ~ x", covariance), gls("y ~ x + z", covariance))
    small, large = (squares(D.y, *own, covariance=correlation(0.6)) for own in ([D.x], [D.x, D.z]))
    assert_allclose(found.statistic[1], 80 * np.log(small / large))


@pytest.mark.parametrize(
    "formulas",
    [
        ("y ~ 1", "y ~ x"),
        ("y ~ x - 1", "y ~ x"),
        ("y ~ g - 1", "y ~ g + x"),
        ("y ~ year", "y ~ year + I(year**2) + I(year**3)"),
        ("I(y + 1e6*x) ~ x", "I(y + 1e6*x) ~ x + z"),
    ],
)
def test_one_matrix_is_recognised_whatever_the_terms_and_the_order_of_the_rows(formulas):
    table, order = D.assign(year=np.arange(1940, 2020)), np.random.default_rng(0).permutation(80)
    small = gls(formulas[0], correlation(0.6), table)
    large = gls(formulas[1], correlation(0.6)[np.ix_(order, order)], table.iloc[order])
    assert_allclose(lw.anova(small, large).statistic[1], 2 * (large.loglik - small.loglik))


def test_rounding_does_not_pass_for_another_matrix():
    table = D.assign(ts=1.7e9 + 60.0 * np.arange(80), u=np.arange(80) / 80)
    small, scaled = (gls(f, correlation(0.6), table) for f in ("y ~ g", "y ~ g * (u + I(u**2))"))
    with pytest.warns(lw.AccuracyWarning):
        large = gls("y ~ g * (ts + I(ts**2))", correlation(0.6), table)
    assert_allclose(lw.anova(small, large).statistic[1], 2 * (scaled.loglik - small.loglik), 0.01)


def test_a_fixed_correlation_is_nested_in_an_estimated_one():
    assert lw.anova(gls("y ~ x", lw.AR1(0)), gls("y ~ x", lw.AR1())).df[1] == 1


@pytest.mark.parametrize(
    ("small", "large"),
    [
        (lw.AR1(-0.6), lw.AR1(0.6)),
        (correlation(0.6), correlation(0.2)),
        # These pairs have equal determinants.
        (correlation(-0.6), correlation(0.6)),
        (np.kron(np.eye(2), np.eye(40) + 1), np.kron(np.eye(40) + 1, np.eye(2))),
        (lw.AR1(), lw.AR1(0.1)),
        (correlation(0.6), lw.AR1()),
    ],
)
def test_fits_of_different_covariances_are_refused(small, large):
    with pytest.raises(ValueError, match="different correlations"):
        lw.anova(gls("y ~ x", small), gls("y ~ x + z + w", large))


@pytest.mark.parametrize("change", [{"weights": "w"}, {"table": D.assign(y=3 * D.y)}])
def test_correlated_fits_of_different_rows_are_refused(change):
    with pytest.raises(ValueError, match="same response, rows and weights"):
        lw.anova(gls("y ~ x", lw.AR1(0.6), **change), gls("y ~ x + z", lw.AR1(0.6)))


@pytest.mark.parametrize(
    "formulas", [("y ~ x | g", "y ~ x + z + g"), ("y ~ x + g", "y ~ x + z | g")]
)
def test_an_absorbed_factor_is_the_same_as_its_term(formulas):
    dummies = pd.get_dummies(D.g, drop_first=True)
    small, large = squares(D.y, D.x, dummies), squares(D.y, D.x, dummies, D.z)
    found = lw.anova(*(lw.ols(formula, D) for formula in formulas))
    assert_allclose(found.statistic[1], (small - large) / (large / 75))


def test_an_offset_is_nested_in_its_own_term_for_a_user_who_says_so():
    fits = lw.ols("y ~ x + offset(z)", D), lw.ols("y ~ x + z", D)
    with pytest.raises(ValueError, match="has the offset"):
        lw.anova(*fits)
    small, large = squares(D.y - D.z, D.x), squares(D.y, D.x, D.z)
    assert_allclose(lw.anova(*fits, nested=True).statistic[1], (small - large) / (large / 77))


def test_an_offset_is_the_same_in_a_formula_and_as_an_option():
    small, large = lw.poisson("k ~ offset(log(w))", D), lw.poisson("k ~ x", D, offset="log(w)")
    assert_allclose(lw.anova(small, large).statistic[1], small.deviance - large.deviance)
