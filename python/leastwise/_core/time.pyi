from .._types import Floats, Integers
from ..inputs.rows import Rows
from ..inputs.time.timeline import Timeline
from ..inputs.time.windows import Windows

class TimeOrder:
    rows: Integers | None
    times: Integers | None
    ends: Integers
    repeat: int

def order_in_time(
    series: Integers | None, count: int, times: Integers | None, rows: int, /
) -> TimeOrder: ...
def find_earlier(timeline: Timeline, steps: int, /) -> Integers: ...

class RollingArrays:
    coef: Floats
    se: Floats
    r2: Floats
    forecast: Floats
    n: Integers
    n_singular: int

def rolling_least_squares(
    rows: Rows,
    windows: Windows,
    intercept: bool,
    least_rows: int,
    penalty: float,
    standardize: bool,
    /,
) -> RollingArrays: ...
