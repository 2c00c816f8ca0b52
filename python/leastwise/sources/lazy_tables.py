"""Tables that their own library reads: PyArrow's data sets and scanners, and Polars' queries."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from .._types import Data
from .batches import IteratedBatches

# Enough for a batch to outweigh the Python that handles it, and few enough to keep memory small.
_VALUES_PER_BATCH = 1 << 22
_BATCHES_AHEAD = 3
_BUFFER_BYTES = 1 << 16  # for each column of a Parquet file


def lazy_batches(data: Data, y: str | None, options: Mapping[str, Data]) -> IteratedBatches:
    """Wrap a Polars query, a PyArrow data set or a scanner."""
    if hasattr(type(data), "collect"):
        return PolarsQuery(data, y, options)
    return (ArrowDataset if hasattr(type(data), "scanner") else ArrowScanner)(data, y, options)


class _LazyTable(IteratedBatches):
    """A table whose library knows its columns."""

    _kept: Sequence[str] | None = None

    def keep(self, names: Sequence[str]) -> None:
        self._kept = names

    @property
    def _columns(self) -> list[str]:
        # Without any column, a batch would not know its length.
        every = self.names() or []
        return every if self._kept is None else list(self._kept) or every[:1]

    @property
    def _batch_rows(self) -> int:
        return max(_VALUES_PER_BATCH // max(len(self._columns), 8), 4096)


class ArrowDataset(_LazyTable):
    def names(self) -> list[str]:
        return list(self._data.schema.names)

    def _read(self) -> Iterable[Data]:
        files = _local_parquet_files(self._data)
        if files is None:
            return self._scan(self._data)
        return _read_ahead(batch for file in files for batch in self._read_file(file))

    def _scan(self, scanned: Data, **options: Data) -> Iterable[Data]:
        batches: Iterable[Data] = scanned.to_batches(
            columns=self._columns,
            batch_size=self._batch_rows,
            batch_readahead=1,
            fragment_readahead=1,
            **options,
        )
        return batches

    def _read_file(self, fragment: Data) -> Iterator[Data]:
        """A scanner decodes whole row groups, however large, but a file's reader goes by pages."""
        from pyarrow.parquet import ParquetFile

        schema, columns = self._data.schema, self._columns
        with fragment.open() as handle:
            file = ParquetFile(handle, buffer_size=_BUFFER_BYTES, pre_buffer=False)
            stored = {field.name: field.type for field in file.schema_arrow}
            # Only a scanner fills in the keys of partitions, and casts to the data set's types.
            if any(stored.get(name) != schema.field(name).type for name in columns):
                yield from self._scan(fragment, schema=schema)
            else:
                groups = [group.id for group in fragment.row_groups]
                yield from file.iter_batches(self._batch_rows, groups, columns)


class ArrowScanner(_LazyTable):
    """The scanner's owner has chosen its columns and its batches."""

    def names(self) -> list[str]:
        return list(self._data.projected_schema.names)

    def _read(self) -> Iterable[Data]:
        batches: Iterable[Data] = self._data.to_batches()
        return batches


class PolarsQuery(_LazyTable):
    def names(self) -> list[str]:
        return list(self._data.collect_schema().names())

    def _read(self) -> Iterable[Data]:
        import polars

        query = self._data.select(polars.selectors.by_name(self._columns))
        batches: Iterable[Data] = query.collect_batches(chunk_size=self._batch_rows)
        return batches


def _local_parquet_files(dataset: Data) -> Iterable[Data] | None:
    """Small reads suit only a local disk, and only a scanner honours a data set's options."""
    from pyarrow.fs import LocalFileSystem

    local = isinstance(getattr(dataset, "filesystem", None), LocalFileSystem)
    if not (local and _is_plain_parquet(dataset.format)):
        return None
    try:
        files: Iterable[Data] = dataset.get_fragments()
    except ValueError:  # the data set has a filter, which its files do not know
        return None
    return files


def _is_plain_parquet(form: Data) -> bool:
    from pyarrow.dataset import ParquetFileFormat

    # A format's own comparison covers its read options and its scan options.
    return isinstance(form, ParquetFileFormat) and bool(form.equals(ParquetFileFormat()))


def _read_ahead(batches: Iterator[Data]) -> Iterator[Data]:
    """Read the next batches on another thread while this one is in use."""
    with ThreadPoolExecutor(1) as reader:
        coming = deque(reader.submit(next, batches, None) for _ in range(_BATCHES_AHEAD))
        while (batch := coming.popleft().result()) is not None:
            coming.append(reader.submit(next, batches, None))
            yield batch
