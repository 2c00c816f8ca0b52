"""Tells rows that come in batches from rows in memory, without reading or importing anything."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache, partial
from types import FunctionType, MethodType

from .._types import Data
from .rows import Rows

_LAZY_TABLES = ("LazyFrame", "Dataset", "Scanner")


def is_stream(X: Data, y: Data = None) -> bool:
    """Whether a model's first two arguments hold batches of rows."""
    if isinstance(X, str):
        X, y = y, None
    kind: type = type(X)
    answer = _holds_batches(kind)
    if answer is None:
        return (y is None or isinstance(y, str)) and len(X) > 0 and _is_batch(X[0])
    return answer


@lru_cache(maxsize=64)
def _holds_batches(kind: type) -> bool | None:
    """None is for a sequence, which may hold batches or rows."""
    if kind is Rows or issubclass(kind, str | bytes | memoryview | Mapping):
        return False
    if issubclass(kind, Sequence):
        return None
    if is_dask(kind):
        return True
    if hasattr(kind, "__array__") or hasattr(kind, "shape"):
        return False
    return issubclass(kind, Iterable | FunctionType | MethodType | partial) or is_lazy_table(kind)


def is_dask(kind: type) -> bool:
    """Whether this is the type of a Dask array, data frame or series."""
    return hasattr(kind, "npartitions") and hasattr(kind, "ndim")


def is_lazy_table(kind: type) -> bool:
    """Whether this is the type of a Polars LazyFrame, or of a PyArrow dataset or scanner."""
    return any(
        base.__name__ in _LAZY_TABLES and base.__module__.startswith(("polars", "pyarrow"))
        for base in kind.__mro__
    )


def refuse_stream(X: Data, y: Data = None) -> None:
    """Refuse batches on behalf of a function that cannot take them."""
    if is_stream(X, y):
        raise TypeError(
            "This needs all the rows in memory at once, but was given a "
            f"{type(y if isinstance(X, str) else X).__name__} of batches.\nCollect the rows, or a "
            "sample of them. ols, ridge, lasso, elastic_net, pcr, bayes, logistic and poisson "
            "take batches."
        )


def _is_batch(item: Data) -> bool:
    """Tell a table, a matrix or an `(X, y)` from one row, whose entries are single values."""
    if isinstance(item, Mapping):
        return any(map(_has_entries, item.values()))
    if isinstance(item, tuple | list):
        return len(item) > 0 and _has_entries(item[0])
    return hasattr(type(item), "columns") or getattr(item, "ndim", 0) == 2


def _has_entries(value: Data) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes)
