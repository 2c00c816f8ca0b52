"""What becomes of a design's columns when one variable is moved, or is set to each level."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from ..._types import Array, Integers
from ..columns import CodedColumn, Column
from ..labels import Labels
from ..rows import Block
from .derivatives import derivative
from .encoder import Layout
from .evaluator import Evaluator
from .functions import LAGS, is_call
from .syntax import Node, columns_in, label


class Variable(NamedTuple):
    """Something that can have an effect: a column of the table, or a factor made from columns."""

    name: str
    column: str | None  # None for a factor such as I(age > 65)
    levels: tuple[Any, ...] | None = None
    place: int | None = None  # among the layout's variables, of a factor or a list
    entry: int = 0  # of a list

    @property
    def labels(self) -> list[str]:
        """Name its effects. A factor has one for each level but the first."""
        return [f"{self.name}[{x}]" for x in self.levels[1:]] if self.levels else [self.name]


class Setting(NamedTuple):
    """`Change` and this are defined in cpp/include/leastwise/marginal.hpp."""

    columns: list[int]
    blocks: list[Block]


class Change(NamedTuple):
    is_slope: bool
    removed: list[int]
    settings: list[Setting]


def plain_layout(names: tuple[str, ...]) -> Layout:
    """The layout of columns that are used as they are."""
    return Layout(
        variables=tuple(("column", name) for name in names),
        levels=(None,) * len(names),
        terms=tuple(((j, 0),) for j in range(len(names))),
        states=(),
    )


def lags_as_columns(layout: Layout) -> tuple[Layout, dict[str, Node]]:
    """Make each call to `lag` or `diff` a column of its own, and say how to compute those."""
    lags: dict[str, Node] = {}

    def flat(node: Node) -> Node:
        if is_call(node, LAGS):
            lags[label(node)] = node
            return ("column", label(node))
        if node[0] in ("column", "value"):
            return node
        return tuple(flat(part) if type(part) is tuple else part for part in node)

    variables = tuple(map(flat, layout.variables))
    states = tuple((flat(node), state) for node, state in layout.states)
    return replace(layout, variables=variables, states=states), lags


def variables_of(layout: Layout) -> list[Variable]:
    """List a layout's variables in the order of the formula. Some may prove to have no slope."""
    inner = [node[2] if is_call(node, ("C",)) else node for node in layout.variables]
    factors = {
        node[1]: Variable(node[1], node[1], levels, j)
        for j, (node, levels) in enumerate(zip(inner, layout.levels, strict=True))
        if levels is not None and node[0] == "column"
    }
    states = dict(layout.states)
    found: dict[str, Variable] = {}
    for j, (node, levels) in enumerate(zip(inner, layout.levels, strict=True)):
        read = columns_in(node)
        if levels is not None and not factors.keys() >= set(read):
            own = [Variable(label(node), None, levels, j)]
        elif node[0] == "column" and node in states:
            entries = range(states[node].width)
            own = [Variable(f"{node[1]}[{k + 1}]", node[1], None, j, k) for k in entries]
        else:
            own = [factors.get(name) or Variable(name, name) for name in read]
        found |= {variable.name: variable for variable in own}
    return list(found.values())


def level_column(name: str, levels: tuple[Any, ...], codes: Integers, kind: Any) -> Column:
    """Make a column in which each row has the level of its code."""
    return CodedColumn(f"column {name!r}", kind, Labels(codes.astype(np.int32), levels))


class Changer:
    """Finds the changes in the rows of one table."""

    def __init__(self, layout: Layout, evaluator: Evaluator) -> None:
        self._layout, self._evaluator = layout, evaluator
        self._starts = list(accumulate(layout.widths, initial=0))
        self._values: dict[int, list[Array]] = {}
        self._readers: dict[str, list[int]] = {}
        self._terms: dict[int, list[int]] = {}
        for j, node in enumerate(layout.variables):
            for name in columns_in(node):
                self._readers.setdefault(name, []).append(j)
        for t, term in enumerate(layout.terms):
            for j, _ in term:
                self._terms.setdefault(j, []).append(t)

    def change(self, variable: Variable) -> Change:
        """A slope's one setting is empty if no term is smooth in the variable."""
        if variable.levels is None:
            return Change(True, [], [self._joined(self._slopes(variable))])
        assert variable.place is not None
        others = [j for j in self._readers.get(variable.column or "", ()) if j != variable.place]
        terms = sorted({t for j in (variable.place, *others) for t in self._terms.get(j, ())})
        settings = []
        for code in range(len(variable.levels)):
            values = self._at_level(variable, code, others) if others else {}
            parts = (self._term(t, values, variable.place, code) for t in terms)
            settings.append(self._joined(parts))
        removed = [j for t in terms for j in range(*self._starts[t : t + 2])]
        return Change(False, removed, settings)

    def _slopes(self, variable: Variable) -> Iterator[Setting]:
        """The product rule gives a term one part for each of its variables that moves."""
        assert variable.column is not None
        layout, length = self._layout, self._evaluator.table.length
        for j in self._readers[variable.column]:
            node, terms = layout.variables[j], self._terms.get(j, ())
            if layout.levels[j] is not None:
                continue
            if node[0] == "column":
                yield from (self._term(t, {}, j, variable.entry) for t in terms)
            elif (rates := derivative(self._evaluator, node, variable.column)) is not None:
                values = {j: [np.broadcast_to(rate, length) for rate in rates]}
                yield from (self._term(t, values) for t in terms)

    def _at_level(self, factor: Variable, code: int, places: list[int]) -> dict[int, list[Array]]:
        """The other variables that read a factor's column, such as I(g == 'a')."""
        old, name = self._evaluator, factor.name
        assert factor.levels is not None
        codes = np.full(old.table.length, code)
        table = old.table.replacing(
            {name: level_column(name, factor.levels, codes, old.table[name].kind)}
        )
        evaluator = Evaluator(table, old.columns, old.states, old.selection)
        return {j: self._layout.values(j, evaluator) for j in places}

    def _term(
        self, t: int, given: Mapping[int, list[Array]], chosen: int | None = None, choice: int = 0
    ) -> Setting:
        """A term's columns, where variable `chosen` is 1 in its column `choice` and else 0."""
        layout, term = self._layout, self._layout.terms[t]
        columns = np.arange(*self._starts[t : t + 2])
        rest = tuple(part for part in term if part[0] != chosen)
        if len(rest) < len(term):
            choices = [layout.choices(*part) for part in term]
            axis = [j for j, _ in term].index(chosen or 0)
            if choice not in choices[axis]:
                return Setting([], [])
            cells = columns.reshape([len(own) for own in choices], order="F")
            columns = cells.take(choices[axis].index(choice), axis).ravel("F")
        if not rest:
            return Setting(columns.tolist(), [np.broadcast_to(1.0, self._evaluator.table.length)])
        for j, _ in rest:
            if j not in given and j not in self._values:
                self._values[j] = layout.values(j, self._evaluator)
        return Setting(columns.tolist(), [*layout.term_blocks(rest, {**self._values, **given})])

    def _joined(self, parts: Iterator[Setting]) -> Setting:
        whole = Setting([], [np.empty((self._evaluator.table.length, 0))])
        for columns, blocks in parts:
            whole.columns.extend(columns)
            whole.blocks.extend(blocks)
        return whole


def with_term(layout: Layout, nodes: list[Node], levels: tuple[Any, ...] | None = None) -> Layout:
    """Add a last term, which is the product of these numbers or, with `levels`, factors."""
    places = range(len(layout.variables), len(layout.variables) + len(nodes))
    return replace(
        layout,
        variables=(*layout.variables, *nodes),
        levels=(*layout.levels, *[levels] * len(nodes)),
        terms=(*layout.terms, tuple((j, 0) for j in places)),
    )
