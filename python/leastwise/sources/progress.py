"""A bar for each pass over the batches."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

_T = TypeVar("_T")
_PATIENCE_SECONDS = 3


class Progress:
    """True always shows the bars, and None only on long work in a terminal or a notebook."""

    def __init__(self, wanted: bool | None) -> None:
        if wanted is not None and not isinstance(wanted, bool):
            raise TypeError(f"progress must be True, False or None, not {wanted!r}.")
        self.shown = _is_watched() if wanted is None else wanted
        self._asked = bool(wanted)
        self._passes, self._total = 0, 0

    @contextmanager
    def bar(self, unit: str, total: int | None) -> Iterator[Callable[[int], object]]:
        """Start the next pass's bar, and give the function that advances it."""
        self._passes, self._total = self._passes + 1, total or 0
        if not self.shown:
            yield int
            return
        from tqdm.auto import tqdm

        with tqdm(
            desc=f"pass {self._passes}",
            total=total,
            unit=unit,
            delay=0 if self._asked else _PATIENCE_SECONDS,
            leave=self._asked,
        ) as bar:
            yield bar.update

    def again(self, batches: Sequence[_T]) -> Iterator[_T]:
        """Make another pass, over those of the last one's batches that have rows."""
        with self.bar("batch", self._total) as advance:
            advance(self._total - len(batches))
            for batch in batches:
                yield batch
                advance(1)


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
