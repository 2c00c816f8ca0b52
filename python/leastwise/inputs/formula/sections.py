"""The parts of a formula's right side: `predictors | effects | instrumented ~ instruments`."""

from typing import NamedTuple

from .syntax import Node, parse, show, walk


class Sections(NamedTuple):
    predictors: Node
    effects: Node | None = None
    instrumented: Node | None = None
    instruments: Node | None = None


class Sectioned(str):
    """A formula whose model will deal with what follows its bars. Others may have no bars."""


def sections_of(right: Node) -> Sections:
    """Split the right side of a formula at its bars."""
    if right[0] == "~":
        if right[1][0] != "|" or right[2][0] == "|":
            raise ValueError(
                'Instruments come last, after a bar: "y ~ w | firm | x ~ z".\n'
                'With no other predictor, write "y ~ 1 | x ~ z".'
            )
        return sections_of(right[1][1])._replace(instrumented=right[1][2], instruments=right[2])
    if right[0] != "|":
        return Sections(right)
    if right[1][0] == "|":
        raise ValueError(
            'The formula has too many bars. Join absorbed factors with +, as in "y ~ x | a + b", '
            'and write instruments as "y ~ w | a + b | x ~ z".'
        )
    return Sections(right[1], None if right[2] == ("value", 0) else right[2])


def absorbed_in(text: str) -> list[str]:
    """The factors that a formula absorbs, each as the text of an option."""
    effects = sections_of(parse(text)[1]).effects
    if effects is None:
        return []
    list(walk(effects))  # for its limit on depth
    return list(dict.fromkeys(show(node, exact=True) for node in _summands(effects)))


def _summands(node: Node) -> list[Node]:
    if node[0] == "+" and len(node) == 3:
        return [*_summands(node[1]), *_summands(node[2])]
    if node[0] in ("value", ".", "*", "-", "/"):
        raise ValueError(
            f"{show(node)} cannot be absorbed. After the bar, list factors with + and cross them "
            "with :, as in firm + industry:year."
        )
    return [node]


def refuse_sections(sections: Sections) -> None:
    """Refuse bars in the formula of a model that has no use for them."""
    if sections.instruments:
        raise ValueError("This formula has instruments, so it is for leastwise.iv.")
    if sections.effects:
        raise ValueError(
            "Factors after a | are absorbed only by ols, iv and unpenalised GLMs, from rows.\n"
            "Add a factor with + C(column), or pass by=."
        )
