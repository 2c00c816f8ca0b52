"""Problems for every family, and their scores written out with NumPy and SciPy."""

import numpy as np
from scipy.special import expit, softmax
from scipy.stats import norm

import leastwise as lw

FAMILIES = {
    "logit": {"family": "binomial"},
    "probit": {"family": "binomial", "link": "probit"},
    "cloglog": {"family": "binomial", "link": "cloglog"},
    "poisson": {"family": "poisson"},
    "negative_binomial": {"family": "negative_binomial", "theta": 2.0},
    "gamma": {"family": "gamma"},
    "gamma identity": {"family": "gamma", "link": "identity"},
    "gamma inverse": {"family": "gamma", "link": "inverse"},
    "tweedie": {"family": "tweedie", "power": 1.5},
    "gaussian": {"family": "gaussian"},
    "gaussian log": {"family": "gaussian", "link": "log"},
    "multinomial": {},
}
SCALAR = [name for name in FAMILIES if name != "multinomial"]


def fit(name, X, y, **options):
    model = lw.multinomial if name == "multinomial" else lw.glm
    return model(X, y, **FAMILIES[name] | options)


def problem(name, n=300, p=4, seed=0, classes=3):
    """Correlated predictors in multiples of 2⁻¹⁰, so that a shift by 1e9 is exact."""
    rng = np.random.default_rng(seed)
    X = np.round((rng.standard_normal((n, p)) + rng.standard_normal((n, 1))) * 700) / 1024
    linear = X[:, :4] @ np.array([0.6, -0.5, 0.3, 0])[:p]
    family = FAMILIES[name].get("family")
    if name == "multinomial":
        scores = np.outer(linear, np.linspace(-1, 1, classes)) + rng.gumbel(size=(n, classes))
        return X, scores.argmax(axis=1)
    if family == "binomial":
        return X, (rng.random(n) < expit(2 * linear)).astype(float)
    if family == "gaussian":
        return X, np.exp(linear + 1) + rng.standard_normal(n)
    if family == "gamma":
        return X, np.exp(linear / 3 + 1) * rng.gamma(4, 1 / 4, n)
    counts = rng.poisson(np.exp(linear) * rng.gamma(2, 1 / 2, n)).astype(float)
    return X, rng.gamma(counts + 1e-300, 2) * (counts > 0) if family == "tweedie" else counts


def row_scores(name, y, linear):
    """Each row's derivative of the log-likelihood in its linear predictors."""
    if name == "multinomial":
        return np.eye(linear.shape[1])[y] - softmax(linear, axis=1)
    if name == "logit":
        return y - expit(linear)
    if name == "probit":
        sign = 2 * y - 1
        return sign * np.exp(norm.logpdf(linear) - norm.logcdf(sign * linear))
    if name == "cloglog":
        hazard = np.exp(linear)
        return np.where(y > 0, hazard * np.exp(-hazard) / -np.expm1(-hazard), -hazard)
    if name == "gaussian":
        return y - linear
    if name == "gamma identity":
        return (y - linear) / linear**2
    if name == "gamma inverse":
        return 1 / linear - y
    mean = np.exp(linear)
    variance = {
        "poisson": mean,
        "negative_binomial": mean + mean**2 / 2,
        "gamma": mean**2,
        "tweedie": mean**1.5,
        "gaussian log": 1,
    }[name]
    return (y - mean) * mean / variance


def violation(
    name, X, y, coef, penalty, l1_ratio, *, weights=None, factors=1, bounds=None, offset=0
):
    """How far standardised slopes, and a bias, are from the optimality conditions."""
    weights = np.ones(len(y)) if weights is None else weights
    weights = weights / weights.sum()
    mean = weights @ X
    deviation = np.sqrt(weights @ (X - mean) ** 2)[:, None]
    scores = row_scores(name, y, coef[0] + X @ coef[1:] + offset).reshape(len(y), -1)
    slopes, size = coef[1:].reshape(X.shape[1], -1), penalty * np.reshape(factors, (-1, 1))
    pull = (X - mean).T @ (weights[:, None] * scores) / deviation
    pull -= size * (1 - l1_ratio) * slopes * deviation
    lower, upper = (np.reshape(side, (-1, 1)) for side in bounds or (-np.inf, np.inf))
    assert ((slopes >= lower) & (slopes <= upper)).all()
    up = np.where(slopes < upper, pull - size * l1_ratio * np.where(slopes < 0, -1, 1), 0)
    down = np.where(slopes > lower, -pull - size * l1_ratio * np.where(slopes > 0, -1, 1), 0)
    return max(up.max(), down.max(), np.abs(weights @ scores).max())
