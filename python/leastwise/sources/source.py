"""What every model asks of its rows, wherever they are."""

import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from .. import _core
from .._types import Floats
from ..inputs.folds import Folds
from ..inputs.rows import Rows, Schema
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
    """Unless its folds are a partition, `sample` has none, and only `relearnt_folds` gives them."""

    def reduce(self, visit: Callable[[Rows], T], merge: Callable[[T, T], T] = operator.add) -> T:
        """Merge, in order, the results of `visit` for each batch that has rows in use.

        Both functions must pickle, because they run wherever the batch is.
        """
        raise NotImplementedError

    def moments(self) -> _core.Moments:
        """Return the moments of all the rows, in double-double."""
        raise NotImplementedError

    def contents(self) -> list[Rows] | _core.Moments:
        """Return the most that the core can have: the batches in memory, or else their moments."""
        return self.moments()

    def sample(self, sparse: bool = False) -> _core.Sample:
        """Return the same for a shrinkage model, in the folds that the source was opened with."""
        raise NotImplementedError

    def relearnt_folds(self) -> Iterator[tuple["Source", "Source"]]:
        """For each fold, the rows to fit and its own, with transforms learnt from the former."""
        raise NotImplementedError

    def fold_rows(self) -> Iterator[tuple["Source", "Source"]]:
        """The same, as sources that can `reduce`."""
        return self.relearnt_folds()

    def fold_weights(self) -> Floats:
        """Return each fold's total weight, where they are not a partition."""
        raise NotImplementedError

    def groups(self) -> Groups:
        """Return the groups of the option "by"."""
        raise NotImplementedError

    def repeats(self) -> "Repeats":
        """Count the rows as their frequencies say."""
        return self.reduce(Repeats.of)

    def require_finite(self) -> None:
        """Name the place of a NaN or an infinity. The bindings call this on meeting one."""
        self.reduce(_core.require_finite, lambda first, second: None)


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
