"""A source whose rows are those of another, narrowed or read differently."""

import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeAlias

from .. import _core
from ..inputs.rows import Rows, Schema
from .memory import MemorySource
from .source import Source, T, merge_present

Change: TypeAlias = Callable[[Rows], Rows]


def mapped(source: Source, change: Change, schema: Schema | None = None) -> Source:
    """Apply `change` to each batch: now if they are in memory, and otherwise in each pass.

    It must pickle, and leave a row in some batch. The batches then have `schema`.
    """
    schema = schema or source.schema
    change = partial(_in_schema, change, schema)
    if not isinstance(source, MemorySource):
        return _MappedSource(source, change, schema)
    batches = source.reduce(lambda rows: [change(rows)])
    return MemorySource([rows for rows in batches if rows.size], source.n_dropped)


class _MappedSource(Source):
    def __init__(self, inner: Source, change: Change, schema: Schema) -> None:
        self._inner, self._change = inner, change
        self.schema, self.n_dropped = schema, inner.n_dropped

    def reduce(self, visit: Callable[[Rows], T], merge: Callable[[T, T], T] = operator.add) -> T:
        # A result may itself be None, so each is held in a list.
        found: list[T] | None = self._inner.reduce(
            partial(_visit, self._change, visit), partial(merge_present, partial(_merge, merge))
        )
        assert found is not None
        return found[0]

    def moments(self) -> _core.Moments:
        return self.reduce(_core.moments)


def _in_schema(change: Change, schema: Schema, rows: Rows) -> Rows:
    return replace(change(rows), schema=schema)


def _visit(change: Change, visit: Callable[[Rows], T], rows: Rows) -> list[T] | None:
    changed = change(rows)
    return [visit(changed)] if changed.size else None


def _merge(merge: Callable[[T, T], T], first: list[T], second: list[T]) -> list[T]:
    return [merge(first[0], second[0])]
