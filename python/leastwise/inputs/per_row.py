"""Weights, offsets and labels that go with the rows, and the choice of the rows to use."""

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from numbers import Real
from typing import TypeAlias

import numpy as np

from .. import _core
from .._types import Array, Data, Integers, Mask
from ..errors import describe_rows
from .arrays import as_vector
from .columns import Column, is_masked
from .expressions import labels_in, numbers_of
from .formula.sections import Sectioned, absorbed_in, refuse_sections, sections_of
from .formula.syntax import parse
from .formula.terms import offset_in
from .labels import Labels, crossed, drop_unused
from .responses import values_of
from .rows import Block, NoRowsError, Rows, Schema, missing_values, not_finite
from .tables import Table, check_indexes, is_series, is_table, read_column
from .time.times import Times, read_times

NUMBER_OPTIONS = ("weights", "frequency", "offset")
LABEL_OPTIONS = ("cluster", "absorb", "by", "folds", "panel")
_WEIGHTS = ("weights", "frequency")
_SETTINGS = ("among", "step", "margins")
_MOST_PARTS = 8  # in a list of columns

OptionColumns: TypeAlias = tuple[tuple[str, tuple[str, ...]], ...]


class PerRow:
    """The per-row options of one call, and the rows that are still in use.

    The option "among" narrows an earlier reading to some of the rows that it had in use.
    "step" and "margins" are for lags.
    """

    def __init__(self, options: Mapping[str, Data], length: int, table: Table | None = None):
        self.length, self.table, self.step = length, table, options.get("step")
        self.numbers: dict[str, Array] = {}
        self.labels: dict[str, tuple[Labels, ...]] = {}
        self.label_columns: dict[str, list[list[Column]]] = {}
        self.selection: Integers | None = None
        self.n_dropped = self.n_early = 0
        self.times: Times | None = None
        self._absent: dict[str, Mask] = {}  # the rows without a time, or without a series
        given = {n: value for n, value in options.items() if not (value is None or n in _SETTINGS)}
        self.given = tuple(given)
        for name in _WEIGHTS:
            if name in given:
                self._read_weights(name, given.pop(name))
        if "time" in given or "panel" in given:
            self.times = self._read_times(given.pop("time", None), given.pop("panel", None))
        self.selection = options.get("among", self.selection)
        # An expression needs to be valid only in the rows that are left.
        for name, value in given.items():
            if name in LABEL_OPTIONS:
                self.labels[name] = self._read_labels(name, value, self.selection)
            else:
                self.numbers[name] = read_numbers(value, name, length, table, self.selection)

    def rows(self, x: list[Block], response: Array | Column, schema: Schema) -> Rows:
        """Join these options to the columns that they go with."""
        numbers = self.numbers
        weights = numbers.get("weights", numbers.get("frequency"))
        if "weights" in numbers and "frequency" in numbers:
            weights = np.multiply(numbers["weights"], numbers["frequency"], dtype=np.float64)
        if self.given:
            schema = replace(schema, options=self.given, step=self.step or schema.step)
        classes = response if isinstance(response, Column) else None
        return Rows(
            x,
            values_of(response),
            schema,
            classes,
            weights,
            self.selection,
            self.n_dropped,
            numbers,
            self.labels,
            self.label_columns,
            self.table,
            self.times,
            self.n_early,
        )

    def take(self, values: Array) -> Array:
        """Keep the entries of the rows in use."""
        return values if self.selection is None else values[self.selection]

    def gaps(self) -> dict[str, Mask]:
        """Mark the options' gaps among the rows in use, and refuse their infinities."""
        gaps = {}
        for name, values in self.numbers.items():
            if _core.columns_not_finite([values]):
                self.refuse(name, np.isinf(self.take(values)), is_nan=False)
                gaps[name] = np.isnan(self.take(values))
        for name, columns in self.labels.items():
            if any(column.codes.min() < 0 for column in columns):
                gaps[name] = np.any([self.take(column.codes) < 0 for column in columns], axis=0)
        return gaps | {name: self.take(found) for name, found in self._absent.items()}

    def settle(self, gaps: Mapping[str, Mask], drop: bool) -> None:
        """Drop or refuse the marked rows, and forget the labels that no row in use has."""
        if not drop:
            for subject, found in gaps.items():
                self.refuse(subject, found, is_nan=True)
        elif gaps and (unusable := reduce(np.logical_or, gaps.values())).any():
            if unusable.all():
                empty = next((f" {s} has no values." for s, g in gaps.items() if g.all()), "")
                raise NoRowsError(
                    f"There are no rows: every row has a missing value.{empty}",
                    self.n_dropped + len(unusable),
                    self.n_early,
                )
            self.leave_out(unusable)
        for name, columns in self.labels.items():
            self.labels[name] = tuple(drop_unused(column, self.selection) for column in columns)

    def leave_out(self, unusable: Mask) -> None:
        """Drop the marked rows, among those in use."""
        self.n_dropped += int(np.count_nonzero(unusable))
        self.selection = self._without(unusable)

    def refuse(self, subject: str, found: Mask, is_nan: bool) -> None:
        """Raise if any row in use is marked."""
        if found.any():
            places = self.take(np.arange(self.length))[found]
            raise not_finite(subject, int(places[0]), len(places), is_nan)

    def refuse_masked(self, arguments: Mapping[str, Data]) -> None:
        """Raise if one of these is a masked array that masks a row in use."""
        for subject, values in arguments.items():
            if is_masked(values) and (mask := self.take(np.ma.getmaskarray(values))).any():
                if mask.ndim == 2:
                    column = int(mask.any(axis=0).argmax())
                    subject, mask = f"{subject}[:, {column}]", mask[:, column]
                places = self.take(np.arange(self.length))[mask]
                raise missing_values(subject, "masked", int(places[0]), len(places))

    def _read_weights(self, name: str, value: Data) -> None:
        values = self.numbers[name] = read_numbers(value, name, self.length, self.table)
        if name == "frequency" and values.dtype.kind == "f":
            _check_rule(values, values > np.floor(values), "frequency must be a whole number")
        if _core.all_positive([values]):
            return
        _check_rule(values, values < 0, f"{name} must not be negative")
        if (zero := self.take(values) == 0).all():
            raise NoRowsError("There are no rows: every weight is zero.")
        if zero.any():
            self.selection = self._without(zero)

    def _read_labels(
        self, name: str, value: Data, selection: Integers | None
    ) -> tuple[Labels, ...]:
        columns = self.label_columns[name] = []
        for part in _parts(value, self.length):
            if isinstance(part, str):
                columns += labels_in(part, _needed(self.table, name), selection, cross=name != "by")
            else:
                columns.append([read_column(part, name)])
                check_length(name, len(columns[-1][0].values), self.length)
        return tuple(crossed([column.labels for column in own]) for own in columns)

    def _read_times(self, time: Data, panel: Data) -> Times:
        values = zone = series = None
        if time is not None:
            named = isinstance(time, str)
            column = _needed(self.table, "time")[time] if named else read_column(time, "time")
            check_length("time", len(column.values), self.length)
            (values, gaps), zone = read_times(column), column.zone
            if gaps is not None:
                self._absent["time"] = gaps
        if panel is not None:
            series = crossed(self._read_labels("panel", panel, None))
            if series.codes.min() < 0:
                self._absent["panel"] = series.codes < 0
        if not self._absent:
            return Times(values, zone, series, self.selection)
        absent = reduce(np.logical_or, self._absent.values())
        return Times(values, zone, series, self._without(self.take(absent)))

    def _without(self, marked: Mask) -> Integers:
        kept = np.flatnonzero(~marked)
        return kept if self.selection is None else self.selection[kept]


class Names(tuple[str, ...]):
    """Names or expressions, which cannot pass for a label for each row, however few the rows."""


def given_options(options: Mapping[str, Data], length: int | None) -> dict[str, Data]:
    """Keep those given, and mark the lists that are names, not a label for each of the rows."""
    given = ((name, value) for name, value in options.items() if value is not None)
    return {name: Names(value) if _is_names(value, length) else value for name, value in given}


def with_formula(text: str, options: Mapping[str, Data]) -> tuple[str, Mapping[str, Data]]:
    """Make a formula's `offset()` terms and its bar into options, if the model has those."""
    if "offset" in options and (offset := offset_in(text)):
        if options["offset"] is not None:
            raise TypeError("The formula has an offset() term, so offset= cannot be given too.")
        options = {**options, "offset": offset}
    if "absorb" not in options or "|" not in text:
        return text, options
    sections = sections_of(parse(text)[1])
    if not isinstance(text, Sectioned):
        refuse_sections(sections._replace(effects=None))
    if sections.effects is None:
        return text, options
    if options["absorb"] is not None:
        raise TypeError("The formula has factors after a |, so absorb= cannot be given too.")
    return Sectioned(text), {**options, "absorb": Names(absorbed_in(text))}


def named_columns(options: Mapping[str, Data]) -> OptionColumns:
    """The options that are text or `Names`, with those names."""
    named = ((name, value) for name, value in options.items() if isinstance(value, str | Names))
    return tuple((name, (v,) if isinstance(v, str) else tuple(v)) for name, v in named)


def as_fitted(schema: Schema, options: Mapping[str, Data]) -> dict[str, Data]:
    """Undo that: an option that is None takes the columns that the fit named for it."""
    named = {n: Names(own) if n in LABEL_OPTIONS else own[0] for n, own in schema.option_columns}
    return {name: named.get(name) if value is None else value for name, value in options.items()}


def check_aligned(X: Data, y: Data, options: Mapping[str, Data]) -> None:
    """Refuse pandas arguments whose indexes disagree."""
    if y is None and not options:
        return
    parts: dict[str, Data] = {}
    for name, value in {"X": X, "y": y, **options}.items():
        if value is None or type(value) is np.ndarray:
            continue
        if isinstance(value, Mapping):
            parts.update((f"{name}[{key!r}]", part) for key, part in value.items())
        elif (
            name in LABEL_OPTIONS and isinstance(value, list | tuple) and len(value) <= _MOST_PARTS
        ):
            parts.update((f"{name}[{j}]", part) for j, part in enumerate(value))
        else:
            parts[name] = value
    check_indexes(parts)


def read_numbers(
    value: Data, name: str, length: int, table: Table | None, selection: Integers | None = None
) -> Array:
    """Read a numeric option: an array, a column's name or an expression."""
    if isinstance(value, str):
        return numbers_of(value, _needed(table, name), selection)
    if _is_constant(name, value):
        return np.full(length, value, np.float64)
    values = as_vector(value, name)
    check_length(name, len(values), length)
    return values


def check_length(name: str, length: int, expected: int) -> None:
    """Refuse an argument with another number of rows than X."""
    if length != expected:
        raise ValueError(f"{name} has {length} rows, but X has {expected}.")


def is_shared(name: str, value: Data) -> bool:
    """Whether an argument is the same for any rows, as names are, and has no value for each."""
    return value is None or isinstance(value, str | Names) or _is_constant(name, value)


def _is_constant(name: str, value: Data) -> bool:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    return name == "step" or (name == "offset" and is_number)


def _needed(table: Table | None, option: str) -> Table:
    if table is None:
        raise TypeError(f"{option} names a column, but X is not a table. Pass the values instead.")
    return table


def _is_names(value: Data, length: int | None) -> bool:
    """Tell a list of names from a list with a label for each row."""
    return isinstance(value, Names) or (
        isinstance(value, list | tuple)
        and 0 < len(value) != length
        and len(value) <= _MOST_PARTS
        and all(isinstance(item, str) for item in value)
    )


def _parts(value: Data, length: int) -> list[Data]:
    """Split a label option into its columns."""
    if isinstance(value, list | tuple):
        columns = value and all(
            len(getattr(item, "shape", ())) == 1 or is_series(item) for item in value
        )
        if columns or _is_names(value, length):
            return list(value)
        if value and isinstance(value[0], list | tuple):
            # Rows of labels, unless only columns would have the right length.
            return (
                list(value) if len(value) != length else list(map(list, zip(*value, strict=True)))
            )
    if is_table(value):
        table = Table(value)
        return [table.native(name) for name in table.names]
    return list(value.T) if isinstance(value, np.ndarray) and value.ndim == 2 else [value]


def _check_rule(values: Array, broken: Mask, rule: str) -> None:
    if broken.any():
        row = int(broken.argmax())
        raise ValueError(f"{rule}, but is {values[row]} in {describe_rows(row, broken.sum())}.")
