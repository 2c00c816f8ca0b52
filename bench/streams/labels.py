"""How time grows where each short batch brings new labels. Run `python -m bench.streams.labels`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import leastwise as lw

from ..harness import Contender, markdown_table, measure, milliseconds

SIZES = 250_000, 2_000_000
BATCH = 2_000
MOST_GROWTH = 12  # for eight times the rows, labels and batches


def jobs(n: int) -> dict[str, Callable[[], Any]]:
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(n, 2)), columns=["y", "x"])
    table["id"], table["t"] = np.divmod(np.arange(n), 10)
    batches = partial(iter, [table[first : first + BATCH] for first in range(0, n, BATCH)])
    fit = partial(lw.ols, "y ~ x", batches)
    absorbed, grouped = lw.ols("y ~ x | id + t", table), lw.ols("y ~ x", table[10:], by="id")
    return {
        "fixed effects": lambda: lw.ols("y ~ x | id + t", batches, cluster="id").se,
        "their e_out": lambda: absorbed.e_out(batches).value,
        "clusters": lambda: fit(cluster="id").se,
        "groups, HC1": lambda: fit(by="id", se="HC1").se,
        "groups, HAC": lambda: fit(by="id", se="HAC", time="t").se,
        "their predictions": lambda: np.concatenate(list(grouped.predict(batches, unseen="nan"))),
        "lags": lambda: lw.ols("y ~ lag(x)", batches, time="t", panel="id").coef,
    }


def main() -> None:
    small, large = (
        {name: measure(Contender(job), 0.5)[0] for name, job in jobs(n).items()} for n in SIZES
    )
    heads = ["Job", *(f"{n:,} rows, ms" for n in SIZES), f"Growth (target: under {MOST_GROWTH}×)"]
    rows = (
        [job, milliseconds(small[job]), milliseconds(large[job]), f"{large[job] / small[job]:.1f}×"]
        for job in small
    )
    print(markdown_table(heads, rows))


if __name__ == "__main__":
    main()
