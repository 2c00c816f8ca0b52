"""The rows at either end of each batch's series, from which other batches read their lags."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..._types import Array, Integers
from ..columns import Column, join_columns
from ..labels import Labels, join_labels
from ..tables import Table
from .calendar import Calendar, DistinctTimes
from .durations import Duration
from .timeline import Timeline, in_order, order_batches
from .times import Times


class _Part(NamedTuple):
    batches: Integers
    times: Array
    series: Labels
    columns: Mapping[str, Column]


@dataclass(frozen=True)
class MarginParts:
    """What one pass over the batches finds. They merge by adding."""

    distinct: DistinctTimes
    parts: tuple[_Part, ...]
    reach: int  # the longest lag or lead

    @classmethod
    def of(
        cls, table: Table, times: Times, lagged: Sequence[tuple[str, int]], number: int
    ) -> "MarginParts":
        """A lag of k steps reaches at most k rows, whatever the step proves to be."""
        assert times.values is not None
        ticks = times.of_members().view(np.int64)
        timeline = in_order(ticks, times.series, times.members, len(ticks))
        reach = max(abs(steps) for _, steps in lagged)
        lags = np.full(len(timeline.ends), reach)
        rows = timeline.places()[replace(timeline, times=None).near_ends(lags)]
        codes, levels = _series_of(times)
        series = Labels(codes[rows], levels)
        names = {name for name, steps in lagged if steps}
        columns = {name: join_columns([table[name].single().take(rows)]) for name in names}
        part = _Part(np.full(len(rows), number), times.values[rows], series, columns)
        return cls(DistinctTimes.of(times), (part,), reach)

    def __add__(self, other: "MarginParts") -> "MarginParts":
        return MarginParts(self.distinct + other.distinct, self.parts + other.parts, self.reach)

    def finish(self, step: Duration | None) -> "Margins":
        """Refuse batches that are out of order."""
        batches, times, series, columns = zip(*self.parts, strict=True)
        labels, places = join_labels(series, "panel=")
        calendar = Calendar.of(self.distinct, step)
        numbers, values = np.concatenate(batches), np.concatenate(times)
        joined = {name: join_columns([own[name] for own in columns]) for name in columns[0]}
        order = order_batches(labels, values, numbers)
        ranks = np.empty(order.size, np.int64)
        ranks[order.places()] = np.arange(order.size)
        return Margins(calendar, numbers, values, labels, places, joined, order, ranks, self.reach)


@dataclass(frozen=True)
class Margins:
    """Arrays have an entry for each of those rows."""

    calendar: Calendar
    batches: Integers
    times: Array
    series: Labels
    places: Mapping[Any, int]
    """The code of each series, as any batch spells it."""
    columns: Mapping[str, Column]
    order: Timeline
    ranks: Integers
    """Each row's position in `order`."""
    reach: int
    reader: int = -1
    """The batch that is being read."""
    neighbours: Integers | None = None
    """Takes the `Timeline.neighbours` that end in it, even if it then has no row to use."""

    def around(self, own: Times) -> tuple[Times, Integers]:
        """Append to a batch's rows those that its lags can reach, and say which they are."""
        assert own.values is not None
        codes, levels = _series_of(own)
        others = self._within_reach()
        places = np.array([self.places.get(level, -1) for level in levels])
        by_place = places.argsort().astype(np.int32)
        theirs = by_place[places.searchsorted(self.series.codes[others], sorter=by_place)]
        members = np.arange(len(codes)) if own.members is None else own.members
        series = own.series and Labels(np.append(codes, theirs), own.series.levels)
        values = np.concatenate([own.values, self.times[others]])
        members = np.append(members, len(codes) + np.arange(len(others)))
        return Times(values, own.zone, series, members), others

    def _within_reach(self) -> Integers:
        """In `order`, a batch's rows of one series are a run. These lie on either side of it."""
        own = np.arange(*np.searchsorted(self.batches, [self.reader, self.reader + 1]))
        series, first, count = np.unique(self.series.codes[own], True, return_counts=True)
        start = self.ranks[own[first]]
        ends = self.order.ends
        low = np.maximum(start - self.reach, np.where(series > 0, ends[series - 1], 0))
        sizes = np.minimum(start + count + self.reach, ends[series]) - low
        at = np.repeat(low - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())
        rows = at if self.order.rows is None else self.order.rows[at]
        return np.asarray(rows[self.batches[rows] != self.reader])


def _series_of(times: Times) -> Labels:
    assert times.values is not None
    return times.series or Labels(np.zeros(len(times.values), np.int32), ("",))
