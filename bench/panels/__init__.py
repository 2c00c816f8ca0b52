"""Fixed effects and instruments. Every call includes clustered errors."""

from collections.abc import Callable, Iterator
from functools import partial

import pandas as pd

import leastwise as lw

from ..harness import Case, Contender, Race
from . import data, peers

X = "x0 + x1 + x2 + x3 + x4"


def race(table_of: Callable[[], pd.DataFrame], model: str, formula: str, cluster: str) -> Race:
    table = table_of()
    ours = Contender(
        lambda: (fit := getattr(lw, model)(formula, table, cluster=cluster), fit.se)[0].coef
    )
    job = (model, formula, table, cluster)
    return Race(
        ours,
        {
            "fixest": partial(peers.fixest, *job),
            "pyfixest": partial(peers.pyfixest, "MapDemeaner", *job),
            "pyfixest, LSMR": partial(peers.pyfixest, "LsmrDemeaner", *job),
        },
    )


def cases() -> Iterator[Case]:
    def case(name: str, target: float, *job: object) -> Case:
        # The peers' default tolerances leave as few as five digits.
        return Case(name, partial(race, *job), target, tolerance=1e-4)

    random, three = partial(data.workers, "random"), "worker + firm + year"
    yield case("one factor", 8, random, "ols", f"y ~ {X} | worker", "worker")
    yield case("two factors", 8, random, "ols", f"y ~ {X} | worker + year", "worker")
    instrumented = "y ~ x1 + x2 + x3 + x4 | worker + year | x0 ~ z"
    yield case("iv, two factors", 8, random, "iv", instrumented, "worker")
    for kind in data.KINDS:
        table, target = partial(data.workers, kind), 3 if kind == "random" else 5
        yield case(f"three factors, {kind}", target, table, "ols", f"y ~ {X} | {three}", "worker")
    yield case(
        "Poisson, two factors", 4, random, "poisson", f"count ~ {X} | worker + year", "worker"
    )
    yield case("Poisson, three factors", 2, random, "poisson", f"count ~ {X} | {three}", "worker")
    delays = "arr_delay ~ dep_delay + air_time | carrier + tailnum + dest^month"
    yield case("flights", 2, data.flights, "ols", delays, "tailnum")
    trade = "trade ~ rta | pair + exporter^year + importer^year"
    yield case("gravity", 2, data.gravity, "poisson", trade, "pair")
    small = partial(data.workers, "random", 500)
    yield case("500 rows", 2, small, "ols", f"y ~ {X} | worker + year", "worker")

    def shuffled() -> pd.DataFrame:
        return random().sample(frac=1, random_state=0).reset_index(drop=True)

    yield case("two factors, shuffled", 2, shuffled, "ols", f"y ~ {X} | worker + year", "worker")
