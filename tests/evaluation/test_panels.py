"""Cross-validation and comparison of fits with effects, instruments, lags and offsets."""

import numpy as np
import pandas as pd
import pytest

import leastwise as lw
from support.reference import close


@pytest.fixture
def panel():
    x, z, w, y = np.random.default_rng(0).normal(size=(4, 96))
    firm, year = np.divmod(np.arange(96), 12)
    return pd.DataFrame({"x": x + z, "z": z, "w": w, "y": x + y, "firm": firm, "year": year})


def test_instruments_given_as_arrays_are_split_with_their_rows(panel):
    w, x, z, y = (panel[name].to_numpy() for name in "wxzy")
    folds, squares = np.arange(96) % 3, []
    X, Z = (np.column_stack([np.ones(96), w, last]) for last in (x, z))
    for train in (folds != k for k in range(3)):
        coef = np.linalg.solve(Z[train].T @ X[train], Z[train].T @ y[train])
        squares.append((y - X @ coef)[~train] ** 2)
    found = lw.cross_validate(lw.iv, w, y, endogenous=x, instruments=z, folds=folds)
    close(found.value, np.mean(squares))


def test_a_training_set_keeps_the_rows_that_only_give_lags(panel):
    options = {"time": "year", "panel": "firm", "folds": 3}
    found = lw.cross_validate(lw.iv, "y ~ lag(w) | x ~ z", panel, **options)
    lagged = panel.assign(before=panel.groupby("firm").w.shift()).dropna()
    close(found.value, lw.cross_validate(lw.iv, "y ~ before | x ~ z", lagged, **options).value)


@pytest.mark.filterwarnings("ignore::leastwise.AliasedWarning")
def test_singletons_are_left_out_of_the_in_sample_error(panel):
    panel.loc[0, "firm"] = 99
    found = lw.compare(["y ~ x | firm", "y ~ x"], panel)
    close(found.e_in[0], lw.ols("y ~ x + C(firm)", panel[1:]).e_in)


def test_an_offset_does_not_make_another_response(panel):
    panel.loc[3, "w"] = np.nan
    with pytest.warns(lw.DroppedRowsWarning):
        found = lw.compare(["y ~ x + offset(w / 3)", "y ~ x"], panel)
    alone = [lw.cross_validate(lw.ols, f, panel.dropna()) for f in ("I(y - w / 3) ~ x", "y ~ x")]
    close(found.e_out, [error.value for error in alone])
    with pytest.raises(ValueError, match="different responses"):
        lw.compare(["y ~ x + offset(z)", "I(y + z) ~ x"], panel)


def own_ols(X, y, **options):
    return lw.ols(X, y, **options)


@pytest.mark.filterwarnings("ignore::leastwise.DroppedRowsWarning")
def test_a_function_of_ones_own_keeps_its_lags_beside_a_model_of_longer_ones(panel):
    models = [(own_ols, "y ~ lag(x)"), "y ~ lag(x)", "y ~ lag(x, 3)"]
    found = lw.compare(models, panel, time="year", panel="firm", folds=3)
    close(found.e_out[0], found.e_out[1])


def test_a_function_of_ones_own_keeps_the_gaps_in_a_series(panel):
    panel.loc[[5, 40, 41], "x"] = np.nan
    options = {"covariance": lw.AR1(0.8), "folds": 4, "missing": "drop"}
    found = lw.cross_validate(lambda X, y, **own: lw.gls(X, y, **own), "y ~ x", panel, **options)
    close(found.value, lw.cross_validate(lw.gls, "y ~ x", panel, **options).value)


def test_a_function_of_ones_own_absorbs_any_number_of_factors(panel):
    rng = np.random.default_rng(1)
    panel["shift"], folds = rng.integers(3, size=96), rng.integers(8, size=96)
    expected = lw.cross_validate(lw.ols, "y ~ x + C(firm) + C(year) + C(shift)", panel, folds=folds)
    for absorb in ["firm", "year", "shift"], [panel.firm, panel.year, panel["shift"]]:
        found = lw.cross_validate(own_ols, "y ~ x", panel, absorb=absorb, folds=folds)
        close(found.value, expected.value)
