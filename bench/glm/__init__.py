"""Penalised, multinomial and bounded fits, and families other than the logistic and Poisson.

A "default" peer stops at its own tolerance, and a "tight" one at 1e-8. Ours is the optimum.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import leastwise as lw
from leastwise import sklearn as estimators

from ..harness import Case, Contender, Race
from . import peers


def make_rows(model: str, n: int, p: int, order: str = "C") -> tuple[np.ndarray, np.ndarray]:
    """Every pair of columns has a correlation of ½, and half of the columns matter."""
    rng = np.random.default_rng(n + p)
    X = (rng.standard_normal((n, p)) + rng.standard_normal((n, 1))) / np.sqrt(2)
    slopes = rng.standard_normal((p, 5)) * (np.arange(p) % 2 == 0)[:, None]
    scores = X @ slopes
    scores /= scores.std(axis=0)
    linear, X = 0.5 + scores[:, 0], np.asarray(X, order=order)  # type: ignore[call-overload]
    if model == "logistic":
        return X, (rng.logistic(size=n) < linear).astype(float)
    if model == "poisson":
        return X, rng.poisson(np.exp(linear / 2)).astype(float)
    if model == "multinomial":
        return X, (scores + rng.gumbel(size=(n, 5))).argmax(axis=1)
    return X, linear + rng.standard_normal(n)


def namesake(model: str, ridge: bool, tight: bool, n: int, p: int, order: str = "C") -> Race:
    X, y = make_rows(model, n, p, order)
    name = "PoissonRegressor" if model == "poisson" else "LogisticRegression"
    options = {"alpha": 1e-3 * ridge} if model == "poisson" else {"C": 1.0 if ridge else np.inf}
    ours = Contender(lambda: getattr(estimators, name)(**options).fit(X, y), peers.slopes)
    rivals = peers.scikit_learn(name, options, X, y, tight)
    if n < 1000:
        rivals["glum"] = partial(
            peers.glum_ridge, model, 1e-3 if model == "poisson" else 1 / n, X, y
        )
    return Race(ours, rivals)


def lasso_path(order: str) -> Race:
    X, y = make_rows("logistic", 200_000, 50, order)
    penalties = peers.glmnet_penalties(X, y)
    path = partial(lw.glm_path, X, y, family="binomial", penalties=penalties)
    return Race(Contender(path, lambda found: found.coef), {"glmnet": partial(peers.glmnet, X, y)})


def non_negative(order: str) -> Race:
    X, y = make_rows("gaussian", 200_000, 50, order)
    ours = Contender(lambda: estimators.LinearRegression(positive=True).fit(X, y), peers.slopes)
    return Race(ours, {"sklearn": partial(peers.non_negative, X, y)})


def amounts(power: float) -> Race:
    from ..sparse.data import factors

    table, _ = factors("poisson", 200_000, (500, 50))
    shapes = table["y"].to_numpy() + (power == 2)
    table = table.assign(y=np.random.default_rng(0).gamma(2 * shapes))
    formula = "y ~ " + " + ".join(table.columns.drop("y"))

    def run() -> Any:
        fit = lw.glm(formula, table, family="tweedie", power=power)
        return fit.coef, fit.se

    ours = Contender(run, lambda result: result[0][1:11])
    return Race(ours, {"glum": partial(peers.glum_amounts, power, table)})


def text(l1_ratio: float, tight: bool) -> Race:
    from ..sparse.data import text

    X, signal = text()
    y = signal > np.median(signal)
    options = {"l1_ratio": l1_ratio, "fit_intercept": not l1_ratio}
    fit = partial(estimators.LogisticRegression(**options).fit, X, y)
    if not l1_ratio:
        rivals = peers.scikit_learn("LogisticRegression", options, X, y, tight)
        return Race(Contender(fit, peers.slopes), rivals)
    objective = partial(peers.lasso_objective, X, y)
    return Race(Contender(fit, objective), {"liblinear": partial(peers.liblinear, X, y)})


def cases() -> Iterator[Case]:
    loose = 5e-2
    for order in "CF":
        size = f"200,000 × 50 {order}"
        for model in "logistic", "poisson":
            for ridge in False, True:
                race = partial(namesake, model, ridge, False, 200_000, 50, order)
                yield Case(f"{'ridge ' * ridge}{model} {size}", race, 4, tolerance=loose)
        yield Case(f"logistic lasso path {size}", partial(lasso_path, order), 5, tolerance=1e-2)
        race = partial(namesake, "multinomial", True, False, 200_000, 50, order)
        yield Case(f"five classes {size}", race, 3, tolerance=loose)
        yield Case(f"non-negative {size}", partial(non_negative, order), 10)
    for name, power in ("gamma", 2), ("Tweedie", 1.5):
        yield Case(f"{name}, 500 and 50 levels", partial(amounts, power), 5, tolerance=1e-3)
    for tight, label in (True, "tight"), (False, "default"):
        target, tolerance = (3, 1e-4) if tight else (1, 0.2)
        for order in "CF":
            race = partial(namesake, "logistic", True, tight, 10_000, 768, order)
            yield Case(f"ridge logistic 10,000 × 768 {order}, {label}", race, target, (), tolerance)
        yield Case(
            f"ridge logistic on text, {label}", partial(text, 0, tight), target, (), tolerance
        )
    yield Case("lasso logistic on text", partial(text, 1, True), 2, tolerance=1e-6)
    for model in "logistic", "poisson", "multinomial":
        race = partial(namesake, model, True, False, 500, 5)
        yield Case(f"ridge {model} 500 × 5", race, 2, tolerance=loose)
