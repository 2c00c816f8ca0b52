"""Sparse matrices and factors give the fit of the same columns in a dense array."""

import pickle
import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import leastwise as lw
from support.sparse import assert_close, mixed, one_hot

MODELS = {
    "ols": lw.ols,
    "ols HC3": partial(lw.ols, se="HC3"),
    "ols min_norm": partial(lw.ols, aliased="min_norm"),
    "ridge": lw.ridge,
    "ridge by folds": partial(lw.ridge, folds=3),
    "lasso": partial(lw.lasso, folds=3),
    "elastic_net": partial(lw.elastic_net, penalty=0.01),
    "pcr": partial(lw.pcr, components=8),
    "bayes": lw.bayes,
    "robust": lw.robust,
    "quantile": partial(lw.quantile, q=0.4321),
    "logistic": lw.logistic,
    "firth": partial(lw.logistic, firth=True),
    "poisson": lw.poisson,
    "penalised poisson": partial(lw.poisson, penalty=0.01, l1_ratio=0.5),
}


def response(name, linear, rng):
    if name in ("logistic", "firth"):
        return (rng.logistic(size=len(linear)) < linear / 2).astype(float)
    if "poisson" in name:
        return rng.poisson(np.exp(linear / 2 + 1)).astype(float)
    return linear + rng.normal(size=len(linear))


def troubled(X, rng):
    """Add an empty column, a sum of two others, and one that is nearly full with a large offset."""
    offset = (1e6 + rng.normal(size=X.shape[0])) * (np.arange(X.shape[0]) % 50 > 0)
    extra = np.column_stack([0 * offset, X[:, [3, 4]].sum(axis=1), offset])
    return sparse.csr_array(sparse.hstack([X, sparse.csr_array(extra)]))


def assert_same_fit(found, expected, tolerance=1e-10):
    assert_close(found.coef, expected.coef, tolerance)
    assert found.aliased == expected.aliased
    if hasattr(expected, "se"):
        np.testing.assert_allclose(found.se, expected.se, 100 * tolerance)


def quietly(model, *arguments, **options):
    with warnings.catch_warnings(action="ignore", category=lw.AliasedWarning):
        return model(*arguments, **options)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("case", ["plain", "weights", "no bias", "troubled"])
def test_every_model_fits_a_sparse_matrix_as_it_does_the_dense_one(name, case):
    X, linear, rng = mixed()
    y, options = response(name, linear, rng), {"intercept": case != "no bias"}
    if case in ("weights", "troubled"):
        options["weights"] = rng.random(len(y)) * (np.arange(len(y)) % 7 > 0)
    if case == "troubled":
        X = troubled(X, rng).tocsc()
    found, expected = (quietly(MODELS[name], x, y, **options) for x in (X, X.toarray()))
    assert_same_fit(found, expected)
    assert_close(found.predict(X), expected.predict(X.toarray()))


def panel(levels=220, rows=4400, seed=1):
    rng = np.random.default_rng(seed)
    g, h = rng.permutation(np.arange(rows) % levels), rng.integers(0, 20, rows)
    table = pd.DataFrame({"x": rng.normal(size=rows), "t": 1e6 + rng.normal(size=rows)})
    table["g"], table["h"] = pd.Categorical(g), pd.Categorical(h)
    # Both are constant within a level of g, and `nest` is not zero in the last few of them.
    table["educ"], table["nest"] = rng.integers(8, 16, levels)[g], (g // 30 == 2) * 1.0
    table["w"] = rng.random(rows) + 0.1
    linear = table.x.to_numpy() / 3 + rng.normal(0, 0.3, levels)[g] + h / 40
    return table, linear, rng


def columns_of(table, terms, intercept):
    """The dense design that treatment coding gives these terms."""
    blocks, skip = [], int(intercept)
    for term in terms:
        name, _, times = term.partition(":")
        if name not in "gh":
            blocks.append(table[[name]].to_numpy(float))
            continue
        dummies = one_hot(table[name].cat.codes, len(table[name].cat.categories)).toarray()
        blocks.append(dummies[:, 1:] * table[[times]].to_numpy() if times else dummies[:, skip:])
        skip = 1
    return np.hstack(blocks)


@pytest.mark.parametrize("name", ["ols", "ols HC3", "ols min_norm", "poisson", "logistic"])
@pytest.mark.parametrize(
    ("terms", "intercept"),
    [
        (["x", "g", "t", "h", "h:x"], True),
        (["g", "x", "h"], False),
        (["educ", "nest", "x", "g"], True),
        (["g", "educ", "x"], True),
    ],
)
def test_an_eliminated_factor_gives_the_fit_of_its_dummies(name, terms, intercept):
    table, linear, rng = panel()
    table["y"] = y = response(name, linear, rng)
    formula = "y ~ " + " + ".join(terms) + ("" if intercept else " - 1")
    model = partial(quietly, MODELS[name], weights=table.w.to_numpy())
    X = columns_of(table, terms, intercept)
    expected = model(X, y, intercept=intercept)
    by_formula = model(formula, table)
    by_matrix = model(sparse.csr_array(X), y, intercept=intercept)
    for found, new in (by_formula, table[:50]), (by_matrix, sparse.csr_array(X[:50])):
        assert len(found.solution.level_root)
        assert_close(found.coef, expected.coef)
        np.testing.assert_array_equal(found.solution.aliased, expected.solution.aliased)
        np.testing.assert_allclose(found.se, expected.se, 1e-8)
        assert_close(found.cov, expected.cov, 1e-8)
        assert_close(found.predict(new), expected.predict(X[:50]))


def test_one_hot_columns_for_every_level_leave_the_last_that_has_rows_aliased():
    table, linear, _ = panel()
    X = sparse.hstack([one_hot(table.g.cat.codes, 223), one_hot(table.h.cat.codes, 20)], "csr")
    y = linear + table.w.to_numpy()
    found, expected = quietly(lw.ols, X, y), quietly(lw.ols, X.toarray(), y)
    assert found.aliased == ["x220", "x221", "x222", "x223", "x243"]
    assert_same_fit(found, expected)


def test_an_eliminated_fit_has_the_intervals_tests_and_diagnostics_of_a_dense_one():
    table, linear, rng = panel()
    table["y"] = y = linear + rng.normal(size=len(table))
    X = columns_of(table, ["x", "g", "t"], True)
    found, expected = lw.ols("y ~ x + g + t", table), lw.ols(X, y)
    assert_close(found.solution.root, expected.solution.root)
    assert found.test().statistic == pytest.approx(expected.test().statistic, 1e-9)
    assert str(expected.test()) in str(found.summary())
    bands = (fit.predict(x, interval="confidence") for fit, x in ((found, table), (expected, X)))
    assert_close(*(band.upper - band.lower for band in bands), 1e-9)
    assert_close(found.diagnostics(table).leverage, expected.diagnostics(X, y).leverage)
    clustered = lw.ols("y ~ x + g + t", table, cluster="h"), lw.ols(X, y, cluster=table.h)
    assert_close(*(fit.se for fit in clustered), 1e-8)


def test_a_fit_with_thousands_of_levels_is_small_and_survives_saving(tmp_path):
    table, linear, rng = panel(levels=3000, rows=12_000)
    table["y"] = linear + rng.normal(size=len(table))
    fit = lw.ols("y ~ x + g", table)
    within = table[["x", "y"]] - table.groupby("g", observed=True)[["x", "y"]].transform("mean")
    assert fit.coef[1] == pytest.approx(within.x @ within.y / (within.x @ within.x), 1e-12)
    assert fit.se[1] == pytest.approx(fit.sigma / np.linalg.norm(within.x), 1e-12)
    assert len(pickle.dumps(fit)) < 200 * 3000
    fit.save(tmp_path / "fit.json")
    np.testing.assert_array_equal(lw.load(tmp_path / "fit.json").se, fit.se)


@pytest.mark.parametrize("name", ["ols", "ols HC3", "lasso", "poisson"])
@pytest.mark.parametrize("container", ["list", "function", "dask"])
def test_sparse_batches_give_the_fit_of_all_rows(name, container):
    X, linear, rng = mixed()
    y = response(name, linear, rng)
    model = partial(lw.lasso, penalty=0.01) if name == "lasso" else MODELS[name]
    batches = [(X[first : first + 250], y[first : first + 250]) for first in range(0, 600, 250)]
    if container == "dask":
        array = pytest.importorskip("dask.array")
        blocks = array.from_array(X.toarray(), (250, -1)).map_blocks(sparse.csr_matrix)
        found = model(blocks, array.from_array(y, 250))
        assert_close(found.predict(blocks).compute(), found.predict(X))
    else:
        found = model(batches if container == "list" else lambda: iter(batches))
    assert_same_fit(found, model(X.toarray(), y))


def test_groups_gaps_and_cross_validation_take_sparse_rows():
    X, linear, rng = mixed()
    y, halves = linear + rng.normal(size=600), np.arange(600) // 300
    found, expected = (quietly(lw.ols, x, y, by=halves) for x in (X, X.toarray()))
    assert_close(found.coef, expected.coef)
    assert_close(*(lw.cross_validate(lw.ols, x, y, folds=3).value for x in (X, X.toarray())))
    X.data[[5, 700]] = np.nan
    found, expected = (lw.ols(x, y, missing="drop") for x in (X, X.toarray()))
    assert found.n_dropped == 2
    assert_same_fit(found, expected)
    assert_close(found.predict(X), expected.predict(X.toarray()))


def test_nearly_dependent_numbers_beside_an_eliminated_factor_keep_their_digits():
    table, linear, rng = panel()
    table["y"] = y = response("poisson", linear, rng)
    table["twin"] = table.x + 1e-4 * rng.normal(size=len(table))
    found = lw.poisson("y ~ x + g + twin", table)
    expected = lw.poisson(columns_of(table, ["x", "g", "twin"], True), y)
    assert len(found.solution.level_root)
    assert_same_fit(found, expected, 1e-9)


@pytest.mark.parametrize("level", [0, 7])
def test_a_level_of_an_eliminated_factor_with_no_events_is_separated(level):
    table, linear, rng = panel()
    table["y"] = response("poisson", linear, rng) * (table.g != level)
    with pytest.raises(lw.SeparationError, match=r"g\[7\]" if level else "g"):
        lw.poisson("y ~ x + g", table)
