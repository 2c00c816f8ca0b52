"""Rows in files, iterators or Dask, which are read a batch at a time in each pass."""

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from .. import _core
from .._types import Data, Floats
from ..inputs.folds import (
    ForwardFolds,
    Splitter,
    by_label,
    by_position,
    by_time,
    check_folds,
    forward_starts,
    select_folds,
    times_in_use,
)
from ..inputs.formula.relearning import learns, relearn
from ..inputs.labels import number_labels
from ..inputs.reading import recode
from ..inputs.rows import Change, Rows, Schema
from ..inputs.time.calendar import DistinctTimes
from .batch_reader import Reader, Rereader
from .coding import Coding
from .groups import Groups, by_group
from .moments import MomentsSource
from .scan import Scan, Visited
from .source import Repeats, Source, T, add_by_key
from .tally import Tally, tally_batches


class StreamSource(Source):
    """One pass finds the schema and the moments, in double-double: the rows may not come again."""

    def __init__(
        self, scan: Scan, read: Reader, folds: Data, seed: int, check: Callable[[Rows], None] | None
    ) -> None:
        self._scan, self._read, self._check = scan, read, check
        self._fold_count = None if "folds" in scan.given else folds
        self._split: Splitter | None = None if folds is None else by_label
        if "by" in scan.given:
            self._split = by_group
        elif self._fold_count is not None and "time" in scan.given:
            scan.require_rereading("folds that run forward in time")
            distinct = scan.reduce(read, partial(_visit, times_in_use)).required()
            self._split = partial(by_time, forward_starts(distinct, int(folds)))
            self._fold_count, self.fold_kind = None, ForwardFolds
        elif self._fold_count is not None:
            scan.find_starts(read)
            self._split = partial(by_position, int(folds), int(seed))
        self._tally: Tally | None = None
        # With a known schema, a job that wants no moments needs no pass for them.
        self.schema = read.schema if isinstance(read, Rereader) else self._first_pass()

    def reduce(self, visit: Callable[[Rows], T], merge: Callable[[T, T], T] = operator.add) -> T:
        read = self._scan.reading_as(self.schema)
        return self._scan.reduce(read, partial(_visit, visit), merge).required()

    def moments(self) -> _core.Moments:
        return functools.reduce(operator.add, self._by_fold().values())

    def sample(self) -> _core.Sample:
        parts = list(self._by_fold().values()) if self.fold_kind.is_partition else [self.moments()]
        return _core.Sample.of_moments(parts)

    def fold_weights(self) -> Floats:
        _, *tested = self._by_fold().values()
        return np.array([part.weight[0] / part.weight_scale for part in tested])

    def groups(self) -> Groups:
        assert self._tally is not None
        return self._tally.by_group(self.schema)

    def fold_rows(self) -> Iterator[tuple[Source, Source]]:
        for schema, others, own in self._sides():
            coded = self.map(partial(recode, schema), schema)
            yield coded.map(others), coded.map(own)

    def relearnt_folds(self) -> Iterator[tuple[Source, Source]]:
        if self.fold_kind is ForwardFolds and not learns(self.schema):
            parts = list(self._by_fold().values())
            for earlier, own in zip(accumulate(parts), parts[1:], strict=False):
                yield MomentsSource(self.schema, earlier), MomentsSource(self.schema, own)
            return
        sides = self._sides()
        moments = self.reduce(partial(_sum_sides, sides), add_by_key)
        for k, (schema, *_) in enumerate(sides):
            yield MomentsSource(schema, moments[k, 0]), MomentsSource(schema, moments[k, 1])

    def times(self) -> DistinctTimes:
        return self._scan.times()

    def repeats(self) -> Repeats:
        assert self._tally is not None
        return self._tally.repeats

    def require_finite(self) -> None:
        """Each batch's own pass has refused them already."""

    def _sides(self) -> list[tuple[Schema, Change, Change]]:
        """Each fold's schema, and what chooses the rows to fit and its own."""
        forward = self.fold_kind is ForwardFolds
        folds = list(self._by_fold())[forward:]
        assert self._split is not None
        select = partial(select_folds, self._split)
        others = [partial(select, operator.lt if forward else operator.ne, fold) for fold in folds]
        own = [partial(select, operator.eq, fold) for fold in folds]
        schemas = relearn(self.schema, others, partial(self.reduce, merge=add_by_key))
        return list(zip(schemas, others, own, strict=True))

    def _first_pass(self) -> Schema:
        tally = tally_batches(self._scan, self._read, self._split, self._check)
        if self._split is by_label:
            places = number_labels(tally.folds, "folds=")
            tally, self._split = tally.numbered(places), partial(by_label, places=places)
        self._tally = tally
        coding = Visited(tally.coding, n_dropped=tally.n_dropped).required()
        if self._split and self._split is not by_group:
            check_folds(self._fold_count, len(tally.folds), tally.size)
        self.n_dropped = tally.n_dropped
        return self._read.settle(coding)

    def _by_fold(self) -> dict[Any, _core.Moments]:
        if self._tally is None:
            self.schema = self._first_pass()
        assert self._tally is not None
        return dict(sorted(self._tally.in_columns_of(self.schema).items()))


def _visit(visit: Callable[[Rows], T], rows: Rows, coding: Coding) -> T:
    return visit(rows)


def _sum_sides(
    sides: Sequence[tuple[Schema, Change, Change]], rows: Rows
) -> dict[Any, _core.Moments]:
    found = {}
    for k, (schema, *choices) in enumerate(sides):
        coded = recode(schema, rows)
        for side, choose in enumerate(choices):
            if (chosen := choose(coded)).size:
                found[k, side] = _core.moments(chosen)
    return found
