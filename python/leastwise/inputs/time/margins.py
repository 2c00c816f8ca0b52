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
from .timeline import in_order, order_batches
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

    @classmethod
    def of(
        cls, table: Table, times: Times, lagged: Sequence[tuple[str, int]], number: int
    ) -> "MarginParts":
        """A lag of k steps reaches at most k rows, whatever the step proves to be."""
        assert times.values is not None
        ticks = times.of_members().view(np.int64)
        timeline = in_order(ticks, times.series, times.members, len(ticks))
        lags = np.full(len(timeline.ends), max(abs(steps) for _, steps in lagged))
        rows = timeline.places()[replace(timeline, times=None).near_ends(lags)]
        codes, levels = _series_of(times)
        series = Labels(codes[rows], levels)
        names = {name for name, steps in lagged if steps}
        columns = {name: join_columns([table[name].single().take(rows)]) for name in names}
        part = _Part(np.full(len(rows), number), times.values[rows], series, columns)
        return cls(DistinctTimes.of(times), (part,))

    def __add__(self, other: "MarginParts") -> "MarginParts":
        return MarginParts(self.distinct + other.distinct, self.parts + other.parts)

    def finish(self, step: Duration | None) -> "Margins":
        """Refuse batches that are out of order."""
        batches, times, series, columns = zip(*self.parts, strict=True)
        labels, places = join_labels(series, "panel=")
        margins = Margins(
            Calendar.of(self.distinct, step),
            np.concatenate(batches),
            np.concatenate(times),
            labels,
            places,
            {name: join_columns([own[name] for own in columns]) for name in columns[0]},
        )
        order_batches(labels, margins.times, margins.batches)
        return margins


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
    reader: int = -1
    """The batch that is being read."""
    neighbours: Integers | None = None
    """Takes the `Timeline.neighbours` that end in it, even if it then has no row to use."""

    def around(self, own: Times) -> tuple[Times, Integers]:
        """Append to a batch's rows those of its series in other batches, and say which they are."""
        assert own.values is not None
        codes, levels = _series_of(own)
        theirs = np.full(len(self.series.levels) + 1, -1, np.int32)
        theirs[[self.places.get(level, -1) for level in levels]] = np.arange(len(levels))
        theirs = theirs[self.series.codes]
        others = np.flatnonzero((theirs >= 0) & (self.batches != self.reader))
        members = np.arange(len(codes)) if own.members is None else own.members
        series = own.series and Labels(np.append(codes, theirs[others]), own.series.levels)
        values = np.concatenate([own.values, self.times[others]])
        members = np.append(members, len(codes) + np.arange(len(others)))
        return Times(values, own.zone, series, members), others


def _series_of(times: Times) -> Labels:
    assert times.values is not None
    return times.series or Labels(np.zeros(len(times.values), np.int32), ("",))
