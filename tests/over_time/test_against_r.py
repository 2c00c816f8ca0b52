"""Real series and panels with gaps, against reference.R and fixest.R. The rows are shuffled."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import leastwise as lw
from support.data import dataset

R = json.loads(Path(__file__).with_name("reference.json").read_text())
FIXEST = json.loads(Path(__file__).with_name("fixest.json").read_text())
PANEL = {"time": "year", "panel": "firm"}


def shuffled(table):
    return table.sample(frac=1, random_state=0)


def air():
    table = dataset("datasets", "airquality")
    return table.assign(date=np.datetime64("1973-05-01") + np.arange(len(table)))


def firms():
    table = dataset("plm", "EmplUK")
    return shuffled(table[(table.firm * 5 + table.year * 3) % 7 != 0])


def mares():
    table = dataset("nlme", "Ovary")
    table = table.assign(
        visit=table.groupby("Mare").cumcount(), wave=np.sin(2 * np.pi * table.Time)
    )
    return shuffled(table[np.arange(1, len(table) + 1) % 7 > 1])


def test_hac_across_gaps_is_that_of_sandwich():
    complete = air().dropna(subset="Ozone")
    for table, time in (air(), None), (shuffled(air()), "date"), (shuffled(complete), "date"):
        fit = lw.ols("Ozone ~ Temp + Wind", table, time=time, se="HAC", lags=4, missing="drop")
        assert_allclose(fit.se, R["ozone_hac"], rtol=1e-10)


@pytest.mark.parametrize("se", ["HAC", "driscoll-kraay"])
@pytest.mark.parametrize(("model", "effects"), [("pooled", ""), ("within", " | firm")])
def test_panel_errors_are_those_of_plm_and_fixest(se, model, effects):
    formula = "log(emp) ~ log(wage) + log(capital)" + effects
    fit, key = lw.ols(formula, firms(), se=se, lags=2, **PANEL), se.lower().replace("-", "_")
    for reference in R[model], FIXEST[model]:
        assert_allclose([fit.coef, fit.se], [reference["coef"], reference[key]], rtol=1e-9)
    if se != "HAC":
        assert_allclose(fit.pvalues, FIXEST[model]["driscoll_kraay_p"], rtol=1e-7)


def test_lags_are_those_of_plm_and_fixest():
    fit = lw.ols(
        "log(emp) ~ lag(log(emp), 1) + diff(log(wage)) + lag(capital, 2)", firms(), **PANEL
    )
    assert fit.n == R["lags"]["n"]
    assert_allclose(fit.coef, R["lags"]["coef"], rtol=1e-9)
    formula = "diff(emp) ~ lag(log(wage)) + diff(capital, k=2) + lag(output, -1)"
    fit, reference = lw.ols(formula, firms(), se="HAC", lags=2, **PANEL), FIXEST["lags"]
    assert fit.n == reference["n"]
    assert_allclose([fit.coef, fit.se], [reference["coef"], reference["hac"]], rtol=1e-9)


@pytest.mark.parametrize("method", ["reml", "ml"])
@pytest.mark.parametrize(
    ("case", "formula", "table", "options"),
    [
        ("ozone", "Ozone ~ Temp + Wind", air, {}),
        ("ozone", "Ozone ~ Temp + Wind", lambda: shuffled(air()), {"time": "date"}),
        ("firms", "log(output) ~ log(capital) + log(wage)", firms, PANEL),
        ("mares", "follicles ~ wave", mares, {"time": "visit", "panel": "Mare"}),
    ],
)
def test_ar1_with_gaps_is_that_of_nlme(method, case, formula, table, options):
    fit = lw.gls(formula, table(), covariance=lw.AR1(), method=method, missing="drop", **options)
    reference = R[f"{case}_ar1"][method]
    # nlme's optimiser stops at about six digits of ρ.
    assert fit.loglik == pytest.approx(reference["loglik"], abs=1e-7)
    for name in "coef", "se", "sigma", "rho":
        assert_allclose(getattr(fit, name), reference[name], rtol=3e-5)
