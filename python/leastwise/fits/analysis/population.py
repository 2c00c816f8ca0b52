"""The rows that effects and means are averaged over, and the columns that `at=` fixes in them."""

import operator
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from ..._types import Data
from ...errors import listing
from ...inputs.arrays import as_numbers
from ...inputs.batches import Batch, is_stream
from ...inputs.columns import Column, from_objects
from ...inputs.expressions import columns_read
from ...inputs.formula.changes import (
    Variable,
    lags_as_columns,
    plain_layout,
    variables_of,
)
from ...inputs.formula.comparisons import read_date
from ...inputs.formula.encoder import Layout, TableEncoder
from ...inputs.formula.evaluator import Evaluator
from ...inputs.formula.syntax import columns_in
from ...inputs.mistakes import suggestion
from ...inputs.reading import require_options
from ...inputs.rows import NoRowsError, Rows, Schema
from ...inputs.sparse import Sparse
from ...inputs.tables import Table, is_table
from ...sources.batch_reader import Rereader
from ...sources.coding import Coding
from ...sources.scan import Scan
from ...sources.source import T
from ..fixed_effects import Absorbed
from .functions import Fitted


class Population:
    """The rows of a table or of batches, chosen as the fit chose its own.

    They need no response. Where they have one, a row that lacks it is left out, so the fit's own
    table gives the rows that were fitted. So is a row whose absorbed level has no effect.
    """

    def __init__(
        self, fit: Fitted, data: Data, options: Mapping[str, Data], progress: bool | None
    ) -> None:
        schema, self._absorbed = fit.schema, fit.absorbed
        if isinstance(data, str) or data is None:
            raise TypeError("A fit holds no rows, so pass the table to average over.")
        require_options(schema, options)
        self.has_own_offset = options["offset"] is not None
        if self.has_own_offset and "offset" not in schema.options:
            raise ValueError("This fit has no offset option, so these rows cannot have one.")
        self._scan = scan = Scan(data, None, "drop", {**options, "cluster": None}, progress)
        encoder, names = schema.encoder, scan.batches.names() or ()
        has_response = (
            isinstance(encoder, TableEncoder)
            and bool(encoder.responses)
            and all(name in names for name, _ in encoder.kinds)
        )
        clusters = dict(schema.option_columns).get("cluster", ())
        read = scan.rereader(schema, has_response) if is_stream(data) else scan.reading_as(schema)
        if not (has_response and set(columns_read(clusters, names)) <= set(names)):
            read = replace(read, offered=tuple(options))
        self._read = read if has_response else _WithoutResponse(schema, "drop", read.offered)

    def reduce(self, visit: Callable[[Rows], T], merge: Callable[[T, T], T] = operator.add) -> T:
        """Make one pass, as `Source.reduce` does."""
        visit_rows = partial(_visit, self._absorbed, visit)
        return self._scan.reduce(self._read, visit_rows, merge).required()


def _visit(absorbed: Absorbed | None, visit: Callable[[Rows], T], rows: Rows, coding: Coding) -> T:
    if absorbed:
        rows = rows.subset(np.flatnonzero(~np.isnan(absorbed.of_rows(rows)[:, 0])))
        if not rows.size:
            raise NoRowsError("There are no rows whose absorbed levels all have an effect.")
    return visit(rows)


@dataclass(frozen=True)
class _WithoutResponse(Rereader):
    def __call__(self, batch: Batch) -> tuple[Rows, Coding]:
        encoder, X = self.schema.encoder, batch.X
        if isinstance(encoder, TableEncoder):
            encoder = replace(encoder, responses=())
        schema = replace(
            self.schema,
            encoder=encoder,
            responses=("y",),
            many_responses=False,
            classes=None,
            trials=False,
        )
        length = Table(X).length if is_table(X) else np.shape(X)[0]
        read = Rereader(schema, self.missing, self.offered)
        return read(replace(batch, y=np.broadcast_to(0.0, length)))


def layout_of(schema: Schema) -> Layout:
    """The layout of any fit's columns, in which a lag is a column like any other."""
    encoder = schema.encoder
    if isinstance(encoder, TableEncoder):
        return lags_as_columns(encoder.layout)[0]
    return plain_layout(encoder.names)


def kinds_of(schema: Schema) -> dict[str, Any]:
    """What each column of a table held."""
    return dict(schema.encoder.kinds) if isinstance(schema.encoder, TableEncoder) else {}


def absorbed_columns(schema: Schema) -> set[str]:
    """The columns that both the terms and the absorbed factors read."""
    read, found = columns_in(*layout_of(schema).variables), set()
    for text in dict(schema.option_columns).get("absorb", ()):
        with suppress(ValueError):  # the name of some other column need not be an expression
            found.update(columns_read([text], read))
    return found.intersection(read)


def evaluator_of(rows: Rows, fixed: Mapping[str, Column], reads_array: bool) -> Evaluator:
    """Prepare to evaluate the rows' variables, with each of these columns' one value throughout.

    An array is split into columns only if the caller `reads_array`.
    """
    encoder, length, states = rows.schema.encoder, len(rows.y), {}
    columns = {n: one.take(np.zeros(length, np.intp), one.subject) for n, one in fixed.items()}
    if isinstance(encoder, TableEncoder) and (table := rows.table) is not None:
        layout, lags = lags_as_columns(encoder.layout)
        timed = encoder.evaluator(table, encoder.columns, rows.selection)
        columns = {name: timed.column(node) for name, node in lags.items()} | columns
        names, states = columns_in(*layout.variables), dict(layout.states)
    elif reads_array and isinstance(rows.x[0], Sparse):
        raise TypeError("at= and means need a table or a dense array, not a sparse matrix.")
    else:
        split = as_numbers(rows.x[0], "X").reshape(length, -1).T if reads_array else [rows.y]
        table = Table(dict(zip(encoder.names or ("",), split, strict=False)))
        names = table.names
    return Evaluator(table.replacing(columns), names, states, rows.selection)


def find_variable(variables: list[Variable], name: object) -> list[Variable]:
    """Find a variable by its name, also as C(name), or all the entries of a list column."""
    spelt = str(name)
    for wanted in spelt, spelt.removeprefix("C(").removesuffix(")"):
        if found := [v for v in variables if wanted in (v.name, v.column)]:
            return found
    names = [variable.name for variable in variables]
    raise ValueError(
        f"The fit has no variable {name!r}.{suggestion(spelt, names)}\n"
        f"Its variables are {listing(names, most=20)}."
    )


def read_at(schema: Schema, at: Mapping[str, Any] | None) -> dict[str, Column]:
    """Check `at=`, and return the values of each column that it names."""
    if at is None:
        return {}
    if not isinstance(at, Mapping):
        raise TypeError(f'at must be a dict such as {{"age": 40}}, not {type(at).__name__}.')
    kinds, fixed = kinds_of(schema), {}
    read = columns_in(*layout_of(schema).variables)
    factors = {v.column: v.levels for v in variables_of(layout_of(schema)) if v.levels}
    for name, given in at.items():
        find_variable([Variable(column, column) for column in read], name)
        values = list(given) if np.ndim(given) else [given]
        column = from_objects(values, f"at[{name!r}]")
        kind = kinds.get(name, column.kind if name in factors else "numbers")
        if not values or column.gaps().any() or np.isinf(column.values).any():
            raise ValueError(f"at[{name!r}] must be a value or a list of values, all finite.")
        if column.kind == "text" and kind.endswith("dates"):
            column = from_objects(
                [read_date(str(text), column.subject) for text in values], column.subject
            )
        if column.kind != kind and {column.kind, kind} != {"numbers", "booleans"}:
            raise ValueError(f"at[{name!r}] holds {column.kind}, but that column held {kind}.")
        if name in factors and (unseen := set(column.labels.levels) - set(factors[name])):
            raise ValueError(
                f"at[{name!r}] has {min(unseen)!r}, but the levels are {listing(factors[name])}."
            )
        fixed[name] = column
    return fixed


def describe_values(column: Column) -> list[str]:
    """Write each of a short column's values."""
    if column.kind.endswith("dates") and column.values.dtype.kind == "f":  # a mean, in days
        return [str(np.datetime64(round(x * 1440), "m")) for x in column.values.tolist()]
    codes, levels = column.labels
    return [f"{x:.6g}" if type(x) is float else str(x) for x in map(levels.__getitem__, codes)]


def combinations(at: Mapping[str, Column]) -> list[tuple[str, dict[str, Column]]]:
    """Every choice of one value for each column, and a label for those that had several."""
    texts = {name: describe_values(column) for name, column in at.items()}
    found = []
    for choice in product(*(range(len(own)) for own in texts.values())):
        chosen = dict(zip(at, choice, strict=True))
        label = ", ".join(f"{n} = {texts[n][i]}" for n, i in chosen.items() if len(texts[n]) > 1)
        values = {n: at[n].take(np.array([i]), at[n].subject) for n, i in chosen.items()}
        found.append((label, values))
    return found


def describe_fixed(at: Mapping[str, Column]) -> str:
    """Name the columns that have one value, with it."""
    single = {name: column for name, column in at.items() if len(column.values) == 1}
    return ", ".join(f"{name} = {describe_values(column)[0]}" for name, column in single.items())
