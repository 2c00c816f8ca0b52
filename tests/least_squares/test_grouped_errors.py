"""`by=` with sandwich errors, and on batches."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import leastwise as lw

ERRORS = [
    {},
    *({"se": f"HC{k}", "frequency": "f"} for k in range(4)),
    {"cluster": "firm", "frequency": "f"},
    {"cluster": ["firm", "t"]},
    {"se": "HAC", "time": "t", "panel": "firm"},
    {"se": "driscoll-kraay", "time": "t", "lags": 3},
]


def table_of(sizes=(120, 400, 1500), seed=0):
    """Short groups are fitted in lanes, and long ones by the ladder."""
    rng, n = np.random.default_rng(seed), sum(sizes)
    place = np.concatenate([np.arange(size) for size in sizes])
    groups = pd.Categorical(np.repeat(["mid", "low", "top"], sizes), ["low", "mid", "top"][::-1])
    table = pd.DataFrame(
        {"g": groups, "firm": place % 10, "t": place // 10, "h": rng.choice(["u", "v"], n)}
    )
    table = table.assign(
        x=rng.standard_normal(n) + 1e6, w=rng.uniform(1, 3, n), f=rng.integers(1, 4, n)
    )
    shocks = rng.standard_normal(10)[table.firm] * (1 + (table.h == "u") + table.x - 1e6)
    table = table.assign(y=table.x + shocks + rng.standard_normal(n))
    return table[rng.random(n) < 0.9].sort_values("t", kind="stable")


@pytest.mark.parametrize("options", ERRORS, ids=lambda o: str(o.get("se", o.get("cluster"))))
def test_each_group_gets_its_own_errors_from_any_source(options):
    table = table_of()
    alone = [
        lw.ols("y ~ x + h", part, weights="w", **options)
        for _, part in table.groupby("g", observed=True)
    ]
    batches = [table[:5], table[5:700], table[700:]]
    for data in table, batches, lambda: iter(batches):
        fits = lw.ols("y ~ x + h", data, by="g", weights="w", **options)
        assert fits.groups == ["top", "mid", "low"]
        for name in "coef", "se", "n", "r2":
            assert_allclose(getattr(fits, name), [getattr(fit, name) for fit in alone], rtol=1e-8)


def test_dask_and_a_single_pass_give_the_same_fits():
    table, frames = table_of(), pytest.importorskip("dask.dataframe")
    once = lw.ols("y ~ x", iter([table[:9], table[9:]]), by=["g", "h"])
    assert_allclose(once.se, lw.ols("y ~ x", table, by=["g", "h"]).se, rtol=1e-9)
    fits = lw.ols("y ~ x", frames.from_pandas(table, 3), by="g", cluster="firm")
    assert_allclose(fits.se, lw.ols("y ~ x", table, by="g", cluster="firm").se, rtol=1e-9)


def test_a_group_that_is_dropped_whole_leaves_no_gaps_in_another():
    table = table_of().sample(frac=1, random_state=0).assign(half=lambda d: np.arange(len(d)) % 2)
    first = (table.g == lw.ols("y ~ x", table, by="g").groups[0]) & (table.half == 0)
    table["y"] = table.y.mask((table.g == "low") & (table.half == 1))
    fits = lw.ols("y ~ x", table, by=["g", "half"], se="HAC", lags=2, missing="drop")
    assert_allclose(fits.se[0], lw.ols("y ~ x", table[first], se="HAC", lags=2).se, rtol=1e-8)


def test_hac_without_times_follows_each_groups_own_rows():
    table = table_of().assign(y=lambda d: d.y.where(d.f > 1))
    fits = lw.ols("y ~ x", table, by="g", se="HAC", missing="drop")
    alone = lw.ols("y ~ x", table[table.g == "low"], se="HAC", missing="drop")
    assert_allclose(fits.se[2], alone.se, rtol=1e-8)


def test_a_group_of_fewer_rows_than_terms_keeps_nothing_of_them(tmp_path):
    table = {"g": list("aaaab"), "x": [0, 1, 2, 3, 123.25], "y": [1, 3, 5, 8, 456.5]}
    for data in table, iter([pd.DataFrame(table)]):
        with pytest.warns(lw.AliasedWarning):
            fits = lw.ols("y ~ x", data, by="g")
        assert (fits.groups[1], fits.n[1], fits.status[1]) == ("b", 1, "too few rows")
        assert np.isnan(fits.predict(table)).tolist() == [False] * 4 + [True]
        other = {**table, "x": [0, 1, 2, 3, -7], "y": [1, 3, 5, 8, 9]}
        with pytest.warns(lw.AliasedWarning):
            lw.ols("y ~ x", other if data is table else iter([pd.DataFrame(other)]), by="g").save(
                tmp_path / "other"
            )
        fits.save(tmp_path / "own")
        assert json.loads((tmp_path / "own").read_text()) == json.loads(
            (tmp_path / "other").read_text()
        )


def test_a_variance_that_is_zero_by_construction_is_nan():
    table = table_of().assign(pair=lambda d: np.where(d.g == "low", d.h, d.firm.astype(str)))
    with pytest.warns(
        lw.InferenceWarning, match="1 of 3 groups, such as 'low'.* zero by construction"
    ):
        fits = lw.ols("y ~ h", table, by="g", cluster="pair")
    assert fits.status == ["ok", "ok", "no standard errors"]


def test_a_small_but_real_variance_keeps_its_digits():
    rng = np.random.default_rng(0)
    h = np.arange(400) % 2
    y = rng.standard_normal(400) * np.where(h, 1, 1e-9)
    fits = lw.ols(h, y, by=np.zeros(400), se="HC0")
    assert fits.se[0, 0] == pytest.approx(y[h == 0].std() / np.sqrt(200), rel=1e-6)


def test_a_group_predicts_only_what_its_own_rows_determine(tmp_path):
    table = {"g": list("aaaabbbb"), "h": list("uuvvuuuu"), "y": [1, 3, 11, 13, 4, 6, 4, 6]}
    for data in table, iter([pd.DataFrame(table)]):
        with pytest.warns(lw.AliasedWarning, match="1 of 2 groups"):
            lw.ols("y ~ h", data, by="g").save(tmp_path / "fits", inference=False)
        with pytest.warns(lw.AliasedWarning, match="NaN in row 3"):
            found = lw.load(tmp_path / "fits").predict({"g": list("aabb"), "h": list("uvuv")})
        assert_allclose(found, [2, 12, 5, np.nan])


@pytest.mark.parametrize("options", [{"se": "HC1"}, {"se": "HAC"}, {"cluster": "firm"}])
def test_a_row_that_is_fitted_exactly_gives_no_variance_to_its_own_term(options):
    table = table_of((60, 60, 60)).assign(
        lone=lambda d: d.groupby("g", observed=True).cumcount() == 3
    )
    with pytest.warns(lw.InferenceWarning, match="3 of 3 groups"):
        fits = lw.ols("y ~ h + lone", table, by="g", **options)
    assert set(fits.status) == {"no standard errors: 'lone[True]'"}
    with pytest.warns(lw.InferenceWarning):
        assert_allclose(fits.se[0], lw.ols("y ~ h + lone", table[table.g == "top"], **options).se)


def test_groups_with_a_factor_of_many_levels_get_their_own_errors():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"g": np.arange(4000) // 2000, "k": np.arange(4000) % 250})
    table = table.assign(x=rng.standard_normal(4000), y=rng.standard_normal(4000))
    fits = lw.ols("y ~ x + C(k)", table, by="g", se="HC2")
    assert_allclose(fits.se[1], lw.ols("y ~ x + C(k)", table[2000:], se="HC2").se, rtol=1e-9)


def test_a_sparse_matrix_gives_the_fits_of_its_dense_copy():
    rng = np.random.default_rng(0)
    X, y, g = rng.poisson(0.4, (200, 3)), rng.standard_normal(200), rng.integers(3, size=200)
    fits, dense = (lw.ols(M, y, by=g, se="HC1") for M in (sparse.csr_array(X), X))
    assert_allclose(fits.se, dense.se, rtol=1e-10)
    assert_allclose(fits.predict(sparse.csr_array(X), by=g), dense.predict(X, by=g), rtol=1e-9)
