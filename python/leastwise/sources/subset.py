"""Some of another source's rows."""

import operator
from collections.abc import Callable
from functools import partial

from .. import _core
from ..inputs.rows import NoRowsError, Rows, Schema
from .source import Source, T, merge_present

Choice = Callable[[Rows], Rows | None]


class SubsetSource(Source):
    """`choose` narrows each batch as it is read, and must pickle."""

    def __init__(self, whole: Source, choose: Choice, schema: Schema | None = None) -> None:
        self._whole, self._choose = whole, choose
        self.schema, self.n_dropped = schema or whole.schema, whole.n_dropped
        self.table = None if whole.table is None else _required(choose(whole.table))

    def reduce(self, visit: Callable[[Rows], T], merge: Callable[[T, T], T] = operator.add) -> T:
        if self.table is not None:
            return visit(self.table)
        chosen = partial(_visit_chosen, self._choose, visit)
        total: T | None = self._whole.reduce(chosen, partial(merge_present, merge))
        return _required(total)

    def moments(self) -> _core.Moments:
        return self.reduce(_moments)


def _visit_chosen(choose: Choice, visit: Callable[[Rows], T], rows: Rows) -> T | None:
    chosen = choose(rows)
    return None if chosen is None else visit(chosen)


def _moments(rows: Rows) -> _core.Moments:
    """The core's own functions do not pickle."""
    return _core.moments(rows)


def _required(result: T | None) -> T:
    if result is None:
        raise NoRowsError
    return result
