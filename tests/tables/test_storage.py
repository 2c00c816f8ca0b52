"""However a library lays a column out, it reads as the Python values that it holds."""

import datetime as dt
import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import leastwise as lw
from leastwise.inputs.arrays import as_numbers
from leastwise.inputs.tables import read_column

quick = settings(max_examples=40, derandomize=True, deadline=None)
cuts = st.lists(st.integers(0, 30), min_size=1, max_size=4).map(sorted)
# Lengths on both sides of 12 and of 16 bytes, where layouts and keys change.
words = st.builds(lambda n, end: "a" * n + end, st.integers(0, 26), st.text("ab\0é字", max_size=2))


def pieces(values, kind, places):
    """The values from the first place on, as chunks that start part-way into their buffers."""
    half = kind == pa.float16()  # which older PyArrow builds only by a cast
    whole = pa.array(values, pa.float32()).cast(kind) if half else pa.array(values, kind)
    return [whole[start:end] for start, end in zip(places, [*places[1:], 99], strict=True)]


def assert_labels(column, values):
    codes, levels = read_column(column, "by").labels
    assert [None if code < 0 else levels[code] for code in codes] == values
    assert list(levels) == sorted(set(levels))


@quick
@given(st.lists(st.none() | words, min_size=30, max_size=45), cuts)
def test_text_is_coded_alike_in_every_layout(values, places):
    kept = values[places[0] :]
    for kind in pa.string(), pa.large_string(), pa.string_view():
        assert_labels(pa.chunked_array(pieces(values, kind, places)), kept)
    coded = [chunk.dictionary_encode() for chunk in pieces(values, pa.string(), places)]
    assert_labels(pa.chunked_array(coded), kept)
    for dtype in pl.String, pl.Categorical, pl.Enum(sorted(set(values) - {None})):
        assert_labels(pl.Series(values, dtype=dtype)[places[0] :], kept)
    for dtype in object, "string[pyarrow]", "string[python]":
        assert_labels(pd.Series(values, dtype=dtype)[places[0] :], kept)


@quick
@given(st.lists(st.none() | st.integers(0, 127), min_size=30, max_size=45), cuts)
def test_numbers_are_read_alike_in_every_layout(values, places):
    expected = np.array(values[places[0] :], float)
    for name in "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8":
        column = pa.chunked_array(pieces(values, pa.from_numpy_dtype(name), places))
        np.testing.assert_array_equal(as_numbers(column, "y"), expected)
    flags = [None if value is None else value % 2 == 1 for value in values]
    column = pa.chunked_array(pieces(flags, pa.bool_(), places))
    np.testing.assert_array_equal(as_numbers(column, "y"), expected % 2)


def test_long_columns_are_read_across_threads_and_chunks():
    rng = np.random.default_rng(0)
    numbers, gaps = rng.integers(3000, size=200_001), rng.random(200_001) < 0.1
    whole = pa.array(numbers, mask=gaps)
    column = pa.chunked_array([whole[:65_536], whole[65_536:70_001], whole[:0], whole[70_001:]])
    for stored in column, column.cast(pa.float64()):
        np.testing.assert_array_equal(as_numbers(stored, "y"), np.where(gaps, np.nan, numbers))
    text = column.cast(pa.string())
    for stored in (
        text,
        text.dictionary_encode(),
        pl.Series(text),
        pl.Series(text, dtype=pl.Categorical),
    ):
        assert_labels(stored, text.to_pylist())


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_times_are_days_in_any_unit_and_zone(unit):
    noon = dt.datetime(1969, 12, 30, 12, tzinfo=dt.UTC)
    for kind in pa.timestamp(unit), pa.timestamp(unit, "Asia/Tokyo"):
        column = pa.array([noon, None], kind)
        for stored in column, column.to_pandas(), pl.Series(column):
            np.testing.assert_array_equal(as_numbers(stored, "y"), [-1.5, np.nan])
    for kind in pa.date32(), pa.date64():
        column = pa.array([noon.date(), None], kind)
        np.testing.assert_array_equal(as_numbers(column, "y"), [-2, np.nan])
        assert read_column(column, "by").labels.levels == ("1969-12-30",)


def test_numbered_categories_are_a_factor_and_not_numbers():
    frame = pd.DataFrame({"g": pd.Categorical([10, 20, 40] * 2)})
    arrow = pa.table({"g": pa.array([10, 20, 40] * 2).dictionary_encode()})
    for table in frame, arrow:
        fit = lw.ols(table, np.array([1.0, 3, 2, 2, 4, 3]))
        assert fit.names == ["Intercept", "g[20]", "g[40]"]
        np.testing.assert_allclose(fit.coef, [1.5, 2, 1])


@pytest.mark.parametrize("column", [pl.Series, pa.array])
def test_a_view_keeps_its_column_alive(column):
    view = as_numbers(column(list(range(50_000))), "y")
    gc.collect()
    column([0] * 50_000)
    assert np.array_equal(view, np.arange(50_000))
    assert not view.flags.writeable


@pytest.mark.parametrize("dtype", [pl.Object, pl.Int128, pl.Decimal(5, 1)])
def test_rare_types_of_number_are_read(dtype):
    table = pl.DataFrame({"x": pl.Series([0, 1, 2], dtype=dtype), "y": [1, 3, 5]})
    for fit in lw.ols("y ~ x", table), lw.ols(table.drop("y"), table["y"]):
        np.testing.assert_allclose(fit.coef, [1, 2])


def test_threads_can_share_a_frame_and_leave_it_as_it_was():
    table = pl.concat([pl.DataFrame({"x": [0, 1, 2]})] * 500, rechunk=False)
    y = np.tile([1, 3, 5], 500)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: lw.ols(table, y).coef, range(100)))
    np.testing.assert_allclose(found, [[1, 2]] * 100)
    assert table.n_chunks() == 500


def test_unused_columns_may_hold_anything():
    data = {"y": [1.0, 3, 5], "x": [0, 1, 2], "list": [[1], [2], []], "map": [{"a": 1}] * 3}
    for library in pd.DataFrame, pl.DataFrame, pa.table, dict:
        np.testing.assert_allclose(lw.ols("y ~ x", library(data)).coef, [1, 2])
        with pytest.raises(TypeError, match=r"'list' holds|'list' is not a rectangular"):
            lw.ols("y ~ list", library({**data, "list": pd.Series(data["list"])}))
