"""Least squares within bounds, with or without a penalty."""

from dataclasses import replace

import numpy as np

from .. import _core
from .._types import Data, Floats
from ..fits.bounded import BoundedFit
from ..inputs.formula.encoder import TableEncoder
from ..sources.source import Source
from .shrinkage import ridge_path
from .shrinkage.options import columns_at, read_bounds
from .shrinkage.products import ProductFit, fit_from_products
from .shrinkage.spectrum import as_repeated, decompose
from .shrinkage.training import Training
from .shrinkage.tuning import choose_by_folds, fold_errors, require_folds

_WIDEST = 4096  # beyond which a bounded fit may have no Gram matrix


def with_null_space(solution: _core.Solution, source: Source) -> _core.Solution:
    """Let an unpenalised fit of a tall formula withhold what it cannot estimate, as in empty cells.

    Other designs, such as the bases of a decomposition, often rely on the bounds to identify them.
    """
    schema, encoder = source.schema, source.schema.encoder
    is_formula = isinstance(encoder, TableEncoder) and encoder.formula is not None
    if not is_formula or len(schema.names) > min(solution.n, _WIDEST):
        return solution
    plain = _core.least_squares(source, schema.intercept, "auto", "drop")
    return solution.replace(null_space=plain.null_space)


def bounded_path(
    training: Training,
    scaling: _core.Scaling,
    limits: _core.Bounds,
    given: Floats | None,
    l1_ratio: float,
) -> _core.PenaltyPath:
    """Solve the distinct penalties, from the largest, on all rows and outside each fold."""
    if given is None and l1_ratio == 0 and not training.sample.from_products:
        given = ridge_path.default_penalties(as_repeated(decompose(training, scaling), training))
    penalties = np.empty(0) if given is None else np.unique(given)[::-1]
    return training.sample.elastic_net(scaling, l1_ratio, penalties, True, limits)


def fit_bounded(
    training: Training,
    scaling: _core.Scaling,
    bounds: Data,
    given: Floats | None,
    l1_ratio: float = 0.0,
    rule: str = "min",
) -> BoundedFit:
    """Fit one penalty, or else choose among `given` on the training's folds."""
    limits = read_bounds(bounds, training.schema)
    if given is None or given.ndim:
        require_folds(training, "penalty")
    solve = fit_from_products if training.sample.from_products else _fit_active_set
    found = solve(training, scaling, l1_ratio, given, rule, limits)
    if not found.penalty:
        found = replace(found, solution=with_null_space(found.solution, training.source))
    slopes = found.solution.coef[training.schema.intercept :, 0]
    return BoundedFit(
        schema=training.schema,
        n_dropped=training.source.n_dropped,
        l1_ratio=l1_ratio,
        at_bounds=columns_at(limits, slopes, training.schema),
        **vars(found),
    )


def _fit_active_set(
    training: Training,
    scaling: _core.Scaling,
    l1_ratio: float,
    given: Floats | None,
    rule: str,
    limits: _core.Bounds,
) -> ProductFit:
    found, cv = bounded_path(training, scaling, limits, given, l1_ratio), None

    def fit(rest: Training, _: int) -> _core.Path:
        return bounded_path(rest, scaling, limits, found.penalties, l1_ratio).path

    if given is None or given.ndim:
        errors = fold_errors(training, fit) if training.refits else found.fold_errors
        cv = choose_by_folds(training, found.penalties, errors, found.problem.unit[-1], rule)
    index = cv.chosen if cv else 0
    solution = training.solution(found.problem, found.path, found.digits[index], index)
    return ProductFit(solution, float(found.penalties[index]), cv, "active set")
