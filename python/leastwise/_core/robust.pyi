from .._types import Floats
from ..inputs.rows import Rows
from .records import Record
from .solution import Solution

class RobustResult(Record):
    solution: Solution
    deviation: float
    scale: float
    resolution: float
    iterations: int

class QuantileResult(Record):
    solution: Solution
    meat: Floats
    unknown: Floats
    check_loss: float

def robust(rows: Rows, loss: str, tuning: float, intercept: bool, /) -> RobustResult: ...
def robust_weights(loss: str, tuning: float, residuals: Floats, /) -> Floats: ...
def quantile(
    rows: Rows, quantiles: Floats, intercept: bool, errors: bool, /
) -> list[QuantileResult]: ...
