"""Other libraries' fits, each on the form of the data that it is quickest with."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from ..harness import Contender

OBJECTIVE_TOLERANCE = 1e-9


def coefficients(model: Any) -> np.ndarray:
    return np.append(model.intercept_, model.coef_)


def _fitting(model: Any, X: Any, y: np.ndarray) -> Contender:
    return Contender(lambda: model.fit(X, y), coefficients)


def _glum(model: str, X: Any, y: np.ndarray) -> Contender:
    from glum import GeneralizedLinearRegressor

    family = {"ols": "normal", "logistic": "binomial"}.get(model, model)
    estimator = GeneralizedLinearRegressor(
        family=family, alpha=0, drop_first=True, gradient_tol=1e-7
    )
    return _fitting(estimator, X, y)


def _sklearn(solver: str, X: Any, y: np.ndarray) -> Contender:
    from sklearn.linear_model import LinearRegression, Ridge

    if solver == "LinearRegression":
        return _fitting(LinearRegression(), X, y)
    return _fitting(Ridge(alpha=0, solver=solver, tol=1e-8), X, y)


def of_factors(
    model: str, table: Any, X: Any, y: np.ndarray, with_glum: bool
) -> dict[str, Callable[[], Contender]]:
    found = {"glum": partial(_glum, model, table, y)} if with_glum else {}
    for solver in ("LinearRegression", "sparse_cg", "lsqr") if model == "ols" else ():
        found[f"sklearn {solver}"] = partial(_sklearn, solver, X, y)
    return dict(found)


def ridge(X: Any, y: np.ndarray, tolerance: float | None) -> Contender:
    from sklearn.linear_model import Ridge

    return _fitting(Ridge() if tolerance is None else Ridge(tol=tolerance), X, y)


def lasso_objective(X: Any, y: np.ndarray, alpha: float, model: Any) -> float:
    residuals = y - X @ model.coef_ - model.intercept_
    return float(residuals @ residuals / (2 * len(y)) + alpha * np.abs(model.coef_).sum())


def lasso(library: str, X: Any, y: np.ndarray, alpha: float) -> Contender:
    """Stop at the loosest tolerance that reaches the library's own best objective."""
    kind = import_module("sklearn.linear_model" if library == "sklearn" else library).Lasso
    objective = partial(lasso_objective, X, y, alpha)
    best = objective(kind(alpha=alpha, tol=1e-11).fit(X, y))
    for tolerance in 10.0 ** -np.arange(3, 12):
        model = kind(alpha=alpha, tol=tolerance)
        if objective(model.fit(X, y)) <= best * (1 + OBJECTIVE_TOLERANCE):
            break
    return Contender(lambda: model.fit(X, y), objective)
