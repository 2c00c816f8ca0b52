"""Designs of numbers, factors and words, as sparse matrices."""

import numpy as np
from scipy import sparse


def one_hot(codes, count):
    return sparse.eye(count, format="csr")[codes]


def mixed(rows=600, levels=20, seed=0):
    """Two full columns, a factor and ten sparse columns, with a linear predictor of them."""
    rng = np.random.default_rng(seed)
    codes = rng.permutation(np.arange(rows) % levels)
    thin = rng.normal(1, 1, (rows, 10)) * (rng.random((rows, 10)) < 0.15)
    blocks = [rng.normal(size=(rows, 2)), one_hot(codes, levels)[:, 1:], thin]
    X = sparse.csr_array(sparse.hstack([sparse.csr_matrix(block) for block in blocks]))
    return X, X @ rng.normal(0, 0.3, X.shape[1]), rng


def words(rows=150, columns=4200, length=40, seed=0):
    """More columns than a Gram is formed for, with Zipf frequencies."""
    rng = np.random.default_rng(seed)
    chances = 1 / np.arange(1, columns + 1)
    drawn = rng.choice(columns, rows * length, p=chances / chances.sum())
    places = (np.repeat(np.arange(rows), length), drawn)
    X = sparse.csr_array((rng.random(len(drawn)) + 0.5, places), (rows, columns))
    return X, X[:, :30] @ rng.normal(size=30) + rng.normal(size=rows) + 5, rng


def assert_close(found, expected, tolerance=1e-10):
    """Normwise, with NaN in the same places."""
    found, expected = np.asarray(found, float), np.asarray(expected, float)
    np.testing.assert_allclose(found, expected, 0, tolerance * np.nanmax(np.abs(expected)))
