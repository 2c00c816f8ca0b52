"""Adding up summaries that grow with the rows, such as the distinct values of a column."""

import operator
from dataclasses import dataclass
from functools import reduce
from typing import Any


@dataclass(frozen=True)
class Pile:
    """Adds only parts that stand for similar numbers of batches, as a merge sort does.

    Adding each batch to one running total would take quadratic time.
    """

    parts: tuple[tuple[int, Any], ...]  # a count of batches, and their sum

    @classmethod
    def of(cls, summary: Any) -> "Pile":
        return cls(((1, summary),))

    def __add__(self, other: "Pile") -> "Pile":
        parts = list(self.parts)
        for count, summary in other.parts:
            while parts and parts[-1][0] <= count:
                earlier_count, earlier = parts.pop()
                count, summary = earlier_count + count, earlier + summary
            parts.append((count, summary))
        return Pile(tuple(parts))

    def total(self) -> Any:
        """Return the sum of all the summaries."""
        return reduce(operator.add, (summary for _, summary in self.parts))
