"""Errors that allow for correlation over time: Newey and West's, and Driscoll and Kraay's.

Both weigh the products of scores by their distance in steps. The first pairs the rows of each
series, and the second pairs the sums of all rows at each time.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._types import Array, Floats, Integers
from ..inputs.labels import Labels
from ..inputs.rows import Rows
from ..inputs.time.calendar import Calendar
from ..inputs.time.order import Drift, drifts_of, timeline_of, times_of
from ..inputs.time.timeline import Timeline, in_order, order_batches, require_neighbours
from ..sources.clusters import ClusterSums, label_array, number_combinations
from ..sources.source import Source

SERIAL_KINDS = {"HAC": "HAC", "driscoll-kraay": "Driscoll–Kraay"}

# One fit's matrix, or the `ClusterSums` of the groups that some rows have.
Squares: TypeAlias = Any


class Scorer:
    """A fit's side of the sums. Terms have a column for each row or cell."""

    def groups(self, rows: Rows) -> Labels | None:
        """Return the group of each row given, if there are several fits. Levels are numbers."""
        return None

    def sums(self, rows: Rows, cells: Integers, count: int) -> Floats:
        """Add up the terms of the rows in use, by cell."""
        raise NotImplementedError

    def square(
        self, terms: Floats, timeline: Timeline, owners: Integers, lags: Integers
    ) -> Squares:
        """Return their Bartlett sum, given each series' group and each group's lags."""
        raise NotImplementedError

    def meat(self, rows: Rows, timeline: Timeline, owners: Integers, lags: Integers) -> Squares:
        """The same for rows that are in order."""
        return self.square(self.sums(rows, np.arange(rows.size), rows.size), timeline, owners, lags)


class SerialMeat(NamedTuple):
    """`lags` and `periods` have an entry for each group."""

    meat: Squares
    kind: str
    lags: Integers
    periods: Integers
    """The distinct times, or the rows where those were not counted."""


def serial_meat(
    source: Source, scorer: Scorer, se: str, lags: int | None, n: Integers
) -> SerialMeat:
    """Make the passes of `se`, for fits of `n` rows each."""
    options, calendar = source.schema.options, None
    if "frequency" in options:
        raise ValueError(f'se="{se}" needs each row once, in time order, so not frequency=.')
    if "time" in options:
        calendar = Calendar.of(source.times(), source.schema.step)
    elif se != "HAC":
        raise ValueError(f'se="{se}" needs time=, which tells the rows that share a time.')
    elif source.table is None and ("panel" in options or "by" in options):
        raise ValueError('Several series in batches need time= for se="HAC".')

    periods = n
    if se != "HAC" or (lags is None and "panel" in options):
        cells = source.reduce(partial(_sum_periods, scorer, calendar, se != "HAC")).joined()
        owners, steps = cells.labels
        periods = np.bincount(owners, minlength=len(n))
    if lags is None:
        # Newey and West (1994).
        reach = np.minimum((4 * (periods / 100) ** (2 / 9)).astype(np.int64), periods - 1)
    elif lags >= periods.max():
        noun = "rows" if se == "HAC" else "times"
        raise ValueError(
            f"lags must be less than the number of {noun}, {periods.max()}, not {lags}."
        )
    else:
        reach = np.full(len(n), lags)

    if se == "HAC":
        visit = partial(_sum_stretch, scorer, calendar, reach, source.table is not None)
        meat, neighbours = source.reduce(visit, partial(_join, scorer, reach)).total(scorer, reach)
        if calendar and ("panel" in options or "by" in options):
            require_neighbours(calendar, neighbours)
    elif periods.max() < 2:
        raise ValueError(f'se="{se}" needs at least two times, but all rows are at one.')
    else:
        everyone = Labels(owners.astype(np.int32), tuple(range(len(n))))
        timeline = in_order(steps, everyone, None, len(steps))
        meat = scorer.square(timeline.take(cells.sums.T).T, timeline, np.arange(len(n)), reach)
    span = f"{reach.min()}" + f" to {reach.max()}" * bool(reach.min() < reach.max())
    step = f", step: {calendar.step}" if calendar else ""
    return SerialMeat(meat, f"{SERIAL_KINDS[se]} (Bartlett, lags={span}{step})", reach, periods)


def _owners(groups: Labels | None, places: Integers) -> Integers:
    return (
        np.zeros(len(places), np.int64)
        if groups is None
        else np.array(groups.levels)[groups.codes[places]]
    )


def _sum_periods(
    scorer: Scorer, calendar: Calendar | None, with_terms: bool, rows: Rows
) -> ClusterSums:
    groups = scorer.groups(rows)
    if calendar is None:
        timeline = timeline_of(rows, times_of(rows, groups), None)
        places, steps = timeline.places(), timeline.steps()
    else:
        values = times_of(rows).values
        assert values is not None
        places, steps = rows.places(), calendar.steps(rows.take(values))[0]
    owners = _owners(groups, places)
    codes, first = number_combinations([steps] if groups is None else [owners, steps], "time=")
    sums = scorer.sums(rows, codes, len(first)) if with_terms else np.zeros((1, len(first)))
    return ClusterSums.labelled((owners[first], steps[first]), sums)


class _Ends(NamedTuple):
    """The rows near either end of each series, whose partners may be in other batches."""

    owners: Integers
    series: Array
    steps: Integers
    times: Array
    batches: Integers
    terms: Floats  # a row for each

    def take(self, positions: Integers) -> "_Ends":
        parts: list[Array] = [values[positions] for values in self]
        return _Ends(*parts)


@dataclass(frozen=True)
class _Stretch:
    """Consecutive batches. `inner` counts the pairs of rows that are not both among the ends."""

    inner: Squares
    ends: tuple[_Ends, ...] = ()
    drifts: tuple[Drift, ...] = ()
    neighbours: Any = (0, 0)  # the same for `Timeline.neighbours`; one table checks its own

    def total(self, scorer: Scorer, lags: Integers) -> tuple[Squares, Integers]:
        for drift in self.drifts:
            drift.require_order('se="HAC"')
        if not self.ends:
            return self.inner, self.neighbours
        ends, timeline = _in_order(self.ends)
        meat = self.inner + _square(scorer, ends, timeline, lags)
        return meat, self.neighbours + timeline.neighbours()


def _sum_stretch(
    scorer: Scorer, calendar: Calendar | None, lags: Integers, whole: bool, rows: Rows
) -> _Stretch:
    groups = scorer.groups(rows)
    times = times_of(rows, groups)
    if calendar and not whole:
        calendar = replace(calendar, inferred=False)
    timeline = timeline_of(rows, times, calendar)
    timeline.refuse_repeats(times, 'se="HAC"')
    drifts = () if calendar else drifts_of(rows, timeline)
    ordered, last = replace(rows, selection=timeline.rows), np.maximum(timeline.ends - 1, 0)
    owners = _owners(groups, last if timeline.rows is None else timeline.rows[last])
    meat = scorer.meat(ordered, timeline, owners, lags)
    if whole:
        return _Stretch(meat, (), drifts)

    near = timeline.near_ends(lags[owners])
    short, panel = timeline.narrowed(near), times_of(rows).series
    places, steps = short.places(), short.steps() + (0 if calendar else rows.first_step)
    ends = _Ends(
        _owners(groups, places),
        np.zeros(len(near), np.int64)
        if panel is None
        else label_array(panel.levels)[panel.codes[places]],
        steps,
        steps if times.values is None else times.values[places],
        np.full(len(near), rows.batch or 0),
        scorer.sums(ordered.subset(near), np.arange(len(near)), len(near)).T,
    )
    neighbours = timeline.neighbours() - short.neighbours()
    return _Stretch(meat - _square(scorer, ends, short, lags), (ends,), drifts, neighbours)


def _join(scorer: Scorer, lags: Integers, first: _Stretch, later: _Stretch) -> _Stretch:
    drifts = tuple(ours + theirs for ours, theirs in zip(first.drifts, later.drifts, strict=True))
    neighbours = first.neighbours + later.neighbours
    joined = _Stretch(first.inner + later.inner, first.ends + later.ends, drifts, neighbours)
    # Rows that are no longer near an end are let go only now and then, to keep the cost linear.
    sizes = [len(ends.steps) for ends in joined.ends]
    if sum(sizes) < 3 * sizes[0]:
        return joined
    ends, timeline = _in_order(joined.ends)
    near = timeline.near_ends(lags[ends.owners[timeline.ends - 1]])
    kept, short = ends.take(near), timeline.narrowed(near)
    settled = _square(scorer, ends, timeline, lags) - _square(scorer, kept, short, lags)
    neighbours += timeline.neighbours() - short.neighbours()
    return _Stretch(joined.inner + settled, (kept,), drifts, neighbours)


def _square(scorer: Scorer, ends: _Ends, timeline: Timeline, lags: Integers) -> Squares:
    return scorer.square(
        ends.terms.T, timeline, ends.owners[np.maximum(timeline.ends - 1, 0)], lags
    )


def _in_order(parts: tuple[_Ends, ...]) -> tuple[_Ends, Timeline]:
    ends = _Ends(*map(np.concatenate, zip(*parts, strict=True)))
    codes, first = number_combinations([ends.owners, ends.series], "panel=")
    series = Labels(codes, tuple(ends.series[first].tolist()))
    order = order_batches(series, ends.times, ends.batches)
    ends = ends.take(order.places())
    timeline = in_order(ends.steps, Labels(order.take(codes), series.levels), None, len(codes))
    if timeline.repeat >= 0:
        raise ValueError(
            f'se="HAC" needs one row for each step in a series, but batch '
            f"{ends.batches[timeline.repeat]} starts in the step where an earlier one ends."
        )
    return ends, timeline
