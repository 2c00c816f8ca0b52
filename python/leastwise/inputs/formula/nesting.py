"""Whether one formula's terms can be seen to lie within another's."""

from collections.abc import Iterator

from .encoder import Layout
from .functions import TIME_UNITS, is_call
from .syntax import Node, columns_in, label, operands


def first_outside(small: Layout, large: Layout) -> str | None:
    """Name the first term of `small` that no term of `large` is known to include."""
    for term in small.terms:
        nodes = [small.variables[j] for j, _ in term]
        if not _is_within(nodes, small, large):
            return ":".join(map(label, nodes))
    return None


def _is_within(nodes: list[Node], small: Layout, large: Layout) -> bool:
    for term in large.terms:
        numbers = [large.variables[j] for j, _ in term if large.levels[j] is None]
        factors = [_inner(large.variables[j]) for j, _ in term if large.levels[j] is not None]
        cells = {node[1] for node in factors if node[0] == "column"}
        # Any function of a factor is a combination of its levels.
        rest = [n for n in nodes if _inner(n) not in factors and not cells >= {*columns_in(n)}]
        if len(rest) == len(numbers) and all(
            any(_spans(wide, node, small, large) for wide in numbers) for node in rest
        ):
            return True
    for i, node in enumerate(nodes):
        if parts := list(_summands(node)):
            return all(_is_within([*nodes[:i], p, *nodes[i + 1 :]], small, large) for p in parts)
    return False


def _inner(node: Node) -> Node:
    return node[2] if is_call(node, ("C",)) else node


def _spans(wide: Node, node: Node, small: Layout, large: Layout) -> bool:
    """Whether `wide` is the same variable, or a basis that holds this polynomial."""
    (base, degree), (wide_base, wide_degree) = _polynomial(node, small), _polynomial(wide, large)
    if is_call(node, ("bs", "ns")):
        return node == wide
    is_whole = is_call(wide, ("poly", "bs", "ns"))
    same = degree == wide_degree and not is_call(node, ("poly",))
    return base == wide_base and (
        degree <= wide_degree if is_whole else same or degree == wide_degree == 1
    )


def _polynomial(node: Node, layout: Layout) -> tuple[Node, float]:
    """What a variable is a power of, and the highest power that it holds."""
    while node[0] == "(" or is_call(node, ("I", "center", "scale", *TIME_UNITS)):
        node = operands(node)[0]
    if is_call(node, ("poly", "bs", "ns")):
        state = dict(layout.states)[node]
        return node[2], state.width if node[1] == "poly" else getattr(state, "degree", 1)
    if node[0] in ("**", "^") and node[2][0] == "value" and type(node[2][1]) is int:
        return node[1], node[2][1]
    return node, 1


def _summands(node: Node) -> Iterator[Node]:
    """The parts of a linear combination, such as I(a + 2*b); nothing for another variable."""
    parts = [part for part in operands(node) if columns_in(part)]
    scaled = (node[0] == "*" and len(parts) == 1) or (node[0] == "/" and parts == [node[1]])
    if node[0] in ("(", "+", "-") or is_call(node, ("I",)) or scaled:
        yield from parts
