"""Works out which of a table's columns a model uses, and how."""

from collections.abc import Sequence

import numpy as np

from .._types import Data
from .columns import Column
from .expressions import columns_read
from .formula.terms import Formula, expand, of_columns
from .mistakes import is_unnamed
from .tables import Headings, Table, is_series, read_column


def plan(
    text: str | None, y: Data, table: Table, reserved: Sequence[str], intercept: bool
) -> Formula:
    """Work out the terms from the table's names. A dot leaves out what `reserved` options read."""
    response = y if text is None and isinstance(y, str) else None
    formula = plan_terms(text, response, table.headings.names, tuple(reserved), intercept)
    if text is None and is_series(y):
        name = str(getattr(y, "name", None))  # pandas may number its columns
        if name in formula.columns and _same(table[name], read_column(y, "y")):
            raise ValueError(
                f"X contains the response, {name!r}. Drop that column, or pass its name as y."
            )
    return formula


def plan_terms(
    text: str | None,
    response: str | None,
    names: tuple[str, ...],
    reserved: tuple[str, ...],
    intercept: bool,
) -> Formula:
    """The part of `plan` that needs only names. Without `text`, every column is a predictor."""
    if response is not None and "~" in response and response not in names:
        raise TypeError("The formula comes first, and the table second.")
    reserved = tuple(columns_read(reserved, names))
    available = tuple(name for name in names if name not in reserved)
    if text is not None:
        formula = expand(text, available if "." in text else (), intercept)
    else:
        formula = of_columns([name for name in available if name != response], response, intercept)
    Headings(names).positions((*formula.columns, *formula.removed))
    for name in formula.columns:
        if is_unnamed(name) and f"`{name}`" not in (text or ""):
            raise ValueError(
                f"column {name!r} had no heading, so it is probably row numbers or empty.\n"
                "Drop it, or give it a name if it is a predictor."
            )
    return formula


def _same(first: Column, second: Column) -> bool:
    return first.kind == second.kind and np.array_equal(first.values, second.values, True)
