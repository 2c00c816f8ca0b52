import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import leastwise as lw
from support.exact import exact_ols


def problem(n, p=2, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    return X, 1 + X.sum(axis=1) + rng.standard_normal(n), rng


def fresh(X, y, w, intercept=True):
    """Coefficients, errors and R² by NumPy's QR."""
    Z = np.column_stack([np.ones(len(y)), X]) if intercept else X
    q, r = np.linalg.qr(Z * np.sqrt(w)[:, None])
    coef = np.linalg.solve(r, q.T @ (y * np.sqrt(w)))
    rss = w @ (y - Z @ coef) ** 2
    se = np.sqrt(rss / (len(y) - len(coef)) * (np.linalg.inv(r) ** 2).sum(axis=1))
    return coef, se, 1 - rss / (w @ (y - intercept * np.average(y, weights=w)) ** 2)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10**6),
    n=st.sampled_from([15, 90, 700, 3000]),
    p=st.sampled_from([1, 3, 9]),
    series=st.integers(1, 4),
    kind=st.sampled_from(["counted", "timed", "expanding"]),
    length=st.sampled_from([14, 40, 300]),
    intercept=st.booleans(),
    weighted=st.booleans(),
)
def test_every_window_is_a_fresh_fit_of_its_rows(
    seed, n, p, series, kind, length, intercept, weighted
):
    X, y, rng = problem(n, p, seed)
    firm = rng.integers(series, size=n)
    day = rng.permutation(n) if kind == "counted" else rng.integers(n // series, size=n)
    w = rng.uniform(0.1, 10, n) if weighted else np.ones(n)
    y[rng.random(n) < 0.05], X[rng.random(n) < 0.03, 0] = np.nan, np.nan
    usable, least = ~np.isnan(X[:, 0] + y), p + 3
    fit = lw.rolling(
        X,
        y,
        window={"counted": length, "timed": f"{length} days", "expanding": None}[kind],
        time=day.astype("M8[D]"),
        panel=firm,
        weights=w if weighted else None,
        intercept=intercept,
        min_rows=least,
        missing="drop",
    )
    for i in rng.choice(n, 15, replace=False):
        rows = np.flatnonzero((firm == firm[i]) & (day <= day[i]))
        rows = rows[np.argsort(day[rows])]
        if kind != "expanding":
            rows = rows[-length:] if kind == "counted" else rows[day[rows] > day[i] - length]
        rows = rows[usable[rows]]
        later = np.flatnonzero((firm == firm[i]) & (day > day[i]))
        following = later[day[later] == day[later].min(initial=n)]
        assert fit.n[i] == len(rows)
        if len(rows) < least:
            assert np.isnan([*fit.coef[i], *fit.se[i], fit.r2[i], *fit.forecast[following]]).all()
            continue
        coef, se, r2 = fresh(X[rows], y[rows], w[rows], intercept)
        assert_allclose(
            [*fit.coef[i], *fit.se[i], fit.r2[i]], [*coef, *se, r2], rtol=1e-9, atol=1e-12
        )
        expected = X[following] @ coef[intercept:] + intercept * coef[0]
        assert_allclose(fit.forecast[following], expected, rtol=1e-9, atol=1e-12)
    for label in set(firm):
        first = (firm == label) & (day == day[firm == label].min())
        assert np.isnan(fit.forecast[first]).all()


@pytest.mark.parametrize("window", [20, 400])
@pytest.mark.parametrize("columns", [[0], [2], [0, 1, 2]])
def test_an_outlier_is_fitted_exactly_and_then_leaves_no_trace(window, columns):
    X, y, _ = problem(1500)
    clean, data = lw.rolling(X, y, window=window), np.column_stack([X, y])
    data[500, columns] = 1e12
    fit, gone = lw.rolling(data[:, :2], data[:, 2], window=window), slice(500 + window, None)
    assert_allclose([fit.coef[gone], fit.se[gone]], [clean.coef[gone], clean.se[gone]], rtol=1e-9)
    rows = data[511 - window : 511]
    exact = exact_ols(rows[:, :2], rows[:, 2])
    assert_allclose(fit.se[510], exact.se, rtol=1e-7)
    assert np.abs((fit.coef[510] - exact.coef) / exact.se).max() < 1e-3 or np.allclose(
        fit.coef[510], exact.coef, 1e-9, 0
    )


@pytest.mark.parametrize("options", [{"window": 12}, {"window": 300}, {}, {"halflife": 9}])
def test_offsets_and_units_cost_no_digits(options):
    X, y, _ = problem(900)
    X[:, 0], y = np.arange(900), np.round(y * 1024) / 1024
    plain = lw.rolling(X, y, **options)
    moved = lw.rolling(X * [1, 1e-170] + [1.7e9, 0], y + 1e9, **options)
    for ours, theirs in (moved.coef, plain.coef), (moved.se, plain.se):
        assert_allclose(ours[:, 1:] * [1, 1e-170], theirs[:, 1:], rtol=1e-9, atol=1e-13)
    assert_allclose(
        lw.rolling(X + np.array([1.7e9, 0]), y, **options).forecast, plain.forecast, atol=1e-11
    )


def test_nearly_dependent_columns_keep_their_digits():
    t = np.arange(2000.0)
    X, y = np.column_stack([t, t**2, t**3]), np.sin(t / 40)
    fit, exact = lw.rolling(X, y, window=200), exact_ols(X[-200:], y[-200:])
    assert_allclose([fit.coef[-1], fit.se[-1]], [exact.coef, exact.se], rtol=1e-11)


def test_a_singular_window_gives_nan_and_does_not_stop_the_rest():
    X, y, _ = problem(300, 3)
    X[50:100, 0], X[150:200, 2] = 0.1, X[150:200, 0] + X[150:200, 1]
    fit = lw.rolling(X, y, window=20)
    assert_array_equal(np.flatnonzero(np.isnan(fit.coef[:, 0])), np.r_[:19, 69:100, 169:200])
    assert fit.n_singular == 62 and "62 singular" in repr(fit)


@pytest.mark.parametrize("window", [None, 30, 200])
@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("intercept", [False, True])
def test_decaying_weights_give_that_fit_and_its_true_variance(window, timed, intercept):
    X, y, rng = problem(700)
    w, day = rng.uniform(0.5, 2, 700), np.cumsum(rng.integers(1, 4, 700))
    options = (
        {"halflife": datetime.timedelta(25), "time": day.astype("M8[D]")}
        if timed
        else {"halflife": 25}
    )
    fit = lw.rolling(X, y, window=window, weights=w, intercept=intercept, **options)
    for i in 250, 699:
        rows = np.arange(i + 1)[-(window or 700) :]
        decay = 0.5 ** ((day[i] - day[rows] if timed else i - rows) / 25)
        Z = np.column_stack([np.ones(len(rows))] * intercept + [X[rows]]) * np.sqrt(w[rows, None])
        target = y[rows] * np.sqrt(w[rows])
        to_coef = np.linalg.solve(Z.T * decay @ Z, Z.T * decay)
        to_residuals = np.eye(len(rows)) - Z @ to_coef
        noise = decay @ (to_residuals @ target) ** 2 / (decay @ to_residuals**2).sum()
        assert_allclose(fit.coef[i], to_coef @ target, rtol=1e-10)
        assert_allclose(fit.se[i], np.sqrt(noise * (to_coef**2).sum(axis=1)), rtol=1e-10)


def test_an_outlier_fades_with_its_weight():
    X, y, _ = problem(2000)
    clean = lw.rolling(X, y, halflife=5)
    X[0], y[0] = 1e12, -1e12
    assert_allclose(lw.rolling(X, y, halflife=5).coef[800:], clean.coef[800:], rtol=1e-10)


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("window", [3, 30])
def test_a_penalty_gives_ridge_in_each_window(standardize, intercept, window):
    X, y, rng = problem(60, 4)
    X[:, 1] *= 300
    X[20:, 2] = 0.1
    options = {"penalty": 0.3, "standardize": standardize, "intercept": intercept}
    w = rng.uniform(1, 9, 60)
    fit = lw.rolling(X, y, window=window, weights=w, **options)
    for i in 29, 59:
        rows = slice(i + 1 - window, i + 1)
        expected = lw.ridge(X[rows], y[rows], weights=w[rows], **options)
        assert_allclose(fit.coef[i], expected.coef, rtol=1e-9, atol=1e-12)
    assert np.isnan(fit.se).all()


def test_a_missing_row_keeps_its_place_and_one_of_zero_weight_does_not():
    X, y, _ = problem(40)
    w, gappy = np.ones(40), y.copy()
    w[20], gappy[20] = 0, np.nan
    deleted = lw.rolling(np.delete(X, 20, 0), np.delete(y, 20), window=10)
    fit = lw.rolling(X, y, window=10, weights=w)
    assert_allclose(np.delete(fit.coef, 20, 0), deleted.coef, rtol=1e-11)
    assert np.isnan(fit.coef[20]).all() and fit.n[20] == 0
    fit = lw.rolling(X, gappy, window=10, missing="drop")
    assert_array_equal(np.flatnonzero(np.isnan(fit.r2)), np.r_[:9, 20:30])
    assert fit.forecast[20] == pytest.approx(fit.coef[19] @ [1, *X[20]])
    with pytest.raises(ValueError, match="is NaN in row 20"):
        lw.rolling(X, gappy, window=10)


@pytest.mark.parametrize(
    ("dates", "window", "expected"),
    [
        (
            pd.date_range("2019-01-31", periods=40, freq="ME"),
            "1 year",
            lambda d: np.minimum(np.arange(1, 41), 12),
        ),
        (
            pd.period_range("2001Q1", periods=40, freq="Q"),
            "2y",
            lambda d: np.minimum(np.arange(1, 41), 8),
        ),
        (
            pd.date_range("2021-03-01", periods=40, tz="Europe/Paris"),
            "7d",
            lambda d: np.minimum(np.arange(1, 41), 7),
        ),
        (
            pd.date_range("2021-02-20", periods=40),
            "1mo",
            lambda d: [((d > t - pd.DateOffset(months=1)) & (d <= t)).sum() for t in d],
        ),
        (
            np.arange(40) * 5 + (np.arange(40) > 19) * 10,
            "6 steps",
            lambda d: [((d > t - 30) & (d <= t)).sum() for t in d],
        ),
    ],
)
def test_timed_windows_follow_the_calendar(dates, window, expected):
    X, y, _ = problem(40, 1)
    fit = lw.rolling(
        "y ~ x", pd.DataFrame({"x": X[:, 0], "y": y, "t": dates}), window=window, time="t"
    )
    assert_array_equal(fit.n, expected(dates))


def test_results_do_not_depend_on_the_threads():
    X, y, _ = problem(60_000)
    fit = lw.rolling(X, y, window=500)
    lw.set_threads(1)
    try:
        assert_array_equal(lw.rolling(X, y, window=500).se, fit.se)
    finally:
        lw.set_threads(None)


def test_a_table_gives_a_frame_a_plot_and_a_file(tmp_path):
    X, y, _ = problem(90, 1)
    days = np.datetime64("2024-01-01") + np.repeat(np.arange(30), 3)
    table = pl.DataFrame({"x": X[:, 0], "y": y, "firm": list("ab$") * 30, "day": days})
    fit = lw.rolling("y ~ lag(x) + offset(x)", data=table, window=9, time="day", panel="firm")
    own = table.filter(pl.col("firm") == "$")
    alone = lw.rolling(own["x"].to_numpy()[:-1], (own["y"] - own["x"]).to_numpy()[1:], window=9)
    assert_allclose(fit.coef[5::3], alone.coef, rtol=1e-10)
    assert_allclose(fit.forecast[5::3], alone.forecast + own["x"].to_numpy()[1:], rtol=1e-10)
    assert list(fit.to_frame().columns)[:4] == ["firm", "day", "Intercept", "se(Intercept)"]
    fit.save(tmp_path / "fit.json")
    for copy in lw.load(tmp_path / "fit.json"), pickle.loads(pickle.dumps(fit)):
        assert_array_equal([copy.coef, copy.se], [fit.coef, fit.se])
        assert repr(copy) == repr(fit) and (copy.time == days).all()
    pyplot = pytest.importorskip("matplotlib.pyplot")
    (ax,) = fit.plot(series="$").axes
    assert_array_equal(ax.lines[0].get_ydata(), fit.coef[5::3, 1])
    pyplot.close("all")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": 2}, "cannot determine 3 terms"),
        ({"window": 2.5}, "window must be"),
        ({"window": "3m", "time": np.arange(20)}, "window must be"),
        ({"window": "3 days"}, "needs time="),
        ({"window": "3 days", "time": np.arange(20)}, "holds numbers"),
        ({"window": 5, "time": np.arange(20) // 2}, "rows 0 and 1 are both at the time 0"),
        ({"window": 5, "min_rows": 6}, "from 1 to the window's 5"),
        ({"halflife": 0}, "halflife must be above 0"),
        ({"penalty": -1}, "penalty must be"),
        ({"time": np.arange(20) / 4}, "is 0.25 in row 1"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        lw.rolling(*problem(20)[:2], **options)
