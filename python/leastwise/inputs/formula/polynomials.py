"""`center`, `scale` and `poly`, which all rest on the polynomials orthogonal over the rows."""

from dataclasses import dataclass, replace
from math import sqrt
from typing import Any

import numpy as np

from ... import _core
from ..._types import Floats
from ...saving import saved
from .transform import State, Transform, whole_number


@dataclass(frozen=True)
class Recurrence:
    """The orthonormal polynomials b[k] p[k+1] = (u − a[k]) p[k] − b[k−1] p[k−1], with p[0] = 1.

    Here u = (x − origin) / unit, so that neither an offset nor a scale costs digits.
    """

    count: float
    origin: float
    unit: float
    a: tuple[float, ...]
    b: tuple[float, ...]  # one fewer than `a`, and fewer than `degree` if the values run out
    degree: int
    distinct: frozenset[float]  # up to degree + 1 of the values

    def __add__(self, other: "Recurrence") -> "Recurrence":
        """Merge through each side's Gauss quadrature, which has the same moments as its rows."""
        nodes, counts = [], []
        for part in (self, other):
            jacobi = np.diag(part.a) + np.diag(part.b, -1)
            roots, vectors = np.linalg.eigh(jacobi)  # Golub and Welsch 1969
            nodes.append((part.origin - self.origin) + roots * part.unit)
            counts.append(part.count * vectors[0] ** 2)
        distinct = frozenset(sorted(self.distinct | other.distinct)[: self.degree + 1])
        offsets, weights = np.concatenate(nodes), np.concatenate(counts)
        return replace(_stieltjes(offsets, weights, 0.0, self.degree, distinct), origin=self.origin)


def _recurrence(x: Floats, counts: Floats | None, degree: int) -> Recurrence:
    distinct = set(x[: 16 * (degree + 1)].tolist())
    if len(distinct) <= degree:
        distinct = set(np.unique(x)[: degree + 1].tolist())
    kept = frozenset(sorted(distinct)[: degree + 1])
    # The median of a few rows is near the bulk of them, and subtracting it is often exact.
    sample = np.sort(x[:: len(x) // 64 + 1])
    origin = float(sample[len(sample) // 2])
    return _stieltjes(x, counts, origin, degree, kept)


def _stieltjes(
    x: Floats, counts: Floats | None, origin: float, degree: int, distinct: frozenset[float]
) -> Recurrence:
    count = float(len(x) if counts is None else counts.sum())
    unit, a, b = _core.find_recurrence(
        x, x[:0] if counts is None else counts, origin, len(distinct) - 1
    )
    return Recurrence(count, origin, unit, tuple(a.tolist()), tuple(b.tolist()), degree, distinct)


@saved("standardised", "origin shift divisor")
class Standardised(State):
    """(x − origin − shift) / divisor."""

    origin: float
    shift: float
    divisor: float

    def apply(self, x: Floats) -> list[Floats]:
        result = x - self.origin
        result -= self.shift
        result /= self.divisor
        return [result]

    def slopes(self, x: Floats) -> list[Floats]:
        return [np.broadcast_to(1 / self.divisor, x.shape)]


@saved("orthogonal_polynomials", "count origin unit a b")
class OrthogonalPolynomials(State):
    """p[1], p[2], ... of a `Recurrence`, scaled to unit length over the training rows."""

    count: float
    origin: float
    unit: float
    a: tuple[float, ...]
    b: tuple[float, ...]

    @property
    def width(self) -> int:
        return len(self.b)

    def apply(self, x: Floats) -> list[Floats]:
        first = 1 / sqrt(self.count)
        return list(_core.evaluate_polynomials(x, self.origin, self.unit, self.a, self.b, first).T)

    def slopes(self, x: Floats) -> list[Floats]:
        return self._differences(x, self.unit * min(self.b))


@saved("powers", "degree")
class Powers(State):
    """x, x², ... as they are."""

    degree: int

    @property
    def width(self) -> int:
        return self.degree

    def apply(self, x: Floats) -> list[Floats]:
        return [x**k for k in range(1, self.degree + 1)]

    def slopes(self, x: Floats) -> list[Floats]:
        return [k * x ** (k - 1) for k in range(1, self.degree + 1)]


class Center(Transform):
    """Subtracts the mean."""

    def summarize(self, x: Floats, counts: Floats | None) -> Recurrence:
        return _recurrence(x, counts, 0)

    def finish(self, summary: Recurrence) -> State:
        return Standardised(origin=summary.origin, shift=summary.a[0] * summary.unit, divisor=1.0)


class Scale(Transform):
    """Subtracts the mean and divides by the sample standard deviation."""

    def summarize(self, x: Floats, counts: Floats | None) -> Recurrence:
        return _recurrence(x, counts, 1)

    def finish(self, summary: Recurrence) -> State:
        if not summary.b:
            raise ValueError("its argument is constant")
        deviation = summary.b[0] * sqrt(summary.count / (summary.count - 1)) * summary.unit
        shift = summary.a[0] * summary.unit
        return Standardised(origin=summary.origin, shift=shift, divisor=deviation)


class Poly(Transform):
    """Orthogonal polynomials as in R, or with `raw` plain powers."""

    is_basis = True

    def __init__(self, degree: Any = 1, raw: Any = False) -> None:
        self.degree = whole_number("degree", degree, 1, 25)
        if type(raw) is not bool:
            raise ValueError("raw must be True or False")
        self.learns = not raw

    def summarize(self, x: Floats, counts: Floats | None) -> Recurrence:
        return _recurrence(x, counts, self.degree if self.learns else 0)

    def finish(self, summary: Recurrence) -> State:
        if not self.learns:
            return Powers(degree=self.degree)
        if len(summary.b) < self.degree:
            raise ValueError(
                f"degree {self.degree} needs {self.degree + 1} different values, but there "
                f"are {len(summary.b) + 1}"
            )
        return OrthogonalPolynomials(
            count=summary.count,
            origin=summary.origin,
            unit=summary.unit,
            a=summary.a[:-1],
            b=summary.b,
        )
