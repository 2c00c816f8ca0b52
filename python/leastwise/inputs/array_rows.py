"""From arrays, whose columns count by position, to `Rows`."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from .. import _core
from .._types import Data
from .arrays import ArrayEncoder, as_numbers, as_predictors
from .columns import Column
from .per_row import PerRow, check_aligned, check_length
from .responses import name_responses, read_outcomes, read_response
from .rows import NoRowsError, Rows, Schema


def read_arrays(
    X: Data,
    y: Data,
    intercept: bool,
    missing: str | None,
    options: Mapping[str, Data],
    as_classes: bool,
    like: Schema | None = None,
) -> Rows:
    """Read the arrays, with the columns of `like` if it is given."""
    x = as_predictors(X)
    classes: Column | None = None
    if as_classes:
        outcomes = read_outcomes(y)
        classes = outcomes if isinstance(outcomes, Column) else None
        response = outcomes.labels.codes if isinstance(outcomes, Column) else outcomes
    else:
        response = as_numbers(y, "y") if like is None else read_response(y, like)
    if like is None:
        names = tuple([f"x{j}" for j in range(1, x.shape[1] + 1 if x.ndim == 2 else 2)])
        schema = Schema(
            encoder=ArrayEncoder(names=names),
            intercept=intercept,
            responses=name_responses(y, response),
            many_responses=response.ndim == 2,
        )
        if not (intercept or names):
            raise ValueError("There is nothing to fit: X has no columns and intercept=False.")
    else:
        schema = like
        ArrayEncoder(names=like.encoder.names).encode(x)  # for its check of the shape
    check_length("y", len(response), len(x))
    if not response.size:
        raise ValueError("y has no columns.") if len(x) else NoRowsError()
    rows = Rows([x], response, schema, classes=classes)
    # Plain arrays have no index to compare and no mask, so only an option can leave rows out.
    if options or missing or type(X) is not np.ndarray or type(y) is not np.ndarray:
        return _choose_rows(rows, X, y, missing, options)
    return rows


def _choose_rows(
    rows: Rows, X: Data, y: Data, missing: str | None, options: Mapping[str, Data]
) -> Rows:
    check_aligned(X, y, options)
    per_row = PerRow(options, len(rows.y))
    gaps = per_row.gaps()
    if missing == "drop":
        gaps["X or y"] = _core.rows_with_gaps(replace(rows, selection=per_row.selection))
        if rows.classes:
            gaps["y"] = per_row.take(rows.y) < 0
    else:
        per_row.refuse_masked(options if missing == "keep" else {"X": X, "y": y, **options})
    per_row.settle(gaps, drop=missing == "drop")
    return per_row.rows(rows.x, rows.y, rows.schema, classes=rows.classes)
