"""Penalised and bounded fits, their paths, and the choice of a penalty."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from ... import _core
from ..._types import Data, Floats
from ...fits.family import family_fields
from ...fits.penalized_glm import PenalizedGlmFit
from ...fits.shrinkage import CoefficientPath, ErrorCurve, as_given
from ...inputs.rows import Rows
from ...sources.source import Source
from ..bounded import with_null_space
from ..shared import observed
from ..shrinkage.options import (
    check_l1_ratio,
    columns_at,
    read_bounds,
    read_candidates,
    read_scaling,
)
from ..shrinkage.training import coefficients
from ..shrinkage.tuning import choose_from_losses, folds_to_use
from .separation import separation_error


@dataclass(frozen=True)
class Shrinkage:
    """A model's options for its penalty and bounds, once checked."""

    penalties: Floats | None
    l1_ratio: float
    standardize: bool
    penalty_factor: Data
    bounds: Data
    folds: Data = None  # None unless there is a choice to make
    rule: str = "min"

    @classmethod
    def of(
        cls,
        penalty: Data,
        l1_ratio: float,
        standardize: bool,
        penalty_factor: Data,
        bounds: Data,
        folds: Data,
        rule: str,
    ) -> "Shrinkage | None":
        """Return None for a fit with neither."""
        penalties, l1_ratio = read_candidates(penalty, "penalty"), check_l1_ratio(l1_ratio)
        folds = folds_to_use(penalties, folds, rule)
        if folds is None and not penalties and bounds is None:
            if l1_ratio or penalty_factor is not None:
                raise ValueError(
                    "l1_ratio= and penalty_factor= have no effect without a penalty. Pass a number "
                    "as penalty=, or None to choose one by cross-validation."
                )
            return None
        return cls(penalties, l1_ratio, standardize, penalty_factor, bounds, folds, rule)

    def options(self, source: Source, family: _core.Family) -> _core.GlmPathOptions:
        """The core's, for the distinct penalties from the largest."""
        penalties = np.empty(0) if self.penalties is None else np.unique(self.penalties)[::-1]
        if family.name == "multinomial" and not penalties.all():
            raise ValueError("A multinomial fit's candidates for penalty= must all be above 0.")
        return _core.GlmPathOptions(
            family=family,
            scaling=read_scaling(source.schema, self.standardize, self.penalty_factor),
            l1_ratio=self.l1_ratio,
            penalties=penalties,
            bounds=read_bounds(self.bounds, source.schema),
            estimate_theta=math.isnan(family.parameter),
        )


def fit_penalized(source: Source, family: _core.Family, shrinkage: Shrinkage) -> PenalizedGlmFit:
    """Fit one penalty, or the best of many by their held-out deviance."""
    options = shrinkage.options(source, family)
    found, cv = _solve(source, options), None
    if shrinkage.folds is not None:
        cv = _cross_validate(source, options, found, shrinkage.rule)
        if options.estimate_theta:
            # The first choice gives a θ that suits the fit, which the second then holds throughout.
            rough = _solve(source, options.replace(penalties=found.penalties[[cv.chosen]]))
            options = options.replace(family=rough.family, estimate_theta=False)
            found = _solve(source, options)
            cv = _cross_validate(source, options, found, shrinkage.rule)
    index, width = cv.chosen if cv else 0, len(found.path.levels) // len(found.penalties)
    own = slice(index * width, (index + 1) * width)
    chosen = found.path.replace(levels=found.path.levels[own], slopes=found.path.slopes[:, own])
    solution = _core.Solution(
        coef=_coefficients(chosen, width, source)[0],
        center=chosen.center,
        level=chosen.levels,
        n=found.n,
        aliased=found.constant,
        digits=math.nan,
    )
    solution = observed(source, solution)
    return PenalizedGlmFit(
        schema=source.schema,
        solution=solution if found.penalties[index] else with_null_space(solution, source),
        n_dropped=source.n_dropped,
        **family_fields(found.family),
        deviance=float(found.deviances[index]),
        null_deviance=found.null_deviance,
        loglik=float(found.logliks[index]),
        weight=found.weight,
        penalty=float(found.penalties[index]),
        l1_ratio=shrinkage.l1_ratio,
        cv=cv,
        at_bounds=columns_at(options.bounds, chosen.slopes[:, 0], source.schema),
    )


def fit_path(source: Source, family: _core.Family, shrinkage: Shrinkage) -> CoefficientPath:
    """Fit every penalty, and report them in the order given."""
    found = _solve(source, shrinkage.options(source, family))
    solved, width = found.penalties, len(found.path.levels) // len(found.penalties)
    coef = _coefficients(found.path, width, source)
    coef = coef if width > 1 else coef[..., 0]
    return as_given(shrinkage.penalties, solved, coef, shrinkage.l1_ratio, source.schema)


def _coefficients(path: _core.Path, width: int, source: Source) -> Floats:
    """Return penalties × terms × linear predictors. The classes' intercepts sum to zero."""
    flat = coefficients(path, source.schema.intercept)
    coef = flat.reshape(-1, width, flat.shape[1]).swapaxes(1, 2)
    if width > 1 and source.schema.intercept:
        coef[:, 0] -= coef[:, 0].mean(axis=1, keepdims=True)
    return coef


def _solve(source: Source, options: _core.GlmPathOptions) -> _core.GlmPath:
    found = _core.glm_path(source, options)
    if isinstance(found, _core.Separation):
        raise separation_error(source, options.family, found, can_drop=False)
    return found


def _cross_validate(
    source: Source, options: _core.GlmPathOptions, whole: _core.GlmPath, rule: str
) -> ErrorCurve:
    held = options.replace(family=whole.family, penalties=whole.penalties, estimate_theta=False)
    sums = np.column_stack(
        [
            test.reduce(partial(_deviances_and_weight, whole.family, _solve(train, held).path))
            for train, test in source.fold_rows()
        ]
    )
    deviances, weights = sums[:-1], sums[-1]
    return choose_from_losses(
        whole.penalties, deviances / weights, weights / weights.sum(), 1, rule, source
    )


def _deviances_and_weight(family: _core.Family, path: _core.Path, rows: Rows) -> Floats:
    return np.append(_core.path_deviances(rows, family, path), rows.total_weight)
