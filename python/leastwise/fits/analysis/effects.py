"""Average marginal effects: slopes of the mean response, and differences for factors."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import Any

import numpy as np

from ... import _core
from ..._types import Floats
from ...inputs.columns import Column
from ...inputs.expressions import parse_option
from ...inputs.formula.changes import Change, Changer, Variable, variables_of, with_term
from ...inputs.formula.encoder import Layout
from ...inputs.formula.evaluator import Evaluator
from ...inputs.rows import Rows
from .functions import Fitted, Functions, check_size, slopes_of
from .population import (
    Population,
    absorbed_columns,
    combinations,
    describe_fixed,
    evaluator_of,
    find_variable,
    layout_of,
    read_at,
)
from .results import Caption, Estimates, assess

_FLAT = "the model reads it only through steps, so it has no slope"
_ABSORBED = "it is absorbed too, so its terms are only part of its effect"
_STEEP = "its slope is infinite or undefined in some rows, as that of sqrt(x) is at 0"


def average_effects(
    fit: Fitted,
    population: Population,
    names: str | Sequence[str] | None,
    at: Mapping[str, Any] | None,
    level: float,
) -> Estimates:
    """Do what `fit.effects` does."""
    variables = variables_of(layout_of(fit.schema))
    if names is not None:
        wanted = [names] if isinstance(names, str) else dict.fromkeys(names)
        variables = [found for name in wanted for found in find_variable(variables, name)]
    if not variables:
        raise ValueError("There is no variable to find the effect of.")
    fixed, absorbed = read_at(fit.schema, at), absorbed_columns(fit.schema)
    if fit.law.link != "identity" and (both := absorbed.intersection(fixed)):
        raise ValueError(
            f"at= cannot fix {min(both)!r}: it is absorbed, and each row keeps its own fixed "
            "effect. Pass the rows of one level, or make it a term with C()."
        )
    count = sum(len(v.labels) for v in variables) * prod(len(c.values) for c in fixed.values())
    check_size(fit, count, "effects", 'Name those to report, as in effects(table, ["a", "b"]).')
    cases = combinations(fixed)
    visit = partial(_sum_case, fit, variables, not population.has_own_offset)
    sums = population.reduce(partial(_sum_cases, visit, [one for _, one in cases]))

    labels: list[str] = []
    runs, reasons = [], {}
    for case, _ in cases:
        for variable, is_flat in zip(variables, sums.flat, strict=True):
            own = [f"{label} | {case}" if case else label for label in variable.labels]
            runs.append((variable.name, range(len(labels), len(labels) + len(own))))
            for label in own:
                if variable.column in absorbed:
                    sums.values[len(labels)], reasons[label] = np.nan, _ABSORBED
                elif not np.isfinite(sums.values[len(labels)]).all():
                    reasons[label] = _FLAT if is_flat else _STEEP
                labels.append(label)
    values, gradients = sums.values / sums.weight, sums.gradients / sums.weight
    gradients = np.broadcast_to(gradients, (*values.shape, *gradients.shape[2:]))
    functions = Functions(fit, tuple(labels), fit.outputs, values, gradients, reasons)
    caption = _caption(fit, variables, sums.n, sums.weight != sums.n, fixed)
    return assess(functions, caption._replace(runs=tuple(runs)), level)


def _response(fit: Fitted) -> str:
    schema = fit.schema
    if fit.law.name == "multinomial":
        return f"the probability of each {schema.responses[0]}"
    if schema.classes:
        return f"P({schema.responses[0]} = {schema.classes[1]})"
    if fit.law.name == "binomial":
        return "the probability of a success"
    return "each response" if schema.many_responses else schema.responses[0]


def _caption(
    fit: Fitted, variables: list[Variable], n: int, weighted: bool, fixed: Mapping[str, Column]
) -> Caption:
    quantity = f"Average change in {_response(fit)}"
    rows = f"{n:,} {'weighted ' * weighted}rows"
    where = f", at {text}" if (text := describe_fixed(fixed)) else ""
    references = tuple((v.name, v.levels[0]) for v in variables if v.levels)
    units = " A number's effect is per unit." * (len(references) < len(variables))
    notes = [f"{quantity} over {rows}{where}.{units}"]
    if references:
        notes.append(f"Reference levels: {', '.join(f'{f} = {x}' for f, x in references)}.")
    heading = "Average marginal effects"
    return Caption(heading, quantity, tuple(notes), on_link=False, references=references)


@dataclass(frozen=True)
class _Sums:
    """`Functions.values` and `gradients`, times the rows' weight."""

    n: int
    weight: float
    values: Floats
    gradients: Floats
    flat: list[bool]  # for each variable

    def __add__(self, other: "_Sums") -> "_Sums":
        values, gradients = self.values + other.values, self.gradients + other.gradients
        return _Sums(self.n + other.n, self.weight + other.weight, values, gradients, self.flat)


def _sum_cases(visit: Callable[..., _Sums], cases: list[dict[str, Column]], rows: Rows) -> _Sums:
    found = [visit(fixed, rows) for fixed in cases]
    return replace(
        found[0],
        values=np.concatenate([own.values for own in found]),
        gradients=np.concatenate([own.gradients for own in found]),
    )


def _sum_case(
    fit: Fitted, variables: list[Variable], named_offset: bool, fixed: dict[str, Column], rows: Rows
) -> _Sums:
    solution, law = fit.solution, fit.law
    layout, evaluator = layout_of(fit.schema), evaluator_of(rows, fixed, bool(fixed))
    if fixed:
        rows = replace(rows, x=layout.blocks(evaluator), table=evaluator.table)
    slopes, center, x = slopes_of(solution), solution.center, rows.x
    if named_offset and (extended := _with_offset(fit, layout, evaluator)):
        # The offset may read a variable too. It is one more term, whose slope is 1.
        layout, offset = extended, evaluator.numbers(extended.variables[-1])[0]
        slopes, center = np.vstack([slopes, np.ones_like(solution.level)]), np.append(center, 0)
        x, rows = [*x, offset], replace(rows, numbers={**rows.numbers, "offset": offset})

    changer = Changer(layout, evaluator)
    changes = [changer.change(variable) for variable in variables]
    is_linear = law.link == "identity"
    # Under the identity link the gradients are the same for every response, and give the values.
    linear = np.zeros(rows.size) if is_linear else fit.linear_predictor(rows)
    used = slopes[:, :1] if is_linear else slopes
    sums = _core.marginal_sums(replace(rows, x=x), law, linear, used, center, changes)
    values, gradients = _differences(sums, changes, center)
    if is_linear:
        with np.errstate(invalid="ignore"):
            values = gradients[:, 0, 1:, 0] @ slopes
    flat = [change.is_slope and not change.settings[0].columns for change in changes]
    values[np.repeat(flat, [len(variable.labels) for variable in variables])] = np.nan
    return _Sums(rows.n, sums.weight, values, gradients[:, :, : 1 + len(solution.center)], flat)


def _with_offset(fit: Fitted, layout: Layout, evaluator: Evaluator) -> Layout | None:
    text = fit.schema.offset_text
    return with_term(layout, [parse_option(text, evaluator.table.names)]) if text else None


def _differences(
    sums: "_core.MarginalSums", changes: list[Change], center: Floats
) -> tuple[Floats, Floats]:
    """Take each factor's first setting from its others."""
    outputs, count = sums.values.shape
    values = sums.values.T.copy()
    gradients = sums.gradients.T.reshape(count, outputs, outputs, -1).swapaxes(2, 3).copy()
    kept, first = np.ones(count, bool), 0
    for change in changes:
        others = slice(first + 1, first + len(change.settings))
        if not change.is_slope:
            kept[first] = False
            values[others] -= values[first]
            gradients[others] -= gradients[first]
            removed = np.array(change.removed, np.intp)
            gradients[others, :, 1 + removed] -= gradients[others, :, :1] * center[removed, None]
        first = others.stop
    return values[kept], gradients[kept]
