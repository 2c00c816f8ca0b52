"""Rows in batches. `python -m bench.streams.parquet` measures a data set's time and memory."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import leastwise as lw

from ..harness import Case, Contender, Race
from ..reweighted import make_rows
from ..tables import LIBRARIES, make_table
from . import peers

SIZES = [(200, 5, 4), (20_000, 10, 4), (2_000_000, 20, 20)]  # rows, columns, batches


def batches_of(model: str, n: int, p: int, count: int) -> peers.Batches:
    X, y = make_rows(model, n, p, "C")
    return list(zip(np.split(X, count), np.split(y, count), strict=True))


def on_dask(n: int, p: int, chunk: int) -> Race:
    import dask.array

    X, y = make_rows("ols", n, p, "C")
    X, y = dask.persist(dask.array.from_array(X, (chunk, p)), dask.array.from_array(y, chunk))
    ours = Contender(lambda: lw.ols(X, y, intercept=False).coef)
    lstsq = Contender(lambda: dask.array.linalg.lstsq(X, y)[0].compute())
    gram = Contender(lambda: np.linalg.solve(*dask.compute(X.T @ X, X.T @ y)))
    return Race(ours, {"dask lstsq": lambda: lstsq, "dask normal equations": lambda: gram})


def against_memory(n: int, p: int, count: int) -> Race:
    batches = batches_of("ols", n, p, count)
    X, y = peers.collect(batches)
    in_memory = Contender(lambda: lw.ols(X, y).coef)
    return Race(Contender(lambda: lw.ols(batches).coef), {"in memory": lambda: in_memory})


def fitting(model: str, n: int, p: int, count: int) -> Race:
    batches = batches_of(model, n, p, count)
    options = {"components": p // 2} if model == "pcr" else {}
    ours = partial(getattr(lw, model), batches, **options)
    rivals = peers.of(model, batches, ours())
    return Race(Contender(ours, lambda fit: fit.predict(batches[0][0])), rivals)


def with_formula(library: str, n: int, p: int, count: int, options: dict[str, str]) -> Race:
    frame, numeric = make_table(n, p, 8)
    frame["firm"] = np.random.default_rng(0).integers(n // 10, size=n)
    frames = [frame[first : first + n // count] for first in range(0, n, n // count)]
    tables = list(map(LIBRARIES[library], frames))
    ours = Contender(lambda: lw.ols(f"{numeric} + g", tables, **options), lambda f: f.se[1 : p + 1])
    return Race(ours, peers.of_formula(numeric, frames, options.get("cluster")))


def cases() -> Iterator[Case]:
    race = partial(on_dask, 4_000_000, 32, 100_000)
    yield Case("Dask array 4,000,000 × 32", race, 20, ("dask lstsq",))
    yield Case("20 batches of 100,000 × 32", partial(against_memory, 2_000_000, 32, 20), 0.77)
    for model in "ols", "ridge", "lasso", "elastic_net", "pcr", "bayes", "logistic", "poisson":
        for n, p, count in SIZES:
            race = partial(fitting, model, n, p, count)
            yield Case(f"{model} {n:,} × {p} in {count} batches", race, 2, tolerance=1e-6)
    for name, options in {"formula": {}, "clustered": {"cluster": "firm"}}.items():
        for n, p, count in SIZES:
            race = partial(with_formula, "pandas", n, p, count, options)
            yield Case(
                f"{name} {n:,} × ({p} + 8 levels) in {count} frames", race, 2, tolerance=1e-5
            )
