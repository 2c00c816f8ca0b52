"""What holds for every reweighted model."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import leastwise as lw
from support.reweighted import MODELS, fit_model, problem, response

pytestmark = pytest.mark.parametrize("name", MODELS)
# The larger size takes the paths that start from a sample.
sizes = pytest.mark.parametrize("n", [300, 15_000])


def assert_same(fit, other, rtol=1e-9):
    assert_allclose(fit.coef, other.coef, rtol=rtol, atol=1e-12)
    assert_allclose(fit.se, other.se, rtol=max(rtol, 1e-8))
    assert_allclose(fit.e_in, other.e_in, rtol=rtol)
    assert fit.n == other.n


@given(
    seed=st.integers(0, 99),
    factor=st.sampled_from([1e-8, 1e8, 1e-200, 1e200]),
    n=st.sampled_from([300, 15_000]),
)
def test_rescaling_a_column_rescales_only_its_coefficient(name, seed, factor, n):
    X, y = problem(name, n, seed=seed)
    fit, scaled = fit_model(name, X, y), fit_model(name, X * [1, factor, 1], y)
    assert_allclose(scaled.coef * [1, 1, factor, 1], fit.coef, rtol=1e-8, atol=1e-11)
    assert_allclose(scaled.se * [1, 1, factor, 1], fit.se, rtol=1e-7)


@sizes
def test_shifting_a_column_changes_only_the_bias(name, n):
    X, y = problem(name, n)
    far = X + np.array([0, 1e9, 0])
    fit, shifted = fit_model(name, X, y), fit_model(name, far, y)
    assert_allclose(shifted.coef[1:], fit.coef[1:], rtol=1e-9)
    assert_allclose(shifted.coef[0], fit.coef[0] - 1e9 * fit.coef[2], rtol=1e-9)
    assert_allclose(shifted.se[1:], fit.se[1:], rtol=1e-7)
    assert_allclose(shifted.predict(far), fit.predict(X), atol=1e-9)


@sizes
@pytest.mark.parametrize("factor", [1e-8, 1e8, 1e-100, 1e100])
def test_rescaling_y_does_what_the_mathematics_says(name, n, factor):
    X, y = problem(name, n)
    # Numbers between 0 and 1 are proportions, unless one of them is named as the event.
    event = {"event": factor} if name in ("logistic", "firth") else {}
    fit, scaled = fit_model(name, X, y), fit_model(name, X, y * factor, **event)
    if name == "poisson":
        coef, se = fit.coef + np.array([np.log(factor), 0, 0, 0]), fit.se / np.sqrt(factor)
    elif name in ("logistic", "firth"):
        coef, se = fit.coef, fit.se
    else:
        coef, se = fit.coef * factor, fit.se * factor
    assert_allclose(scaled.coef, coef, rtol=1e-8)
    assert_allclose(scaled.se, se, rtol=1e-7)


@sizes
def test_a_cubic_in_years_is_the_cubic_in_centred_years(name, n):
    rng = np.random.default_rng(1)
    t = rng.integers(-20, 26, n).astype(float)
    y = response(name, t / 20 - (t / 20) ** 3, rng)
    near, far = (np.column_stack([x, x**2, x**3]) for x in (t, t + 2000))
    fit, raw = fit_model(name, near, y), fit_model(name, far, y)
    assert_allclose(raw.predict(far), fit.predict(near), atol=1e-8)
    assert_allclose([raw.coef[3], raw.se[3]], [fit.coef[3], fit.se[3]], rtol=1e-7)


@sizes
def test_zero_weight_is_the_same_as_deleting_the_row(name, n):
    X, y = problem(name, n)
    weights = np.random.default_rng(2).uniform(0.5, 2, n) * (np.arange(n) % 7 > 0)
    used = weights > 0
    X[0] = np.nan
    fit = fit_model(name, X, y, weights=weights)
    assert_same(fit, fit_model(name, X[used], y[used], weights=weights[used]))


@sizes
def test_an_aliased_column_is_named_and_left_out(name, n):
    X, y = problem(name, n)
    with pytest.warns(lw.AliasedWarning, match="'x3'"):
        fit = fit_model(name, np.insert(X, 2, X[:, 0] - X[:, 1], axis=1), y)
    plain = fit_model(name, X, y)
    assert (fit.aliased, fit.rank, fit.coef[3]) == (["x3"], 4, 0)
    assert_allclose(fit.coef, np.insert(plain.coef, 3, 0), rtol=1e-9)
    assert_allclose(fit.se, np.insert(plain.se, 3, np.nan), rtol=1e-7)


@sizes
def test_a_column_of_ones_stands_in_for_the_bias(name, n):
    X, y = problem(name, n)
    own = fit_model(name, np.column_stack([np.ones(n), X]), y, intercept=False)
    assert_same(own, fit_model(name, X, y), rtol=1e-8)


def test_columns_of_zeros_leave_nothing_to_fit(name):
    _, y = problem(name)
    with pytest.warns(lw.AliasedWarning):
        fit = fit_model(name, np.zeros((300, 2)), y, intercept=False)
    assert_array_equal(fit.coef, [0, 0])


def test_layout_and_type_do_not_matter(name):
    X, y = problem(name, p=9)
    fit = fit_model(name, X, y)
    for other in (np.asfortranarray(X), X.astype(np.float32), np.repeat(X, 2, axis=1)[:, ::2]):
        assert_same(fit_model(name, other, y), fit)
    assert_same(fit_model(name, X, y[:, None]), fit)


def test_results_do_not_depend_on_the_thread_count(name):
    X, y = problem(name, 70_000, 6)
    try:
        lw.set_threads(1)
        one = fit_model(name, X, y)
        lw.set_threads(3)
        three = fit_model(name, X, y)
    finally:
        lw.set_threads(None)
    assert_array_equal(one.coef, three.coef)
    assert_array_equal(one.se, three.se)


def test_e_out_on_the_training_rows_is_e_in(name):
    X, y = problem(name)
    weights = np.linspace(1, 3, len(y))
    fit = fit_model(name, X, y, weights=weights)
    assert_allclose(fit.e_out(X, y, weights=weights).value, fit.e_in, rtol=1e-9)
    assert_allclose(fit.residuals(X, y), y - fit.predict(X), atol=1e-12)


def test_a_fit_pickles_without_its_rows(name):
    X, y = problem(name, 20_000)
    fit = fit_model(name, X, y)
    saved = pickle.dumps(fit)
    assert len(saved) < 4000
    assert str(pickle.loads(saved).summary()) == str(fit.summary())


@sizes
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_bad_value_is_named_with_its_row(name, n, value):
    X, y = problem(name, n)
    for row in (0, 137, n - 1):
        bad = X.copy()
        bad[row, 1] = value
        with pytest.raises(ValueError, match=rf"'x2' is \w+ in row {row}\."):
            fit_model(name, bad, y)
    y[41] = np.nan
    with pytest.raises(ValueError, match="NaN in row 41"):
        fit_model(name, X, y)
    dropped = fit_model(name, X, y, missing="drop")
    assert dropped.n_dropped == 1
    assert_same(dropped, fit_model(name, np.delete(X, 41, axis=0), np.delete(y, 41)))
    assert np.isnan(dropped.predict([[0, np.nan, 0]])).all()


def test_bad_arguments_are_refused(name):
    X, y = problem(name)
    with pytest.raises(ValueError, match="row 5"):
        fit_model(name, X, y, weights=np.where(np.arange(300) == 5, -1.0, 1.0))
    with pytest.raises(ValueError, match=r"one response|one value per row"):
        fit_model(name, X, np.column_stack([y, y, y]))
    with pytest.raises(TypeError, match="Moments"):
        fit_model(name, lw.Moments(), None)
