"""Where each table library keeps its names and columns.

Nothing here imports a library: no value can come from one that is not loaded.
"""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from .._types import Data
from .columns import Column
from .series import arrow_column, read_arrow, read_pandas, read_polars


@dataclass(frozen=True)
class Library:
    """Reads one library's tables and columns, through its public interface."""

    labels: Callable[[Data], list[Data]]  # a table's headings, which need not be text
    column: Callable[[Data, Data], Data]  # of a table, by its heading
    read: Callable[[Data, str], Column]  # such a column, with its name in messages


PANDAS = Library(lambda table: table.columns.tolist(), lambda table, key: table[key], read_pandas)
_POLARS = Library(
    lambda table: table.columns, lambda table, key: table.get_column(key), read_polars
)
_ARROW = Library(lambda table: table.schema.names, arrow_column, read_arrow)

_TABLES = {
    ("pandas", "DataFrame"): PANDAS,
    ("polars", "DataFrame"): _POLARS,
    ("pyarrow", "Table"): _ARROW,
    ("pyarrow", "RecordBatch"): _ARROW,
}
_SERIES = {
    ("pandas", "Series"): PANDAS,
    ("polars", "Series"): _POLARS,
    ("pyarrow", "ChunkedArray"): _ARROW,
    ("pyarrow", "Array"): _ARROW,
    ("pandas", "Index"): PANDAS,
    ("pandas.api.extensions", "ExtensionArray"): PANDAS,
}


def table_library(kind: type) -> Library | None:
    """The library whose tables are of this type."""
    return _find(_TABLES, kind)


def series_library(kind: type) -> Library | None:
    """The library whose columns are of this type."""
    return _find(_SERIES, kind)


def _find(libraries: Mapping[tuple[str, str], Library], kind: type) -> Library | None:
    for (module, name), library in libraries.items():
        if issubclass(kind, getattr(sys.modules.get(module), name, ())):
            return library
    return None
