from collections.abc import Sequence

from .._types import Array, Floats, Integers
from ..inputs.labels import Labels
from ..inputs.rows import Rows
from .absorption import Absorption, Connections, LevelEffects
from .records import Record, Source
from .shrinkage import Bounds, Path, Scaling
from .solution import Solution

# family.hpp, glm.hpp and glm_path.hpp in cpp/include/leastwise define the fields.
class Family(Record):
    name: str
    link: str
    parameter: float = ...

class GlmOptions(Record):
    family: Family
    intercept: bool
    firth: bool = ...
    estimate_theta: bool = ...

class GlmResult(Record):
    solution: Solution
    family: Family
    deviance: float
    null_deviance: float
    loglik: float
    pearson: float
    weight: float
    theta_error: float
    iterations: int

class Separation(Record):
    columns: Integers
    complete: bool
    direction: Solution
    threshold: float

class GlmPathOptions(Record):
    family: Family
    scaling: Scaling
    l1_ratio: float
    penalties: Floats
    bounds: Bounds
    estimate_theta: bool

class GlmPath(Record):
    penalties: Floats
    path: Path
    deviances: Floats
    logliks: Floats
    constant: Integers
    family: Family
    null_deviance: float
    weight: float
    n: int
    passes: int

def glm(source: Source, options: GlmOptions, /) -> GlmResult | Separation: ...
def glm_path(source: Source, options: GlmPathOptions, /) -> GlmPath | Separation: ...
def glm_figures(family: Family, figure: str, linear: Floats, y: Array | None, /) -> Floats: ...
def path_deviances(rows: Rows, family: Family, path: Path, /) -> Floats: ...

class AbsorbedGlmResult(Record):
    fit: GlmResult
    effects: LevelEffects
    absorption: Absorption
    connections: Connections
    rows: Integers
    singletons: int
    perfect: int
    separated: int
    separating: Integers

def absorbed_glm(
    rows: Rows, factors: Sequence[Labels], options: GlmOptions, drop_separated: bool, /
) -> AbsorbedGlmResult | Separation: ...
