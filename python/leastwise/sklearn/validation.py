"""From scikit-learn's arguments to `Rows`, without copying X or searching it for NaN."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from .._types import REAL_KINDS, Array, Data
from ..errors import listing
from ..fits.base import Fit
from ..inputs.arrays import ArrayEncoder, as_numbers, as_predictors
from ..inputs.formula.changes import plain_layout
from ..inputs.formula.encoder import TableEncoder
from ..inputs.per_row import check_length
from ..inputs.responses import response_names
from ..inputs.rows import Block, Rows
from ..inputs.sparse import is_sparse
from ..inputs.tables import Table, is_table
from ..sources.opening import open_table


def read_features(estimator: Any, X: Data, reset: bool) -> list[Block]:
    """Return the columns of `X`, and record or check their number and names."""
    if _is_plain(X, 2) and not hasattr(estimator, "feature_names_in_"):
        if reset:
            estimator.n_features_in_ = X.shape[1]
        if X.shape[1] == estimator.n_features_in_:
            return [X]
    if hasattr(type(X), "dtypes") and is_table(X) and (blocks := _columns(X)):
        _check_names(estimator, X, reset)
        return blocks
    # The number of columns is checked last, so that a wrong name or shape is reported first.
    validate_data(estimator, X, "no_validation", reset, skip_check_array=True, ensure_2d=False)
    # scikit-learn's conversions of a sparse matrix would trust its indices.
    array = (
        as_predictors(X)
        if is_sparse(X) and 0 not in X.shape
        else check_array(_unmasked(X), True, ensure_all_finite=False, estimator=estimator)
    )
    if reset:
        estimator.n_features_in_ = array.shape[1]
    elif array.shape[1] != estimator.n_features_in_:
        validate_data(estimator, X, reset=False, skip_check_array=True)
    return [as_predictors(array)]


def read_training_rows(
    estimator: Any,
    X: Data,
    y: Data,
    weights: Data,
    *,
    reset: bool = True,
    binary: bool = False,
    event: object = None,
) -> Rows:
    """Read the arguments of `fit`. Rows are paired by position, whatever their index."""
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    blocks = read_features(estimator, X, reset)
    length, response = len(blocks[0]), _target(y, estimator.multi_output, binary)
    check_length("y", len(response), length)
    options = {} if weights is None else {"weights": _weights(weights, length)}
    shape = np.broadcast_to(0.0, (length, estimator.n_features_in_))
    rows = open_table("fit", shape, response, estimator.fit_intercept, None, options, binary, event)
    schema = rows.schema
    if hasattr(estimator, "feature_names_in_"):
        schema = replace(schema, encoder=ArrayEncoder(names=tuple(estimator.feature_names_in_)))
    if type(y) is not np.ndarray and len(names := response_names(y) or ()) == len(schema.responses):
        schema = replace(schema, responses=names)
    return replace(rows, x=blocks, schema=schema)


def _is_plain(values: Data, ndim: int) -> bool:
    return (
        type(values) is np.ndarray
        and values.ndim == ndim
        and values.dtype.kind in REAL_KINDS
        and values.size > 0
    )


def _check_names(estimator: Any, frame: Data, reset: bool) -> None:
    """Record or check a frame's names. Some versions of scikit-learn cannot see those of Polars."""
    names, known = np.array(frame.columns, object), getattr(estimator, "feature_names_in_", None)
    if not reset and known is not None and names.tolist() == known.tolist():
        return  # scikit-learn's check can take longer than predicting
    validate_data(estimator, frame, reset=reset, skip_check_array=True)
    if not all(type(name) is str for name in names):
        return
    if reset:
        estimator.feature_names_in_ = names
    elif known is not None:
        raise ValueError(
            f"X has the columns {listing(names.tolist())}, but needs those of fit, in the same "
            f"order: {listing(known.tolist())}."
        )


def _unmasked(values: Data) -> Data:
    """scikit-learn would read what lies under a mask. As NaN it is refused."""
    return as_numbers(values, "X") if isinstance(values, np.ma.MaskedArray) else values


def _columns(frame: Data) -> list[Block] | None:
    """Read a frame of numbers in place. Any other is left to scikit-learn."""
    table = Table(frame)
    if 0 in frame.shape:
        return None
    if (matrix := table.as_matrix()) is not None:
        return [matrix]
    columns = [table[name] for name in table.names]
    if all(column.kind in ("numbers", "booleans") for column in columns):
        return [column.numbers for column in columns]
    return None


def _target(y: Data, multi_output: bool, binary: bool) -> Array:
    values: Array = y if type(y) is np.ndarray else np.asarray(_unmasked(y))
    if values.ndim != 1 and not (multi_output and values.ndim == 2):
        values = column_or_1d(values, warn=True)
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported in y.")
    return values if binary else as_numbers(values, "y")


def _weights(weights: Data, length: int) -> Array:
    if isinstance(weights, Real):
        return np.full(length, weights, dtype=np.float64)
    if (values := np.asarray(_unmasked(weights))).ndim > 1:
        raise ValueError(f"Sample weights must be 1D array or scalar, not of shape {values.shape}.")
    return values


def reading_by_name(fit: Fit) -> Fit:
    """Let a fit take a frame's columns by name, as any fit to a table does."""
    names = fit.schema.encoder.names
    kinds, layout = tuple((name, "numbers") for name in names), plain_layout(names)
    encoder = TableEncoder(names=names, formula=None, responses=(), layout=layout, kinds=kinds)
    return replace(fit, schema=replace(fit.schema, encoder=encoder))
