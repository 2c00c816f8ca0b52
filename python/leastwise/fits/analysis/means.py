"""Marginal means, and the differences between them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from math import prod
from typing import Any

import numpy as np

from ..._options import check_choice
from ...errors import TooLargeError
from ...inputs.formula.changes import Variable, level_column, variables_of
from ...inputs.formula.syntax import columns_in
from ...sources.source import add_by_key
from .functions import Fitted, Functions, check_size
from .grid import average_rows, typical_values
from .multiplicity import ADJUSTMENTS, adjusted_level, adjusted_pvalues, describe_adjustment
from .population import (
    Population,
    absorbed_columns,
    describe_fixed,
    describe_values,
    find_variable,
    kinds_of,
    layout_of,
    read_at,
)
from .results import Caption, Estimates, assess

_ADVICE = "Choose some levels with at=."
_AT_ABSORBED = "at given levels of an absorbed factor, only pairs of means are computed"
_MOST_PAIRS = 20_000


class Means(Estimates):
    """Marginal means, on the scale of the link."""

    factor: str
    """The names of the factors whose cells these are."""
    cells: tuple[str, ...]
    groups: tuple[str, ...]
    """Those of `by=`, each of which has a row for every cell. Without it, one empty name."""

    def pairs(self, adjust: str = "tukey", *, level: float | None = None) -> Estimates:
        """Take each mean's difference from every later one, within each group of `by=`.

        `adjust` makes the p-values and intervals hold for a group's pairs together: "tukey",
        "holm", "bonferroni", "sidak" or "none". Holm's intervals are Bonferroni's.
        """
        check_choice("adjust", adjust, ADJUSTMENTS)
        size, known = len(self.cells), self.functions
        count = len(self.groups) * size * (size - 1) // 2
        if not count:
            raise ValueError("There is only one mean, so there is no pair to compare.")
        if count > _MOST_PAIRS:
            raise TooLargeError(f"{count:,} pairs are too many. {_ADVICE}")
        check_size(known.fit, count, "pairs", _ADVICE)
        i, j = np.triu_indices(size, 1)
        names = [
            _within(f"{self.cells[a]} - {self.cells[b]}", group)
            for group in self.groups
            for a, b in zip(i, j, strict=True)
        ]
        starts = size * np.arange(len(self.groups))[:, None]
        left, right = (starts + i).ravel(), (starts + j).ravel()
        differences = replace(
            known,
            names=tuple(names),
            values=known.values[left] - known.values[right],
            gradients=known.gradients[left] - known.gradients[right],
        )
        quantity = f"Difference in {self.caption.quantity[0].lower()}{self.caption.quantity[1:]}"
        caption = Caption(f"Pairs of {self.factor}", quantity, self.caption.notes)
        plain = assess(differences, caption, self.level if level is None else level)
        if len(i) == 1 or np.isnan(plain.lower).all():
            return plain
        note = describe_adjustment(adjust, plain.df is not None)
        note += f" for {len(i):,} pairs{' in each group' * bool(self.groups[0])}."
        together = f", for all {len(i):,} pairs together" * (adjust != "none")
        caption = caption._replace(notes=(*caption.notes, note), adjusted=together)
        return _adjusted(replace(plain, caption=caption), adjust, len(self.groups))


def _adjusted(plain: Estimates, adjust: str, groups: int) -> Estimates:
    """A family is the pairs of one group and one output that can be estimated."""
    shape, functions = plain.value.shape, plain.functions
    pvalue, lower, upper = (
        np.array(x).reshape(groups, shape[0] // groups, -1)
        for x in (plain.pvalue, plain.lower, plain.upper)
    )
    statistic, counts = plain.statistic.reshape(pvalue.shape), np.isfinite(lower).sum(axis=1)
    for count in np.unique(counts[counts > 1]).tolist():
        level = adjusted_level(adjust, plain.level, count, plain.df)
        wide = assess(functions, plain.caption, level)
        for g, k in np.argwhere(counts == count):
            own = g, slice(None), k
            lower[own], upper[own] = (x.reshape(lower.shape)[own] for x in (wide.lower, wide.upper))
            pvalue[own] = adjusted_pvalues(adjust, pvalue[own], statistic[own], count, plain.df)
    return replace(
        plain, pvalue=pvalue.reshape(shape), lower=lower.reshape(shape), upper=upper.reshape(shape)
    )


def _within(name: str, group: str) -> str:
    return f"{name} | {group}" if group else name


def marginal_means(
    fit: Fitted,
    population: Population,
    factors: str | Sequence[str],
    by: str | Sequence[str] | None,
    at: Mapping[str, Any] | None,
    level: float,
) -> Means:
    """Do what `fit.means` does."""
    schema, layout = fit.schema, layout_of(fit.schema)
    read = columns_in(*layout.variables)
    shown, within = _named(read, factors), _named(read, () if by is None else by)
    if len({*shown, *within}) < len(shown) + len(within) or not shown:
        raise ValueError("Name at least one factor, and none of them twice.")
    absorbed = absorbed_columns(schema)
    if both := absorbed.intersection(shown):
        raise ValueError(
            f"{min(both)!r} is absorbed, so its terms are only part of its means. "
            "Make it a term with C(), in place of absorbing it."
        )
    kinds, fixed = kinds_of(schema), read_at(schema, at)
    grid = {
        v.name: level_column(v.name, v.levels, np.arange(len(v.levels)), kinds.get(v.name, "text"))
        for v in variables_of(layout)
        if v.levels and v.column
    } | fixed
    others = [name for name in read if name not in grid]
    typical = population.reduce(partial(typical_values, others), add_by_key)
    grid |= {name: typical[name].column(name, kinds.get(name, "numbers")) for name in others}
    for name in (*shown, *within):
        if name in others and len(grid[name].values) == 1:
            raise ValueError(
                f"{name!r} is a number, not a factor. Give its values, as in "
                f"at={{{name!r}: [...]}}, or fit C({name})."
            )
    count = prod(len(grid[name].values) for name in (*shown, *within))
    check_size(fit, count, "means", _ADVICE)

    cells = [":".join(cell) for cell in product(*(describe_values(grid[name]) for name in shown))]
    labels = ([f"{name} = {text}" for text in describe_values(grid[name])] for name in within)
    groups = [", ".join(group) for group in product(*labels)]
    rows = average_rows(layout, grid, [*within, *shown]) - fit.solution.center
    names = [_within(cell, group) for group in groups for cell in cells]
    functions = Functions.linear(fit, names, np.column_stack([np.ones(count), rows]))
    held = {name: grid[name] for name in read if name not in (*shown, *within)}
    notes = _notes(held)
    if fit.absorbed:
        average, is_known = fit.absorbed.average()
        if absorbed.intersection([*within, *fixed]):
            is_known = False
            functions = replace(functions, reasons=dict.fromkeys(names, _AT_ABSORBED))
        functions = replace(functions, values=functions.values + average, has_level=is_known)
        notes += (f"Averaged equally over the effects of {', '.join(fit.absorbed.names)}.",)
    if None in typical:
        functions = replace(functions, values=functions.values + typical[None].mean)
        notes += (f"With an offset of {typical[None].mean:.6g}.",)
    factor = ":".join(shown)
    notes += _scale_note(fit)
    caption = Caption(f"Marginal means of {factor}", _quantity(fit), notes, null=None)
    found = assess(functions, caption, level)
    return Means(**vars(found), factor=factor, cells=tuple(cells), groups=tuple(groups))


def _named(columns: list[str], names: str | Sequence[str]) -> list[str]:
    if isinstance(names, str):
        names = [names] if names in columns else [name.strip() for name in names.split(":")]
    variables = [Variable(column, column) for column in columns]
    return [find_variable(variables, name)[0].name for name in names]


def _notes(held: Mapping[str, Any]) -> tuple[str, ...]:
    averaged = ", ".join(name for name, column in held.items() if len(column.values) > 1)
    fixed = describe_fixed({name: own for name, own in held.items() if own.kind != "lists"})
    notes = f"Averaged equally over the levels of {averaged}.", f"At {fixed}."
    return tuple(note for note, text in zip(notes, (averaged, fixed), strict=True) if text)


def _quantity(fit: Fitted) -> str:
    schema, link = fit.schema, fit.law.link
    response = "response" if schema.many_responses else schema.responses[0]
    if schema.classes and len(schema.classes) == 2:
        response = f"{response} = {schema.classes[1]}"
    scale = {
        "identity": "Mean",
        "log": "Log mean",
        "logit": "Log-odds of",
        "softmax": "Log-odds of",
    }
    return f"{scale.get(link, f'{link.capitalize()} of')} {response}"


def _scale_note(fit: Fitted) -> tuple[str, ...]:
    link = fit.law.link
    if link == "softmax":
        against = (
            f"against {fit.outputs[0]}" if fit.coef_columns != fit.outputs else "up to a constant"
        )
        return (f"The log-odds of each class, {against}.",)
    return () if link == "identity" else (f"On the scale of the {link} link.",)
