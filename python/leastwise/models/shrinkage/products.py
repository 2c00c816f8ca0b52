"""Ridge and the elastic net on more sparse columns than a Gram should hold."""

from dataclasses import dataclass

import numpy as np

from ... import _core
from ..._core import Scaling
from ..._types import Data, Floats
from ...fits.shrinkage import ErrorCurve
from .training import Training
from .tuning import choose_by_folds, fold_errors

PRODUCT_FOLDS = 5


@dataclass(frozen=True)
class ProductFit:
    """The fields that ridge and the elastic net share."""

    solution: _core.Solution
    penalty: float
    cv: ErrorCurve | None
    solver: str


def refuse_shortcut(folds: Data) -> None:
    """Leave-one-out and GCV need the hat matrix, or else a fit for each row."""
    if isinstance(folds, str) and folds in ("loo", "gcv"):
        raise ValueError(
            f"folds={folds!r} needs a Gram matrix, which is not formed for more than "
            f"{_core.WIDEST_GRAM:,} sparse columns. Pass a count, such as folds={PRODUCT_FOLDS}."
        )


def product_path(
    training: Training,
    scaling: Scaling,
    l1_ratio: float,
    penalties: Floats | None,
    bounds: _core.Bounds | None = None,
    *,
    cross_validate: bool = False,
    with_digits: bool = False,
) -> _core.PenaltyPath:
    """Solve the distinct penalties, from the largest, or else a default grid."""
    given = np.empty(0) if penalties is None else np.unique(penalties)[::-1]
    return training.sample.elastic_net(
        scaling, l1_ratio, given, with_digits, bounds or _core.Bounds(), cross_validate
    )


def fit_from_products(
    training: Training,
    scaling: Scaling,
    l1_ratio: float,
    penalties: Floats | None,
    rule: str,
    bounds: _core.Bounds | None = None,
) -> ProductFit:
    """Choose among the penalties by rough paths, and solve the chosen one to every digit."""
    cv = None
    if penalties is None or penalties.ndim:
        refits = training.refits
        rough = product_path(
            training, scaling, l1_ratio, penalties, bounds, cross_validate=not refits
        )

        def fit(rest: Training, _: int) -> _core.Path:
            return product_path(rest, scaling, l1_ratio, rough.penalties, bounds).path

        errors = fold_errors(training, fit) if refits else rough.fold_errors
        cv = choose_by_folds(training, rough.penalties, errors, rough.problem.unit[-1], rule)
        penalties = cv.candidates[cv.chosen]
    found = product_path(training, scaling, l1_ratio, penalties, bounds, with_digits=True)
    penalty = float(found.penalties[0])
    is_smooth = l1_ratio * penalty == 0 and not (bounds and len(bounds.lower))
    return ProductFit(
        training.solution(found.problem, found.path, found.digits[0]),
        penalty,
        cv,
        "conjugate gradients" if is_smooth else "coordinate descent",
    )
