from .._types import Array, Floats, Integers
from ..inputs.rows import Block, Rows
from ..inputs.time.timeline import Timeline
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
def bartlett_meat(
    rows: Rows, solution: Solution, scores: Floats, timeline: Timeline, lags: int, /
) -> Floats: ...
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

class SerialSums:
    @property
    def gaps(self) -> Integers: ...
    def gram(self, rho: float, /) -> Floats: ...
    def log_determinant(self, rho: float, /) -> float: ...
    def estimate_rho(self, reml: bool, /) -> float: ...

def serial_sums(
    rows: Rows, timeline: Timeline, solution: Solution, scale: float, /
) -> SerialSums: ...
