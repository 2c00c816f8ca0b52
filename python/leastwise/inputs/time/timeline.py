"""Puts rows in order: series by series, each in time."""

from dataclasses import dataclass, replace

import numpy as np

from ... import _core
from ..._types import Array, Integers, Mask
from ..labels import Labels
from .calendar import Calendar
from .times import Times, describe_time


@dataclass(frozen=True)
class Timeline:
    """Rows in order. The core reads `ends` and `times`."""

    rows: Integers | None
    """Their places among the rows given. None means all of those, as they are."""
    ends: Integers
    """One past each series' last row. A series may be empty."""
    times: Integers | None = None
    """Those of the rows in order. None means that the rows are consecutive."""
    repeat: int = -1
    """The first position whose time its series has had before."""

    @property
    def size(self) -> int:
        """How many rows there are."""
        return int(self.ends[-1])

    @property
    def lengths(self) -> Integers:
        """How many each series has."""
        return np.diff(self.ends, prepend=0)

    def take(self, values: Array) -> Array:
        """Put the entries of a per-row array in this order."""
        return values if self.rows is None else values[self.rows]

    def places(self) -> Integers:
        """Like `rows`, but never None."""
        return np.arange(self.size) if self.rows is None else self.rows

    def steps(self) -> Integers:
        """Like `times`, but never None."""
        if self.times is not None:
            return self.times
        return np.arange(self.size) - np.repeat(self.ends - self.lengths, self.lengths)

    def continues(self) -> Mask:
        """Mark each row but the last, if the next one is of the same series."""
        within = np.ones(self.size + 1, bool)
        within[self.ends] = False
        return within[1:-1]

    def neighbours(self, among: Mask | bool = True) -> Integers:
        """Count the pairs of consecutive rows in a series, and those that are one step apart."""
        within = self.continues() & among
        adjacent = within & (np.diff(self.steps()) == 1)
        return np.array([np.count_nonzero(within), np.count_nonzero(adjacent)])

    def narrowed(self, positions: Integers) -> "Timeline":
        """Keep the rows at these increasing positions. The others leave gaps."""
        ends = np.searchsorted(positions, self.ends)
        return Timeline(self.places()[positions], ends, self.steps()[positions])

    def near_ends(self, lags: Integers) -> Integers:
        """The positions within each series' `lags` of either of its ends, and at least those."""
        steps, lengths = self.steps(), self.lengths
        reach, last = np.maximum(lags, 1), np.maximum(self.ends - 1, 0)
        first = np.minimum(self.ends - lengths, last)
        early, late = np.repeat([steps[first] + reach, steps[last] - reach], lengths, axis=1)
        return np.flatnonzero((steps < early) | (steps > late))

    def refuse_repeats(self, times: Times, job: str) -> None:
        """Raise if a series has two rows in one step."""
        if self.repeat >= 0:
            first, second = self.places()[self.repeat - 1 : self.repeat + 1]
            advice = "Pass panel= to tell the series apart, or keep"
            raise ValueError(
                f"{job} needs one row for each time in a series, but rows {first} and {second} "
                f"are both at {times.describe(second)}.\n"
                f"{advice if times.series is None else 'Keep'} one row for each time."
            )


def in_order(
    ticks: Integers | None, series: Labels | None, rows: Integers | None, size: int
) -> Timeline:
    """Sort `size` rows, whose places are `rows`. `ticks` has an entry for each of them."""
    codes = None if series is None else series.codes if rows is None else series.codes[rows]
    order = _core.order_in_time(codes, 1 if series is None else len(series.levels), ticks, size)
    if order.rows is not None:
        rows, ticks = order.rows if rows is None else rows[order.rows], order.times
    return Timeline(rows, order.ends, ticks, order.repeat)


def in_steps(times: Times, calendar: Calendar, rows: Integers | None) -> Timeline:
    """Sort the rows at these places, and count their times in the calendar's steps."""
    assert times.values is not None
    values = times.values if rows is None else times.values[rows]
    steps, rest = calendar.steps(values)
    timeline = in_order(steps, times.series, rows, len(values))
    if rest is not None:
        _require_whole_steps(times, calendar, timeline)
    if calendar.inferred and times.series is not None and timeline.repeat < 0:
        require_neighbours(calendar, timeline.neighbours())
    return timeline


def by_position(times: Times, length: int, rows: Integers | None) -> Timeline:
    """Do the same without `time=`, where each member of a series is a step."""
    members = times.members
    timeline = in_order(None, times.series, members, length if members is None else len(members))
    if rows is None or len(rows) == timeline.size:
        return timeline
    wanted = np.zeros(length, bool)
    wanted[rows] = True
    return timeline.narrowed(np.flatnonzero(timeline.take(wanted)))


def order_batches(series: Labels, times: Array, batches: Integers) -> Timeline:
    """Sort the rows of consecutive batches by series alone, and refuse times that do not rise."""
    timeline = in_order(None, series, None, len(times))
    times = timeline.take(times)
    if (backwards := timeline.continues() & (times[1:] <= times[:-1])).any():
        at = int(backwards.argmax())
        before, row = timeline.places()[at : at + 2]
        label = series.levels[series.codes[row]] if len(series.levels) > 1 else None
        raise ValueError(
            f"Batches must come in time order, but batch {batches[row]} has "
            f"{describe_time(times[at + 1], label)}, after {describe_time(times[at])} in batch "
            f"{batches[before]}.\nSort the rows by time, and pass panel= if there are several "
            "series."
        )
    return timeline


def earlier_rows(timeline: Timeline, steps: int, length: int) -> Integers:
    """For each of `length` rows, the row of its series that is `steps` earlier, or -1."""
    found = _core.find_earlier(timeline, steps)
    if timeline.rows is None:
        return found
    earlier = np.full(length, -1)
    earlier[timeline.rows] = np.where(found < 0, -1, timeline.rows[found])
    return earlier


def _require_whole_steps(times: Times, calendar: Calendar, timeline: Timeline) -> None:
    """Series may be out of phase with each other, but not within themselves."""
    assert times.values is not None
    rest = calendar.steps(timeline.take(times.values))[1]
    assert rest is not None
    if (off := timeline.continues() & (rest[1:] != rest[:-1])).any():
        before, row = timeline.places()[off.argmax() :][:2]
        raise ValueError(
            f"The step is {calendar.step}, but {times.describe(row)}, in row {row}, is not a whole "
            f"number of steps from {replace(times, series=None).describe(before)}.\n"
            "Pass a shorter step=, or round the times."
        )


def require_neighbours(calendar: Calendar, neighbours: Integers) -> None:
    """Series that are out of phase, as firms' fiscal years are, suggest too short a step."""
    pairs, adjacent = neighbours
    if calendar.inferred and pairs >= 20 and 10 * adjacent < pairs:
        raise ValueError(
            f"The gaps in time= are all multiples of {calendar.step}, but the rows of a series are "
            "seldom that close, so that may not be the step.\nPass step=, the time from one row of "
            "a series to the next."
        )
