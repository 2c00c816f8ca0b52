"""Labels stay exact, and masks and declared orders survive, however a table holds them."""

import datetime as dt
import io
import itertools
import operator
import os
import signal
import threading
import zoneinfo
from decimal import Decimal
from functools import reduce

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import leastwise as lw
from leastwise.inputs import columns
from leastwise.inputs.arrays import as_numbers
from leastwise.inputs.formula.learning import Levels
from leastwise.inputs.tables import read_column

Y = np.sin(np.arange(30.0))


def values_of(column):
    codes, levels = read_column(column, "by").labels
    return [None if code < 0 else levels[code] for code in codes]


def test_an_extension_type_is_read_by_its_owner():
    frame = pd.DataFrame({"q": pd.period_range("2020", periods=3, freq="Q").repeat(10), "y": Y})
    arrow = pa.table(frame)
    # As a process sees it that has not registered the type.
    field = pa.field("q", pa.int64(), metadata={"ARROW:extension:name": "pandas.period"})
    schema = pa.schema([field, arrow.field("y")], arrow.schema.metadata)
    stored = pa.table([arrow["q"].chunk(0).storage, arrow["y"]], schema=schema)
    for table in arrow, stored, arrow.to_pandas(types_mapper=pd.ArrowDtype):
        assert lw.ols("y ~ q", table).names == ["Intercept", "q[2020Q2]", "q[2020Q3]"]


@pytest.mark.skipif(not hasattr(pa, "bool8"), reason="needs PyArrow 18")
def test_booleans_stored_as_bytes_are_true_or_false():
    flags = pa.ExtensionArray.from_storage(pa.bool8(), pa.array([0, -1, None, 7], pa.int8()))
    np.testing.assert_array_equal(as_numbers(flags, "y"), [0, 1, np.nan, 1])


def test_an_unknown_extension_type_is_not_read_as_its_storage():
    field = pa.field("x", pa.int64(), metadata={"ARROW:extension:name": "acme.money"})
    with pytest.raises(TypeError, match=r"'acme\.money', which is not registered"):
        lw.ols(pa.table([np.arange(30)], schema=pa.schema([field])), Y)


def test_a_formula_means_the_same_whatever_came_before():
    table = {"x": np.arange(30.0), "g": [0, 1] * 15, "y": Y}
    lw.ols("y ~ poly(x, 3)", table)
    with pytest.raises(ValueError, match="whole number"):
        lw.ols("y ~ poly(x, 3.0)", table)
    assert lw.ols("y ~ C(g)", table).names[1] == "g[1]"
    assert lw.ols("y ~ C(g)", {**table, "g": [False, True] * 15}).names[1] == "g[True]"


def test_the_hour_that_a_zone_repeats_is_two_hours():
    start, zone = dt.datetime(2023, 11, 5, 3, tzinfo=dt.UTC), zoneinfo.ZoneInfo("America/New_York")
    times = [(start + dt.timedelta(hours=h)).astimezone(zone) for h in range(6)]
    for column in times, pd.Series(times, dtype=object):
        assert_allclose(lw.ols({"t": column}, np.arange(6.0)).coef[1], 24)


def test_long_identifiers_stay_apart_in_every_type():
    ids = [10**18 + 1, 10**18 + 2, None, 10**18 + 1]
    decimals = [x and Decimal(x) for x in ids]
    for column in [
        ids,
        [x or np.nan for x in ids],
        decimals,
        np.array([x and np.int64(x) for x in ids], object),
        np.ma.masked_equal([x or 0 for x in ids], 0),
        pd.Series(ids, dtype="Int64"),
        pd.Categorical(pd.array(ids, "Int64")),
        pa.array(ids),
        pa.array(ids).dictionary_encode(),
        pa.array(decimals, pa.decimal128(38, 0)),
        pa.array(decimals, pa.decimal256(40, 10)),
        pl.Series(ids),
        pl.Series(ids, dtype=pl.Int128),
        pl.Series(decimals, dtype=pl.Decimal(38, 0)),
    ]:
        assert values_of(column) == ids


def test_decimal_fractions_are_the_nearest_floats_unless_those_collide():
    tenths = [Decimal(k) / 10 for k in range(10)]
    for column in tenths, pa.array(tenths), pl.Series(tenths):
        assert values_of(column) == [k / 10 for k in range(10)]
    with pytest.raises(ValueError, match="differ only past their 15th digit"):
        values_of(pa.array([Decimal("0.1"), Decimal("0.10000000000000000001")]))


def test_an_index_is_checked_inside_dicts_and_lists():
    frame = pd.DataFrame({"x": np.arange(30.0), "g": np.arange(30) % 5, "y": Y})
    other = frame.sort_values("y")
    for call in [
        lambda: lw.ols(frame[["x"]], {"y": other.y}),
        lambda: lw.ols({"x": frame.x}, {"y": other.y}),
        lambda: lw.ols("y ~ x", frame, cluster={"g": other.g}),
        lambda: lw.ols("y ~ x", frame, weights={"w": other.x}),
        lambda: lw.ols("y ~ x", frame, cluster=[frame.x.to_numpy() // 3, other.g]),
    ]:
        with pytest.raises(ValueError, match=r"index of .* differs"):
            call()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_can_read_labels_while_a_thread_of_its_parent_was(monkeypatch):
    inside, done, real = threading.Event(), threading.Event(), columns.sort_labels

    def pausing(*arguments):
        if not inside.is_set():
            inside.set()
            done.wait()
        return real(*arguments)

    monkeypatch.setattr(columns, "sort_labels", pausing)
    thread = threading.Thread(target=values_of, args=([1, 2],))
    thread.start()
    inside.wait()
    if not (child := os.fork()):
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(60)
        os._exit(values_of([4, 3]) != [4, 3])
    done.set()
    thread.join()
    assert os.waitpid(child, 0)[1] == 0


def test_dictionaries_of_integers_may_hold_nulls_and_differ_by_chunk():
    first = pa.array([10, 9, None]).dictionary_encode(null_encoding="encode")
    column = pa.chunked_array([first, first[:0], pa.array([9, 100, None]).dictionary_encode()])
    assert values_of(column) == [10, 9, None, 9, 100, None]
    assert read_column(column, "by").labels.levels == (9, 10, 100)
    assert values_of(pa.chunked_array([], column.type)) == []


def test_masks_survive_in_a_list():
    X = np.column_stack([np.arange(30), np.arange(30) ** 2 % 7])
    expected = np.linalg.lstsq(np.column_stack([np.ones(29), X[1:]]), Y[1:])[0]
    X[0, 1] = -9999
    masked = np.ma.masked_equal(X, -9999)
    for given in list(masked), tuple(masked), {"a": X[:, 0], "b": list(masked[:, 1])}:
        assert_allclose(lw.ols(given, Y, missing="drop").coef, expected)
    assert values_of(list(np.ma.masked_equal(["a", "?", "b"], "?"))) == ["a", None, "b"]


def test_a_memoryview_is_an_array():
    X = np.column_stack([np.arange(30.0), Y])
    fit = lw.ols(memoryview(X), memoryview(X @ [2, 3]))
    assert_allclose(fit.predict(memoryview(X)), X @ [2, 3], atol=1e-12)


def ordered(*levels):
    return pd.Categorical(levels * 3, levels, ordered=True)


def test_declared_orders_merge_in_whatever_order_they_come():
    parts = [("high",), ("low",), ("mid", "high"), ("low", "mid")]
    for order in itertools.permutations(parts):
        column = pa.chunked_array([pa.array(ordered(*part)) for part in order])
        assert read_column(column, "by").labels.levels == ("low", "mid", "high")
        assert values_of(column) == column.to_pylist()
        total = reduce(operator.add, (Levels(part, part, True, 1) for part in order))
        assert total.found == ("low", "mid", "high")


def test_contradictory_orders_are_refused_only_if_they_mean_something():
    parts = [pd.DataFrame({"g": ordered(*order), "y": Y[:6]}) for order in ("ba", "ab")]
    for table in parts, pa.concat_tables(map(pa.table, parts)):
        with pytest.raises(ValueError, match=r"'g'.* contradictory orders for the levels 'a', 'b'"):
            lw.ols("y ~ g", table)
    unordered = [part.assign(g=part.g.cat.as_unordered()) for part in parts]
    assert lw.ols("y ~ g", unordered).names == ["Intercept", "g[b]"]


BODY = "A,1,12\nB,2,13\nC,3,15\nD,4,15\nE,5,17\n"
TOTAL, AVERAGE, BLANK = "Total,15,72\n", "Average,3,14.4\n", ",,\n"


@pytest.mark.parametrize(
    "rows",
    [
        BODY + TOTAL + BLANK * 40,
        BODY + BLANK + TOTAL + "Source: survey,,\n",
        BODY + TOTAL + "As of,2024,\n",
        BODY + TOTAL + AVERAGE,
        BODY + AVERAGE + TOTAL + "Most,5,17\n",
        TOTAL + BODY,
        BLANK + AVERAGE + TOTAL + BLANK + BODY,
        TOTAL + BODY + TOTAL,
        BODY[:-7] + TOTAL + BODY[-7:],
        BODY * 100 + "Total,1500,7200\n" + AVERAGE + BLANK,
        "Total,1500,7200\n" + BODY * 100 + AVERAGE,
        BODY.replace("1,12", "-9,12") + "Total,5,72\n",
    ],
    ids=itertools.count(),
)
def test_totals_are_refused_near_either_end(rows):
    table = pd.read_csv(io.StringIO("shop,x,y\n" + rows))
    with pytest.raises(ValueError, match="is the sum of the others"):
        lw.ols("y ~ x", table, missing="drop")
    weights = (table.shop != "Total").astype(float)
    assert lw.ols("y ~ x", table, weights=weights, missing="drop").n >= 5


def test_ordinary_data_are_not_taken_for_totals():
    rng = np.random.default_rng(0)
    doubling, fibonacci = (
        2.0 ** np.arange(30),
        np.rint(((1 + 5**0.5) / 2) ** np.arange(30) / 5**0.5),
    )
    tables = [(x[::step], 3 * x[::step]) for x in (doubling, fibonacci) for step in (1, -1)]
    for n in range(6, 16):
        tables += [rng.poisson(mean, (2, n)) for mean in (0.5, 1, 3) for _ in range(20)]
        tables += [np.sort(rng.lognormal(0, 2, (2, n))) for _ in range(20)]
    for x, y in tables:
        assert lw.ridge({"x": x}, y, penalty=1).n == len(x)
