"""Sums for each cluster, whose rows may be spread over any batches."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .. import _core
from .._types import Array, Floats, Integers
from ..inputs.labels import Labels, first_appearances, in_one_type
from ..inputs.rows import Rows

_MOST_BLOCKS = 1024


class Block(NamedTuple):
    labels: tuple[Array, ...]  # a column for each direction
    sums: Floats  # a column for each cluster


@dataclass(frozen=True)
class ClusterSums:
    """Blocks of labels, each with a column of sums. A label may recur in another block."""

    blocks: tuple[Block, ...]

    @classmethod
    def of(
        cls, rows: Rows, columns: Sequence[Labels], codes: Integers, sums: Floats
    ) -> "ClusterSums":
        """Label the sums of the clusters that `number_clusters` found."""
        member = np.empty(sums.shape[1], np.int64)
        member[codes] = rows.places()
        labels = tuple(label_array(column.levels)[column.codes[member]] for column in columns)
        return cls.labelled(labels, sums)

    @classmethod
    def labelled(cls, labels: tuple[Array, ...], sums: Floats) -> "ClusterSums":
        """Take the sums of distinct clusters."""
        return cls((Block(labels, sums),))

    def __add__(self, other: "ClusterSums") -> "ClusterSums":
        """Join blocks only once they outweigh the first, so that the total cost stays linear."""
        merged = ClusterSums(self.blocks + other.blocks)
        sizes = [block.sums.shape[1] for block in merged.blocks]
        due = sum(sizes) >= max(3 * sizes[0], 1 << 14) or len(sizes) > _MOST_BLOCKS
        return ClusterSums((merged.joined(),)) if due else merged

    def __sub__(self, other: "ClusterSums") -> "ClusterSums":
        return self + ClusterSums(tuple(Block(labels, -sums) for labels, sums in other.blocks))

    def total(self) -> Floats:
        """Return a column for each cluster."""
        return self.joined().sums

    def joined(self) -> Block:
        """Return each cluster once."""
        if len(self.blocks) == 1:
            return self.blocks[0]
        columns = list(map(np.concatenate, zip(*(b.labels for b in self.blocks), strict=True)))
        codes, first_rows = number_combinations(columns, "cluster=")
        totals, start = np.zeros((len(self.blocks[0].sums), len(first_rows)), order="F"), 0
        for _, sums in self.blocks:
            _core.add_by_group(sums, codes[start : (start := start + sums.shape[1])], totals)
        return Block(tuple(column[first_rows] for column in columns), totals)


def number_clusters(rows: Rows, columns: Sequence[Labels]) -> tuple[Integers, int]:
    """Number the combinations of labels among the rows in use, and count them."""
    if rows.selection is None and len(columns) == 1:
        return columns[0].codes, len(columns[0].levels)  # reading drops the unused ones
    codes = _core.number_groups(_combined([rows.take(column.codes) for column in columns]))
    return codes, int(codes.max()) + 1


def number_combinations(columns: Sequence[Array], subject: str) -> tuple[Integers, Integers]:
    """Number the combinations of any labels, and return the first row of each too."""
    typed = (
        np.fromiter(in_one_type(own.tolist(), subject), object, len(own))
        if own.dtype == object
        else own
        for own in columns
    )
    return _core.code_labels(_combined([first_appearances(own)[0] for own in typed]))


def _combined(columns: list[Integers]) -> Integers:
    """One number for each combination of codes."""
    *earlier, last = columns
    if not earlier:
        return last
    first = earlier[0] if len(earlier) == 1 else _core.number_groups(_combined(earlier))
    return first * (np.int64(last.max()) + 1) + last


def label_array(levels: Sequence[object]) -> Array:
    """Whole numbers are matched many times faster outside Python's objects."""
    if not isinstance(levels[0], str | tuple) and (numbers := np.array(levels)).dtype == np.int64:
        return numbers
    return np.fromiter(levels, object, len(levels))
