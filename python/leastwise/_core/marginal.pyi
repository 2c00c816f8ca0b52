from .._types import Floats
from ..inputs.formula.changes import Change
from ..inputs.rows import Rows
from .glm import Family
from .records import Record

# cpp/include/leastwise/marginal.hpp defines the fields.
class MarginalSums(Record):
    weight: float
    values: Floats
    gradients: Floats

def marginal_sums(
    rows: Rows,
    family: Family,
    predictors: Floats,
    slopes: Floats,
    center: Floats,
    changes: list[Change],
    /,
) -> MarginalSums: ...
