"""The interface of functions that learn from the training rows."""

from typing import Any

import numpy as np

from ..._record import Record
from ..._types import Floats
from ...saving import saved


class State(Record):
    """What a transform learnt, as plain data."""

    @property
    def width(self) -> int:
        """How many columns `apply` returns."""
        return 1

    def apply(self, x: Floats) -> list[Floats]:
        """Compute the columns. Each row depends on its own x alone, and NaN gives NaN."""
        raise NotImplementedError

    def slopes(self, x: Floats) -> list[Floats]:
        """Compute the columns' derivatives."""
        raise NotImplementedError

    def _differences(self, x: Floats, width: float) -> list[Floats]:
        """Central differences, which give ten digits where the columns bend over this `width`."""
        step = np.maximum(width * 2.0**-18, np.spacing(np.abs(x)))
        # Both neighbours are then exact, however far x is from zero.
        step = (np.abs(x) + step) - np.abs(x)
        pairs = zip(self.apply(x + step), self.apply(x - step), strict=True)
        return [(above - below) / (2 * step) for above, below in pairs]


class Trait(State):
    """What the type of a column says, so that any one batch can tell it."""

    def __add__(self, other: "Trait") -> "Trait":
        return self


@saved("width", "count")
class Width(Trait):
    """The length of the lists in a column."""

    count: int

    @property
    def width(self) -> int:
        return self.count


class Transform:
    """Learns in two steps, so that rows can come in batches: summaries add up with `+`."""

    is_basis = False  # its columns are numbered, and it cannot be an argument
    learns = True  # its state depends on the rows
    keeps_span = True  # with a constant, its columns span the same space whatever the state

    def summarize(self, x: Floats, counts: Floats | None) -> Any:
        """Summarise at least one finite value. `counts` says how often each occurs."""
        raise NotImplementedError

    def finish(self, summary: Any) -> State:
        """Turn the summary of all rows into a state, or raise `ValueError` with a reason."""
        raise NotImplementedError


def whole_number(name: str, value: Any, least: int, most: int) -> int:
    """Check an option of a transform."""
    if type(value) is not int or not least <= value <= most:
        raise ValueError(f"{name} must be a whole number from {least} to {most}")
    return value
