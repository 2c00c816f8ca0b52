"""The step between times, and the times as counts of it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._types import Array, Integers
from .durations import Duration, fixed_duration
from .times import Times
from .zones import wall_clock

_OBSERVED = 'step="observed" to make the times that occur consecutive'


@dataclass(frozen=True)
class DistinctTimes:
    """The times that occur in some batches. They merge by adding."""

    parts: tuple[Array, ...]
    zone: Any = None

    @classmethod
    def of(cls, times: Times) -> "DistinctTimes":
        return cls((_distinct(times.of_members()),), times.zone)

    def __add__(self, other: "DistinctTimes") -> "DistinctTimes":
        kinds = {(own.parts[0].dtype.kind, own.zone is None) for own in (self, other)}
        if len(kinds) > 1:
            raise ValueError("time= must be of one type in all batches, with or without a zone.")
        merged = replace(self, parts=self.parts + other.parts)
        # Joining only once the first part is outweighed keeps the total cost near linear.
        due = sum(map(len, merged.parts)) > 2 * len(self.parts[0])
        return replace(self, parts=(merged.sorted(),)) if due else merged

    def sorted(self) -> Array:
        """Return each time once, in order."""
        return self.parts[0] if len(self.parts) == 1 else _distinct(np.concatenate(self.parts))


@dataclass(frozen=True)
class Calendar:
    """Counts times in steps."""

    step: Duration
    zone: Any = None
    observed: Array | None = None
    """The distinct times, where those are consecutive."""
    inferred: bool = False

    @classmethod
    def of(cls, distinct: DistinctTimes, step: Duration | None) -> "Calendar":
        """Take `step` if it is given. Otherwise infer it, or ask for it if it is in doubt."""
        times, zone = distinct.sorted(), distinct.zone
        if step is None:
            found = infer_step(times, zone)
            _require_evidence(cls(found, zone), times)
            return cls(found, zone, inferred=True)
        if step.unit == "observed":
            return cls(step, zone, times)
        check_measures(step, times, "step")
        if zone is not None and step.is_time:
            local = infer_step(times, zone).local if len(times) > 2 else step.unit in ("M", "D")
            step = replace(step, local=step.local or local)
        return cls(step, zone)

    def steps(self, times: Array) -> tuple[Integers, Integers | None]:
        """Return each time's whole steps, and what is left over, unless that is all the same."""
        if self.observed is not None:
            return np.searchsorted(self.observed, times), None
        ticks, size = in_ticks(
            wall_clock(times, self.zone) if self.step.local else times, self.step
        )
        if size == 1:
            return ticks, None
        steps = ticks // size
        rest = ticks - steps * size
        return steps, rest if rest.min() < rest.max() else None


def in_ticks(times: Array, duration: Duration) -> tuple[Integers, int]:
    """Return the times and the duration as whole numbers of one unit."""
    if not duration.is_time:
        return times, duration.count
    if duration.unit == "M":
        return times.astype("M8[M]").view(np.int64), duration.count
    common = np.result_type(times.dtype, f"{times.dtype.kind}8[{duration.unit}]")
    size = min(duration.in_unit(np.datetime_data(common)[0]), 2**63 - 1)
    return times.astype(common, copy=False).view(np.int64), size


def check_measures(duration: Duration, times: Array, name: str) -> None:
    """Refuse a duration that cannot measure these times."""
    kind = times.dtype.kind
    if kind == "i" and duration.is_time:
        raise ValueError(f'time= holds numbers, which {name}="{duration}" cannot measure.')
    if kind != "i" and not duration.is_time:
        raise ValueError(
            f'time= holds dates, so {name} needs a unit, as in {name}="{duration} days".'
        )
    if kind == "m" and duration.unit == "M":
        raise ValueError(f"time= holds durations, which have no calendar months for {name}=.")


def infer_step(times: Array, zone: Any) -> Duration:
    """The longest step of which all gaps between these distinct, sorted times are multiples."""
    if times.dtype.kind == "i":
        return Duration(count=_common_gap(times), unit="")
    if len(times) < 2:
        return Duration(count=1, unit="D")
    clocks = {False: times}
    if zone is not None and (np.diff(wall := wall_clock(times, zone)).view(np.int64) > 0).all():
        clocks = {True: wall, **clocks}
    for local, shown in clocks.items():
        if times.dtype.kind == "M" and _is_monthly(shown):
            return Duration(count=_common_gap(shown.astype("M8[M]")), unit="M", local=local)
    steps = [
        fixed_duration(_common_gap(shown), np.datetime_data(shown.dtype)[0], local)
        for local, shown in clocks.items()
    ]
    # Where the two agree, days follow the wall clock and shorter steps do not.
    return max(steps, key=lambda step: (step.in_unit("ns"), step.local == (step.unit == "D")))


def _is_monthly(dates: Array) -> bool:
    """One date to a month, on the same day of it, or moved to a working day near that."""
    if np.diff(dates).min() < np.timedelta64(20, "D"):
        return False
    days, months = dates.astype("M8[D]"), dates.astype("M8[M]")
    spread = min(np.ptp((days - start).view(np.int64)) for start in (months, months + 1))
    regular_in_days = _common_gap(days) >= 28
    return bool(np.diff(months).min() > 0 and spread <= (0 if regular_in_days else 6))


def _common_gap(times: Array) -> int:
    gaps = np.diff(times.view(np.int64)).view(np.uint64)
    if not len(gaps):
        return 1
    least = gaps.min()
    return int(np.gcd.reduce(gaps[gaps != least], initial=least))


def _require_evidence(calendar: Calendar, times: Array) -> None:
    step = calendar.step
    first, last = map(int, calendar.steps(times[[0, -1]])[0])
    span, given = last - first + 1, f'"{step}"' if step.is_time else step
    if (step.count, step.unit, times.dtype.kind) == (1, "D", "M") and span > len(times):
        weekdays = (calendar.steps(times)[0] + 3) % 7
        if weekdays.max() < 5 and weekdays[0] + span > 7:
            raise ValueError(
                "No date in time= falls on a weekend, so Monday may be one step after Friday, or "
                f"three.\nPass {_OBSERVED}, as trading days are, or step={given}."
            )
    if span > 2 * len(times):
        raise ValueError(
            f"The gaps in time= are all multiples of {step}, but only {len(times):,} of those "
            f"{span:,} steps have a row, so that may not be the step.\nPass step={given} if it is, "
            f"another step, or {_OBSERVED}."
        )


def _distinct(times: Array) -> Array:
    ticks = times.view(np.int64)
    if (ticks[1:] > ticks[:-1]).all():
        return times.copy()  # a source may reuse its buffers
    ticks = np.sort(ticks)
    return np.asarray(ticks[np.append(True, ticks[1:] != ticks[:-1])].view(times.dtype))
