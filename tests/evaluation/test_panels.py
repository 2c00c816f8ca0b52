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
