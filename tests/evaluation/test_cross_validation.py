from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import leastwise as lw
from leastwise import _core
from leastwise.inputs.folds import assign_folds
from leastwise.inputs.reading import read_rows
from support.reference import close


def sample(n=90, p=3, seed=0):
    rng = np.random.default_rng(seed)
    X = np.round(rng.normal(size=(n, p)) * 1024) / 1024
    return X, X.sum(axis=1) + rng.normal(size=n), rng.uniform(0.5, 2, n)


def refitted(X, y, labels, w=None, model=lw.ols, **options):
    """Fit each fold's complement from copies of the rows."""
    w = np.ones(len(y)) if w is None else w
    total = 0
    for label in np.unique(labels):
        out = labels == label
        fit = model(X[~out], y[~out], weights=w[~out], **options)
        total = total + w[out] @ fit.residuals(X[out], y[out]) ** 2
    return total / w.sum()


def test_e_out_is_the_mean_squared_error_with_its_standard_error():
    X, y, w = sample()
    fit = lw.ols(X[:50], y[:50])
    losses = (y[50:] - fit.predict(X[50:])) ** 2
    found = fit.e_out(X[50:], y[50:])
    close([found.value, found.se, found.n], [losses.mean(), losses.std(ddof=1) / 40**0.5, 40])
    close(fit.e_out(X[50:], y[50:], weights=w[50:]).value, np.average(losses, weights=w[50:]))
    by_cluster = losses.reshape(10, 4).mean(axis=1).std(ddof=1) / 10**0.5
    close(fit.e_out(X[50:], y[50:], cluster=np.arange(40) // 4).se, by_cluster)
    close(lw.ols(X, y, weights=w).e_out(X, y, weights=w).value, lw.ols(X, y, weights=w).e_in)


def test_e_out_names_a_missing_value_or_drops_it():
    X, y, _ = sample()
    fit = lw.ols(X, y)
    X[7, 1] = np.nan
    with pytest.raises(ValueError, match="'x2' is NaN in row 7"):
        fit.e_out(X, y)
    assert fit.e_out(X, y, missing="drop").n == 89
    with pytest.raises(ValueError, match="loss must be one of 'squared'"):
        fit.e_out(X, y, missing="drop", loss="check")


@pytest.mark.parametrize(
    ("n", "p", "k"), [(90, 3, 5), (90, 3, 90), (2400, 2, 1100), (30_000, 26, 10)]
)
@pytest.mark.parametrize("intercept", [True, False])
def test_folds_from_moments_equal_refitting(n, p, k, intercept):
    X, y, w = sample(n, p)
    labels = np.random.default_rng(0).permutation(n) % k
    found = lw.cross_validate(lw.ols, X, y, folds=labels, weights=w, intercept=intercept)
    close(found.value, refitted(X, y, labels, w, intercept=intercept), 1e-11)


@pytest.mark.parametrize("folds", [5, "loo"])
def test_every_route_gives_the_same_value_and_error(folds):
    X, y, w = sample()
    w[::9] = 0
    Y = np.column_stack([y, y[::-1]])
    fast, *others = (
        lw.cross_validate(model, X, Y, folds=folds, weights=w)
        for model in (lw.ols, partial(lw.ols, solver="qr"), lambda *a, **k: lw.ols(*a, **k))
    )
    for other in others:
        close([other.value, other.se], [fast.value, fast.se])
    short = lw.cross_validate(lw.ols, X[w > 0], y[w > 0], folds=folds, weights=w[w > 0])
    close([short.value, short.se, short.n], [fast.value[0], fast.se[0], 80])


@pytest.mark.parametrize("folds", [10, "loo"])
@pytest.mark.parametrize("scale", [1e-100, 1e-8, 1e8, 1e100])
def test_units_and_offsets_cost_no_digits(folds, scale):
    X, y, _ = sample(3000)
    clean = lw.cross_validate(lw.ols, X, y, folds=folds)
    moved = X * [1e200, 1e-200, 1] + [0, 0, 1e9]
    found = lw.cross_validate(lw.ols, moved, y * scale, folds=folds)
    close([found.value / scale**2, found.se / scale**2], [clean.value, clean.se], 1e-11)


def test_a_coefficient_beyond_float64_is_refused():
    X, y, _ = sample()
    with pytest.raises(ValueError, match="float64"):
        lw.cross_validate(lw.ols, X * 1e-200, y * 1e140)


def test_a_nearly_perfect_fit_keeps_the_digits_of_its_error():
    X, y, _ = sample(3000)
    noise = np.round((y - X.sum(axis=1)) * 1024) * 2.0**-32
    expected = lw.cross_validate(lw.ols, X, noise).value
    close(lw.cross_validate(lw.ols, X, X.sum(axis=1) + noise).value, expected, 1e-8)


@pytest.mark.parametrize("folds", [np.arange(90) % 5, "loo"], ids=["five", "loo"])
def test_the_one_row_that_supports_a_column_is_not_scored(folds):
    X, y, _ = sample()
    X[:, 2] = np.arange(90) == 4
    with pytest.warns(lw.AliasedWarning, match="1 held-out row"):
        found = lw.cross_validate(lw.ols, X, y, folds=folds)
    labels, others = np.arange(90) if isinstance(folds, str) else folds, X[:, 2] == 0
    close(found.value, refitted(X[others, :2], y[others], labels[others]))


def test_wide_problems_are_refitted():
    X, y, _ = sample(12, 20)
    close(lw.cross_validate(lw.ols, X, y, folds="loo").value, refitted(X, y, np.arange(12)))
    labels = np.arange(12) % 3
    close(lw.cross_validate(lw.ols, X, y, folds=labels).value, refitted(X, y, labels))


@pytest.mark.parametrize("model", [lw.ols, lambda *a, **k: lw.ols(*a, **k)], ids=["ours", "own"])
def test_leave_one_out_leaves_out_one_copy_of_a_repeated_row(model):
    X, y, w = sample(30)
    counts = np.arange(30) % 3
    long = np.repeat(np.arange(30), counts)
    found = lw.cross_validate(model, X, y, folds="loo", weights=w, frequency=counts)
    expected = lw.cross_validate(lw.ols, X[long], y[long], folds="loo", weights=w[long])
    close([found.value, found.se, found.n], [expected.value, expected.se, 30])


def test_clusters_stay_whole_and_series_stay_contiguous():
    X, y, _ = sample()
    groups = np.random.default_rng(0).integers(0, 15, 90)
    codes = assign_folds([read_rows(X, y, options={"cluster": groups})], 4).codes
    assert all(len(set(codes[groups == g])) == 1 for g in set(groups))
    close(lw.cross_validate(lw.ols, X, y, folds=4, cluster=groups).value, refitted(X, y, codes))
    found = lw.cross_validate(lw.ols, X, y, folds="loo", cluster=groups)
    close(found.value, refitted(X, y, groups))
    thirds = np.arange(90) // 30
    close(lw.cross_validate(lw.ols, X, y, folds=3, se="HAC", lags=2).value, refitted(X, y, thirds))
    expected = refitted(X, y, thirds, model=lw.gls, covariance=lw.AR1())
    for model in (
        partial(lw.gls, covariance=lw.AR1()),
        lambda X, y: lw.gls(X, y, covariance=lw.AR1()),
    ):
        close(lw.cross_validate(model, X, y, folds=3).value, expected)


def test_a_covariance_matrix_is_split_with_its_rows():
    X, y, w = sample()
    labels = np.arange(90) % 3
    found = lw.cross_validate(lw.gls, X, y, folds=labels, covariance=np.eye(90), weights=w)
    close(found.value, refitted(X, y, labels, w))


def test_a_spline_learns_its_knots_inside_each_fold():
    X, y, _ = sample()
    table = pd.DataFrame({"x": X[:, 0], "y": y, "fold": np.arange(90) % 3})
    formula = "y ~ bs(x, df=6)"
    errors = [
        lw.ols(formula, table[table.fold != k]).e_out(table[table.fold == k]).value
        for k in range(3)
    ]
    for model in (lw.ols, lambda formula, table: lw.ols(formula, table)):
        close(lw.cross_validate(model, formula, table, folds="fold").value, np.mean(errors))


def test_a_users_function_sees_only_training_rows_and_keeps_its_own_options():
    X, y, _ = sample()
    labels = np.arange(90) % 3
    found = lw.cross_validate(lambda X, y: lw.ols(X, y, intercept=False), X, y, folds=labels)
    close(found.value, refitted(X, y, labels, intercept=False))


def test_folds_are_balanced_seeded_and_independent_of_batching():
    whole = _core.deal_folds(0, 150_003, 7, 5)
    assert np.ptp(np.bincount(whole)) <= 1
    cuts = [0, 1, 12, 70_001, 150_003]
    parts = [_core.deal_folds(a, b - a, 7, 5) for a, b in pairwise(cuts)]
    np.testing.assert_array_equal(np.concatenate(parts), whole)
    assert (whole == _core.deal_folds(0, 150_003, 7, 6)).mean() == pytest.approx(1 / 7, abs=0.01)
    assert (whole[7:] == whole[:-7]).mean() == pytest.approx(1 / 7, abs=0.01)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"folds": 1}, ValueError, "2 or more"),
        ({"folds": 2.5}, ValueError, "2 or more"),
        ({"folds": 91}, ValueError, "only 90"),
        ({"folds": np.zeros(90)}, ValueError, "two different labels"),
        ({"cluster": np.arange(90) % 3}, ValueError, "as many clusters"),
        ({"seed": -1}, ValueError, "seed"),
        ({"loss": "check"}, ValueError, "loss must be"),
        ({"se": "HC9"}, ValueError, "se must be"),
        ({"solver": "svd"}, ValueError, "solver must be"),
        ({"wieghts": 1}, TypeError, "wieghts"),
        ({"offset": np.ones(90)}, TypeError, "offset"),
    ],
)
def test_bad_options_are_refused(options, error, message):
    with pytest.raises(error, match=message):
        lw.cross_validate(lw.ols, *sample()[:2], **options)


@pytest.mark.parametrize("folds", [10, 45, "loo"])
def test_a_missing_value_is_named_by_its_row(folds):
    X, y, _ = sample()
    X[77, 0] = np.nan
    with pytest.raises(ValueError, match="'x1' is NaN in row 77"):
        lw.cross_validate(lw.ols, X, y, folds=folds)
