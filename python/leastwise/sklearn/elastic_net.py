"""`ElasticNet`, `Lasso` and their cross-validated forms. Their penalty is scaled as ours is."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from .. import _core
from .._types import Data, Floats
from ..fits.base import Fit
from ..fits.shrinkage import ErrorCurve
from ..inputs.rows import Rows
from ..models.elastic_net import elastic_net
from ..models.shrinkage.options import check_l1_ratio, read_bounds, read_scaling
from ..models.shrinkage.training import Training, read_training
from ..models.shrinkage.tuning import choose
from .base import WeightedRegressor, bounds_of, read_amounts
from .splits import CrossValidatedRegressor, Split, read_splits
from .validation import targets


class ElasticNet(WeightedRegressor):
    """Minimise ‖y − Xw‖² / 2N + alpha · (l1_ratio · ‖w‖₁ + (1 − l1_ratio) · ‖w‖² / 2).

    The result is the optimum, so `precompute`, `max_iter`, `copy_X`, `tol`, `warm_start`,
    `random_state` and `selection` change nothing.
    """

    multi_output = True

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        precompute: Data = False,
        max_iter: int = 1000,
        copy_X: bool = True,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.copy_X = copy_X
        self.tol = tol
        self.warm_start = warm_start
        self.positive = positive
        self.random_state = random_state
        self.selection = selection

    def _fit_rows(self, rows: Rows) -> Sequence[Fit]:
        alpha = read_amounts(self.alpha, "alpha")
        if alpha.ndim:
            raise ValueError(f"alpha must be one number, not {self.alpha!r}.")
        return [
            elastic_net(
                part,
                penalty=alpha,
                l1_ratio=self.l1_ratio,
                standardize=False,
                bounds=bounds_of(self.positive),
            )
            for part in targets(rows)
        ]


class Lasso(ElasticNet):
    """Minimise ‖y − Xw‖² / 2N + alpha · ‖w‖₁. The other parameters are those of `ElasticNet`."""

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        precompute: Data = False,
        copy_X: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        super().__init__(
            alpha,
            l1_ratio=1.0,
            fit_intercept=fit_intercept,
            precompute=precompute,
            copy_X=copy_X,
            max_iter=max_iter,
            tol=tol,
            warm_start=warm_start,
            positive=positive,
            random_state=random_state,
            selection=selection,
        )


class ElasticNetCV(CrossValidatedRegressor):
    """`ElasticNet`, with the alpha of least mean squared error over the splits of `cv`.

    `alphas` lists the candidates, or counts them: they then fall from the least that zeroes every
    slope to `eps` times that. `precompute`, `max_iter`, `tol`, `copy_X`, `verbose`, `n_jobs`,
    `random_state` and `selection` change nothing. `l1_ratio` may list candidates too.

    Attributes:
        alpha_: The chosen penalty.
        alphas_: The candidates, from the largest.
        l1_ratio_: The chosen ratio.
        mse_path_: Candidates × splits, after an axis for the ratios if there are several.
    """

    def __init__(
        self,
        *,
        l1_ratio: Data = 0.5,
        eps: float = 1e-3,
        alphas: Data = 100,
        fit_intercept: bool = True,
        precompute: Data = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        copy_X: bool = True,
        cv: Data = None,
        verbose: bool | int = False,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self.l1_ratio = l1_ratio
        self.eps = eps
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.tol = tol
        self.copy_X = copy_X
        self.cv = cv
        self.verbose = verbose
        self.n_jobs = n_jobs
        self.positive = positive
        self.random_state = random_state
        self.selection = selection

    def _fit_rows(self, rows: Rows) -> Sequence[Fit]:
        ratios = [check_l1_ratio(ratio) for ratio in np.ravel(self.l1_ratio)]
        if not ratios or not all(ratios):
            raise ValueError("l1_ratio must be above 0. For a ridge alone, use RidgeCV.")
        splits = read_splits(self.cv, rows)
        curves, paths = zip(*(self._curve(rows, splits, ratio) for ratio in ratios), strict=True)
        best = int(np.argmin([curve.error[curve.chosen] for curve in curves]))
        curve, several = curves[best], len(ratios) > 1
        self.alpha_, self.l1_ratio_ = float(curve.candidates[curve.chosen]), ratios[best]
        own_grids = several and isinstance(self.alphas, Integral)
        self.alphas_ = np.array([c.candidates for c in curves] if own_grids else curve.candidates)
        self.mse_path_ = np.array(paths) if several else paths[0]
        fit = elastic_net(
            rows,
            penalty=self.alpha_,
            l1_ratio=self.l1_ratio_,
            standardize=False,
            bounds=bounds_of(self.positive),
        )
        return [replace(fit, cv=curve)]

    def _curve(self, rows: Rows, splits: list[Split], ratio: float) -> tuple[ErrorCurve, Floats]:
        """Also return each candidate's mean squared error on each test set."""
        alphas, errors = None, []
        for split in splits:
            training = split.training(rows)
            if alphas is None:
                is_whole = len(split.tested) == split.folds
                whole = training if is_whole else read_training(rows, None, True, None, {})
                alphas = self._candidates(whole, ratio)
            errors.append(self._path(training, ratio, alphas).fold_errors[:, split.tested])
        assert alphas is not None
        roots = np.hstack(errors)
        unit = float(roots.max()) or 1.0
        losses, count = np.square(roots / unit), roots.shape[1]
        se = losses.std(axis=1) / (np.sqrt(count - 1) if count > 1 else np.nan)
        curve = choose(alphas, losses.mean(axis=1), se, unit, f"{count:,}-fold", "min")
        return curve, np.square(roots)

    def _path(self, training: Training, ratio: float, alphas: Floats) -> _core.PenaltyPath:
        scaling = read_scaling(training.schema, False)
        bounds = read_bounds(bounds_of(self.positive), training.schema)
        return training.sample.elastic_net(scaling, ratio, alphas, False, bounds)

    def _candidates(self, training: Training, ratio: float) -> Floats:
        if not isinstance(self.alphas, Integral):
            alphas = np.unique(read_amounts(self.alphas, "alphas"))[::-1]
            if not alphas[-1]:
                raise ValueError("alphas must be positive. For no penalty, use LinearRegression.")
            return alphas
        if self.alphas < 1:
            raise ValueError(f"alphas must count 1 or more candidates, not {self.alphas!r}.")
        if not isinstance(self.eps, Real) or not 0 < self.eps < 1:
            raise ValueError(f"eps must lie strictly between 0 and 1, not {self.eps!r}.")
        largest = self._path(training, ratio, np.array([1e300])).largest_penalty
        # With nothing to explain, any positive penalties serve.
        return np.asarray((largest or 1.0) * self.eps ** np.linspace(0, 1, int(self.alphas)))


class LassoCV(ElasticNetCV):
    """`Lasso`, with the alpha of least error. The parameters are those of `ElasticNetCV`."""

    l1_ratio = 1.0  # for those that were pickled without it

    def __init__(
        self,
        *,
        eps: float = 1e-3,
        alphas: Data = 100,
        fit_intercept: bool = True,
        precompute: Data = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        copy_X: bool = True,
        cv: Data = None,
        verbose: bool | int = False,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        super().__init__(
            l1_ratio=1.0,
            eps=eps,
            alphas=alphas,
            fit_intercept=fit_intercept,
            precompute=precompute,
            max_iter=max_iter,
            tol=tol,
            copy_X=copy_X,
            cv=cv,
            verbose=verbose,
            n_jobs=n_jobs,
            positive=positive,
            random_state=random_state,
            selection=selection,
        )
