"""`digits` against the solution of each model's own equations, in 60-digit arithmetic."""

from decimal import Decimal, localcontext

import numpy as np
import pytest

import leastwise as lw
from support.exact import correct_digits
from support.reweighted import MODELS, fit_model, response, with_ones

decimals = np.vectorize(Decimal, otypes=[object])
DESIGNS = {
    "normal": lambda z: z,
    "shifted": lambda z: z + 1e6,
    "correlated": lambda z: z[:, :1] + z * [0, 0.1, 0.05],
    "nearly dependent": lambda z: z[:, :1] + z * [0, 1e-4, 1e-7],
    "years": lambda z: np.round(2000 + 10 * z[:, :1]) ** [1, 2, 3],
}


def inverse(matrix):
    size = len(matrix)
    rows = np.hstack([matrix, decimals(np.eye(size))])
    for k in range(size):
        pivot = rows[k] / rows[k, k]
        rows -= np.outer(rows[:, k], pivot)
        rows[k] = pivot
    return rows[:, size:]


def step(name, design, y, coef):
    """A step towards the exact solution, which is its fixed point."""
    linear = design @ coef
    scores = y - linear
    sizes = np.abs(scores)
    if name == "quantile":
        weights = decimals(1.0 * (sizes <= np.sort(sizes)[len(coef) - 1]))
        scores *= weights
    elif name in ("huber", "tukey"):
        u = sizes / np.sort(sizes)[len(y) // 2] * Decimal("0.6745")
        if name == "huber":
            weights = 1 / np.maximum(u / Decimal("1.345"), Decimal(1))
        else:
            weights = np.maximum(1 - (u / Decimal("4.685")) ** 2, Decimal(0)) ** 2
        scores *= weights
    else:
        mean = np.exp(linear) if name == "poisson" else 1 / (1 + np.exp(-linear))
        scores, weights = y - mean, mean if name == "poisson" else mean * (1 - mean)
    covariance = inverse(design.T * weights @ design)
    if name == "firth":
        scores += weights * (design @ covariance * design).sum(axis=1) * (Decimal("0.5") - mean)
    return covariance @ (design.T @ scores)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.filterwarnings("ignore::leastwise.AccuracyWarning")
def test_digits_are_never_overstated(name, design, seed):
    rng = np.random.default_rng(seed)
    z = rng.standard_normal((81, 3))
    X, y = DESIGNS[design](z), response(name, 0.3 + z[:, 0], rng)
    fit = fit_model(name, X, y)
    with localcontext(prec=60):
        rows, exact = (decimals(with_ones(X)), decimals(y)), decimals(fit.coef)
        for _ in range(60 if name in ("huber", "tukey") else 8):
            exact = exact + step(name, *rows, exact)
    least = 8 if design in ("normal", "shifted") else 3
    assert least <= fit.digits <= correct_digits(fit.coef, exact.astype(float), X)


@pytest.mark.parametrize(
    "model",
    [lw.logistic, lw.poisson, lw.lad, lw.robust, lambda X, y: lw.ridge(X, y, penalty=0)],
)
def test_a_fit_with_few_digits_warns(model):
    rng = np.random.default_rng(0)
    x = rng.standard_normal(200)
    X, y = np.column_stack([x, x + 1e-12 * rng.standard_normal(200)]), rng.integers(2, size=200)
    if model in (lw.lad, lw.robust):
        y = y + rng.standard_normal(200)
    with pytest.warns(lw.AccuracyWarning, match="nearly dependent"):
        assert model(X, y).digits < 6
