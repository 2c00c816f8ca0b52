"""Where each series of a fit with AR(1) errors stopped, and how far on new rows lie."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._record import ArrayRecord
from .._types import Array, Data, Floats, Integers
from ..errors import describe_rows
from ..inputs.formula.encoder import TableEncoder
from ..inputs.labels import LevelIndex, unmarked
from ..inputs.reading import reread_times
from ..inputs.rows import Rows, Schema
from ..inputs.time.calendar import Calendar, DistinctTimes
from ..inputs.time.durations import Duration
from ..inputs.time.order import calendar_of, drifts_of, timeline_of, times_of
from ..inputs.time.timeline import Timeline, by_position, in_steps
from ..inputs.time.times import Times
from ..saving import saved


@dataclass(frozen=True)
class Series:
    """A table's rows in time order."""

    rows: Rows
    timeline: Timeline
    calendar: Calendar | None
    descending: str | None
    """A date among the predictors that runs backwards."""

    @classmethod
    def of(cls, rows: Rows, step: Duration | None = None) -> "Series":
        times, calendar = times_of(rows), calendar_of(rows, step)
        timeline = timeline_of(rows, times, calendar)
        timeline.refuse_repeats(times, "AR1")
        drifts = () if calendar else drifts_of(rows, timeline)
        for drift in drifts:
            drift.require_order("AR1")
        descending = next((drift.name for drift in drifts if drift.falls), None)
        return cls(replace(rows, selection=timeline.rows), timeline, calendar, descending)

    def last_rows(self) -> Rows:
        """Return the last row in use of each series that has one."""
        return self.rows.subset(self.timeline.ends[self.timeline.lengths > 0] - 1)


@saved("series_ends", "residuals labels lasts tick_type step observed descending")
class SeriesEnds(ArrayRecord):
    """Arrays have an entry for each series."""

    residuals: Floats
    """The last ones, times the roots of their weights."""
    labels: tuple[Any, ...] = ()
    lasts: Integers
    """The times of those. Without times, minus the rows with missing values that follow them."""
    tick_type: str = "int64"
    step: Duration | None = None
    observed: Integers | None = None
    """The times from the earliest of `lasts` on, where the observed ones are consecutive."""
    descending: str | None = None

    @classmethod
    def of_one(cls, residual: float) -> "SeriesEnds":
        return cls(residuals=np.array([residual]), lasts=np.zeros(1, np.int64))

    @classmethod
    def of(cls, series: Series, find_residuals: Callable[[Rows], Floats]) -> "SeriesEnds":
        last, timeline, times = series.last_rows(), series.timeline, times_of(series.rows)
        residuals, present = find_residuals(last), timeline.lengths > 0
        if last.weights is not None:
            residuals = residuals * np.sqrt(last.take(last.weights), dtype=np.float64)
        labels = () if times.series is None else unmarked(times.series.levels)
        labels = tuple(label for label, kept in zip(labels, present, strict=False) if kept)
        if (calendar := series.calendar) is None or times.values is None:
            lasts = np.zeros(len(residuals), np.int64)
            if timeline.times is not None:
                lengths = by_position(times, len(last.y), None).lengths
                lasts = timeline.times[timeline.ends[present] - 1] + 1 - lengths[present]
            return cls(
                residuals=residuals, labels=labels, lasts=lasts, descending=series.descending
            )
        lasts, observed = last.take(times.values), calendar.observed
        return cls(
            residuals=residuals,
            labels=labels,
            lasts=lasts.view(np.int64),
            tick_type=lasts.dtype.name,
            step=calendar.step,
            observed=None if observed is None else observed[observed >= lasts.min()].view(np.int64),
        )

    def follow(
        self, schema: Schema, X: Data, time: Data, panel: Data, length: int
    ) -> tuple[Integers, Floats]:
        """Return each new row's series, and its steps from that one's end.

        The steps are infinite in a new series, and NaN where the time or the label is missing.
        """
        if self.descending:
            raise ValueError(
                f"column {self.descending!r} descends, so the last row is not the latest.\n"
                f"Fit with time={self.descending!r} to forecast."
            )
        times = reread_times(schema, X, time, panel, length)
        series = np.zeros(length, np.int32)
        if times.series is not None:
            series = LevelIndex(self.labels).match(times.series, "panel=")[0]
        if self.step is None:
            timeline, lasts = by_position(times, length, None), self.lasts - 1
        else:
            calendar = self._calendar(times, self.step)
            timeline = in_steps(times, calendar, times.members)
            lasts = calendar.steps(self._last_times(times))[0]
        steps, places = np.full(length, np.nan), timeline.places()
        own = series[places]
        steps[places] = np.where(own < 0, np.inf, timeline.steps() - lasts[own])
        if (early := steps <= 0).any():
            if not (isinstance(schema.encoder, TableEncoder) and schema.encoder.timing):
                row = int(early.argmax())
                raise ValueError(
                    f"A forecast is for times after the series' last residual, but "
                    f"{times.describe(row)}, in {describe_rows(row, early.sum())}, is not.\n"
                    "Use predict for those rows, or pass history=."
                )
            steps[early] = np.nan  # they are the history for the lags
        return series, steps

    def _last_times(self, times: Times) -> Array:
        lasts = self.lasts.view(self.tick_type)
        assert times.values is not None
        if times.values.dtype.kind != lasts.dtype.kind:
            raise ValueError(
                f"time= held {lasts.dtype} values, but now holds {times.values.dtype}."
            )
        return lasts

    def _calendar(self, times: Times, step: Duration) -> Calendar:
        known = self._last_times(times)
        if self.observed is not None:
            known = self.observed.view(self.tick_type)
        distinct = DistinctTimes((DistinctTimes.of(times).sorted(), known), times.zone).sorted()
        return Calendar(step, times.zone, None if self.observed is None else distinct)
