"""Each of the usual mistakes is named, with its place and the way out."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import leastwise as lw

DATA = {"y": [1.0, 4, 2, 8, 5, 7], "income": [3.0, 1, 4, 1, 5, 9], "g": list("ababab")}
libraries = pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table, dict])


@libraries
@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: lw.ols("y ~ incme", t), "no column 'incme'. Did you mean 'income'"),
        (lambda t: lw.ols("Y ~ income", t), "no column 'Y'. Did you mean 'y'"),
        (lambda t: lw.ols("y ~ log(Income)", t), "Did you mean 'income'"),
        (lambda t: lw.ols("y ~ . - incme", t), "Did you mean 'income'"),
        (lambda t: lw.ols(t, "wage"), "no column 'wage'.\nIts columns are 'y', 'income', 'g'"),
        (lambda t: lw.ols("y ~ g", t, weights="incme"), "Did you mean 'income'"),
        (lambda t: lw.ols("y ~ income", t, weights="g"), "'g' holds text"),
        (lambda t: lw.ols("y ~ income", t).predict({"Income": [1]}), "Did you mean 'Income'"),
        (lambda t: lw.ols("g ~ income", t), r"'g' holds text \('a', 'b'\), not numbers"),
        (lambda t: lw.ols("y ~ log(g)", t), "'g' holds text"),
        (lambda t: lw.ols("y ~ y + income", t), "response y is also among the predictors"),
        (lambda t: lw.ols("y ~ C(g, reference='A')", t), "Did you mean 'a'"),
        (lambda t: lw.ols("y ~ g", t, weights=[1, 0] * 3), "single level 'a' in the rows used"),
        (lambda t: lw.ols("y ~ g", t, weights=[1, 2]), "weights has 2 rows, but X has 6"),
        (lambda t: lw.ols(t, "y ~ income"), "formula comes first"),
        (lambda t: lw.ols("y ~ income"), "formula needs a table after it"),
        (lambda t: lw.ols(t), "y is required"),
        (lambda t: lw.ols("y ~ g", t).predict(np.ones((2, 1))), "needs a table .* 'g'"),
        (lambda t: lw.ols("y ~ g", t).e_out("y ~ income", t), "not the one used before"),
    ],
)
def test_a_mistaken_call_is_explained(library, call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(library(DATA))


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_a_response_left_in_x_is_refused(library):
    table = library({"y": DATA["y"], "income": DATA["income"]})
    with pytest.raises(ValueError, match="X contains the response, 'y'"):
        lw.ols(table, table["y"])


def test_a_response_left_among_numbered_columns_is_refused():
    table = pd.DataFrame({0: DATA["y"], 1: DATA["income"]})
    with pytest.raises(ValueError, match="X contains the response, '0'"):
        lw.ols(table, table[0])


def test_a_duplicate_name_is_refused_only_if_it_is_used():
    columns, names = [DATA["y"], DATA["income"], DATA["y"], DATA["y"]], ["y", "a", "x", "x"]
    tables = [
        pd.DataFrame(np.transpose(columns), columns=names),
        pa.table(columns, names),
        pl.DataFrame(columns, [*names[:3], "x_duplicated_0"]),
    ]
    for table in tables:
        assert lw.ols("y ~ a", table).n == 6
        for arguments in ("y ~ x", table), ("y ~ .", table), (table, np.arange(6)):
            with pytest.raises(ValueError, match="more than one column named 'x'"):
                lw.ols(*arguments)


@libraries
def test_a_table_with_nothing_to_fit_says_why(library):
    with pytest.raises(
        ValueError, match=r"every row has a missing value. column 'x' has no values"
    ):
        lw.ols("y ~ x", library({"y": DATA["y"], "x": [None] * 6}))
    with pytest.raises(ValueError, match="There are no rows"):
        lw.ols("y ~ x", library({"y": np.empty(0), "x": np.empty(0)}))


def test_columns_of_unequal_length_are_named():
    with pytest.raises(ValueError, match="'x' has 2 rows, but 'y' has 6"):
        lw.ols("y ~ x", {"y": DATA["y"], "x": [1, 2]})


@libraries
def test_an_identifier_with_many_values_is_refused(library):
    table = library({"y": np.arange(9000.0), "id": [f"user {i % 7000}" for i in range(9000)]})
    with pytest.raises(
        ValueError, match="7,000 different values in 9,000 rows, like an identifier"
    ):
        lw.ols("y ~ id", table)


@libraries
def test_only_a_true_row_of_totals_is_refused(library):
    x, y = np.array([1.004, 2.004, 3.004, 5.004, 8.004]), np.array([20.0, 10, 40, 30, 70])
    shown = {"x": np.r_[x, x.sum()].round(3), "y": np.r_[y, y.sum()]}
    for arguments in [
        ("y ~ x", library(shown)),
        ("y ~ log(x)", library(shown)),
        (library(shown), "y"),
        (library({"x": shown["x"]}), shown["y"]),
    ]:
        with pytest.raises(ValueError, match="row 5, is the sum of the others"):
            lw.ols(*arguments)
    assert lw.ols("y ~ x", library({**shown, "y": np.r_[y, 171]})).n == 6
    assert lw.ols("y ~ x", library({"x": [0, 1, 0, 0, 0, 1], "y": [1, 0, 0, 0, 0, 1]})).n == 6


def test_a_masked_entry_is_reported_as_masked():
    x, y = np.column_stack([np.arange(6), DATA["income"]]), np.array(DATA["y"])
    masked_x, masked_y = np.ma.masked_equal(x, 9), np.ma.masked_greater(y, 6)
    for call, message in [
        (lambda: lw.ols(masked_x, y), r"X\[:, 1\] is masked in row 5.\nPass missing="),
        (lambda: lw.ols(x, masked_y), r"y is masked in row 3 \(and in 1 more row\)"),
        (lambda: lw.ols(x, y, weights=masked_y), "weights is masked in row 3"),
        (lambda: lw.ridge(x, masked_y), "y is masked in row 3"),
        (lambda: lw.ols(x, y).e_out(x, masked_y), "y is masked in row 3"),
        (lambda: lw.ols(pd.DataFrame(x), masked_y), "y is masked in row 3"),
        (lambda: lw.ols({"a": masked_y}, y), "column 'a' is masked in row 3"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    expected = np.linalg.lstsq(np.column_stack([np.ones(5), x[:5]]), y[:5])[0]
    for fit in lw.ols(masked_x, y, missing="drop"), lw.ols(masked_x, y, weights=[1] * 5 + [0]):
        np.testing.assert_allclose(fit.coef, expected)
    assert np.isnan(fit.predict(masked_x)).tolist() == [False] * 5 + [True]
