"""All that a formula may compute, and the check that it asks for nothing else."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from .polynomials import Center, Poly, Scale
from .splines import BSplines, NaturalSplines
from .syntax import Node, columns_in, is_text, operands, show, walk
from .transform import Transform

ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "**": np.power,
    "^": np.power,
}
COMPARISONS: dict[str, Callable[..., Any]] = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}
CONDITIONS = {**COMPARISONS, "&": np.logical_and, "|": np.logical_or}
_UFUNCS = (
    *("log", "log2", "log10", "log1p", "exp", "expm1", "sqrt", "cbrt", "square", "abs", "sign"),
    *("sin", "cos", "tan", "tanh", "arcsinh", "floor", "ceil", "minimum", "maximum", "power"),
)
ELEMENTWISE: dict[str, np.ufunc] = {
    **{prefix + name: getattr(np, name) for name in _UFUNCS for prefix in ("", "np.", "numpy.")},
    "asinh": np.arcsinh,
    "pmin": np.minimum,
    "pmax": np.maximum,
}
# How many of each unit make a day, which is the unit that dates and durations are read in.
TIME_UNITS = {
    "seconds": 86400.0,
    "minutes": 1440.0,
    "hours": 24.0,
    "days": 1.0,
    "weeks": 1 / 7,
    "years": 1 / 365.25,
}
TRANSFORMS: dict[str, Callable[..., Transform]] = {
    "center": Center,
    "scale": Scale,
    "poly": Poly,
    "bs": BSplines,
    "ns": NaturalSplines,
}
LAGS = ("lag", "diff")
_OTHER_SPELLINGS = {
    "lead": "Write lag(column, -1).",
    "shift": "Write lag(column, 1).",
    "factor": "Write C(column).",
    "as.factor": "Write C(column).",
    "ln": "Write log(column).",
    "cbind": "It can only be the whole response.",
}


class Categories:
    """The options of C()."""

    def __init__(self, reference: Any = None, levels: Any = None) -> None:
        if levels is not None and (type(levels) is not tuple or len(set(levels)) < len(levels)):
            raise ValueError("levels must be a list of different values")
        self.reference, self.levels = reference, levels


def _steps(k: Any = 1) -> int:
    if type(k) is not int or abs(k) >= 2**31:
        raise ValueError("k must be one whole number of steps")
    return k


_BUILDERS: list[Callable[..., Any]] = [Categories, _steps, *TRANSFORMS.values()]
_OPTIONS = {build: list(inspect.signature(build).parameters) for build in _BUILDERS}


def is_call(node: Node, functions: Any) -> bool:
    """Whether `node` calls one of the functions that are named in `functions`."""
    return node[0] == "call" and node[1] in functions


def is_condition(node: Node) -> bool:
    """Whether `node` is true or false in each row."""
    while node[0] == "(" or node[:2] == ("call", "I"):
        node = node[-1]
    return node[0] in CONDITIONS


def transform_of(node: Node) -> Transform:
    """Read the options of a call to `center`, `scale`, `poly`, `bs` or `ns`."""
    transform: Transform = _with_options(TRANSFORMS[node[1]], node)
    return transform


def steps_of(node: Node) -> int:
    """Read the option of a call to `lag` or `diff`."""
    steps: int = _with_options(_steps, node)
    return steps


def categories_of(node: Node) -> Categories:
    """Read the options of a call to `C`. Any other factor has none."""
    options: Categories = _with_options(Categories, node) if is_call(node, ("C",)) else Categories()
    return options


def _with_options(build: Callable[..., Any], node: Node) -> Any:
    try:
        values = [_constant(part) for part in node[3:] if part[0] != "="]
        named = {part[1]: _constant(part[2]) for part in node[3:] if part[0] == "="}
        known = _OPTIONS[build]
        if len(values) > len(known) or not set(named) <= set(known[len(values) :]):
            raise ValueError(f"its options are {', '.join(known) or 'none'}, each given once")
        return build(*values, **named)
    except ValueError as error:
        raise ValueError(f"In {show(node)}, {error}.") from None


def _constant(node: Node) -> Any:
    if node[0] == "value":
        return node[1]
    if node[0] == "[":
        return tuple(map(_constant, node[1:]))
    if node[0] == "-" and len(node) == 2 and type(value := _constant(node[1])) in (int, float):
        return -value
    if is_call(node, ("Treatment",)) and len(node) == 3:
        return _constant(node[2][2] if node[2][0] == "=" else node[2])
    raise ValueError(f"{show(node)} must be a number, quoted text, True, False or a list")


def check_expression(node: Node) -> None:
    """Refuse a variable that uses anything outside this module, or uses it wrongly."""
    if node[0] != "column":
        list(walk(node))
        _check(node, outermost=True)
        if not columns_in(node):
            raise ValueError(f"{show(node)} uses no column.")


def check_option(node: Node) -> None:
    """Likewise for an offset or another per-row option, which can keep no state."""
    check_expression(node)
    for part in walk(node):
        if is_call(part, LAGS):
            raise ValueError(
                f"{show(part)} cannot be in an option or an offset. Compute the column beforehand."
            )
        if is_call(part, TRANSFORMS):
            raise ValueError(
                f"{show(part)} learns from the rows, so it cannot be in an option or an offset. "
                "Compute the column beforehand."
            )


def _check(node: Node, outermost: bool = False) -> None:
    head, inner = node[0], operands(node)
    if head == "call":
        inner = _check_call(node, outermost)
    elif head in COMPARISONS and any(part[0] == "column" for part in inner):
        inner = [part for part in inner if part[0] != "value"]
    elif is_text(node):
        raise ValueError(f"{show(node)} is text. Put a column's name in backticks: `{node[1]}`.")
    elif head not in ("column", "value", "(", *ARITHMETIC, *CONDITIONS):
        raise ValueError(f"{show(node)} cannot be used inside a function or as a response.")
    for part in inner:
        _check(part)


def _check_call(node: Node, outermost: bool) -> list[Node]:
    """Return the arguments that are computed from rows."""
    name, arguments = node[1], operands(node)
    known = ["I", "C", *LAGS, *TRANSFORMS, *TIME_UNITS, *ELEMENTWISE]
    if name not in known:
        # Only the same letters are a slip: log is no stand-in for logit, nor sin for sinh.
        slips = (f"Did you mean {f!r}?" for f in known if sorted(f.lower()) == sorted(name.lower()))
        advice = _OTHER_SPELLINGS.get(name) or next(slips, None)
        if name == "offset":
            raise ValueError(f"{show(node)} takes one argument, and must be added as a term.")
        raise ValueError(
            f"Formulas have no function {name!r}. {advice or 'Compute the column beforehand.'}"
        )
    count = ELEMENTWISE[name].nin if name in ELEMENTWISE else 1
    has_options = name in ("C", *LAGS, *TRANSFORMS)
    if len(arguments) < count or (len(arguments) > count and not has_options):
        raise ValueError(f"In {show(node)}, {name} takes {count} argument{'s' * (count > 1)}.")
    if name == "C":
        categories_of(node)
    if not outermost and (name == "C" or (name in TRANSFORMS and transform_of(node).is_basis)):
        raise ValueError(f"{show(node)} makes several columns, so it cannot be inside a function.")
    if name in TRANSFORMS:
        transform_of(node)
    if name in LAGS:
        steps_of(node)
        if inner := next((part for part in walk(node) if is_call(part, TRANSFORMS)), None):
            raise ValueError(f"In {show(node)}, put {name}() inside {inner[1]}(), not around it.")
    if has_options and not columns_in(arguments[0]):
        _check(arguments[0])
        raise ValueError(f"{show(node)} uses no column.")
    return arguments[:count]
