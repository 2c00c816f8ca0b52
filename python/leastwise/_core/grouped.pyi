from .._types import Array, Floats, Integers, Mask
from ..inputs.rows import Block, Encoder, Rows
from ..inputs.time.timeline import Timeline
from .moments import Moments
from .records import Record
from .solution import NullSpace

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
    null_space: NullSpace
    null_groups: Integers

class GroupRoots(Record):
    values: Floats = ...

def least_squares_by_group(
    rows: Rows,
    groups: Integers,
    count: int,
    intercept: bool,
    solver: str,
    aliased: str,
    roots: GroupRoots | None,
    /,
) -> GroupedSolution: ...
def least_squares_of_each(
    groups: list[Moments], intercept: bool, aliased: str, roots: GroupRoots | None, /
) -> GroupedSolution: ...
def predict_by_group(
    encoder: Encoder, x: list[Block], groups: Integers, solution: GroupedSolution, /
) -> Floats: ...
def influence_sums(
    rows: Rows,
    groups: Integers,
    solution: GroupedSolution,
    roots: GroupRoots,
    cells: Integers,
    count: int,
    leverage_power: int | None,
    frequency: Array | None,
    /,
) -> Floats: ...
def bartlett_squares(terms: Floats, timeline: Timeline, lags: Integers, /) -> Floats: ...
def estimable_by_group(x: list[Block], groups: Integers, solution: GroupedSolution, /) -> Mask: ...
