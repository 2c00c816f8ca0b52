"""Small panels, and their fits with the dummies written out."""

import numpy as np
import pandas as pd

KINDS = ("random", "chain", "local", "mobility")


def panel(kind="random", rows=600, seed=0, firms=None):
    """Five years of each worker. `kind` says how workers meet firms.

    The numbers are multiples of 2⁻²⁰, so that a shift by 10⁹ is exact.
    """
    rng = np.random.default_rng(seed)
    workers, firms, row = rows // 5, firms or rows // 25, np.arange(rows)
    worker, year = row // 5, row % 5
    moves = (rng.random(rows) < 0.1) | (year == 0)
    firm = {
        "random": rng.integers(0, firms, rows),
        "chain": (row + 2) * firms // (rows + 2),
        "local": np.clip(worker * firms // workers + rng.integers(-2, 3, rows), 0, firms - 1),
        "mobility": rng.integers(0, firms, rows)[np.maximum.accumulate(moves * row)],
    }[kind]
    effect = rng.normal(size=workers)[worker] + rng.normal(size=firms)[firm]
    z, u = rng.normal(size=(2, rows))
    x, v = rng.normal(size=(2, rows)) + effect / 2 + [z + u / 2, 0 * z]
    numbers = {
        "x": x,
        "v": v,
        "z": z,
        "y": x - v / 2 + effect + year / 3 + u,
        "w": rng.uniform(0.2, 3, rows),
    }
    return pd.DataFrame({name: np.round(a * 2**20) / 2**20 for name, a in numbers.items()}).assign(
        count=rng.poisson(np.exp(1 + 0.2 * x + 0.3 * effect)),
        worker=worker,
        firm=firm,
        year=year,
    )


def dummies(table, factors):
    return np.hstack([pd.get_dummies(table[name]).to_numpy(float) for name in factors])


def within(table, columns, factors, weights=None):
    """NumPy's residuals of the columns on the dummies, times the roots of the weights."""
    root = np.sqrt(table[weights].to_numpy())[:, None] if weights else 1
    D, values = dummies(table, factors) * root, table[columns].to_numpy(float) * root
    return values - D @ np.linalg.lstsq(D, values, rcond=1e-10)[0]


def slopes(table, columns, factors, weights=None):
    left = within(table, [*columns, "y"], factors, weights)
    return np.linalg.lstsq(left[:, :-1], left[:, -1])[0]
