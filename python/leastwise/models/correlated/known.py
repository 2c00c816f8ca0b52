"""Errors whose covariance matrix is given."""

from typing import NoReturn

import numpy as np

from ... import _core
from ..._types import Array, Data, Floats
from ...inputs.arrays import as_numbers
from ...inputs.rows import Rows
from .correction import Correction


def read_covariance(covariance: Data, rows: Rows) -> tuple[Floats, Floats, float]:
    """Return the variances in use, and their correlations' Cholesky factor and condition number."""
    from scipy.linalg.lapack import dpotrf

    matrix, length = as_numbers(covariance, "covariance"), len(rows.y)
    if matrix.shape != (length, length):
        advice = " For unequal variances alone, use ols(weights=1 / variances)."
        raise ValueError(
            f"covariance must be AR1() or a {length} × {length} matrix, with a row for each row "
            f"of the data, not of shape {matrix.shape}.{advice if matrix.ndim == 1 else ''}"
        )
    places = rows.places()
    variances = matrix.diagonal()[places].astype(np.float64)
    if not (valid := (variances > 0) & np.isfinite(variances)).all():
        row = places[valid.argmin()]
        _refuse(f"its diagonal is {matrix[row, row]} in row {row}")
    used = matrix if rows.selection is None else matrix[np.ix_(places, places)]
    correlation, norm = _correlations(used, 1 / np.sqrt(variances), places)
    factor, failed_at = dpotrf(correlation, lower=True, clean=False, overwrite_a=True)
    if failed_at:
        _refuse(f"the block that ends at row {places[failed_at - 1]} is singular or indefinite")
    least = _least_eigenvalue(factor)
    if not least > 8 * np.finfo(float).eps * norm:
        _refuse("it is singular to within rounding")
    return variances, factor, norm / least


def _correlations(matrix: Array, scale: Floats, places: Array) -> tuple[Floats, float]:
    """Return the correlation matrix, in its lower triangle only, and its norm."""
    rounding = float(np.finfo(matrix.dtype if matrix.dtype.kind == "f" else float).eps)
    column_major = matrix.T if matrix.flags.c_contiguous else matrix
    lower = np.empty(matrix.shape, order="F")
    check = _core.to_correlations(column_major, scale, max(1e-10, 16 * rounding), lower)
    i, j = check.row, check.column
    if i >= 0:
        _refuse(
            f"entry ({places[j]}, {places[i]}) is {matrix[j, i]} and "
            f"entry ({places[i]}, {places[j]}) is {matrix[i, j]}"
        )
    return lower, check.norm


def _least_eigenvalue(factor: Floats) -> float:
    """Estimate it by inverse iteration, which converges at once where it is nearly zero."""
    from scipy.linalg.blas import dtrsv

    vector = np.sin(np.arange(1.0, len(factor) + 1) ** 2)
    for transposed in (False, True, False):
        unit = vector / np.sqrt(np.square(vector).sum())
        vector = dtrsv(factor, unit, lower=True, trans=transposed)
    return float(1 / np.square(vector).sum())


def _refuse(cause: str) -> NoReturn:
    raise ValueError(f"covariance must be symmetric and positive definite, but {cause}.")


def correct_known(factor: Floats, condition: float, columns: Floats) -> Correction:
    """Regress the last of `columns` on the others, by QR of their whitened form."""
    # SciPy throughout, because NumPy's BLAS would compete with the threads that SciPy's left awake.
    from scipy.linalg import qr, solve_triangular

    rank = columns.shape[1] - 1
    whitened = solve_triangular(factor, columns, lower=True, check_finite=False)
    triangle = qr(whitened, mode="r", check_finite=False)[0]
    root = solve_triangular(triangle[:rank, :rank], np.eye(rank))
    return Correction(
        step=root @ triangle[:rank, rank],
        meat=root @ root.T,
        squares=float(np.square(triangle[rank:, rank]).sum()),
        log_det=2 * float(np.log(factor.diagonal()).sum()),
        condition=condition,
    )
