"""scikit-learn's `cv` as folds, whose moments all come from one pass."""

from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral
from typing import NamedTuple, Self, cast

import numpy as np
from sklearn.model_selection import check_cv
from sklearn.utils.validation import check_consistent_length, column_or_1d

from .._types import Data, Integers
from ..inputs.folds import Folds
from ..inputs.labels import Labels
from ..inputs.rows import Rows
from ..inputs.sparse import Sparse
from ..models.shrinkage.training import Training
from ..sources.memory import MemorySource
from .base import WeightedRegressor
from .validation import read_training_rows


class CrossValidatedRegressor(WeightedRegressor):
    """A regressor that has a `cv`."""

    def fit(self, X: Data, y: Data, sample_weight: Data = None, groups: Data = None) -> Self:
        """Fit the model, and return this estimator. `groups` goes to the splitter in `cv`."""
        with self._all_or_nothing():
            rows = read_training_rows(self, X, y, sample_weight)
            if groups is not None:
                levels, codes = np.unique(column_or_1d(groups), return_inverse=True)
                check_consistent_length(codes, rows.y)
                labels = Labels(codes.astype(np.int32), tuple(levels))
                rows = replace(rows, labels={"groups": (labels,)})
            self._keep(self._fit_rows(rows), rows)
        return self


class Split(NamedTuple):
    """Rows in folds. Each of `tested` is scored by a fit to all the other folds."""

    rows: Rows
    codes: Integers  # the fold of each row in use
    folds: int
    tested: range

    def has_single_row(self) -> bool:
        """Whether some test set is of one row."""
        return bool(np.bincount(self.codes)[self.tested].min() < 2)

    def training(self, rows: Rows) -> Training:
        """Read one target's rows into these folds."""
        rows = replace(rows, selection=self.rows.selection)
        return Training(MemorySource([rows], folds=Folds(self.codes, self.folds)))


def read_splits(cv: Data, rows: Rows) -> list[Split]:
    """Return one split if the test sets are a partition, and otherwise one for each test set."""
    length = len(rows.y)
    if cv is None or isinstance(cv, Integral):
        count = check_cv(cv).n_splits
        if count > length:
            raise ValueError(f"cv={count} needs as many rows, but n_samples={length}.")
        sizes = length // count + (np.arange(count) < length % count)
        return [_partition(rows, np.repeat(np.arange(count, dtype=np.int32), sizes), count)]
    everything = np.arange(length)
    pairs = [
        (everything[train], everything[test])
        for train, test in check_cv(cv).split(_matrix(rows), rows.y, **_groups(rows))
    ]
    if not pairs:
        raise ValueError("cv gave no splits. An iterator of splits can be used only once.")
    codes = np.full(length, -1, np.int32)
    for fold, (_, test) in enumerate(pairs):
        codes[test] = fold
    if codes.min() >= 0 and all(_are_complements(codes, k, *pair) for k, pair in enumerate(pairs)):
        return [_partition(rows, codes, len(pairs))]
    return list(_one_by_one(rows, pairs))


def _matrix(rows: Rows) -> Data:
    """X, as a splitter expects it."""
    first, *others = blocks = cast(list[Data], rows.x)
    if isinstance(first, Sparse):
        return first.matrix
    return first if first.ndim == 2 and not others else np.column_stack(blocks)


def _groups(rows: Rows) -> dict[str, Data]:
    given = rows.labels.get("groups")
    return {"groups": np.array(given[0].levels)[given[0].codes]} if given else {}


def _are_complements(codes: Integers, fold: int, train: Integers, test: Integers) -> bool:
    inside = codes == fold
    uses = np.bincount(train, minlength=len(codes))
    return bool(len(test) == np.count_nonzero(inside) and (uses == ~inside).all())


def _partition(rows: Rows, codes: Integers, count: int) -> Split:
    return _checked(Split(rows, rows.take(codes), count, range(count)))


def _one_by_one(rows: Rows, pairs: list[tuple[Integers, Integers]]) -> Iterator[Split]:
    for pair in pairs:
        parts = [part if rows.weights is None else part[rows.weights[part] > 0] for part in pair]
        codes = np.repeat(np.arange(2, dtype=np.int32), [len(part) for part in parts])
        chosen = replace(rows, selection=np.concatenate(parts, dtype=np.int64))
        yield _checked(Split(chosen, codes, 2, range(1, 2)))


def _checked(split: Split) -> Split:
    may_be_empty = split.rows.selection is not None or split.folds > len(split.codes)
    if split.folds < 2 or (
        may_be_empty and not np.bincount(split.codes, minlength=split.folds).all()
    ):
        raise ValueError("Every training and test set of cv needs a row of positive weight.")
    return split
