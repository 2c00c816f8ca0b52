from .._types import Array, Floats, Integers
from ..inputs.rows import Block, Rows
from .records import Record
from .solution import Solution

def row_variances(rows: Rows, solution: Solution, /) -> Floats: ...
def new_row_variances(x: list[Block], solution: Solution, meat: Floats | None, /) -> Floats: ...
def row_meat(
    rows: Rows,
    solution: Solution,
    scores: Floats,
    leverage_power: int,
    weights: Array | None,
    frequency: Array | None,
    /,
) -> Floats: ...
def bartlett_meat(rows: Rows, solution: Solution, scores: Floats, lags: int, /) -> Floats: ...
def cluster_meat(
    rows: Rows, solution: Solution, scores: Floats, clusters: Integers, count: int, /
) -> Floats: ...
def cluster_sums(
    rows: Rows, solution: Solution, scores: Floats, clusters: Integers, count: int, /
) -> Floats: ...

class CorrelationCheck(Record):
    norm: float
    row: int
    column: int

def to_correlations(
    covariance: Array, scale: Floats, tolerance: float, out: Floats, /
) -> CorrelationCheck: ...

class SerialSums(Record):
    levels: Floats
    steps: Floats
    ends: Floats
    rows: int
    def estimate_rho(self, reml: bool, /) -> float: ...

def serial_sums(rows: Rows, solution: Solution, scale: float, /) -> SerialSums: ...
