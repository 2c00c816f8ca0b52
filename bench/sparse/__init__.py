"""Factors and sparse matrices. Our times include standard errors wherever the model has them."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import leastwise as lw
from leastwise import sklearn as estimators

from ..harness import Case, Contender, Race
from . import data, peers


def factors(model: str, form: str, rows: int, levels: tuple[int, ...]) -> Race:
    table, X = data.factors(model, rows, levels)
    y, fit = table["y"].to_numpy(), getattr(lw, model)
    formula = "y ~ " + " + ".join(table.columns.drop("y"))
    given = (formula, table) if form == "formula" else (X.asformat(form), y)

    def run() -> Any:
        result = fit(*given)
        return result.coef, result.se

    ours = Contender(run, lambda result: result[0])
    return Race(ours, peers.of_factors(model, table.drop(columns="y"), X, y, levels[0] <= 500))


def ridge(tolerance: float | None) -> Race:
    X, y = data.text()
    ours = Contender(lambda: estimators.Ridge().fit(X, y), peers.coefficients)
    return Race(ours, {"sklearn": partial(peers.ridge, X, y, tolerance)})


def lasso(share: float, form: str) -> Race:
    """The penalty is a share of the least that leaves no slope. The objectives are compared."""
    X, y = data.text()
    alpha, given = share * np.abs(X.T @ (y - y.mean())).max() / len(y), X.asformat(form)
    objective = partial(peers.lasso_objective, X, y, alpha)
    ours = Contender(lambda: estimators.Lasso(alpha).fit(given, y), objective)
    names = ("skglm", "celer", "sklearn")
    return Race(ours, {name: partial(peers.lasso, name, X.tocsc(), y, alpha) for name in names})


def cases() -> Iterator[Case]:
    for model, target in (("ols", 8), ("poisson", 5), ("logistic", 5)):
        for form in ("formula", "csr", "csc"):
            race = partial(factors, model, form, 200_000, (500, 50))
            name = f"{model} 200,000 × (10 + 500 + 50 levels), {form}"
            yield Case(name, race, None if form == "csc" else target, tolerance=1e-4)
    for form in ("formula", "csr"):
        race = partial(factors, "ols", form, 50_000, (5_000,))
        # LinearRegression stops with only a digit or so of the levels' coefficients.
        name = f"ols 50,000 × (10 + 5,000 levels), {form}"
        yield Case(name, race, 2, ("sklearn LinearRegression",), tolerance=0.1)
    yield Case("Ridge on text, against tol=1e-8", partial(ridge, 1e-8), 3, tolerance=1e-5)
    yield Case("Ridge on text, against the default", partial(ridge, None), 1, tolerance=1e-1)
    for share, form in ((0.1, "csc"), (0.01, "csc"), (0.01, "csr")):
        name = f"Lasso on text, {share:g} of the largest penalty, {form}"
        yield Case(name, partial(lasso, share, form), 2, tolerance=peers.OBJECTIVE_TOLERANCE)
