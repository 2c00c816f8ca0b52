"""Sandwich covariances, cross-validation, diagnostics and GLS."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import leastwise as lw

from ..harness import Case, Contender, Race
from ..least_squares import make_rows
from . import peers


def errors(kind: str, n: int, p: int, order: str) -> Race:
    X, y = make_rows(n, p, order)
    groups = np.random.default_rng(0).integers(0, [n // 100 + 10, 50], (n, 2)).T.copy()
    options = {
        "HC3": {"se": "HC3"},
        "HAC": {"se": "HAC", "lags": peers.LAGS},
        "cluster": {"cluster": groups[0]},
        "two-way": {"cluster": list(groups)},
    }[kind]
    rivals = {"statsmodels": partial(peers.statsmodels_errors, kind, X, y, groups)}
    if kind != "HAC":
        rivals["pyfixest"] = partial(peers.pyfixest_errors, kind, X, y, groups)
    return Race(Contender(lambda: lw.ols(X, y, **options).se), rivals)


def validating(folds: int | str, n: int, p: int, order: str) -> Race:
    X, y = make_rows(n, p, order)
    ours = Contender(lambda: lw.cross_validate(lw.ols, X, y, folds=folds).value)
    return Race(ours, {"one ols": lambda: Contender(lambda: lw.ols(X, y).e_in)})


def diagnosing(n: int, p: int) -> Race:
    X, y = make_rows(n, p, "C")
    ours = Contender(lambda: lw.ols(X, y).diagnostics(X, y).cooks_distance)
    return Race(ours, {"statsmodels": partial(peers.statsmodels_cooks_distance, X, y)})


def serial(n: int, p: int, order: str) -> Race:
    from scipy.signal import lfilter

    X, y = make_rows(n, p, order)
    y = X.sum(axis=1) + lfilter([1], [1, -0.7], np.random.default_rng(1).standard_normal(n))
    ours = Contender(lambda: lw.gls(X, y, covariance=lw.AR1()).coef[1:])
    return Race(ours, {"statsmodels": partial(peers.statsmodels_glsar, X, y)})


def panel_errors(se: str, firms: int, days: int) -> Race:
    X, y = make_rows(firms * days, 5, "F")
    day, firm = np.divmod(np.arange(firms * days), firms)
    options = {"se": se, "lags": peers.LAGS, "time": day, "panel": firm}
    ours = Contender(lambda: lw.ols(X, y, **options).se)
    return Race(ours, {"pyfixest": partial(peers.pyfixest_panel, se, X, y, day, firm)})


def known(n: int, p: int) -> Race:
    X, y = make_rows(n, p, "C")
    covariance = 1 / (1 + np.abs(np.subtract.outer(np.arange(n), np.arange(n))))
    ours = Contender(lambda: lw.gls(X, y, covariance=covariance).coef)
    return Race(ours, {"statsmodels": partial(peers.statsmodels_gls, X, y, covariance)})


def cases() -> Iterator[Case]:
    for n, p, order in [(200_000, 50, "C"), (200_000, 50, "F"), (1_000, 10, "C")]:
        shape, large = f"{n:,} × {p} {order}", n > 1_000
        for kind in ("HC3", "cluster"):
            race = partial(errors, kind, n, p, order)
            yield Case(f"{kind} {shape}", race, 8 if large else 2, ("pyfixest",) if large else ())
        for kind in ("two-way", "HAC"):
            yield Case(f"{kind} {shape}", partial(errors, kind, n, p, order), 2)
        # These may take 4 and 2 times as long as one fit.
        for name, folds, target in (("leave-one-out", "loo", 0.25), ("10-fold", 10, 0.5)):
            race = partial(validating, folds, n, p, order)
            yield Case(f"{name} {shape}", race, target if large else None, tolerance=None)
        if order == "C":
            yield Case(f"diagnostics {shape}", partial(diagnosing, n, p), 2)
    for se in ("HAC", "driscoll-kraay"):
        yield Case(f"{se} 500 series × 2,000 days × 5", partial(panel_errors, se, 500, 2000), 2)
    # GLSAR drops the first row and estimates ρ by moments, so it agrees only to sampling error.
    for n, p, order, target in [
        (1_000_000, 5, "C", 15),
        (1_000_000, 5, "F", 15),
        (1_000, 10, "C", 2),
    ]:
        race = partial(serial, n, p, order)
        yield Case(f"AR(1) {n:,} × {p} {order}", race, target, tolerance=10 / n)
    yield Case("known covariance 2,000 × 10", partial(known, 2_000, 10), 2)
