"""One regression for each group, on a Polars table."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

import leastwise as lw

from ..harness import Case, Contender, Race


def polars_ols(table: pl.DataFrame, predictors: list[str]) -> Contender:
    from polars_ols import OLSKwargs, compute_least_squares

    options = OLSKwargs(solve_method="chol")
    fit = compute_least_squares(
        "y", *predictors, add_intercept=True, mode="coefficients", ols_kwargs=options
    )

    def coefficients(result: pl.DataFrame) -> np.ndarray:
        column = result.sort("group")[:, 1]
        column = column.explode() if column.dtype == pl.List else column
        return column.struct.unnest().select("const", *predictors).to_numpy()

    return Contender(lambda: table.group_by("group").agg(fit), coefficients)


def race(n: int, p: int, groups: int, shuffled: bool, se: str = "classical") -> Race:
    rng = np.random.default_rng(0)
    X, labels = rng.standard_normal((n, p)), np.arange(n) * groups // n
    if shuffled:
        rng.shuffle(labels)
    y = (X * rng.standard_normal((groups, p))[labels]).sum(axis=1) + rng.standard_normal(n)
    predictors = [f"x{j}" for j in range(p)]
    table = pl.DataFrame(X, predictors, orient="row").with_columns(y=y, group=labels)
    ours = Contender(lambda: lw.ols("y ~ .", table, by="group", se=se), lambda fits: fits.coef)
    return Race(ours, {"polars-ols": partial(polars_ols, table, predictors)})


def cases() -> Iterator[Case]:
    for n, p, groups, target in [
        (1_000_000, 5, 10_000, 25),
        (200, 2, 5, 1),
        (20_000, 8, 100, 2),
        (2_000_000, 10, 20, 2),
    ]:
        for shuffled in (False, True):
            name = f"{groups:,} groups in {n:,} × {p}, {'shuffled' if shuffled else 'sorted'}"
            yield Case(name, partial(race, n, p, groups, shuffled), target)
    # The peer gives no errors.
    for se in ("HC1", "HAC"):
        yield Case(
            f"10,000 groups in 1,000,000 × 5, {se}", partial(race, 10**6, 5, 10_000, False, se), 10
        )
