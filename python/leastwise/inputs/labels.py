"""Labels as integer codes."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from itertools import chain, compress, count, repeat
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .. import _core
from .._record import cached
from .._types import Array, Integers, Mask
from ..errors import listing


class Labels(NamedTuple):
    """A label for each row, as its position in `levels`, or -1 where it is missing."""

    codes: Integers  # contiguous int32
    levels: tuple[Any, ...]


# Each row's group, or -1 for a gap, and then for each column the label of every group.
Groups: TypeAlias = tuple[Integers, tuple[tuple[Any, ...], ...]]


def first_appearances(values: Array) -> tuple[Integers, Array]:
    """Return codes and the values that they index, some of which may be equal or missing."""
    keys = values
    if values.dtype.kind in "iu":
        codes, levels = _core.rank_integers(values)
        if len(levels):
            return codes, levels.astype(values.dtype)
    if values.dtype.kind == "O":
        seen: dict[Any, int] = {}
        keys = np.fromiter(map(seen.setdefault, values.tolist(), count()), np.int64, len(values))
    codes, first_rows = _core.code_labels(keys)
    return codes, values[first_rows]


def sort_labels(codes: Integers, values: Array, present: Mask) -> tuple[Integers, Array]:
    """Recode so that the values are distinct and ascending, and those not `present` are gaps."""
    if values.dtype.kind in "iu" and present.all() and (values[1:] > values[:-1]).all():
        return codes, values
    levels, ranks = np.unique(values[present], return_inverse=True)
    new_codes = np.full(len(values), -1, np.int32)
    new_codes[present] = ranks
    return _core.recode(codes, new_codes), levels


def drop_unused(labels: Labels, selection: Integers | None) -> Labels:
    """Keep the levels that occur in the selected rows. Any other label becomes a gap."""
    codes = labels.codes if selection is None else labels.codes[selection]
    used = _core.used_levels(codes, len(labels.levels))
    if used.all():
        return labels
    levels = tuple(compress(labels.levels, used.tobytes()))
    return Labels(_core.recode(labels.codes, np.where(used, np.cumsum(used) - 1, -1)), levels)


def match_levels(labels: Labels, levels: Sequence[Any]) -> tuple[Integers, Mask | None]:
    """Return each label's position in `levels` or -1, and the rows of other labels if any."""
    return LevelIndex(levels).find(labels)


def positions_in(levels: tuple[Any, ...], values: Sequence[Any]) -> Integers:
    """Return each value's position in `levels`, or -1."""
    return match_levels(Labels(np.arange(len(values), dtype=np.int32), tuple(values)), levels)[0]


class LevelIndex:
    """Finds labels among some levels. Only the first search goes through them all."""

    def __init__(self, levels: Sequence[Any]) -> None:
        self.levels = levels

    @cached
    def _places(self) -> dict[Any, int]:
        """The position of each level."""
        return dict(zip(self.levels, count()))

    def find(self, labels: Labels) -> tuple[Integers, Mask | None]:
        """Do as `match_levels` does."""
        if labels.levels == self.levels:
            return labels.codes, None
        return _recoded(labels, list(map(self._places.get, labels.levels, repeat(-1))))

    def match(self, labels: Labels, subject: str) -> tuple[Integers, Mask | None]:
        """The same for an option's labels, which may be numbers on one side only."""
        codes, unseen = self.find(labels)
        if unseen is None or len(self._types | set(map(_type_of, labels.levels))) == 1:
            return codes, unseen
        alike = [
            k
            for key in dict.fromkeys(map(_meaning, labels.levels))
            for k in self._alike.get(key, ())
        ]
        typed = in_one_type([*(self.levels[k] for k in alike), *labels.levels], subject)
        places = dict(zip(typed, alike, strict=False))
        return _recoded(labels, [places.get(label, -1) for label in typed[len(alike) :]])

    @cached
    def _types(self) -> set[Any]:
        return set(map(_type_of, self.levels))

    @cached
    def _alike(self) -> dict[Any, list[int]]:
        """The positions of the levels that may be spellings of one value."""
        found = defaultdict(list)
        for place, level in enumerate(self.levels):
            found[_meaning(level)].append(place)
        return found


def _recoded(labels: Labels, new_codes: list[int]) -> tuple[Integers, Mask | None]:
    codes = _core.recode(labels.codes, new_codes)
    return codes, (codes < 0) & (labels.codes >= 0) if -1 in new_codes else None


def _type_of(label: Any) -> Any:
    return tuple(map(type, label)) if type(label) is tuple else type(label)


def _meaning(label: Any) -> Any:
    if type(label) is tuple:
        return tuple(map(_meaning, label))
    return number[1] if isinstance(label, str) and (number := _parsed(label)) else label


def groups_of(columns: Sequence[Labels]) -> Groups:
    """Number the combinations of labels that occur, in the order of the columns' levels."""
    first = drop_unused(columns[0], None)
    codes, keys = first.codes, [first.levels]
    for column in columns[1:]:
        size = max(len(column.levels), 1)
        pairs = np.where(
            (codes < 0) | (column.codes < 0), -1, codes * np.int64(size) + column.codes
        )
        codes, found = first_appearances(pairs)
        codes, found = sort_labels(codes, found, found >= 0)
        earlier, own = np.divmod(found, size)
        keys = [tuple(key[k] for k in earlier.tolist()) for key in keys]
        keys.append(tuple(column.levels[k] for k in own.tolist()))
    return codes, tuple(keys)


def crossed(columns: Sequence[Labels]) -> Labels:
    """Label the combinations that occur, with tuples in the order of the columns' levels."""
    if len(columns) == 1:
        return columns[0]
    codes, keys = groups_of(columns)
    return Labels(codes, tuple(zip(*keys, strict=True)))


class _Spelt(str):
    """A number that was made text. Another batch may yet spell it in another way."""

    __slots__ = ()


def unmarked(labels: tuple[Any, ...]) -> tuple[Any, ...]:
    """Return labels for a result to keep, in which such numbers are plain text."""
    if not (labels and isinstance(labels[0], str | tuple)):
        return labels
    is_crossed = isinstance(labels[0], tuple)
    if _Spelt not in map(type, chain.from_iterable(labels) if is_crossed else labels):
        return labels
    return tuple(
        zip(*map(unmarked, zip(*labels, strict=True)), strict=True)
        if is_crossed
        else map(str, labels)
    )


def in_one_type(labels: Sequence[Any], subject: str) -> Sequence[Any]:
    """Make numbers among text into text, because a CSV reader guesses the type of each chunk.

    Tuples are taken entry by entry. A number that some text spells in another way is refused.
    """
    types = set(map(type, labels))
    if types == {tuple} and len(set(map(len, labels))) == 1:
        columns = [in_one_type(own, subject) for own in zip(*labels, strict=True)]
        return list(zip(*columns, strict=True))
    if types.isdisjoint((str, _Spelt)) or types == {str}:
        return labels
    texts: dict[object, list[str]] = defaultdict(list)
    for text in dict.fromkeys(label for label in labels if isinstance(label, str)):
        if number := _parsed(text):
            texts[number].append(text)

    def spelt(label: Any) -> str:
        own = _Spelt(label)
        if (found := texts.get(_parsed(own), [own])) != [own]:
            raise ValueError(
                f"{subject} was read as text in some rows and not in others, so {own} may stand "
                f"for {listing([text for text in found if text != own])}.\n"
                "Read that column as text throughout."
            )
        return own

    return [label if type(label) is str else spelt(label) for label in labels]


def _parsed(text: str) -> tuple[bool, Any] | None:
    """Whether a reader would take the text for a boolean, and the value that it would find."""
    if text.lower() in ("true", "false"):
        return True, text.lower() == "true"
    for kind in int, float:
        with suppress(ValueError):
            if (value := kind(text)) == value:
                return False, value
    return None


def number_labels(labels: Iterable[Any], subject: str) -> dict[Any, int]:
    """Number the labels of several batches as they first appear, in any of their spellings."""
    distinct = list(dict.fromkeys(labels))
    codes: dict[Any, int] = {}
    typed = zip(distinct, in_one_type(distinct, subject), strict=True)
    return {label: codes.setdefault(own, len(codes)) for label, own in typed}


def join_labels(parts: Sequence[Labels], subject: str) -> tuple[Labels, dict[Any, int]]:
    """Put labels end to end. Also return the code of each spelling."""
    places = number_labels((level for part in parts for level in part.levels), subject)
    codes = [_core.recode(codes, [places[level] for level in levels]) for codes, levels in parts]
    levels = {code: level for level, code in places.items()}
    return Labels(np.concatenate(codes), tuple(levels.values())), places


def merge_orders(
    levels: Iterable[Any], pairs: Collection[tuple[Any, Any]], subject: str
) -> tuple[Any, ...]:
    """Put the first level of each pair before the second, and otherwise sort (Kahn 1962)."""
    later, waiting = defaultdict(list), Counter(second for _, second in pairs)
    for first, second in pairs:
        later[first].append(second)
    ready, order = sorted(level for level in levels if level not in waiting), []
    while ready:
        order.append(heapq.heappop(ready))
        for level in later[order[-1]]:
            waiting[level] -= 1
            if not waiting[level]:
                heapq.heappush(ready, level)
    if stuck := sorted(+waiting):
        raise ValueError(
            f"Parts of {subject} declare contradictory orders for the levels {listing(stuck)}.\n"
            "Give every part the same categories, in the same order."
        )
    return tuple(order)
