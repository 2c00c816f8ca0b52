import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import leastwise as lw

PANEL = {"time": "year", "panel": "firm"}


def panel(seed=0):
    """A shuffled panel with gaps, and each column's lag by a join."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"firm": np.repeat(list("abcdef"), 25), "year": np.tile(np.arange(25), 6)})
    table = table.assign(
        x=rng.uniform(1, 3, 150), y=rng.standard_normal(150), g=rng.choice(list("uvw"), 150)
    )
    table = table.assign(k=rng.integers(3, size=150)).sample(frac=0.85, random_state=seed)
    return table.merge(
        table.assign(year=table.year + 1), "left", ["firm", "year"], suffixes=("", "1")
    )


@pytest.mark.parametrize(
    ("lagged", "joined"),
    [
        ("y ~ lag(y) + log(lag(x, 1))", "y ~ y1 + log(x1)"),
        ("diff(y) ~ diff(log(x)):g", "I(y - y1) ~ I(log(x) - log(x1)):g"),
        ("y ~ lag(g) + C(lag(k))", "y ~ g1 + C(k1)"),
        ("y ~ lag(g == 'u') + poly(lag(x), 2)", "y ~ I(g1 == 'u') + poly(x1, 2)"),
    ],
)
def test_lags_are_the_joined_columns_in_fits_and_in_new_rows(lagged, joined):
    table, new = panel(), panel(1)
    fit, expected = lw.ols(lagged, table, **PANEL), lw.ols(joined, table, missing="drop")
    assert (fit.n, fit.n_dropped) == (expected.n, expected.n_dropped)
    assert_allclose(fit.coef, expected.coef, rtol=1e-10)
    fit = pickle.loads(pickle.dumps(fit))
    assert_allclose(fit.predict(new), expected.predict(new), rtol=1e-9)
    assert_allclose(fit.residuals(new), expected.residuals(new), rtol=1e-9)
    assert fit.e_out(new).value == pytest.approx(expected.e_out(new, missing="drop").value)


def test_a_row_is_dropped_for_the_values_that_it_reads():
    table = pd.DataFrame({"t": np.arange(9), "x": np.arange(9.0) ** 2, "y": np.sin(np.arange(9))})
    table.loc[4, "x"], table.loc[6, "y"] = np.nan, np.nan
    with pytest.warns(lw.DroppedRowsWarning, match=r"2 of 9 rows .* 'x' at lag 1 \(1\)"):
        fit = lw.ols("y ~ lag(x)", table, time="t")
    used = np.array([1, 2, 3, 4, 7, 8])
    assert_allclose(fit.coef[::-1], np.polyfit(table.x[used - 1], table.y[used], 1))


def test_new_rows_keep_the_step_of_the_fit():
    fit = lw.ols("y ~ lag(x)", panel(), **PANEL)
    new = {"firm": ["z"] * 4, "year": [0, 2, 4, np.nan], "x": [1.0, 2, 3, 4]}
    assert np.isnan(fit.predict(new)).all()


@pytest.mark.parametrize(
    "model",
    [
        lw.lad,
        lw.robust,
        lw.bayes,
        lambda *data, **options: lw.poisson(data[0].replace("y ~", "k ~"), data[1], **options),
        lambda *data, **options: lw.lasso(*data, penalty=0.01, **options),
        lambda *data, **options: lw.ridge(*data, penalty=0.01, **options),
        lambda *data, **options: lw.pcr(*data, components=1, **options),
    ],
)
def test_every_model_takes_lags(model):
    fit = model("y ~ x + lag(x)", panel(), **PANEL)
    assert_allclose(fit.coef, model("y ~ x + x1", panel(), missing="drop").coef, rtol=1e-8)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ lag(x)", {}, "need time="),
        ("y ~ lag(x, 1.5)", PANEL, "one whole number of steps"),
        ("y ~ lag(scale(x))", PANEL, r"put lag\(\) inside scale\(\)"),
        ("y ~ lag(x)", {**PANEL, "frequency": "k"}, "not frequency="),
        ("y ~ x", {**PANEL, "weights": "lag(x)"}, "cannot be in an option"),
        ("y ~ lag(log(k))", PANEL, r"log\(k\) is infinite"),
        ("y ~ x", {"step": 2}, "needs time="),
    ],
)
def test_misused_lags_are_refused(formula, options, message):
    with pytest.raises(ValueError, match=message):
        lw.ols(formula, panel(), **options)


def test_new_rows_cannot_borrow_another_series_history():
    table = panel()
    fit = lw.ols("y ~ lag(x)", table, time="year", panel=table.firm)
    for method in fit.predict, fit.residuals:
        with pytest.raises(ValueError, match="as names of columns"):
            method(table)


@pytest.mark.parametrize("order", [["firm", "year"], ["year", "firm"]])
@pytest.mark.parametrize("size", [2, 40])
def test_lags_reach_into_other_batches(order, size):
    table = panel().sort_values(order)[:90]
    formula = "diff(y) ~ poly(lag(x, 3), 2) + lag(g) + lag(k, -1)"
    expected = lw.ols(formula, table, se="HAC", lags=2, **PANEL)
    batches = [table[start : start + size][::-1] for start in range(0, len(table), size)]
    for data in batches, lambda: iter(batches):
        fit = lw.ols(formula, data, se="HAC", lags=2, **PANEL)
        assert (fit.n, fit.n_dropped) == (expected.n, expected.n_dropped)
        assert_allclose([fit.coef, fit.se], [expected.coef, expected.se], rtol=1e-9)
        assert_allclose(fit.predict(table), expected.predict(table), rtol=1e-9)


def test_lags_cross_partitions_but_not_disorder():
    table, frames = panel().sort_values("year"), pytest.importorskip("dask.dataframe")
    partitions = frames.from_pandas(table.reset_index(drop=True), 3)
    fit = lw.ols("y ~ lag(x)", partitions, step="observed", **PANEL)
    assert_allclose(fit.coef, lw.ols("y ~ x1", table, missing="drop").coef, rtol=1e-10)
    with pytest.raises(ValueError, match="Batches must come in time order, but batch 1 has"):
        lw.ols("y ~ lag(x)", [table[50:], table[:50]], **PANEL)
    with pytest.raises(TypeError, match="cannot be in batches"):
        fit.predict([table[:50], table[50:]])


def test_a_fit_with_lags_is_drawn_against_its_predictions():
    table, pyplot = panel(), pytest.importorskip("matplotlib.pyplot")
    fit = lw.ols("y ~ lag(x)", table, **PANEL)
    assert len(fit.plot(table).axes) == 2
    with pytest.raises(ValueError, match="no lags"):
        lw.plots.line(fit, table)
    pyplot.close("all")
