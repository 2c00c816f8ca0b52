"""The same values give the same fit through every container, batching and engine."""

import os
import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import dask.array
import dask.dataframe
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import leastwise as lw
from support.exact import with_bias
from support.streams import assert_same_fit, cut

ROWS = 160
TERMS = "a + g + flag + day"
MODELS = [
    partial(lw.ols, f"y ~ {TERMS}", cluster="firm"),
    partial(lw.ols, f"y ~ {TERMS}", se="HC3", weights="w"),
    partial(lw.ridge, f"y ~ {TERMS}", penalty=0.1),
    partial(lw.lasso, f"y ~ {TERMS}", folds="fold"),
    partial(lw.elastic_net, f"y ~ {TERMS}", penalty=0.05),
    partial(lw.pcr, f"y ~ {TERMS}", folds="fold"),
    partial(lw.bayes, f"y ~ {TERMS}"),
    partial(lw.logistic, f"won ~ {TERMS}"),
    partial(lw.poisson, f"visits ~ {TERMS}"),
    partial(lw.ols, f"y ~ {TERMS}", bounds=(0, None)),
    partial(lw.ols, f"y ~ {TERMS} | firm + fold", cluster="firm"),
    partial(lw.ols, "y ~ a + day", by="won", se="HC1"),
    partial(lw.iv, "y ~ g + flag + day | firm | a ~ z"),
    partial(lw.glm, f"w ~ {TERMS}", family="gamma", se="HC0"),
    partial(lw.poisson, f"visits ~ {TERMS}", penalty=0.05, l1_ratio=0.5),
    partial(lw.multinomial, "g ~ a + flag + day"),
]


def draw_table(seed):
    """Gaps come in runs, so that a batch may have no value at all in a column."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"a": rng.normal(size=ROWS), "g": rng.choice(["p", "q", "r"], ROWS)})
    table["flag"] = pd.array(rng.random(ROWS) < 0.5, "boolean")
    table["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=ROWS), "D")
    table["y"] = table.a + table.flag.to_numpy(float) + rng.normal(size=ROWS)
    table["won"] = rng.choice(["no", "yes"], ROWS)
    table["visits"] = rng.poisson(3, ROWS)
    table["w"] = rng.random(ROWS)
    table["firm"], table["fold"] = rng.integers(12, size=ROWS), rng.integers(3, size=ROWS)
    table["z"] = table.a + rng.normal(size=ROWS)
    for name in "a", "g", "flag", "day":
        start = rng.choice([0, rng.integers(ROWS)])
        table.loc[start : start + rng.integers(12), name] = None
    return table


def as_arrow(table, cuts):
    return cut(pa.Table.from_pandas(table, preserve_index=False), cuts)


def as_parquet(table, cuts, folder):
    for number, part in enumerate(as_arrow(table, cuts)):
        pq.write_table(part, os.path.join(folder, f"{number:02}.parquet"))
    return ds.dataset(folder)


CONTAINERS = {
    "pandas": lambda table, cuts, folder: cut(table, cuts),
    "pandas, read again": lambda table, cuts, folder: lambda: iter(cut(table, cuts)),
    "polars": lambda table, cuts, folder: cut(pl.from_pandas(table), cuts),
    "arrow": lambda table, cuts, folder: as_arrow(table, cuts),
    "parquet": as_parquet,
    "duckdb": lambda table, cuts, folder: duckdb.connect().from_df(table),
    "shuffled dask": lambda table, cuts, folder: (
        dask.dataframe.from_pandas(table, npartitions=len(cuts) + 1).shuffle("firm").persist()
    ),
}


@pytest.mark.parametrize("container", CONTAINERS)
@settings(max_examples=3)
@given(st.integers(0, 10**6), st.lists(st.integers(0, 12) | st.integers(0, ROWS), max_size=4))
def test_any_batches_of_any_container_give_the_fit_in_memory(container, seed, cuts):
    table = draw_table(seed)
    with tempfile.TemporaryDirectory() as folder:
        batches = CONTAINERS[container](table, sorted(cuts), folder)
        for model in MODELS:
            assert_same_fit(model(batches, missing="drop"), model(table, missing="drop"), 1e-8)


@pytest.mark.parametrize("wrap", [list, iter])
def test_a_batch_with_no_value_in_a_boolean_column_is_dropped_or_refused(wrap):
    table = draw_table(0).assign(flag=lambda t: t.flag.fillna(True).mask(t.index < 50))
    with pytest.warns(lw.DroppedRowsWarning, match="50 rows"):
        fit = lw.ols("y ~ flag", wrap(cut(table, [50])))
    means = table[50:].groupby("flag").y.mean()
    assert_allclose(fit.coef, [means[False], means[True] - means[False]])
    with pytest.raises(ValueError, match="In batch 0: column 'flag'"):
        lw.ols("y ~ flag", wrap(cut(table, [50])), missing="raise")


def ranked_table():
    """Each third has one level of `size`, so no batch shows the order by its rows."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=240), "firm": rng.integers(6, size=240)})
    sizes = ["low", "mid", "high"]
    table["size"] = pd.Categorical(np.repeat(sizes, 80), sizes, ordered=True)
    table["kind"] = rng.choice(["a", "b", "c"], 240)
    return table.assign(y=table.x + table["size"].cat.codes + rng.normal(size=240))


@pytest.mark.parametrize("container", ["pandas", "pandas, read again", "arrow", "shuffled dask"])
def test_absorbed_factors_and_groups_keep_their_declared_order(container):
    table = ranked_table()
    batches = CONTAINERS[container](table, [80, 160], None)
    dummies = pd.get_dummies(table.firm).join(pd.get_dummies(table["size"], drop_first=True))
    expected = np.linalg.lstsq(dummies.assign(x=table.x).to_numpy(float), table.y)[0][6:8]
    effects = lw.ols("y ~ x | firm + size", batches).fixed_effects["size"]
    assert list(effects) == ["low", "mid", "high"]
    assert_allclose(list(effects.values()), [0, *expected], atol=1e-12)

    cells = [(size, kind) for size in effects for kind in "abc"]
    assert list(lw.ols("y ~ x | firm + size:kind", batches).fixed_effects["size:kind"]) == cells
    assert lw.ols("y ~ x", batches, by="size:kind").groups == cells


def test_groups_that_are_a_dask_series_keep_their_declared_order():
    frame = dask.dataframe.from_pandas(ranked_table(), npartitions=3)
    assert lw.ols("y ~ x", frame, by=frame["size"]).groups == ["low", "mid", "high"]


@pytest.mark.parametrize("ordered", [False, True])
def test_absorbed_categories_may_differ_in_order_unless_the_order_has_a_meaning(ordered):
    table = ranked_table()
    batches = [
        part.assign(kind=pd.Categorical(part.kind, list(order), ordered))
        for part, order in zip(cut(table, [80, 160]), ["bac", "cab", "acb"], strict=True)
    ]
    if ordered:
        with pytest.raises(ValueError, match="'kind' declare contradictory orders"):
            lw.ols("y ~ x | firm + kind", batches)
        return
    dummies = pd.get_dummies(table.firm).join(pd.get_dummies(table.kind, drop_first=True))
    expected = np.linalg.lstsq(dummies.assign(x=table.x).to_numpy(float), table.y)[0][6:8]
    effects = lw.ols("y ~ x | firm + kind", batches).fixed_effects["kind"]
    assert effects == pytest.approx(dict(zip("abc", [0, *expected], strict=True)))


def make_frame():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(3000, 4)), columns=list("abcd"))
    table = table.assign(k=rng.integers(200, size=3000), y=1 + 2 * table.a + rng.normal(size=3000))
    expected = np.linalg.lstsq(with_bias(table[["a", "b"]].to_numpy()), table.y)[0]
    return dask.dataframe.from_pandas(table, npartitions=6), expected


def test_dask_columns_stay_paired_through_shuffles_and_fused_files(tmp_path):
    frame, expected = make_frame()
    keys = dask.dataframe.from_pandas(pd.DataFrame({"k": range(200), "q": 0.0}), npartitions=6)
    frame.to_parquet(tmp_path)
    stored = dask.dataframe.read_parquet(tmp_path)
    for moved in frame.set_index("k"), frame.merge(keys, on="k"), stored, stored.shuffle("k"):
        assert_allclose(lw.ols(moved[["a", "b"]], moved["y"]).coef, expected)


def test_dask_arrays_that_are_shuffled_apart_are_refused():
    frame = make_frame()[0].shuffle("k", shuffle_method="disk")
    with pytest.raises(ValueError, match="shuffled on their own"):
        lw.ols(frame[["a", "b"]].to_dask_array(), frame["y"].to_dask_array())


def test_values_beside_a_dask_array_keep_their_declared_order_and_their_mask():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 1))
    high, blocks = x[:, 0] + rng.logistic(size=300) > 0, dask.array.from_array(x, chunks=70)
    y = pd.Series(pd.Categorical(np.where(high, "high", "low"), ["low", "high"]))
    assert_allclose(lw.logistic(blocks, y).coef, lw.logistic(x, high).coef)
    masked = np.ma.masked_greater(x[:, 0] ** 3, 5)
    assert lw.ols(blocks, masked, missing="drop").n == masked.count() < 300


def test_a_data_set_is_read_with_its_own_scan_options(tmp_path):
    y, path = np.sin(np.arange(1000)), tmp_path / "a.parquet"
    table = pa.table({"x": np.arange(1000.0), "y": y})
    pq.write_table(table, path, write_page_checksum=True, compression="none", use_dictionary=False)
    path.write_bytes(path.read_bytes().replace(y[100:102].tobytes(), bytes(16)))
    options = ds.ParquetFragmentScanOptions(page_checksum_verification=True)
    form = ds.ParquetFileFormat(default_fragment_scan_options=options)
    with pytest.raises(OSError, match="checksum"):
        lw.ols("y ~ x", ds.dataset(path, format=form))


def test_batches_in_memory_stop_at_float64_and_an_iterator_does_not():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(9000, 6))
    for noise in 1, 1e-3:  # the nearly perfect fit takes a refinement
        y = X.sum(axis=1) + noise * rng.normal(size=9000)
        batches = list(zip(np.split(X, 9), np.split(y, 9), strict=True))
        listed, streamed = lw.ols(batches), lw.ols(iter(batches))
        assert (listed.solver, streamed.solver) == ("ldlt", "extended ldlt")
        assert_allclose(listed.coef, np.linalg.lstsq(with_bias(X), y)[0], atol=1e-13)
        assert_allclose(listed.se, streamed.se, rtol=1e-10)


def test_fits_in_threads_leave_the_warning_filters_alone():
    table, before = draw_table(0), list(warnings.filters)
    fit = partial(lw.ols, "y ~ w", table, by="firm", se="HC1")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: fit(), range(64)))
    assert warnings.filters == before
