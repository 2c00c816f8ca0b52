import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import leastwise as lw
from support.exact import with_bias
from support.reference import close

KINDS = ["classical", "HC0", "HC1", "HC2", "HC3", "HAC", "one-way", "two-way"]


def sample(n=120, p=3, seed=0):
    """Columns on a binary grid, so that shifting them is exact."""
    rng = np.random.default_rng(seed)
    X = np.round(rng.normal(size=(n, p)) * 1024) / 1024
    y = X.sum(axis=1) + rng.normal(size=n) * (1 + np.abs(X[:, 0]))
    return X, y, rng.uniform(0.5, 2, n), rng.integers(0, [n // 6, n // 4], (n, 2))


def options(kind, groups, lags=4):
    special = {
        "HAC": {"se": "HAC", "lags": lags},
        "one-way": {"cluster": groups[:, 0]},
        "two-way": {"cluster": groups},
    }
    return special.get(kind, {"se": kind})


def by_definition(kind, X, y, w, groups, lags=4, intercept=True):
    design = with_bias(X, intercept) * np.sqrt(w)[:, None]
    n, k = design.shape
    bread = np.linalg.inv(design.T @ design)
    r = y * np.sqrt(w) - design @ (bread @ (design.T @ (y * np.sqrt(w))))
    u = design * r[:, None]

    def clustered(labels):
        codes = np.unique(labels, return_inverse=True)[1]
        sums = np.array([np.bincount(codes, column) for column in u.T])
        return sums @ sums.T * sums.shape[1] / (sums.shape[1] - 1) * (n - 1) / (n - k)

    if kind == "classical":
        return bread * (r @ r) / (n - k)
    if kind == "HAC":
        kernel = 1 - np.abs(np.arange(-lags, lags + 1)) / (lags + 1)
        meat = np.array([np.convolve(column, kernel)[lags : lags + n] for column in u.T]) @ u
    elif kind == "one-way":
        meat = clustered(groups[:, 0])
    elif kind == "two-way":
        meat = clustered(groups[:, 0]) + clustered(groups[:, 1]) - clustered(groups @ [n, 1])
    else:
        slack = 1 - (design @ bread * design).sum(axis=1)
        meat = u.T / {"HC0": 1, "HC1": (n - k) / n, "HC2": slack, "HC3": slack**2}[kind] @ u
    return bread @ meat @ bread


def same_matrix(actual, expected, tolerance=1e-10):
    scale = np.sqrt(np.abs(expected.diagonal()))
    assert np.abs((actual - expected) / np.outer(scale, scale)).max() < tolerance


@pytest.mark.filterwarnings("ignore:.*two-way variance is negative")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n", "p"), [(31, 1), (1003, 17), (70_001, 8)])
@pytest.mark.parametrize("intercept", [True, False])
def test_covariances_follow_their_definitions(kind, n, p, intercept):
    X, y, w, groups = sample(n, p)
    fit = lw.ols(X, y, weights=w, intercept=intercept, **options(kind, groups))
    same_matrix(fit.cov, by_definition(kind, X, y, w, groups, intercept=intercept))


@pytest.mark.parametrize(("n", "lags"), [(50, 0), (50, 49), (3000, 700), (40_000, 9000)])
def test_hac_holds_for_short_and_long_lags(n, lags):
    X, y, w, groups = sample(n, 2)
    fit = lw.ols(X, y, weights=w, se="HAC", lags=lags)
    same_matrix(fit.cov, by_definition("HAC", X, y, w, groups, lags))


@pytest.mark.parametrize("kind", KINDS)
@given(scales=st.lists(st.sampled_from([1e-150, 1e-8, 1.0, 1e8, 1e150]), min_size=4, max_size=4))
def test_units_and_offsets_cost_no_digits(kind, scales):
    X, y, w, groups = sample()
    *columns, response = scales
    shift = np.where(np.equal(columns, 1), 1e9, 0)
    clean = lw.ols(X, y, weights=w, **options(kind, groups))
    moved = lw.ols(X * columns + shift, y * response, weights=w, **options(kind, groups))
    close(moved.se[1:] / response * columns, clean.se[1:], 1e-11)
    close(moved.test().statistic, clean.test().statistic, 1e-11)
    everything = np.eye(4)
    close(moved.test(everything).statistic, clean.test(everything).statistic, 1e-10)
    near = clean.predict(X[:5], interval="confidence")
    far = moved.predict(X[:5] * columns + shift, interval="confidence")
    close(far.upper / response, near.upper, 1e-10)


@pytest.mark.parametrize("kind", KINDS)
def test_zero_weight_is_the_same_as_deleting_the_row(kind):
    X, y, w, groups = sample()
    w[(groups[:, 0] == 3) | (np.arange(len(y)) % 5 == 0)] = 0
    kept = w > 0
    fit = lw.ols(X, y, weights=w, **options(kind, groups))
    short = lw.ols(X[kept], y[kept], weights=w[kept], **options(kind, groups[kept]))
    assert str(fit.summary()) == str(short.summary())
    close(fit.pvalues, short.pvalues)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "HAC"])
def test_frequency_is_the_same_as_repeating_the_row(kind):
    X, y, w, groups = sample()
    counts = np.arange(len(y)) % 4
    long = np.repeat(np.arange(len(y)), counts)
    fit = lw.ols(X, y, weights=w, frequency=counts, **options(kind, groups))
    expected = lw.ols(X[long], y[long], weights=w[long], **options(kind, groups[long]))
    for name in ("se", "pvalues", "loglik", "bic", "r2_adj"):
        close(getattr(fit, name), getattr(expected, name))


@pytest.mark.parametrize("kind", KINDS)
def test_an_aliased_column_leaves_the_others_as_they_were(kind):
    X, y, _, groups = sample()
    with pytest.warns(lw.AliasedWarning):
        fit = lw.ols(np.insert(X, 2, X[:, 0] - X[:, 1], axis=1), y, **options(kind, groups))
    plain = lw.ols(X, y, **options(kind, groups))
    close(fit.pvalues, np.insert(plain.pvalues, 3, np.nan))
    close(fit.test().statistic, plain.test().statistic)


@pytest.mark.parametrize("kind", KINDS)
def test_many_responses_equal_one_at_a_time(kind):
    X, y, w, groups = sample()
    Y = np.column_stack([y, 1e6 * y[::-1]])
    both = lw.ols(X, Y, weights=w, **options(kind, groups))
    for k in range(2):
        one = lw.ols(X, Y[:, k], weights=w, **options(kind, groups))
        for figure in (
            lambda f: f.cov,
            lambda f: f.pvalues,
            lambda f: f.conf_int(),
            lambda f: f.aic,
            lambda f: f.test("x1", "x2 = 1").pvalue,
            lambda f: f.predict(X[:3], interval="prediction", weights=w[:3]).lower,
            lambda f: f.e_out(X, Y if f is both else Y[:, k], weights=w).se,  # noqa: B023
        ):
            close(figure(both)[..., k], figure(one))


@pytest.mark.parametrize("kind", KINDS)
def test_results_do_not_depend_on_the_number_of_threads(kind):
    X, y, w, groups = sample(60_000, 9)
    groups[:, 0] %= 100
    try:
        results = []
        for threads in (1, 3):
            lw.set_threads(threads)
            results.append(lw.ols(X, y, weights=w, **options(kind, groups)).cov)
    finally:
        lw.set_threads(None)
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize("kind", KINDS)
def test_a_fit_keeps_nothing_of_its_rows(kind):
    X, y, w, groups = sample(20_000)
    fit = lw.ols(X, y, weights=w, **options(kind, groups))
    data = pickle.dumps(fit)
    assert len(data) < 3000
    close(pickle.loads(data).pvalues, fit.pvalues, 0)


@pytest.mark.parametrize("kind", KINDS)
def test_no_degrees_of_freedom_give_nan_and_an_exact_fit_zero(kind):
    X, y, _, groups = sample()
    groups[:4] = [[0, 0], [0, 1], [1, 0], [1, 1]]
    saturated = lw.ols(X[:4], y[:4], **options(kind, groups[:4], lags=1))
    assert np.isnan([*saturated.se, *saturated.pvalues, saturated.test().pvalue]).all()
    assert "nan" in str(saturated.summary())
    wide = lw.ols(X[:3], y[:3], **options(kind, groups[:3], lags=1))
    assert np.isnan([*wide.se, *wide.predict(X[:2], interval="confidence").upper]).all()
    assert "minimum norm" in str(wide.summary())
    exact = lw.ols(X, X @ [1, 2, 3], **options(kind, groups))
    assert not exact.se.any()
    assert not exact.pvalues[1:].any()


@pytest.mark.parametrize("kind", ["HC2", "HC3"])
def test_a_row_of_leverage_one_counts_at_the_classical_variance(kind):
    X, y, *_ = sample()
    fit = lw.ols(np.column_stack([X, np.arange(len(y)) == 0]), y, se=kind)
    rest = lw.ols(X[1:], y[1:], se=kind)
    close(fit.se[:4], rest.se)
    row = np.append(1, X[0])
    close(fit.se[4] ** 2, rest.sigma**2 + row @ rest.cov @ row)


def test_more_restrictions_than_clusters_can_support_give_nan():
    X, y, *_ = sample()
    fit = lw.ols(X, y, cluster=np.arange(len(y)) % 3)
    assert np.isfinite(fit.test("x1", "x2").statistic)
    assert np.isnan(fit.test().statistic)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"se": "hc3"}, "se must be one of"),
        ({"se": "driscoll-kraay"}, "needs time="),
        ({"lags": 2}, "only for"),
        ({"se": "HAC", "lags": -1}, "whole number"),
        ({"se": "HAC", "lags": 1.5}, "whole number"),
        ({"se": "HAC", "lags": 10**30}, "less than the number of rows"),
        ({"se": "HAC", "lags": 1, "frequency": np.ones(120)}, "time order"),
        ({"se": "HC1", "cluster": np.arange(120)}, "cannot go with"),
        ({"cluster": np.zeros(120)}, "at least two clusters"),
        ({"cluster": np.eye(120)[:, :3]}, "one or two columns"),
    ],
)
def test_bad_options_are_refused(bad, message):
    with pytest.raises(ValueError, match=message):
        lw.ols(*sample()[:2], **bad)


def test_moments_give_classical_inference_and_refuse_the_rest():
    X, y, w, _ = sample()
    moments = lw.Moments().update(X, y, w)
    assert str(lw.ols(moments).summary()) == str(lw.ols(X, y, weights=w).summary())
    with pytest.raises(ValueError, match="no rows"):
        lw.ols(moments, se="HC1")
