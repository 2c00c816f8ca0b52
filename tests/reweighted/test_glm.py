import dask.array
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, gammaln, xlogy

import leastwise as lw
from support.data import dataset
from support.reweighted import fit_model, problem, with_ones


def test_a_bias_alone_estimates_heads_over_flips():
    flips = np.array(list("HHTHTHHHTH"))
    fit = lw.logistic(np.empty((10, 0)), flips, event="H")
    assert_allclose(fit.predict(np.empty((1, 0))), [7 / 10], rtol=1e-14)
    assert_allclose(fit.se, [(10 * 0.7 * 0.3) ** -0.5], rtol=1e-9)
    assert_allclose(fit.loglik, 7 * np.log(0.7) + 3 * np.log(0.3), rtol=1e-14)


def test_the_event_is_the_later_class_unless_named():
    default = dataset("ISLR", "Default")
    x, y = default["balance"].to_numpy(), default["default"].to_numpy()
    fit = lw.logistic(x, y)
    assert_allclose(fit.coef, [-10.651330621, 0.0054989169349], rtol=1e-10)
    assert fit.event == "Yes"
    assert "'Yes', against 'No'" in str(fit.summary())
    assert_allclose(lw.logistic(x, y, event="No").coef, -fit.coef, rtol=1e-12)


@pytest.mark.filterwarnings("ignore::leastwise.AccuracyWarning")
def test_means_keep_their_digits_in_the_tails():
    linear = np.concatenate([np.linspace(-700, 700, 1001), np.linspace(-2, 2, 1001)])
    none = np.empty((2, 0))
    coin, count = lw.logistic(none, [0, 1], offset=[0, 0]), lw.poisson(none, [1, 1], offset=[0, 0])
    rows = np.empty((len(linear), 0))
    assert_allclose(coin.predict(rows, offset=linear), expit(linear), rtol=1e-15)
    assert_allclose(count.predict(rows, offset=linear), np.exp(linear), rtol=1e-15)
    assert_allclose(coin.predict(none, offset=[-1e300, 1e300]), [0, 1], atol=0)
    for eta in (-800, -30, 0.3, 30):
        loss = coin.e_out(none, [1, 1], offset=[eta, eta]).value
        assert_allclose(loss, 2 * np.logaddexp(0, -eta), rtol=1e-14)


@pytest.mark.parametrize("size", [0.37, 1, 20, 1e3])
def test_the_poisson_likelihood_holds_for_any_response(size):
    X, y = problem("poisson")
    y *= size
    fit = lw.poisson(X, y)
    mean = fit.predict(X)
    assert_allclose(fit.loglik, np.sum(xlogy(y, mean) - mean - gammaln(y + 1)), rtol=1e-12)
    assert_allclose(fit.null_deviance, 2 * np.sum(xlogy(y, y / y.mean())), rtol=1e-12)


@pytest.mark.parametrize("name", ["logistic", "firth", "poisson"])
def test_whole_weights_repeat_rows(name):
    X, y = problem(name)
    counts = np.arange(300) % 4
    fit = fit_model(name, X, y, weights=counts)
    repeated = fit_model(name, np.repeat(X, counts, axis=0), np.repeat(y, counts))
    for figure in ("coef", "se", "deviance", "null_deviance", "loglik", "e_in"):
        assert_allclose(getattr(fit, figure), getattr(repeated, figure), rtol=1e-8)


@pytest.mark.parametrize("name", ["logistic", "firth", "poisson"])
@pytest.mark.parametrize("n", [300, 15_000])
def test_an_offset_is_a_coefficient_held_fixed(name, n):
    X, y = problem(name, n)
    fit = fit_model(name, X, y, offset=1000 + 30 * X[:, 0])
    assert_allclose(fit.coef, fit_model(name, X, y).coef - [1000, 30, 0, 0], rtol=1e-9)
    with pytest.raises(ValueError, match="offset"):
        fit.predict(X)


def test_rates_that_span_many_magnitudes_keep_their_digits():
    x = np.arange(40.0)
    y = np.random.default_rng(0).poisson(np.exp(x - 5)).astype(float)
    X = np.column_stack([x, x * x, x % 3])
    fit = lw.poisson(X, y)
    mean = fit.predict(X)
    # QR is accurate on rows in decreasing order of weight.
    basis, triangle = np.linalg.qr((with_ones(X) * np.sqrt(mean)[:, None])[::-1])
    assert_allclose(fit.se, np.linalg.norm(np.linalg.inv(triangle), axis=1), rtol=1e-8)
    assert np.abs(basis.T @ ((y - mean) / np.sqrt(mean))[::-1]).max() < 1e-6


def test_firth_adds_a_half_to_each_cell_of_a_table():
    i = np.arange(40)
    fit = lw.logistic(i >= 30, np.where(i >= 30, 1, i % 2), firth=True)
    assert_allclose(fit.coef, [0, np.log(10.5 / 0.5)], atol=1e-10)


@pytest.mark.parametrize("n", [12, 200, 15_000])
@pytest.mark.filterwarnings("ignore::leastwise.AccuracyWarning")
def test_firth_solves_the_adjusted_score_under_complete_separation(n):
    X, _ = problem("logistic", n)
    y = X[:, 0] + X[:, 1] > 0.1
    mean = lw.logistic(X, y, firth=True).predict(X)
    basis, triangle = np.linalg.qr(with_ones(X) * np.sqrt(mean * (1 - mean))[:, None])
    score = with_ones(X).T @ (y - mean + (basis**2).sum(axis=1) * (0.5 - mean))
    assert np.abs(np.linalg.solve(triangle.T, score)).max() < 1e-8


def test_a_negative_count_is_named():
    with pytest.raises(ValueError, match=r"negative, but is -1 in row 2"):
        lw.poisson([1, 2, 3, 4], [1, 0, -1, 2])
    fit = lw.poisson([1, 2, 3, 4], [1, 0, -1, 2], weights=[1, 1, 0, 1])
    with pytest.raises(ValueError, match="negative"):
        fit.e_out([1, 2], [1, -1])


def in_batches(name, X, y, **options):
    chunks = ((1, 49, 0, 140, 110), -1)
    return fit_model(name, dask.array.from_array(X, chunks), y, **options)


@pytest.mark.parametrize("name", ["logistic", "firth", "poisson"])
def test_passes_over_batches_give_the_fit_in_memory(name):
    X, y = problem(name)
    options = {"weights": np.linspace(1, 2, 300), "offset": np.linspace(-1, 1, 300)}
    fit, expected = in_batches(name, X, y, **options), fit_model(name, X, y, **options)
    for figure in ("coef", "se", "n", "deviance", "null_deviance", "loglik"):
        assert_allclose(getattr(fit, figure), getattr(expected, figure), rtol=1e-10)


@pytest.mark.parametrize("name", ["logistic", "poisson"])
def test_passes_over_batches_find_separation(name):
    X, y = problem(name)
    X[:, 1] = (y == 0) & (np.arange(300) % 9 == 0)
    with pytest.raises(lw.SeparationError, match=r"^column 'x2'"):
        in_batches(name, X, y)
