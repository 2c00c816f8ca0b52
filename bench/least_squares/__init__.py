"""`ols` and `predict` on arrays, in both memory orders."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import leastwise as lw

from ..harness import Case, Contender, Race
from . import peers

FAST = ("normal equations", "sklearnex")
SHAPES = [
    (100, 3, 1.5, ("lstsq",)),
    (1_000, 10, 5, ("lstsq",)),
    (100_000, 20, 3, FAST),
    (2_000_000, 8, 3, FAST),
    (1_000_000, 32, 3, FAST),
    (200_000, 100, 1.8, FAST),
    (50_000, 500, 1.15, FAST),
    (10_000, 2_000, 1.15, FAST),
]


def make_rows(
    n: int, p: int, order: str, nearly_dependent: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(n + p)
    X = rng.standard_normal((n, p)) if order == "C" else rng.standard_normal((p, n)).T
    if nearly_dependent:
        X[:, -1] = X[:, 0] + 1e-6 * X[:, -1]
    y = X @ rng.standard_normal(p) + rng.standard_normal(n)
    # On centred data, the peers that fit no bias find the same slopes with less work than we do.
    X -= X.mean(axis=0)
    return X, y - y.mean()


def fitting(n: int, p: int, order: str, nearly_dependent: bool = False) -> Race:
    X, y = make_rows(n, p, order, nearly_dependent)
    ours = Contender(lambda: lw.ols(X, y), lambda fit: fit.coef[1:])
    return Race(ours, {name: partial(peer, X, y) for name, peer in peers.ALL.items()})


def predicting(n: int, p: int, order: str) -> Race:
    X, y = make_rows(n, p, order)
    fit = lw.ols(X, y)
    b, w = fit.coef[0], fit.coef[1:]
    return Race(
        Contender(lambda: fit.predict(X)), {"X @ w + b": lambda: Contender(lambda: X @ w + b)}
    )


def cases() -> Iterator[Case]:
    for n, p, target, rivals in SHAPES:
        for order in "CF":
            yield Case(f"ols {n:,} × {p:,} {order}", partial(fitting, n, p, order), target, rivals)
    for order in "CF":
        race = partial(fitting, 1_000_000, 32, order, nearly_dependent=True)
        yield Case(f"ill-conditioned 1,000,000 × 32 {order}", race, 10, ("lstsq",), 1e-6)
    for n, p, *_ in SHAPES:
        for order in "CF":
            yield Case(f"predict {n:,} × {p:,} {order}", partial(predicting, n, p, order), 1)
