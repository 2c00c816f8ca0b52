"""Per-row options that are given as text: a column's name, or else an expression of columns."""

from collections.abc import Collection, Iterable

from .._types import Array, Integers
from .columns import Column
from .formula.evaluator import Evaluator
from .formula.functions import check_option, is_call
from .formula.syntax import Node, columns_in, label, parse_expression, show, walk
from .mistakes import unknown_column
from .tables import Table

_CROSSING = (":", "^")


def columns_read(texts: Iterable[str], names: Collection[str]) -> list[str]:
    """The columns that these options read from a table with these names."""
    return columns_in(*(parse_option(text, names) for text in texts))


def numbers_of(text: str, table: Table, selection: Integers | None = None) -> Array:
    """Evaluate a numeric option. A gap gives NaN; an invalid result in a selected row, an error."""
    node = parse_option(text, table.names)
    check_option(node)
    if is_call(node, ("C",)):
        raise ValueError(f"{text} is a factor, not a number for each row.")
    return Evaluator(table, columns_in(node), {}, selection).numbers(node)[0]


def labels_in(
    text: str, table: Table, selection: Integers | None = None, *, cross: bool = True
) -> list[list[Column]]:
    """Evaluate an option of labels, in which `+` lists columns, and `:` crosses or lists them.

    Each entry holds the columns that are to be crossed.
    """
    node = parse_option(text, table.names)
    evaluator = Evaluator(table, columns_in(node), {}, selection)
    return [
        [_labels(factor, evaluator) for factor in _split(part, _CROSSING)]
        for part in _split(node, ("+",) if cross else ("+", *_CROSSING))
    ]


def listed_names(text: str) -> list[str]:
    """Name what `labels_in` lists without `cross`, for an expression that is no column's name."""
    return [label(part) for part in _split(parse_option(text, ()), ("+", *_CROSSING))]


def _labels(node: Node, evaluator: Evaluator) -> Column:
    if node[0] in ("+", "-", "*", "/", "**"):
        raise ValueError(
            f"Among labels, a:b crosses two columns and a + b lists them. Write I({show(node)}) "
            "for arithmetic."
        )
    check_option(node)
    return evaluator.column(node)


def parse_option(text: str, names: Collection[str]) -> Node:
    """Return an option's expression. One of the table's `names` stands for its column."""
    if text in names:
        return ("column", text)
    try:
        node = parse_expression(text)
    except ValueError as error:
        reason = f"\n{error}" if any(symbol in text for symbol in "()*/+:^") else ""
        raise ValueError(f"{unknown_column(text, list(names))}{reason}") from None
    list(walk(node))  # for its limit on depth
    # A bare word or number is a name that the table lacks, such as "2020" or "w ".
    is_bare = node[0] in (".", "value") or (node[0] == "column" and text.strip() == node[1])
    return ("column", text) if is_bare else node


def _split(node: Node, operators: tuple[str, ...]) -> list[Node]:
    if node[0] in operators and len(node) == 3:
        return [*_split(node[1], operators), *_split(node[2], operators)]
    return _split(node[1], operators) if node[0] == "(" else [node]
