"""A table's own history, from which `lag` and `diff` read."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import replace

import numpy as np

from ..._record import Record
from ..._types import Integers
from ...saving import saved
from ..columns import Column, join_columns
from ..formula.functions import LAGS, is_call, steps_of
from ..formula.syntax import Node, operands
from ..tables import Table
from .calendar import Calendar, DistinctTimes
from .durations import Duration
from .margins import Margins
from .timeline import Timeline, earlier_rows, in_steps
from .times import Times

NEEDS_TIME = "lag() and diff() need time=, the column that says when each row was observed."
NEEDS_NAMES = (
    "The lags of new rows come from their table, so the fit must be given time= and panel= as "
    "names of columns."
)


@saved("timing", "time panel step")
class Timing(Record):
    """What a formula with lags needs in order to find the history in a new table."""

    time: str | None
    """The column, or None if the fit was given values for `time=` or `panel=`."""
    panel: tuple[str, ...]
    step: Duration

    @classmethod
    def of(
        cls, named: Iterable[tuple[str, tuple[str, ...]]], given: Container[str], step: Duration
    ) -> "Timing":
        columns = dict(named)
        known = "time" in columns and ("panel" in columns or "panel" not in given)
        time = columns["time"][0] if known else None
        return cls(time=time, panel=columns.get("panel", ()), step=step)


class History:
    """Finds each row's earlier rows: in its own table, or in the `margins` of other batches."""

    def __init__(
        self, times: Times | None, step: Duration | None, margins: Margins | None = None
    ) -> None:
        if times is None or times.values is None:
            raise ValueError(NEEDS_TIME)
        self.margins, self._length, self._others = margins, len(times.values), np.arange(0)
        self._earlier: dict[int, Integers] = {}
        self._timeline: Timeline | None = None
        if not len(times.of_members()):
            self.step = margins.calendar.step if margins else step or Duration(count=1, unit="")
            return
        calendar = margins.calendar if margins else Calendar.of(DistinctTimes.of(times), step)
        if margins:
            times, self._others = margins.around(times)
            calendar = replace(calendar, inferred=False)  # all the batches decide together
        self.step, self._timeline = calendar.step, in_steps(times, calendar, times.members)
        self._timeline.refuse_repeats(times, "A lag")
        if margins and margins.neighbours is not None and times.series is not None:
            own = self._timeline.places()[1:] < self._length
            margins.neighbours[:] = self._timeline.neighbours(own)

    def earlier(self, steps: int) -> Integers:
        """For each row, the row of its series that is `steps` earlier, or -1."""
        if self._timeline is None:
            return np.full(self._length, -1)
        if steps not in self._earlier:
            found = earlier_rows(self._timeline, steps, self._length + len(self._others))
            self._earlier[steps] = found[: self._length]
        return self._earlier[steps]

    def typed(self, name: str, column: Column) -> Column:
        """Give a column of nothing but gaps the kind that it has in other batches."""
        known = self.margins.columns.get(name) if self.margins else None
        if known is None or (known.kind, known.categorical) == (column.kind, column.categorical):
            return column
        return known.take(np.full(self._length, -1)) if column.gaps().all() else column

    def lag(self, name: str, column: Column, steps: int) -> Column:
        """Return a column of the table as it was `steps` earlier."""
        if self.margins and len(self._others):
            column = join_columns([column, self.margins.columns[name].take(self._others)])
        return column.take(self.earlier(steps), f"column {name!r} at lag {steps}")


class LaggedTable(Table):
    """Reads each column as it was some steps earlier, with a gap where there was no row."""

    def __init__(self, table: Table, history: History, steps: int = 0) -> None:
        vars(self).update(vars(table))
        self._present, self.history, self._steps = table, history, steps
        self._columns, self._lagged = {}, {steps: self}

    def __getitem__(self, name: str) -> Column:
        if name in self._columns:
            return self._columns[name]
        column = self.history.typed(name, self._present[name])
        if self._steps:
            column = self._columns[name] = self.history.lag(name, column.single(), self._steps)
        return column

    def lagged(self, steps: int) -> "LaggedTable":
        """Go back further."""
        steps += self._steps
        if steps not in self._lagged:
            self._lagged[steps] = LaggedTable(self._present, self.history, steps)
        return self._lagged[steps]


def lagged_reads(*nodes: Node) -> list[tuple[str, int]]:
    """Each column that the expressions read, with the lag. It is empty if they have no lag."""
    reads = [read for node in nodes if node[0] != "column" for read in _reads(node, None)]
    if all(steps is None for _, steps in reads):
        return []
    reads += [(node[1], 0) for node in nodes if node[0] == "column"]
    return list(dict.fromkeys((name, steps or 0) for name, steps in reads))


def _reads(node: Node, steps: int | None) -> Iterator[tuple[str, int | None]]:
    if node[0] == "column":
        yield node[1], steps
    elif is_call(node, LAGS):
        if node[1] == "diff":
            yield from _reads(node[2], steps)
        yield from _reads(node[2], (steps or 0) + steps_of(node))
    else:
        for part in operands(node):
            yield from _reads(part, steps)
