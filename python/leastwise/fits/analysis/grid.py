"""The reference grid of Searle, Speed and Milliken (1980), averaged one term at a time."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from ..._types import Array, Floats, Integers
from ...inputs.columns import Column
from ...inputs.expressions import numbers_of
from ...inputs.formula.changes import level_column
from ...inputs.formula.encoder import Layout
from ...inputs.formula.evaluator import Evaluator
from ...inputs.formula.syntax import columns_in
from ...inputs.labels import drop_unused
from ...inputs.rows import Block, Indicators, Rows
from ...inputs.tables import Table
from .population import evaluator_of


@dataclass(frozen=True)
class Typical:
    """What a column that is no factor has in some rows: a mean, or a few values."""

    count: float
    mean: Any  # None for text
    few: frozenset[Any]  # all its labels, or up to three of its numbers

    @classmethod
    def of(cls, column: Column, rows: Rows) -> "Typical":
        if column.kind == "text":
            return cls(rows.n, None, frozenset(drop_unused(column.labels, rows.selection).levels))
        values = rows.take(column.numbers).astype(np.float64, copy=False)
        low, high = values.min(), values.max()
        few = {low, high, *values[(low < values) & (values < high)][:1]}
        # About a value of its own, a column far from zero keeps its digits.
        mean = low + np.average(values - low, axis=0, weights=rows.used_option("frequency"))
        return cls(rows.n, mean, frozenset(few))

    def __add__(self, other: "Typical") -> "Typical":
        count, few = self.count + other.count, self.few | other.few
        if self.mean is None:
            return Typical(count, None, few)
        mean = self.mean + (other.mean - self.mean) * (other.count / count)
        return Typical(count, mean, frozenset(sorted(few)[:3]))

    def column(self, name: str, kind: Any) -> Column:
        """Its values in the grid. A number with two values is a factor in all but its type."""
        if self.mean is None:
            return level_column(name, tuple(sorted(self.few)), np.arange(len(self.few)), kind)
        if np.ndim(self.mean):
            return Column(f"column {name!r}", "lists", self.mean[None])
        values = np.array(sorted(self.few) if len(self.few) == 2 else [self.mean])
        return Column(f"column {name!r}", kind, values)


def typical_values(names: list[str], rows: Rows) -> dict[str | None, Typical]:
    """Summarise these columns, and under None the offset."""
    table = evaluator_of(rows, {}, reads_array=True).table
    found: dict[str | None, Typical] = {name: Typical.of(table[name], rows) for name in names}
    text = rows.schema.subtracted
    offset = numbers_of(text, table, rows.selection) if text else rows.numbers.get("offset")
    if offset is not None:
        found[None] = Typical.of(Column("offset", "numbers", offset), rows)
    return found


def average_rows(layout: Layout, grid: Mapping[str, Column], kept: list[str]) -> Floats:
    """Average the design over every combination of the grid's values, but for `kept` columns.

    The result has a row for each combination of those, of which the last varies fastest.
    """
    sizes = {name: len(column.values) for name, column in grid.items()}
    cells = dict(zip(kept, _positions([sizes[name] for name in kept]), strict=True))
    count = prod(sizes[name] for name in kept)
    parts = [np.empty((count, 0))]
    for term in layout.terms:
        read = columns_in(*(layout.variables[j] for j, _ in term))
        places = dict(zip(read, _positions([sizes[name] for name in read]), strict=True))
        table = Table(places).replacing({n: grid[n].take(places[n], f"column {n!r}") for n in read})
        evaluator = Evaluator(table, read, dict(layout.states))
        blocks = layout.term_blocks(term, {j: layout.values(j, evaluator) for j, _ in term})
        groups, wanted, total = np.zeros(table.length, np.intp), np.zeros(count, np.intp), 1
        for name in (name for name in read if name in cells):
            groups, wanted = groups * sizes[name] + places[name], wanted * sizes[name] + cells[name]
            total *= sizes[name]
        parts += [_sums(block, groups, total)[wanted] * total / table.length for block in blocks]
    return np.hstack(parts)


def _positions(sizes: list[int]) -> Integers:
    return np.indices(sizes).reshape(len(sizes), prod(sizes))


def _sums(block: Block, groups: Integers, count: int) -> Array:
    if not isinstance(block, Indicators):
        return np.bincount(groups, np.asarray(block), count)[:, None]
    columns = np.full(max(block.codes.max(), *block.levels) + 1, len(block.levels))
    columns[list(block.levels)] = range(len(block.levels))
    sums = np.zeros((count, len(block.levels) + 1))
    np.add.at(sums, (groups, columns[block.codes]), 1 if block.values is None else block.values)
    return sums[:, :-1]
