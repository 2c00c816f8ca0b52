"""From a table, with or without a formula, to `Rows`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._record import replace
from .._types import Array, Data
from .arrays import array_schema, as_numbers
from .classes import events, two_classes
from .columns import Column
from .formula.batch import Batch
from .formula.encoder import TableEncoder
from .formula.functions import TRANSFORMS, is_call, transform_of
from .formula.learning import Survey, learn, survey
from .formula.relearning import TableRelearner
from .formula.syntax import Node, label, parse, show
from .formula.terms import Formula
from .formula.transform import State
from .mistakes import check_totals, place_of
from .per_row import OptionColumns, check_aligned, named_columns
from .planning import plan
from .responses import read_response, response_names
from .rows import Encoder, Rows, Schema
from .selection import choose_rows
from .tables import Table, as_table, is_table, read_column


def read_table(
    X: Data,
    y: Data,
    intercept: bool,
    missing: str | None,
    options: Mapping[str, Data],
    binary: bool,
    event: object,
) -> Rows:
    """Do what `read_rows` does, where `X` is a formula, a table or one of its columns."""
    text = X if isinstance(X, str) else None
    if text is not None:
        if not is_table(y):
            raise TypeError(f"A formula needs a table after it, not {type(y).__name__}.")
        X, y = y, None
    check_aligned(X, y, options)
    table = Table(as_table(X))
    option_columns = named_columns(options, table.length)
    formula = plan(
        text, y, table, [name for _, names in option_columns for name in names], intercept
    )

    apart = None if formula.responses else read_column(y, "y") if binary else as_numbers(y, "y")
    per_row = choose_rows(table, formula.columns, apart, options, missing, text is not None, y)
    columns = [table[name] for name in formula.columns]
    numbers = [c.values for c in columns if c.kind == "numbers" and not c.categorical]
    check_totals([*numbers, apart] if isinstance(apart, np.ndarray) else numbers, per_row.selection)
    batch = Batch(table, formula.columns, {}, per_row.selection)

    def survey_all(states: Mapping[Node, State]) -> Survey:
        batch.states = states
        return survey(formula, batch, per_row.numbers.get("frequency"))

    encoder = learn(formula, survey_all, lambda name, level: place_of(table[name].labels, level))
    if not (formula.intercept or encoder.names):
        raise ValueError("There is nothing to fit: there are no predictors and no bias.")
    response = read_formula_response(batch, formula.responses, binary) if apart is None else apart
    classes = None
    if isinstance(response, Column):
        classes = two_classes(response, per_row.selection, event)
        response = events(response, per_row.selection, classes)
    shape = response.shape[1:]
    schema = table_schema(formula, encoder, y, shape, classes, per_row.given, option_columns)
    relearner = TableRelearner(table) if encoder.design.states else None
    return per_row.rows(encoder.design.blocks(batch), response, schema, relearner)


def table_schema(
    formula: Formula,
    encoder: Encoder,
    y: Data,
    y_shape: tuple[int, ...],
    classes: tuple[Any, Any] | None,
    options: tuple[str, ...],
    option_columns: OptionColumns,
) -> Schema:
    """Describe a table's rows, whose responses each have the shape `y_shape`."""
    return Schema(
        encoder=encoder,
        intercept=formula.intercept,
        responses=tuple(map(label, formula.responses))
        or response_names(y)
        or array_schema((), y_shape, True).responses,
        many_responses=bool(y_shape),
        classes=classes,
        options=options,
        option_columns=option_columns,
    )


def reread_table(
    schema: Schema, X: Data, y: Data, missing: str | None, options: Mapping[str, Data]
) -> Rows | None:
    """Do what `reread_rows` does, or return None where `X` is an array that stands for a table."""
    encoder = schema.encoder
    assert isinstance(encoder, TableEncoder)
    if isinstance(X, str) and encoder.formula is not None:
        if parse(X) != parse(encoder.formula):
            raise ValueError(f"The formula {X!r} is not the one used before, {encoder.formula!r}.")
        X, y = y, None
    table = encoder.table_of(X)
    if table is None:
        return None
    check_aligned(X, y, options)
    options = dict(options)
    for name, names in schema.option_columns:
        if name in options and options[name] is None:
            options[name] = names[0] if len(names) == 1 else {n: table.native(n) for n in names}

    binary = schema.classes is not None
    apart: Array | Column | None = None
    if y is not None or not encoder.responses:
        y = table.native(y) if isinstance(y, str) else y
        if encoder.formula is not None and any(node[0] != "column" for node in encoder.responses):
            raise TypeError(f"The response {schema.responses[0]} comes from the table: omit y.")
        apart = read_column(y, "y") if binary else read_response(y, schema)
    columns = encoder.columns if apart is not None else [name for name, _ in encoder.kinds]
    batch = encoder.batch(table, columns)
    per_row = choose_rows(table, columns, apart, options, missing, encoder.formula is not None, y)
    batch.selection = per_row.selection
    response = read_formula_response(batch, encoder.responses, binary) if apart is None else apart
    if isinstance(response, Column):
        assert schema.classes is not None
        response = events(response, per_row.selection, schema.classes)
    if per_row.given:
        schema = replace(schema, options=per_row.given)
    return per_row.rows(encoder.design.blocks(batch), response, schema)


def read_formula_response(batch: Batch, nodes: tuple[Node, ...], binary: bool) -> Array | Column:
    """Evaluate the left side of a formula."""
    if binary:
        if len(nodes) > 1:
            raise ValueError("A response of two classes must be a single column.")
        return batch.column(nodes[0])
    for node in nodes:
        if is_call(node, ("C",)) or (is_call(node, TRANSFORMS) and transform_of(node).is_basis):
            raise ValueError(f"The response must be one column of numbers, not {show(node)}.")
    columns = [batch.numbers(node)[0] for node in nodes]
    return columns[0] if len(columns) == 1 else np.array(columns).T
