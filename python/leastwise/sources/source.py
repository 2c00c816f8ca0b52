"""What every model asks of its rows, wherever they are."""

import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from .. import _core
from .._types import Floats
from ..inputs.folds import Folds
from ..inputs.rows import Change, NoRowsError, Rows, Schema
from ..inputs.time.calendar import DistinctTimes
from .groups import Groups

T = TypeVar("T")


class Source:
    """Rows with a known schema. A figure of them is written once, as a visit and a merge."""

    schema: Schema
    n_dropped: int
    """The rows left out for missing values."""
    table: Rows | None = None
    """All the rows, where they are one table in memory."""
    fold_kind: type[Folds] = Folds
    """Unless its folds are a partition, `sample` has none, and only `fold_rows` gives them."""

    def reduce(self, visit: Callable[[Rows], T], merge: Callable[[T, T], T] = operator.add) -> T:
        """Merge, in order, the results of `visit` for each batch that has rows in use.

        Both functions must pickle, because they run wherever the batch is.
        """
        raise NotImplementedError

    def map(self, change: Change, schema: Schema | None = None) -> "Source":
        """Narrow each batch or read it differently: now if it is in memory, or else in each pass.

        `change` must pickle. The batches then have `schema`.
        """
        return _Mapped(self, change, schema or self.schema)

    def moments(self) -> _core.Moments:
        """Return the moments of all the rows, in double-double."""
        return self.reduce(_moments)

    def contents(self) -> list[Rows] | _core.Moments:
        """Return the most that the core can have: the batches in memory, or else their moments."""
        return self.moments()

    def sample(self) -> _core.Sample:
        """Return the same for a shrinkage model, in the folds that the source was opened with."""
        raise NotImplementedError

    def fold_rows(self) -> Iterator[tuple["Source", "Source"]]:
        """For each fold, the rows to fit and its own, with transforms learnt from the former."""
        raise NotImplementedError

    def relearnt_folds(self) -> Iterator[tuple["Source", "Source"]]:
        """The same, for a model that needs only each one's `sample`."""
        return self.fold_rows()

    def fold_weights(self) -> Floats:
        """Return each fold's total weight, where they are not a partition."""
        raise NotImplementedError

    def groups(self) -> Groups:
        """Return the groups of the option "by"."""
        raise NotImplementedError

    def times(self) -> DistinctTimes:
        """Return the times that occur, those of rows that are no longer in use included."""
        raise NotImplementedError

    def repeats(self) -> "Repeats":
        """Count the rows as their frequencies say."""
        return self.reduce(Repeats.of)

    def require_finite(self) -> None:
        """Name the place of a NaN or an infinity. The bindings call this on meeting one."""
        self.reduce(_count_finite)


class _Mapped(Source):
    def __init__(self, whole: Source, change: Change, schema: Schema) -> None:
        self._whole, self._change = whole, change
        self.schema, self.n_dropped = schema, whole.n_dropped

    def reduce(self, visit: Callable[[Rows], T], merge: Callable[[T, T], T] = operator.add) -> T:
        changed = partial(_visit_changed, self._change, self.schema, visit)
        total: T | None = self._whole.reduce(changed, partial(merge_present, merge))
        if total is None:
            raise NoRowsError
        return total

    def times(self) -> DistinctTimes:
        return self._whole.times()


@dataclass(frozen=True)
class Repeats:
    """The figures in which a repeated row differs from a weighted one."""

    n: int = 0
    log_weight: float = 0.0

    @classmethod
    def of(cls, rows: Rows) -> "Repeats":
        weights, frequency = rows.used_option("weights"), rows.used_option("frequency")
        if weights is None or frequency is None:
            return cls(rows.n)
        return cls(rows.n, float(np.log(weights, dtype=np.float64) @ frequency))

    def __add__(self, other: "Repeats") -> "Repeats":
        return Repeats(self.n + other.n, self.log_weight + other.log_weight)


def add_by_key(first: Mapping[Any, Any], second: Mapping[Any, Any]) -> dict[Any, Any]:
    """Add the entries that both have, and keep the others."""
    merged = dict(first)
    for key, value in second.items():
        merged[key] = merged[key] + value if key in merged else value
    return merged


def merge_present(merge: Callable[[T, T], T], *results: T | None) -> T | None:
    """Merge, from left to right, the results that are not None."""
    total = None
    for result in results:
        if result is not None:
            total = result if total is None else merge(total, result)
    return total


# These run wherever the batch is, which may be a machine with another tier of the core.


def _visit_changed(
    change: Change, schema: Schema, visit: Callable[[Rows], T], rows: Rows
) -> T | None:
    changed = replace(change(rows), schema=schema)
    return visit(changed) if changed.size else None


def _moments(rows: Rows) -> _core.Moments:
    return _core.moments(rows)


def _count_finite(rows: Rows) -> int:
    _core.require_finite(rows)
    return rows.size
