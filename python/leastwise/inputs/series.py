"""Columns of pandas, Polars and PyArrow. Numbers in one chunk and without nulls are not copied.

Each library converts its own types. The core only codes Arrow's text, which it does faster.
"""

import sys
from itertools import pairwise

import numpy as np

from .. import _core
from .._types import REAL_KINDS, Data
from .columns import (
    CodedColumn,
    Column,
    from_array,
    from_codes,
    from_instants,
    from_integers,
    from_lists,
    from_objects,
)
from .labels import Labels, merge_orders


def read_pandas(series: Data, subject: str) -> Column:
    """Read a pandas series, index or extension array."""
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return from_array(series.to_numpy(), subject)
    pandas = sys.modules["pandas"]
    array: Data = getattr(series, "array", series)
    if isinstance(array, pandas.arrays.ArrowExtensionArray):
        return read_arrow(array.__arrow_array__(), subject)
    if isinstance(dtype, pandas.CategoricalDtype):
        column = from_codes(array.codes, dtype.categories.tolist(), subject, declared=True)
        return column.as_categories(bool(dtype.ordered))
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return from_instants(array.tz_convert(None).to_numpy(), dtype.tz, subject)
    if dtype.kind not in REAL_KINDS or not hasattr(dtype, "numpy_dtype"):
        return from_array(np.asarray(array), subject)
    if not array.isna().any():
        return from_array(array.to_numpy(dtype.numpy_dtype), subject)
    values = array.to_numpy(dtype.numpy_dtype if dtype.kind == "f" else float, na_value=np.nan)
    if dtype.kind in "iu":
        return from_integers(values, array.factorize, subject)
    return Column(subject, "booleans" if dtype.kind == "b" else "numbers", values)


def read_polars(series: Data, subject: str) -> Column:
    """Read a Polars series."""
    polars, dtype = sys.modules["polars"], series.dtype
    kind = type(dtype).__name__
    if dtype.is_float():
        return Column(subject, "numbers", series.to_numpy())
    if kind == "String":
        return _read_text(series, subject)
    if dtype.is_integer() or kind in ("Boolean", "Decimal"):
        if kind not in ("Decimal", "Int128", "UInt128") and not series.null_count():
            return from_array(series.to_numpy(), subject)
        values = series.cast(polars.Float64).to_numpy()
        if kind == "Boolean":
            return Column(subject, "booleans", values)
        if kind == "Decimal":
            return Column(subject, "numbers", values, lambda: _labels(series.cast(str)))
        return from_integers(values, lambda: _labels(series.cast(str)), subject)
    if kind == "Enum":
        codes = series.to_physical()
        codes = codes.cast(polars.Int32).fill_null(-1) if codes.null_count() else codes
        column = from_codes(codes.to_numpy(), dtype.categories.to_list(), subject, declared=True)
        return column.as_categories(ordered=True)
    if kind == "Categorical":
        codes, first_rows = _core.code_labels(series.to_physical().to_numpy())
        return from_codes(codes, series.gather(first_rows).to_list(), subject).as_categories()
    if kind == "Datetime" and dtype.time_zone:
        return from_instants(series.to_numpy(), dtype.time_zone, subject)
    if kind in ("Date", "Datetime", "Duration"):
        return from_array(series.to_numpy(), subject)
    if kind == "Array" and len(dtype.shape) == 1:
        entries = read_polars(series.drop_nulls().reshape((-1,)), subject)
        return from_lists(entries, series.is_not_null().to_numpy(), dtype.size)
    if isinstance(dtype, getattr(polars, "BaseExtension", ())):
        column = arrow_column(series.to_frame().to_arrow(), series.name)
        return read_arrow(column, subject)
    return from_objects(series.to_list(), subject)


def arrow_column(table: Data, name: str) -> Data:
    """Take a column from a PyArrow table, which alone knows of a type that is not registered."""
    extension = (table.field(name).metadata or {}).get(b"ARROW:extension:name")
    if extension is None or hasattr(table[name].type, "extension_name"):
        return table[name]
    if extension.startswith(b"pandas.") and table.schema.pandas_metadata:
        return sys.modules["pyarrow"].array(table.select([name]).to_pandas()[name])
    raise TypeError(
        f"column {name!r} has the Arrow extension type {extension.decode()!r}, which is not "
        "registered.\nImport the library that defines it before you read the table."
    )


def read_arrow(column: Data, subject: str) -> Column:
    """Read a PyArrow array, chunked or not."""
    arrow, kind = sys.modules["pyarrow"], column.type
    types = arrow.types
    if not isinstance(column, arrow.ChunkedArray):
        column = arrow.chunked_array([column])
    if types.is_floating(kind):
        return Column(subject, "numbers", column.to_numpy())
    if _is_text(kind):
        return _read_text(column, subject)
    if types.is_integer(kind) or types.is_boolean(kind) or types.is_decimal(kind):
        if not column.null_count and not types.is_decimal(kind):
            return from_array(column.to_numpy(), subject)
        values = column.cast("float64", safe=False).to_numpy()
        if types.is_boolean(kind):
            return Column(subject, "booleans", values)
        if types.is_decimal(kind):
            return Column(subject, "numbers", values, lambda: _labels(column.cast("str")))
        return from_integers(values, lambda: _labels(column.cast("str")), subject)
    if types.is_dictionary(kind):
        return _read_dictionaries(column, subject)
    if types.is_timestamp(kind) and kind.tz:
        return from_instants(column.to_numpy(), kind.tz, subject)
    if types.is_timestamp(kind) or types.is_date(kind) or types.is_duration(kind):
        return from_array(column.to_numpy(), subject)
    if getattr(kind, "extension_name", "") == "arrow.fixed_shape_tensor":
        storage = [chunk.storage for chunk in column.chunks]
        return read_arrow(arrow.chunked_array(storage, kind.storage_type), subject)
    if types.is_fixed_size_list(kind):
        entries = arrow.chunked_array([chunk.flatten() for chunk in column.chunks], kind.value_type)
        present = column.is_valid().to_numpy()
        return from_lists(read_arrow(entries, subject), present, kind.list_size)
    if getattr(kind, "extension_name", "").startswith("pandas."):
        return read_pandas(column.to_pandas(), subject)
    return from_objects(column.to_pylist(), subject)


def _is_text(kind: Data) -> bool:
    types = sys.modules["pyarrow"].types
    return bool(types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind))


def _labels(text: Data) -> Labels:
    coded = _core.code_text(text)
    return Labels(coded.codes, coded.levels)


def _read_text(column: Data, subject: str) -> CodedColumn:
    return CodedColumn(subject, "text", _labels(column))


def _read_dictionaries(column: Data, subject: str) -> CodedColumn:
    """Each chunk has a dictionary of its own, which may hold nulls and repeats."""
    kind, chunks = column.type, column.chunks or [column.combine_chunks()]
    entries = sys.modules["pyarrow"].chunked_array([chunk.dictionary for chunk in chunks])
    if _is_text(kind.value_type):
        known = _read_text(entries, subject)
    elif hasattr(kind.value_type, "extension_name"):
        known = from_codes(*read_arrow(entries, subject).labels, subject)
    else:
        known = from_codes(np.arange(len(entries)), entries.to_pylist(), subject)
    entry_codes, levels = known.labels
    own = np.split(
        entry_codes, np.cumsum([len(chunk.dictionary) for chunk in chunks[:-1]], dtype=int)
    )
    if kind.ordered:
        orders = {tuple(dict.fromkeys(codes[codes >= 0].tolist())) for codes in own}
        pairs = {pair for order in orders for pair in pairwise([levels[k] for k in order])}
        ordered = merge_orders(levels, pairs, subject)
        ranks = np.array([*map({x: k for k, x in enumerate(ordered)}.get, levels), -1])
        own, levels = [ranks[codes] for codes in own], ordered
    codes = [
        _core.recode(_indices(chunk), new_codes)
        for chunk, new_codes in zip(chunks, own, strict=True)
    ]
    result = CodedColumn(subject, known.kind, Labels(np.concatenate(codes), levels), kind.ordered)
    return result.as_categories(kind.ordered)


def _indices(chunk: Data) -> Data:
    indices = chunk.indices
    return (indices.cast("int32").fill_null(-1) if indices.null_count else indices).to_numpy()
