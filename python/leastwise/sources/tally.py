"""Moments whose columns can grow, so that a factor's levels need no pass of their own.

A batch is coded with a column for each level that it has. Moments merge by column name, with zeros
where one side lacks a column. The model's own columns are a subset, which is picked out last.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from .. import _core
from ..inputs.folds import Splitter
from ..inputs.formula.pile import Pile
from ..inputs.formula.syntax import label, show
from ..inputs.labels import drop_unused
from ..inputs.mistakes import is_identifier
from ..inputs.rows import Rows, Schema
from .batch_reader import Reader
from .coding import Coding
from .groups import Groups, count_groups, number_rows
from .levels import LevelCounts
from .scan import Scan
from .source import Repeats, add_by_key, merge_present

_CHEAP_LEVELS = 3000  # whose moments take 150 MB


@dataclass(frozen=True)
class Tally:
    """The moments of some batches, by fold. A response of classes has a column for each."""

    coding: Coding | None = None  # None until there is a row
    folds: Mapping[Any, _core.Moments] = field(default_factory=dict)
    repeats: Repeats = field(default_factory=Repeats)
    n_dropped: int = 0
    n_batches: int = 0
    groups: Pile | None = None  # of `_GroupTally`, in place of the folds, with the option `by`

    @property
    def size(self) -> int:
        """How many rows are in use."""
        return sum(moments.rows for moments in self.folds.values())

    def __add__(self, other: "Tally") -> "Tally":
        coding, folds = self.coding or other.coding, self.folds or other.folds
        if self.coding and other.coding:
            coding = self.coding + other.coding
            columns = coding.schema.encoder.names, _responses(coding)
            folds = add_by_key(self._in_columns(*columns), other._in_columns(*columns))
        return Tally(
            coding,
            folds,
            self.repeats + other.repeats,
            self.n_dropped + other.n_dropped,
            self.n_batches + other.n_batches,
            merge_present(operator.add, self.groups, other.groups),
        )

    def in_columns_of(self, schema: Schema) -> Mapping[Any, _core.Moments]:
        """Return each fold's moments in a model's own columns."""
        responses = schema.classes[1:] if schema.classes else schema.responses
        return self._in_columns(schema.encoder.names, responses)

    def by_group(self, schema: Schema) -> Groups:
        """The same for each group."""
        assert self.groups is not None
        total = self.groups.total()
        found = total.counts.in_order()
        moments = total.tally.numbered(found.places).in_columns_of(schema)
        keys = tuple(zip(*found.levels, strict=True))
        number = partial(number_rows, found.places)
        return Groups(keys, [moments[k] for k in range(len(moments))], found.counts, number)

    def numbered(self, places: Mapping[Any, int]) -> "Tally":
        """Put a number in the place of each fold's label. Those that get the same one merge."""
        folds: dict[int, _core.Moments] = {}
        for fold, moments in self.folds.items():
            place = places[fold]
            folds[place] = folds[place] + moments if place in folds else moments
        return replace(self, folds=folds)

    def _in_columns(
        self, names: Sequence[str], responses: Sequence[Any]
    ) -> Mapping[Any, _core.Moments]:
        assert self.coding is not None
        own_names, own_responses = self.coding.schema.encoder.names, _responses(self.coding)
        if len(responses) == 1 and not self.coding.classes:
            responses = own_responses
        if (names, responses) == (own_names, own_responses):
            return self.folds
        predictors = {name: j for j, name in enumerate(own_names)}
        targets = {name: j for j, name in enumerate(own_responses, len(own_names))}
        places = [predictors.get(name, -1) for name in names]
        places += [targets.get(name, -1) for name in responses]
        return {
            fold: moments.take_columns(places, len(responses))
            for fold, moments in self.folds.items()
        }


@dataclass(frozen=True)
class _GroupTally:
    tally: Tally  # whose folds are the groups
    counts: LevelCounts

    def __len__(self) -> int:
        return len(self.counts.levels)

    def __add__(self, other: "_GroupTally") -> "_GroupTally":
        return _GroupTally(self.tally + other.tally, self.counts + other.counts)


def tally_batches(
    scan: Scan,
    read: Reader,
    split: Splitter | None = None,
    check: Callable[[Rows], None] | None = None,
) -> Tally:
    """Reduce all batches to their moments, in one pass."""
    tally = partial(tally_rows, split, check)
    try:
        visited = scan.reduce(read, partial(_tally_warily, tally), _add_warily)
    except IdentifierError:
        if not scan.batches.rereadable:
            raise
        # Later rows may repeat the levels. A pass for the levels alone is cheap, and decides.
        read.settle(scan.reduce(read, _coding_of).required())
        visited = scan.reduce(read, tally)
    total = visited.result or Tally()
    return replace(total, n_dropped=visited.n_dropped, n_batches=visited.n_batches)


class IdentifierError(ValueError):
    """So far, most rows have a level of their own, and the moments are growing large."""


def _suspect(coding: Coding) -> None:
    for node, levels in coding.factors.items():
        count = len(levels.found)
        if count > _CHEAP_LEVELS and is_identifier(count, levels.rows, len(levels.lone)):
            raise IdentifierError(
                f"column {label(node)!r} has {count:,} different values in the first "
                f"{levels.rows:,} rows, like an identifier, and the batches can be read only once."
                f"\nLeave it out. If later rows repeat these categories, write C({show(node)})."
            )


def _tally_warily(tally: Callable[[Rows, Coding], Tally], rows: Rows, coding: Coding) -> Tally:
    _suspect(coding)
    return tally(rows, coding)


def _add_warily(first: Tally, second: Tally) -> Tally:
    total = first + second
    assert total.coding is not None
    _suspect(total.coding)
    return total


def _coding_of(rows: Rows, coding: Coding) -> Coding:
    return coding


def tally_rows(
    split: Splitter | None, check: Callable[[Rows], None] | None, rows: Rows, coding: Coding
) -> Tally:
    """Do the same for one batch."""
    if check:
        check(rows)
    if rows.classes is not None:
        codes, found = drop_unused(rows.classes.labels, rows.selection)
        marks = np.equal.outer(np.arange(len(found)), codes).T
        if rows.take(codes).min() < 0:  # for the core to refuse
            marks = np.where(codes < 0, np.nan, 0)
        rows = replace(rows, y=marks)
    if split is None:
        return Tally(coding, {0: _core.moments(rows)}, Repeats.of(rows))
    codes, folds = labels = split(rows)
    parts = zip(folds, _core.moments_by_group(rows, codes, len(folds)), strict=True)
    tally = Tally(coding, {fold: part for fold, part in parts if part.rows}, Repeats.of(rows))
    if "by" not in rows.labels:
        return tally
    groups = Pile.of(_GroupTally(tally, count_groups(rows, labels)), len)
    return replace(tally, folds={}, groups=groups)


def _responses(coding: Coding) -> tuple[Any, ...]:
    return coding.classes.found if coding.classes else coding.schema.responses
