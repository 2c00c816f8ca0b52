import datetime as dt
import io
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import leastwise as lw
from leastwise.inputs.reading import read_rows
from leastwise.inputs.tables import read_column
from support.data import dataset

Y = [1.0, 4, 2, 8, 5, 7]
LIBRARIES = [pd.DataFrame, pl.DataFrame, pa.table, dict]
NUMBERS, FLAGS = [3, 1, None, 4, 1, 5], [True, False, None, True, False, False]


def each(convert):
    return [None if value is None else convert(value) for value in NUMBERS]


def tables_with(values):
    """The column as each library would hold it."""
    arrow = pa.table({"x": values, "y": Y})
    yield from (library({"x": values, "y": Y}) for library in LIBRARIES)
    yield pa.concat_tables([arrow[:2], arrow[2:]])
    yield pl.concat([pl.from_arrow(arrow[:2]), pl.from_arrow(arrow[2:])], rechunk=False)
    yield arrow.to_pandas(types_mapper=pd.ArrowDtype)
    yield arrow.to_pandas().convert_dtypes()


@pytest.mark.parametrize(
    ("values", "numbers"),
    [
        (NUMBERS, NUMBERS),
        (each(float), NUMBERS),
        (FLAGS, FLAGS),
        (each(lambda v: Decimal(v) / 4), each(lambda v: v / 4)),
        (each(lambda v: dt.date(1970, 1, 1 + v)), NUMBERS),
        (each(lambda v: dt.datetime(1970, 1, 1 + v, 6)), each(lambda v: v + 0.25)),
        (each(lambda v: dt.datetime(1970, 1, 1 + v, tzinfo=dt.UTC)), NUMBERS),
        (each(lambda v: dt.timedelta(hours=-12 * v)), each(lambda v: -v / 2)),
        (each(lambda v: "b" if v > 1 else "a"), each(lambda v: v > 1)),
    ],
)
def test_every_type_reads_as_its_numbers_from_every_library(values, numbers):
    x = np.array(numbers, float)
    slope, bias = np.polyfit(np.delete(x, 2), np.delete(Y, 2), 1)
    first = lw.ols("y ~ x", {"x": values, "y": Y}, missing="drop")
    for table in tables_with(values):
        fit = lw.ols("y ~ x", table, missing="drop")
        np.testing.assert_allclose(fit.coef, [bias, slope])
        np.testing.assert_allclose(first.predict(table), bias + slope * x)
        with pytest.raises(ValueError, match="'x' is NaN in row 2"):
            lw.ols(table, "y")


@pytest.mark.parametrize("library", LIBRARIES)
def test_numeric_columns_are_not_copied(library):
    table = library({"a": np.arange(6.0), "b": np.arange(6, dtype=np.int32) ** 2, "y": np.array(Y)})
    for rows in read_rows("y ~ a + b", table), read_rows(table, "y"):
        for name, block in zip("ab", rows.x, strict=True):
            assert np.shares_memory(block, np.asarray(table[name]))


def test_declared_order_is_kept_and_unused_levels_are_dropped():
    order, values = ["none", "low", "high"], ["high", "low"] * 3
    frame = pd.DataFrame({"g": pd.Categorical(values, order, ordered=True), "y": Y})
    polars = pl.DataFrame({"g": pl.Series(values, dtype=pl.Enum(order)), "y": Y})
    for table in frame, polars, pa.Table.from_pandas(frame):
        assert lw.ols("y ~ g", table).names == ["Intercept", "g[high]"]
        assert read_rows("g ~ y", table, binary=True).schema.classes == ("low", "high")
    unordered = polars.with_columns(pl.Series("g", values, dtype=pl.Categorical))
    assert lw.ols("y ~ g", unordered).names == ["Intercept", "g[low]"]


@pytest.mark.parametrize("dtype", ["i1", "i2", ">i4", "i8", "f4", "f8", "U5", "O"])
def test_labels_are_coded_in_sorted_order(dtype):
    values = np.random.default_rng(0).integers(-3000, 3000, 20_000).astype(dtype)[::-2]
    levels, codes = np.unique(values, return_inverse=True)
    labels = read_column(values, "by").labels
    assert labels.levels == tuple(levels.tolist())
    assert np.array_equal(labels.codes, codes)


def test_long_identifiers_stay_distinct_beside_a_gap():
    ids = [2**60 + 1, None, 2**60]
    for column in ids, pd.array(ids, "Int64"), pl.Series(ids), pa.array(ids):
        assert read_column(column, "cluster").labels.codes.tolist() == [1, -1, 0]


def test_predict_matches_columns_by_name():
    credit = dataset("ISLR", "Credit")
    fit = lw.ols(credit[["Income", "Age"]], credit["Limit"])
    expected = fit.coef[0] + credit[["Income", "Age"]].to_numpy() @ fit.coef[1:]
    for new in credit[["Age", "Income"]], credit, credit[["Income", "Age"]].to_numpy():
        np.testing.assert_allclose(fit.predict(new), expected)
    assert fit.to_frame()["term"].tolist() == ["Intercept", "Income", "Age"]
    assert fit.to_frame()["coef"].tolist() == fit.coef.tolist()


def test_named_options_stay_aligned_and_are_not_predictors():
    galton = dataset("HistData", "GaltonFamilies")[["childHeight", "father", "mother", "family"]]
    padded = pd.concat([galton[:9].assign(father=np.nan), galton[:3].assign(family=None), galton])
    fit = lw.ols("childHeight ~ .", padded, cluster="family", missing="drop")
    assert fit.n_dropped == 12
    np.testing.assert_allclose(fit.se, [4.6622171757, 0.0436325653558, 0.0574265964985])


def test_pandas_indexes_must_agree():
    frame = pd.DataFrame({"x": np.arange(6), "y": Y})
    with pytest.raises(ValueError, match="index of y differs"):
        lw.ols(frame[["x"]], frame["y"].sort_values())
    with pytest.raises(ValueError, match="index of weights differs"):
        lw.ols("y ~ x", frame, weights=frame["y"].sort_values())


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1,5", "2,5", "1,5"] * 4, "numbers as text, and '1,5' in row 0"),
        (["$12", "$1,300", "$7"] * 4, "numbers as text"),
        (["1", "2", "3", "4", "5", "n/a"] * 2, "and 'n/a' in row 5"),
        (["2024-01-05", "2024-02-05"] * 6, "dates as text"),
        (["Yes", "No", "yes"] * 4, "differ only in case, .*: 'Yes' in row 0"),
        (["Yes", "No", "No "] * 4, "differ only in case, spacing"),
        (["Yes", "No", "<b>No</b>"] * 4, "differ only in"),
        (["Yes", "No", "No."] * 4, "differ only in"),
        (["Yes", "No", "<b>No</b>&nbsp;"] * 4, "differ only in"),
        (["0.7", "1.2", "<0.5"] * 4, "numbers as text, and '<0.5' in row 2"),
        ([*"123456789", "10", "11", "5-6"], "numbers as text, and '5-6' in row 11"),
        (["Yes", "No", "**No**"] * 4, "differ only in"),
        (["Yes", "No", "\x1b[1mNo\x1b[0m"] * 4, "differ only in"),
        (["Yes", "No", "NA"] * 4, "looks like a missing value"),
        ([f"user{i}" for i in range(11)] + ["user0"], "like an identifier"),
    ],
)
def test_suspect_text_becomes_dummies_only_on_request(library, values, message):
    table = library({"x": values, "y": Y * 2})
    for arguments in ("y ~ x", table), (table, "y"):
        with pytest.raises(ValueError, match=message):
            lw.ols(*arguments)
    assert len(lw.ols("y ~ C(x)", table).coef) == len(set(values))


@pytest.mark.parametrize(
    "bands",
    [
        ["<25", "25-29", "30-35", ">35"],
        ["0", "1", "2", "3+"],
        ["1", "2", "3–5", "6 to 9"],
        ["<=50", ">50"],
        ["<$10,000", "$10,000 - $19,999", ">$20,000"],
        [f"{age}-{age + 4}" for age in range(0, 85, 5)] + ["85+"],
    ],
)
def test_bands_are_ordinary_categories(bands):
    fit = lw.ols("y ~ x - 1", {"x": bands * 3, "y": list(range(len(bands))) * 3})
    np.testing.assert_allclose(fit.predict({"x": bands}), range(len(bands)), atol=1e-12)


def test_a_file_read_as_one_line_is_explained():
    table = pl.read_csv(b"y,x\r1,2\r3,5\r4,4\r")
    for formula in "y ~ x", "y ~ .":
        with pytest.raises(ValueError, match="as the end of a line"):
            lw.ols(formula, table)


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ({"x": [1, 2], "g": ["red", "Blue"]}, "not seen in row 1: 'Blue'. Did you mean 'blue'"),
        ({"x": ["1"], "g": ["red"]}, "'x' held numbers .* but now holds numbers as text"),
        ({"x": [dt.date(2020, 1, 1)], "g": ["red"]}, "but now holds dates"),
        ({"x": [1], "g": [1]}, "'g' held text .* but now holds numbers"),
        ({"x": [np.inf], "g": ["red"]}, "infinite in row 0"),
        (pd.DataFrame([[1, 2, "red"]], columns=list("xxg")), "more than one column named 'x'"),
    ],
)
def test_new_rows_that_differ_in_kind_are_refused(new, message):
    fit = lw.ols("y ~ x + g", {"y": Y, "x": range(6), "g": ["red", "blue"] * 3})
    assert np.isnan(fit.predict({"x": [1, None], "g": [None, None]})).all()
    with pytest.raises(ValueError, match=message):
        fit.predict(new)


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y;x\n1;2\n3;5\n4;4\n", "separator ';'"),
        ("Report,\ny,x\n1,2\n3,5\n", "lines above its header"),
        ("y,x\n1,2\n3,5\n4,4\n2,7\n1,1\n11,19\n", "row 5, is the sum of the others"),
        ("y,x\n1,a\n3,b\n4,a\n2,b\n10,Total\n", "'Total' in row 4, which looks like a row of sums"),
        ("y,x,g\n-,-,\n1,2,a\n3,5,b\n4,4,a\n", "a row of units"),
        (",y,x\n0,1,2\n1,3,5\n2,4,4\n3,9,1\n", "had no heading"),
        ("y,x\n1,2\n3,5\ny,x\n4,4\n", "and 'x' in row 2"),
    ],
)
def test_a_misread_file_is_explained(read, text, message):
    with pytest.raises(ValueError, match=message):
        lw.ols("y ~ .", read(io.BytesIO(text.encode())), missing="drop")


def test_predictions_with_factors_are_those_of_the_dense_design():
    rng = np.random.default_rng(0)
    x, g, h = rng.normal(50, size=9001), rng.integers(5, size=9001), rng.integers(3, size=9001)
    table = {"y": rng.normal(size=9001), "x": x, "g": np.where(x > 52, np.nan, g), "h": h}
    fit = lw.ols("y ~ C(g) * C(h) + x + x:C(g)", table, missing="drop")
    G, H = np.eye(5)[g, 1:].T, np.eye(3)[h, 1:].T
    dense = np.array([x * 0 + 1, *G, *H, x, *(a * b for b in H for a in G), *(G * x)])
    expected = np.where(x > 52, np.nan, fit.coef @ dense)
    np.testing.assert_allclose(fit.predict(table), expected, atol=1e-12)
    error = np.nanmean((table["y"] - expected) ** 2)
    assert fit.e_out(table, missing="drop").value == pytest.approx(error, rel=1e-12)


def test_a_comparison_with_a_column_that_has_no_value_is_missing():
    table = {"g": list("abab"), "h": list("aabb"), "y": [1.0, 2, 3, 4]}
    assert np.isnan(lw.ols("y ~ I(g == h)", table).predict({"g": [None], "h": ["a"]})).all()


def test_a_matrix_of_one_column_stands_for_lists_of_one_number():
    fit = lw.ols(
        "y ~ e", {"e": pa.array([[0.0], [1.0], [2.0]], pa.list_(pa.float64(), 1)), "y": [1, 3, 5]}
    )
    assert fit.predict({"e": np.array([[3.0]])}) == pytest.approx([7])
