import contextlib

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq, linprog
from scipy.special import expit

import leastwise as lw
from support.data import dataset
from support.reweighted import fit_model, problem, response, with_ones

units = pytest.mark.parametrize(("factor", "shift"), [(1, 0), (1e-8, 0), (1e8, 0), (1, 1e9)])


@units
def test_quasi_separation_names_its_column(factor, shift):
    i = np.arange(40)
    with pytest.raises(lw.SeparationError, match=r"(?s)column 'x1'.*quasi-complete.*firth=True"):
        lw.logistic((i >= 30) * factor + shift, np.where(i >= 30, 1, i % 2))


@units
@pytest.mark.parametrize("n", [100, 20_000])
def test_complete_separation_names_only_the_columns_needed(factor, shift, n):
    X, _ = problem("logistic", n, 6)
    with pytest.raises(lw.SeparationError, match=r"^column 'x3'.*\(complete"):
        lw.logistic(X * factor + shift, X[:, 2] > 0.3)
    with pytest.raises(lw.SeparationError, match=r"columns 'x2', 'x5' predicts"):
        lw.logistic(X * factor + shift, X[:, 1] > X[:, 4])


@pytest.mark.parametrize("name", ["logistic", "poisson"])
@pytest.mark.parametrize("n", [100, 50_000])
def test_dummies_of_one_row_each_are_found(name, n):
    X, y = problem(name, n)
    dummies = np.arange(n)[:, None] == np.flatnonzero(y == 0)[[3, 9]]
    with pytest.raises(lw.SeparationError, match=r"columns 'x4', 'x5' "):
        fit_model(name, np.column_stack([X, dummies]), y)


def test_only_card_holders_spend():
    card = dataset("AER", "CreditCard")
    with pytest.raises(lw.SeparationError, match=r"^column 'x2'.*quasi"):
        lw.logistic(card[["age", "expenditure", "income"]].to_numpy(), card["card"].to_numpy())


def test_a_response_with_one_value_has_no_fit():
    X, y = problem("logistic")
    with pytest.raises(lw.SeparationError, match="0 in every row"):
        lw.poisson(X, 0 * y)
    with pytest.raises(ValueError, match=r"same class in every row|two classes"):
        lw.logistic(X, y, weights=y)


@pytest.mark.parametrize("overlap", [1e-2, 1e-6, 1e-11])
@pytest.mark.filterwarnings("ignore::leastwise.AccuracyWarning")
def test_the_narrowest_overlap_has_a_finite_fit(overlap):
    x = np.array([-3, -2, -1, overlap, -overlap, 1, 2, 3])
    y = np.arange(8) >= 4
    fit = lw.logistic(x, y)
    expected = brentq(lambda slope: x[4:] @ expit(-slope * x[4:]) / overlap, 1, 40)
    assert_allclose(fit.coef, [0, expected], rtol=1e-6, atol=1e-10)


@pytest.mark.parametrize("n", [300, 15_000])
@pytest.mark.parametrize("name", ["logistic", "poisson"])
@pytest.mark.parametrize("size", [1e4, 1e9, 1e12])
@pytest.mark.filterwarnings("ignore::leastwise.AccuracyWarning")
def test_a_far_row_that_is_predicted_well_changes_nothing(name, size, n):
    X, y = problem(name, n)
    fit = fit_model(name, np.vstack([X, [-size, 0, 0]]), np.append(y, 0))
    expected = fit_model(name, X, y)
    assert_allclose(fit.coef, expected.coef, rtol=1e-8)
    assert_allclose(fit.se, expected.se, rtol=1e-7)


@pytest.mark.filterwarnings("ignore::leastwise.AccuracyWarning")
def test_a_strong_effect_is_not_separation():
    x = [0, 0, 1, 1]
    fit = lw.logistic(x, [0, 1, 0, 1], weights=[1e12, 1, 1, 1e12])
    assert_allclose(fit.coef, np.log([1e-12, 1e24]), rtol=1e-9)
    assert_allclose(lw.poisson(x, [0, 1, 1e12, 1e12]).coef, np.log([0.5, 2e12]), rtol=1e-9)


def has_a_direction_of_recession(name, design, y):
    free = np.ones(len(y), bool) if name == "logistic" else y == 0
    margins = design[free] * np.where(y[free] > 0, 1, -1)[:, None]
    best = linprog(
        -margins.sum(axis=0),
        A_ub=-margins,
        b_ub=np.zeros(free.sum()),
        A_eq=design[~free],
        b_eq=np.zeros((~free).sum()),
        bounds=(-1, 1),
    )
    return best.fun < -1e-6


@pytest.mark.filterwarnings("ignore::leastwise.AliasedWarning")
@pytest.mark.parametrize("name", ["logistic", "poisson"])
@pytest.mark.filterwarnings("ignore::leastwise.AccuracyWarning")
def test_the_verdict_is_that_of_a_linear_programme(name):
    verdicts = []
    for seed in range(150):
        rng = np.random.default_rng(seed)
        shape = rng.integers(8, 40), rng.integers(1, 5)
        X = rng.integers(-1, 2, shape) if seed % 2 else rng.standard_normal(shape)
        y = response(name, np.minimum(X @ rng.normal(0, 2, shape[1]) - 2, 8), rng)
        y[:2] = 0, 1
        verdicts.append(has_a_direction_of_recession(name, with_ones(X), y))
        with pytest.raises(lw.SeparationError) if verdicts[-1] else contextlib.nullcontext():
            fit_model(name, X, y)
    assert 10 < sum(verdicts) < 140


def with_a_remote_group(distance):
    """A group of two rows, one of each class, that the slope alone predicts with near certainty."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal(200)
    y = response("logistic", 2 * x, rng)
    common = lw.logistic(x, y).coef
    remote = np.array([5 - distance, 5 + distance]) / common[1]
    return np.column_stack([np.append(x, remote), np.arange(202) >= 200]), np.append(y, [0, 1])


@pytest.mark.parametrize("distance", [10, 20, 26, 30])
def test_a_group_that_is_nearly_certain_has_a_finite_fit(distance):
    X, y = with_a_remote_group(distance)
    fit = lw.logistic(X, y)
    # The group's term balances its two rows.
    assert abs(fit.coef[0] + (X[200:] @ fit.coef[1:]).mean()) < 1e-7 * fit.se[2]


@pytest.mark.parametrize("distance", [10, 30, 60])
def test_separation_is_found_beside_a_group_that_is_nearly_certain(distance):
    X, y = with_a_remote_group(distance)
    X[200:, 0] += 20
    events = np.isin(np.arange(202), np.flatnonzero(y)[:3])
    with pytest.raises(lw.SeparationError, match="column 'x3'"):
        lw.logistic(np.column_stack([X, events]), y)


@pytest.mark.parametrize("design", ["cubic in years", "nearly equal columns"])
@pytest.mark.filterwarnings("ignore::leastwise.AccuracyWarning")
def test_very_uneven_weights_do_not_change_whether_there_is_a_maximum(design):
    # Some of these overshoot to where only a few rows have any working weight.
    for seed in range(1000, 1600):
        rng = np.random.default_rng(seed)
        if design == "cubic in years":
            t = rng.integers(-20, 26, (15, 1)).astype(float)
            X, tame = (t + 2000) ** [1, 2, 3], (t / 10) ** [1, 2, 3]
        else:
            tame = rng.standard_normal((30, 6))
            X = tame[:, :1] + np.r_[0, [1e-6] * 5] * tame
        y = rng.logistic(size=len(X)) < 2 * tame[:, 0]
        weights = rng.lognormal(0, 3, len(X))
        signed = with_ones(tame) * (2 * y - 1)[:, None]
        if linprog(-signed.sum(axis=0), -signed, np.zeros(len(y)), bounds=(-1, 1)).fun < -1e-6:
            with pytest.raises(lw.SeparationError if y.std() else ValueError):
                lw.logistic(X, y, weights=weights)
        else:
            residuals = lw.logistic(X, y, weights=weights).residuals(X, y)
            assert_allclose((weights * residuals) @ with_ones(tame) / weights.sum(), 0, atol=1e-6)
