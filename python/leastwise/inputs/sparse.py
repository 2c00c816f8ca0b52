"""SciPy's sparse matrices and arrays, which the core reads in place."""

import sys
from typing import Any

import numpy as np

from .. import _core
from .._types import REAL_KINDS, Data


def is_sparse(values: Data) -> bool:
    """Whether this is one of SciPy's sparse types, without importing SciPy."""
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(values))


class Sparse(_core.SparseMatrix):
    """A block of columns in CSR or CSC form, to which any other form is converted.

    The core checks the index arrays once, here. SciPy's own routines trust them, and may crash.
    """

    ndim = 2

    def __init__(self, matrix: Data) -> None:
        if matrix.dtype.kind not in REAL_KINDS:
            raise TypeError(f"X is a sparse matrix of {matrix.dtype}, not of real numbers.")
        if matrix.ndim != 2:
            raise ValueError(
                f"A sparse X must have two dimensions, not the shape {matrix.shape}. "
                "For one predictor, pass X.reshape(-1, 1), and for one row, X.reshape(1, -1)."
            )
        self.matrix = matrix = _compressed(matrix)
        self.shape: tuple[int, int] = matrix.shape
        starts, indices = np.asarray(matrix.indptr), np.asarray(matrix.indices)
        if starts.dtype.kind not in "iu" or indices.dtype.kind not in "iu":
            raise ValueError("The sparse matrix is malformed: its indices are not integers.")
        width = np.int32 if starts.dtype == indices.dtype == np.int32 else np.int64
        values = np.asarray(matrix.data)
        super().__init__(
            np.require(starts, width, ["C", "A"]),
            np.require(indices, width, ["C", "A"]),
            np.require(values, values.dtype.newbyteorder("="), ["C", "A"]),
            self.shape[0],
            self.shape[1],
            matrix.format == "csr",
        )

    def __len__(self) -> int:
        return self.shape[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return Sparse, (self.matrix,)


def _compressed(matrix: Data) -> Data:
    if matrix.format in ("csr", "csc"):
        return matrix
    try:
        if matrix.format == "coo":
            # The constructor checks the coordinates, which the conversion does not.
            matrix = type(matrix)((matrix.data, (matrix.row, matrix.col)), shape=matrix.shape)
        elif matrix.format == "bsr":
            matrix = matrix.copy()
            matrix.check_format(full_check=True)
        elif matrix.format == "lil" and list(map(len, matrix.rows)) != list(map(len, matrix.data)):
            raise ValueError("a row has more or fewer values than indices")
    except ValueError as error:
        raise ValueError(f"The sparse matrix is malformed: {error}.") from None
    return matrix.tocsr()
