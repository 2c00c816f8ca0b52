"""Reads `time=`, `panel=` and `step=`."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._types import Array, Data, Integers, Mask
from ...errors import describe_rows
from ..columns import Column
from ..labels import Labels
from .durations import read_step

_DATE = re.compile(r"\d{4}-\d\d(-\d\d([T ]\d\d(:\d\d(:\d\d(\.\d{1,9})?)?)?)?)?")
_QUARTER = re.compile(r"(\d{4})[- ]?Q([1-4])")
_WHOLE = re.compile(r"-?\d{1,18}")


@dataclass(frozen=True)
class Times:
    """The place of each row that was given, in use or not."""

    values: Array | None
    """Whole numbers, `datetime64` or `timedelta64`. None without `time=`."""
    zone: Any = None
    """That of zoned dates, whose values are in UTC."""
    series: Labels | None = None
    members: Integers | None = None
    """The rows that have a time, a series and a weight that is not zero. None means all."""

    def of_members(self) -> Array:
        """Return the times of `members`."""
        assert self.values is not None
        return self.values if self.members is None else self.values[self.members]

    def describe(self, row: int) -> str:
        """Name a row's time and series, for a message."""
        assert self.values is not None
        label = None if self.series is None else self.series.levels[self.series.codes[row]]
        return describe_time(self.values[row], label)


def time_options(time: Data, panel: Data, step: Data = None) -> dict[str, Data]:
    """Return a model's three arguments as per-row options, of which None means absent."""
    if step is not None and time is None:
        raise ValueError("step= is the unit of time=, so it needs time= too.")
    return {"time": time, "panel": panel, "step": read_step(step)}


def describe_time(time: Any, label: Any = None) -> str:
    """Name a time, and its series if it has one."""
    text = np.datetime_as_string(time, "auto") if isinstance(time, np.datetime64) else time
    return f"the time {text}" + ("" if label is None else f" of series {label!r}")


def read_times(column: Column) -> tuple[Array, Mask | None]:
    """Return a column's times, and mark its gaps if it has any."""
    values = column.single().values
    if column.kind == "text":
        values, gaps = _from_text(column)
    elif values.dtype.kind in "Mm":
        values, gaps = _in_fixed_unit(values), np.isnat(values)
    elif column.kind == "booleans":
        raise _not_times(column, "holds booleans")
    elif (numbers := column.numbers).dtype.kind in "iu":
        return numbers.astype(np.int64, copy=False), None
    else:
        gaps = np.isnan(numbers)
        whole = np.where(gaps, 0, numbers)
        if (odd := (whole != np.floor(whole)) | (np.abs(whole) >= np.float64(2**63))).any():
            row = int(odd.argmax())
            raise _not_times(column, f"is {numbers[row]} in {describe_rows(row, odd.sum())}")
        values = whole.astype(np.int64)
    return values, gaps if gaps.any() else None


def _in_fixed_unit(values: Array) -> Array:
    unit, multiple = np.datetime_data(values.dtype)
    if unit in ("Y", "M", "W", "generic") or multiple > 1:
        unit = "D" if unit in ("Y", "M", "W", "generic") else unit
    return values.astype(f"{values.dtype.kind}8[{unit}]", copy=False)


def _from_text(column: Column) -> tuple[Array, Mask]:
    """Dates that a file left as text, and pandas's periods, which are read by their names."""
    codes, levels = column.labels
    if all(map(_WHOLE.fullmatch, levels)):
        return np.array([*map(int, levels), 0], np.int64)[codes], codes < 0
    dates = [np.datetime64("NaT", "D")] * (len(levels) + 1)
    for code, level in enumerate(levels):
        text = level.strip().partition("/")[0]
        if quarter := _QUARTER.fullmatch(text):
            text = f"{quarter[1]}-{3 * int(quarter[2]) - 2:02}"
        try:
            dates[code] = np.datetime64(text if _DATE.fullmatch(text) else "not a date")
        except ValueError:
            if (found := codes == code).any():
                place = describe_rows(int(found.argmax()), found.sum())
                raise _not_times(column, f"is {level!r} in {place}") from None
    return np.array(dates)[codes], codes < 0


def _not_times(column: Column, fault: str) -> ValueError:
    return ValueError(
        f"time= takes whole numbers, dates or periods, but {column.subject} {fault}.\n"
        "Convert it to dates, or number the periods."
    )
