"""Comparisons of labels and dates: `size >= "mid"`, `day < "2021-01-01"`, `home == work`."""

import datetime
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..._types import Floats
from ...errors import listing
from ...saving import saved
from ..columns import Column, from_array
from ..labels import match_levels, unmarked
from ..mistakes import not_numbers, place_of, suggestion
from ..tables import Table
from ..time.zones import as_tzinfo
from .functions import COMPARISONS
from .syntax import Node, is_text, show
from .transform import State, Trait

_DATES = ("dates", "zoned dates")


@saved("ranking", "levels")
class Ranking(Trait):
    """The order of a factor that is compared, which new rows of plain text would lack."""

    levels: tuple[Any, ...]


@saved("instant", "days")
class Instant(Trait):
    """The time that some text meant, which new rows in another zone must not change."""

    days: float


def _is_direct(node: Node) -> bool:
    return all(part[0] == "column" or is_text(part) for part in node[1:])


def learn_comparison(node: Node, table: Table) -> Trait | None:
    """Return what a comparison takes from the type of its column, if anything."""
    if not _is_direct(node):
        return None
    columns = [table[part[1]] for part in node[1:] if part[0] == "column"]
    text = next((part[1] for part in node[1:] if is_text(part)), None)
    if text is not None and columns[0].kind in _DATES:
        return Instant(days=_days_of(text, columns[0]))
    ranked = [column for column in columns if column.ordered and column.kind == "text"]
    if ranked and node[0] not in ("==", "!="):
        if any(column.labels.levels != ranked[0].labels.levels for column in ranked):
            raise ValueError(f"{show(node)} compares factors whose levels differ.")
        return Ranking(levels=unmarked(ranked[0].labels.levels))
    return None


def compare(
    node: Node, table: Table, states: Mapping[Node, State], allow_unseen: bool
) -> Floats | None:
    """Return 1, 0 or NaN for each row, or None if this is a comparison of numbers."""
    if not _is_direct(node):
        return None
    sides: list[Column | str] = [part[1] if is_text(part) else table[part[1]] for part in node[1:]]
    columns = [side for side in sides if isinstance(side, Column)]
    if any(column.gaps().all() for column in columns):
        return np.full(table.length, np.nan)
    if len(columns) == 2 and any(column.kind != "text" for column in columns):
        return None
    state = states.get(node) or learn_comparison(node, table)
    left: Any
    right: Any
    if isinstance(state, Instant):
        left, right = (state.days if isinstance(side, str) else side.numbers for side in sides)
    elif columns[0].kind != "text":
        raise ValueError(f"{show(node)} compares {columns[0].kind} with text.")
    else:
        levels = _scale(node, sides, state, table, allow_unseen)
        left, right = (_ranks(side, levels) for side in sides)
    return np.where(np.isnan(left) | np.isnan(right), np.nan, COMPARISONS[node[0]](left, right))


def _scale(
    node: Node, sides: list[Column | str], state: State | None, table: Table, allow_unseen: bool
) -> tuple[Any, ...]:
    """Return levels by whose positions the sides can be compared."""
    own = [(side,) if isinstance(side, str) else side.labels.levels for side in sides]
    if node[0] in ("==", "!="):
        return tuple({*own[0], *own[1]})
    column = next(side for side in sides if isinstance(side, Column))
    if not isinstance(state, Ranking):
        raise ValueError(
            f"{not_numbers(column.subject, column.labels, 'ordered levels')}\n{show(node)} needs "
            "numbers, dates or an ordered categorical."
        )
    # A later batch may declare levels that the first one lacked.
    if not {*own[0], *own[1]}.issubset(state.levels):
        state = learn_comparison(node, table) or state
    assert isinstance(state, Ranking)
    for side, levels in zip(sides, own, strict=True):
        for level in (level for level in levels if level not in state.levels):
            place = "" if isinstance(side, str) else place_of(side.labels, level)
            if isinstance(side, str) or (place and not allow_unseen):
                raise ValueError(
                    f"In {show(node)}, {level!r}{place} is not one of the ordered levels "
                    f"{listing(state.levels)}.{suggestion(level, state.levels)}"
                )
    return state.levels


def _ranks(side: Column | str, levels: tuple[Any, ...]) -> Floats | float:
    if isinstance(side, str):
        return float(levels.index(side))
    codes, _ = match_levels(side.labels, levels)
    return np.where(codes < 0, np.nan, codes)


def read_date(text: str, subject: str) -> datetime.datetime:
    """Read a date or a time that is meant for `subject`."""
    try:
        return datetime.datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(
            f"{subject} holds dates, but {text!r} is not one. Write it as '2021-01-31' or "
            "'2021-01-31 09:30'."
        ) from None


def _days_of(text: str, column: Column) -> float:
    """Read a time in the column's own zone, unless it gives another."""
    time = read_date(text, column.subject)
    if column.kind == "zoned dates":
        if time.tzinfo is None:
            if column.zone is None:
                raise ValueError(
                    f"{column.subject} has times in several zones. Give the time that it is "
                    "compared with an offset, as in '2021-01-31T00:00+01:00'."
                )
            time = time.replace(tzinfo=as_tzinfo(column.zone))
        time = time.astimezone(datetime.UTC).replace(tzinfo=None)
    elif time.tzinfo is not None:
        raise ValueError(f"{text!r} has a time zone, but {column.subject} has none.")
    return float(from_array(np.array([time], "M8[us]"), column.subject).numbers[0])
