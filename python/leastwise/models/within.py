"""Least squares with fixed effects."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from .. import _core
from .._types import Data
from ..fits.least_squares import LeastSquaresFit
from ..fits.sandwich import ErrorRequest
from ..sources.source import Source
from .absorption import absorb, is_settled, observed, report


def fit_within(
    source: Source, given: Data, aliased: str | None, request: ErrorRequest | None
) -> LeastSquaresFit:
    """Fit the slopes to what the effects leave of the columns. `given` is the option `absorb`."""
    solve = partial(_solve, aliased == "min_norm")
    within, found = absorb(source, given, request, solve, is_settled)
    solution = observed(within.source, found)
    effects = within.effects(solution)
    fit = LeastSquaresFit(
        schema=within.source.schema,
        solution=solution,
        n_dropped=source.n_dropped,
        solver=found.solver,
        absorbed=within.absorbed(effects, solution),
    )
    report(fit, aliased)
    errors = fit.errors
    if request:
        errors = within.sandwich(within.residualised(), solution, fit.scores, request)
    return replace(fit, solution=within.restored(solution, effects), errors=errors)


def _solve(
    min_norm: bool, moments: _core.Moments, absorption: _core.Absorption
) -> _core.LeastSquaresSolution:
    return _core.within_least_squares(moments, absorption, min_norm)
