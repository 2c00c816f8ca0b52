"""Whole numbers are exact in any type that holds them. Other narrow columns are rounded."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import leastwise as lw
from leastwise.sklearn import Ridge

rng = np.random.default_rng(0)
STEP = np.arange(90) % 3
Y = rng.poisson(np.array([3, 9, 5])[STEP])
MEANS = np.array([Y[k == STEP].mean() for k in range(3)])


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_parabola_through_three_years_meets_their_means(dtype):
    table = {"yr": (2018 + STEP).astype(dtype), "y": Y}
    parts = [{name: values[rows] for name, values in table.items()} for rows in np.s_[:2, 2:]]
    for source in table, parts, lambda: iter(parts):
        for model in lw.ols, lw.poisson:
            fit = model("y ~ yr + I(yr**2)", source)
            assert_allclose(fit.predict({"yr": [2018, 2019, 2020]}), MEANS, rtol=1e-6)


@pytest.mark.parametrize(
    "model",
    [
        *(lw.ols, lw.poisson, lw.lad, lw.robust, lw.bayes, lw.ridge, lw.lasso, lw.pcr),
        lambda X, y: lw.ols(X, y, solver="qr"),
        lambda X, y: lw.ols(X, y, by=np.arange(90) // 45),
        lambda X, y: lw.ols(X[:3], y[:3]),
        lambda X, y: lw.ridge(X[:3], y[:3], penalty=1),
        lambda X, y: lw.gls(X, y, covariance=lw.AR1(0.3)),
        lambda X, y: Ridge().fit(X, y).fit_,
    ],
)
def test_years_in_float16_give_the_fit_of_float64(model):
    X = np.column_stack([2020.0 + STEP, np.arange(90) % 7, np.arange(90) ** 2 % 11])
    assert_allclose(model(X.astype(np.float16), Y).coef, model(X, Y).coef, rtol=1e-9, atol=1e-12)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.sampled_from([("f4", 2**24), ("f2", 2**11), (">f4", 2**24)]), st.floats(-1, 1))
def test_the_type_of_whole_numbers_changes_no_result(storage, place):
    dtype, limit = storage
    exact = {"x": round(place * (limit - 2)) + STEP, "g": np.arange(90) % 2 == 0, "y": Y}
    narrow = {**exact, "x": exact["x"].astype(dtype)}
    fit, expected = lw.ols("y ~ x * g", narrow), lw.ols("y ~ x * g", exact)
    assert_allclose(fit.predict(narrow), expected.predict(exact), rtol=1e-7)
    assert_allclose(fit.test("x:g").statistic, expected.test("x:g").statistic, rtol=1e-6)
    errors = [lw.cross_validate(lw.ols, "y ~ x * g", table).value for table in (narrow, exact)]
    assert_allclose(*errors, rtol=1e-6)


@pytest.mark.parametrize("whole_rows", [0, 9, 300, 19_990])
@pytest.mark.parametrize("order", "CF")
def test_a_rounded_sum_is_still_aliased(whole_rows, order):
    a, b = rng.normal(0, 100, (2, 20_000)).astype(np.float32)
    a[:whole_rows], b[:whole_rows] = a[:whole_rows].round(), b[:whole_rows].round()
    X = np.array(np.column_stack([a, b, a + b]), order=order)
    with pytest.warns(lw.LeastwiseWarning):
        assert lw.ols(X, rng.normal(size=20_000)).aliased == ["x3"]


def test_whole_numbers_past_the_exact_range_may_have_been_rounded():
    a, b = rng.integers(2**23, 2**24, (2, 90)).astype(np.float32)
    with pytest.warns(lw.LeastwiseWarning):
        assert lw.ols(np.column_stack([a, b, a + b]), Y).aliased == ["x3"]
