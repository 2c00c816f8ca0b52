from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import leastwise as lw
from support.data import dataset
from support.exact import as_fractions, exact_solve
from support.reweighted import check_loss, least_check_loss, problem, with_ones

DESIGNS = {
    "normal": lambda rng, n: rng.standard_normal((n, 4)),
    "grid": lambda rng, n: rng.integers(0, 3, (n, 4)).astype(float),
    "factor": lambda rng, n: (rng.permutation(n)[:, None] % 5 == np.arange(4)).astype(float),
    "rare dummies": lambda rng, n: np.column_stack(
        [rng.standard_normal(n), *(rng.permutation(n) < count for count in (1, 2, 5))]
    ),
    "heavy tails": lambda rng, n: rng.standard_cauchy((n, 4)),
}
RESPONSES = {
    "cauchy": lambda rng, linear: linear + rng.standard_cauchy(len(linear)),
    "three values": lambda rng, linear: rng.integers(0, 3, len(linear)).astype(float),
    "rounded": lambda rng, linear: np.round(linear + rng.standard_normal(len(linear))),
    "censored": lambda rng, linear: np.maximum(linear + rng.standard_normal(len(linear)) - 1, 0),
    "mostly exact": lambda rng, linear: linear + (rng.permutation(len(linear)) % 3 == 0),
}


@pytest.mark.parametrize("n", [24, 200, 1500])
@pytest.mark.parametrize("kind", RESPONSES)
@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.filterwarnings("ignore::leastwise.InferenceWarning")
def test_the_objective_is_the_linear_programmes(design, kind, n):
    rng = np.random.default_rng([n, len(design), len(kind)])
    X = DESIGNS[design](rng, n)
    y = RESPONSES[kind](rng, X @ [1, -2, 0, 1])
    for q, weights in [(0.5, np.ones(n)), (0.97, np.ones(n)), (0.2, rng.lognormal(size=n))]:
        fit = lw.quantile(X, y, q=q, weights=weights)
        expected = least_check_loss(with_ones(X), y, q, weights)
        assert_allclose(
            check_loss(y - fit.predict(X), q, weights), expected, rtol=1e-10, atol=1e-11
        )
        assert_allclose(fit.check_loss * weights.sum(), expected, rtol=1e-10, atol=1e-11)


@pytest.mark.parametrize("q", [0.001, 0.5, 0.9])
@pytest.mark.parametrize("design", ["normal", "rare dummies", "heavy tails"])
@pytest.mark.filterwarnings("ignore::leastwise.InferenceWarning")
def test_a_large_fit_is_a_vertex_with_feasible_duals(design, q):
    rng = np.random.default_rng(3)
    X = DESIGNS[design](rng, 100_000)
    y = X.sum(axis=1) + rng.standard_t(2, 100_000) * (1 + (X[:, 0] > 0))
    residuals = lw.quantile(X, y, q=q).residuals(X, y)
    through, others = np.split(np.argsort(np.abs(residuals)), [5])
    assert np.abs(residuals[through]).max() < 1e-9
    pull = with_ones(X[others]).T @ (q - (residuals[others] < 0))
    duals = np.linalg.solve(with_ones(X[through]).T, -pull)
    assert (duals >= q - 1 - 1e-7).all() and (duals <= q + 1e-7).all()


@pytest.mark.parametrize("n", [40, 40_000])
@pytest.mark.parametrize("factor", [1, 3e-8, 7e8])
def test_among_equal_optima_each_group_gets_its_lower_median(n, factor):
    y = np.random.default_rng(4).standard_normal(n)
    group = np.arange(n) % 4
    X = (group[:, None] == [1, 2, 3]) * factor
    expected = [np.quantile(y[group == k], 0.5, method="inverted_cdf") for k in range(4)]
    assert_allclose(lw.lad(X, y).predict(X[:4]), expected, atol=1e-12)


@pytest.mark.parametrize("factor", [1, 1e-8, 1e8])
def test_engels_slope_has_no_units(factor):
    engel = dataset("quantreg", "engel") * factor
    fit = lw.lad(engel["income"].to_numpy(), engel["foodexp"].to_numpy())
    assert_allclose(fit.coef[1], 0.560180551209, rtol=1e-11)


@pytest.mark.parametrize("n", [100, 15_000])
@pytest.mark.parametrize("size", [1e15, 1e30, 1e300])
def test_the_size_of_an_outlier_does_not_matter(n, size):
    X, y = problem("quantile", n)
    mild, gross = (np.where(np.arange(n) % 20 == 3, value, y) for value in (1e3, size))
    assert_allclose(lw.lad(X, gross).coef, lw.lad(X, mild).coef, rtol=1e-10)


def test_whole_weights_repeat_rows():
    X, y = problem("quantile")
    counts = np.arange(300) % 4
    repeated = lw.quantile(np.repeat(X, counts, axis=0), np.repeat(y, counts), q=0.7)
    assert_allclose(lw.quantile(X, y, q=0.7, weights=counts).coef, repeated.coef, rtol=1e-11)


def test_several_quantiles_are_the_separate_fits():
    X, y = problem("quantile")
    quantiles = [0.9, 0.1, 0.5]
    fit = lw.quantile(X, y, q=quantiles)
    assert_allclose(fit.e_out(X, y, loss="check").value, fit.check_loss)
    band = fit.predict(X, interval="confidence")
    for k, q in enumerate(quantiles):
        alone = lw.quantile(X, y, q=q)
        for figure in ("coef", "se", "cov", "pvalues", "e_in", "check_loss"):
            assert_allclose(getattr(fit, figure)[..., k], getattr(alone, figure), rtol=1e-10)
        assert_allclose(band.upper[:, k], alone.predict(X, interval="confidence").upper)
    assert "q=0.9" in str(fit.summary())
    assert lw.quantile(X, y, q=[0.5]).coef.shape == (4, 1)


def test_errors_are_unknown_where_neighbouring_quantiles_coincide():
    X, _ = problem("quantile")
    with pytest.warns(lw.InferenceWarning):
        fit = lw.lad(X, np.where(np.arange(300) % 5, 1, np.arange(300) % 3))
    assert_allclose(fit.coef, [1, 0, 0, 0], atol=1e-14)
    assert np.isnan(fit.se).all()
    assert "neighbouring quantiles coincide" in " ".join(str(fit.summary()).split())


def test_errors_can_be_skipped():
    X, y = problem("quantile")
    fit = lw.lad(X, y, se="none")
    assert_array_equal(fit.coef, lw.lad(X, y).coef)
    assert np.isnan(fit.se).all()
    assert "not computed" in str(fit.summary())


@pytest.mark.parametrize("q", [0, 1, 50, np.nan, [], [0.5, 1.5], [0.5, 0.5], "0.5", [[0.5]], True])
def test_a_bad_quantile_is_refused(q):
    with pytest.raises(ValueError, match=r"^q "):
        lw.quantile([1, 2, 3], [1, 2, 4], q=q)


@pytest.mark.parametrize("factor", [1e-200, 1e200])
def test_the_unit_of_the_weights_does_not_matter(factor):
    X, y = problem("quantile")
    weights = 1.0 + np.arange(300) % 3
    fit, expected = lw.lad(X, y, weights=weights * factor), lw.lad(X, y, weights=weights)
    assert_allclose([fit.coef, fit.se], [expected.coef, expected.se], rtol=1e-9)


@pytest.mark.parametrize("q", [0.1, 0.5, 0.99])
@pytest.mark.filterwarnings("ignore::leastwise.InferenceWarning")
def test_counts_in_many_uneven_groups_get_each_groups_quantile(q):
    rng = np.random.default_rng(5)
    group = np.minimum(rng.zipf(1.7, 30_000), 25) - 1
    y = rng.poisson(1 + group % 4).astype(float)
    fit = lw.quantile(group[:, None] == np.arange(1, 25), y, q=q)
    expected = [np.quantile(y[group == k], q, method="inverted_cdf") for k in range(25)]
    assert_allclose(fit.predict(np.eye(25)[:, 1:]), expected, atol=1e-10)


@pytest.mark.parametrize("q", [1e-6, 0.001, 0.5, 0.999])
@pytest.mark.parametrize("seed", range(5))
def test_a_cubic_in_years_ends_on_a_vertex_that_is_optimal_in_exact_arithmetic(q, seed):
    years = np.arange(1980.0, 2026)
    X = np.column_stack([years, years**2, years**3])
    y = (years - 2000) ** 2 / 100 + np.random.default_rng(seed).standard_t(3, len(years))
    fit = lw.quantile(X, y, q=q, se="none")
    on = np.argsort(np.abs(fit.residuals(X, y)))[:4]
    design, y, q = as_fractions(with_ones(X)), as_fractions(y), Fraction(q)
    coef = exact_solve(design[on], y[on])[:, 0]
    duals = np.array([q - (r < 0) if r else 0 for r in y - design @ coef])
    needed = exact_solve(design[on].T, -duals @ design)
    assert ((q - 1 <= needed) & (needed <= q)).all()
    assert_allclose(fit.coef, coef.astype(float), rtol=1e-8)


@pytest.mark.parametrize("n", [2000, 5000, 30_000])
@pytest.mark.parametrize("outliers", [1, 2, 5, 30])
@pytest.mark.filterwarnings("ignore::leastwise.InferenceWarning")
def test_long_data_with_all_but_a_few_rows_on_one_plane_give_that_plane(n, outliers):
    rng = np.random.default_rng(n)
    X = rng.integers(0, 2, (n, 5)).astype(float)
    y = 3 + X @ [2, -1, 0, 4, 1]
    y[rng.choice(n, outliers, replace=False)] += 500
    for fit in lw.lad(X, y), lw.quantile(X, y, q=0.8), lw.robust(X, y, loss="tukey"):
        assert_allclose(fit.coef, [3, 2, -1, 0, 4, 1], atol=1e-10)
