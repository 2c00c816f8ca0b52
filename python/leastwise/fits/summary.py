"""A fit's report, as text and as HTML."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

import numpy as np

from .._record import Record
from .._types import Floats
from ..saving import saved


@saved("section", "heading cells facts")
class Section(Record):
    """A table, whose first row and first column are headings, and the facts that follow it."""

    heading: str = ""
    cells: tuple[tuple[str, ...], ...] = ()
    facts: tuple[tuple[str, str], ...] = ()

    def text(self) -> str:
        parts = [printable(self.heading), _aligned(self.cells), _aligned(self.facts, left=2)]
        return "\n".join(part for part in parts if part)

    def html(self) -> str:
        parts = [f"<p><strong>{escape(self.heading)}</strong></p>"] if self.heading else []
        if self.cells:
            head = "".join(f"<th>{escape(cell)}</th>" for cell in self.cells[0])
            body = _html_rows(self.cells[1:], "right")
            parts.append(f"<table><thead><tr>{head}</tr></thead>{body}</table>")
        if self.facts:
            parts.append(f"<table>{_html_rows(self.facts, 'left')}</table>")
        return "\n".join(parts)


@saved("summary", "sections")
class Summary(Record):
    """Prints as aligned text, and shows as tables in a notebook."""

    sections: tuple[Section, ...]

    def __repr__(self) -> str:
        return "\n\n".join(section.text() for section in self.sections)

    def _repr_html_(self) -> str:
        # The classes keep MathJax from reading dollar signs in names as mathematics.
        body = "\n".join(section.html() for section in self.sections)
        return f'<div class="tex2jax_ignore mathjax_ignore">\n{body}\n</div>'


def summarize(
    title: str,
    facts: Mapping[str, Any],
    names: Sequence[str],
    columns: Mapping[str, Floats],
    outputs: Sequence[str],
) -> Summary:
    """Lay out a fit. With `outputs`, each gets a table, and its entry of every array in `facts`."""
    own = {label: values for label, values in facts.items() if outputs and np.ndim(values)}
    common = tuple((label, _cell(value)) for label, value in facts.items() if label not in own)
    sections = [Section(heading=title, facts=common)]
    if not outputs:
        sections.append(Section(cells=table_cells(names, columns)))
    for k, output in enumerate(outputs):
        sections.append(
            Section(
                heading=output,
                cells=table_cells(names, {head: values[:, k] for head, values in columns.items()}),
                facts=tuple((label, _cell(values[k])) for label, values in own.items()),
            )
        )
    return Summary(sections=tuple(sections))


def table_cells(
    names: Sequence[str], columns: Mapping[str, Iterable[Any]]
) -> tuple[tuple[str, ...], ...]:
    """Format a table with a row for each name."""
    texts = [
        list(map(_probability if head == "p" else _cell, values))
        for head, values in columns.items()
    ]
    return (("", *columns), *zip(names, *texts, strict=True))


def _probability(value: float) -> str:
    return "<1e-300" if value < 1e-300 else f"{value:.3g}"


def _cell(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return f"{value:.6g}"
    return f"{value:,}" if isinstance(value, int | np.integer) else str(value)


def printable(text: str) -> str:
    """Spell out line breaks and terminal escapes in users' names."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _aligned(cells: Sequence[Sequence[str]], left: int = 1) -> str:
    rows = [[printable(cell) for cell in row] for row in cells]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(widths[j]) if j < left else cell.rjust(widths[j])
            for j, cell in enumerate(row)
        ).rstrip()
        for row in rows
    )


def _html_rows(rows: Sequence[Sequence[str]], side: str) -> str:
    lines = (
        f'<tr><th style="text-align:left">{escape(name)}</th>'
        + "".join(f'<td style="text-align:{side}">{escape(cell)}</td>' for cell in cells)
        + "</tr>"
        for name, *cells in rows
    )
    return f"<tbody>{''.join(lines)}</tbody>"
