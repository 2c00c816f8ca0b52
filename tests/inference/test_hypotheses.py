import numpy as np
import pandas as pd
import pytest

import leastwise as lw
from support.reference import close

rng = np.random.default_rng(1)
X = rng.normal(size=(60, 3))
y = X @ [1, 0.9, 0] + rng.normal(size=60)
fit = lw.ols(X, y)


def f_against(restricted, count):
    return (restricted.e_in / fit.e_in - 1) * fit.df_resid / count


@pytest.mark.parametrize(
    "hypothesis",
    [
        "x1 = x2",
        "x1 - x2",
        "-x2 + x1 == 0",
        "2 x1 = 2*x2",
        "x1+1=x2+1e0",
        {"x1": 1, "x2": -1},
        [0, 1, -1, 0],
    ],
)
def test_every_spelling_equals_refitting_under_the_restriction(hypothesis):
    restricted = lw.ols(np.column_stack([X[:, 0] + X[:, 1], X[:, 2]]), y)
    close(fit.test(hypothesis).statistic, f_against(restricted, 1))


def test_right_hand_sides_equal_refitting_on_the_rest():
    expected = f_against(lw.ols(X[:, 2], y - X[:, :2] @ [1, -0.5]), 2)
    close(fit.test(["x1", "x2"], value=[1, -0.5]).statistic, expected)
    close(fit.test("x1 = 1", "x2 = -.5").statistic, expected)
    close(fit.test(np.eye(4)[1:3], value=[1, -0.5]).statistic, expected)


def test_redundant_restrictions_count_once():
    found = fit.test("x1 = 0.1", "x2 = 0.3", "x1 + x2 = 0.4", "3*x1 = x2")
    assert found.df == 2
    close(found.statistic, fit.test("x1 = 0.1", "x2 = 0.3").statistic)


def test_a_term_is_found_however_its_formula_spelt_it():
    table = pd.DataFrame(X, columns=["a", "b", "c"]).assign(y=y)
    curved = lw.ols("y ~ a*b + poly(c,2)", table)
    expected = (lw.ols("y ~ a + b", table).e_in / curved.e_in - 1) * curved.df_resid / 3
    close(curved.test("poly(c,2)", "b:a").statistic, expected)


def test_names_may_hold_spaces_and_operators():
    named = lw.ols(pd.DataFrame(X, columns=["a", "a - b", "2020"]), y)
    close(named.test("a - b").statistic, fit.statistic[2] ** 2)
    close(named.test("2*a - b = a").statistic, fit.test("2*x2 = x1").statistic)
    close(named.test("2020").statistic, fit.statistic[3] ** 2)


@pytest.mark.parametrize(
    ("hypotheses", "value", "message"),
    [
        (["x4"], None, "not a term"),
        ([""], None, "not a term"),
        (["x1 * x2 = 0"], None, "not a term"),
        (["x1 = x2 = 0"], None, "not a term"),
        (["x1 ="], None, "not a term"),
        (["__import__('os')"], None, "not a term"),
        ([{"z": 1}], None, "not a term"),
        ([[1, 0]], None, "2 columns"),
        ([[0, np.nan, 0, 0]], None, "NaN"),
        (["x1 = 0", "x1 = 1"], None, "contradict"),
        (["x1 = x1"], None, "nothing to test"),
        ([[]], None, "nothing to test"),
        (["x1 = 1"], 2, "not both"),
        (["x1"], [1, 2], "2 entries"),
    ],
)
def test_bad_hypotheses_are_refused(hypotheses, value, message):
    with pytest.raises(ValueError, match=message):
        fit.test(*hypotheses, value=value)


def test_an_aliased_coefficient_cannot_be_restricted():
    with pytest.warns(lw.AliasedWarning):
        doubled = lw.ols(X[:, [0, 1, 0]], y)
    with pytest.raises(ValueError, match="Aliased coefficients cannot be tested: 'x3'"):
        doubled.test("x3 = x2")
    shared = lw.ols(X[:, [0, 1, 0]], y, aliased="min_norm")
    close(shared.test("x2").statistic, doubled.test("x2").statistic)
    close(shared.test().statistic, lw.ols(X[:, :2], y).test().statistic)
    close(doubled.test("x1 + x3 = 1").statistic, lw.ols(X[:, :2], y).test("x1 = 1").statistic)
    assert "cannot separate" in doubled.test("x1 = 1").reason
    assert "All slopes" not in str(shared.summary())


@pytest.mark.parametrize("labelled", [pd.Series, lambda row: pd.DataFrame([row])])
def test_labelled_restrictions_are_read_by_their_labels(labelled):
    found = fit.test(labelled({"x3": 1, "x2": 0, "x1": 0, "Intercept": 0}))
    close(found.statistic, f_against(lw.ols(X[:, :2], y), 1))
    with pytest.raises(ValueError, match="'x9' is not a term"):
        fit.test(labelled({"x3": 1, "x9": 0}))
