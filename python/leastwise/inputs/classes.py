"""A response of two classes."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._types import Array, Integers
from ..errors import describe_rows, listing
from .columns import Column
from .labels import drop_unused, match_levels
from .rows import Rows, not_finite


def two_classes(column: Column, selection: Integers | None, event: object) -> tuple[Any, Any]:
    """Return the other class and the event, which by default is the later level."""
    levels = drop_unused(column.labels, selection).levels
    if np.inf in levels or -np.inf in levels:
        rows = np.flatnonzero(np.isinf(column.numbers))
        raise not_finite(column.subject, int(rows[0]), len(rows), is_nan=False)
    if len(levels) != 2:
        raise ValueError(
            f"{column.subject} must have exactly two classes, but has {len(levels)}: "
            f"{listing(levels)}."
        )
    if event is not None and event not in levels:
        raise ValueError(f"event={event!r} is not a class of {column.subject}: {listing(levels)}.")
    earlier, later = levels
    return (later, earlier) if event == earlier else (earlier, later)


def with_events(rows: Rows) -> Rows:
    """Turn a response of labels into 1 for the schema's event, 0 otherwise and NaN for a gap."""
    if rows.classes is None or rows.schema.classes is None:
        return rows
    return replace(rows, y=_events(rows.classes, rows.selection, rows.schema.classes), classes=None)


def _events(column: Column, selection: Integers | None, classes: tuple[Any, Any]) -> Array:
    labels = drop_unused(column.labels, selection)
    codes, unknown = match_levels(labels, classes)
    if unknown is not None:
        rows = np.flatnonzero(unknown)
        raise ValueError(
            f"{column.subject} holds {labels.levels[labels.codes[rows[0]]]!r} in "
            f"{describe_rows(int(rows[0]), len(rows))}, but the classes are {listing(classes)}."
        )
    return codes if codes.min(initial=0) >= 0 else np.where(codes < 0, np.nan, codes)
