"""One column of a table, whichever library it came from."""

import copy
import datetime
import sys
from collections.abc import Callable, Hashable, Sequence
from decimal import Decimal
from functools import partial
from itertools import compress, pairwise
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from .. import _core
from .._types import REAL_KINDS, Array, Data, Floats, Integers, Mask
from .labels import (
    Labels,
    drop_unused,
    first_appearances,
    in_one_type,
    join_labels,
    match_levels,
    merge_orders,
    positions_in,
    sort_labels,
)
from .mistakes import not_numbers
from .sparse import is_sparse

Kind: TypeAlias = Literal[
    "numbers", "booleans", "text", "dates", "zoned dates", "durations", "lists"
]

_KINDS: dict[str, Kind] = {
    **dict.fromkeys("fiu", "numbers"),
    "b": "booleans",
    "M": "dates",
    "m": "durations",
}
_GAP_TYPES = ("NoneType", "NAType", "NaTType")
_EXACT = np.float64(2**53)  # every smaller integer is a float

# Gives codes, and the numbers that they index with all their digits, perhaps as text.
Exact: TypeAlias = Callable[[], tuple[Integers, Sequence[Any]]]


class Column:
    """Values that can be read as numbers or as labels. `subject` names them in messages.

    Lists of numbers, all of one length, are the rows of 2-D `values`.
    Where `values` were rounded to floats, the labels come from `exact`.
    """

    categorical = False  # its type says that it holds categories
    declared = False  # and lists them in an order
    ordered = False  # in which they can be compared
    zone: datetime.tzinfo | str | None = None  # of zoned dates, whose values are in UTC
    _labels: Labels | None = None

    def __init__(self, subject: str, kind: Kind, values: Array, exact: Exact | None = None) -> None:
        self.subject, self.kind, self.values, self._exact = subject, kind, values, exact

    @property
    def numbers(self) -> Array:
        """A real array with NaN for gaps: the stored one if possible. Time is in days."""
        return self.values if self.values.dtype.kind in REAL_KINDS else _days(self.values)

    @property
    def labels(self) -> Labels:
        """Codes and levels, of which the latter are numbers, booleans or strings."""
        if self._labels is None:
            self._labels = self.single()._find_labels()
        return self._labels

    def gaps(self) -> Mask:
        """Mark the missing values."""
        gaps: Mask = self.values != self.values
        return gaps if gaps.ndim == 1 else np.asarray(gaps.any(axis=1))

    @property
    def contents(self) -> str:
        """Its kind, with the length of any lists. New rows must hold the same."""
        return f"lists of {self.values.shape[1]} numbers" if self.kind == "lists" else self.kind

    def take(self, rows: Integers, subject: str | None = None) -> "Column":
        """Return the values in these rows, and a gap for each that is negative."""
        taken, absent = copy.copy(self), rows < 0
        taken.subject, taken._labels = subject or self.subject, None
        if isinstance(self, CodedColumn):
            taken.values = np.where(absent, np.int32(-1), self.values[rows])
            taken._labels = Labels(taken.values, self.labels.levels)
        else:
            gap = self.values.dtype.type("NaT") if self.values.dtype.kind in "Mm" else np.nan
            taken.values = np.where(absent, gap, self.values[rows].T).T
            taken._exact = partial(self._labels_at, rows) if self._is_exact else None
        return taken

    def single(self) -> Self:
        """Refuse lists, for a use that needs one value in each row."""
        if self.kind == "lists":
            raise TypeError(
                f"{self.subject} holds {self.contents}, so it can only be a term as it stands."
            )
        return self

    @property
    def _is_exact(self) -> bool:
        """Whether its labels may have more digits than a float."""
        return self._exact is not None or self.values.dtype.kind in "iu"

    def _labels_at(self, rows: Integers) -> tuple[Integers, Sequence[Any]]:
        codes, levels = self.labels
        return np.where(rows < 0, np.int32(-1), codes[rows]), levels

    def _find_labels(self) -> Labels:
        if self._exact:
            return _exact_labels(*self._exact(), self.subject)
        if self.values.dtype.kind == "b":
            return Labels(self.values.astype(np.int32), (False, True))
        dated = self.values.dtype.kind == "M"
        codes, values = first_appearances(self.values if dated else self.numbers)
        codes, levels = sort_labels(codes, values, values == values)
        if dated:
            return Labels(codes, tuple(np.datetime_as_string(levels, "auto").tolist()))
        if self.kind == "booleans":
            return Labels(codes, tuple(levels.astype(bool).tolist()))
        if levels.dtype.kind != "f":
            return Labels(codes, tuple(levels.tolist()))
        return Labels(codes, tuple(map(_plain_number, levels.astype(np.float64).tolist())))


class CodedColumn(Column):
    """Text or categories. `values` holds their codes."""

    def __init__(self, subject: str, kind: Kind, labels: Labels, declared: bool = False) -> None:
        super().__init__(subject, kind, labels.codes)
        self._labels, self.declared = labels, declared

    @property
    def numbers(self) -> Array:
        if self.kind == "text" and not self.gaps().all():
            raise not_numbers(self.subject, self.labels)
        levels = [np.nan] * len(self.labels.levels) if self.kind == "text" else self.labels.levels
        return np.array([*levels, np.nan], np.float64)[self.values]

    def gaps(self) -> Mask:
        return self.values < 0

    def as_categories(self, ordered: bool = False) -> Self:
        """Note that the column's type says that it holds categories."""
        self.categorical, self.ordered = True, ordered
        return self


def is_masked(values: Data) -> bool:
    """Whether `values` is a NumPy masked array with an entry masked."""
    masked = sys.modules.get("numpy.ma")
    return masked is not None and masked.isMaskedArray(values) and masked.is_masked(values)


def to_array(values: Data, name: str) -> Array:
    """Convert anything but a table or its column to an array, with gaps for masked entries."""
    if values is None:
        raise TypeError(f"{name} is required.")
    if is_sparse(values):
        raise TypeError(f"{name} is a sparse matrix. Pass {name}.toarray() if it fits in memory.")
    if is_masked(values):
        kind = values.dtype.kind
        if kind in "Mm":
            return np.asarray(values.filled(values.dtype.type("NaT")))
        holder = values.dtype if kind in "fc" else np.float64 if kind in "iub" else object
        return np.asarray(values.astype(holder).filled(np.nan))
    masked = sys.modules.get("numpy.ma")
    entries = set(map(type, values)) if masked and isinstance(values, list | tuple) else ()
    if masked and any(issubclass(entry, masked.MaskedArray) for entry in entries):
        # NumPy would drop the masks of a list's entries.
        values = [to_array(item, name)[()] if is_masked(item) else item for item in values]
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None
    # NumPy would spell the NaN in ["a", nan] as "nan".
    spelt = array.dtype.kind == "U" and isinstance(values, list | tuple)
    return np.array(values, object) if spelt else array


def from_array(array: Array, subject: str) -> Column:
    """Read a 1-D array of any dtype."""
    kind = array.dtype.kind
    if kind in _KINDS:
        return Column(subject, _KINDS[kind], array)
    if kind in "OT":
        return from_objects(array, subject)
    if kind in "US":
        codes, values = first_appearances(array)
        return from_codes(codes, values.tolist(), subject)
    raise TypeError(f"{subject} holds {array.dtype} values, which are neither real nor labels.")


def join_columns(parts: Sequence[Column]) -> Column:
    """Put parts of a column end to end, as a copy. A part that is all gaps may be of any kind."""
    empty = [part.gaps().all() for part in parts]
    model = next((part for part, blank in zip(parts, empty, strict=True) if not blank), parts[0])
    parts = [
        model.take(np.full(len(part.values), -1)) if blank else part
        for part, blank in zip(parts, empty, strict=True)
    ]
    if other := next((part.kind for part in parts if part.kind != model.kind), None):
        raise ValueError(f"{model.subject} holds {model.kind} in some rows and {other} in others.")
    if isinstance(model, CodedColumn):
        return _join_coded(parts, model)
    values = np.concatenate([p.numbers if model.kind == "numbers" else p.values for p in parts])
    exact = None
    if any(part._is_exact for part in parts) and (np.abs(values) >= _EXACT).any():
        labels, _ = join_labels([drop_unused(part.labels, None) for part in parts], model.subject)
        exact = partial(Labels, *labels)
    joined = Column(model.subject, model.kind, values, exact)
    joined.zone = model.zone
    return joined


def _join_coded(parts: Sequence[Column], model: CodedColumn) -> CodedColumn:
    labels, _ = join_labels([part.labels for part in parts], model.subject)
    declared = all(part.declared for part in parts)
    pairs = {pair for part in parts if declared for pair in pairwise(part.labels.levels)}
    try:
        levels = merge_orders(labels.levels, pairs, model.subject)
    except ValueError:
        if model.ordered:
            raise
        declared, levels = False, tuple(sorted(labels.levels))
    labels = Labels(match_levels(labels, levels)[0], levels)
    coded = CodedColumn(model.subject, model.kind, labels, declared)
    return coded.as_categories(model.ordered) if model.categorical else coded


def from_instants(times: Array, zone: datetime.tzinfo | str | None, subject: str) -> Column:
    """Read times in UTC that belong to a zone."""
    column = Column(subject, "zoned dates", times)
    column.zone = zone
    return column


def from_lists(entries: Column, present: Mask, width: int) -> Column:
    """Read lists of one length, given the entries of those that are `present`, end to end."""
    if entries.kind not in ("numbers", "booleans") or entries.categorical or not width:
        raise TypeError(f"{entries.subject} holds lists, but not of numbers.")
    values = entries.numbers.reshape(-1, width)
    if not present.all():
        kept = values
        values = np.full(
            (len(present), width), np.nan, kept.dtype if kept.dtype.kind == "f" else float
        )
        values[present] = kept
    return Column(entries.subject, "lists", values)


def from_sequence(values: Data, subject: str, lists: bool = False) -> Column:
    """Read one column from an array or a sequence. With `lists`, it may be a matrix."""
    array = to_array(values, subject)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim == 2 and lists:
        if array.dtype.kind in REAL_KINDS:
            return Column(subject, "lists", array)
        entries = from_array(array.ravel(), subject)
        return from_lists(entries, np.ones(len(array), bool), array.shape[1])
    if array.ndim != 1:
        raise ValueError(f"{subject} must have one value per row, not the shape {array.shape}.")
    if array.dtype.kind != "f" or type(values) is np.ndarray:
        return from_array(array, subject)
    if is_masked(values) and values.dtype.kind == "b":
        return Column(subject, "booleans", array)

    def exact() -> tuple[Integers, Sequence[Any]]:
        objects = np.array(values, object).ravel()
        objects[np.isnan(array)] = None
        codes, distinct = first_appearances(objects)
        return codes, distinct.tolist()

    # A gap among integers has turned them into floats.
    return from_integers(array, exact, subject)


def from_integers(floats: Array, exact: Exact, subject: str) -> Column:
    """Read integers that were made floats, as which long identifiers would collide."""
    return Column(subject, "numbers", floats, exact if (np.abs(floats) >= _EXACT).any() else None)


def from_codes(
    codes: Integers, values: Sequence[Any], subject: str, declared: bool = False
) -> CodedColumn:
    """Read codes into `values`, keeping their order if it is `declared`."""
    kind: Kind = "text"
    if (types := set(map(type, values))) != {str}:
        values = [None if _is_gap(value) else value for value in values]
        types = set(map(type, values)) - {type(None)}
        if types == {bool}:
            kind = "booleans"
        elif types and types <= {int, float}:
            kind, values = "numbers", [v if v is None else _plain_number(v) for v in values]
        else:
            values = _as_texts(values, subject)
    present = dict.fromkeys(values)
    present.pop(None, None)
    levels = tuple(present if declared else sorted(present))
    codes = _core.recode(codes, positions_in(levels, values))
    return CodedColumn(subject, kind, Labels(codes, levels), declared)


def from_objects(objects: Array | list[Any], subject: str) -> Column:
    """Read Python objects of any type."""
    if isinstance(objects, list):
        objects = np.fromiter(objects, object, len(objects))
    array = objects.astype(object, copy=False)
    # Rows often share their objects, and finding those by address needs no Python.
    shared, first_rows = _core.code_labels(array)
    array = array[first_rows]
    types = {kind for kind in set(map(type, array.tolist())) if kind.__name__ not in _GAP_TYPES}
    if types - {float} and types <= {list, np.ndarray, float}:
        items = array[shared].tolist()
        present = np.array([type(item) in (list, np.ndarray) for item in items])
        lists = list(compress(items, present))
        if len(set(map(np.shape, lists))) == 1 and all(map(_is_gap, compress(items, ~present))):
            entries = to_array(lists, subject)
            if entries.ndim == 2:
                return from_lists(from_array(entries.ravel(), subject), present, entries.shape[1])
    for kind in types:
        if issubclass(kind, complex | np.complexfloating) or not issubclass(kind, Hashable):
            raise TypeError(f"{subject} holds {kind.__name__} values, which cannot be fitted.")
    # NaN may mark a gap among values of any type.
    others = {kind for kind in types if not issubclass(kind, float | np.floating)}
    codes, distinct = shared, array
    # Python takes the two passes through the hour that a zone repeats for equal times.
    if not any(issubclass(kind, datetime.datetime) for kind in types):
        codes, distinct = first_appearances(array)
        codes = shared if len(distinct) == len(array) else _core.recode(shared, codes)
    values = [None if _is_gap(value) else value for value in distinct.tolist()]
    types = set(map(type, values)) - {type(None)}

    if types and all(issubclass(kind, datetime.date | np.datetime64) for kind in types):
        return _from_dates(codes, values, subject)
    if types and all(issubclass(kind, datetime.timedelta | np.timedelta64) for kind in types):
        return Column(subject, "durations", np.array(values, "m8[us]")[codes])
    labelled = str | bytes | np.datetime64 | np.timedelta64
    if any(issubclass(kind, labelled) or not hasattr(kind, "__float__") for kind in types):
        return from_codes(codes, values, subject)
    numbers = np.array(values, np.float64)[codes]
    if types and types <= {bool, np.bool_} and others <= types:
        return Column(subject, "booleans", numbers)
    return Column(subject, "numbers", numbers, lambda: (codes, values))


def _exact_labels(codes: Integers, values: Sequence[Any], subject: str) -> Labels:
    numbers = [Decimal(value) if isinstance(value, str) else value for value in values]
    levels = [None if number is None else _plain_number(number) for number in numbers]
    if len(set(levels)) < len(set(numbers)):
        raise ValueError(
            f"{subject} has fractions that differ only past their 15th digit.\n"
            "Convert them to text if they are labels."
        )
    return from_codes(codes, levels, subject).labels


def _from_dates(codes: Integers, values: list[Any], subject: str) -> Column:
    zones = [getattr(value, "tzinfo", None) for value in values if value is not None]
    if not any(zones):
        return Column(subject, "dates", np.array(values, "M8[us]")[codes])
    if not all(zones):
        raise ValueError(f"{subject} mixes times with and without a time zone.")
    values = [v and v.astimezone(datetime.UTC).replace(tzinfo=None) for v in values]
    zone = zones[0] if len(set(map(str, zones))) == 1 else None
    return from_instants(np.array(values, "M8[us]")[codes], zone, subject)


def _is_gap(value: Any) -> bool:
    return type(value).__name__ in _GAP_TYPES or bool(value != value)


def _as_texts(values: Sequence[Any], subject: str) -> list[str | None]:
    decoded = (v.decode(errors="backslashreplace") if isinstance(v, bytes) else v for v in values)
    known = [v if isinstance(v, int | float) else str(v) for v in decoded if v is not None]
    texts = (v if isinstance(v, str) else str(v) for v in in_one_type(known, subject))
    return [None if value is None else next(texts) for value in values]


def _plain_number(number: Any) -> int | float:
    """A level is the same whatever type holds it, as when a gap turns integers into floats."""
    limit = 2.0**63 if isinstance(number, float) else np.inf
    return int(number) if abs(float(number)) < limit and number == int(number) else float(number)


def _days(times: Array) -> Floats:
    """Days since 1970 or days elapsed, rounded alike whatever unit the times are stored in."""
    unit, _ = np.datetime_data(times.dtype)
    if unit not in ("s", "ms", "us", "ns"):
        unit = "ns" if unit in ("ps", "fs", "as") else "s"
    ticks = times.astype(f"{times.dtype.kind}8[{unit}]", copy=False).view(np.int64)
    per_day = np.timedelta64(1, "D") // np.timedelta64(1, unit)  # type: ignore[call-overload]
    if unit == "ns":
        # Microseconds, unlike these, are exact in float64 for centuries around 1970.
        whole = ticks // 1000
        days: Floats = (whole + (ticks - whole * 1000) / 1000) / (per_day // 1000)
    else:
        days = ticks / per_day
    days[np.isnat(times)] = np.nan
    return days
