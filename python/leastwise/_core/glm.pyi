from .._types import Array, Floats, Integers
from .records import Record, Source
from .solution import Solution

class GlmResult(Record):
    solution: Solution
    deviance: float
    null_deviance: float
    loglik: float
    weight: float
    iterations: int

class Separation:
    columns: Integers
    complete: bool

def glm(source: Source, family: str, intercept: bool, firth: bool, /) -> GlmResult | Separation: ...
def glm_figures(family: str, figure: str, linear: Floats, y: Array | None, /) -> Floats: ...
