"""Penalised and bounded fits, against their optimality conditions and against folds by hand."""

import dask.array
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import leastwise as lw
from support.glm import FAMILIES, SCALAR, fit, problem, violation

every_family = pytest.mark.parametrize("name", FAMILIES)


@every_family
@pytest.mark.parametrize("l1_ratio", [0, 0.4, 1])
def test_one_penalty_meets_the_optimality_conditions(name, l1_ratio):
    X, y = problem(name, p=8)
    weights, factors = np.linspace(0.2, 3, 300), np.array([0, 1, 2, 1, 1, 0.5, 1, 1])
    for penalty in 0.3, 0.01, 1e-5:
        options = {"penalty": penalty, "l1_ratio": l1_ratio, "weights": weights}
        found = fit(name, X, y, **options, penalty_factor=factors)
        assert violation(name, X, y, found.coef, **options, factors=factors) < 1e-9
        assert_allclose(found.e_in, found.e_out(X, y, weights=weights).value, rtol=1e-9)
        assert not hasattr(found, "se")


@pytest.mark.parametrize("name", ["logit", "probit", "poisson", "tweedie", "multinomial"])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("shape", [(400, 12), (40, 70)])
def test_a_whole_path_meets_them(name, l1_ratio, shape):
    X, y = problem(name, *shape)
    path = lw.glm_path(X, y, **FAMILIES[name] or {"family": name}, l1_ratio=l1_ratio)
    if l1_ratio:
        assert path.n_selected[0] == 0 < path.n_selected[1]
    for penalty, coef in list(zip(path.penalties, path.coef, strict=True))[::7]:
        assert violation(name, X, y, coef, penalty, l1_ratio) < 1e-9


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_many_classes_meet_them(l1_ratio):
    X, y = problem("multinomial", 500, 6, classes=15)
    found = lw.multinomial(X, y, penalty=0.003, l1_ratio=l1_ratio)
    assert found.coef.shape == (7, 15)
    assert violation("multinomial", X, y, found.coef, 0.003, l1_ratio) < 1e-9
    assert_allclose(found.predict(X).sum(axis=1), 1)


@pytest.mark.parametrize("name", ["logit", "poisson", "multinomial"])
def test_many_rows_meet_them(name):
    X, y = problem(name, 15_000)
    found = fit(name, X, y, penalty=0.002, l1_ratio=0.5)
    assert violation(name, X, y, found.coef, 0.002, 0.5) < 1e-9


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.sampled_from([name for name in SCALAR if " i" not in name]),
    st.sampled_from([0, 1e-3, 0.1]),
    st.sampled_from([0, 0.5, 1]),
    st.integers(0, 1000),
)
def test_bounded_fits_meet_them(name, penalty, l1_ratio, seed):
    X, y = problem(name, 150, 7, seed)
    rng = np.random.default_rng(seed)
    lower = rng.choice([-np.inf, -0.1, 0, 0.05], 7)
    upper = np.maximum(lower, rng.choice([np.inf, 0.2, 0, -0.05], 7))
    offset = rng.normal(0, 0.3, 150)
    options = {"penalty": penalty, "l1_ratio": l1_ratio, "bounds": (lower, upper), "offset": offset}
    found = fit(name, X, y, **options)
    assert violation(name, X, y, found.coef, **options) < 1e-9
    on_bound = (found.coef[1:] == lower) | (found.coef[1:] == upper)
    assert found.at_bounds == tuple(np.array(found.names[1:])[on_bound])


@every_family
def test_the_columns_units_do_not_matter(name):
    X, y = problem(name)
    scales, options = np.array([1e8, 1e-8, 1, 1]), {"penalty": 0.02, "l1_ratio": 0.5}
    moved = X * scales + [0, 0, 1e9, 0]
    expected = fit(name, X, y, **options).predict(X)
    assert_allclose(fit(name, moved, y, **options).predict(moved), expected, rtol=1e-8)


@pytest.mark.parametrize("size", [1e-8, 1e8])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_the_gaussian_family_is_the_elastic_net(size, l1_ratio):
    X, y = problem("gaussian")
    options = {"penalty": 0.1 * size if l1_ratio == 1 else 1e-9, "l1_ratio": l1_ratio}
    expected = lw.elastic_net(X, y * size, **options)
    assert_allclose(lw.glm(X, y * size, **options).coef, expected.coef, rtol=1e-8)


def test_copies_of_a_column_share_a_ridge_and_leave_a_lasso_optimal():
    X, y = problem("logit")
    X = np.column_stack([X, X[:, 0], np.full(300, 3.0)])
    for penalty in 1e-2, 1e-8:
        ridge = lw.logistic(X, y, penalty=penalty)
        assert_allclose(ridge.coef[1], ridge.coef[5], rtol=1e-6)
        assert ridge.aliased == ["x6"]
        lasso = lw.logistic(X, y, penalty=penalty, l1_ratio=1)
        assert violation("logit", X[:, :5], y, lasso.coef[:6], penalty, 1) < 1e-9


@pytest.mark.parametrize("name", ["logit", "probit", "poisson", "multinomial"])
def test_a_penalty_cures_separation_unless_the_column_is_free(name):
    X, y = problem(name)
    X[:, 3] = (y == 0) & (np.arange(300) % 5 == 0)
    assert violation(name, X, y, fit(name, X, y, penalty=1e-7).coef, 1e-7, 0) < 1e-9
    for l1_ratio in 0, 1:
        with pytest.raises(lw.SeparationError, match="column 'x4'"):
            fit(name, X, y, penalty=0.01, l1_ratio=l1_ratio, penalty_factor={"x4": 0})


def test_a_bound_cures_separation_only_on_its_own_side():
    X, y = problem("logit")
    X[:, 3] = (y == 0) & (np.arange(300) % 5 == 0)
    assert lw.logistic(X, y, bounds=({"x4": -3}, None)).coef[4] == -3
    with pytest.raises(lw.SeparationError, match="column 'x4'"):
        lw.logistic(X, y, bounds=(None, {"x4": 3}))


@pytest.mark.parametrize("name", ["logit", "gamma", "multinomial"])
def test_cross_validation_is_that_of_fits_to_each_fold(name):
    X, y = problem(name)
    folds, weights, penalties = np.arange(300) % 3, np.linspace(1, 2, 300), [0.3, 0.03, 0.003]
    options = {"l1_ratio": 0.5, "weights": weights}
    found = fit(name, X, y, penalty=penalties, folds=folds, **options)
    expected = np.zeros(3)
    for k, penalty in enumerate(penalties):
        for test in (folds == fold for fold in range(3)):
            rest = fit(
                name, X[~test], y[~test], penalty=penalty, l1_ratio=0.5, weights=weights[~test]
            )
            error = rest.e_out(X[test], y[test], weights=weights[test]).value
            expected[k] += error * weights[test].sum() / weights.sum()
    assert_allclose(found.cv.error, expected, rtol=1e-8)
    assert found.penalty == penalties[expected.argmin()]

    blocks = dask.array.from_array(X, ((100, 1, 199), -1))
    with dask.config.set(scheduler="sync"):
        batched = fit(name, blocks, y, penalty=penalties, folds=folds, **options)
    assert_allclose(batched.cv.error, expected, rtol=1e-8)
    assert_allclose(batched.coef, found.coef, atol=1e-8)


def test_raw_slopes_of_many_rows_are_optimal_and_a_late_gap_is_named():
    X, y = problem("logit", 15_000)
    X[7777, 3] = 1e4
    found = lw.logistic(X, y, penalty=0.01, standardize=False)
    assert violation("logit", X, y, found.coef, 0.01, 0, factors=1 / X.var(axis=0)) < 1e-9
    for values, name in (X[:, 1], "column 'x2'"), (y, "'y'"):
        kept, values[7777] = values[7777], np.nan
        with pytest.raises(ValueError, match=f"{name} is NaN in row 7777"):
            lw.poisson(X, y, penalty=0.01, standardize=False)
        values[7777] = kept


def test_every_fold_has_its_share_of_a_rare_class():
    X, _ = problem("logit", 100)
    for seed in range(8):
        y = np.isin(np.arange(100), np.random.default_rng(seed).choice(100, 2, replace=False))
        found = lw.logistic(X, y, penalty=[1, 0.1], folds=2, seed=seed)
        assert np.isfinite(found.cv.error).all()


def test_a_penalised_theta_maximises_the_likelihood_of_its_own_fit():
    from scipy.optimize import minimize_scalar
    from scipy.stats import nbinom

    X, y = problem("negative_binomial")
    found = lw.glm(X, y, family="negative_binomial", penalty=0.05, l1_ratio=1)
    mean = found.predict(X)
    best = minimize_scalar(lambda t: -nbinom.logpmf(y, t, t / (t + mean)).sum(), bounds=(0.1, 50))
    assert_allclose([found.theta, found.loglik], [best.x, -best.fun], rtol=1e-5)
    tuned = lw.glm(X, y, family="negative_binomial", penalty=None, l1_ratio=1, folds=3)
    held = lw.glm(
        X, y, family="negative_binomial", theta=tuned.theta, penalty=tuned.penalty, l1_ratio=1
    )
    assert_allclose(tuned.coef, held.coef, atol=1e-9)


def test_the_thread_count_changes_no_bit():
    X, y = problem("logit", 6000, 25)
    try:
        paths = []
        for threads in 1, 3:
            lw.set_threads(threads)
            paths.append(lw.glm_path(X, y, family="binomial").coef)
    finally:
        lw.set_threads(None)
    assert_array_equal(*paths)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"l1_ratio": 1}, "no effect without a penalty"),
        ({"penalty": 0.1, "se": "HC1"}, "no standard errors"),
        ({"penalty": 0.1, "firth": True}, "cannot go with a penalty"),
        ({"bounds": (1, 0)}, "No slope of 'x1' lies between 1.0 and 0.0"),
        ({"bounds": ({"z": 0}, None)}, "names 'z'"),
        ({"bounds": ([0, 0], None)}, "one number for each of the 4 columns"),
    ],
)
def test_options_that_conflict_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        lw.logistic(*problem("logit"), **options)
