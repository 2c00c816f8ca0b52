"""From what users pass to `test` to the linear restrictions R · coef = r."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from .. import _core
from .._types import Data, Floats
from ..errors import listing
from ..inputs.arrays import as_numbers
from ..inputs.formula.encoder import TableEncoder
from ..inputs.formula.syntax import Node, label, parse
from ..inputs.rows import Schema
from ..inputs.tables import labels_of
from .estimability import estimable
from .marginality import Dropping, all_slopes, dropping

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


@dataclass(frozen=True)
class Restrictions:
    """A joint hypothesis: that some terms can be dropped, and that matrix · coef = target."""

    terms: Dropping
    matrix: Floats
    target: Floats
    is_estimable: bool

    def repeated(self, count: int) -> "Restrictions":
        """Apply it to each of several vectors of coefficients, which follow one another."""
        whole, given, matrix = (
            np.kron(np.eye(count), own).astype(np.float64) for own in (*self.terms, self.matrix)
        )
        target = np.tile(self.target, count)
        return Restrictions(Dropping(whole, given), matrix, target, self.is_estimable)


def read_restrictions(
    schema: Schema, solution: _core.Solution, hypotheses: Sequence[Data], value: Data = None
) -> Restrictions:
    """With a `value`, a term stands for its coefficients, but for the aliased ones."""
    width, spans = len(solution.coef), list(schema.encoder.terms.values())
    items = [part for item in hypotheses for part in _read(schema, item)]
    terms = Dropping(*np.empty((2, 0, width)))
    if value is not None:
        left_out = set() if solution.min_norm else set(solution.aliased.tolist())
        parts = [
            _unit_rows([schema.intercept + j for j in spans[item] if j not in left_out], width)
            if isinstance(item, int)
            else item
            for item in (items if hypotheses else range(len(spans)))
        ]
    else:
        parts = [item for item in items if not isinstance(item, int)]
        if named := {item for item in items if isinstance(item, int)}:
            terms = dropping(schema, solution, named)
        elif not hypotheses:
            terms = Dropping(all_slopes(solution), terms.given)
    augmented = np.vstack([np.empty((0, width + 1)), *parts])
    matrix, target = augmented[:, :-1], augmented[:, -1]
    if not len(matrix) and not len(terms.whole) and len(parts) == len(items):
        raise ValueError("There is nothing to test: no coefficient was named that has an estimate.")
    if value is not None:
        if target.any():
            raise ValueError("Give the right-hand side in the equations or as value=, not both.")
        given = as_numbers(np.atleast_1d(value), "value").ravel()
        if len(given) not in (1, len(target)):
            raise ValueError(f"value has {len(given)} entries, for {len(target)} restrictions.")
        target[:] = given
    if not np.isfinite(augmented).all():
        raise ValueError("A restriction holds NaN or infinity.")
    # The restrictions on terms are estimable by construction, if the null space is known.
    checked = matrix if len(solution.null_space.ends) else np.vstack([terms.whole, matrix])
    faulty = checked[~estimable(solution, checked)]
    unknown = np.flatnonzero(np.isnan(solution.unit_errors))
    if len(faults := unknown[faulty[:, unknown].any(axis=0)]):
        names = schema.names
        raise ValueError(
            f"Aliased coefficients cannot be tested: {listing([names[j] for j in faults])}."
        )
    return Restrictions(terms, matrix, target, not len(faulty))


def _read(schema: Schema, hypothesis: Data) -> Iterator[Floats | int]:
    """Yield rows of [R | r], or a term's position."""
    names = schema.names
    if isinstance(hypothesis, str) and (term := _term_named(schema, hypothesis)) is not None:
        yield term
    elif isinstance(hypothesis, str) and hypothesis in names:
        yield _unit_rows([names.index(hypothesis)], len(names))
    elif isinstance(hypothesis, str | Mapping):
        references = _references(schema)
        known = [*names, *references]
        if isinstance(hypothesis, str):
            row = _equation(known, hypothesis)
        else:
            row = _multipliers(known, hypothesis.items())
        for multiplier, (name, others) in zip(
            row[len(names) : -1], references.items(), strict=True
        ):
            if multiplier and abs(multiplier + row[others].sum()) > 1e-12 * abs(multiplier):
                raise ValueError(
                    f"{name!r} is the reference level, which has no coefficient. It can only be "
                    f'compared with other levels, as in "{name} = {names[others[0]]}".'
                )
        yield np.append(row[: len(names)], row[-1])
    elif isinstance(hypothesis, list | tuple) and all(
        isinstance(item, str | Mapping) for item in hypothesis
    ):
        for item in hypothesis:
            yield from _read(schema, item)
    else:
        matrix = np.atleast_2d(as_numbers(hypothesis, "The restriction matrix"))
        labels = labels_of(hypothesis)
        if any(name in names for name in labels):
            yield from (_multipliers(names, zip(labels, row, strict=True)) for row in matrix)
            return
        if matrix.shape[1] != len(names):
            raise ValueError(
                f"The restriction matrix has {matrix.shape[1]} columns, but the fit has "
                f"{len(names)} coefficients: {listing(names)}."
            )
        yield np.column_stack([matrix, np.zeros(len(matrix))])


def _multipliers(names: list[str], given: Iterable[tuple[str, float]]) -> Floats:
    row = np.zeros(len(names) + 1)
    for name, multiplier in given:
        if name not in names:
            _refuse_name(names, name)
        row[names.index(name)] += multiplier
    return row


def _term_named(schema: Schema, text: str) -> int | None:
    """Find a term by its name, or as a formula writes it, in any order of its variables."""
    encoder, terms = schema.encoder, list(schema.encoder.terms)
    if text in terms:
        return terms.index(text)
    if not isinstance(encoder, TableEncoder) or text in encoder.names:
        return None
    try:
        written = _factors(parse(f"y ~ {text}")[1])
        labels = {label(node) for node in written}
    except (ValueError, IndexError):
        return None
    layout = encoder.layout
    nodes = [{layout.variables[variable] for variable, _ in term} for term in layout.terms]
    alike = [k for k, own in enumerate(nodes) if own == written] or [
        k for k, own in enumerate(nodes) if set(map(label, own)) == labels
    ]
    return alike[0] if len(alike) == 1 else None


def _factors(node: Node) -> set[Node]:
    return _factors(node[1]) | _factors(node[2]) if node[0] == ":" else {node}


def _references(schema: Schema) -> dict[str, range]:
    """Name the reference level of each main effect, with the other levels' coefficients."""
    if not isinstance(schema.encoder, TableEncoder):
        return {}
    layout, found = schema.encoder.layout, {}
    for term, span in zip(layout.terms, schema.encoder.terms.values(), strict=True):
        variable, start = term[0]
        if len(term) == 1 and start and span and (levels := layout.levels[variable]):
            name = f"{label(layout.variables[variable])}[{levels[0]}]"
            found[name] = range(span.start + schema.intercept, span.stop + schema.intercept)
    return found


def _unit_rows(columns: Sequence[int], width: int) -> Floats:
    rows = np.zeros((len(columns), width + 1))
    rows[range(len(columns)), columns] = 1
    return rows


def _equation(names: list[str], text: str) -> Floats:
    """Read sums of `number * name` on either side of "=", or one sum that is to be zero."""
    # Names may hold spaces and operators, so the longest that fits is taken first.
    name = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    term = re.compile(
        rf"\s*(?P<equals>==?)?\s*(?P<sign>[-+])?\s*"
        rf"(?:(?:(?P<factor>{_NUMBER})(?:\s*\*\s*|\s+))??(?P<name>{name})|(?P<constant>{_NUMBER}))"
        rf"\s*(?=[-+=]|$)"
    )
    row, side, position = np.zeros(len(names) + 1), 1, 0
    while position < len(text) or position == 0:
        found = term.match(text, position)
        if found is None or (found["equals"] and (side < 0 or position == 0)):
            _refuse_name(names, text)
        if found["equals"]:
            side = -1
        sign = -side if found["sign"] == "-" else side
        if found["name"] is not None:
            row[names.index(found["name"])] += sign * float(found["factor"] or 1)
        else:
            row[-1] -= sign * float(found["constant"])
        position = found.end()
    return row


def _refuse_name(names: list[str], text: object) -> NoReturn:
    raise ValueError(
        f'{text!r} is not a term, a coefficient or a linear equation such as "a + 2*b = 1". '
        f"The coefficients are {listing(names, most=20)}."
    )
