"""Learns a formula's levels and transforms, from summaries that add up across batches."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from ..._types import Array
from ...errors import listing
from ...saving import saved
from ..columns import Column
from ..labels import drop_unused, in_one_type, merge_orders, unmarked
from ..mistakes import check_categories, disguise, suggestion
from ..tables import Table
from ..time.lags import Timing
from .comparisons import learn_comparison
from .encoder import Layout, TableEncoder
from .evaluator import Evaluator
from .functions import COMPARISONS, TRANSFORMS, categories_of, is_call, is_condition, transform_of
from .syntax import Node, label, show, walk
from .terms import MOST_COLUMNS, Formula, first_levels
from .transform import State, Trait, Width

# The kinds of column that are factors, in a table that is given as X and in a formula.
_LABELS = {False: ("text",), True: ("text", "booleans")}


@saved("levels", "found declared categorical rows ordered neighbours lone")
@dataclass(frozen=True)
class Levels:
    """The levels that occur in some rows."""

    found: tuple[Any, ...]
    declared: tuple[Any, ...] | None  # the column's own order, unused levels included
    categorical: bool
    rows: int
    ordered: bool = True  # the declared order has a meaning, so parts must agree on it
    # The neighbours in each part's order, if parts differ. `declared` also breaks their ties.
    neighbours: frozenset[tuple[Any, Any]] | None = None
    lone: frozenset[Any] = frozenset()  # the levels of text that have a single row

    def __add__(self, other: "Levels") -> "Levels":
        return self.merged(other, "a column")

    def merged(self, other: "Levels", subject: str) -> "Levels":
        """Add them. `subject` names the column in a refusal."""
        ordered, declared, neighbours = self.ordered or other.ordered, self.declared, None
        if (
            declared is None
            or other.declared is None
            or _is_text(declared) != _is_text(other.declared)
        ):
            declared = None
        elif (declared, self.neighbours) == (other.declared, other.neighbours):
            neighbours = self.neighbours
        else:
            neighbours = self._pairs() | other._pairs()
            try:
                declared = merge_orders({*declared, *other.declared}, neighbours, subject)
            except ValueError:
                if ordered:
                    raise
                declared = None  # as when a reader lists categories as it meets them
        found = {*self.found, *other.found}
        in_one_type(list(found), subject)  # for its refusal of two spellings
        order = sorted(found) if declared is None else [x for x in declared if x in found]
        categorical, rows = self.categorical and other.categorical, self.rows + other.rows
        lone = self.lone.difference(other.found) | other.lone.difference(self.found)
        return Levels(tuple(order), declared, categorical, rows, ordered, neighbours, lone)

    def unmarked(self) -> "Levels":
        """Return them as a file or a pickle keeps them."""
        return replace(
            self,
            found=unmarked(self.found),
            declared=self.declared and unmarked(self.declared),
            neighbours=self.neighbours and frozenset(map(unmarked, self.neighbours)),
            lone=frozenset(unmarked(tuple(self.lone))),
        )

    def _pairs(self) -> frozenset[tuple[Any, Any]]:
        if self.neighbours is None:
            return frozenset(pairwise(self.declared or ()))
        return self.neighbours


def _is_text(levels: tuple[Any, ...]) -> bool:
    return any(isinstance(level, str) for level in levels[:1])


@dataclass(frozen=True)
class Findings:
    """What some rows say about a formula's columns, factors and transforms."""

    kinds: dict[str, str]
    summaries: dict[Node, Any]
    timing: Timing | None = None

    def __add__(self, other: "Findings") -> "Findings":
        for name, kind in self.kinds.items():
            if other.kinds[name] != kind:
                text = (self if kind == "text" else other).summaries.get(("column", name))
                cause = type(text) is Levels and disguise(text.found, lambda level: "")
                raise ValueError(
                    f"column {name!r} holds {kind} in some rows and {other.kinds[name]} in others."
                    + (f" It {cause}" if cause else "")
                )
        for node in self.summaries.keys() ^ other.summaries.keys():
            raise ValueError(f"{label(node)!r} is categorical in some rows and not in others.")
        merged = {}
        for node, mine in self.summaries.items():
            try:
                merged[node] = mine + other.summaries[node]
            except ValueError as error:
                raise ValueError(f"In {label(node)!r}: {error}") from None
        return Findings(self.kinds, merged, self.timing)


def transforms_in(*nodes: Node) -> list[Node]:
    """The distinct calls that have a state."""
    parts = (part for node in nodes if node[0] != "column" for part in walk(node))
    return list(dict.fromkeys(part for part in parts if is_call(part, TRANSFORMS)))


def survey(formula: Formula, evaluator: Evaluator, frequency: Array | None = None) -> Findings:
    """Summarise the batch's selected rows, of which there must be some and none with a gap.

    A transform or factor that contains another transform is left until that one has its state.
    """
    table, nodes = evaluator.table, (*formula.responses, *formula.variables)
    kinds = {name: table[name].contents for name in formula.columns}
    computed = [node for node in nodes if node[0] != "column"]
    summaries = survey_transforms(computed, evaluator, frequency)
    for part in (part for node in computed for part in walk(node) if part[0] in COMPARISONS):
        if trait := learn_comparison(part, table):
            summaries[part] = trait
    for node in formula.variables:
        if node[0] != "column":
            if _is_factor(node, table) and evaluator.states.keys() >= set(transforms_in(node)):
                summaries[node] = _survey_levels(node, evaluator, frequency)
        elif (column := table[node[1]]).kind == "lists":
            summaries[node] = Width(count=column.values.shape[1])
        elif column.categorical or column.kind in _LABELS[formula.text is not None]:
            summaries[node] = _survey_levels(node, evaluator, frequency)
    return Findings(kinds, summaries)


def _is_factor(node: Node, table: Table) -> bool:
    while is_call(node, ("lag",)):
        node = node[2]
    if node[0] != "column":
        return is_call(node, ("C",)) or is_condition(node)
    return table[node[1]].categorical or table[node[1]].kind in _LABELS[True]


def _survey_levels(node: Node, evaluator: Evaluator, frequency: Array | None) -> Levels:
    column, selection = evaluator.column(node), evaluator.selection
    # Plain text has no levels but those of its rows.
    all_used = selection is None and column.kind == "text" and not column.categorical
    rows = evaluator.table.length if selection is None else len(selection)
    return Levels(
        (column.labels if all_used else drop_unused(column.labels, selection)).levels,
        column.labels.levels if column.declared else None,
        column.categorical,
        rows if frequency is None else int(evaluator.take(frequency).sum(dtype=np.float64)),
        column.ordered,
        lone=_lone(column, evaluator, frequency) if node[0] == "column" else frozenset(),
    )


def _lone(column: Column, evaluator: Evaluator, frequency: Array | None) -> frozenset[Any]:
    if column.kind != "text":
        return frozenset()
    codes, levels = column.labels
    # The first rows usually show every level twice.
    codes, copies = evaluator.take(codes), None if frequency is None else evaluator.take(frequency)
    for rows in slice(4096), slice(None):
        weights = None if copies is None else copies[rows]
        counts = np.bincount(codes[rows] + 1, weights, len(levels) + 1)[1:]
        if len(codes) <= 4096 or counts.min() > 1:
            break
    return frozenset(levels[k] for k in np.flatnonzero(counts == 1).tolist())


def survey_transforms(
    nodes: Sequence[Node], evaluator: Evaluator, frequency: Array | None
) -> dict[Node, Any]:
    """Summarise the arguments of the transforms that are next to be learnt."""
    counts = None if frequency is None else np.asarray(evaluator.take(frequency), np.float64)
    return {
        node: transform_of(node).summarize(evaluator.take(evaluator.floats(node[2])), counts)
        for node in transforms_in(*nodes)
        if node not in evaluator.states and evaluator.states.keys() >= set(transforms_in(node[2]))
    }


def finish_transforms(summaries: Mapping[Node, Any]) -> dict[Node, State]:
    """Turn the transforms' summaries into their states."""
    states: dict[Node, State] = {}
    for node, summary in summaries.items():
        if isinstance(summary, Trait):
            states[node] = summary
        elif is_call(node, TRANSFORMS):
            try:
                states[node] = transform_of(node).finish(summary)
            except ValueError as error:
                raise ValueError(f"In {show(node)}, {error}.") from None
    return states


def learn(
    formula: Formula,
    survey_all: Callable[[Mapping[Node, State]], Findings],
    place: Callable[[str, str], str] = lambda column, level: "",
) -> TableEncoder:
    """Learn an encoder. `place` says where a level of a column is, for messages.

    `survey_all` adds up the surveys of all batches, given the states so far. It is called once,
    and again for each level at which transforms are nested.
    """
    needed = _inner_transforms(formula.responses, formula.variables)
    states: dict[Node, State] = {}
    while True:
        last = states.keys() >= needed
        found = survey_all(states)
        states.update(finish_transforms(found.summaries))
        if last:
            return build_encoder(formula, found, states, place)


def _inner_transforms(responses: tuple[Node, ...], variables: tuple[Node, ...]) -> set[Node]:
    """The transforms whose results another transform, or a factor, learns from."""
    nodes = [node for node in (*responses, *variables) if node[0] != "column"]
    learners = [*transforms_in(*nodes), *(node for node in nodes if is_call(node, ("C",)))]
    conditions = [node for node in nodes if is_condition(node) and node in variables]
    return set(transforms_in(*(node[2] for node in learners), *conditions))


def build_encoder(
    formula: Formula,
    found: Findings,
    states: Mapping[Node, State],
    place: Callable[[str, str], str] = lambda column, level: "",
    *,
    is_open: bool = False,
) -> TableEncoder:
    """Choose the columns, given the levels of all rows and the state of every transform.

    While it `is_open` to more rows, every level has a column, the reference included.
    """
    factors = {
        node: unmarked(summary.found if is_open else _levels(node, summary, found.kinds, place))
        for node, summary in found.summaries.items()
        if type(summary) is Levels
    }
    levels = tuple(map(factors.get, formula.variables))
    contrasted = [not (x is None or is_open) for x in levels]
    terms = first_levels(formula.terms, contrasted, formula.intercept)
    layout = Layout(
        variables=formula.variables, levels=levels, terms=terms, states=tuple(states.items())
    )
    return TableEncoder(
        names=_column_names(layout, formula.intercept and not is_open),
        formula=formula.text,
        responses=formula.responses,
        layout=layout,
        kinds=tuple(found.kinds.items()),
        timing=found.timing,
    )


def _levels(
    node: Node, summary: Levels, kinds: dict[str, str], place: Callable[[str, str], str]
) -> tuple[Any, ...]:
    levels, options = summary.found, categories_of(node)
    if node[0] == "column" and kinds[node[1]] == "text":
        name = node[1]
        rows, lone = summary.rows, len(summary.lone)
        check_categories(name, levels, rows, lone, summary.categorical, lambda x: place(name, x))
    if options.levels is not None:
        if others := sorted(set(levels).difference(options.levels)):
            raise ValueError(f"{label(node)!r} holds {listing(others)}, which levels= leaves out.")
        found = set(levels)
        levels = tuple(level for level in options.levels if level in found)
    elif type(levels[0]) is bool:
        levels = (False, True) if len(levels) < 2 else levels
    if options.reference is not None:
        if options.reference not in levels:
            hint = suggestion(str(options.reference), [x for x in levels if isinstance(x, str)])
            raise ValueError(
                f"The reference {options.reference!r} is not a level of {label(node)!r}.{hint}\n"
                f"Its levels in the rows used are {listing(levels)}."
            )
        levels = tuple(sorted(levels, key=lambda level: level != options.reference))
    if len(levels) < 2:
        raise ValueError(
            f"{label(node)!r} has the single level {levels[0]!r} in the rows used, so it has no "
            "effect to estimate. Leave it out."
        )
    return levels


def _column_names(layout: Layout, intercept: bool) -> tuple[str, ...]:
    """Name the columns, and refuse too many or two of one name."""
    if any(layout.levels) and sum(layout.widths) > MOST_COLUMNS:
        raise ValueError(
            f"The factors would make {sum(layout.widths):,} columns, and the limit is "
            f"{MOST_COLUMNS:,}. Leave out the one with the most levels, or merge its levels."
        )
    names = layout.names()
    every = ("Intercept", *names) if intercept else names
    if len(set(every)) < len(every):
        name = Counter(every).most_common(1)[0][0]
        advice = ", or pass intercept=False" if name == "Intercept" else ""
        raise ValueError(
            f"Two coefficients would be named {name!r}. Rename or remove a column{advice}."
        )
    return names
