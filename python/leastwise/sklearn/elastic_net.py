"""`ElasticNet`, `Lasso` and `LassoCV`. scikit-learn scales their penalty as we do."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from .._core import Bounds
from .._types import Data, Floats
from ..fits.base import Fit
from ..inputs.rows import Rows
from ..models.elastic_net import elastic_net, lasso
from ..models.shrinkage.options import read_scaling
from ..models.shrinkage.training import Training, read_training
from ..models.shrinkage.tuning import choose
from .base import WeightedRegressor, read_amounts
from .splits import read_splits
from .validation import targets


class ElasticNet(WeightedRegressor):
    """Minimise ‖y − Xw‖² / 2N + alpha · (l1_ratio · ‖w‖₁ + (1 − l1_ratio) · ‖w‖² / 2).

    The result is the optimum, so `precompute`, `max_iter`, `copy_X`, `tol`, `warm_start`,
    `random_state` and `selection` change nothing. `positive=True` is refused.
    """

    multi_output = True
    refused = ("positive",)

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
            elastic_net(part, penalty=alpha, l1_ratio=self.l1_ratio, standardize=False)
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


class LassoCV(WeightedRegressor):
    """`Lasso`, with the alpha of least mean squared error over the splits of `cv`.

    `alphas` lists the candidates, or counts them: they then fall from the least that zeroes every
    slope to `eps` times that. `precompute`, `max_iter`, `tol`, `copy_X`, `verbose`, `n_jobs`,
    `random_state` and `selection` change nothing, and `positive=True` is refused.

    Attributes:
        alpha_: The chosen penalty.
        alphas_: The candidates, from the largest.
        mse_path_: Candidates × splits.
    """

    refused = ("positive",)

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
        scaling, alphas, errors = read_scaling(rows.schema, False), None, []
        for split in read_splits(self.cv, rows):
            training = split.training(rows)
            if alphas is None:
                is_whole = len(split.tested) == split.folds
                whole = training if is_whole else read_training(rows, None, True, None, None)
                alphas = self._candidates(whole)
            solution = training.sample.elastic_net(scaling, 1.0, alphas, False, Bounds())
            errors.append(solution.fold_errors[:, split.tested])
        assert alphas is not None
        roots = np.hstack(errors)
        unit = float(roots.max()) or 1.0
        losses, count = np.square(roots / unit), roots.shape[1]
        se = losses.std(axis=1) / (np.sqrt(count - 1) if count > 1 else np.nan)
        curve = choose(alphas, losses.mean(axis=1), se, unit, f"{count:,}-fold", "min")
        self.alphas_, self.alpha_ = alphas.copy(), float(alphas[curve.chosen])
        self.mse_path_ = np.square(roots)
        return [replace(lasso(rows, penalty=self.alpha_, standardize=False), cv=curve)]

    def _candidates(self, training: Training) -> Floats:
        if not isinstance(self.alphas, Integral):
            alphas = np.unique(read_amounts(self.alphas, "alphas"))[::-1]
            if not alphas[-1]:
                raise ValueError("alphas must be positive. For no penalty, use LinearRegression.")
            return alphas
        if self.alphas < 1:
            raise ValueError(f"alphas must count 1 or more candidates, not {self.alphas!r}.")
        if not isinstance(self.eps, Real) or not 0 < self.eps < 1:
            raise ValueError(f"eps must lie strictly between 0 and 1, not {self.eps!r}.")
        scaling, no_slopes = read_scaling(training.schema, False), np.array([1e300])
        largest = training.sample.elastic_net(
            scaling, 1.0, no_slopes, False, Bounds(), False
        ).largest_penalty
        # With nothing to explain, any positive penalties serve.
        return np.asarray((largest or 1.0) * self.eps ** np.linspace(0, 1, int(self.alphas)))
