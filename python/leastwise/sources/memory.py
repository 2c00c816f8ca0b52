"""Rows that are in this process's memory, as one table or as a list of batches."""

import functools
import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from .. import _core
from .._types import Floats
from ..errors import naming
from ..inputs.folds import Folds, select_positions
from ..inputs.formula.relearning import learns, relearn
from ..inputs.reading import recode
from ..inputs.rows import Change, NoRowsError, Rows, Schema
from ..inputs.time.calendar import DistinctTimes
from ..inputs.time.order import distinct_times
from .coding import Coding
from .groups import Groups, by_group
from .scan import Scan
from .source import Source, T, add_by_key
from .tally import tally_rows


class MemorySource(Source):
    """The core reads these batches itself, as often as its accuracy ladder needs."""

    def __init__(
        self,
        batches: list[Rows],
        n_dropped: int = 0,
        folds: Folds | None = None,
        scan: Scan | None = None,
    ) -> None:
        self._batches, self._folds, self._scan = batches, folds, scan
        self.schema, self.n_dropped = batches[0].schema, n_dropped
        self.fold_kind = type(folds) if folds else Folds
        self.table = batches[0] if len(batches) == 1 else None

    def reduce(self, visit: Callable[[Rows], T], merge: Callable[[T, T], T] = operator.add) -> T:
        batches = self._scan.progress.again(self._batches) if self._scan else self._batches
        return functools.reduce(merge, _visit_each(visit, batches))

    def map(self, change: Change, schema: Schema | None = None) -> "MemorySource":
        changed = _visit_each(change, self._batches)
        batches = [replace(rows, schema=schema or self.schema) for rows in changed if rows.size]
        if not batches:
            raise NoRowsError
        return MemorySource(batches, self.n_dropped, scan=self._scan)

    def contents(self) -> list[Rows]:
        return self._batches

    def sample(self) -> _core.Sample:
        folds = self._folds
        if not (folds and folds.is_partition):
            folds = Folds(np.empty(0, np.int32), 1)
        return _core.Sample.of_rows(self, folds.codes, folds.count)

    def groups(self) -> Groups:
        if self.table is not None:
            return Groups.of_table(self.table)
        tally = partial(tally_rows, by_group, None, coding=Coding(self.schema))
        return self.reduce(tally).by_group(self.schema)

    def times(self) -> DistinctTimes:
        return self._scan.times() if self._scan else self.reduce(distinct_times)

    def fold_rows(self) -> Iterator[tuple[Source, Source]]:
        folds = self._folds
        assert folds is not None
        for fold in range(folds.count):
            others, own = (partial(select_positions, side) for side in folds.split(fold))
            coded = self.relearn(others) if learns(self.schema) else self
            yield coded.map(others), coded.map(own)

    def fold_weights(self) -> Floats:
        folds, parts = self._folds, [(rows.size, rows.used_weights()) for rows in self._batches]
        assert folds is not None
        weights = np.concatenate([np.ones(size) if own is None else own for size, own in parts])
        weights = weights / np.float64(weights.max())
        return np.array([weights[folds.split(fold)[1]].sum() for fold in range(folds.count)])

    def relearn(self, training: Change) -> "MemorySource":
        """Return the same rows, with transforms learnt from some of them."""
        (schema,) = relearn(self.schema, [training], partial(self.reduce, merge=add_by_key))
        return self.map(partial(recode, schema), schema)


def _visit_each(visit: Callable[[Rows], T], batches: Iterable[Rows]) -> Iterator[T]:
    for rows in batches:
        with naming("batch", rows.batch):
            result = visit(rows)
        yield result
