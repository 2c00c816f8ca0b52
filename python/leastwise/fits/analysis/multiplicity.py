"""P-values and intervals that hold for a family of pairwise comparisons together."""

import math

import numpy as np

from ..._types import Floats

ADJUSTMENTS = ("tukey", "holm", "bonferroni", "sidak", "none")


def describe_adjustment(adjust: str, has_tests: bool) -> str:
    """Begin a sentence on what was done to the intervals, and to any p-values."""
    if adjust == "holm" and has_tests:
        return "P-values have Holm's adjustment, and intervals Bonferroni's,"
    name = "Bonferroni" if adjust == "holm" else adjust.capitalize()
    done = "are not adjusted" if adjust == "none" else f"have {name}'s adjustment"
    return f"{'P-values and intervals' if has_tests else 'Intervals'} {done}"


def adjusted_pvalues(
    adjust: str, pvalues: Floats, statistics: Floats, count: int, df: float | None
) -> Floats:
    """Adjust a family's p-values, of which `count` are not NaN."""
    if adjust == "none" or df is None:
        return pvalues
    if adjust == "tukey":
        tails = [range_tail(abs(t) * math.sqrt(2), _means(count), df) for t in statistics]
        return np.asarray(np.clip(tails, pvalues, np.minimum(count * pvalues, 1)))
    if adjust == "sidak":
        with np.errstate(divide="ignore"):
            return np.asarray(-np.expm1(count * np.log1p(-pvalues)))
    if adjust == "bonferroni":
        return np.minimum(count * pvalues, 1)
    order = np.argsort(pvalues)
    steps = np.maximum.accumulate((count - np.arange(len(order))) * pvalues[order])
    return np.asarray(np.minimum(steps, 1)[np.argsort(order)])


def adjusted_level(adjust: str, level: float, count: int, df: float | None) -> float:
    """The coverage that each of `count` intervals needs, for all to hold at `level`."""
    if adjust != "tukey":
        levels = {"none": level, "sidak": level ** (1 / count)}
        return float(levels.get(adjust, 1 - (1 - level) / count))
    from scipy.optimize import brentq
    from scipy.special import stdtr

    df = math.inf if df is None else df
    log_q = brentq(lambda x: range_tail(math.exp(x), _means(count), df) - (1 - level), -30, 40)
    return float(1 - 2 * stdtr(df, -math.exp(log_q) / math.sqrt(2)))


def _means(pairs: int) -> float:
    return (1 + math.sqrt(1 + 8 * pairs)) / 2


def range_tail(q: float, means: float, df: float) -> float:
    """The chance that the studentised range of so many normal means exceeds `q`.

    SciPy's takes a hundred times as long, and subtracts from 1, which leaves no digits in the tail.
    This is the trapezoid rule, over the largest mean and the logarithm of the deviation.
    """
    from scipy.special import ndtr

    if not 0 < q < 1e150:
        return float(np.heaviside(1 - q, 1))
    deviations, shares = np.ones(1), np.ones(1)
    if df < 1e9:
        peak, width = -math.log1p(q * q / (2 * df)) / 2, 1 / math.sqrt(2 * df)
        step, left = min(width, 0.2) / 2, 8 * width + 30 / df
        # More means move the peak towards that of the deviation's own density, which is at 0.
        logs = np.arange(peak - left, min(peak + 16 * width, 0) + 8 * width, step)
        whole = np.arange(-left, 8 * width, step)
        shares = np.exp(df * (logs - np.expm1(2 * logs) / 2))
        shares /= np.exp(df * (whole - np.expm1(2 * whole) / 2)).sum()
        deviations = np.exp(logs)
    ranges = np.minimum(q * deviations, 80)[:, None]
    z = ranges / 2 + np.arange(-8, 8, 0.2)
    below = ndtr(z)
    with np.errstate(divide="ignore"):
        beyond = -np.expm1((means - 1) * np.log1p(-np.minimum(ndtr(z - ranges) / below, 1)))
    densities = means * np.exp(-z * z / 2) / math.sqrt(2 * math.pi) * below ** (means - 1)
    return float(shares @ (densities * beyond).sum(axis=1) * 0.2)
