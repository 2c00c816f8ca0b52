"""A fit together with the moments that more rows can be added to, from one pass where possible."""

from collections.abc import Callable
from typing import NamedTuple

from .. import _core
from ..errors import silenced
from ..fits.base import Fit
from ..fits.shrinkage import RidgeFit
from ..inputs.rows import Rows, Schema
from ..sources.coding import Coding
from ..sources.moments import Moments
from ..sources.tally import Tally

# Below this share of y's deviation, float64 moments leave too few digits of the residuals' own.
_LEAST_RESIDUAL = 3e-3


class Problem(NamedTuple):
    """Rows or their moments, with what a caller needs in order to choose a model's options."""

    data: Rows | Moments
    schema: Schema
    size: int
    total_weight: float

    @classmethod
    def of_rows(cls, rows: Rows) -> "Problem":
        return cls(rows, rows.schema, rows.size, rows.total_weight)

    @classmethod
    def of_moments(cls, schema: Schema, sums: _core.Moments) -> "Problem":
        moments = Moments.of(Tally(Coding(schema), {0: sums}))
        return cls(moments, schema, sums.rows, float(sums.weight[0] / sums.weight_scale))


def fit_with_moments(model: Callable[[Problem], Fit], rows: Rows) -> tuple[Fit, _core.Moments]:
    """The moments are in float64 if that resolves the fit, and otherwise in double-double."""
    if rows.size <= len(rows.schema.names):
        return model(Problem.of_rows(rows)), _core.moments(rows)
    sums = _core.float64_moments(rows)
    with silenced():
        fit = model(Problem.of_moments(rows.schema, sums))
    if not _is_resolved(fit):
        sums = _core.moments(rows)
        fit = model(Problem.of_moments(rows.schema, sums))
    return fit, sums


def _is_resolved(fit: Fit) -> bool:
    solution = fit.solution
    # Ridge takes the SVD where the moments' own error is too much for its quicker solvers.
    has_digits = solution.digits >= (9 if isinstance(fit, RidgeFit) else 11)
    has_residuals = (solution.residual_rms > _LEAST_RESIDUAL * solution.total_rms).all()
    is_plain = not solution.has_aliased and getattr(fit, "solver", None) != "svd"
    return bool(has_digits and has_residuals and is_plain)
