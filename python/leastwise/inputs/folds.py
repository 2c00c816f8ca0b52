"""Which rows are held out together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from .. import _core
from .._options import is_count
from .._types import Data, Integers
from .labels import Labels, drop_unused, match_levels
from .rows import Rows

# From a batch's rows to the fold of each that is in use.
Splitter: TypeAlias = Callable[[Rows], Labels]


@dataclass(frozen=True)
class Folds:
    """The fold of each row in use, through all the batches in memory. No fold is empty."""

    codes: Integers  # contiguous int32
    count: int

    def split(self, fold: int) -> tuple[Integers, Integers]:
        """Return the positions, among the rows in use, to train on and to hold out."""
        held_out = self.codes == fold
        return np.flatnonzero(~held_out), np.flatnonzero(held_out)

    def __call__(self, rows: Rows) -> Labels:
        return Labels(self.codes[rows.start : rows.start + rows.size], tuple(range(self.count)))


def by_label(rows: Rows) -> Labels:
    """Split by the labels that the rows were read with."""
    columns = rows.labels["folds"]
    if len(columns) != 1:
        raise ValueError(f"folds takes one column of labels, not {len(columns)}.")
    # As text, because a CSV reader may take a label for a number in one chunk and not in the next.
    return Labels(rows.take(columns[0].codes), tuple(map(str, columns[0].levels)))


def by_position(count: int, seed: int, rows: Rows) -> Labels:
    """Split as `assign_folds` does, however the rows are batched."""
    return Labels(_core.deal_folds(rows.start, rows.size, count, seed), tuple(range(count)))


def select_fold(split: Splitter, fold: Any, inside: bool, rows: Rows) -> Rows | None:
    """Return the rows inside a fold, or those outside it, if there are any."""
    codes, folds = split(rows)
    positions = np.flatnonzero((codes == (folds.index(fold) if fold in folds else -1)) == inside)
    return rows.subset(positions) if len(positions) else None


def fold_labels(folds: Data) -> Data:
    """Return what `read_rows` takes as its option "folds": None unless `folds` gives labels."""
    if isinstance(folds, str):
        return None if folds == "loo" else folds
    if folds is None or np.isscalar(folds):
        if not is_count(folds, least=2):
            raise ValueError(
                f'folds must be a count of 2 or more, "loo" or a label for each row, not {folds!r}.'
            )
        return None
    return folds


def assign_folds(
    batches: Sequence[Rows], folds: Data, seed: int = 0, contiguous: bool = False
) -> Folds:
    """Assign the rows in use to `folds`: a count, "loo", or the labels that they were read with.

    A count deals each consecutive run of that many rows out to the folds in a seeded order, so the
    folds are balanced and a row's fold depends only on its position. With clusters, whole clusters
    are dealt, in order of first appearance. Rows of classes are dealt class by class.
    `contiguous` cuts a series into stretches instead.
    """
    check_seed(seed)
    if fold_labels(folds) is not None:
        return _from_labels(list(map(by_label, batches)))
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
    used = [drop_unused(part, None) for part in parts]
    labels = tuple(dict.fromkeys(level for part in used for level in part.levels))
    check_folds(None, len(labels), 0)
    return Folds(np.concatenate([match_levels(part, labels)[0] for part in used]), len(labels))
