"""Which rows each window of a rolling fit holds."""

from dataclasses import dataclass, replace

import numpy as np

from ..._types import Array, Integers
from ..rows import Rows
from .calendar import DistinctTimes, check_measures, in_ticks, infer_step
from .durations import Duration
from .order import calendar_of, times_of
from .timeline import Timeline, in_order, in_steps
from .times import Times
from .zones import wall_clock

_DAYS_IN_MONTH = 365.2425 / 12


@dataclass(frozen=True)
class Windows:
    """As in cpp/include/leastwise/rolling.hpp."""

    timeline: Timeline
    length: int = 0
    cutoffs: Integers | None = None
    halflife: float = 0.0
    halflife_in_rows: bool = False


def lay_windows(rows: Rows, window: int | Duration, halflife: float | Duration) -> Windows:
    """Numbers count rows, and zero means none. Rows with missing values keep their places."""
    times = times_of(rows)
    durations = {
        name: value
        for name, value in {"window": window, "halflife": halflife}.items()
        if isinstance(value, Duration)
    }
    if durations and times.values is None:
        raise ValueError(f"{next(iter(durations))}= is a duration, so it needs time=.")
    if isinstance(window, Duration) or (not window and durations):
        windows = _timed(rows, times, durations)
    else:
        ticks = None if times.values is None else times.of_members().view(np.int64)
        size = len(rows.y if times.members is None else times.members)
        timeline = in_order(ticks, times.series, times.members, size)
        if window:
            timeline.refuse_repeats(times, "A window that counts rows")
        if window and durations:
            return _counted_with_times(_timed(rows, times, durations), window)
        windows = Windows(
            timeline if timeline.repeat >= 0 else replace(timeline, times=None), window
        )
    if halflife and not isinstance(halflife, Duration):
        windows.timeline.refuse_repeats(times, "A half-life that counts rows")
        return replace(windows, halflife=halflife, halflife_in_rows=True)
    return windows


def _timed(rows: Rows, times: Times, durations: dict[str, Duration]) -> Windows:
    window, halflife = durations.get("window"), durations.get("halflife")
    if any(duration.unit == "steps" for duration in durations.values()):
        if not all(duration.unit == "steps" for duration in durations.values()):
            raise ValueError("window= and halflife= must both be in steps, or neither.")
        calendar = calendar_of(rows)
        assert calendar is not None
        timeline = in_steps(times, calendar, times.members)
        return Windows(
            timeline, window.count if window else 0, None, halflife.count if halflife else 0
        )

    values = times.of_members()
    for name, duration in durations.items():
        check_measures(duration, values, name)
    if all(duration.unit in ("M", "D") for duration in durations.values()):
        values = _local(values, times)
    if all(d.unit == "M" for d in durations.values()) and _is_monthly(values):
        values = values.astype("M8[M]")
    else:
        finest = [f"{values.dtype.kind}8[{d.unit}]" for d in durations.values() if d.unit != "M"]
        values = values.astype(np.result_type(values.dtype, *finest), copy=False)
    timeline = in_order(values.view(np.int64), times.series, times.members, len(values))
    windows = Windows(timeline, halflife=_in_units(halflife, values) if halflife else 0)
    if window is None:
        return windows
    if window.unit != "M" or values.dtype == "M8[M]":
        return replace(windows, length=in_ticks(values[:0], window)[1])
    dates = timeline.steps().view(values.dtype)
    return replace(windows, cutoffs=_months_before(dates, window.count).view(np.int64))


def _counted_with_times(windows: Windows, count: int) -> Windows:
    timeline = windows.timeline
    outside = np.arange(timeline.size) - count
    within = outside >= np.repeat(timeline.ends - timeline.lengths, timeline.lengths)
    cutoffs = np.where(within, timeline.steps()[np.maximum(outside, 0)], np.iinfo(np.int64).min)
    return replace(windows, cutoffs=cutoffs)


def _local(values: Array, times: Times) -> Array:
    """Days follow the wall clock, unless it runs backwards between two of these times."""
    if times.zone is None:
        return values
    distinct = DistinctTimes.of(times).sorted()
    wall = wall_clock(distinct, times.zone)
    return wall[np.searchsorted(distinct, values)] if (wall[1:] > wall[:-1]).all() else values


def _is_monthly(values: Array) -> bool:
    return infer_step(DistinctTimes.of(Times(values)).sorted(), None).unit == "M"


def _in_units(duration: Duration, values: Array) -> float:
    if duration.unit != "M" or values.dtype == "M8[M]":
        return in_ticks(values[:0], duration)[1]
    return duration.count * _DAYS_IN_MONTH * in_ticks(values[:0], Duration(count=1, unit="D"))[1]


def _months_before(dates: Array, count: int) -> Array:
    """The same day and time so many months earlier, or that month's last day if it is shorter."""
    months, days = dates.astype("M8[M]"), dates.astype("M8[D]")
    earlier = months - min(count, int(np.ptp(months.view(np.int64))) + 1)
    day = np.minimum(earlier + (days - months), (earlier + 1).astype("M8[D]") - 1)
    shifted: Array = day + (dates - days)
    return shifted
