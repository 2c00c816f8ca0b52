"""One numbering of an option's labels for all batches, with the rows that each label has."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

import numpy as np

from .. import _core
from .._record import cached
from .._types import Floats
from ..inputs.columns import Column
from ..inputs.formula.learning import Levels
from ..inputs.labels import Labels, groups_of, in_one_type, positions_in


@dataclass(frozen=True)
class LevelCounts:
    """The distinct labels of some batches. Those of crossed columns are tuples."""

    levels: tuple[Any, ...]
    counts: Floats
    orders: tuple[Levels, ...]
    """What each column declares. Clusters have no order, and so none of these."""
    subjects: tuple[str, ...] = ()
    """The columns' names in messages."""
    is_merged: bool = False
    """Whether it needs `in_order`, which gives the `spellings` behind `places`."""
    spellings: Mapping[Any, int] | None = None

    @classmethod
    def of(
        cls, levels: tuple[Any, ...], counts: Floats, columns: Sequence[Column]
    ) -> "LevelCounts":
        orders = (
            Levels((), c.labels.levels if c.declared else None, True, 0, c.ordered) for c in columns
        )
        return cls(levels, counts, tuple(orders), tuple(column.subject for column in columns))

    def __add__(self, other: "LevelCounts") -> "LevelCounts":
        orders = tuple(map(Levels.merged, self.orders, other.orders, self.subjects))
        merged = replace(self, orders=orders, is_merged=True)
        if self.levels == other.levels:
            return replace(merged, counts=self.counts + other.counts)
        totals = dict(zip(self.levels, self.counts.tolist(), strict=True))
        for level, count in zip(other.levels, other.counts.tolist(), strict=True):
            totals[level] = totals.get(level, 0) + count
        return replace(merged, levels=tuple(totals), counts=np.array(list(totals.values())))

    def in_order(self) -> "LevelCounts":
        """Give the levels the types and the order that they would have in one table."""
        if not self.is_merged:
            return self
        is_crossed = isinstance(self.levels[0], tuple)
        columns = zip(*self.levels, strict=True) if is_crossed else [self.levels]
        codes, keys = groups_of(
            [_as_labels(*own) for own in zip_longest(columns, self.orders, self.subjects)]
        )
        levels = tuple(zip(*keys, strict=True)) if is_crossed else keys[0]
        spellings = dict(zip(self.levels, codes.tolist(), strict=True))
        counts = np.asarray(np.bincount(codes, self.counts), np.float64)
        return LevelCounts(levels, counts, (), spellings=spellings)

    @cached
    def places(self) -> Mapping[Any, int]:
        """The position of each label, as any batch spells it."""
        return self.spellings or {level: code for code, level in enumerate(self.levels)}

    def recode(self, labels: Labels) -> Labels:
        """Give a batch's labels these levels."""
        if labels.levels is self.levels:
            return labels
        codes = [self.places.get(level, -1) for level in labels.levels]
        return Labels(_core.recode(labels.codes, codes), self.levels)


def _as_labels(labels: Sequence[Any], order: Levels | None, subject: str | None) -> Labels:
    values = tuple(in_one_type(labels, subject or "cluster="))
    found, declared = set(values), order.declared if order else None
    levels = declared if declared and found.issubset(declared) else tuple(sorted(found))
    return Labels(positions_in(levels, values), levels)
