"""What the models of one response, fitted by iterating over rows, do before and after the core."""

from collections.abc import Mapping
from typing import TypeVar

from .._types import Data
from ..errors import report_aliased, report_digits
from ..fits.base import Fit
from ..inputs.responses import with_one_response
from ..inputs.rows import Rows
from ..sources.opening import open_table

_F = TypeVar("_F", bound=Fit)


def open_single(
    model: str, X: Data, y: Data, intercept: bool, missing: str | None, options: Mapping[str, Data]
) -> Rows:
    """Read one table with one response."""
    return with_one_response(open_table(model, X, y, intercept, missing, options))


def reported(fit: _F) -> _F:
    """Warn of a fit's aliased columns, and of too few digits."""
    if fit.solution.has_aliased:
        report_aliased(fit.aliased, involved=fit.unidentified)
    report_digits(fit.solution.digits)
    return fit
