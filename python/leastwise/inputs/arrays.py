"""Numeric arrays, checked without being copied."""

import numpy as np
from numpy import ndarray

from .._record import cached
from .._types import REAL_KINDS, Array, Data
from ..saving import saved
from .columns import to_array
from .rows import Block, Encoder
from .sparse import Sparse, is_sparse
from .tables import Table, is_series, is_table, read_column

_NOT_NUMBERS = {
    "c": "complex numbers. Fit the real and imaginary parts as separate columns",
    "U": "text. Convert it to numbers, or use a table and a formula for categories",
    "S": "bytes. Convert them to numbers, or use a table and a formula for categories",
    "T": "text. Convert it to numbers, or use a table and a formula for categories",
    "M": "dates. Convert them to numbers, or pass them in a table",
    "m": "durations. Convert them to numbers, or pass them in a table",
    "V": "records. Pass a plain array, or a dict of its fields",
}


def as_numbers(values: Data, name: str) -> Array:
    """Return `values` as a real array of one or two dimensions, with NaN for masked entries."""
    array = values if type(values) is ndarray else _as_array(values, name)
    if array.dtype.kind not in REAL_KINDS:
        array = _from_objects(array, name)
    if not array.ndim:
        raise ValueError(f"{name} must have a value for each row, not the single value {array}.")
    if array.ndim > 2:
        raise ValueError(f"{name} must have one or two dimensions, not the shape {array.shape}.")
    return array


def as_predictors(X: Data) -> Array | Sparse:
    """Like `as_numbers`, but a sparse matrix stays sparse."""
    if type(X) is not ndarray and (type(X) is Sparse or is_sparse(X)):
        return X if type(X) is Sparse else Sparse(X)
    return as_numbers(X, "X")


def as_vector(values: Data, name: str) -> Array:
    """Return `values` as a real array with one entry per row."""
    array = as_numbers(values, name)
    if array.ndim == 2 and array.shape[1] != 1:
        raise ValueError(f"{name} must have one value per row, not the shape {array.shape}.")
    return array if array.ndim == 1 else array[:, 0]


def _as_array(values: Data, name: str) -> Array:
    if is_series(values):
        return read_column(values, name).numbers
    if is_table(values):
        table = Table(values)
        if (matrix := table.as_matrix()) is not None:
            return matrix
        columns = [table[column].numbers for column in table.names]
        if len(columns) == 1:
            return columns[0] if columns[0].ndim == 2 else columns[0][:, None]
        return (
            np.vstack([column.T for column in columns]).T
            if columns
            else np.empty((table.length, 0))
        )
    return to_array(values, name)


def _from_objects(array: Array, name: str) -> Array:
    if array.dtype.kind != "O":
        raise TypeError(f"{name} holds {_NOT_NUMBERS[array.dtype.kind]}.")
    if array.ndim == 0:
        raise TypeError(f"{name} must be an array or a table, not {type(array.item()).__name__}.")
    # NumPy would parse text and drop an imaginary part, so look at the types first.
    refused = {
        kind
        for kind in set(map(type, array.flat)) - {type(None)}
        if issubclass(kind, str | bytes | np.complexfloating | np.datetime64 | np.timedelta64)
        or not hasattr(kind, "__float__")
    }
    if refused:
        place, value = next(item for item in np.ndenumerate(array) if type(item[1]) in refused)
        column = f", column {place[1]}" if len(place) > 1 else ""
        what = "text" if isinstance(value, str) else type(value).__name__
        raise TypeError(
            f"{name} holds {what} ({value!r}) in row {place[0]}{column}, not a real number."
        )
    return array.astype(np.float64)


@saved("array_encoder", "names")
class ArrayEncoder(Encoder):
    """Takes columns by position. It is given their `names`, or else only their `width`."""

    @cached  # type: ignore[misc]
    def names(self) -> tuple[str, ...]:
        """Most fits of arrays are never asked for these."""
        return tuple(f"x{j + 1}" for j in range(vars(self)["width"]))

    def encode(self, X: Data, allow_unseen: bool = False) -> list[Block]:
        array = as_predictors(X)
        expected = len(self.names)
        if array.ndim == 2:
            if array.shape[1] != expected:
                raise ValueError(f"X has {array.shape[1]} columns, but the fit has {expected}.")
        elif expected != 1:
            raise ValueError(
                f"X is 1-D, which means one predictor, but the fit has {expected}. "
                "For a single row, pass X.reshape(1, -1)."
            )
        return [array]
