"""Evaluates expressions on one table, in float64."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ... import _core
from ..._types import Array, Floats, Integers, Mask
from ...errors import describe_rows
from ..columns import Column
from ..rows import not_finite
from ..tables import Table
from ..time.lags import NEEDS_TIME, LaggedTable
from .comparisons import compare
from .functions import (
    ARITHMETIC,
    COMPARISONS,
    CONDITIONS,
    ELEMENTWISE,
    LAGS,
    TIME_UNITS,
    TRANSFORMS,
    is_call,
    is_condition,
    steps_of,
)
from .syntax import Node, columns_in, show
from .transform import State


class Evaluator:
    """Rows of a table, with the states of the transforms that apply to them.

    Every result has an entry for each row of the table. Only the selected rows without a gap in
    `columns` need to be valid.
    """

    allow_unseen = False  # a level that the fit has not seen reads as a gap

    def __init__(
        self,
        table: Table,
        columns: Sequence[str],
        states: Mapping[Node, State],
        selection: Integers | None = None,
    ) -> None:
        self.table, self.columns, self.states, self.selection = table, columns, states, selection
        self._computed: dict[Node, list[Floats]] = {}
        self._no_history: Mask | None = None

    def take(self, values: Array) -> Array:
        """Keep the entries of the selected rows."""
        return values if self.selection is None else values[self.selection]

    def numbers(self, node: Node) -> list[Array]:
        """Return the columns of a numeric variable. A plain column is not copied."""
        if node[0] != "column":
            return list(self._columns(node))
        column = self.table[node[1]]
        if node not in self.states:
            return [column.single().numbers]
        # A column of nothing but gaps has no lists to show their length.
        values = column.numbers if column.kind == "lists" else column.numbers[:, None]
        return list(np.broadcast_to(values, (len(values), self.states[node].width)).T)

    def column(self, node: Node) -> Column:
        """Return a variable of one column, looking through C()."""
        if is_call(node, ("C",)):
            node = node[2]
        if node[0] == "column":
            return self.table[node[1]]
        if is_call(node, ("lag",)):
            return self._earlier(node).column(node[2])
        return Column(
            show(node), "booleans" if is_condition(node) else "numbers", self.floats(node)
        )

    def floats(self, node: Node) -> Floats:
        """Return an expression of one column."""
        return self._columns(node)[0]

    def first_fault(self, faulty: Mask) -> tuple[int, int] | None:
        """Return the first marked row that needs to be valid, and how many there are."""
        if not faulty.any():
            return None
        rows = np.flatnonzero(faulty & self._needed())
        return (int(rows[0]), len(rows)) if len(rows) else None

    def _needed(self) -> Mask:
        needed = np.full(self.table.length, self.selection is None)
        if self.selection is not None:
            needed[self.selection] = True
        for name in self.columns:
            needed &= ~self.table[name].gaps()
        return needed if self._no_history is None else needed & ~self._no_history

    def _earlier(self, node: Node) -> "Evaluator":
        """Evaluate at the time that a call to `lag` or `diff` looks back to."""
        if not isinstance(self.table, LaggedTable):
            raise ValueError(NEEDS_TIME)
        table = self.table.lagged(steps_of(node))
        earlier = Evaluator(table, columns_in(node), self.states, self.selection)
        earlier.allow_unseen = self.allow_unseen
        return earlier

    def _lag(self, node: Node) -> Floats:
        values = self._earlier(node).floats(node[2])
        gaps = np.isnan(values)
        self._no_history = gaps if self._no_history is None else self._no_history | gaps
        return values if node[1] == "lag" else self._operand(node[2]) - values

    def _columns(self, node: Node) -> list[Floats]:
        if node not in self._computed:
            with np.errstate(all="ignore"):
                self._computed[node] = self._evaluate(node)
        return self._computed[node]

    def _operand(self, node: Node) -> Any:
        # Intermediate results are not kept, so a long expression needs little memory.
        return (self._computed.get(node) or self._evaluate(node))[0]

    def _evaluate(self, node: Node) -> list[Any]:
        head = node[0]
        if head == "value":
            return [np.float64(node[1])]
        if head == "column":
            return [self._read(self.table[node[1]])]
        if head == "(" or node[:2] == ("call", "I"):
            return [self._operand(node[-1])]
        if (
            head in COMPARISONS
            and (answers := compare(node, self.table, self.states, self.allow_unseen)) is not None
        ):
            return [answers]
        if is_call(node, TRANSFORMS):
            columns = self.states[node].apply(self._operand(node[2]))
        elif is_call(node, LAGS):
            columns = [self._lag(node)]
        elif is_call(node, TIME_UNITS):
            self._require_time(node)
            columns = [self._operand(node[2]) * TIME_UNITS[node[1]]]
        elif head == "call":
            columns = [_apply(ELEMENTWISE[node[1]], *map(self._operand, node[2:]))]
        elif len(node) == 2:
            columns = [ARITHMETIC[head](0.0, self._operand(node[1]))]
        else:
            function = ARITHMETIC.get(head) or CONDITIONS[head]
            columns = [_apply(function, self._operand(node[1]), self._operand(node[2]))]
        for values in columns:
            self._check(node, values)
        return columns

    def _read(self, column: Column) -> Floats:
        values = np.asarray(column.single().numbers, np.float64)
        if not _all_finite(values) and (fault := self.first_fault(np.isinf(values))):
            raise not_finite(column.subject, *fault, is_nan=False)
        return values

    def _require_time(self, node: Node) -> None:
        columns = [self.table[name] for name in columns_in(node)]
        if all(c.kind in ("numbers", "booleans") and not c.gaps().all() for c in columns):
            raise ValueError(f"{show(node)} needs dates or durations, but has only numbers.")

    def _check(self, node: Node, values: Floats) -> None:
        if _all_finite(values) or not (fault := self.first_fault(~np.isfinite(values))):
            return
        row = fault[0]
        value = np.broadcast_to(values, self.table.length)[row]
        inputs = " and ".join(
            f"{name} is {self.table[name].numbers[row]:g}"
            for name in columns_in(node)
            if self.table[name].kind != "text"
        )
        raise ValueError(
            f"{show(node)} is {'undefined' if np.isnan(value) else 'infinite'} in "
            f"{describe_rows(*fault)}{inputs and ', where '}{inputs}.\n"
            "Correct or remove those rows, or use another transform."
        )


def _all_finite(values: Floats) -> bool:
    return not _core.columns_not_finite([values]) if values.ndim else bool(np.isfinite(values))


def _apply(function: Any, *arguments: Any) -> Any:
    """Apply a ufunc so that a gap stays one, as it would not in NaN > 0 or NaN**0."""
    if function is np.power and np.ndim(arguments[1]) == 0 and arguments[1] != 0:
        return arguments[0] ** float(arguments[1])
    result = function(*arguments)
    if function is np.power or result.dtype == bool:
        return np.where(np.isnan(arguments[0]) | np.isnan(arguments[1]), np.nan, result)
    return result
