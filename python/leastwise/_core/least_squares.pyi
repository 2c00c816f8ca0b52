from .records import Source
from .solution import Solution

class LeastSquaresSolution(Solution):
    @property
    def solver(self) -> str: ...

def least_squares(
    source: Source, intercept: bool, solver: str, aliased: str, /
) -> LeastSquaresSolution: ...
