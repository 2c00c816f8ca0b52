"""The derivative of an expression by one of the columns that it reads, by the chain rule."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .evaluator import Evaluator
from .functions import ARITHMETIC, CONDITIONS, ELEMENTWISE, TIME_UNITS, TRANSFORMS, is_call
from .syntax import Node, operands

# For each function, its derivative by each argument. A kink has the mean of its two slopes.
_PARTIALS: dict[Any, tuple[Callable[..., Any], ...]] = {
    np.add: (lambda a, b: 1.0, lambda a, b: 1.0),
    np.subtract: (lambda a, b: 1.0, lambda a, b: -1.0),
    np.multiply: (lambda a, b: b, lambda a, b: a),
    np.divide: (lambda a, b: 1 / b, lambda a, b: -a / b / b),
    np.power: (
        lambda a, b: b * a ** (b - (b != 0)),
        lambda a, b: a**b * np.log(np.where(a == 0, 1, a)),
    ),
    np.minimum: (lambda a, b: np.heaviside(b - a, 0.5), lambda a, b: np.heaviside(a - b, 0.5)),
    np.maximum: (lambda a, b: np.heaviside(a - b, 0.5), lambda a, b: np.heaviside(b - a, 0.5)),
    np.log: (lambda x: 1 / x,),
    np.log2: (lambda x: 1 / (x * math.log(2)),),
    np.log10: (lambda x: 1 / (x * math.log(10)),),
    np.log1p: (lambda x: 1 / (1 + x),),
    np.exp: (np.exp,),
    np.expm1: (np.exp,),
    np.sqrt: (lambda x: 0.5 / np.sqrt(x),),
    np.cbrt: (lambda x: 1 / (3 * np.cbrt(x) ** 2),),
    np.square: (lambda x: 2 * x,),
    np.abs: (np.sign,),
    np.sin: (np.cos,),
    np.cos: (lambda x: -np.sin(x),),
    np.tan: (lambda x: np.cos(x) ** -2,),
    np.tanh: (lambda x: np.cosh(x) ** -2,),
    np.arcsinh: (lambda x: 1 / np.hypot(1, x),),
    # Steps are flat wherever they have a slope.
    **dict.fromkeys((np.sign, np.floor, np.ceil), ()),
}


def derivative(evaluator: Evaluator, node: Node, name: str) -> list[Any] | None:
    """Return an array or a number for each column of `node`, or None where it is flat."""
    head, inner = node[0], operands(node)
    if head == "column":
        return [1.0] if node[1] == name else None
    if head == "value" or head in CONDITIONS:
        return None
    if head == "(" or is_call(node, ("I",)) or (head == "+" and len(inner) == 1):
        return derivative(evaluator, inner[0], name)
    with np.errstate(all="ignore"):
        if len(node) == 2 or is_call(node, TIME_UNITS) or is_call(node, TRANSFORMS):
            if (rate := derivative(evaluator, inner[0], name)) is None:
                return None
            if not is_call(node, TRANSFORMS):
                return [rate[0] * (TIME_UNITS[node[1]] if head == "call" else -1)]
            slopes = evaluator.states[node].slopes(evaluator.floats(inner[0]))
            return [slope * rate[0] for slope in slopes]
        function = ELEMENTWISE[node[1]] if head == "call" else ARITHMETIC[head]
        parts = [
            np.where(rate[0] == 0, 0, partial(*map(evaluator.floats, inner)) * rate[0])
            for partial, operand in zip(_PARTIALS[function], inner, strict=False)
            if (rate := derivative(evaluator, operand, name)) is not None
        ]
        return [sum(parts[1:], parts[0])] if parts else None
