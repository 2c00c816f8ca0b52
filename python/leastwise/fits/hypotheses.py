"""Wald tests of linear restrictions."""

import math
from typing import Any

import numpy as np

from .. import _core
from .._record import ArrayRecord
from .._types import Array, Floats
from ..saving import saved

_CANCELLED = 2.0**-46  # a difference this small beside its operands is rounding


@saved("hypothesis_test", "statistic pvalue df df_resid")
class HypothesisTest(ArrayRecord):
    """An F test or, where `df_resid` is infinite, a χ² test. Many responses give arrays."""

    statistic: Any
    pvalue: Any
    df: int
    """The number of independent restrictions."""
    df_resid: float = math.inf

    def __repr__(self) -> str:
        return "; ".join(self.lines())

    def lines(self) -> list[str]:
        """Describe the result for each response."""
        name = f"χ²({self.df})" if math.isinf(self.df_resid) else f"F({self.df}, {self.df_resid})"
        pairs = zip(np.atleast_1d(self.statistic), np.atleast_1d(self.pvalue), strict=True)
        return [f"{name} = {statistic:.6g}, {_describe(pvalue)}" for statistic, pvalue in pairs]


def _describe(pvalue: float) -> str:
    return "p < 1e-300" if pvalue < 1e-300 else f"p = {pvalue:.3g}"


def refer(squares: Any, df: int, df_resid: float = math.inf) -> HypothesisTest:
    """Refer a sum of `df` squared standard scores to its distribution."""
    from scipy.special import chdtrc, fdtrc

    if math.isinf(df_resid):
        return HypothesisTest(statistic=squares, pvalue=chdtrc(df, squares), df=df)
    f = squares / df
    return HypothesisTest(statistic=f, pvalue=fdtrc(df, df_resid, f), df=df, df_resid=df_resid)


def wald_test(
    solution: _core.Solution,
    meat: Floats | None,
    scale: Array,
    df_resid: float,
    matrix: Floats,
    target: Floats,
) -> HypothesisTest:
    """Test matrix · coef = target. It is NaN where the covariance cannot support the test.

    The covariance is scale² · root · meat · rootᵀ, and the result has the shape of `scale`.
    """
    coef, root = solution.coef, solution.root
    if len(coef) > len(solution.center):
        # In terms of the level at the centre, columns far from zero cancel nothing.
        matrix = matrix - np.outer(matrix[:, 0], [0, *solution.center])
        coef, root = (
            np.vstack([solution.level, coef[1:]]),
            np.vstack([solution.center_root, root[1:]]),
        )
    matrix, target = _independent(matrix, target, np.abs(root).max(axis=1))
    directions = matrix @ root
    size = np.abs(directions).max(axis=1, keepdims=True)
    basis, triangle = np.linalg.qr((directions / size).T)
    gaps = np.linalg.solve(triangle.T, (matrix @ coef - target[:, None]) / size)
    with np.errstate(divide="ignore", invalid="ignore"):
        if meat is not None:
            meats = np.moveaxis(np.atleast_3d(meat), 2, 0)
            variances, axes = np.linalg.eigh(basis.T @ np.nan_to_num(meats) @ basis)
            # Fewer clusters than restrictions, say, leave directions with no variance.
            least = 1e-13 * np.abs(meats).max(axis=(1, 2))[:, None]
            variances = np.where(variances > least, variances, np.nan)
            gaps = ((gaps.T[:, None] @ axes)[:, 0] / np.sqrt(variances)).T
        squares = np.square(gaps / scale).sum(axis=0)
    return refer(squares if scale.ndim else squares[0], len(matrix), df_resid)


def _independent(matrix: Floats, target: Floats, units: Floats) -> tuple[Floats, Floats]:
    """Drop the restrictions that others imply, by Gauss–Jordan elimination."""
    rows = np.column_stack([matrix, target])
    kept = []
    for i, row in enumerate(rows):
        if not row[:-1].any():
            if row[-1]:
                raise ValueError("The restrictions contradict each other.")
            continue
        kept.append(i)
        pivot = np.argmax(np.abs(row[:-1]) * units)
        others = np.flatnonzero(rows[:, pivot])
        others = others[others != i]
        before = rows[others]
        after = before - np.outer(before[:, pivot] / row[pivot], row)
        rows[others] = np.where(np.abs(after) <= _CANCELLED * np.abs(before), 0, after)
    if not kept:
        raise ValueError("There is nothing to test: the restrictions involve no coefficient.")
    return rows[kept, :-1], rows[kept, -1]
