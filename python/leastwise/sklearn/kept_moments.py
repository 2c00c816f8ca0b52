"""The moments that an estimator keeps, so that `partial_fit` can carry on exactly."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .. import _core
from ..fits.least_squares import LeastSquaresFit
from ..fits.shrinkage import RidgeFit
from ..inputs.rows import Rows, Schema
from ..saving import saved
from ..sources.coding import Coding
from ..sources.moments import Moments, MomentsSource
from ..sources.tally import Tally

# Below this share of y's deviation, float64 moments leave too few digits of the residuals' own.
LEAST_RESIDUAL = 3e-3


@saved("kept_moments", "schema sums=state")
class KeptMoments(NamedTuple):
    """The core's moments of `[X y]`, with the names of the columns."""

    schema: Schema
    state: _core.Moments

    @property
    def weight(self) -> float:
        """Σw."""
        return float(self.state.weight[0] / self.state.weight_scale)

    def merge(self, earlier: "KeptMoments") -> "KeptMoments":
        """Return the moments of these rows and the earlier ones."""
        before, now = len(earlier.schema.responses), len(self.schema.responses)
        if before != now:
            raise ValueError(f"y has {now} columns, but the earlier batches had {before}.")
        schema = replace(self.schema, options=self.schema.options or earlier.schema.options)
        return KeptMoments(schema, earlier.state + self.state)

    def moments(self) -> Moments:
        """Return what the model functions take."""
        return Moments.of(Tally(Coding(self.schema), {0: self.state}))

    def least_squares(self) -> LeastSquaresFit | None:
        """Return the fit if these moments resolve it. `ols` would warn instead."""
        schema = self.schema
        solution = _core.least_squares(
            MomentsSource(schema, self.state), schema.intercept, "auto", "drop"
        )
        fit = LeastSquaresFit(schema=schema, solution=solution, n_dropped=0, solver="ldlt")
        return fit if fit.digits >= 11 and not solution.has_aliased and is_resolved(fit) else None

    def targets(self) -> list[Moments]:
        """Return the moments of the predictors with each response alone."""
        if not self.schema.many_responses:
            return [self.moments()]
        p, parts = len(self.schema.encoder.names), []
        for k, name in enumerate(self.schema.responses):
            state = self.state.take_columns([*range(p), p + k], 1)
            parts.append(KeptMoments(self.schema.of_response(name), state).moments())
        return parts


def is_worth_summarizing(rows: Rows) -> bool:
    """Whether the moments cost little more than a fit, as they do unless `[X y]` is wide."""
    return is_tall(rows) and len(rows.schema.responses) <= most_targets(rows)


def is_tall(rows: Rows) -> bool:
    """Whether the Gram of X is no larger than a dense X, or is small, and is formed at all."""
    width = len(rows.schema.encoder.names)
    return width < max(32, rows.size) and not (
        width > _core.WIDEST_GRAM and _core.wants_products(rows.x)
    )


def most_targets(rows: Rows) -> int:
    """How many targets to summarise at once: the moments include every pair of them."""
    return max(32, 2 * len(rows.schema.encoder.names))


def is_resolved(fit: LeastSquaresFit | RidgeFit) -> bool:
    """Whether the residuals stand out from the rounding of float64 moments."""
    return bool(np.all(fit.solution.residual_rms > LEAST_RESIDUAL * fit.solution.total_rms))


def summarize(rows: Rows, extended: bool) -> KeptMoments:
    """Read the rows once, in float64 or to about 30 digits."""
    return KeptMoments(rows.schema, (_core.moments if extended else _core.float64_moments)(rows))
