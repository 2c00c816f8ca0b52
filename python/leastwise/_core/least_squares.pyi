from .._types import Floats, Integers
from ..inputs.rows import Block, Encoder, Rows
from .records import Record, Source
from .solution import Solution

class LeastSquaresSolution(Solution):
    @property
    def solver(self) -> str: ...

# The fields of `Solution`, with a last axis for the group.
class GroupedSolution(Record):
    coef: Floats
    center: Floats
    level: Floats
    unit_errors: Floats
    n: Integers
    rank: Integers
    residual_rms: Floats
    total_rms: Floats
    root_weight: Floats
    digits: Floats

def least_squares(
    source: Source, intercept: bool, solver: str, aliased: str, /
) -> LeastSquaresSolution: ...
def least_squares_by_group(
    rows: Rows, groups: Integers, count: int, intercept: bool, solver: str, aliased: str, /
) -> GroupedSolution: ...
def predict_by_group(
    encoder: Encoder, x: list[Block], groups: Integers, solution: GroupedSolution, /
) -> Floats: ...
