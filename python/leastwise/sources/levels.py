"""One numbering of a column's labels for all batches, with the rows that each label has."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from .. import _core
from .._record import cached
from .._types import Floats
from ..inputs.labels import Labels, merge_orders
from ..inputs.rows import Rows


@dataclass(frozen=True)
class LevelCounts:
    """The distinct labels of some batches. Those of crossed columns are tuples."""

    levels: tuple[Any, ...]
    counts: Floats
    declared: frozenset[tuple[Any, Any]] | None = None
    """Neighbours in batches whose order is not ascending. None while `levels` is in one's order."""

    @classmethod
    def of(cls, rows: Rows, labels: Labels) -> "LevelCounts":
        return cls(labels.levels, _core.count_levels(rows, [labels], rows.numbers.get("frequency")))

    def __add__(self, other: "LevelCounts") -> "LevelCounts":
        if self.declared is other.declared is None and self.levels == other.levels:
            return LevelCounts(self.levels, self.counts + other.counts)
        totals: dict[Any, float] = {}
        declared: set[tuple[Any, Any]] = set()
        for part, like in (self, other), (other, self):
            levels = _as_text_like(part.levels, like.levels[0])
            for level, count in zip(levels, part.counts.tolist(), strict=True):
                totals[level] = totals.get(level, 0) + count
            if levels is part.levels:
                declared |= part._neighbours()
        return LevelCounts(tuple(totals), np.array(list(totals.values())), frozenset(declared))

    def in_order(self, subject: str) -> "LevelCounts":
        """Put the levels in the order that one table would have them in."""
        if self.declared is None:
            return self
        levels = merge_orders(self.levels, self.declared, subject)
        return LevelCounts(levels, self.counts[[self._positions[level] for level in levels]])

    def recode(self, labels: Labels) -> Labels:
        """Give a batch's labels these levels."""
        if labels.levels is self.levels:
            return labels
        own = _as_text_like(labels.levels, self.levels[0])
        codes = [self._positions.get(level, -1) for level in own]
        return Labels(_core.recode(labels.codes, codes), self.levels)

    @cached
    def _positions(self) -> dict[Any, int]:
        return {level: code for code, level in enumerate(self.levels)}

    def _neighbours(self) -> frozenset[tuple[Any, Any]]:
        if self.declared is not None:
            return self.declared
        return frozenset(() if list(self.levels) == sorted(self.levels) else pairwise(self.levels))


def _as_text_like(levels: tuple[Any, ...], like: Any) -> tuple[Any, ...]:
    """As in one table, numbers among text are text: a CSV reader guesses the type of each chunk."""

    def convert(level: Any, like: Any) -> Any:
        if isinstance(level, tuple):
            return tuple(map(convert, level, like))
        return str(level) if isinstance(like, str) else level

    if convert(levels[0], like) == levels[0]:
        return levels
    return tuple(convert(level, like) for level in levels)
