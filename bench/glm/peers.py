"""Other libraries' penalised and bounded fits."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import linear_model

from ..harness import Contender
from ..r import r_contender

_GLMNET = 'glmnet(X, y, "binomial")'


def slopes(fit: Any) -> np.ndarray:
    return np.asarray(fit.coef_)


def scikit_learn(
    name: str, options: dict[str, Any], X: Any, y: np.ndarray, tight: bool
) -> dict[str, Callable[[], Contender]]:
    """Every solver that could be the fastest."""
    solvers = ["lbfgs"] + ["newton-cg"] * (name == "LogisticRegression")
    solvers += ["newton-cholesky"] * (not sparse.issparse(X))

    def contender(solver: str) -> Contender:
        stop = {"tol": 1e-8, "max_iter": 10_000} if tight else {}
        model = getattr(linear_model, name)(solver=solver, **options, **stop)
        return Contender(lambda: model.fit(X, y), slopes)

    return {solver: partial(contender, solver) for solver in solvers}


def non_negative(X: np.ndarray, y: np.ndarray) -> Contender:
    return Contender(lambda: linear_model.LinearRegression(positive=True).fit(X, y), slopes)


def glmnet_penalties(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Its own, which stop once the deviance hardly changes."""
    contender = r_contender("glmnet", _GLMNET, "fit$lambda", X=X, y=y)
    return np.asarray(contender.answer(contender.run()))


def glmnet(X: np.ndarray, y: np.ndarray) -> Contender:
    return r_contender("glmnet", _GLMNET, "as.matrix(coef(fit))", X=X, y=y)


def glum_ridge(model: str, alpha: float, X: np.ndarray, y: np.ndarray) -> Contender:
    from glum import GeneralizedLinearRegressor

    if model == "multinomial":
        raise ImportError("glum has no multinomial family")
    family = "binomial" if model == "logistic" else model
    peer = GeneralizedLinearRegressor(family=family, alpha=alpha, l1_ratio=0)
    return Contender(lambda: peer.fit(X, y), slopes)


def glum_amounts(power: float, table: Any) -> Contender:
    from glum import GeneralizedLinearRegressor, TweedieDistribution

    family, X, y = TweedieDistribution(power), table.drop(columns="y"), table["y"].to_numpy()
    peer = GeneralizedLinearRegressor(family=family, link="log", alpha=0, drop_first=True)
    return Contender(lambda: peer.fit(X, y), lambda fit: fit.coef_[:10])


def lasso_objective(X: Any, y: np.ndarray, fit: Any) -> float:
    margins = np.where(y, 1, -1) * (X @ fit.coef_[0])
    return float(np.logaddexp(0, -margins).sum() + np.abs(fit.coef_).sum())


def liblinear(X: Any, y: np.ndarray) -> Contender:
    """At the loosest tolerance whose objective is within 1e-6 of its own limit."""

    def model(tol: float) -> Any:
        options = {"l1_ratio": 1, "fit_intercept": False, "random_state": 0}
        return linear_model.LogisticRegression(solver="liblinear", tol=tol, **options)

    objective = partial(lasso_objective, X, y)
    limit = objective(model(1e-7).fit(X, y))
    tolerances = 10.0 ** -np.arange(2, 8)
    peer = model(next(t for t in tolerances if objective(model(t).fit(X, y)) < limit * (1 + 1e-6)))
    return Contender(lambda: peer.fit(X, y), objective)
