from .._types import Floats, Integers, Mask
from ..inputs.rows import Rows
from .records import Record

# cpp/include/leastwise/moments.hpp. Double-doubles have their high parts first, then their low
# parts, and `products` is the lower triangle, column by column.
class Moments(Record):
    rows: int
    responses: int
    weight: Floats
    log_weight: float
    weight_scale: float
    scale: Floats
    mean: Floats
    products: Floats
    error: Floats
    noise: Floats
    def __add__(self, other: Moments, /) -> Moments: ...
    def take_columns(self, places: list[int], responses: int, /) -> Moments: ...

def moments(rows: Rows, /) -> Moments: ...
def float64_moments(rows: Rows, /) -> Moments: ...
def moments_by_group(rows: Rows, groups: Integers, count: int, /) -> list[Moments]: ...
def rows_with_gaps(rows: Rows, /) -> Mask: ...
def copy_values(rows: Rows, /) -> Floats: ...  # of x and then y, in the rows in use
def require_finite(rows: Rows, /) -> None: ...
