"""Ridge for many targets at the cost of one: least squares, with alpha on the Gram's diagonal."""

import numpy as np

from .. import _core
from ..fits.shrinkage import RidgeFit
from .kept_moments import LEAST_RESIDUAL, KeptMoments


def ridge_together(kept: KeptMoments, alpha: float) -> list[RidgeFit] | None:
    """Return a fit for each target, or None unless every figure of them is accurate."""
    schema, state, weight = kept.schema, kept.state, kept.weight
    if state.weight_scale != 1 or (state.scale != 1).any():
        return None
    joint = _with_penalty(kept, alpha).least_squares()
    if joint is None:
        return None
    first, solution = int(schema.intercept), joint.solution
    with np.errstate(over="ignore"):
        penalties = np.square(joint.coef[first:]).sum(axis=0) * (alpha / weight)
        errors = np.square(solution.residual_rms) - penalties
        if not (errors > np.square(LEAST_RESIDUAL * solution.total_rms)).all():
            return None
    # The hat matrix's trace is that of I − alpha · (XᵀX + alpha · I)⁻¹.
    df = len(joint.coef) - alpha * float(np.square(solution.unit_errors[first:]).sum())
    return [
        RidgeFit(
            schema=schema.of_response(name),
            solution=_core.Solution(
                coef=solution.coef[:, k],
                center=solution.center,
                level=solution.level[[k]],
                n=state.rows,
                residual_rms=np.sqrt(errors[[k]]),
                total_rms=solution.total_rms[[k]],
                digits=solution.digits,
            ),
            n_dropped=0,
            penalty=alpha / weight,
            cv=None,
            df=df,
            solver=joint.solver,
        )
        for k, name in enumerate(schema.responses)
    ]


def _with_penalty(kept: KeptMoments, alpha: float) -> KeptMoments:
    """Add the p rows √alpha · I, which have no part in the means."""
    state, p = kept.state, len(kept.schema.encoder.names)
    j, products = np.arange(p), state.products.copy("F")
    diagonal = j * (2 * len(state.scale) - j + 1) // 2
    squares = products[0, diagonal]
    products[0, diagonal] = total = squares + alpha
    # What that sum rounded off goes into the low half of the double-double.
    products[1, diagonal] += np.minimum(squares, alpha) - (total - np.maximum(squares, alpha))
    return KeptMoments(kept.schema, state.replace(products=products, rows=state.rows + p))
