"""The columns that a fit reads, as the user gave them: `poly(x, 3)` has the one predictor x."""

from __future__ import annotations

import datetime
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from .._record import cached
from .._types import Array, Data, Floats, Integers
from ..inputs.columns import CodedColumn, Column
from ..inputs.formula.encoder import TableEncoder
from ..inputs.formula.functions import is_call
from ..inputs.labels import Labels, drop_unused
from ..inputs.rows import Encoder, Rows
from ..inputs.sparse import Sparse
from .canvas import plain

if TYPE_CHECKING:
    from matplotlib.axis import Axis

_MICROSECONDS_PER_DAY = 86_400e6


class Predictor:
    """One column, over the rows in use."""

    def __init__(self, name: str, column: Column, rows: Rows, is_factor: bool) -> None:
        self.name, self.is_factor, self._column, self._rows = name, is_factor, column, rows

    @cached
    def _labels(self) -> Labels:
        return drop_unused(self._column.labels, self._rows.selection)

    @property
    def levels(self) -> tuple[object, ...]:
        return self._labels.levels

    @cached
    def positions(self) -> Floats:
        """Where each row lies on an axis: at its number, or at the position of its level."""
        values = self._labels.codes if self.is_factor else self._column.numbers
        return np.add(self._rows.take(values), self._origin, dtype=np.float64)

    @property
    def _is_date(self) -> bool:
        return self._column.kind.endswith("dates") and not self.is_factor

    @property
    def _origin(self) -> float:
        if not self._is_date:
            return 0.0
        from matplotlib.dates import date2num

        return float(date2num(np.datetime64(0, "s")))  # type: ignore[no-untyped-call]

    def values_at(self, positions: Array) -> Array:
        """Undo `positions`: values of the kind that the column holds."""
        column = self._column
        if self.is_factor and isinstance(column, CodedColumn):
            return np.array(self.levels, object)[positions.astype(np.intp)]
        if self.is_factor:
            members = np.empty(len(self.levels), np.intp)
            members[self.positions.astype(np.intp)] = np.arange(self._rows.size)
            values = self._rows.take(column.values)[members[positions.astype(np.intp)]]
        elif column.values.dtype.kind in "Mm":
            ticks = np.rint((positions - self._origin) * _MICROSECONDS_PER_DAY).astype(np.int64)
            values = ticks.view(f"{column.values.dtype.kind}8[us]")
        else:
            values = positions
        if column.kind == "zoned dates":
            times = values.astype("M8[us]").tolist()
            return np.array([time.replace(tzinfo=datetime.UTC) for time in times])
        return values

    def mark(self, axis: Axis) -> str:
        """Give an axis ticks that suit this column, and return its label."""
        if self.is_factor:
            names = [plain(level, 20) for level in self.levels]
            crowded = len(names) * max(map(len, names)) > 55
            slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
            axis.set_ticks(range(len(names)), names, minor=False, **slant)
        elif self._is_date:
            from matplotlib import dates

            locator = dates.AutoDateLocator(minticks=3, maxticks=8)  # type: ignore[no-untyped-call]
            axis.set_major_locator(locator)
            axis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
        elif self._column.kind == "durations":
            return f"{plain(self.name)} (days)"
        return plain(self.name)


class _SparseColumn(Column):
    """It is made dense only while it is being read."""

    def __init__(self, name: str, matrix: Data, place: int) -> None:
        self.subject, self.kind, self._exact = name, "numbers", None
        self._matrix, self._place = matrix, place

    @property
    def values(self) -> Array:  # type: ignore[override]
        return np.ravel(self._matrix[:, [self._place]].toarray())


def read_predictors(encoder: Encoder, X: Data, rows: Rows) -> list[Predictor]:
    """List the predictors behind `rows`, which were read from `X`. Numbers precede factors."""
    if isinstance(rows.x[0], Sparse):
        by_columns = rows.x[0].matrix.tocsc()
        return [
            Predictor(name, _SparseColumn(name, by_columns, j), rows, False)
            for j, name in enumerate(encoder.names)
        ]
    if not isinstance(encoder, TableEncoder) or (table := encoder.table_of(X)) is None:
        matrix = np.reshape(rows.x[0], (len(rows.y), len(encoder.names)))  # type: ignore[arg-type]
        return [
            Predictor(name, Column(name, "numbers", values), rows, False)
            for name, values in zip(encoder.names, matrix.T, strict=True)
        ]
    factors = {
        node[2] if is_call(node, ("C",)) else node
        for node, levels in zip(encoder.layout.variables, encoder.layout.levels, strict=True)
        if levels is not None
    }
    found = []
    for name in encoder.columns:
        column = table[name]
        if column.kind == "lists":
            entries = {f"{name}[{k}]": values for k, values in enumerate(column.values.T, 1)}
            found += [
                Predictor(e, Column(e, "numbers", x), rows, False) for e, x in entries.items()
            ]
        else:
            is_factor = ("column", name) in factors or column.kind == "text"
            found.append(Predictor(name, column, rows, is_factor))
    return sorted(found, key=lambda predictor: predictor.is_factor)


def new_rows(
    encoder: Encoder, predictors: Sequence[Predictor], positions: Sequence[Array]
) -> tuple[Data, Integers]:
    """Make input for `predict` from points on the axes, and say which points it covers.

    The others lie where a term is undefined, as log(a − b) is in half of a rectangle.
    """
    if not isinstance(encoder, TableEncoder):
        return np.column_stack(positions), np.arange(len(positions[0]))
    columns = {p.name: p.values_at(at) for p, at in zip(predictors, positions, strict=True)}
    for (head, name, *_), state in encoder.layout.states:
        if head == "column":
            entries = [columns.pop(f"{name}[{k + 1}]") for k in range(state.width)]
            columns[name] = np.column_stack(entries)
    table = encoder.table_of(columns)
    assert table is not None
    evaluator = encoder.evaluator(table, encoder.columns, selection=np.arange(0))
    defined = np.ones(table.length, bool)
    for node, levels in zip(encoder.layout.variables, encoder.layout.levels, strict=True):
        if levels is None:
            defined &= np.isfinite(evaluator.numbers(node)).all(axis=0)
        else:
            codes, found = evaluator.column(node).labels
            defined &= np.array([*(level in levels for level in found), False])[codes]
    return {name: values[defined] for name, values in columns.items()}, np.flatnonzero(defined)
