"""Which rows are held out together."""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, ClassVar, TypeAlias

import numpy as np

from .. import _core
from .._options import is_count
from .._types import Array, Data, Integers
from .labels import Labels, drop_unused, join_labels
from .rows import Rows
from .time.calendar import DistinctTimes
from .time.times import Times

# From a batch's rows to the fold of each that is in use.
Splitter: TypeAlias = Callable[[Rows], Labels]


DEFAULT_FOLDS = 10


@dataclass(frozen=True)
class Folds:
    """The fold of each row in use, through all the batches in memory. No fold is empty."""

    codes: Integers  # contiguous int32
    count: int

    is_partition: ClassVar[bool] = True
    """Whether each fold is scored by a fit of all the others."""
    adjective: ClassVar[str] = ""

    def split(self, fold: int) -> tuple[Integers, Integers]:
        """Return the positions, among the rows in use, to train on and to hold out."""
        held_out = self.codes == fold
        return np.flatnonzero(~held_out), np.flatnonzero(held_out)


@dataclass(frozen=True)
class ForwardFolds(Folds):
    """Each is scored by a fit of the earlier ones. The earliest rows have the code -1."""

    is_partition = False
    adjective = " forward"

    def split(self, fold: int) -> tuple[Integers, Integers]:
        return np.flatnonzero(self.codes < fold), np.flatnonzero(self.codes == fold)


@dataclass(frozen=True)
class ListedFolds(Folds):
    """Any pairs of positions. There are no `codes`."""

    pairs: Sequence[tuple[Integers, Integers]] = ()

    is_partition = False

    def split(self, fold: int) -> tuple[Integers, Integers]:
        return self.pairs[fold]


def by_label(rows: Rows, places: Mapping[Any, int] | None = None) -> Labels:
    """Split by the labels that the rows were read with, or else by their `places`."""
    columns = rows.labels["folds"]
    if len(columns) != 1:
        raise ValueError(f"folds takes one column of labels, not {len(columns)}.")
    codes, levels = columns[0]
    return Labels(rows.take(codes), tuple(map(places.get, levels)) if places else levels)


def by_position(count: int, seed: int, rows: Rows) -> Labels:
    """Split as `assign_folds` does, however the rows are batched."""
    return Labels(_core.deal_folds(rows.start, rows.size, count, seed), tuple(range(count)))


def by_time(starts: Array, rows: Rows) -> Labels:
    """Split at the times where forward folds start. The fold -1 comes before them all."""
    codes = np.searchsorted(starts, _times_in_use(rows), "right").astype(np.int32)
    return Labels(codes, tuple(range(-1, len(starts))))


def times_in_use(rows: Rows) -> DistinctTimes:
    """A visit for `forward_starts`."""
    return DistinctTimes.of(Times(_times_in_use(rows)))


def forward_starts(distinct: DistinctTimes, count: int) -> Array:
    """Cut the times into `count` + 1 stretches, of which the first takes the remainder."""
    times = distinct.sorted()
    if count == DEFAULT_FOLDS:
        count = max(min(count, len(times) - 1), 2)
    if count >= len(times):
        raise ValueError(
            f"{count} forward folds need {count + 1} different times, but there are {len(times)}."
        )
    size = len(times) // (count + 1)
    return times[len(times) - count * size :: size]


def select_positions(positions: Integers, rows: Rows) -> Rows:
    """Return the batch's share of these increasing positions among all the rows in use."""
    first, last = np.searchsorted(positions, [rows.start, rows.start + rows.size])
    return rows.subset(positions[first:last] - rows.start)


def select_folds(split: Splitter, keeps: Callable[[Any, Any], bool], fold: Any, rows: Rows) -> Rows:
    """Return the rows of each fold for which `keeps(that, fold)` holds."""
    codes, folds = split(rows)
    return rows.subset(np.flatnonzero(np.array([keeps(own, fold) for own in folds])[codes]))


def fold_labels(folds: Data) -> Data:
    """Return what `read_rows` takes as its option "folds": None unless `folds` gives labels."""
    if isinstance(folds, str):
        return None if folds == "loo" else folds
    if gives_pairs(folds):
        return None
    if folds is None or np.isscalar(folds):
        if not is_count(folds, least=2):
            raise ValueError(
                'folds must be a count of 2 or more, "loo", a label for each row, a splitter or '
                f"(train, test) pairs, not {folds!r}."
            )
        return None
    return folds


def gives_pairs(folds: Data) -> bool:
    """Whether `folds` is a scikit-learn splitter, or its (train, test) pairs."""
    if isinstance(folds, list | tuple):
        pair = folds[0] if folds else None
        is_pair = isinstance(pair, list | tuple) and len(pair) == 2
        return is_pair and all(np.ndim(side) == 1 for side in folds[0])
    return isinstance(folds, Iterator) or (
        hasattr(folds, "split") and not isinstance(folds, str | bytes)
    )


def assign_folds(
    batches: Sequence[Rows], folds: Data, seed: int = 0, contiguous: bool = False
) -> Folds:
    """Assign the rows in use to `folds`: a count, "loo", or the labels that they were read with.

    A count deals each consecutive run of that many rows out to the folds in a seeded order, so the
    folds are balanced and a row's fold depends only on its position. With clusters, whole clusters
    are dealt, in order of first appearance. Rows of classes are dealt class by class.
    `contiguous` cuts a series into stretches instead. With times, a count runs forward.
    """
    check_seed(seed)
    if isinstance(folds, Folds):
        return folds
    if fold_labels(folds) is not None:
        return _from_labels(list(map(by_label, batches)))
    if gives_pairs(folds):
        (rows,) = batches
        return from_pairs(rows, folds)
    if has_times(batches[0]) and not isinstance(folds, str):
        starts = forward_starts(reduce(operator.add, map(times_in_use, batches)), int(folds))
        codes = np.concatenate([by_time(starts, rows).codes for rows in batches])
        return ForwardFolds(codes - 1, len(starts))
    units, count, noun = None, sum(rows.size for rows in batches), "rows"
    if "cluster" in batches[0].labels:
        (rows,) = batches
        units = _core.number_groups(rows.take(rows.labels["cluster"][0].codes))
        count, noun = int(units.max()) + 1, "clusters"
    wanted = max(count, 2) if isinstance(folds, str) else int(folds)
    check_folds(wanted, wanted, count, noun)
    if contiguous or wanted == count:
        codes = (np.arange(count) * wanted // count).astype(np.int32)
    else:
        codes = _core.deal_folds(0, count, wanted, int(seed))
        if units is None and batches[0].schema.classes:
            classes = np.concatenate([rows.take(rows.y) for rows in batches])
            codes[np.argsort(classes, kind="stable")] = codes.copy()
    return Folds(codes if units is None else codes[units], wanted)


def has_times(rows: Data) -> bool:
    """Whether these are `Rows` that were read with `time=`."""
    return type(rows) is Rows and rows.times is not None and rows.times.values is not None


def check_seed(seed: int) -> None:
    """Refuse a seed that the core cannot take."""
    if not is_count(seed) or seed >= 2**64:
        raise ValueError(f"seed must be a whole number, 0 or more, not {seed!r}.")


def check_folds(asked: int | None, found: int, units: int, noun: str = "rows") -> None:
    """Refuse a count of more folds than `units` to deal, or labels that make a single fold."""
    if asked is not None and asked > units:
        raise ValueError(f"{asked} folds need at least as many {noun}, but there are only {units}.")
    if found < 2:
        raise ValueError("folds must have at least two different labels among the rows in use.")


def _from_labels(parts: list[Labels]) -> Folds:
    (codes, levels), _ = join_labels([drop_unused(part, None) for part in parts], "folds=")
    check_folds(None, len(levels), 0)
    return Folds(codes, len(levels))


def _times_in_use(rows: Rows) -> Array:
    assert rows.times is not None and rows.times.values is not None
    return rows.take(rows.times.values)


def from_pairs(rows: Rows, folds: Data, may_overlap: bool = False) -> Folds:
    """Read a splitter or its pairs, which count the rows that were given, in use or not."""
    length = len(rows.y)
    if hasattr(folds, "split"):
        is_matrix = (
            len(rows.x) == 1 and np.ndim(rows.x[0]) == 2 if type(rows.x[0]) is np.ndarray else False
        )
        clusters = [labels.codes for labels in rows.labels.get("cluster", ())[:1]]
        folds = folds.split(rows.x[0] if is_matrix else np.empty((length, 0)), rows.y, *clusters)
    in_use = np.full(length, -1)
    in_use[rows.places()] = np.arange(rows.size)
    pairs = []
    for number, pair in enumerate(folds, 1):
        train, test = (_positions(side, length, number) for side in pair)
        if not may_overlap and len(shared := test[np.isin(test, train, kind="table")]):
            raise ValueError(
                f"Split {number} of folds trains on row {shared[0]}, which it also tests."
            )
        train, test = (np.sort(own[own >= 0]) for own in (in_use[train], in_use[test]))
        if not (len(train) and len(test)):
            side = "test" if len(train) else "train on"
            raise ValueError(f"Split {number} of folds has no row in use to {side}.")
        pairs.append((train, test))
    if not pairs:
        raise ValueError("folds gave no splits. An iterator of splits can be used only once.")
    return _as_partition(pairs, rows.size) or ListedFolds(np.empty(0, np.int32), len(pairs), pairs)


def _positions(side: Data, length: int, number: int) -> Integers:
    positions = np.asarray(side)
    if positions.dtype == bool and positions.shape == (length,):
        return np.flatnonzero(positions)
    if positions.ndim != 1 or (
        len(positions)
        and not (positions.dtype.kind in "iu" and 0 <= positions.min() <= positions.max() < length)
    ):
        raise ValueError(
            f"Split {number} of folds must be two lists of positions from 0 to {length - 1}."
        )
    return positions.astype(np.int64)


def _as_partition(pairs: list[tuple[Integers, Integers]], size: int) -> Folds | None:
    """Folds whose moments all come from one pass, if the pairs are such."""
    codes = np.full(size, -1, np.int32)
    for fold, (_, test) in enumerate(pairs):
        codes[test] = fold
    folds = Folds(codes, len(pairs))
    same = (all(map(np.array_equal, pair, folds.split(fold))) for fold, pair in enumerate(pairs))
    return folds if codes.min() >= 0 and all(same) else None
