"""A model's arguments when its rows come in batches: what to read, and how to read each batch."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Generic

import numpy as np

from .._options import check_missing
from .._types import Data, Integers
from ..errors import DroppedRowsWarning, NeedsRowsError, naming, warn
from ..inputs.batches import Batch, is_dask, is_lazy_table, is_stream
from ..inputs.formula.encoder import TableEncoder
from ..inputs.formula.learning import Findings, learn
from ..inputs.formula.pile import Pile
from ..inputs.formula.syntax import Node, parse
from ..inputs.formula.transform import State
from ..inputs.per_row import PerRow, as_fitted, given_options, is_shared
from ..inputs.planning import columns_of_options, plan
from ..inputs.reading import recode
from ..inputs.rows import NoRowsError, Rows, Schema
from ..inputs.tables import Headings, Table, is_table
from ..inputs.time.calendar import DistinctTimes
from ..inputs.time.lags import NEEDS_TIME, lagged_reads
from ..inputs.time.margins import MarginParts, Margins
from ..inputs.time.timeline import require_neighbours
from ..inputs.time.times import Times
from .batch_reader import BatchReader, Reader, Rereader, learnt_transform
from .batches import Batches, IteratedBatches, OneBatch
from .coding import Coding
from .lazy_tables import lazy_batches
from .progress import Progress
from .source import T, merge_present


@dataclass(frozen=True)
class Visited(Generic[T]):
    """The merged result of a pass, which is None if no row was in use, and its counts."""

    result: T | None = None
    size: int = 0  # the rows in use
    n_dropped: int = 0
    n_batches: int = 0
    extents: Pile | None = None  # of each batch's `size` and `n_dropped`, unless they are in order
    n_early: int = 0
    neighbours: Integers | None = None  # as `Timeline` counts them, where there are lags

    def required(self) -> T:
        """Return the result, and refuse batches without rows."""
        if self.result is None:
            raise ValueError(
                "There are no rows: every row has a missing value."
                if self.n_dropped
                else "There are no rows: the batches are used up or empty, or no row in them is "
                "usable."
            )
        return self.result


class Scan:
    """Reads nothing until a pass is asked for."""

    def __init__(
        self,
        X: Data,
        y: Data,
        missing: str | None,
        options: Mapping[str, Data],
        progress: bool | None,
    ) -> None:
        check_missing(missing)
        self._text = X if isinstance(X, str) else None
        self._y = y if self._text is None else None
        self._missing, self._offered = missing, tuple(options)
        data = X if self._text is None else y
        self.given = {name: value for name, value in options.items() if value is not None}
        self.progress = Progress(progress)
        self._size: int | None = None  # the rows in use, once a pass has counted them
        self._margins: Margins | None = None
        if is_stream(data, self._y):
            self.given = given_options(options, None)
            self.batches = _open_batches(data, self._y, self.given)
        else:
            self.batches = OneBatch(data, self._y, self.given)

    def require_rereading(self, job: str) -> None:
        """Refuse batches that can be read only once, before any of them is."""
        if not self.batches.rereadable:
            raise ValueError(
                f"For {job}, the rows must be read more than once, but this source can be read "
                "only once. None of it was read.\nPass a list, a data set, or a function that "
                "starts the batches again each time it is called."
            )

    def reduce(
        self,
        read: Reader,
        visit: Callable[[Rows, Coding], T],
        merge: Callable[[T, T], T] = operator.add,
    ) -> Visited[T]:
        """Make one pass. The first warns of dropped rows, and later ones must find as many rows."""
        function = partial(_unless_empty, partial(_visit_rows, read, visit))
        earlier = 0, 0

        def counting(batch: Batch) -> Visited[T]:
            nonlocal earlier
            batch.earlier = earlier
            visited = function(batch)
            earlier = _add_pairs(earlier, (visited.size, visited.n_dropped))
            return visited

        in_order = self.batches.in_order
        visited = self._reduce(counting if in_order else partial(_with_extent, function), merge)
        if self._size is None:
            self._size = visited.size
            self._place_batches(visited.extents.total() if visited.extents else ())
            self._report_dropped(visited)
        elif visited.size != self._size:
            raise ValueError(
                f"The source gave {self._size:,} rows in one pass and {visited.size:,} in another. "
                "It must give the same rows each time it is read."
            )
        return visited

    def find_starts(self, read: Reader) -> None:
        """Let each batch know its `start`, which takes a pass unless they are visited in order."""
        if self.batches.in_order:
            return
        sizes = self.batches.sizes
        if sizes is None or self._missing == "drop" or self.given.keys() & {"weights", "frequency"}:
            self.reduce(read, _size)  # a first pass places the batches
        else:
            self._place_batches([(size, 0) for size in sizes])

    def times(self) -> DistinctTimes:
        """Make a pass for the times that occur, even in a batch that has no row in use."""
        return self._reduce(partial(_unless_empty, _find_times), operator.add).required()

    def reader(self, intercept: bool, binary: bool, event: object = None) -> BatchReader:
        """Plan a new fit. Transforms that learn from the rows take a pass for each level."""
        if lagged := self._text is not None and lagged_reads(*parse(self._text)):
            self.require_rereading("lags")
        transform = learnt_transform(self._text)
        if transform is not None:
            self.require_rereading(transform)
        names, formula = self.batches.names(), None
        if names is not None:
            formula = plan(self._text, self._y, Headings(names), self.given, intercept, binary)
            self._keep(names, formula.columns)
        if lagged and formula:
            if "time" not in self.given:
                raise ValueError(NEEDS_TIME)
            find = partial(_find_margins, lagged_reads(*formula.responses, *formula.variables))
            parts = self._reduce(partial(_unless_empty, find), operator.add).required()
            self._margins = parts.finish(self.given.get("step"))
        missing = self._batch_missing(self._text)
        reader = BatchReader(formula, self._text, intercept, missing, binary, event)
        if formula is None or transform is None:
            return reader

        def survey_all(states: Mapping[Node, State]) -> Findings:
            survey = partial(_survey, replace(reader, states=dict(states)))
            found = self._reduce(partial(_unless_empty, survey), operator.add).required()
            totals = {n: s.total() if type(s) is Pile else s for n, s in found.summaries.items()}
            return Findings(found.kinds, totals)

        return replace(reader, states=dict(learn(formula, survey_all).layout.states))

    def rereader(self, schema: Schema, with_response: bool = True) -> Rereader:
        """Plan to read only the columns that a fit with this schema needs, as it did."""
        encoder = schema.encoder
        if isinstance(encoder, TableEncoder) and encoder.timing:
            raise NeedsRowsError(
                "The lags of new rows come from their own table, so they cannot be in batches.\n"
                "Collect the rows, or pass one table of whole series at a time."
            )
        if self._text is not None:
            encoder.require_formula(self._text)
        if isinstance(encoder, TableEncoder) and (names := self.batches.names()) is not None:
            has_response = with_response and self._y is None
            wanted = list(dict(encoder.kinds)) if has_response else encoder.columns
            # Whether the fit's other named columns must be there is for the batch's reader to say.
            options = as_fitted(schema, dict.fromkeys([*self._offered, "absorb"]) | self.given)
            again = columns_of_options({**options, "subtracted": schema.subtracted}, names)
            self._keep(names, [*wanted, *(name for name in again if name in names)])
        return self.reading_as(schema)

    def reading_as(self, schema: Schema) -> Rereader:
        """Return the reader of a later pass, whose columns are chosen already."""
        text = schema.encoder.formula if isinstance(schema.encoder, TableEncoder) else None
        return Rereader(schema, self._batch_missing(text), self._offered)

    def load(self, read: Reader) -> tuple[list[Rows], int]:
        """Return the rows of batches that are in memory, in one schema, and the count dropped."""
        batches: list[Rows] = []

        def keep(rows: Rows, coding: Coding) -> Coding:
            batches.append(rows)
            return coding

        visited = self.reduce(read, keep)
        schema = read.settle(visited.required())
        for place, rows in enumerate(batches):
            with naming("batch", rows.batch):
                batches[place] = recode(schema, rows)
        return batches, visited.n_dropped

    def _reduce(
        self, function: Callable[[Batch], Visited[T]], merge: Callable[[T, T], T]
    ) -> Visited[T]:
        if self._margins:
            function = partial(_with_margins, self._margins, function)
        visited = self.batches.reduce(function, partial(_merge, merge), self.progress) or Visited()
        if self._margins and visited.neighbours is not None:
            require_neighbours(self._margins.calendar, visited.neighbours)
        return visited

    def _place_batches(self, extents: Sequence[tuple[int, int]]) -> None:
        self.batches.earlier = list(accumulate(extents, _add_pairs, initial=(0, 0)))

    def _report_dropped(self, visited: Visited[T]) -> None:
        if (lost := visited.n_dropped - visited.n_early) and self._missing is None:
            warn(
                f"{lost:,} rows were left out for missing values, and "
                f'{visited.size:,} were used. Pass missing="drop" to do so silently.',
                DroppedRowsWarning,
            )

    def _batch_missing(self, text: str | None) -> str | None:
        """A formula drops rows with gaps, and warns once for all batches."""
        return self._missing or (None if text is None else "drop")

    def _keep(self, names: list[str], wanted: Sequence[str]) -> None:
        response = [self._y] if isinstance(self._y, str) else []
        kept = list(dict.fromkeys([*wanted, *columns_of_options(self.given, names), *response]))
        Headings(names).require(kept)
        self.batches.keep(kept)


def _open_batches(data: Data, y: Data, options: Mapping[str, Data]) -> Batches:
    if is_dask(type(data)):
        from .partitions import Partitions  # which imports Dask

        return Partitions(data, y, options)
    for name, value in {"y": y, **options}.items():
        if not is_shared(name, value):
            raise TypeError(
                f"The rows come in batches, so {name} must come with them.\nPass the name of a "
                "column, or make each batch (X, y) or (X, y, weights)."
            )
    return (lazy_batches if is_lazy_table(type(data)) else IteratedBatches)(data, y, options)


# These run wherever the batch is.


def _unless_empty(function: Callable[[Batch], Visited[T]], batch: Batch) -> Visited[T]:
    try:
        if not batch.is_empty:
            return function(batch)
        empty = NoRowsError()
    except NoRowsError as error:
        empty = error
    return Visited(None, 0, empty.n_dropped, 1, n_early=empty.n_early)


def _with_extent(function: Callable[[Batch], Visited[T]], batch: Batch) -> Visited[T]:
    visited = function(batch)
    return replace(visited, extents=Pile.of(((visited.size, visited.n_dropped),)))


def _read_times(batch: Batch, table: Table | None) -> Times:
    options = {name: batch.options.get(name) for name in ("time", "panel", "weights")}
    times = PerRow(options, table.length if table else np.shape(batch.X)[0], table).times
    if times is None or not len(times.of_members()):
        raise NoRowsError
    return times


def _find_times(batch: Batch) -> Visited[DistinctTimes]:
    table = Table(batch.X) if is_table(batch.X) else None
    return Visited(DistinctTimes.of(_read_times(batch, table)))


def _find_margins(lagged: list[tuple[str, int]], batch: Batch) -> Visited[MarginParts]:
    table = Table(batch.X)
    return Visited(MarginParts.of(table, _read_times(batch, table), lagged, batch.number))


def _with_margins(
    margins: Margins, function: Callable[[Batch], Visited[T]], batch: Batch
) -> Visited[T]:
    own = replace(margins, reader=batch.number, neighbours=np.zeros(2, np.int64))
    visited = function(replace(batch, options={**batch.options, "margins": own}))
    return replace(visited, neighbours=own.neighbours)


def _add_pairs(first: tuple[int, int], second: tuple[int, int]) -> tuple[int, int]:
    return first[0] + second[0], first[1] + second[1]


def _visit_rows(read: Reader, visit: Callable[[Rows, Coding], T], batch: Batch) -> Visited[T]:
    rows, coding = read(batch)
    rows.batch, rows.start, rows.first_step = batch.number, batch.earlier[0], sum(batch.earlier)
    return Visited(visit(rows, coding), rows.size, rows.n_dropped, 1, n_early=rows.n_early)


def _survey(reader: BatchReader, batch: Batch) -> Visited[Findings]:
    return Visited(reader.survey(batch))


def _size(rows: Rows, coding: Coding) -> int:
    return rows.size


def _merge(merge: Callable[[T, T], T], first: Visited[T], second: Visited[T]) -> Visited[T]:
    return Visited(
        merge_present(merge, first.result, second.result),
        first.size + second.size,
        first.n_dropped + second.n_dropped,
        first.n_batches + second.n_batches,
        merge_present(operator.add, first.extents, second.extents),
        first.n_early + second.n_early,
        merge_present(operator.add, first.neighbours, second.neighbours),
    )
