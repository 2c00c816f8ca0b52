"""A table with every awkward feature, and ways to hand it over in batches."""

from itertools import pairwise

import dask.dataframe
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
from numpy.testing import assert_allclose

CUTS = (0, 1, 3, 90, 90, 250, 399)


def make_table(n=400):
    """The reference level of g comes late, and so does a whole level of h."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": np.sort(rng.normal(5, 2, n)), "b": rng.standard_normal(n)})
    table["g"] = np.where(np.arange(n) < 0.7 * n, rng.choice(["m", "z"], n), "c")
    table.loc[n - 20 :: 2, "g"] = "z"
    table["h"] = rng.integers(3, size=n) + (np.arange(n) > n / 2)
    table["flag"] = rng.random(n) < 0.4
    signal = 0.3 * table.a - 0.5 * table.b + 0.8 * (table.g == "z") - 1.5
    table["y"] = signal + rng.standard_normal(n) * (1 + table.b**2)
    table["y2"] = table.b + rng.standard_normal(n)
    table["won"] = np.where(rng.logistic(size=n) < signal, "yes", "no")
    table["visits"] = rng.poisson(np.exp(signal / 2))
    table["w"] = rng.random(n) * (rng.random(n) > 0.1)
    table["f"] = rng.integers(4, size=n)
    table["firm"] = rng.choice(list("ABCDEFGHIJKL"), n)
    table["year"] = rng.integers(2000, 2009, n)
    table["exposure"] = rng.normal(0, 0.3, n)
    table["gappy"] = np.where(rng.random(n) < 0.1, np.nan, rng.standard_normal(n))
    table.loc[:2, "gappy"] = np.nan
    return table


def cut(rows, cuts=CUTS):
    """Cut a table or an array at these rows. A repeated cut makes an empty batch."""
    return [rows[start:stop] for start, stop in pairwise([0, *cuts, len(rows)])]


def pairs(*arrays, cuts=CUTS):
    """Cut (X, y) or (X, y, weights)."""
    return list(zip(*(cut(array, cuts) for array in arrays), strict=True))


def _arrow_batches(table):
    return cut(pa.Table.from_pandas(table, preserve_index=False))


SOURCES = {
    "list": cut,
    "function": lambda table: lambda: iter(cut(pl.from_pandas(table))),
    "dataset": lambda table: pyarrow.dataset.dataset(_arrow_batches(table)),
    "scanner": lambda table: pyarrow.dataset.dataset(_arrow_batches(table)).scanner(),
    "lazy frame": lambda table: pl.from_pandas(table).lazy(),
    "dask": lambda table: dask.dataframe.from_pandas(table, npartitions=11),
}

FIGURES = (
    *("coef", "n", "n_dropped", "e_in", "se", "cov", "rank", "df_resid", "sigma", "r2", "loglik"),
    *("deviance", "null_deviance", "penalty", "components"),
)


def assert_same_fit(streamed, expected, rtol=1e-10):
    """Compare every figure that this kind of fit has."""
    assert (type(streamed), streamed.names) == (type(expected), expected.names)
    for name in FIGURES:
        if hasattr(expected, name):
            wanted = np.asarray(getattr(expected, name), float)
            # An entry that is zero but for rounding has no digits to compare.
            noise = 1e-14 * np.abs(np.nan_to_num(wanted)).max()
            assert_allclose(getattr(streamed, name), wanted, rtol, noise, err_msg=name)
    if getattr(expected, "cv", None):
        assert streamed.cv.method == expected.cv.method
        assert_allclose(streamed.cv.error, expected.cv.error, rtol)
        assert_allclose(streamed.cv.se, expected.cv.se, 100 * rtol)
