"""A response that is given apart from the predictors."""

from dataclasses import replace

import numpy as np

from .._types import Array, Data
from .arrays import as_numbers
from .columns import Column
from .rows import Rows, Schema
from .tables import Table, is_table, read_column, series_name


def response_names(y: Data) -> tuple[str, ...]:
    """The names that `y` carries, if it is a table or a named column."""
    if is_table(y):
        return tuple(Table(y).names)
    name = series_name(y)
    return (name,) if name else ()


def name_responses(y: Data, values: Array) -> tuple[str, ...]:
    """Those names, or else made-up ones for the columns of the `values` read from `y`."""
    if type(y) is not np.ndarray and (names := response_names(y)):
        return names
    return ("y",) if values.ndim == 1 else tuple(f"y{j + 1}" for j in range(values.shape[1]))


def read_response(y: Data, schema: Schema) -> Array:
    """Read new values of a fit's responses, by name if `y` is a table that has them all."""
    if is_table(y) and all(map((table := Table(y)).__contains__, schema.responses)):
        y = {name: table.native(name) for name in schema.responses}
    values = as_numbers(y, "y")
    count = values.shape[1] if values.ndim == 2 else 1
    if count != len(schema.responses):
        raise ValueError(f"y has {count} columns, but the fit has {len(schema.responses)}.")
    return values


def read_outcomes(y: Data) -> Array | Column:
    """Read labels, or else two columns that count successes and failures."""
    if is_table(y):
        is_pair = len(Table(y).names) == 2
    elif isinstance(y, list | tuple):
        is_pair = bool(y) and isinstance(y[0], list | tuple) and len(y[0]) == 2
    else:
        is_pair = getattr(y, "shape", ())[1:] == (2,)
    return as_numbers(y, "y") if is_pair else read_column(y, "y")


def one_response(schema: Schema) -> Schema:
    """Refuse many responses, for a model that fits one. A 2-D y of one column is one response."""
    if (count := len(schema.responses)) != 1:
        raise ValueError(
            f"This model takes one response, but y has {count} columns.\nFit each column in turn."
        )
    return replace(schema, many_responses=False) if schema.many_responses else schema


def with_one_response(rows: Rows) -> Rows:
    """Do the same for rows, whose y becomes 1-D."""
    if rows.y.ndim == 1:
        return rows
    return replace(rows, schema=one_response(rows.schema), y=rows.y[:, 0])
