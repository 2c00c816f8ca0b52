"""Tells rows that come in batches from rows in memory, without reading or importing anything."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from types import FunctionType, MethodType

import numpy as np
from numpy import ndarray

from .._types import Data
from ..errors import NeedsRowsError
from .rows import Rows
from .sparse import Sparse, is_sparse
from .tables import Table, is_table

_LAZY_TABLES = ("LazyFrame", "Dataset", "Scanner")


@dataclass(slots=True)
class Batch:
    """Some rows, as a model's arguments in memory."""

    X: Data
    y: Data
    options: Mapping[str, Data]
    number: int = 0  # its place among the batches
    earlier: tuple[int, int] = (0, 0)  # how many rows those before it use, and how many they drop

    @property
    def is_empty(self) -> bool:
        """Whether it has no rows, in which case its columns may be anything."""
        return _has_no_rows(self.X) and (
            self.y is None or isinstance(self.y, str) or _has_no_rows(self.y)
        )


def is_stream(X: Data, y: Data = None) -> bool:
    """Whether a model's first two arguments hold batches of rows."""
    if isinstance(X, str):
        X, y = y, None
    kind = type(X)
    if kind is ndarray or kind is Rows or is_sparse(X):
        return False
    if hasattr(kind, "__array__"):
        return is_dask(kind)
    if isinstance(X, str | bytes | memoryview | Mapping):
        return False
    if isinstance(X, Sequence):
        has_response = y is not None and not isinstance(y, str)
        return not has_response and len(X) > 0 and _is_batch(X[0])
    if hasattr(kind, "__arrow_c_stream__") or is_dask(kind) or is_lazy_table(kind):
        return True
    return isinstance(X, Iterable | FunctionType | MethodType | partial) and not hasattr(
        kind, "shape"
    )


def is_dask(kind: type) -> bool:
    """Whether this is the type of a Dask array, data frame or series."""
    return hasattr(kind, "npartitions") and hasattr(kind, "ndim")


def is_lazy_table(kind: type) -> bool:
    """Whether this is the type of a Polars LazyFrame, or of a PyArrow dataset or scanner."""
    return any(
        base.__name__ in _LAZY_TABLES and base.__module__.startswith(("polars", "pyarrow"))
        for base in kind.__mro__
    )


def refuse_stream(X: Data, y: Data = None, job: str = "This") -> None:
    """Refuse batches on behalf of a function that cannot take them."""
    if is_stream(X, y):
        raise NeedsRowsError(
            f"{job} needs all the rows in memory at once, but was given a "
            f"{type(y if isinstance(X, str) else X).__name__} of batches.\nCollect the rows, or a "
            "sample of them."
        )


def take_rows(data: Data, places: Data) -> Data:
    """Select rows of an argument, which keeps its type. Names and formulas stay as they are."""
    if data is None or np.isscalar(data):
        return data
    if isinstance(data, Mapping):
        return {name: take_rows(column, places) for name, column in data.items()}
    if is_sparse(data):
        return Sparse(data).matrix[places]
    if isinstance(data, list | tuple):
        return [data[place] for place in places]
    return (
        data[places]
        if isinstance(data, np.ndarray) or not hasattr(data, "take")
        else data.take(places)
    )


def _is_batch(item: Data) -> bool:
    """Tell a table, a matrix or an `(X, y)` from one row, whose entries are single values."""
    if isinstance(item, Mapping):
        return not item or any(map(_has_entries, item.values()))
    if isinstance(item, tuple | list):
        return len(item) > 0 and _has_entries(item[0])
    return hasattr(type(item), "columns") or getattr(item, "ndim", 0) == 2


def _has_entries(value: Data) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes)


def _has_no_rows(values: Data) -> bool:
    if isinstance(values, Mapping) and is_table(values):
        return not (values and Table(values).length)
    return getattr(values, "shape", (1,))[:1] == (0,) or (isinstance(values, list) and not values)
