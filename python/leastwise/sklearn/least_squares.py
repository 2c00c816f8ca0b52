"""`LinearRegression` and `Ridge`, which can also be fitted a batch at a time."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn import linear_model

from .. import _core
from .._types import Data, Floats
from ..fits.base import Fit
from ..fits.shrinkage import RidgeFit
from ..inputs.rows import Rows
from ..models.ols import ols
from ..models.ridge import ridge
from .base import WeightedRegressor, bounds_of, read_amounts
from .kept_moments import (
    KeptMoments,
    is_resolved,
    is_tall,
    is_worth_summarizing,
    most_targets,
    summarize,
)
from .many_targets import ridge_together
from .validation import read_training_rows, target_groups, targets, total_weight


class _Incremental(WeightedRegressor):
    """A regressor that is a function of the moments, and keeps them."""

    multi_output = True
    positive: bool

    _kept: KeptMoments | None

    def _solve(self, source: KeptMoments | Rows) -> Sequence[Fit]:
        raise NotImplementedError

    def _solve_if_accurate(self, rough: KeptMoments) -> Sequence[Fit] | None:
        """Solve from float64 moments, unless they are too coarse."""
        raise NotImplementedError

    @property
    def _alphas(self) -> Floats:
        return np.zeros(1)

    def _solve_any(self, source: KeptMoments | Rows) -> Sequence[Fit]:
        return self._bounded(source) if bounds_of(self.positive) else self._solve(source)

    def _bounded(self, source: KeptMoments | Rows, accurate: bool = False) -> Sequence[Fit]:
        """Solve for positive slopes. If they must be `accurate` and are not, return nothing."""
        for name in "rank_", "aliased_":
            self.__dict__.pop(name, None)
        fits = _ridge_fits(source, self._alphas, bounds_of(self.positive))
        return [] if accurate and any(fit.aliased or fit.digits < 11 for fit in fits) else fits

    def _fit_rows(self, rows: Rows) -> Sequence[Fit]:
        if not is_worth_summarizing(rows):
            self._kept = None
            return self._solve_any(rows)
        self._kept = summarize(rows, extended=False)
        rough = self._kept
        if (
            fits := self._bounded(rough, accurate=True)
            if self.positive
            else self._solve_if_accurate(rough)
        ):
            return fits
        self._kept = summarize(rows, extended=True)
        return self._solve_any(self._kept)

    def partial_fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Add a batch of rows. The result is that of `fit` on all the rows so far."""
        first = not hasattr(self, "fit_")
        with self._all_or_nothing():
            rows = read_training_rows(self, X, y, sample_weight, reset=first)
            kept = summarize(rows, extended=True)
            if not first:
                if self._kept is None:
                    raise ValueError(
                        "partial_fit cannot continue a fit to wide data or to very many targets. "
                        "Give the first batch to partial_fit too."
                    )
                kept = kept.merge(self._kept)
            self._kept = kept
            self._keep(self._solve_any(kept), rows)
        return self


class LinearRegression(_Incremental):
    """Ordinary least squares. Where columns are dependent, the slopes of least norm.

    `copy_X`, `tol` and `n_jobs` change nothing. With `positive=True` there are no attributes
    besides the coefficients and `fit_`.

    Attributes:
        rank_: The rank of X, after centring if there is an intercept. It is None, as is
            `aliased_`, where X has too many sparse columns for a Gram.
        aliased_: The columns that are combinations of earlier ones, or None if terms outnumber
            rows.
    """

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        tol: float = 1e-6,
        n_jobs: int | None = None,
        positive: bool = False,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.tol = tol
        self.n_jobs = n_jobs
        self.positive = positive

    def _solve(self, source: KeptMoments | Rows) -> Sequence[Fit]:
        p, intercept = self.n_features_in_, source.schema.intercept
        count = source.size if isinstance(source, Rows) else source.state.rows
        self.aliased_: list[str] | None = None
        self.rank_: int | None = None
        needs_products = (
            isinstance(source, Rows)
            and p > _core.WIDEST_GRAM
            and (p >= count or _core.gram_width(source.x) > _core.WIDEST_GRAM)
            and _core.wants_products(source.x)
        )
        if p + intercept <= count and not needs_products:
            data = source if isinstance(source, Rows) else source.moments()
            fit = ols(data, intercept=intercept, aliased="min_norm")
            self.aliased_, self.rank_ = fit.aliased, fit.rank - intercept
            if not fit.aliased:
                return [fit]
        # scikit-learn's norm is of the raw slopes, and that of `ols` of the standardised ones.
        fits = _ridge_fits(source, np.zeros(1))
        if not np.isnan(fits[0].df):
            self.rank_ = round(fits[0].df) - intercept
        return fits

    def _solve_if_accurate(self, rough: KeptMoments) -> Sequence[Fit] | None:
        fit = rough.least_squares()
        self.rank_, self.aliased_ = self.n_features_in_, []
        return [fit] if fit else None

    def _is_2d(self, rows: Rows) -> bool:
        return rows.y.ndim == 2


# RANSACRegressor chooses its sample's size only for an instance of the namesake.
linear_model.LinearRegression.register(LinearRegression)


class Ridge(_Incremental):
    """Minimise ‖y − Xw‖² + alpha · ‖w‖². `alpha` may have an entry for each target.

    `copy_X`, `max_iter`, `tol`, `solver` and `random_state` change nothing.
    """

    def __init__(
        self,
        alpha: Data = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.positive = positive
        self.random_state = random_state

    def _fit_rows(self, rows: Rows) -> Sequence[Fit]:
        if is_worth_summarizing(rows) or not is_tall(rows) or len(self._alphas) > 1:
            return super()._fit_rows(rows)
        fits: list[Fit] = []
        for part in target_groups(rows, most_targets(rows)):
            fits += super()._fit_rows(part)
        self._kept = None
        return fits

    @property
    def _alphas(self) -> Floats:
        return read_amounts(self.alpha, "alpha").ravel()

    def _shares_alpha(self, kept: KeptMoments) -> bool:
        return len(kept.schema.responses) > 1 and len(self._alphas) == 1

    def _solve(self, source: KeptMoments | Rows) -> Sequence[RidgeFit]:
        fits = None
        if isinstance(source, KeptMoments) and self._shares_alpha(source):
            fits = ridge_together(source, self._alphas.item())
        return fits or _ridge_fits(source, self._alphas)

    def _solve_if_accurate(self, rough: KeptMoments) -> Sequence[Fit] | None:
        if self._shares_alpha(rough):
            return ridge_together(rough, self._alphas.item())
        fits = _ridge_fits(rough, self._alphas)
        # The SVD is used where the moments' own error is too much for a quicker solver.
        resolved = (fit.solver != "svd" and not fit.aliased and is_resolved(fit) for fit in fits)
        return fits if all(resolved) else None


def _ridge_fits(source: KeptMoments | Rows, alphas: Floats, bounds: Data = None) -> list[Any]:
    parts: Sequence[Data] = targets(source) if isinstance(source, Rows) else source.targets()
    if len(alphas) not in (1, len(parts)):
        raise ValueError(f"alpha has {len(alphas)} entries, but there are {len(parts)} targets.")
    penalties = alphas / (total_weight(source) if isinstance(source, Rows) else source.weight)
    return [
        ridge(
            part,
            penalty=penalty,
            intercept=source.schema.intercept,
            standardize=False,
            bounds=bounds,
        )
        for part, penalty in zip(parts, np.resize(penalties, len(parts)), strict=True)
    ]
