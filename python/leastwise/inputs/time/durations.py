"""Lengths of time, as users write them for steps, windows and half-lives."""

import datetime
import re
from typing import Any

import numpy as np

from ..._options import is_count
from ..._record import Record
from ..._types import Data
from ...saving import saved

# NumPy's units from the longest, with their names.
_NAMES = {
    "M": "month",
    "D": "day",
    "h": "hour",
    "m": "minute",
    "s": "second",
    "ms": "millisecond",
    "us": "microsecond",
    "ns": "nanosecond",
}
_SPELLINGS = {
    **{name: (1, unit) for unit, name in _NAMES.items()},
    **{unit.lower(): (1, unit) for unit in _NAMES if unit not in ("M", "m")},
    **dict.fromkeys(("y", "year"), (12, "M")),
    **dict.fromkeys(("q", "quarter"), (3, "M")),
    **dict.fromkeys(("w", "week"), (7, "D")),
    "mo": (1, "M"),
    "min": (1, "m"),
    "step": (1, "steps"),
}
_TEXT = re.compile(r"\s*([0-9]{0,15})\s*([A-Za-z]+)\s*")


@saved("duration", "count unit local")
class Duration(Record):
    """A whole number of calendar months, or of a fixed unit."""

    count: int
    unit: str
    """One of NumPy's. Or else "" for times that are numbers, "steps", or "observed"."""
    local: bool = False
    """Whether zoned dates are read from the wall clock."""

    @property
    def is_time(self) -> bool:
        """Whether it measures dates, and not numbers."""
        return self.unit in _NAMES

    def in_unit(self, unit: str) -> int:
        """Count it in a fixed unit that is no longer than its own."""
        return self.count * int(_one(self.unit) // _one(unit))

    def __str__(self) -> str:
        if self.unit == "observed":
            return "observed times"
        count, name = self.count, _NAMES.get(self.unit, self.unit.rstrip("s"))
        if self.unit == "M" and count % 12 == 0:
            count, name = count // 12, "year"
        return f"{count} {name}{'s' * (count > 1)}" if name else str(count)


def fixed_duration(count: int, unit: str, local: bool = False) -> Duration:
    """Express `count` of a fixed unit in the longest one that divides it."""
    fixed = list(_NAMES)[1:]
    for longer in fixed[: fixed.index(unit)]:
        if count % (size := int(_one(longer) // _one(unit))) == 0:
            return Duration(count=count // size, unit=longer, local=local)
    return Duration(count=count, unit=unit, local=local)


def read_duration(value: Data, name: str, other: str = "") -> Duration:
    """Read a count, a timedelta, or text such as "90 days". `other` names what else is allowed."""
    if hasattr(value, "to_timedelta64"):
        value = value.to_timedelta64()
    elif isinstance(value, datetime.timedelta):
        value = np.timedelta64(value)
    count, unit = 0, ""
    if isinstance(value, np.timedelta64):
        unit, multiple = np.datetime_data(value.dtype)
        size, unit = {"Y": (12, "M"), "W": (7, "D")}.get(unit, (1, unit))
        count = int(value.astype(np.int64)) * multiple * size * (unit in _NAMES)
    elif isinstance(value, str) and (match := _TEXT.fullmatch(value)):
        word = match[2].lower()
        size, unit = _SPELLINGS.get(word) or _SPELLINGS.get(word.removesuffix("s"), (0, ""))
        count = int(match[1] or 1) * size
    elif is_count(value):
        count = int(value)
    if not 0 < count < 2**62:
        raise ValueError(
            f"{name} must be a whole number above 0, {other}or a duration such as "
            f'"90 days", "15min" or "3 months", not {value!r}.'
        )
    if unit in _NAMES and unit != "M":
        return fixed_duration(count, unit)
    return Duration(count=count, unit=unit)


def read_step(value: Data) -> Duration | None:
    """Read a model's `step=`."""
    if value is None or isinstance(value, Duration):
        return value
    if isinstance(value, str) and value == "observed":
        return Duration(count=1, unit="observed")
    step = read_duration(value, "step", '"observed" ')
    if step.unit == "steps":
        raise ValueError(f"step must be in a unit of time, not {value!r}.")
    return step


def _one(unit: Any) -> np.timedelta64:
    one: np.timedelta64 = np.timedelta64(1, unit)
    return one
