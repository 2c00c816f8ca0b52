# cpp/include/leastwise/sparse.hpp defines these.

from .._types import Array
from ..inputs.rows import Block

WIDEST_GRAM: int

class SparseMatrix:
    def __init__(
        self,
        starts: Array,
        indices: Array,
        values: Array,
        rows: int,
        columns: int,
        by_rows: bool,
        /,
    ) -> None: ...

def wants_products(x: list[Block], /) -> bool: ...
def gram_width(x: list[Block], /) -> int: ...
