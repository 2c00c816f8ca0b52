import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import leastwise as lw
from support.data import dataset
from support.exact import exact_ols, with_bias


def problem(n=3000, groups=40):
    rng = np.random.default_rng(0)
    X, labels = rng.standard_normal((n, 2)) + np.array([1e9, 0]), rng.integers(groups, size=n) * 3
    return X, X[:, 1] * labels + rng.standard_normal(n), labels, rng


@pytest.mark.parametrize("groups", [2, 40])
def test_each_group_gets_the_exact_fit_of_its_own_rows(groups):
    X, y, labels, rng = problem(groups=groups)
    w = rng.random(len(y))
    fits = lw.ols(X, y, weights=w, by=labels)
    assert fits.groups == sorted(set(labels)) and set(fits.status) == {"ok"}
    predictions = fits.predict(X, by=labels)
    assert_allclose(fits.residuals(X, y, by=labels), y - predictions)
    for g, label in enumerate(fits.groups):
        own = labels == label
        exact = exact_ols(X[own], y[own], w[own])
        assert_allclose([fits.coef[g], fits.se[g]], [exact.coef, exact.se], rtol=1e-9)
        assert fits.e_in[g] == pytest.approx(exact.rss / w[own].sum(), rel=1e-10)
        assert_allclose(predictions[own], with_bias(X[own]) @ exact.coef, atol=1e-6)


def test_tiny_and_singular_groups_are_reported_in_their_rows():
    table = {
        "g": list("aaaabcccdd"),
        "x": [0, 1, 2, 3, 5, 7, 7, 7, 0, 1],
        "y": [1, 3, 5, 7.5, 9, 1, 2, 3, 4, 6],
    }
    with pytest.warns(lw.AliasedWarning, match="2 of 4 groups .* 'b'"):
        fits = lw.ols("y ~ x", table, by="g")
    assert fits.status == ["ok", "too few rows", "aliased: 'x'", "too few rows"]
    assert_allclose(fits.coef, [[0.9, 2.15], [np.nan, np.nan], [2, 0], [4, 2]])
    with pytest.raises(ValueError, match="2 of 4 groups"):
        lw.ols("y ~ x", table, by="g", aliased="raise")


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas])
def test_named_columns_group_predict_and_survive_saving(kind, tmp_path):
    credit = dataset("ISLR", "Credit")[["Limit", "Income", "Student", "Married"]]
    fits = lw.ols("Limit ~ .", kind(credit), by=["Student", "Married"])
    frame = fits.to_frame()
    for g, (key, part) in enumerate(credit.groupby(["Student", "Married"])):
        slope, bias = np.polyfit(part.Income, part.Limit, 1)
        assert (frame["Student"][g], frame["Married"][g]) == fits.groups[g] == key
        assert_allclose(
            [frame["Intercept"][g], frame["Income"][g], frame["n"][g]], [bias, slope, len(part)]
        )
        assert_allclose(fits.predict(part.drop(columns="Limit")), bias + slope * part.Income)
    fits.save(tmp_path / "fits.json")
    loaded = lw.load(tmp_path / "fits.json")
    assert np.array_equal(loaded.predict(credit), fits.predict(credit))
    assert repr(loaded) == repr(fits)


def test_a_missing_label_predicts_nan_and_an_unseen_one_is_refused():
    X, y, labels, _ = problem()
    fits = lw.ols(X, y, by=labels)
    assert np.isnan(fits.predict(X[:2], by=[np.nan, 3])).tolist() == [True, False]
    with pytest.raises(ValueError, match="no group 4, which is in row 1"):
        fits.predict(X[:2], by=[3, 4])
    with pytest.raises(ValueError, match="Pass by="):
        fits.predict(X)


def test_frequencies_count_and_a_group_of_zero_weight_vanishes():
    X, y, labels, _ = problem()
    counts = np.where(labels == 6, 0, 1 + np.arange(len(y)) % 3)
    rows = np.repeat(np.arange(len(y)), counts)
    fits, repeated = (
        lw.ols(X, y, frequency=counts, by=labels),
        lw.ols(X[rows], y[rows], by=labels[rows]),
    )
    assert fits.groups == repeated.groups and 6 not in fits.groups
    assert_allclose(fits.se, repeated.se, rtol=1e-9)


def test_sandwich_errors_are_those_of_each_group_alone():
    X, y, labels, rng = problem(300, 3)
    clusters = rng.integers(9, size=300) * (labels > 0)
    own = labels == 3
    assert_allclose(lw.ols(X, y, by=labels, se="HC3").se[1], lw.ols(X[own], y[own], se="HC3").se)
    fits = lw.ols(X, y, by=labels, cluster=clusters)
    assert_allclose(fits.se[1], lw.ols(X[own], y[own], cluster=clusters[own]).se)
    assert fits.status == ["no standard errors", "ok", "ok"]


def test_a_nan_is_named_by_its_row_in_the_whole_table():
    X, y, labels, _ = problem(30_000)
    X[[700, 20_000], 1] = np.nan
    with pytest.raises(ValueError, match=r"'x2' is NaN in row 700 \(and in 1 more"):
        lw.ols(X, y, by=labels)
    assert lw.ols(X, y, by=labels, missing="drop").n.sum() == 29_998


def test_moments_are_refused():
    X, y, labels, _ = problem()
    with pytest.raises(TypeError, match="Moments hold no rows"):
        lw.ols(lw.Moments().update(X, y), by=labels)


def test_errors_that_no_group_could_have_are_refused():
    X, y, labels, _ = problem(n=60, groups=3)
    with pytest.raises(ValueError, match="not frequency="):
        lw.ols(X, y, by=labels, se="HAC", lags=1, frequency=labels + 1)
    with pytest.raises(ValueError, match="one or two columns, not 3"):
        lw.ols(X, y, by=labels, cluster=[np.arange(60) % k for k in (4, 5, 7)])
