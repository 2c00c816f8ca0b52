"""How times become steps. A lag shows it: each row's `lag(x)` names the row one step before."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import leastwise as lw

N = 60
KEPT = np.delete(np.arange(N), [7, 20, 21, 40])


def table_at(times, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"x": rng.standard_normal(N), "y": rng.standard_normal(N), "t": times})
    return table.assign(before=table.x.shift().where(np.isin(np.arange(N) - 1, KEPT))).iloc[KEPT]


def dates(freq, start="2020-01-31", **options):
    return pd.date_range(start, periods=N, freq=freq, **options)


@pytest.mark.parametrize(
    ("times", "step", "name"),
    [
        (np.arange(N) * 5 + 1951, None, "5"),
        (np.arange(N) - 9.0, None, "1"),
        (dates("D"), None, "1 day"),
        (dates("D").date, None, "1 day"),
        (dates("D").strftime("%Y-%m-%d"), None, "1 day"),
        (dates("W"), None, "7 days"),
        (dates("28D"), None, "28 days"),
        (dates("15min"), None, "15 minutes"),
        *((dates(freq), None, "1 month") for freq in ("MS", "ME", "BME", "BMS", "WOM-3FRI")),
        (dates("QE"), None, "3 months"),
        (dates("YE"), None, "1 year"),
        *(
            (pd.period_range("2001", periods=N, freq=f), None, name)
            for f, name in [("M", "1 month"), ("Q", "3 months"), ("Y", "1"), ("W", "7 days")]
        ),
        (dates("D", "2021-03-01", tz="America/New_York"), None, "1 day"),
        (dates("MS", tz="Asia/Tokyo"), None, "1 month"),
        (dates("h", "2021-10-30", tz="Europe/Berlin"), None, "1 hour"),
        (dates("D", "2021-03-01", tz="UTC").tz_convert("Europe/Berlin"), None, "1 day"),
        (pd.to_timedelta(np.arange(N) * 2, "s"), None, "2 seconds"),
        (dates("2D"), pd.Timedelta(2, "D"), "2 days"),
        (dates("ME"), "month", "1 month"),
    ],
)
def test_the_step_is_found_and_named(times, step, name):
    table = table_at(times).sample(frac=1, random_state=0)
    fit = lw.ols("y ~ lag(x)", table, time="t", step=step)
    assert_allclose(fit.coef, lw.ols("y ~ before", table, missing="drop").coef, rtol=1e-12)
    assert f"The step of lags is {name}." in str(fit.summary())


@pytest.mark.parametrize("library", [pl.from_pandas, pa.Table.from_pandas])
def test_zones_survive_in_every_library(library):
    table = table_at(dates("D", "2021-03-01", tz="America/New_York"))
    fit = lw.ols("y ~ lag(x)", library(table), time="t")
    assert_allclose(fit.coef, lw.ols("y ~ before", table, missing="drop").coef, rtol=1e-12)


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (dates("B"), "No date in time= falls on a weekend"),
        (dates("MS").strftime("%Y%m").astype(int), "only 56 of those .* steps have a row"),
    ],
)
def test_a_doubtful_step_is_asked_for_only_where_it_is_needed(times, message):
    table = table_at(times)
    for options in {"se": "HAC"}, {"se": "driscoll-kraay"}:
        with pytest.raises(ValueError, match=message):
            lw.ols("y ~ x", table, time="t", **options)
    with pytest.raises(ValueError, match=message):
        lw.gls("y ~ x", table, time="t", covariance=lw.AR1())
    fit = lw.ols("y ~ x", table, time="t", step="observed", se="HAC")
    assert_allclose(fit.se, lw.ols("y ~ x", table, se="HAC").se, rtol=1e-12)
    assert lw.rolling("y ~ x", table, time="t", window=9).n.max() == 9


@pytest.mark.parametrize(
    ("times", "options", "message"),
    [
        (np.arange(N) // 2, {}, "rows 0 and 1 are both at the time 0.\nPass panel="),
        (np.arange(N) * 3, {"step": 2}, "the time 3, in row 1, is not a whole number of steps"),
        (np.arange(N), {"step": "1 day"}, "holds numbers"),
        (dates("D"), {"step": 1}, "needs a unit"),
        (dates("D"), {"step": "1 month"}, "both at the time 2020-02-02"),
        (dates("D"), {"step": "sometimes"}, "step must be"),
        ([*dates("D").strftime("%Y-%m-%d")[1:], "2024-02-30"], {}, "is '2024-02-30' in row 55"),
        (dates("D").strftime("%d/%m/%Y"), {}, "Convert it to dates"),
        (np.arange(N) * 2, {"step": 1}, "with a step of 1, none has every lag"),
    ],
)
def test_bad_times_are_refused(times, options, message):
    with pytest.raises(ValueError, match=message):
        lw.ols("y ~ lag(x)", table_at(times), time="t", **options)


def test_series_that_are_out_of_phase_ask_for_their_step():
    rng, firm, year = np.random.default_rng(0), *np.divmod(np.arange(120), 10)
    table = {"firm": firm, "year": year, "end": (12 * year + firm).astype("M8[M]")}
    table |= {"x": rng.standard_normal(120), "y": rng.standard_normal(120)}
    options = {"panel": "firm", "se": "HAC"}
    with pytest.raises(
        ValueError, match="multiples of 1 month, but the rows of a series are seldom"
    ):
        lw.ols("y ~ x", table, time="end", **options)
    fit = lw.ols("y ~ lag(x)", table, time="end", step="1 year", **options)
    assert_allclose(fit.se, lw.ols("y ~ lag(x)", table, time="year", **options).se)
