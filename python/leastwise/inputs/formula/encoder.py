"""Turns any table into the columns that a fit was made on, with what was learnt then."""

from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from itertools import groupby, product, starmap
from math import prod
from typing import Any, NamedTuple

import numpy as np

from ..._record import Record
from ..._types import Array, Data, Integers
from ...errors import describe_rows, listing
from ...saving import saved
from ..arrays import ArrayEncoder
from ..labels import match_levels
from ..mistakes import not_numbers, suggestion
from ..per_row import Names, PerRow
from ..rows import Block, Encoder, Indicators
from ..tables import Table, is_series, is_table, series_name
from ..time.lags import NEEDS_NAMES, History, LaggedTable, Timing, lagged_reads
from .evaluator import Evaluator
from .functions import TRANSFORMS, is_call, transform_of
from .syntax import Node, columns_in, label, parse
from .terms import Formula, offset_in
from .transform import State, Width

_UNITS = {
    "dates": "days since 1970-01-01",
    "zoned dates": "days since 1970-01-01 UTC",
    "durations": "days",
}


@saved("design", "variables levels terms states")
class Layout(Record):
    """How the columns are made from the variables."""

    variables: tuple[Node, ...]
    levels: tuple[tuple[Any, ...] | None, ...]  # of each variable that is a factor
    # For each term, its variables' positions, each with the first level that gets a column.
    terms: tuple[tuple[tuple[int, int], ...], ...]
    states: tuple[tuple[Node, State], ...]

    def choices(self, variable: int, start: int) -> range:
        """The levels of a factor, or the columns of another variable, that a term uses."""
        if (levels := self.levels[variable]) is not None:
            return range(start, len(levels))
        state = self.states and dict(self.states).get(self.variables[variable])
        return range(state.width if state else 1)

    @property
    def widths(self) -> list[int]:
        """How many columns each term has."""
        return [prod(map(len, starmap(self.choices, term))) for term in self.terms]

    def names(self) -> tuple[str, ...]:
        """Name each column."""
        own = [[node[1] if node[0] == "column" else label(node)] for node in self.variables]
        for j, (node, levels) in enumerate(zip(self.variables, self.levels, strict=True)):
            if levels is not None:
                own[j] = [f"{own[j][0]}[{level}]" for level in levels]
            elif self.states and self._is_numbered(node):
                own[j] = [f"{own[j][0]}[{k + 1}]" for k in self.choices(j, 0)]
        names: list[str] = []
        for term in self.terms:
            if len(term) == 1:
                names += own[term[0][0]][term[0][1] :]
            else:
                names += map(":".join, _combinations([own[j][start:] for j, start in term]))
        return tuple(names)

    def _is_numbered(self, node: Node) -> bool:
        is_basis = is_call(node, TRANSFORMS) and transform_of(node).is_basis
        return is_basis or isinstance(dict(self.states).get(node), Width)

    def blocks(self, evaluator: Evaluator) -> list[Block]:
        """Make the columns. Only transforms and products of numbers take memory."""
        values = {j: self.values(j, evaluator) for j in range(len(self.variables))}
        blocks = [block for term in self.terms for block in self.term_blocks(term, values)]
        return blocks or [np.empty((evaluator.table.length, 0))]

    def values(self, variable: int, evaluator: Evaluator) -> list[Array]:
        """Return a factor's codes, or the columns of another variable."""
        node, levels = self.variables[variable], self.levels[variable]
        return evaluator.numbers(node) if levels is None else [_codes(evaluator, node, levels)]

    def term_blocks(
        self, term: tuple[tuple[int, int], ...], values: Mapping[int, list[Array]]
    ) -> Iterable[Block]:
        """Make one term's columns from the `values` of its variables."""
        variable = term[0][0]
        if len(term) > 1:
            return self._interaction(term, values)
        if self.levels[variable] is None:
            return values[variable]
        return [Indicators(values[variable][0], tuple(self.choices(*term[0])))]

    def _interaction(
        self, term: tuple[tuple[int, int], ...], values: Mapping[int, list[Array]]
    ) -> Iterator[Block]:
        # The factors merge into one, whose code has a digit for each.
        codes: Integers | None = None
        parts, place = [], 1
        for variable, start in term:
            choices = self.choices(variable, start)
            if self.levels[variable] is None:
                parts.append([_Part(0, (variable, k)) for k in choices])
                continue
            digit = values[variable][0]
            if codes is None:
                codes = digit
            else:
                codes = np.where((codes < 0) | (digit < 0), np.int32(-1), codes + digit * place)
            parts.append([_Part(k * place, None) for k in choices])
            place *= choices.stop

        products: dict[tuple[tuple[int, int], ...], Array | None] = {(): None}
        for key, run in groupby(
            _combinations(parts), lambda column: tuple(p.numbers for p in column if p.numbers)
        ):
            if key not in products:
                with np.errstate(all="ignore"):
                    products[key] = reduce(_times, (values[variable][k] for variable, k in key))
            numbers = products[key]
            if codes is not None:
                yield Indicators(
                    codes, tuple(sum(p.code for p in column) for column in run), numbers
                )
            elif numbers is not None:
                yield numbers


class _Part(NamedTuple):
    """One variable's share in a column of an interaction."""

    code: int
    numbers: tuple[int, int] | None  # a numeric variable, and which of its columns


def _combinations(parts: list[list[Any]]) -> Iterator[tuple[Any, ...]]:
    """Every choice of one from each list, the first varying fastest."""
    return (choice[::-1] for choice in product(*reversed(parts)))


def _times(left: Array, right: Array) -> Array:
    result: Array = np.multiply(left, right, dtype=np.float64)
    # Infinity times zero must not pass for a gap.
    if np.isnan(result.sum()):
        result[np.isinf(left) | np.isinf(right)] = np.inf
    return result


def _codes(evaluator: Evaluator, node: Node, levels: tuple[Any, ...]) -> Integers:
    labels = evaluator.column(node).labels
    codes, unseen = match_levels(labels, levels)
    if (
        unseen is not None
        and not evaluator.allow_unseen
        and (fault := evaluator.first_fault(unseen))
    ):
        level = labels.levels[labels.codes[fault[0]]]
        hint = suggestion(level, list(map(str, levels))) if isinstance(level, str) else ""
        raise ValueError(
            f"{label(node)!r} has a level that the fit has not seen in {describe_rows(*fault)}: "
            f"{level!r}.{hint}\nThe known levels are {listing(levels)}. "
            'In predict, unseen="nan" gives NaN for such rows.'
        )
    return codes


@saved("table_encoder", "names formula responses design=layout kinds timing")
class TableEncoder(Encoder):
    """Takes columns by name."""

    formula: str | None  # None if the table was given as X
    responses: tuple[Node, ...]  # empty if y was given apart from the table
    layout: Layout
    kinds: tuple[tuple[str, str], ...]  # what each column that the formula reads held
    timing: Timing | None = None  # of a formula with lags

    @property
    def columns(self) -> list[str]:
        """The columns that `encode` reads."""
        return columns_in(*self.layout.variables)

    @property
    def terms(self) -> dict[str, range]:
        terms, start = {}, 0
        for term, width in zip(self.layout.terms, self.layout.widths, strict=True):
            name = ":".join(label(self.layout.variables[variable]) for variable, _ in term)
            if name in terms:  # as in x + C(x)
                name = f"C({name})"
            terms[name] = range(start, start := start + width)
        return terms

    @property
    def references(self) -> dict[str, Any]:
        layout = self.layout
        contrasted = {variable for term in layout.terms for variable, start in term if start}
        return {
            label(node): levels[0]
            for j, (node, levels) in enumerate(zip(layout.variables, layout.levels, strict=True))
            if levels and j in contrasted
        }

    @property
    def notes(self) -> list[str]:
        layout = self.layout
        references = [f"{factor} = {level}" for factor, level in self.references.items()]
        notes = [f"Reference levels: {', '.join(references)}."] if references else []
        if self.timing:
            notes.append(f"The step of lags is {self.timing.step}.")
        numeric = [
            n for n, levels in zip(layout.variables, layout.levels, strict=True) if not levels
        ]
        measured = columns_in(*self.responses, *numeric)
        return notes + [
            f"{name} is read in {_UNITS[kind]}."
            for name, kind in self.kinds
            if kind in _UNITS and name in measured
        ]

    @property
    def offset(self) -> str | None:
        return offset_in(self.formula)

    def expanded(self, intercept: bool) -> Formula:
        """Return the formula that these columns came from."""
        terms = tuple([tuple([j for j, _ in term]) for term in self.layout.terms])
        columns = tuple(dict(self.kinds))
        return Formula(
            self.formula, self.responses, self.layout.variables, terms, intercept, columns
        )

    def encode(self, X: Data, allow_unseen: bool = False) -> list[Block]:
        table = self.table_of(X)
        if table is None:
            return ArrayEncoder(names=self.names).encode(X)
        evaluator = self.evaluator(self.with_history(table), self.columns)
        evaluator.allow_unseen = allow_unseen
        return self.layout.blocks(evaluator)

    def with_history(self, table: Table) -> Table:
        """Let the predictors' lags read a new table's own earlier rows."""
        if self.timing is None or not lagged_reads(*self.layout.variables):
            return table
        if self.timing.time is None:
            raise ValueError(NEEDS_NAMES)
        options = {"time": self.timing.time, "panel": Names(self.timing.panel) or None}
        times = PerRow(options, table.length, table).times
        return LaggedTable(table, History(times, self.timing.step))

    def require_formula(self, text: str) -> None:
        if self.formula is None:
            super().require_formula(text)
        elif parse(text) != parse(self.formula):
            raise ValueError(f"The formula {text!r} is not the one used before, {self.formula!r}.")

    def table_of(self, X: Data) -> Table | None:
        """Return `X` as a table, or None for an array that can stand for one."""
        if is_table(X):
            table = Table(X)
            if self.formula is None and len(table.names) <= 2 * len(self.names):
                table.as_matrix()
            return table
        if is_series(X) and len(self.columns) == 1:
            return Table({series_name(X) or self.columns[0]: X})
        plain = all(kind.endswith(("numbers", "booleans")) for _, kind in self.kinds)
        if self.formula is None and plain and not any(self.layout.levels):
            return None
        raise TypeError(
            f"This fit needs a table or a dict with the columns {listing(self.columns)}, not "
            f"{type(X).__name__}."
        )

    def evaluator(
        self, table: Table, columns: list[str], selection: Integers | None = None
    ) -> Evaluator:
        """Prepare to evaluate `columns` of a new table."""
        self.check_kinds(table, columns)
        return Evaluator(table, columns, dict(self.layout.states), selection)

    def check_kinds(self, table: Table, columns: Iterable[str]) -> None:
        """Refuse columns that do not hold what they held before."""
        kinds = dict(self.kinds)
        for name in columns:
            column, expected = table[name], kinds[name]
            if column.contents == expected or {column.kind, expected} == {"numbers", "booleans"}:
                continue
            # A matrix of one column is read as a column.
            is_flat = (column.kind, expected) == ("numbers", "lists of 1 numbers")
            if not (is_flat or column.gaps().all()):
                change = f"held {expected} when the model was fitted, but now"
                if column.kind == "text":
                    raise not_numbers(f"{column.subject} {change}", column.labels, expected)
                raise ValueError(f"{column.subject} {change} holds {column.contents}.")
