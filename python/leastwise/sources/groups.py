"""The groups of `by=`, whose rows may be spread over any batches."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .. import _core
from .._types import Floats, Integers
from ..inputs.labels import Labels, groups_of
from ..inputs.rows import Rows
from .levels import LevelCounts

Key: TypeAlias = tuple[Any, ...]  # a label from each column


class GroupedRows(NamedTuple):
    """One table, with the group of each row in use."""

    rows: Rows
    codes: Integers

    def numbered(self, count: int) -> Labels:
        codes = self.codes
        if self.rows.selection is not None:
            # A dropped row leaves a gap in its own group's series, if that group is left.
            codes, keys = groups_of(self.rows.labels["by"])
            places = np.full(len(keys[0]), -1)
            places[self.rows.take(codes)] = self.codes
            codes = _core.recode(codes, places)
        return Labels(codes, tuple(range(count)))


class Groups(NamedTuple):
    """The groups in order, with the most that the core can have of them."""

    keys: tuple[tuple[Any, ...], ...]
    """For each column of `by`, every group's label."""
    contents: GroupedRows | list[_core.Moments]
    counts: Floats | None
    """Their observations, if those may differ from their rows."""
    number: Callable[[Rows], Labels]
    """Labels each row of a batch, in use or not, with its group's position."""

    @classmethod
    def of_table(cls, rows: Rows) -> "Groups":
        codes, keys = _in_use(rows)
        counts = _counts(rows, codes) if "frequency" in rows.numbers else None
        grouped = GroupedRows(rows, codes)
        return cls(keys, grouped, counts, lambda _: grouped.numbered(len(keys[0])))


def by_group(rows: Rows) -> Labels:
    """Split the rows in use by their keys."""
    codes, keys = _in_use(rows)
    return Labels(codes, tuple(zip(*keys, strict=True)))


def count_groups(rows: Rows, split: Labels) -> LevelCounts:
    """Return what moments do not tell of the groups that `by_group` found."""
    columns = [column for (column,) in rows.label_columns["by"]]
    return LevelCounts.of(split.levels, _counts(rows, split.codes), columns)


def number_rows(places: Mapping[Key, int], rows: Rows) -> Labels:
    """Do as `Groups.number` does, given each key's group as any batch spells it."""
    codes, keys = groups_of(rows.labels["by"])
    # Only rows that are not in use can have a key that no group has.
    return Labels(codes, tuple(places.get(key, 0) for key in zip(*keys, strict=True)))


def _counts(rows: Rows, codes: Integers) -> Floats:
    frequency = rows.used_option("frequency")
    copies = None if frequency is None else frequency.astype(np.float64)
    return np.bincount(codes, copies).astype(np.float64)


def _in_use(rows: Rows) -> tuple[Integers, tuple[tuple[Any, ...], ...]]:
    return groups_of([Labels(rows.take(codes), levels) for codes, levels in rows.labels["by"]])
