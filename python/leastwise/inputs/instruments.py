"""The columns of a model with instruments: exogenous, then instrumented, then the instruments."""

from dataclasses import replace

import numpy as np

from .._types import Data
from .arrays import as_numbers
from .formula.encoder import TableEncoder
from .formula.sections import sections_of
from .formula.syntax import columns_in, parse, show, walk
from .formula.terms import first_stage_sizes
from .per_row import check_aligned
from .tables import Table, is_series, is_table, series_name


def check_instrumented(text: str, endogenous: Data, instruments: Data) -> None:
    """Refuse a formula without instruments, or with more of them beside it."""
    if endogenous is not None or instruments is not None:
        raise TypeError("With a formula, write endogenous= and instruments= in it: y ~ w | x ~ z.")
    if sections_of(parse(text)[1]).instruments is None:
        raise ValueError(
            f'The formula {text!r} has no instruments. Write them last, as in "y ~ w | x ~ z".'
        )


def as_formula(X: Data, y: Data, endogenous: Data, instruments: Data) -> tuple[str, Data]:
    """Return the formula and the table that say the same as these arguments."""
    if y is None or endogenous is None or instruments is None:
        raise TypeError("iv needs a formula and a table, or X, y, endogenous= and instruments=.")
    parts = {"y": y, "endog": endogenous, "z": instruments}
    table: Data = X
    names = {stem: _names_in(part) for stem, part in parts.items()}
    if not all(names.values()):
        check_aligned(X, y, {"endogenous": endogenous, "instruments": instruments})
        table = {} if X is None else _columns(X, "x")
        for stem, part in parts.items():
            if names[stem]:
                continue
            columns = _columns(part, stem)
            if twice := table.keys() & columns.keys():
                raise ValueError(
                    f"{min(twice)!r} is given twice. X holds only the predictors that are not "
                    "instrumented, and instruments= only the columns that are not in X."
                )
            table |= columns
            names[stem] = list(columns)
    if not all(names.values()):
        raise ValueError("y, endogenous and instruments each need at least one column.")
    y, x, z = ([show(("column", name)) for name in names[stem]] for stem in parts)
    response = y[0] if len(y) == 1 else f"cbind({', '.join(y)})"
    return f"{response} ~ . | {' + '.join(x)} ~ {' + '.join(z)}", table


def _names_in(part: Data) -> list[str]:
    listed = part if isinstance(part, list | tuple) else [part]
    return list(listed) if all(isinstance(name, str) for name in listed) else []


def _columns(part: Data, stem: str) -> dict[str, Data]:
    if is_table(part):
        table = Table(part)
        return {name: table.native(name) for name in table.names}
    if is_series(part) and (name := series_name(part)):
        return {name: part}
    values = as_numbers(part, {"x": "X", "endog": "endogenous", "z": "instruments"}.get(stem, stem))
    values = np.ma.array(values, mask=part.mask) if np.ma.isMaskedArray(part) else values
    if values.ndim == 1:
        return {stem if stem == "y" else f"{stem}1": values}
    return {f"{stem}{j}": column for j, column in enumerate(values.T, 1)}


class Stages:
    """Where each kind of column is, among those of a formula with instruments."""

    def __init__(self, encoder: TableEncoder) -> None:
        assert encoder.formula is not None
        self._encoder, widths = encoder, encoder.layout.widths
        instrumented, instruments = first_stage_sizes(encoder.formula)
        self._end = end = len(widths) - instruments
        self._start = start = end - instrumented
        self.instrumented = range(sum(widths[:start]), sum(widths[:end]))
        self.instruments = range(sum(widths[:end]), sum(widths))
        self.order = [*self.instrumented, *range(self.instrumented.start)]  # of the second stage

    def second_stage(self) -> TableEncoder:
        """The encoder of the instrumented and then the exogenous columns."""
        encoder, layout = self._encoder, self._encoder.layout
        terms = layout.terms[self._start : self._end] + layout.terms[: self._start]
        used = sorted({variable for term in terms for variable, _ in term})
        variables = tuple(layout.variables[variable] for variable in used)
        parts = {part for node in variables for part in walk(node)}
        layout = replace(
            layout,
            variables=variables,
            levels=tuple(layout.levels[variable] for variable in used),
            terms=tuple(tuple((used.index(v), first) for v, first in term) for term in terms),
            states=tuple(state for state in layout.states if state[0] in parts),
        )
        columns = columns_in(*encoder.responses, *variables)
        return replace(
            encoder,
            names=tuple(encoder.names[j] for j in self.order),
            layout=layout,
            kinds=tuple(kind for kind in encoder.kinds if kind[0] in columns),
        )
