"""`bs` and `ns`: B-splines and natural cubic splines, in the bases that R uses."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ... import _core
from ..._types import Floats
from ...saving import saved
from .transform import State, Transform, whole_number


@dataclass(frozen=True)
class Distribution:
    """Ascending distinct values and their counts. No smaller summary gives exact quantiles."""

    values: Floats
    counts: Floats

    @classmethod
    def of(cls, x: Floats, counts: Floats | None) -> "Distribution":
        if counts is None:
            values = np.sort(x)
            if (differs := values[1:] != values[:-1]).all():
                return cls(values, np.broadcast_to(1.0, len(x)))
            ends = np.append(np.flatnonzero(differs), len(x) - 1)
            return cls(values[ends], np.diff(ends, prepend=-1.0))
        values, positions = np.unique(x, return_inverse=True)
        return cls(values, np.asarray(np.bincount(positions, counts), np.float64))

    def __add__(self, other: "Distribution") -> "Distribution":
        return self.of(np.r_[self.values, other.values], np.r_[self.counts, other.counts])

    def cuts(self, parts: int) -> Floats:
        """The quantiles at 1/parts, 2/parts, ..., interpolated as R and NumPy do by default."""
        ends = np.cumsum(self.counts)
        rank, rest = np.divmod((ends[-1] - 1) * np.arange(1, parts), parts)
        below = self.values[np.searchsorted(ends, rank, "right")]
        above = self.values[np.searchsorted(ends, np.ceil(rank + rest / parts), "right")]
        return np.asarray(below + (above - below) * (rest / parts))


@saved("spline", "degree knots")
class Spline(State):
    """B-splines without the first. Past the outer knots, the end pieces continue."""

    degree: int
    knots: tuple[float, ...]  # the outer two included, once each

    @property
    def width(self) -> int:
        return len(self.knots) + self.degree - 2

    def apply(self, x: Floats) -> list[Floats]:
        knots = self.knots[:1] * self.degree + self.knots + self.knots[-1:] * self.degree
        return list(_core.evaluate_splines(x, knots, self.degree).T)

    def slopes(self, x: Floats) -> list[Floats]:
        return self._differences(x, np.diff(np.unique(self.knots)).min())


@saved("natural_spline", "knots")
class NaturalSpline(State):
    """The cubic splines that have no curvature at the outer knots, and are straight past them."""

    knots: tuple[float, ...]  # the outer two included, once each

    @property
    def width(self) -> int:
        return len(self.knots) - 1

    def apply(self, x: Floats) -> list[Floats]:
        low, high = self.knots[0], self.knots[-1]
        knots = np.array([low] * 3 + [*self.knots] + [high] * 3)
        # A derivative's coefficients are differences of the spline's (de Boor 1978, chapter X).
        ends = [_end_derivatives(knots), _end_derivatives(-knots[::-1])[:, ::-1] * [[-1], [1]]]
        slopes, curvatures = np.stack(ends, axis=1)[:, :, 1:] + 0.0
        free = np.linalg.qr(curvatures.T, "complete").Q[:, 2:]
        inside = np.clip(x, low, high)
        columns = free.T @ _core.evaluate_splines(inside, knots.tolist(), 3).T
        for slope, beyond in zip(slopes @ free, (x < low, x > high), strict=True):
            columns[:, beyond] += np.outer(slope, x[beyond] - inside[beyond])
        return list(columns)

    def slopes(self, x: Floats) -> list[Floats]:
        return self._differences(x, np.diff(np.unique(self.knots)).min())


def _end_derivatives(knots: Floats) -> Floats:
    """The slope of each cubic B-spline at the first knot, and a multiple of its curvature there."""
    near, far = knots[4] - knots[0], knots[5] - knots[0]
    derivatives = np.zeros((2, len(knots) - 4))
    derivatives[:, :3] = [-3 / near, 3 / near, 0], [1, -1 - near / far, near / far]
    return derivatives


class BSplines(Transform):
    """`df` columns with knots at quantiles, or the given inner `knots`."""

    is_basis = True

    def __init__(self, df: Any = None, knots: Any = None, degree: Any = 3, bounds: Any = None):
        self.degree = whole_number("degree", degree, 1, 10)
        if df is not None and knots is not None:
            raise ValueError("df and knots cannot both be given")
        self.pieces = 1 if df is None else whole_number("df", df, degree, 1000) - degree + 1
        self.knots = _ascending("knots", () if knots is None else knots)
        self.bounds = None if bounds is None else _ascending("bounds", bounds)
        if self.bounds is not None and len(self.bounds) != 2:
            raise ValueError("bounds must be a list of two numbers")
        self.keeps_span = self.pieces == 1
        self.learns = self.pieces > 1 or self.bounds is None

    def summarize(self, x: Floats, counts: Floats | None) -> Distribution:
        if self.pieces == 1:
            return Distribution.of(np.array([x.min(), x.max()]), None)
        return Distribution.of(x, counts)

    def finish(self, summary: Distribution) -> State:
        return Spline(degree=self.degree, knots=self.place_knots(summary))

    def place_knots(self, summary: Distribution) -> tuple[float, ...]:
        """Return the inner knots between the outer two."""
        low, high = self.bounds or summary.values[[0, -1]].tolist()
        if low == high:
            raise ValueError("its argument is constant")
        inner = self.knots
        if self.pieces > 1:
            within = slice(
                summary.values.searchsorted(low), summary.values.searchsorted(high, "right")
            )
            inside = Distribution(summary.values[within], summary.counts[within])
            if not len(inside.values):
                raise ValueError("no value lies within the bounds")
            inner = tuple(inside.cuts(self.pieces).tolist())
            if inner[0] <= low or inner[-1] >= high:
                # Ties have put a knot on a bound, where it would add nothing.
                distinct = np.union1d(inside.values, [low, high])
                inner = tuple(Distribution.of(distinct, None).cuts(self.pieces).tolist())
        if inner and not low < inner[0] <= inner[-1] < high:
            advice = "Lower df, or give knots" if self.pieces > 1 else "Move it, or give bounds"
            stray = inner[0] if inner[0] <= low else inner[-1]
            raise ValueError(
                f"the knot at {stray:g} is not strictly between {low:g} and {high:g}. {advice}"
            )
        return (low, *inner, high)


class NaturalSplines(BSplines):
    """`df` columns with `df - 1` knots at quantiles, or the given inner `knots`."""

    def __init__(self, df: Any = None, knots: Any = None, bounds: Any = None):
        # These have as many columns as straight pieces between the same knots would.
        super().__init__(df, knots, 1, bounds)
        self.keeps_span &= self.bounds is not None or not self.knots

    def finish(self, summary: Distribution) -> State:
        return NaturalSpline(knots=self.place_knots(summary))


def _ascending(name: str, values: Any) -> tuple[float, ...]:
    values = values if type(values) is tuple else (values,)
    if not all(type(value) in (int, float) and np.isfinite(float(value)) for value in values):
        raise ValueError(f"{name} must be a list of numbers")
    return tuple(sorted(map(float, values)))
