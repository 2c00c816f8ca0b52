"""`bounds=` and `frequency=` in the models that are not GLMs."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import lsq_linear, nnls

import leastwise as lw
from support.glm import problem, violation
from support.reweighted import with_ones


@pytest.mark.parametrize("shape", [(200, 30), (30, 29), (20, 60)])
def test_non_negative_least_squares_agrees_with_scipy(shape):
    X, y = problem("gaussian", *shape)
    expected, norm = nnls(X, y)
    fit = lw.ols(X, y, bounds=(0, None), intercept=False)
    assert fit.coef.min() >= 0
    assert_allclose(np.linalg.norm(fit.residuals(X, y)), norm, atol=1e-9)
    assert_allclose(fit.predict(X), X @ expected, atol=1e-9)
    assert not hasattr(fit, "se")


def test_bounds_are_met_exactly_in_any_units_and_from_moments():
    X, y = problem("gaussian", 200, 6)
    lower, upper = np.array([0, -1, 0.1, -np.inf, 0.3, 0]), np.array([1, 0, 9, -0.2, 0.31, 5])
    limits = np.append(-np.inf, lower), np.append(np.inf, upper)
    expected = lsq_linear(with_ones(X), y, limits, method="bvls", tol=1e-15).x[1:]
    scales = np.array([1e8, 1e-8, 1, 1, 3, 7])
    moved, bounds = X * scales + [0, 0, 1e9, 0, 0, 0], (lower / scales, upper / scales)
    for rows in (
        (moved, y),
        (lw.Moments().update(moved, y),),
        ([(moved[:9], y[:9]), (moved[9:], y[9:])],),
    ):
        fit = lw.ols(*rows, bounds=bounds)
        assert_allclose(fit.coef[1:] * scales, expected, atol=1e-10)
        on_bound = np.isclose(expected, lower) | np.isclose(expected, upper)
        assert fit.at_bounds == tuple(np.array(fit.names[1:])[on_bound])


@settings(max_examples=80, derandomize=True, deadline=None)
@given(
    st.sampled_from([(100, 8), (15, 90)]),
    st.sampled_from([1e-3, 0.3]),
    st.sampled_from([0, 0.5, 1]),
    st.integers(0, 1000),
)
def test_penalised_fits_within_bounds_meet_the_optimality_conditions(
    shape, penalty, l1_ratio, seed
):
    X, y = problem("gaussian", *shape, seed)
    rng = np.random.default_rng(seed)
    lower = rng.choice([-np.inf, -0.1, 0, 0.05], shape[1])
    upper = np.maximum(lower, rng.choice([np.inf, 0.2, 0, -0.05], shape[1]))
    factors = np.append([0, 0], rng.choice([1, 2], shape[1] - 2))
    options = {"penalty": penalty, "l1_ratio": l1_ratio, "bounds": (lower, upper)}
    fit = lw.elastic_net(X, y, **options, penalty_factor=factors)
    assert violation("gaussian", X, y, fit.coef, **options, factors=factors) < 1e-9


@pytest.mark.parametrize("model", [lw.ridge, lw.lasso, lw.elastic_net])
def test_a_penalty_is_chosen_within_bounds(model):
    X, y = problem("gaussian")
    fit = model(X, y, bounds=(0, None))
    assert fit.at_bounds[0] == "x2"
    assert_allclose(fit.coef, model(X, y, bounds=(0, None), penalty=fit.penalty).coef, atol=1e-10)
    assert "At a bound" in str(fit.summary())


def test_a_bound_on_a_term_holds_for_all_its_columns():
    table = {"g": list("aabbcc"), "y": [3, 5, 1, 3, 7, 9]}
    assert_allclose(lw.ols("y ~ g", table, bounds=({"g": 0}, None)).coef, [3, 0, 5])
    with pytest.raises(ValueError, match="no standard errors"):
        lw.ols("y ~ g", table, bounds=(0, None), se="HC1")


@pytest.mark.parametrize(
    ("model", "figures"),
    [
        (lw.ridge, "cv.error df_resid"),
        (lw.lasso, "cv.error df_resid"),
        (lw.elastic_net, "cv.se"),
        (lw.pcr, "cv.error explained_variance"),
        (lw.bayes, "se log_evidence"),
        (lw.robust, "se scale"),
        (lw.quantile, "se check_loss"),
        (lw.lad, "se"),
    ],
)
def test_frequencies_repeat_rows_whose_copies_share_a_fold(model, figures):
    from operator import attrgetter

    X, y = problem("gaussian")
    counts, rows = np.arange(300) % 4, {"weights": np.linspace(1, 2, 300)}
    if "cv" in figures:
        rows["folds"] = np.arange(300) % 5
    fit = model(X, y, frequency=counts, **rows)
    copies = {name: np.repeat(values, counts) for name, values in rows.items()}
    expected = model(np.repeat(X, counts, axis=0), np.repeat(y, counts), **copies)
    for figure in map(attrgetter, ["coef", "n", "e_in", *figures.split()]):
        assert_allclose(figure(fit), figure(expected), rtol=1e-6)
