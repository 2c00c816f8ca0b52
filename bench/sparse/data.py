"""Seeded designs of categories and of words."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse


def factors(model: str, rows: int, levels: tuple[int, ...]) -> tuple[pd.DataFrame, Any]:
    """Return ten numbers, the factors and y as a table, and the same columns in CSR form."""
    rng = np.random.default_rng(rows)
    numbers = rng.standard_normal((rows, 10))
    table = pd.DataFrame(numbers, columns=[f"x{j}" for j in range(10)])
    linear, blocks = 0.5 + numbers @ rng.standard_normal(10) / 6, [sparse.csr_array(numbers)]
    for k, count in enumerate(levels):
        codes = rng.permutation(np.arange(rows) % count)
        table[f"f{k}"] = pd.Categorical.from_codes(codes, [f"{i:06}" for i in range(count)])
        linear += 0.3 * rng.standard_normal(count)[codes]
        blocks.append(sparse.eye(count, format="csr")[codes][:, 1:])
    if model == "logistic":
        table["y"] = (rng.logistic(size=rows) < linear).astype(float)
    elif model == "poisson":
        table["y"] = rng.poisson(np.exp(linear)).astype(float)
    else:
        table["y"] = linear + rng.standard_normal(rows)
    return table, sparse.csr_matrix(sparse.hstack(blocks))


@cache
def text(rows: int = 50_000, words: int = 50_000) -> tuple[Any, np.ndarray]:
    """Return tf-idf rows of about 50 distinct words with Zipf frequencies, and a response."""
    from sklearn.feature_extraction.text import TfidfTransformer

    rng, length = np.random.default_rng(rows), 60
    chances = 1 / np.arange(1, words + 1)
    drawn = rng.permutation(words)[rng.choice(words, rows * length, p=chances / chances.sum())]
    places = (np.repeat(np.arange(rows), length), drawn)
    counts = sparse.csr_matrix((np.ones(len(drawn)), places), (rows, words))
    X = TfidfTransformer().fit_transform(counts)
    X.sort_indices()
    signal = X @ (rng.standard_normal(words) * (rng.random(words) < 0.1))
    return X, signal / signal.std() + 0.5 * rng.standard_normal(rows)
