"""Adding up summaries that grow with the rows, such as the distinct values of a column."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any


@dataclass(frozen=True)
class Pile:
    """Adds only parts of similar sizes, as a merge sort does.

    Adding each batch to one running total would take quadratic time.
    """

    parts: tuple[tuple[int, Any], ...]  # a size, and a sum of summaries
    measure: Callable[[Any], int] | None = None  # without it, a size is a count of batches

    @classmethod
    def of(cls, summary: Any, measure: Callable[[Any], int] | None = None) -> "Pile":
        """With a `measure`, summaries that have stopped growing are added at once."""
        return cls(((measure(summary) if measure else 1, summary),), measure)

    def __add__(self, other: "Pile") -> "Pile":
        parts = list(self.parts)
        for size, summary in other.parts:
            while parts and parts[-1][0] < 2 * size:
                earlier_size, earlier = parts.pop()
                summary = earlier + summary
                size = self.measure(summary) if self.measure else earlier_size + size
            parts.append((size, summary))
        return Pile(tuple(parts), self.measure)

    def total(self) -> Any:
        """Return the sum of all the summaries."""
        return reduce(operator.add, (summary for _, summary in self.parts))
