from collections.abc import Sequence

from .._types import Array, Floats, Integers
from ..inputs.labels import Labels
from ..inputs.rows import Rows
from .least_squares import LeastSquaresSolution
from .moments import Moments
from .records import Record
from .solution import Solution

null_tolerance: float

class Pairs(Record):
    starts: Integers
    partners: Integers
    weights: Floats

class LevelGraph(Record):
    levels: Integers
    pairs: list[Pairs]
    least_weight: float
    def __add__(self, other: LevelGraph, /) -> LevelGraph: ...

class Connections:
    def __init__(self, graph: LevelGraph, counts: Floats, /) -> None: ...
    @property
    def group_counts(self) -> Integers: ...
    def rank(self, chosen: Sequence[int], /) -> int: ...

class LevelSums(Record):
    sums: Floats
    shift: Floats
    scale: Floats
    squares: Floats
    factors: int
    weight: float
    def __add__(self, other: LevelSums, /) -> LevelSums: ...

class Absorption(Record):
    levels: Integers
    level_weights: Floats
    effects: Floats
    origin: Floats
    size: Floats
    spread: Floats
    error: Floats
    rounding: Floats

class Effects:
    # The first `width` columns of the rows, or of any subset of them, are read less their effects.
    def __init__(
        self, absorption: Absorption, rows: Rows, factors: tuple[Labels, ...], width: int, /
    ) -> None: ...

class LevelEffects(Record):
    center: Floats
    level: Floats
    values: Floats
    null_vector: Floats

class TwoStageSolution(Record):
    second_stage: Solution
    projected: Solution
    first_stage: Solution
    unidentified: Integers
    instrument_rank: int
    overidentified_share: Floats
    endogenous_ratio: Floats
    endogenous_rank: int

def count_levels(rows: Rows, factors: Sequence[Labels], frequency: Array | None, /) -> Floats: ...
def level_partners(rows: Rows, factors: Sequence[Labels], /) -> Integers: ...
def drop_singletons(levels: Sequence[int], counts: Floats, partners: Integers, /) -> Floats: ...
def rows_of_levels(rows: Rows, factors: Sequence[Labels], counts: Floats, /) -> Integers: ...
def enclosing_levels(rows: Rows, inner_and_outer: tuple[Labels, Labels], /) -> Integers: ...
def level_graph(rows: Rows, factors: Sequence[Labels], /) -> LevelGraph: ...
def level_sums(rows: Rows, factors: Sequence[Labels], /) -> LevelSums: ...

# It uses up the sums.
def absorb(graph: LevelGraph, sums: LevelSums, earlier: Absorption | None, /) -> Absorption: ...
def within_least_squares(
    moments: Moments, absorption: Absorption, min_norm: bool, /
) -> LeastSquaresSolution: ...
def level_effects(
    absorption: Absorption, connections: Connections, slopes: Floats, /
) -> LevelEffects: ...
def two_stage_least_squares(
    moments: Moments,
    intercept: bool,
    endogenous: int,
    instruments: int,
    absorption: Absorption | None,
    /,
) -> TwoStageSolution: ...
