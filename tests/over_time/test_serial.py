"""HAC and AR(1) errors across gaps, series and batches, against their definitions."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import leastwise as lw

PANEL = {"time": "t", "panel": "firm"}


def panel(firms=4, periods=40, seed=0, kept=0.7):
    rng, n = np.random.default_rng(seed), firms * periods
    table = pd.DataFrame(
        {"firm": np.repeat(np.arange(firms), periods), "t": np.tile(np.arange(periods), firms)}
    )
    noise = np.convolve(rng.standard_normal(n + 9), 0.7 ** np.arange(10), "valid")
    table = table.assign(x=rng.standard_normal(n), w=rng.uniform(0.5, 2, n), y=noise)
    return table[rng.random(n) < kept].reset_index(drop=True)


def by_definition(table, lags, across):
    Z, t, firm, w = (
        np.column_stack([np.ones(len(table)), table.x]),
        *(table[c].to_numpy() for c in ("t", "firm", "w")),
    )
    to_coef = np.linalg.solve(Z.T * w @ Z, Z.T * w)
    influence = to_coef * (table.y.to_numpy() - Z @ (to_coef @ table.y))
    kernel = np.maximum(1 - np.abs(t[:, None] - t) / (lags + 1), 0) * (
        across | (firm[:, None] == firm)
    )
    return influence @ kernel @ influence.T


def cut(table, size):
    return [table[start : start + size] for start in range(0, len(table), size)]


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10**6),
    firms=st.sampled_from([1, 3, 12]),
    lags=st.sampled_from([0, 1, 5, 17]),
    se=st.sampled_from(["HAC", "driscoll-kraay"]),
    order=st.sampled_from([["firm", "t"], ["t", "firm"]]),
    size=st.sampled_from([9, 50]),
)
def test_shuffled_rows_and_ordered_batches_give_the_defined_errors(
    seed, firms, lags, se, order, size
):
    table = panel(firms, seed=seed)
    expected, options = (
        by_definition(table, lags, se != "HAC"),
        {"se": se, "lags": lags, "weights": "w", "step": 1, **PANEL},
    )
    batches = [batch[::-1] for batch in cut(table.sort_values(order), size)]
    for data in table.sample(frac=1, random_state=seed), batches, lambda: iter(batches):
        assert_allclose(lw.ols("y ~ x", data, **options).cov, expected, rtol=1e-9, atol=1e-15)


def test_long_panels_agree_with_their_series_one_by_one():
    table = panel(7, 30_000)
    fit = lw.ols("y ~ 1", table, se="HAC", lags=30, **PANEL)
    scores = table.assign(r=table.y - table.y.mean()).pivot(index="t", columns="firm", values="r")
    r = scores.reindex(range(30_000)).fillna(0).to_numpy()
    total = (r * r).sum() + sum(2 * (1 - k / 31) * (r[k:] * r[:-k]).sum() for k in range(1, 31))
    assert fit.se[0] == pytest.approx(np.sqrt(total) / len(table), rel=1e-10)


def test_dask_partitions_give_the_same_errors():
    frames = pytest.importorskip("dask.dataframe")
    table = panel()
    for se in "HAC", "driscoll-kraay":
        fit = lw.ols("y ~ x", frames.from_pandas(table, 3), se=se, lags=3, weights="w", **PANEL)
        assert_allclose(fit.cov, by_definition(table, 3, se != "HAC"), rtol=1e-9)


def test_without_times_a_dropped_row_leaves_a_gap_and_a_zero_weight_none():
    table = panel(1, 90, kept=1)
    absent = np.r_[3, 30:40, 44, 45]
    gappy = table.assign(y=table.y.drop(absent))
    options = {"se": "HAC", "lags": 14, "weights": "w", "missing": "drop"}
    for data in gappy, cut(gappy, 10), lambda: iter(cut(gappy, 5)):
        assert_allclose(
            lw.ols("y ~ x", data, **options).cov, by_definition(table.drop(absent), 14, False)
        )
    closed = table.drop(absent).assign(t=np.arange(90 - len(absent)))
    weightless = table.assign(w=table.w.where(gappy.y.notna(), 0))
    for data in weightless, cut(weightless, 10):
        assert_allclose(lw.ols("y ~ x", data, **options).cov, by_definition(closed, 14, False))


def test_a_panel_without_times_is_in_row_order_within_each_series():
    table = panel(kept=1).sort_values("t")
    table.loc[table.index[::7], "y"] = np.nan
    fit = lw.ols("y ~ x", table, panel="firm", se="HAC", lags=3, weights="w", missing="drop")
    assert_allclose(fit.cov, by_definition(table.dropna(), 3, False))


@pytest.mark.parametrize(("periods", "lags"), [(10, 2), (99, 3), (100, 4), (1000, 6)])
def test_the_default_lag_follows_the_distinct_times(periods, lags):
    for se in "HAC", "driscoll-kraay":
        fit = lw.ols("y ~ x", panel(3, periods, kept=1), se=se, **PANEL)
        assert fit.se_kind.endswith(f"(Bartlett, lags={lags}, step: 1)")
    assert f"lags={lags})" in lw.ols("y ~ x", panel(1, periods, kept=1), se="HAC").se_kind


def test_batches_out_of_order_are_refused():
    table = panel(1, kept=1)
    with pytest.raises(ValueError, match="batch 1 has the time 0, after the time 39 in batch 0"):
        lw.ols("y ~ x", [table[20:], table[:20]], time="t", se="HAC", lags=0)
    fit = lw.ols(
        "y ~ x", [table[20:], table[:20]], time="t", se="driscoll-kraay", lags=2, weights="w"
    )
    assert_allclose(fit.cov, by_definition(table, 2, True))


def test_a_date_out_of_order_asks_for_time():
    table = panel(1, kept=1)
    table["date"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(table.t, "D")
    for data in table.sample(frac=1, random_state=0), [table[20:], table[:20]]:
        with pytest.raises(ValueError, match="'date' is neither ascending nor descending"):
            lw.ols("y ~ date", data, se="HAC")
    with pytest.raises(ValueError, match="Pass time='date'"):
        lw.gls("y ~ date", table.sample(frac=1, random_state=0), covariance=lw.AR1())
    backwards = lw.gls("y ~ date", table[::-1], covariance=lw.AR1())
    assert backwards.rho == pytest.approx(lw.gls("y ~ date", table, covariance=lw.AR1()).rho)
    with pytest.raises(ValueError, match="'date' descends"):
        backwards.forecast(table)


def correlation(table, rho):
    t, firm = table.t.to_numpy(), table.firm.to_numpy()
    return rho ** np.abs(t[:, None] - t) * (firm[:, None] == firm)


@pytest.mark.parametrize("rho", [-0.999, -0.6, 0.0, 0.8, 0.9999])
def test_ar1_is_gls_with_its_correlation_matrix(rho):
    table = panel().sample(frac=1, random_state=0)
    fit = lw.gls("y ~ x", table, covariance=lw.AR1(rho), weights="w", **PANEL)
    dense = lw.gls("y ~ x", table, covariance=correlation(table, rho), weights="w")
    for name in "coef", "se", "sigma", "loglik", "e_in":
        assert_allclose(getattr(fit, name), getattr(dense, name), rtol=1e-8)


@pytest.mark.parametrize("step", [None, "observed"])
def test_forecasts_are_the_conditional_means_of_each_series(step):
    table = panel(5)
    past, future = table[(table.t < 34) & (table.firm < 4)], table[table.t >= 34][::-1]
    fit = lw.gls("y ~ x", past, covariance=lw.AR1(-0.7), step=step, **PANEL)
    fit, C = pickle.loads(pickle.dumps(fit)), correlation(pd.concat([past, future]), -0.7)
    n = len(past)
    expected = fit.predict(future) + C[n:, :n] @ np.linalg.solve(C[:n, :n], fit.residuals(past))
    assert_allclose(fit.forecast(future), expected, rtol=1e-9)
    assert_allclose(
        fit.forecast(future, history=past, interval="prediction").mean, expected, rtol=1e-9
    )
    with pytest.raises(ValueError, match="after the series' last residual"):
        fit.forecast(past)


def test_a_forecast_counts_the_missing_rows_before_it():
    table = panel(1, kept=1)
    table.loc[35:, "y"] = np.nan
    fit, new = lw.gls("y ~ x", table, covariance=lw.AR1(0.8), missing="drop"), table[:2]
    expected = fit.predict(new) + 0.8 ** np.array([6, 7]) * fit.residuals(table)[34]
    assert_allclose([fit.forecast(new), fit.forecast(new, history=table)], [expected] * 2)


def test_durbin_watson_pairs_only_neighbours_in_a_series():
    table = panel().sample(frac=1, random_state=0)
    fit = lw.ols("y ~ x", table, **PANEL)
    wide = table.assign(r=fit.residuals(table)).pivot(index="t", columns="firm", values="r")
    steps = wide.reindex(range(40)).diff().to_numpy()
    expected = np.nanmean(steps**2) * (len(table) - 1) / np.nansum(wide**2)
    assert fit.diagnostics(table).durbin_watson == pytest.approx(expected)
