"""Chooses the rows of a table that a model uses."""

from collections.abc import Sequence

import numpy as np

from .. import _core
from .._types import Array, Mask
from ..errors import DroppedRowsWarning, warn
from .batches import Batch
from .columns import CodedColumn, Column
from .mistakes import line_ending_advice
from .per_row import PerRow, check_aligned, check_length
from .rows import NoRowsError
from .tables import Table
from .time.lags import History, LaggedTable


def choose_rows(
    table: Table,
    columns: Sequence[str],
    y: Array | Column | None,
    batch: Batch,
    missing: str | None,
    is_formula: bool,
    lagged: Sequence[tuple[str, int]] = (),
) -> PerRow:
    """Read the options, and leave out rows of zero weight and, if asked, rows with gaps.

    A formula with lags reads the `lagged` columns instead, and its rows without a history go too.
    """
    options = batch.options
    check_aligned(batch.X, batch.y, options)
    if y is not None:
        check_length("y", len(y.values if isinstance(y, Column) else y), table.length)
    if not table.length:
        raise NoRowsError(f"There are no rows.{line_ending_advice(table.names)}")
    per_row = PerRow(options, table.length, table)
    sources = [table[name] for name in columns]
    if lagged:
        if "frequency" in per_row.numbers:
            raise ValueError("lag() and diff() need each row once, so not frequency=.")
        history = History(per_row.times, per_row.step, options.get("margins"))
        per_row.table = past = LaggedTable(table, history)
        sources = [past.lagged(steps)[name] for name, steps in lagged]
        if missing != "keep":
            _require_history(per_row, history, {steps for _, steps in lagged})
    drop = missing == "drop" or (missing is None and is_formula)
    gaps = per_row.gaps()
    if missing == "keep":
        for name in ("absorb", "time", "panel"):
            gaps.pop(name, None)
    else:
        sources += [y] if isinstance(y, Column) else []
        numbers = y if isinstance(y, np.ndarray) else None
        if not drop:
            per_row.refuse_masked({**table.loose_columns(columns), "y": batch.y, **options})
        gaps |= _gaps(sources, numbers, per_row, scan_numbers=drop or is_formula)
    per_row.settle(gaps, drop)
    if (lost := per_row.n_dropped - per_row.n_early) and missing is None:
        where = [
            f"{subject} ({count:,})"
            for subject, g in gaps.items()
            if (count := np.count_nonzero(g))
        ]
        warn(
            f"{lost:,} of {table.length:,} rows were left out for missing values in "
            f"{', '.join(where[:8]).replace('column ', '')}{', ...' * (len(where) > 8)}. "
            'Pass missing="drop" to do so silently.',
            DroppedRowsWarning,
        )
    return per_row


def _require_history(per_row: PerRow, history: History, lags: set[int]) -> None:
    """The first rows of a series never have one, so leaving them out is no cause for a warning."""
    absent = np.any([history.earlier(steps) < 0 for steps in lags], axis=0)
    # A row without a time is left to be reported as missing.
    absent = per_row.take(absent & (history.earlier(0) >= 0))
    if absent.all():
        raise NoRowsError(
            f"There are no rows: with a step of {history.step}, none has every lag that the "
            "formula needs.\nCheck time=, panel= and step=.",
            len(absent),
            len(absent),
        )
    per_row.leave_out(absent)
    per_row.n_early = per_row.n_dropped


def _gaps(
    columns: list[Column], y: Array | None, per_row: PerRow, scan_numbers: bool
) -> dict[str, Mask]:
    """Mark each column's gaps. Without `scan_numbers`, the fit's own pass finds those in floats."""
    floats, suspects = [], []
    for column in columns:
        kind = column.values.dtype.kind
        if column.kind == "lists":
            if scan_numbers and _core.columns_not_finite([column.values]):
                suspects.append(column)
                infinite = np.asarray(np.isinf(column.values).any(axis=1))
                per_row.refuse(column.subject, per_row.take(infinite), is_nan=False)
        elif kind == "f":
            floats.append(column)
        elif kind in "Mm" or (type(column) is CodedColumn and column.values.min() < 0):
            suspects.append(column)
    if scan_numbers and (floats or y is not None):
        if y is not None:
            floats += [Column("y", "numbers", values) for values in np.atleast_2d(y.T)]
        for j in _core.columns_not_finite([column.values for column in floats]):
            suspects.append(column := floats[j])
            per_row.refuse(column.subject, per_row.take(np.isinf(column.values)), is_nan=False)
    gaps: dict[str, Mask] = {}
    for column in suspects:
        found = per_row.take(column.gaps())
        gaps[column.subject] = found | gaps[column.subject] if column.subject in gaps else found
    return gaps
