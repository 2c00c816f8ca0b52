"""The containers that batches come in: map a function over them, and merge the results."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from itertools import chain, count

from .._types import Data
from ..errors import naming
from ..inputs.batches import Batch
from ..inputs.tables import Table, as_table, is_table
from .progress import Progress
from .source import T, merge_present


class Batches:
    """Batches in a fixed order."""

    rereadable = True
    resident = False  # every batch is in this process's memory already
    in_order = True  # `reduce` visits one batch after another, in this process
    sizes: Sequence[int] | None = None  # the rows in each batch, if known without reading
    earlier: Sequence[tuple[int, int]] = ()  # each one's `Batch.earlier`, unless they are in order

    def names(self) -> list[str] | None:
        """The names of X's columns, or None if X is not a table."""
        raise NotImplementedError

    def keep(self, names: Sequence[str]) -> None:
        """Allow every other column of X to go unread."""

    def reduce(
        self, function: Callable[[Batch], T], merge: Callable[[T, T], T], progress: Progress
    ) -> T | None:
        """Merge the results for all batches, keeping their order. None stands for no batches."""
        raise NotImplementedError

    def map(
        self, function: Callable[[Batch], Data], outputs: Sequence[str], record: type | None
    ) -> Data:
        """Lazily give `function` of each batch: an array with an entry for each row.

        A 2-D result has a column for each of `outputs`. With `record`, the result is a dataclass
        of that type, whose fields are such arrays.
        """
        raise NotImplementedError


class OneBatch(Batches):
    """Rows in memory, which take their options in any form."""

    def __init__(self, data: Data, y: Data, options: Mapping[str, Data]) -> None:
        self._batch = Batch(as_table(data), y, options)

    def names(self) -> list[str] | None:
        return Table(self._batch.X).names if is_table(self._batch.X) else None

    def reduce(
        self, function: Callable[[Batch], T], merge: Callable[[T, T], T], progress: Progress
    ) -> T | None:
        return function(self._batch)


class IteratedBatches(Batches):
    """An iterable of batches, a function that returns one, or anything with an Arrow stream.

    Each batch is finished with before the next is asked for, so a source may reuse its buffers.
    """

    def __init__(self, data: Data, y: str | None, options: Mapping[str, Data]) -> None:
        self._data, self._y, self._options = data, y, options
        self.rereadable = not (isinstance(data, Iterator) or hasattr(data, "read_next_batch"))
        self.resident = type(data) in (list, tuple)
        self._count = len(data) if isinstance(data, Sized) else None
        self._begun: Iterator[Batch] | None = None  # a pass that `names` looked into

    def names(self) -> list[str] | None:
        batches, seen, names = self._each(), [], None
        for batch in batches:
            seen.append(batch)
            with naming("batch", batch.number):
                names = Table(batch.X).names if is_table(batch.X) else None
                if not batch.is_empty:
                    break
        self._begun = chain(_drained(seen), batches)
        return names

    def reduce(
        self, function: Callable[[Batch], T], merge: Callable[[T, T], T], progress: Progress
    ) -> T | None:
        total, number = None, -1
        with progress.bar("batch", self._count) as advance:
            for batch in self._each():
                number = batch.number
                with naming("batch", number):
                    total = merge_present(merge, total, function(batch))
                del batch  # so that two batches are never held at once
                advance(1)
        self._count = number + 1
        return total

    def map(
        self, function: Callable[[Batch], Data], outputs: Sequence[str], record: type | None
    ) -> Iterator[Data]:
        for batch in self._each():
            with naming("batch", batch.number):
                result = function(batch)
            yield result

    def _read(self) -> Iterable[Data]:
        if isinstance(self._data, Iterable):
            return self._data
        if hasattr(self._data, "__arrow_c_stream__"):
            from pyarrow import RecordBatchReader

            stream: Iterable[Data] = RecordBatchReader.from_stream(self._data)
            return stream
        batches = self._data()
        if not isinstance(batches, Iterable) or is_table(batches) or hasattr(batches, "shape"):
            raise TypeError(
                f"The function must return an iterable of batches, not {type(batches).__name__}."
            )
        return batches

    def _each(self) -> Iterator[Batch]:
        begun, self._begun = self._begun, None
        return begun or map(self._batch, count(), self._read())

    def _batch(self, number: int, given: Data) -> Batch:
        if not isinstance(given, tuple | list):
            return Batch(as_table(given), self._y, self._options, number)
        if self._y is None and len(given) == 2:
            return Batch(as_table(given[0]), given[1], self._options, number)
        with naming("batch", number):
            if self._y is not None or len(given) != 3:
                raise TypeError(
                    "A batch is a table, or with no y given (X, y) or (X, y, weights), but this "
                    f"one is a {type(given).__name__} of {len(given)}."
                )
            if "weights" in self._options:
                raise TypeError("The batch has weights of its own, so weights= cannot be given.")
        return Batch(as_table(given[0]), given[1], {"weights": given[2], **self._options}, number)


def _drained(batches: list[Batch]) -> Iterator[Batch]:
    while batches:
        yield batches.pop(0)
