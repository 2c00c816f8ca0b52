"""Average marginal effects of a logistic model, with their standard errors."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

import leastwise as lw

from ..harness import Case, Contender, Race

# Each makes 20 columns.
FORMULAS = {
    "numbers": " + ".join(f"x{j}" for j in range(20)),
    "factors": " + ".join(f"x{j}" for j in range(10)) + " + g + h + b0 + b1 + b2",
    "curves": "x0 * g + x1 * x2 + bs(x3, df=4) + x4 + I(x4**2) + log(x5 + 9) + b0",
}


def make_table(n: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    table = pd.DataFrame({f"x{j}": rng.standard_normal(n) for j in range(20)})
    for name, count in {"g": 5, "h": 4, "b0": 2, "b1": 2, "b2": 2}.items():
        table[name] = pd.Categorical.from_codes(rng.integers(0, count, n), list("abcde")[:count])
    signal = 0.2 * table.iloc[:, :10].sum(axis=1) + 0.5 * (table.g == "b")
    return table.assign(y=signal + rng.logistic(size=n) > 0)


def statsmodels_margeff(X: np.ndarray, y: np.ndarray, coef: np.ndarray) -> Contender:
    import statsmodels.api as sm

    fit = sm.Logit(y, sm.add_constant(X)).fit(start_params=coef, disp=0)
    return Contender(lambda: fit.get_margeff().margeff_se)


def against_fits(terms: str, n: int) -> Race:
    table, formula = make_table(n), f"y ~ {FORMULAS[terms]}"
    fit = lw.logistic(formula, table)
    once = Contender(lambda: lw.logistic(formula, table).se)
    return Race(Contender(lambda: fit.effects(table).se), {"one fit": lambda: once})


def against_statsmodels(n: int) -> Race:
    table = make_table(n)
    X, y = np.ascontiguousarray(table.iloc[:, :20]), table.y.to_numpy(float)
    fit = lw.logistic(X, y)
    rival = partial(statsmodels_margeff, X, y, fit.coef)
    return Race(Contender(lambda: fit.effects(X).se), {"statsmodels": rival})


def cases() -> Iterator[Case]:
    for terms in FORMULAS:
        # These may take as long as two fits.
        race = partial(against_fits, terms, 1_000_000)
        yield Case(f"effects 1,000,000 × 20, {terms}", race, 0.5, tolerance=None)
    for n, target in (1_000_000, 10), (10_000, 2):
        yield Case(f"effects {n:,} × 20 C, statsmodels", partial(against_statsmodels, n), target)
