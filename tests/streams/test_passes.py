"""What is read, how often, and what is said when it cannot be."""

import re
import sys
import weakref

import dask.array
import dask.dataframe
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet
import pytest

import leastwise as lw
from leastwise.sources import progress
from support.streams import SOURCES, assert_same_fit, cut, make_table, pairs

TABLE = make_table()
X, y = TABLE[["a", "b"]].to_numpy(), TABLE.y.to_numpy()


class Counting:
    def __init__(self, batches):
        self.batches, self.passes = batches, 0

    def __iter__(self):
        self.passes += 1
        return iter(self.batches)


@pytest.mark.parametrize(
    ("model", "formula", "options", "passes"),
    [
        *((model, "y ~ a * g", {}, 1) for model in (lw.ols, lw.ridge, lw.lasso, lw.pcr, lw.bayes)),
        (lw.elastic_net, "y ~ a * g", {"folds": "firm"}, 1),
        (lw.ols, "y ~ a", {"se": "HC3"}, 2),
        (lw.ols, "y ~ a", {"cluster": ["firm", "year"]}, 2),
        (lw.ols, "y ~ poly(a, 3) + scale(b) + g", {}, 2),
        (lw.lasso, "y ~ poly(a, 3)", {}, 4),
    ],
)
def test_how_many_passes_each_job_takes(model, formula, options, passes):
    source = Counting(cut(TABLE))
    model(formula, source, **options)
    assert source.passes == passes


@pytest.mark.parametrize(
    ("model", "formula", "options", "job"),
    [
        (lw.ols, "y ~ a", {"se": "HC1"}, "HC1"),
        (lw.ols, "y ~ a", {"cluster": "firm"}, "CR1"),
        (lw.ridge, "y ~ scale(a)", {}, "scale(a)"),
        (lw.logistic, "won ~ a", {}, "logistic"),
        (lw.poisson, "visits ~ a", {}, "poisson"),
    ],
)
def test_a_source_that_is_read_once_is_refused_untouched(model, formula, options, job):
    table = pa.Table.from_pandas(TABLE)
    for source in iter(cut(table)), table.to_reader(50):
        with pytest.raises(ValueError, match=f"{re.escape(job)}.*only once"):
            model(formula, source, **options)
        assert lw.ols("y ~ a", source).n == len(TABLE)


def test_a_source_that_changes_between_passes_is_refused():
    batches = iter(cut(TABLE))
    with pytest.raises(ValueError, match="400 rows in one pass and 0 in another"):
        lw.ols("y ~ a", lambda: batches, se="HC1")


@pytest.mark.parametrize(
    "job",
    [
        lambda *data: lw.robust(*data),
        lambda *data: lw.lad(*data),
        lambda *data: lw.gls(*data, covariance=lw.AR1()),
        lambda *data: lw.cross_validate(lw.ols, *data),
        lambda *data: lw.ols(*data, solver="qr"),
        lambda *data: lw.lasso(*data, folds="loo"),
        lambda formula, rows: lw.ols(formula, TABLE).diagnostics(rows),
    ],
)
@pytest.mark.parametrize("source", ["list", "lazy frame", "dask"])
def test_what_needs_all_rows_says_so(job, source):
    with pytest.raises((TypeError, ValueError), match="all the rows in memory"):
        job("y ~ a", SOURCES[source](TABLE))


@pytest.mark.parametrize(
    "scan", [pyarrow.dataset.dataset, pl.scan_parquet, dask.dataframe.read_parquet]
)
def test_only_the_columns_needed_are_read(scan, tmp_path):
    path = tmp_path / "rows.parquet"
    TABLE.to_parquet(path, row_group_size=90)
    groups, content = pyarrow.parquet.read_metadata(path), bytearray(path.read_bytes())
    for group in map(groups.row_group, range(groups.num_row_groups)):
        start = group.column(TABLE.columns.get_loc("b")).data_page_offset
        content[start : start + 64] = bytes(64)
    path.write_bytes(content)
    with pytest.raises(OSError):
        pyarrow.parquet.read_table(path)
    fit = lw.ols("y ~ a + g", scan(str(path)), cluster="firm")
    assert_same_fit(fit, lw.ols("y ~ a + g", TABLE, cluster="firm"))


def test_a_parquet_data_set_keeps_its_partitions_filter_types_and_row_groups(tmp_path):
    table = TABLE.rename(columns={"a": "a.mm"})
    table.to_parquet(tmp_path, partition_cols=["g"], row_group_size=30, min_rows_per_group=30)
    dataset = pyarrow.dataset.dataset(tmp_path, partitioning="hive")
    narrow = dataset.schema.set(1, pa.field("b", pa.float32()))
    first_groups = [file.subset(row_group_ids=[0]) for file in dataset.get_fragments()]
    for source in (
        dataset,
        dataset.filter(pyarrow.dataset.field("year") > 2004),
        pyarrow.dataset.dataset(tmp_path, narrow, partitioning="hive"),
        type(dataset)(first_groups, dataset.schema, dataset.format, dataset.filesystem),
    ):
        for formula in "y ~ `a.mm` + b", "y ~ b + g":
            assert_same_fit(lw.lasso(formula, source), lw.lasso(formula, source.to_table()))


def test_no_batch_is_kept():
    made = []

    def batches():
        for rows, response in pairs(X, y, cuts=(100, 200, 300)):
            assert sum(batch() is not None for batch in made) <= 1
            made.append(weakref.ref(rows := rows.copy()))
            yield rows, response

    assert lw.ols(batches, se="HAC", lags=3).n == len(y)


def spoilt(column, row, value):
    table = TABLE.astype({column: object if isinstance(value, str) else float})
    table.loc[row, column] = value
    return table


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (spoilt("a", 95, np.inf), {}, "batch 5: column 'a' is infinite in row 5"),
        (spoilt("y", 95, np.nan), {"missing": "raise"}, "batch 5: column 'y' is NaN in row 5"),
        (spoilt("w", 250, -1), {"weights": "w"}, "batch 6: weights must not be negative"),
        (spoilt("a", 260, "n/a"), {}, "batch 6: column 'a' holds numbers in some rows and text"),
    ],
)
def test_an_error_names_its_batch(table, options, message):
    with pytest.raises(ValueError, match=message):
        lw.ols("y ~ a", cut(table), **options)


def test_an_error_names_its_partition():
    with pytest.raises(ValueError, match="partition 2: column 'a' is infinite"):
        lw.ols("y ~ a", SOURCES["dask"](spoilt("a", 95, np.inf)))


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([(X, y), (X[:, :1], y)],), {}, "batch 1: These rows have different columns"),
        (([(X, y), (X, y[1:])],), {}, "batch 1: y has 399 rows"),
        (([(X, y), (TABLE[["a", "b"]], y)],), {}, "batch 1: X is a table here"),
        (([(X, y, y, y)],), {}, "batch 0: A batch is"),
        (([X, X],), {}, "batch 0: y is required"),
        ((iter([X]), y), {}, "y must come with them"),
        ((pairs(X, y),), {"weights": y}, "weights must come with them"),
        (("y ~ a", [TABLE, TABLE[["y"]]]), {}, "batch 1: .*'a'"),
        (("y ~ aa", SOURCES["dataset"](TABLE)), {}, "'aa'"),
        (("y ~ a", pairs(X, y)), {}, "A formula needs batches that are tables"),
        (("y ~ a", lambda: TABLE), {}, "must return an iterable of batches, not DataFrame"),
        (("y ~ a", [pl.from_pandas(TABLE).lazy()]), {}, "batch 0: .*not LazyFrame"),
        (("y ~ a", TABLE.to_dict("records")), {}, "needs a table"),
        (("y ~ a", iter([])), {}, "no rows"),
        (("y ~ gappy", cut(TABLE[:3])), {"missing": "drop"}, "every row has a missing value"),
        ((pairs(TABLE[["a", "y"]], TABLE.y),), {}, "X contains the response"),
        ((dask.array.from_array(X, 50), y[1:]), {}, "y has 399 rows"),
        ((pairs(X, y),), {"progress": "yes"}, "progress must be"),
    ],
)
def test_bad_input_is_explained(arguments, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        lw.ols(*arguments, **options)


def test_a_third_class_or_a_negative_count_is_refused():
    with pytest.raises(ValueError, match=r"batch 5: .*exactly two classes"):
        lw.logistic("won ~ a", cut(spoilt("won", 95, "maybe")))
    with pytest.raises(ValueError, match=r"batch 5: .*must not be negative"):
        lw.poisson("visits ~ a", cut(spoilt("visits", 95, -1)))


def test_dropped_rows_are_counted_in_one_warning():
    with pytest.warns(lw.DroppedRowsWarning, match=f"^{TABLE.gappy.isna().sum()} rows") as caught:
        lw.ols("y ~ scale(gappy)", cut(TABLE), se="HC1")
    assert len(caught) == 1


@pytest.mark.parametrize(("source", "count"), [("list", 8), ("dask", 11)])
def test_progress_shows_a_bar_for_each_pass(source, count, capsys):
    lw.ols("y ~ a", SOURCES[source](TABLE), se="HC1")
    assert capsys.readouterr() == ("", "")
    lw.ols("y ~ a", SOURCES[source](TABLE), se="HC1", progress=True)
    assert re.search(f"pass 1: 100%.*pass 2: 100%.*{count}/{count}", capsys.readouterr().err, re.S)


def test_a_terminal_gets_a_bar_only_on_long_work(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    lw.ols(pairs(X, y))
    assert "pass" not in capsys.readouterr().err
    monkeypatch.setattr(progress, "_PATIENCE_SECONDS", 0)
    lw.ols(pairs(X, y), progress=False)
    assert "pass" not in capsys.readouterr().err
    lw.ols(pairs(X, y))
    assert "pass 1" in capsys.readouterr().err
