"""Least squares within each group of rows: what `ols` does with `by=`."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from .. import _core
from .._types import Integers
from ..errors import AliasedWarning, silenced, warn
from ..fits.grouped import GroupedFit
from ..fits.least_squares import LeastSquaresFit
from ..fits.sandwich import ErrorRequest, check_lags, cluster_labels
from ..inputs.labels import Labels, groups_of
from ..inputs.rows import Rows
from ..sources.memory import MemorySource
from ..sources.source import Source


def ols_by_group(
    rows: Rows,
    solver: str,
    aliased: str | None,
    request: ErrorRequest | None,
    fit_group: Callable[[Source], LeastSquaresFit],
) -> GroupedFit:
    """Fit every group in one call to the core. `fit_group` gives the errors of `request`."""
    schema = rows.schema
    if len(schema.responses) > 1:
        raise ValueError(f"by= takes one response, not {len(schema.responses)}.")
    codes, keys = groups_of(
        [Labels(rows.take(codes), levels) for codes, levels in rows.labels["by"]]
    )
    aliasing = "drop" if aliased == "raise" else aliased or "auto"
    solution = _core.least_squares_by_group(
        rows, codes, len(keys[0]), schema.intercept, solver, aliasing
    )
    if (frequency := rows.used_option("frequency")) is not None:
        solution = solution.replace(n=np.bincount(codes, frequency.astype(np.float64)))
    schema = replace(schema, many_responses=False)
    fit = GroupedFit(schema=schema, solution=solution, keys=keys, n_dropped=rows.n_dropped)
    if request:
        fit = _with_robust_errors(fit, rows, codes, request, fit_group)
    if aliased != "min_norm":
        _report_short_ranks(fit, refuse=aliased == "raise")
    return fit


def _with_robust_errors(
    fit: GroupedFit,
    rows: Rows,
    codes: Integers,
    request: ErrorRequest,
    fit_group: Callable[[Source], LeastSquaresFit],
) -> GroupedFit:
    # What no group could do is the caller's mistake, which the loop below would hide.
    if "cluster" in rows.labels:
        cluster_labels(rows)
    if request.lags is not None:
        check_lags(request.lags, rows.n, "frequency" in rows.numbers)
    members = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    errors = np.full((len(rows.schema.names), len(members)), np.nan, order="F")
    kind = "none"
    for g, positions in enumerate(members):
        # A group with one cluster, or fewer rows than lags, is reported in its own row.
        with suppress(ValueError), silenced():
            own = fit_group(MemorySource([rows.subset(positions)]))
            errors[:, g], kind = own.se.reshape(-1), own.se_kind
    return replace(fit, robust_errors=errors, se_kind=kind)


def _report_short_ranks(fit: GroupedFit, refuse: bool) -> None:
    short = np.flatnonzero(fit.rank < len(fit.names))
    if len(short):
        cause = (
            f"{len(short):,} of {len(fit.n):,} groups cannot determine every coefficient, such as "
            f"group {fit.groups[short[0]]!r} ({fit.status[short[0]]})"
        )
        if refuse:
            raise ValueError(f'{cause}.\nRemove those groups, or pass aliased="drop".')
        warn(f"{cause}. The fit's `status` tells which.", AliasedWarning)
