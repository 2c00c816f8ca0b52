"""What an error structure adds to a preliminary least-squares fit.

That fit gives orthonormal columns Z and residuals r of unit length. Generalised least squares
of r on Z is then as well conditioned as the errors' correlation matrix C, whatever the columns.
"""

import math
from typing import NamedTuple

import numpy as np

from ... import _core
from ..._types import Floats


class Correction(NamedTuple):
    """The generalised least squares of r on Z."""

    step: Floats  # its coefficients
    meat: Floats  # (Zᵀ C⁻¹ Z)⁻¹
    squares: float  # eᵀ C⁻¹ e, for its residuals e
    log_det: float  # of C
    condition: float  # how much C can magnify rounding


def correct_digits(start: _core.Solution, coef: Floats, length: float, condition: float) -> float:
    """A cautious count of the correct digits in the corrected coefficients.

    Z and r carry a rounding that the columns' condition number magnifies, and C's magnifies that.
    `length` is that of the preliminary residuals.
    """
    first = int(len(coef) > len(start.center) and start.rank > 1)
    kept = np.flatnonzero(~np.isnan(start.unit_errors))[first:]
    # Each row is scaled, so that no square leaves the range of a float64.
    errors = start.unit_errors[kept]
    norms = np.linalg.norm(np.linalg.inv(start.root[kept, first:] / errors[:, None]), axis=0)
    columns, size = math.hypot(*norms), math.hypot(*(norms * coef[kept] / errors))
    weakness = length / max(size, 2**-53 * length) if length else 0
    error = 2**-49 * condition * columns * (1 + columns * weakness)
    return min(start.digits, max(0, math.floor(-10 * math.log10(error)) / 10))
