import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

import leastwise as lw
from support.exact import correct_digits, exact_ols, with_bias
from support.reference import close


def series(n=80, p=2, rho=0.7, seed=0):
    rng = np.random.default_rng(seed)
    X = np.round(rng.normal(size=(n, p)).cumsum(axis=0) * 256) / 256
    return X, X.sum(axis=1) + lfilter([1], [1, -rho], rng.normal(size=n)), rng.uniform(0.5, 2, n)


def ar1_matrix(n, rho):
    return rho ** np.abs(np.subtract.outer(np.arange(n), np.arange(n)))


def prais_winsten(values, rho):
    return np.concatenate([np.sqrt(1 - rho**2) * values[:1], values[1:] - rho * values[:-1]])


STRUCTURES = pytest.mark.parametrize(
    "covariance", [lw.AR1(), lw.AR1(-0.3), ar1_matrix(80, 0.5)], ids=["fitted", "given", "matrix"]
)


@pytest.mark.parametrize("rho", [-0.999, 0, 0.5, 1 - 2**-20])
@pytest.mark.parametrize(("n", "p"), [(9, 1), (1500, 13), (40_001, 2)])
def test_ar1_equals_exact_least_squares_on_transformed_rows(n, p, rho):
    X, y, w = series(n, p)
    fit = lw.gls(X, y, covariance=lw.AR1(rho), weights=w)
    design = prais_winsten(with_bias(X) * np.sqrt(w)[:, None], rho)
    expected = exact_ols(design, prais_winsten(y * np.sqrt(w), rho), intercept=False)
    close(fit.coef, expected.coef)
    close(fit.se, expected.se)
    close(fit.e_in, np.average(fit.residuals(X, y) ** 2, weights=w))


@pytest.mark.parametrize("intercept", [True, False])
def test_ar1_equals_its_own_matrix(intercept):
    X, y, w = series(700)
    fast, dense = (
        lw.gls(X, y, covariance=covariance, weights=w, intercept=intercept)
        for covariance in (lw.AR1(0.8), ar1_matrix(700, 0.8))
    )
    for name in ("coef", "cov", "sigma", "loglik", "e_in"):
        close(getattr(fast, name), getattr(dense, name))


def test_a_diagonal_covariance_of_any_range_is_weighted_least_squares():
    X, y, _ = series()
    variances = np.logspace(-12, 12, 80)
    fit = lw.gls(X, y, covariance=np.diag(variances), method="ml")
    expected = lw.ols(X, y, weights=1 / variances)
    for name in ("coef", "se", "loglik", "aic"):
        close(getattr(fit, name), getattr(expected, name))


@STRUCTURES
@given(scales=st.lists(st.sampled_from([1e-150, 1e-8, 1.0, 1e8, 1e150]), min_size=3, max_size=3))
def test_units_and_offsets_cost_no_digits(covariance, scales):
    X, y, _ = series()
    *columns, response = scales
    moved = X * columns + np.where(np.equal(columns, 1), 1e9, 0)
    clean = lw.gls(X, y, covariance=covariance)
    fit = lw.gls(moved, y * response, covariance=covariance)
    close(fit.coef[1:] / response * columns, clean.coef[1:], 1e-11)
    close(fit.pvalues[1:], clean.pvalues[1:])
    close(fit.predict(moved) / response, clean.predict(X))


@STRUCTURES
def test_zero_weight_deletes_a_row_and_a_missing_value_leaves_a_gap(covariance):
    X, y, w = series()
    w[[0, 30, 79]], y[50] = 0, np.nan
    kept = (w > 0) & ~np.isnan(y)
    fit = lw.gls(X, y, covariance=covariance, weights=w, missing="drop")
    part = covariance if isinstance(covariance, lw.AR1) else covariance[np.ix_(kept, kept)]
    time = np.cumsum(w > 0)[kept]
    short = lw.gls(X[kept], y[kept], covariance=part, weights=w[kept], time=time)
    close([*fit.coef, *fit.se, fit.bic], [*short.coef, *short.se, short.bic])


@STRUCTURES
def test_an_aliased_column_changes_nothing_else(covariance):
    X, y, _ = series()
    with pytest.warns(lw.AliasedWarning, match="x2"):
        fit = lw.gls(X[:, [0, 0, 1]], y, covariance=covariance)
    plain = lw.gls(X, y, covariance=covariance)
    close(fit.coef, np.insert(plain.coef, 2, 0))
    close([*fit.se, fit.loglik], [*np.insert(plain.se, 2, np.nan), plain.loglik])
    assert "Aliased" in str(fit.summary())


def test_forecasts_are_the_best_linear_unbiased_predictions():
    X, y, w = series(45)
    old, new = slice(40), slice(40, None)
    fit = lw.gls(X[old], y[old], covariance=lw.AR1(), weights=w[old])
    V, D = ar1_matrix(45, fit.rho) / np.sqrt(np.outer(w, w)), with_bias(X)
    gain = V[new, old] @ np.linalg.inv(V[old, old])
    mean = D[new] @ fit.coef + gain @ (y[old] - D[old] @ fit.coef)
    close(fit.forecast(X[new], weights=w[new]), mean)
    gap = D[new] - gain @ D[old]
    variance = fit.sigma**2 * (V[new, new] - gain @ V[old, new]) + gap @ fit.cov @ gap.T
    history = X[old], y[old], w[old]
    bounds = fit.forecast(X[new], history=history, interval="prediction", weights=w[new])
    critical = (fit.conf_int()[0, 1] - fit.coef[0]) / fit.se[0]
    close(bounds.upper, mean + critical * np.sqrt(variance.diagonal()))
    with pytest.raises(ValueError, match="history="):
        fit.forecast(X[new], interval="prediction", weights=w[new])


def test_a_long_series_needs_no_array_of_its_length_and_leaves_a_small_fit():
    X, y, _ = series(300_000)
    lw.gls(X[:50], y[:50], covariance=lw.AR1())
    tracemalloc.start()
    fit = lw.gls(X, y, covariance=lw.AR1())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000
    assert fit.rho == pytest.approx(0.7, abs=0.005)
    assert len(pickle.dumps(fit)) < 3000


def edited(*changes):
    matrix = ar1_matrix(80, 0.5)
    for i, j, value in changes:
        matrix[i, j] = value
    return matrix


@pytest.mark.parametrize(
    ("covariance", "message"),
    [
        (edited((3, 70, 0.2)), r"entry \(3, 70\) is 0.2"),
        (edited((3, 70, 0.2)) * 1e-30, r"entry \(3, 70\)"),
        (edited((70, 3, np.nan), (3, 70, np.nan)), "is nan"),
        (edited((5, 5, -1)), "diagonal is -1.0 in row 5"),
        (edited((5, 6, 2), (6, 5, 2)), "ends at row 6"),
        (np.ones((80, 80)), "singular"),
        (np.eye(80) - 1 / 80, "singular"),
        (np.eye(79), "80 × 80"),
        (np.ones(80), "weights="),
    ],
)
def test_a_matrix_that_is_no_covariance_is_refused(covariance, message):
    before = covariance.copy()
    with pytest.raises(ValueError, match=message):
        lw.gls(*series()[:2], covariance=covariance)
    np.testing.assert_array_equal(covariance, before)


@pytest.mark.parametrize("rho", [1, -1.0, np.nan])
def test_rho_must_be_stationary(rho):
    with pytest.raises(ValueError, match="strictly between"):
        lw.AR1(rho)


def test_rho_is_not_estimated_without_an_answer():
    X, y, _ = series()
    with pytest.raises(ValueError, match="exact"):
        lw.gls(X, X @ [1, 2], covariance=lw.AR1())
    with pytest.raises(ValueError, match="too few rows"):
        lw.gls(X[:4], y[:4], covariance=lw.AR1())
    with pytest.raises(lw.ConvergenceError, match="stationary"):
        lw.gls(X, y.cumsum().cumsum(), covariance=lw.AR1())


@pytest.mark.parametrize("given", [lambda n: lw.AR1(0.5), lambda n: ar1_matrix(n, 0.5)])
def test_exact_and_saturated_fits_keep_their_coefficients(given):
    X, y, _ = series()
    exact = lw.gls(X, 3 + X @ [1, 2], covariance=given(80))
    close([*exact.coef, *exact.se, exact.e_in], [3, 1, 2, 0, 0, 0, 0])
    saturated = lw.gls(X[:3], y[:3], covariance=given(3))
    close(saturated.predict(X[:3]), y[:3])
    assert np.isnan(saturated.se).all()
    assert "nan" in str(saturated.summary())


@pytest.mark.parametrize("errors", [0.5, -0.875, 1 - 2**-10, "random walk"])
@pytest.mark.parametrize(("closeness", "signal"), [(0, 1), (0, 0), (1e3, 1), (1e6, 1), (1e6, 0)])
@pytest.mark.filterwarnings("ignore::leastwise.AccuracyWarning")
def test_the_digits_claimed_are_correct(errors, closeness, signal):
    # Whole numbers and a dyadic ρ make the whitened rows exact.
    a, b, noise = np.random.default_rng(0).integers(-99, 99, (3, 80)).astype(float)
    X = np.column_stack([a + 1e4, closeness * a + b])
    y, weights = signal * X.sum(axis=1) + noise, np.ones(80)
    if errors == "random walk":
        rho, covariance = 1, np.minimum.outer(np.arange(80), np.arange(80)) + 1
    else:
        rho, covariance, weights[0] = errors, lw.AR1(errors), 1 - errors**2
    rows = np.column_stack([with_bias(X), y])
    rows[1:] -= rho * rows[:-1]
    expected = exact_ols(rows[:, :-1], rows[:, -1], weights, intercept=False).coef
    fit = lw.gls(X, y, covariance=covariance)
    assert fit.digits <= correct_digits(fit.coef, expected, X)
    assert fit.digits >= 11 or closeness or errors != 0.5


def test_a_covariance_labelled_in_another_order_is_refused():
    X, y, w = series()
    table, covariance = pd.DataFrame({"x": X[:, 0], "y": y}), pd.DataFrame(np.diag(1 / w))
    close(lw.gls("y ~ x", table, covariance=covariance).coef, exact_ols(X[:, 0], y, w).coef)
    with pytest.raises(ValueError, match="index of covariance differs"):
        lw.gls("y ~ x", table.sort_values("x"), covariance=covariance)


def test_a_single_column_is_one_response():
    X, y, w = series()
    close(lw.gls(X, y[:, None], covariance=np.diag(1 / w)).coef, exact_ols(X, y, w).coef)
