"""From a model function's arguments to `Rows`."""

from collections.abc import Mapping
from typing import Any

from numpy import ndarray

from .. import _core
from .._options import check_missing, check_switch
from .._record import replace
from .._types import Array, Data
from .arrays import ArrayEncoder, array_schema, as_numbers
from .classes import events, two_classes
from .columns import Column
from .libraries import table_library
from .per_row import PerRow, check_aligned, check_length, read_numbers
from .responses import read_response, response_names
from .rows import NOTHING, Block, NoRowsError, Rows, Schema
from .streamed import refuse_stream
from .tables import Table, is_series, is_table, read_column


def read_rows(
    X: Data,
    y: Data,
    intercept: bool = True,
    missing: str | None = None,
    options: Mapping[str, Data] = NOTHING,
    *,
    binary: bool = False,
    event: object = None,
) -> Rows:
    """Read `(X, y)` or `(formula, table)` for fitting.

    `options` holds the per-row arguments, of which None means absent: "weights", "frequency" and
    "offset" are numbers; "cluster", "by" and "folds" are labels, in one or more columns. With a
    table they may name its columns. With `binary`, the response has exactly two classes and becomes
    1 for `event` (by default the later).

    `Rows` given as `X` pass through, so that a caller can fit any model to a subset of them.
    Unless rows are being dropped, NaN and infinity in X and y are left for the core's pass to find.
    """
    if type(intercept) is not bool:
        check_switch("intercept", intercept)
    if type(X) is Rows:
        return X
    check_missing(missing)
    if type(X) is not ndarray:
        if not table_library(type(y if type(X) is str else X)):
            refuse_stream(X, y)
        if isinstance(X, str) or is_table(X) or is_series(X):
            from .table_rows import read_table

            return read_table(X, y, bool(intercept), missing, options, binary, event)
    x = as_numbers(X, "X")
    if binary:
        column = read_column(y, "y")
        schema = array_schema(x.shape[1:], (), bool(intercept))
        response = column.labels.codes
    else:
        column, response = None, as_numbers(y, "y")
        schema = array_schema(x.shape[1:], response.shape[1:], bool(intercept))
    if type(y) is not ndarray and (names := response_names(y)):
        schema = replace(schema, responses=names)
    if options:
        check_aligned(X, y, options)
    return _assemble(x, response, schema, missing, options, column, {"X": X, "y": y}, event)


def reread_rows(
    schema: Schema,
    X: Data,
    y: Data,
    missing: str | None = None,
    options: Mapping[str, Data] = NOTHING,
) -> Rows:
    """Read `(X, y)` or a table as a fit with this schema read its own rows.

    An entry of `options` that is None is read again from its column, if the fit named one.
    `missing="keep"` leaves rows with gaps in use, for results that give NaN for NaN.
    """
    if type(X) is Rows:
        return X
    if type(X) is not ndarray:
        refuse_stream(X, y)
    if missing != "keep":
        check_missing(missing)
    if not isinstance(schema.encoder, ArrayEncoder):
        from .table_rows import reread_table

        if rows := reread_table(schema, X, y, missing, options):
            return rows
    check_aligned(X, y, options)
    x = ArrayEncoder(names=schema.encoder.names).encode(X)[0]
    column = read_column(y, "y") if schema.classes else None
    response = column.labels.codes if column else read_response(y, schema)
    if missing == "keep":
        return _assemble(x, response, schema, None, options, column, NOTHING)
    return _assemble(x, response, schema, missing, options, column, {"X": X, "y": y})


def reread_option(schema: Schema, X: Data, name: str, given: Data, length: int) -> Array | None:
    """Read a numeric per-row option for new rows: as given, or else from the fit's named column.

    The result is None if it is neither given nor in `X`.
    """
    named = dict(schema.option_columns).get(name)
    if given is None and not named:
        return None
    table = Table(X) if is_table(X) else None
    if given is None and named:
        return table[named[0]].numbers if table is not None and named[0] in table else None
    check_aligned(X, None, {name: given})
    return read_numbers(given, name, length, table)


def _assemble(
    x: Any,
    y: Array,
    schema: Schema,
    missing: str | None,
    options: Mapping[str, Data],
    classes: Column | None,
    given: Mapping[str, Data],
    event: object = None,
) -> Rows:
    length = len(y)
    if length != len(x):
        check_length("y", length, len(x))
    if not y.size:
        raise ValueError("y has no columns.") if length else NoRowsError()
    if not (schema.intercept or schema.encoder.names):
        raise ValueError("There is nothing to fit: X has no columns and intercept=False.")
    blocks: list[Block] = [x]
    per_row = PerRow(options, length)
    gaps = per_row.gaps()
    if missing == "drop":
        rows = Rows(blocks, y, None, per_row.selection, schema, 0, NOTHING, NOTHING)
        gaps["X or y"] = _core.rows_with_gaps(rows)
        if classes:
            gaps["y"] = per_row.take(y) < 0
    else:
        per_row.refuse_masked({**given, **options})
    per_row.settle(gaps, drop=missing == "drop")
    if classes:
        known = schema.classes or two_classes(classes, per_row.selection, event)
        y, schema = events(classes, per_row.selection, known), replace(schema, classes=known)
    if per_row.given:
        schema = replace(schema, options=per_row.given)
    return per_row.rows(blocks, y, schema)
