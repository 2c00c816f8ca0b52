"""The order of a model's rows, with or without `time=`."""

from dataclasses import dataclass, replace

import numpy as np

from ..._types import Array, Integers
from ..formula.encoder import TableEncoder
from ..labels import Labels, crossed
from ..rows import Rows
from .calendar import Calendar, DistinctTimes
from .durations import Duration
from .timeline import Timeline, by_position, in_steps
from .times import Times


def times_of(rows: Rows, groups: Labels | None = None) -> Times:
    """Return the rows' places in time. With `groups`, a series is a (group, series) pair."""
    times = rows.times
    if times is None:
        times, weights = Times(None), rows.numbers.get("weights")
        if rows.selection is not None and weights is not None and not weights.all():
            times = Times(None, members=np.flatnonzero(weights))
    if groups is None:
        return times
    series = groups if times.series is None else crossed([groups, times.series])
    members = times.members
    if series.codes.min() < 0:
        labelled = series.codes >= 0
        members = np.flatnonzero(labelled) if members is None else members[labelled[members]]
    return replace(times, series=series, members=members)


def without_others(rows: Rows, positions: Integers) -> Rows:
    """Like `rows.subset`, but the other rows in use are deleted, and so leave no gap."""
    part, times = rows.subset(positions), times_of(rows)
    if times.values is not None:
        return part
    members = np.full(len(rows.y), times.members is None)
    if times.members is not None:
        members[times.members] = True
    members[rows.places()] = False
    members[part.places()] = True
    return replace(part, times=replace(times, members=np.flatnonzero(members)))


def distinct_times(rows: Rows) -> DistinctTimes:
    """A visit for the times that occur."""
    return DistinctTimes.of(times_of(rows))


def calendar_of(rows: Rows, step: Duration | None = None) -> Calendar | None:
    """Return the calendar of one table, if it has times."""
    if rows.times is None or rows.times.values is None:
        return None
    return Calendar.of(distinct_times(rows), step or rows.schema.step)


def timeline_of(rows: Rows, times: Times, calendar: Calendar | None) -> Timeline:
    """Put the rows in use in order, and count the steps between them."""
    if calendar is None:
        return by_position(times, len(rows.y), rows.selection)
    return in_steps(times, calendar, rows.selection)


@dataclass(frozen=True)
class Drift:
    """How a date among the predictors moves from row to row. Those of batches add up."""

    name: str
    ends: Array  # its first and last values
    rises: bool
    falls: bool

    def __add__(self, later: "Drift") -> "Drift":
        before, after = self.ends[1], later.ends[0]
        return Drift(
            self.name,
            np.concatenate([self.ends[:1], later.ends[1:]]),
            self.rises or later.rises or bool(before < after),
            self.falls or later.falls or bool(before > after),
        )

    def require_order(self, job: str) -> None:
        """Refuse rows that the date shows not to be in time order."""
        if self.rises and self.falls:
            raise ValueError(
                f"{job} takes the rows to be in time order, but column {self.name!r} is neither "
                f"ascending nor descending.\nPass time={self.name!r}, or whichever column orders "
                "the rows, and panel= if there are several series."
            )


def drifts_of(rows: Rows, timeline: Timeline) -> tuple[Drift, ...]:
    """Follow each date among the predictors, within each series."""
    encoder, table = rows.schema.encoder, rows.table
    if table is None or not isinstance(encoder, TableEncoder):
        return ()
    drifts = []
    for name, kind in encoder.kinds:
        if kind.endswith("dates") and name in encoder.columns:
            dates = timeline.take(table[name].values)
            within = timeline.continues()
            rises, falls = within & (dates[1:] > dates[:-1]), within & (dates[1:] < dates[:-1])
            drifts.append(Drift(name, dates[[0, -1]], bool(rises.any()), bool(falls.any())))
    return tuple(drifts)
