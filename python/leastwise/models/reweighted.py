"""What the models of one response, fitted by iterating over rows, do before and after the core."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np

from .._types import Data
from ..errors import TooLargeError, report_aliased, report_digits
from ..fits.base import Fit
from ..inputs.responses import with_one_response
from ..inputs.rows import Rows
from ..sources.opening import open_table

_F = TypeVar("_F", bound=Fit)

_MOST_COPIES = 100_000_000


def open_single(
    model: str, X: Data, y: Data, intercept: bool, missing: str | None, options: Mapping[str, Data]
) -> Rows:
    """Read one table with one response. A repeated row is selected once for each copy."""
    rows = with_one_response(open_table(model, X, y, intercept, missing, options))
    if (frequency := rows.used_option("frequency")) is None:
        return rows
    if rows.n > _MOST_COPIES:
        raise TooLargeError(
            f"{model} visits each copy of a row, and takes at most {_MOST_COPIES:,}, but the "
            f"frequencies add up to {rows.n:,}."
        )
    copies = rows.subset(np.repeat(np.arange(rows.size), frequency.astype(np.intp)))
    numbers = {name: values for name, values in rows.numbers.items() if name != "frequency"}
    return replace(copies, weights=numbers.get("weights"), numbers=numbers)


def reported(fit: _F) -> _F:
    """Warn of a fit's aliased columns, and of too few digits."""
    if fit.solution.has_aliased:
        report_aliased(fit.aliased, involved=fit.unidentified)
    report_digits(fit.solution.digits)
    return fit
