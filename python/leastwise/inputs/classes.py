"""A response of classes, of proportions, or of counts of successes and failures."""

from dataclasses import replace
from enum import Enum
from typing import Any

import numpy as np

from .._types import Array, Integers
from ..errors import describe_rows, listing
from .columns import Column
from .labels import drop_unused, match_levels, unmarked
from .rows import NoRowsError, Rows, not_finite

MOST_CLASSES = 1000


class _Choice(Enum):
    EVERY_CLASS = 0


EVERY_CLASS = _Choice.EVERY_CLASS
"""As the `event`, it keeps any number of classes, and y becomes each row's position among them."""


class Proportions(Exception):
    """A batch shows that a response being read as classes must be read as numbers."""


def reading_of(family: str, event: object) -> tuple[bool, object]:
    """Return the `binary` and `event` that this family's response is read with."""
    return family in ("binomial", "multinomial"), EVERY_CLASS if family == "multinomial" else event


def choose_classes(column: Column, selection: Integers | None, event: object) -> tuple[Any, ...]:
    """Return the other class and the event, which by default is the later level."""
    levels = unmarked(drop_unused(column.labels, selection).levels)
    if np.inf in levels or -np.inf in levels:
        rows = np.flatnonzero(np.isinf(column.numbers))
        raise not_finite(column.subject, int(rows[0]), len(rows), is_nan=False)
    found = f"but has {len(levels):,}: {listing(levels)}."
    if event is EVERY_CLASS:
        if not 2 <= len(levels) <= MOST_CLASSES:
            raise ValueError(f"{column.subject} must have 2 to {MOST_CLASSES:,} classes, {found}")
        return levels
    if len(levels) != 2:
        advice = (
            "\nFor more classes, use multinomial. For counts, pass cbind(successes, failures), or "
            "proportions with the trials as weights=."
        )
        raise ValueError(
            f"{column.subject} must have exactly two classes, {found}{advice * (len(levels) > 2)}"
        )
    if event is not None and event not in levels:
        raise ValueError(f"event={event!r} is not a class of {column.subject}: {listing(levels)}.")
    earlier, later = levels
    return (later, earlier) if event == earlier else (earlier, later)


def holds_proportions(rows: Rows, event: object) -> bool:
    """Whether labels are plain numbers from 0 to 1, some of them between, and none is the event."""
    column = rows.classes
    if column is None or event is not None or column.kind != "numbers" or column.categorical:
        return False
    if set(column.labels.levels[:3]) <= {0, 1}:
        return False
    values = rows.take(column.numbers)
    return bool(((values > 0) & (values < 1)).any() and not ((values < 0) | (values > 1)).any())


def with_trials(rows: Rows, event: object = None) -> Rows:
    """Turn successes and failures into proportions that are weighted by their trials."""
    if rows.classes is not None or rows.y.ndim == 1:
        return rows
    if event is not None:
        raise ValueError("A response of classes must be a single column.")
    counts, schema = rows.y.astype(np.float64), rows.schema
    for fault, found in ("negative", counts < 0), ("infinite", np.isinf(counts)):
        if len(faults := rows.places()[rows.take(found[:, 0] | found[:, 1])]):
            raise ValueError(
                f"a count of successes or failures is {fault} in "
                f"{describe_rows(int(faults[0]), len(faults))}."
            )
    trials = counts.sum(axis=1)
    with np.errstate(invalid="ignore"):
        proportions = counts[:, 0] / trials
    empty = rows.take(trials) == 0
    trials[~(trials > 0)] = 1  # a gap is for the response to show
    if empty.any():
        if empty.all():
            raise NoRowsError("There are no rows: no row has a trial.", rows.n_dropped)
        trials[rows.places()[empty]] = 0  # so that they are deleted, as any row of no weight is
        rows = rows.subset(np.flatnonzero(~empty))
    numbers = {**rows.numbers, "weights": trials * rows.numbers.get("weights", 1)}
    if rows.weights is not None:
        numbers["copies"] = rows.weights
    if not schema.trials:
        schema = replace(schema, responses=schema.responses[:1], many_responses=False, trials=True)
    weights = trials if rows.weights is None else trials * rows.weights
    return replace(rows, y=proportions, schema=schema, weights=weights, numbers=numbers)


def with_events(rows: Rows) -> Rows:
    """Turn a response of labels into positions among the schema's classes, and NaN for a gap."""
    if rows.classes is None or rows.schema.classes is None:
        return rows
    return replace(rows, y=_events(rows.classes, rows.selection, rows.schema.classes), classes=None)


def _events(column: Column, selection: Integers | None, classes: tuple[Any, ...]) -> Array:
    labels = drop_unused(column.labels, selection)
    codes, unknown = match_levels(labels, classes)
    if unknown is not None:
        rows = np.flatnonzero(unknown)
        raise ValueError(
            f"{column.subject} holds {labels.levels[labels.codes[rows[0]]]!r} in "
            f"{describe_rows(int(rows[0]), len(rows))}, but the classes are {listing(classes)}."
        )
    return codes if codes.min(initial=0) >= 0 else np.where(codes < 0, np.nan, codes)
