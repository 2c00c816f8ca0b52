"""A regression for each row's window, on a Polars table. Only ours gives standard errors."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

import leastwise as lw

from ..harness import Case, Contender, Race


def polars_ols(
    table: pl.DataFrame, predictors: list[str], window: int, last: np.ndarray
) -> Contender:
    from polars_ols import RollingKwargs, compute_rolling_least_squares

    # Its Woodbury updates take 3 to 10 times as long at these widths.
    options = RollingKwargs(window_size=window, min_periods=window, use_woodbury=False)
    fit = compute_rolling_least_squares(
        "y", *predictors, add_intercept=True, mode="coefficients", rolling_kwargs=options
    )
    fit = fit.over("series") if "series" in table else fit
    return Contender(
        lambda: table.select(fit),
        lambda result: result[last, 0].struct.unnest().select("const", *predictors).to_numpy(),
    )


def race(n: int, p: int, window: int, series: int, by_date: bool) -> Race:
    rng = np.random.default_rng(0)
    X, predictors = rng.standard_normal((n, p)), [f"x{j}" for j in range(p)]
    y = X @ rng.standard_normal(p) + rng.standard_normal(n)
    table = pl.DataFrame(X, predictors, orient="row").with_columns(y=y)
    options = {}
    if series > 1:
        slow, fast = np.divmod(np.arange(n), series if by_date else n // series)
        table = table.with_columns(series=fast if by_date else slow, day=slow if by_date else fast)
        options = {"panel": "series", "time": "day"}
    last = np.arange(n - 100, n)
    ours = Contender(
        lambda: lw.rolling("y ~ .", table, window=window, **options), lambda fit: fit.coef[last]
    )
    return Race(ours, {"polars-ols": partial(polars_ols, table, predictors, window, last)})


def long_window(window: int) -> Race:
    """Time should not grow with the window."""
    short = race(1_000_000, 4, 250, 1, False).ours
    return Race(race(1_000_000, 4, window, 1, False).ours, {"window 250": lambda: short})


def cases() -> Iterator[Case]:
    for n, p, window, series, by_date, target in [
        (1_000_000, 4, 250, 1, False, 10),
        (1_000_000, 4, 250, 500, False, 10),
        (1_000_000, 4, 250, 500, True, 10),
        (1_000_000, 4, 20, 1, False, 10),
        (1_000_000, 1, 60, 2000, False, 3),
        (200_000, 20, 250, 1, False, 3),
        (1000, 4, 250, 1, False, 3),
    ]:
        panel = f", {series:,} series{' stored by date' * by_date}" * (series > 1)
        name = f"{n:,} × {p}, window {window:,}{panel}"
        yield Case(name, partial(race, n, p, window, series, by_date), target)
    yield Case("1,000,000 × 4, window 100,000", partial(long_window, 100_000), 0.7, tolerance=None)
