"""Least squares within each group of rows: what `ols` does with `by=`."""

from dataclasses import replace

import numpy as np

from .. import _core
from .._types import Integers
from ..errors import AliasedWarning, InferenceWarning, warn
from ..fits.grouped import GroupedFit
from ..fits.grouped_errors import EachGroup, group_errors
from ..fits.sandwich import ErrorRequest
from ..inputs.labels import unmarked
from ..sources.groups import GroupedRows
from ..sources.source import Source


def ols_by_group(
    source: Source, solver: str, aliased: str | None, request: ErrorRequest | None
) -> GroupedFit:
    """Fit every group in one call to the core. The errors of `request` take one more pass."""
    schema = source.schema
    if "absorb" in schema.options:
        raise ValueError("by= cannot go with absorbed factors. Fit each group apart.")
    if len(schema.responses) > 1:
        raise ValueError(f"by= takes one response, not {len(schema.responses)}.")
    keys, contents, counts, number = source.groups()
    aliasing = "drop" if aliased == "raise" else aliased or "auto"
    roots = _core.GroupRoots() if request else None
    if isinstance(contents, GroupedRows):
        solution = _core.least_squares_by_group(
            *contents, len(keys[0]), schema.intercept, solver, aliasing, roots
        )
    else:
        solution = _core.least_squares_of_each(contents, schema.intercept, aliasing, roots)
    if counts is not None:
        solution = solution.replace(n=counts.astype(np.int64))
    schema, keys = replace(schema, many_responses=False), tuple(map(unmarked, keys))
    fit = GroupedFit(schema=schema, solution=solution, keys=keys, n_dropped=source.n_dropped)
    if aliased != "min_norm":
        _report_short_ranks(fit, refuse=aliased == "raise")
    if request and roots:
        errors = group_errors(source, EachGroup(solution, roots, number), request)
        fit = replace(fit, robust_errors=errors.values, se_kind=errors.kind)
        _report_vanished(fit, np.flatnonzero(errors.vanished.any(axis=0)))
    return fit


def _report_vanished(fit: GroupedFit, groups: Integers) -> None:
    if len(groups):
        warn(
            f"In {len(groups):,} of {len(fit.n):,} groups, such as {fit.groups[groups[0]]!r}, some "
            f"{fit.se_kind} variances are zero by construction, negative, or rest on a row that is "
            "fitted exactly, so those standard errors are NaN. The fit's `status` tells which.",
            InferenceWarning,
        )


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
