"""Sums by level, over batches that have fewer rows than there are levels.

Such a sum has an entry for every level, so one for each batch would take quadratic time. Instead
the batches wait as copies, until together they are as long as the sum.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from ..inputs.labels import Labels
from ..inputs.rows import Rows
from .source import Source, T, merge_present


def reduce_by_level(
    source: Source,
    levels: int,
    visit: Callable[[Rows], T],
    merge: Callable[[T, T], T] = operator.add,
) -> T:
    """Like `source.reduce`, but in any order. All batches must number their labels alike.

    `visit` may read only the columns, the weights, and the codes of "absorb" and "cluster".
    """
    gatherer = _Gatherer(levels, visit, merge)
    total: T = gatherer.summed(source.reduce(gatherer.start, gatherer.join)).total
    return total


class _Part(NamedTuple):
    total: Any = None
    waiting: tuple[Rows, ...] = ()
    size: int = 0  # of those


@dataclass(frozen=True)
class _Gatherer:
    levels: int
    visit: Callable[[Rows], Any]
    merge: Callable[[Any, Any], Any]

    def start(self, rows: Rows) -> _Part:
        if rows.batch is None or rows.size >= self.levels:
            return _Part(self.visit(rows))
        return _Part(None, (_copied(rows),), rows.size)

    def join(self, first: _Part, second: _Part) -> _Part:
        total = merge_present(self.merge, first.total, second.total)
        part = _Part(total, first.waiting + second.waiting, first.size + second.size)
        return self.summed(part) if part.size >= self.levels else part

    def summed(self, part: _Part) -> _Part:
        if not part.waiting:
            return part
        return _Part(merge_present(self.merge, part.total, self.visit(_joined(part.waiting))))


def _copied(rows: Rows) -> Rows:
    """A source may reuse its buffers, and a worker should not send every level's label."""
    places, values = rows.places(), _core.copy_values(rows)
    labels = {
        option: tuple(
            Labels(own.codes[places], range(len(own.levels)))  # type: ignore[arg-type]
            for own in columns
        )
        for option, columns in rows.labels.items()
        if option in ("absorb", "cluster")
    }
    weights = np.ones(len(places)) if rows.weights is None else rows.weights[places]
    x, y = np.hsplit(values, [values.shape[1] - rows.y[0].size])
    return Rows([x], y, rows.schema, weights=weights, labels=labels)


def _joined(parts: tuple[Rows, ...]) -> Rows:
    def join(*own: Labels) -> Labels:
        return own[0]._replace(codes=np.concatenate([labels.codes for labels in own]))

    first = parts[0]
    arrays = zip(*((rows.x[0], rows.y, rows.weights) for rows in parts), strict=True)
    x, y, weights = map(np.concatenate, arrays)
    labels = {
        option: tuple(map(join, *(rows.labels[option] for rows in parts)))
        for option in first.labels
    }
    return replace(first, x=[x], y=y, weights=weights, labels=labels)
