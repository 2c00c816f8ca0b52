"""Generalised linear models with fixed effects."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ... import _core
from ..._types import Data
from ...errors import SmallLevelsWarning, warn
from ...fits.glm import GlmFit, Separated
from ...fits.sandwich import ErrorRequest, Scores
from ...inputs.formula.sections import absorbed_in
from ...inputs.rows import Rows
from ...sources.memory import MemorySource
from ...sources.source import Source
from ..absorption import Within, count_levels, enclosing_clusters
from ..shared import reported
from .likelihood import glm_fit, glm_options
from .separation import separation_error


def absorbs(X: Data, given: Data) -> bool:
    """Whether a model's arguments have factors to absorb."""
    if isinstance(X, Rows):
        return "absorb" in X.labels
    return given is not None or (isinstance(X, str) and "|" in X and bool(absorbed_in(X)))


def fit_absorbed_glm(
    source: Source,
    family: _core.Family,
    given: Data,
    dispersion: float | None,
    request: ErrorRequest | None,
    separation: str,
) -> GlmFit:
    """Fit the slopes and the effects together. `given` is the option `absorb`."""
    rows = source.table
    assert rows is not None
    names, factors, _ = count_levels(source, given, request)
    options = glm_options(source, family)
    found = _core.absorbed_glm(rows, rows.labels["absorb"], options, separation == "drop")
    if isinstance(found, _core.Separation):
        raise separation_error(source, family, found)
    kept = found.rows
    rows = replace(
        rows,
        schema=replace(source.schema, intercept=False),
        selection=kept if len(kept) else rows.selection,
    )
    within = Within(
        MemorySource([rows], source.n_dropped),
        names,
        tuple(factor.levels for factor in factors),
        found.absorption,
        found.connections,
        enclosing_clusters(rows),
        found.singletons,
        found.perfect,
    )
    terms = tuple(rows.schema.encoder.names[j] for j in np.unique(found.separating))
    separated = Separated(n=found.separated, terms=terms) if terms else None
    fit = glm_fit(within.source, options, found.fit, dispersion, separated)
    solution, effects = fit.solution, found.effects
    fit = replace(
        fit,
        solution=solution.replace(center=effects.center, level=effects.level),
        absorbed=within.absorbed(effects, solution),
    )
    reported(fit, noise=np.ones(1), known=terms)
    if caution := fit.small_levels:
        warn(f"{caution}.", SmallLevelsWarning)
    if request is None:
        return fit
    residualised, scores = within.residualised(responses=False), partial(_as_stored, fit.scores)
    return replace(fit, errors=within.sandwich(residualised, solution, scores, request))


def _as_stored(scores: Callable[[Rows], Scores], rows: Rows) -> Scores:
    return scores(replace(rows, effects=None))
